//! Works out what the words after `kinglet fix` refer to, and which suite that means.

use kinglet_base::wording::list;
use kinglet_base::{Error, ProjectPath, Result};
use kinglet_lang::{Language, Syntax};
use kinglet_runner::{Failure, Suite, TestId};
use kinglet_session::Env;
use kinglet_session::settings::PROJECT_FILE;
use kinglet_workspace::Workspace;
use std::collections::BTreeSet;

const MAX_TEST_FILE_BYTES: u64 = 1 << 20;
/// Limits how deep to look for suites below a folder that has none, as the number of ancestors of a relative path.
const DEEPEST_SUITE: usize = 4;
const MAX_FOLDERS_SEARCHED: usize = 200;

pub struct Targets {
    pub suite: Suite,
    /// The tests to fix. If there are none, every failing test is meant.
    pub tests: Vec<NamedTest>,
    /// The files and folders to look in. If there are none, all of the source is meant.
    pub focus: Vec<ProjectPath>,
}

pub struct NamedTest {
    pub id: TestId,
    /// The file or folder of tests, if a whole one was named.
    whole_path: Option<ProjectPath>,
}

impl NamedTest {
    /// Whether this name refers to `failure`. Test ids from Cargo and Go do not include a file, so a named file is
    /// matched against the failure's traceback instead.
    pub fn includes(&self, failure: &Failure) -> bool {
        let is_traced = |path| failure.frames.iter().any(|frame| frame.path.within(path).is_some());
        let lacks_only_its_class = self.id.file().is_some()
            && self.id.file() == failure.id.file()
            && self.id.name() == failure.id.name()
            && self.id.0.matches("::").count() == 1;
        self.id.could_mean(&failure.id)
            || lacks_only_its_class
            || (failure.id.file().is_none() && self.whole_path.as_ref().is_some_and(is_traced))
    }

    /// Whether the test is defined in the project. Runners list only failures, so this tells a passing test from a
    /// typo.
    pub fn exists(&self, workspace: &Workspace) -> Result<bool> {
        if self.whole_path.is_some() {
            return Ok(true);
        }
        let Some(name) = self.id.name() else { return Ok(false) };
        let name = name.rsplit('.').next().unwrap_or(name);
        let is_small = |path: &&ProjectPath| {
            path.under(workspace.root()).metadata().is_ok_and(|file| file.len() <= MAX_TEST_FILE_BYTES)
        };
        Ok(workspace.files()?.iter().filter(is_small).any(|path| has_test(workspace, path, name)))
    }
}

/// Whether the file at `path` has a test, or a class or module of tests, that is called `name`.
fn has_test(workspace: &Workspace, path: &ProjectPath, name: &str) -> bool {
    let bytes = workspace.read(path).ok().flatten().unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let is_title = ['"', '\'', '`'].iter().any(|quote| text.contains(&format!("({quote}{name}{quote},")));
    if is_title && path.is_test() {
        return true;
    }
    let is_module = path.as_str().split(['/', '.']).any(|part| part == name);
    if !is_module && !text.contains(name) {
        return false;
    }
    let Some(language) = Language::of(&path.extension()) else { return false };
    let definitions = Syntax::parse(language, &text).definitions();
    let mut tests = definitions.iter().filter(|definition| definition.is_test || path.is_test());
    tests.any(|test| is_module || test.name == name || test.owner.as_deref() == Some(name))
}

/// One word of the command line: an existing path, a name, or both as `path::name`.
struct TargetWord<'w> {
    path: Option<ProjectPath>,
    name: Option<&'w str>,
}

impl Targets {
    /// Sorts `words` into tests and places to look in. `command` runs the tests, if the user has given one.
    pub fn resolve(env: &Env, words: &[String], command: Option<&str>) -> Result<Self> {
        let words: Vec<_> = words.iter().map(|word| parse(env, word)).collect::<Result<_>>()?;
        let suite = choose_suite(env, &words, command)?;
        let in_suite = |path: &ProjectPath| path.within(&suite.folder).unwrap_or_else(|| path.clone());
        let named = |id: String| NamedTest { id: TestId(id), whole_path: None };
        let mut tests = Vec::new();
        let mut focus = Vec::new();
        for word in words {
            match (word.path, word.name) {
                (Some(path), Some(name)) => tests.push(named(format!("{}::{name}", in_suite(&path)))),
                (None, name) => tests.push(named(name.unwrap_or_default().to_owned())),
                (Some(path), None) if in_suite(&path).is_test() => {
                    tests.push(NamedTest { id: TestId(in_suite(&path).to_string()), whole_path: Some(path) });
                }
                (Some(path), None) => focus.push(path),
            }
        }
        Ok(Self { suite, tests, focus })
    }
}

