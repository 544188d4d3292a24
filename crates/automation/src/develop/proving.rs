//! The last stage of a build: checks syntax, implements leftover stubs (placeholders), runs the tests, and repairs
//! failures.
//!
//! Invariant: a build succeeds only if no placeholder is left, and tests ran and passed unless verification is off.

use kinglet_base::wording::{count, list};
use kinglet_base::{Error, ProjectPath, Result};
use kinglet_protocol::Event;
use kinglet_runner::Suite;
use kinglet_session::Env;
use kinglet_solve::placeholders;

use super::file_plan::PlannedFile;
use super::files::DesignFiles;
use super::studio::Studio;
use super::{code, filling, repairing};

/// The results of a build's test suites, as messages for the user.
#[derive(Default)]
struct SuiteResults {
    passed: Vec<String>,
    failed: Vec<String>,
}

/// Completes, tests and repairs the `built` files, and says what was checked.
pub fn prove(studio: &mut Studio, built: &[PlannedFile]) -> Result<String> {
    for file in built {
        complete_file(studio, &file.path)?;
    }
    let verifies = studio.interpreter.turn.env.settings().agent.verify;
    let results = if verifies { test_and_repair(studio, built)? } else { SuiteResults::default() };

    // The files are checked only now, since a repair may mend one or leave a placeholder in it.
    let mut faults = Vec::new();
    for file in built {
        faults.extend(faults_in(studio.files(), &file.path)?);
    }
    faults.extend(results.failed);

    let files = count(built.len(), "file");
    if !faults.is_empty() {
        let faults = faults.join("; ");
        Err(Error::not_achieved(format!("built {files}, but {faults}. `/dev build` tries to mend that again")))
    } else if verifies {
        let passed = results.passed.join("; ");
        Ok(format!("Built {files}. Passed: syntax; {passed}. A few tests show little, so try it yourself."))
    } else {
        Ok(format!("Built {files}. Not tested, since verification is off."))
    }
}

/// Has the model implement the placeholders in a file, and offers the change. Skips a file that does not parse.
fn complete_file(studio: &mut Studio, path: &ProjectPath) -> Result<()> {
    let old = studio.files().read(path.as_str())?;
    let Some(old) = old.filter(|old| code::fault(path, old.view()).is_none()) else { return Ok(()) };
    let text = filling::fill_placeholders(&mut studio.designer(), path, old.view().to_owned())?;
    if text != old.view() {
        let changes = code::rewritten(studio.files(), path, &text)?;
        studio.offer(changes, path)?;
    }
    Ok(())
}

fn test_and_repair(studio: &mut Studio, built: &[PlannedFile]) -> Result<SuiteResults> {
    let suites = suites_of(studio.interpreter.turn.env, built);
    let mut results = SuiteResults::default();
    if suites.is_empty() {
        results.failed.push("no tests were found to run".to_owned());
    }
    for suite in &suites {
        let report = repairing::repair(studio, suite, built)?;
        let command = suite.commands_to_read().next().unwrap_or_default();
        let tally = report.passed.map_or(String::new(), |passed| format!(" ({passed} passed)"));
        if repairing::is_green(&report) {
            results.passed.push(format!("`{command}`{tally}"));
        } else if report.found_no_tests() {
            results.failed.push(format!("`{command}` finds no tests"));
        } else {
            studio.user().show(Event::Excerpt(repairing::trouble(&report)));
            results.failed.push(format!("`{command}` fails{tally}: {}", list(report.failing())));
        }
    }
    Ok(results)
}

/// The suites that test the `built` files, each once.
fn suites_of(env: &Env, built: &[PlannedFile]) -> Vec<Suite> {
    let folders = &env.settings().folders;
    let mut suites: Vec<Suite> =
        built.iter().filter_map(|file| Suite::find(env.workspace, &file.path, folders)).collect();
    suites.sort_by(|left, right| (&left.folder, &left.test).cmp(&(&right.folder, &right.test)));
    suites.dedup();
    suites
}

/// Why a file does not parse, or else each placeholder in it.
fn faults_in(files: DesignFiles, path: &ProjectPath) -> Result<Vec<String>> {
    let Some(text) = files.read(path.as_str())? else { return Ok(Vec::new()) };
    if let Some(why) = code::fault(path, text.view()) {
        return Ok(vec![format!("{path}: {why}")]);
    }
    let left = placeholders(path, text.view());
    Ok(left
        .iter()
        .map(|placeholder| format!("{path}:{} {} is a placeholder", placeholder.line, placeholder.name))
        .collect())
}
