//! Detects a Python project, and chooses between pytest and Django's own runner for it.

use kinglet_base::ProjectPath;
use kinglet_workspace::PYTHON_MANIFESTS;
use lazy_regex::regex;

use super::{Runner, TestCommand, pytest};
use crate::folder::ProjectFolder;
use crate::python::PYTHON;

const EXTENSIONS: &[&str] = &["py"];
/// How many levels of a folder of tests are searched for a test file.
const DEEPEST_TEST_FILE: usize = 4;

pub struct PythonProject;

impl Runner for PythonProject {
    fn detect(&self, folder: &ProjectFolder) -> Option<TestCommand> {
        if folder.has("manage.py") && !configures_pytest(folder) {
            return Some(TestCommand::new(format!("{PYTHON} manage.py test --noinput"), EXTENSIONS));
        }
        let is_python = folder.has_any(&PYTHON_MANIFESTS)
            || ["tests", "test"].iter().any(|subfolder| has_test_files(folder, subfolder, DEEPEST_TEST_FILE));
        is_python.then(|| TestCommand::new(pytest::COMMAND, EXTENSIONS))
    }
}

/// Whether there are Python tests directly in `folder`.
pub fn holds_test_files(folder: &ProjectFolder) -> bool {
    has_test_files(folder, "", 1)
}

fn has_test_files(folder: &ProjectFolder, subfolder: &str, depth: usize) -> bool {
    let start = folder.path.under(folder.workspace.root()).join(subfolder);
    let walker = ignore::WalkBuilder::new(start).max_depth(Some(depth)).build();
    let mut names = walker.flatten().filter_map(|entry| ProjectPath::new(entry.file_name()));
    names.any(|name| name.extension() == "py" && name.is_test())
}

fn configures_pytest(folder: &ProjectFolder) -> bool {
    let section = regex!(r"(?m)^\[(?:tool[.:])?pytest");
    folder.has_any(&["pytest.ini", "pytest.toml", "conftest.py"])
        || ["pyproject.toml", "setup.cfg", "tox.ini"].iter().any(|name| section.is_match(&folder.text(name)))
}
