//! Where failing tests are, for runners whose ids do not say. To build or load only that part is far quicker.

use lazy_regex::regex;
use std::collections::BTreeMap;

use crate::narrow::Framework;
use crate::{Failure, Report, TestId};
use kinglet_workspace::ProjectPath;

/// For each test that has failed in a run of all.
#[derive(Default)]
pub struct Homes(BTreeMap<TestId, Home>);

struct Home {
    /// What selects a Cargo test program or a Mocha file.
    arguments: Vec<String>,
    /// How the test failed among all the others.
    message: String,
}

impl Homes {
    /// `report` is of all the tests in `folder`, in the unchanged project.
    pub fn learn(&mut self, framework: Framework, folder: &ProjectPath, report: &Report) {
        for failure in &report.failures {
            let arguments = match framework {
                Framework::Cargo => cargo_target(&report.outcome.output, &failure.id),
                Framework::Mocha => test_file(failure, folder),
                _ => None,
            };
            self.0
                .extend(arguments.map(|arguments| (failure.id.clone(), Home { arguments, message: message(failure) })));
        }
    }

    /// Forgets all if a test of the unchanged project fails in another way by itself, as when another file sets
    /// things up for it. Returns whether that was so.
    pub fn forget_if_belied(&mut self, report: &Report) -> bool {
        let differs = |failure: &Failure| self.0.get(&failure.id).is_none_or(|home| home.message != message(failure));
        let is_belied = !self.0.is_empty() && report.failures.iter().any(differs);
        if is_belied {
            self.0.clear();
        }
        is_belied
    }

    /// `selection`, confined to the one home of all of `tests` if they have one and `line` names none itself.
    pub fn narrow(&self, line: &str, tests: &[TestId], mut selection: Vec<String>) -> Vec<String> {
        let home = |test: &TestId| Some(&self.0.get(test)?.arguments);
        let shared = tests.first().and_then(home).filter(|first| tests.iter().all(|test| home(test) == Some(first)));
        let names_none =
            line.split_whitespace().all(|word| ["cargo", "test", "--no-fail-fast", "--offline", "-q"].contains(&word));
        match (shared, selection.first().map(String::as_str)) {
            (Some(target), Some("--tests")) if names_none => drop(selection.splice(..1, target.iter().cloned())),
            (Some(file), Some("--grep")) => selection.extend_from_slice(file),
            _ => {}
        }
        selection
    }
}

/// After each program that has failures, cargo says how to run just that one again.
fn cargo_target(output: &str, test: &TestId) -> Option<Vec<String>> {
    let listed = output.find(&format!("\n    {test}\n"))?;
    let hint = regex!(r"(?m)^error: test failed, to rerun pass `(.+)`$").captures(&output[listed..])?;
    Some(hint[1].split(' ').map(str::to_owned).collect())
}

fn test_file(failure: &Failure, folder: &ProjectPath) -> Option<Vec<String>> {
    let outermost = failure.frames.iter().rfind(|frame| frame.path.is_test())?;
    Some(vec![format!("./{}", outermost.path.within(folder)?)])
}

/// Without numbers, which may be a time or a thread's.
fn message(failure: &Failure) -> String {
    let first = failure.detail.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    first.replace(|character: char| character.is_ascii_digit(), "")
}
