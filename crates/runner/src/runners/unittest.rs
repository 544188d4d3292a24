//! Python's unittest, and Django's runner, which is built on it.

use kinglet_base::ProjectPath;
use kinglet_workspace::{Workspace, WorkspaceError};
use lazy_regex::regex;

use super::output::{sections, sum_counts};
use super::{CommandLine, ParsedFailure, ParsedOutput, Runner, selection};
use crate::TestId;
use crate::python::PYTHON;

/// A failure in one of these belongs to a whole class or module.
const FIXTURES: [&str; 4] = ["setUpClass", "tearDownClass", "setUpModule", "tearDownModule"];

pub struct Unittest;

impl Runner for Unittest {
    fn recognises(&self, command: &CommandLine) -> bool {
        command.text.ends_with("-m unittest") || command.has("manage.py")
    }

    fn select(&self, tests: &[TestId]) -> Option<Vec<String>> {
        let are_dotted_paths = tests.iter().all(|test| test.0.contains('.'));
        are_dotted_paths.then(|| selection::ids(tests))
    }

    fn parse(&self, output: &str) -> Option<ParsedOutput> {
        let ran = regex!(r"(?m)^Ran (\d+) tests? in ");
        if !ran.is_match(output) {
            return None;
        }
        let heading = regex!(r"(?m)^={20,}\n(?:FAIL|ERROR): (\S+) \(([\w.]+)\).*$");
        let mut failures = Vec::new();
        for test in sections(output, heading, ran) {
            failures.push(ParsedFailure::new(test_id(&test.heading[1], &test.heading[2]), test.body));
        }
        // Each failing subtest has its own section under the same id. Keep one failure per test.
        failures.dedup_by(|later, earlier| later.id == earlier.id);
        let skipped = sum_counts(output, regex!(r"(?m)^(?:OK|FAILED) \(.*skipped=(\d+)"));
        let passed = sum_counts(output, ran).saturating_sub(failures.len() + skipped);
        Some(ParsedOutput { passed: Some(passed), failures })
    }

    fn is_lightweight(&self) -> bool {
        true
    }
}

/// The command for the tests in `folder`, if the project's tests were written for unittest alone.
pub fn command(workspace: &Workspace, folder: &ProjectPath) -> Result<Option<String>, WorkspaceError> {
    let mut tests = workspace.files()?;
    tests.retain(|file| file.is_test() && file.extension() == "py");
    if !any_mentions(workspace, &tests, "unittest") || any_mentions(workspace, &tests, "pytest") {
        return Ok(None);
    }
    // unittest does not look into a folder that is not a package, unless it is told to start there.
    let plain_folder = ["tests", "test"].into_iter().find(|name| {
        let tests_folder = folder.under(workspace.root()).join(name);
        tests_folder.is_dir() && !tests_folder.join("__init__.py").exists()
    });
    let start = plain_folder.map_or(String::new(), |name| format!(" discover -s {name}"));
    Ok(Some(format!("{PYTHON} -m unittest{start}")))
}

fn any_mentions(workspace: &Workspace, files: &[ProjectPath], word: &str) -> bool {
    let mut contents = files.iter().filter_map(|file| workspace.read(file).ok()?);
    contents.any(|bytes| String::from_utf8_lossy(&bytes).contains(word))
}

/// Makes an id of a heading such as `FAIL: name (path)`.
fn test_id(name: &str, path: &str) -> String {
    if path.starts_with("unittest.loader.") {
        return name.to_owned();
    }
    if FIXTURES.contains(&name) {
        return path.to_owned();
    }
    // Before Python 3.11 the path is that of the class alone.
    let class = path.strip_suffix(&format!(".{name}")).unwrap_or(path);
    format!("{class}.{name}")
}
