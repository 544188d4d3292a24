//! Builds a command-line program against its examples. Kinglet turns them into tests, and then runs those on one draft
//! after another, so the model never judges its own work.

use kinglet_base::{ChangeSet, Error, Result, Status, fingerprint};
use kinglet_runner::Suite;
use kinglet_session::undo;
use serde_json::json;
use std::time::{Duration, Instant};

use super::examples::Example;
use super::file_plan::{PlannedFile, test_path};
use super::studio::Studio;
use super::{repairing, writing};

/// A file of tests that lacks only the tests.
const TEMPLATE: &str = include_str!("../../data/acceptance.py");
/// This begins the last line of a file of tests. A fingerprint of the rest follows it.
const SEAL: &str = "\n\n# Kinglet rewrites this file only while it is unchanged: ";
/// The most drafts of a program that are tried.
const DRAFTS: u32 = 12;
/// No further draft is begun after this long. On a CPU, a few long drafts take many minutes.
const DRAFTING_TIME: Duration = Duration::from_secs(120);

/// Offers the tests of the examples of `program`, unless they are up to date. The user's own tests are not replaced.
pub fn write_tests(studio: &mut Studio, program: &PlannedFile) -> Result<()> {
    let Some(usual) = test_path(&program.path) else { return Ok(()) };
    let spare = usual.as_str().trim_end_matches(".py").to_owned() + "_examples.py";
    let text = tests_of(program.path.file_name(), &program.examples);
    for path in [usual.as_str(), &spare] {
        match studio.files().read(path)? {
            Some(old) if old.view() == text => return Ok(()),
            Some(old) if !is_as_written(old.view()) => {}
            _ => return offer_tests(studio, path, &text),
        }
    }
    Err(Error::not_achieved(format!(
        "{usual} and {spare} have tests of your own; rename one to make room for the examples"
    )))
}

fn offer_tests(studio: &mut Studio, path: &str, text: &str) -> Result<()> {
    let change = studio.files().change(path, text)?;
    let path = change.path.clone();
    let _undo_step = studio.interpreter.turn.env.workspace.begin_turn(undo::new_turn(), path.as_str());
    studio.offer(ChangeSet(vec![change]), &path)
}

/// Whether nobody has changed `text` since [`tests_of`] gave it, whatever the examples were.
fn is_as_written(text: &str) -> bool {
    text.rsplit_once(SEAL).is_some_and(|(tests, _)| sealed(tests) == text)
}

fn sealed(tests: &str) -> String {
    format!("{tests}{SEAL}{:.12}\n", fingerprint(tests.as_bytes()))
}

fn tests_of(file_name: &str, examples: &[Example]) -> String {
    let mut text = TEMPLATE.replace("program.py", file_name);
    for (number, Example { run, prints }) in (1..).zip(examples) {
        // A JSON string is a Python string too.
        let assertion = format!("self.assertEqual(run({}), {})", json!(run), json!(prints.trim_end()));
        text += &format!("\n    def test_{number}(self) -> None:\n        {assertion}\n");
    }
    sealed(&text)
}

/// Returns the first draft of `program` that passes the tests, or else the one that passes the most.
pub fn best_draft(studio: &mut Studio, program: &PlannedFile, planned: &[PlannedFile], wishes: &str) -> Result<String> {
    let env = &*studio.interpreter.turn.env;
    let suite = Suite::find(env.workspace, &program.path, &env.settings().folders);
    let Some(suite) = suite.filter(|_| env.settings().agent.verify) else {
        return writing::write_file(&mut studio.designer(), program, planned, wishes, 0);
    };

    let mut tried: Vec<(String, usize)> = Vec::new();
    let started = Instant::now();
    for round in (0..DRAFTS).take_while(|_| started.elapsed() < DRAFTING_TIME) {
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
        studio.user().note(format!("Draft {} passes {passed} of {total} tests.", round + 1));
        tried.push((draft, passed));
    }
    let best = tried.into_iter().rev().max_by_key(|(_, passed)| *passed);
    best.map(|(draft, _)| draft).ok_or_else(|| Error::not_achieved("the model wrote no draft"))
}
