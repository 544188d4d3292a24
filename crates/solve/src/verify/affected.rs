//! Guesses which tests a change affects. The guess decides which tests run first, and is never a reason to skip any.

use kinglet_base::{ChangeSet, FileChange, ProjectPath};
use kinglet_lang::Language;
use kinglet_runner::{TestId, Tester};
use kinglet_workspace::{Workspace, WorkspaceError};
use std::collections::BTreeSet;

use crate::project::MAX_SOURCE_FILE_BYTES;

/// In a larger project, reading every file would take longer than it saves.
const MAX_FILES: usize = 5000;

/// Whether a file is documentation, a backup or a log, for which checks and tests are not normally run.
pub fn is_prose(path: &ProjectPath) -> bool {
    ["md", "rst", "adoc", "bak", "log"].contains(&path.extension().as_str())
}

/// Whether a change to this file can make a test fail. Prose can, if it has examples that run or a test reads it.
pub(super) fn bears_on_tests(workspace: &Workspace, change: &FileChange) -> Result<bool, WorkspaceError> {
    if !is_prose(&change.path) || change.path.is_test() || change.views()[1].contains(">>> ") {
        return Ok(true);
    }
    let mut readers = workspace.files()?;
    readers.retain(|path| is_code(path) && (path.is_test() || path.extension() == "rs"));
    Ok(readers.iter().any(|reader| read_lossy(workspace, reader).contains(change.path.file_name())))
}

/// Returns ids that select those of `files` that are in the tester's folder.
pub fn test_ids<'p>(tester: &Tester, files: impl IntoIterator<Item = &'p ProjectPath>) -> Vec<TestId> {
    files.into_iter().filter_map(|path| Some(TestId(path.within(tester.folder())?.to_string()))).collect()
}

/// Returns the test files that mention a changed file's module name, directly or through other files. Returns none if
/// the project is too large or a changed file is not code.
pub fn affected_tests(workspace: &Workspace, changes: &ChangeSet) -> Result<Vec<ProjectPath>, WorkspaceError> {
    let mut files = workspace.files()?;
    files.retain(is_code);
    if files.len() > MAX_FILES || !changes.paths().all(is_code) {
        return Ok(Vec::new());
    }
    let mut unreached: Vec<_> = files.into_iter().map(|path| (read_lossy(workspace, &path), path)).collect();
    let mut frontier: Vec<_> = changes.paths().cloned().collect();
    let mut reached = BTreeSet::new();
    while let Some(path) = frontier.pop() {
        let name = module_name(&path);
        frontier.extend(unreached.extract_if(.., |(text, _)| text.contains(name)).map(|(_, path)| path));
        reached.insert(path);
    }
    Ok(reached.into_iter().filter(holds_tests).collect())
}

fn is_code(path: &ProjectPath) -> bool {
    Language::of(&path.extension()).is_some()
}

/// Returns a file's text, which is empty if the file is too large or cannot be read.
fn read_lossy(workspace: &Workspace, path: &ProjectPath) -> String {
    let is_small = path.under(workspace.root()).metadata().is_ok_and(|file| file.len() <= MAX_SOURCE_FILE_BYTES);
    if !is_small {
        return String::new();
    }
    let bytes = workspace.read(path).ok().flatten().unwrap_or_default();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Returns the name by which other files import this one: its stem, or its folder's name for `__init__` and `index`.
fn module_name(path: &ProjectPath) -> &str {
    let mut names = path.as_str().rsplit('/').map(|part| part.split('.').next().unwrap_or(part));
    names.find(|name| !["__init__", "index"].contains(name)).unwrap_or_default()
}

/// Whether a file has tests of its own, and is no helper or fixture.
fn holds_tests(path: &ProjectPath) -> bool {
    ProjectPath::new(path.file_name()).is_some_and(|name| name.is_test()) && !path.file_name().starts_with("conftest")
}
