//! Repairs from start to end. The tests really run, in the sandbox; the model is scripted, or absent.
#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a helper that cannot do its job should fail its test")]

mod compiled;
mod judging;
mod kinds;
mod model;
#[path = "../../../workspace/tests/workspace/support.rs"]
pub mod support;

use kinglet_base::ChangeSet;
use kinglet_model::Model;
use kinglet_runner::{RunOptions, Suite, TestLimits, Tester};
use kinglet_solve::{Clues, Doubt, Repair, RepairOutcome};
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use support::{Cancel, Project, ROOMY, path, permit};

/// Long enough for the slowest machine. A search that succeeds does not wait for it to pass.
const PATIENCE: Duration = Duration::from_secs(300);
const NODE_MANIFEST: (&str, &str) = ("package.json", r#"{"scripts": {"test": "node --test"}}"#);

/// A project with the tools that `make test` has installed.
fn project(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    let tools = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/test-tools").canonicalize().unwrap();
    for (tool, name) in [("venv", ".venv"), ("node_modules", "node_modules")] {
        std::os::unix::fs::symlink(tools.join(tool), project.file(name)).unwrap();
    }
    project
}

/// `code` in `lib.py`, with one pytest test for each of `checks`.
fn python(code: &str, checks: &[&str]) -> Project {
    let tests = checks.iter().zip(1..).map(|(check, number)| format!("def test_{number}():\n    {check}\n"));
    let tests = format!("import pytest\nfrom lib import *\n{}", tests.collect::<String>());
    project(&[("lib.py", code), ("test_lib.py", &tests)])
}

/// `code` in `lib.js`, with one test for each of `checks`.
fn node(code: &str, checks: &[&str]) -> Project {
    let tests = checks.iter().zip(1..).map(|(check, number)| format!("test('t{number}', () => {{\n  {check}\n}})\n"));
    let heading = "const test = require('node:test')\nconst assert = require('assert')\nconst { f } = require('./lib')";
    project(&[("lib.js", code), ("lib.test.js", &format!("{heading}\n{}", tests.collect::<String>())), NODE_MANIFEST])
}

/// Hands `work` a repair of all the project's failing tests.
fn prepared<T>(project: &Project, clues: Clues, work: impl FnOnce(Repair) -> T) -> T {
    let cancel = Cancel::new();
    let suite = Suite::find(&project.workspace, &path(""), &BTreeMap::new()).unwrap();
    let limits = TestLimits { silence: ROOMY.silence, memory_bytes: None };
    let mut tester = Tester::new(project.copy(), suite, permit(), limits, &cancel).unwrap();
    let before = tester.run(&ChangeSet::default(), RunOptions::default(), &cancel).unwrap();
    assert!(!before.failures.is_empty(), "{}", before.outcome.output);
    work(
        Repair::prepare(&project.workspace, &mut tester, before.failures.clone(), Some(before), clues, &cancel)
            .unwrap(),
    )
}

fn search(project: &Project, model: Option<&mut dyn Model>, time: Duration) -> RepairOutcome {
    prepared(project, Clues::default(), |repair| repair.search(model, time, &Cancel::new(), &mut |_| {}).unwrap())
}

/// The new text of the one file that `changes` edit.
#[track_caller]
fn only_file(changes: &ChangeSet) -> String {
    let [change] = &changes.0[..] else { panic!("not one file: {changes:?}") };
    String::from_utf8(change.after.clone().unwrap()).unwrap()
}

/// The one file as it would be after a whole fix that is not in doubt.
#[track_caller]
fn believed(outcome: RepairOutcome) -> String {
    let Some(proposal) = outcome.proposal else { panic!("no fix: {:?}", outcome.places) };
    let text = only_file(&proposal.verified.changes);
    assert_eq!((&proposal.doubt, proposal.verified.unfixed.len()), (&None, 0), "{text}");
    text
}

/// The same, from a search with no model.
#[track_caller]
fn mended(project: &Project) -> String {
    believed(search(project, None, PATIENCE))
}

/// The one file as the best patch would leave it, and the doubt about that patch.
///
/// A search with only doubtful patches uses all of its time. So it starts with little, and gets more if this machine
/// needs more to find any.
fn best_patch(project: &Project, mut model: Option<&mut dyn Model>) -> (String, Option<Doubt>) {
    let mut search_for = |time| search(project, model.as_deref_mut().map(|model| model as &mut dyn Model), time);
    let times = [Duration::from_secs(12), Duration::from_secs(60)];
    let proposal = times.into_iter().find_map(|time| search_for(time).proposal).unwrap();
    (only_file(&proposal.verified.changes), proposal.doubt)
}
