//! Builds a command-line program against its examples. Kinglet turns them into tests, and then runs those on one draft
//! after another, so the model never judges its own work.

use kinglet_base::{ChangeSet, Error, Result, Status};
use kinglet_runner::Suite;
use serde_json::json;

use super::examples::Example;
use super::file_plan::{PlannedFile, test_path};
use super::studio::Studio;
use super::{repairing, writing};

/// A file of tests that lacks only the tests.
const TEMPLATE: &str = include_str!("../../data/acceptance.py");
/// The most drafts of a program that are tried.
const DRAFTS: u32 = 12;

/// Offers the tests of the examples of `program`. A file that exists is kept, since the user may have edited it.
pub fn write_tests(studio: &mut Studio, program: &PlannedFile) -> Result<()> {
    let Some(path) = test_path(&program.path) else { return Ok(()) };
    if studio.files().read(path.as_str())?.is_some() {
        return Ok(());
    }
    let change = studio.files().change(path.as_str(), &tests_of(program.path.file_name(), &program.examples))?;
    studio.offer(ChangeSet(vec![change]), &path)
}

fn tests_of(file_name: &str, examples: &[Example]) -> String {
    let mut text = TEMPLATE.replace("program.py", file_name);
    for (number, Example { run, prints }) in (1..).zip(examples) {
        // A JSON string is a Python string too.
        let assertion = format!("self.assertEqual(run({}), {})", json!(run), json!(prints.trim_end()));
        text += &format!("\n    def test_{number}(self) -> None:\n        {assertion}\n");
    }
    text
}

/// Returns the first draft of `program` that passes the tests, or else the one that passes the most.
pub fn best_draft(studio: &mut Studio, program: &PlannedFile, planned: &[PlannedFile], wishes: &str) -> Result<String> {
    let env = &*studio.interpreter.turn.env;
    let suite = Suite::find(env.workspace, &program.path, &env.settings().folders);
    let Some(suite) = suite.filter(|_| env.settings().agent.verify) else {
        return writing::write_file(&mut studio.designer(), program, planned, wishes, 0);
    };

    let mut tried: Vec<(String, usize)> = Vec::new();
    for round in 0..DRAFTS {
        let draft = match writing::write_file(&mut studio.designer(), program, planned, wishes, round) {
            Err(error) if error.status == Status::NotAchieved && !tried.is_empty() => break,
            draft => draft?,
        };
        let files = studio.files();
        let changes = ChangeSet(vec![files.change(program.path.as_str(), &draft)?]);
        let report = repairing::run_tests(files.env, files.authority, &suite, &changes)?;
        if repairing::is_green(&report) {
            return Ok(draft);
        }
        let passed = report.passed.unwrap_or(0);
        let total = passed + report.failures.len();
        studio.user().note(format!("Draft {} of {DRAFTS} passes {passed} of {total} tests.", round + 1));
        tried.push((draft, passed));
    }
    let best = tried.into_iter().rev().max_by_key(|(_, passed)| *passed);
    best.map(|(draft, _)| draft).ok_or_else(|| Error::not_achieved("the model wrote no draft"))
}