/// Resolves `words` as the files and folders whose findings are meant, and finds the suite that checks them.
pub fn for_checks(env: &Env, words: &[String], test: Option<&str>) -> Result<(Suite, Vec<ProjectPath>)> {
    let path_of = |word: &String| {
        parse(env, word)?
            .path
            .ok_or_else(|| Error::bad_usage(format!("there is no file or folder {word}; check the path")))
    };
    let paths: Vec<_> = words.iter().map(path_of).collect::<Result<_>>()?;
    let here = env.workspace.relative(&env.directory).unwrap_or_default();
    let suite = match test {
        Some(_) => choose_suite(env, &[], test)?,
        None => Suite::for_checks(env.workspace, paths.first().unwrap_or(&here), &env.settings().folders),
    };
    match paths.iter().find(|path| path.within(&suite.folder).is_none()) {
        Some(other) => {
            Err(Error::bad_usage(format!("{other} is not in the package {}; name one package at a time", suite.folder)))
        }
        None => Ok((suite, paths)),
    }
}

fn parse<'w>(env: &Env, word: &'w str) -> Result<TargetWord<'w>> {
    let (file, name) = word.split_once("::").map_or((word, None), |(file, name)| (file, Some(name)));
    let full = env.directory.join(file);
    // In `tests::adds`, `tests` is a Rust module, even if a folder of that name exists.
    if file.is_empty() || !full.exists() || (name.is_some() && full.is_dir()) {
        let is_source_file = TestId(file.rsplit('/').next().unwrap_or(file).to_owned()).file().is_some();
        return match word.trim() {
            "" => Err(Error::bad_usage("a test's name is empty; leave it out to fix every failing test")),
            _ if is_source_file => Err(Error::bad_usage(format!("there is no file {file}; check the path"))),
            word => Ok(TargetWord { path: None, name: Some(word) }),
        };
    }
    let path = env.workspace.relative(&full).ok_or_else(|| {
        let root = env.workspace.root().display();
        Error::bad_usage(format!("{file} is outside the project {root}; give its own project with --workspace"))
    })?;
    Ok(TargetWord { path: Some(path), name })
}

fn choose_suite(env: &Env, words: &[TargetWord], command: Option<&str>) -> Result<Suite> {
    let folders = &env.settings().folders;
    let here = env.workspace.relative(&env.directory).unwrap_or_default();
    match command {
        Some(command) if command.trim().is_empty() => Err(Error::bad_usage("--test is empty; give a command")),
        Some(command) => {
            let checks = here.ancestors().find_map(|folder| folders.get(&folder)?.checks.clone());
            Ok(Suite::with_command(env.workspace, here, command.to_owned(), checks))
        }
        None => {
            let paths = || words.iter().filter_map(|word| word.path.as_ref());
            let start = paths().find(|path| path.is_test()).or(paths().next()).unwrap_or(&here);
            Suite::find(env.workspace, start, folders).ok_or_else(|| no_suite(env, start))
        }
    }
}

/// Says that `start` has no tests, and names the folders below it that have.
fn no_suite(env: &Env, start: &ProjectPath) -> Error {
    let files = match env.workspace.files() {
        Ok(files) => files,
        Err(error) => return error.into(),
    };
    let is_near =
        |file: &&ProjectPath| file.within(start).is_some_and(|rest| rest.ancestors().count() <= DEEPEST_SUITE);
    let folders: BTreeSet<_> = files.iter().filter(is_near).map(|file| file.folder()).collect();
    let suites: BTreeSet<_> = folders
        .iter()
        .take(MAX_FOLDERS_SEARCHED)
        .filter_map(|folder| Suite::find(env.workspace, folder, &env.settings().folders))
        .map(|suite| suite.folder)
        .collect();
    Error::not_achieved(if suites.is_empty() {
        format!(
            "found no tests in {}; write one that fails, or give the command with --test or in {PROJECT_FILE}",
            start.under(env.workspace.root()).display()
        )
    } else {
        format!("this folder has no tests of its own; name one that has (`kinglet fix FOLDER`): {}", list(suites))
    })
}
