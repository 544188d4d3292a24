//! Runs the tests of a build, and tries a few times to make them pass.

use kinglet_agent::{FixRequest, fix, testing};
use kinglet_base::wording::tail;
use kinglet_base::{ChangeSet, Error, Result, Status};
use kinglet_lang::Language;
use kinglet_runner::{Report, RunOptions, Suite};
use kinglet_session::fitting::shortened;
use kinglet_session::models::TimedWork;
use kinglet_session::settings::Mode;
use kinglet_session::{Env, Models};
use kinglet_solve::placeholders;
use kinglet_workspace::{Authority, Workspace};
use std::time::Duration;

use super::designer::Designer;
use super::file_plan::PlannedFile;
use super::studio::Studio;
use super::{code, writing};
use crate::interpreter::Interpreter;
use crate::jobs::{apart, do_task};

/// How many repairs are tried for one suite.
const ROUNDS: u32 = 3;
const REWRITE_TEMPERATURE: f32 = 0.6;
/// The most files that are written again in one round.
const MAX_REWRITTEN: usize = 2;
/// The most failures that the model and the user are shown.
const MAX_SHOWN_FAILURES: usize = 2;

/// Whether tests ran to their end, and all passed.
pub fn is_green(report: &Report) -> bool {
    report.finished() && report.failures.is_empty() && !report.found_no_tests()
}

/// The first failures in `report`, or else the end of the run's output.
pub fn trouble(report: &Report) -> String {
    if report.failures.is_empty() {
        return tail(&report.outcome.output);
    }
    let failures = report.failures.iter().take(MAX_SHOWN_FAILURES);
    failures.map(|failure| format!("{}\n{}\n", failure.id, tail(&failure.detail))).collect()
}

/// Repairs the `built` files until `suite` passes or the rounds are used up, and returns the suite's last run.
pub fn repair(studio: &mut Studio, suite: &Suite, built: &[PlannedFile]) -> Result<Report> {
    let authority = studio.interpreter.turn.authority;
    let mut report = run_tests(studio.interpreter.turn.env, authority, suite, &ChangeSet::default())?;
    let mut has_searched = false;
    for round in 1..=ROUNDS {
        if is_green(&report) {
            break;
        }
        studio.user().note(format!("The tests do not pass; repair {round} of {ROUNDS}."));
        // The fix search only finds small mistakes, so it is tried once, and only when at least half of the tests pass.
        let mostly_works = report.passed >= Some(report.failures.len().max(1));
        let attempt = if mostly_works && !has_searched {
            has_searched = true;
            let turn = &mut studio.interpreter.turn;
            search_for_fix(turn.env, authority, turn.models, suite)
        } else if apart(studio.interpreter, |nested| Ok(nested.mode()))? == Mode::Agent {
            let task = format!("Make the tests pass.\n{}", trouble(&report));
            do_task(studio.interpreter, &task, &format!("(The program is: {})", studio.design.idea))
        } else {
            rewrite_a_suspect(studio, suite, built, &report, round)
        };
        tell_of_attempt(studio.interpreter, attempt)?;
        report = run_tests(studio.interpreter.turn.env, authority, suite, &ChangeSet::default())?;
    }
    Ok(report)
}

/// Runs `suite` on the project as `changes` would leave it.
pub fn run_tests(env: &Env, authority: Authority, suite: &Suite, changes: &ChangeSet) -> Result<Report> {
    let time = Duration::from_secs(env.settings().agent.verify_seconds);
    let mut tester = testing::tester(env, authority, suite.clone(), env.settings().test_limits(time))?;
    env.user.waiting(format!("Running `{}`", tester.command()));
    Ok(tester.run(changes, RunOptions { tests: &[], time: Some(time), quick: false }, &env.user.cancel)?)
}

/// Tells the user how a repair went. A repair that merely did not help is not an error, so the next round still runs.
fn tell_of_attempt(interpreter: &mut Interpreter, attempt: Result<String>) -> Result<()> {
    match attempt {
        Ok(message) => interpreter.user().note(message),
        Err(error) if error.status == Status::NotAchieved && !interpreter.user().cancel.is_cancelled() => {
            interpreter.user().note(format!("That did not help: {}.", error.message));
            interpreter.state.keep_feedback(error.feedback);
        }
        Err(error) => return Err(error),
    }
    Ok(())
}

fn search_for_fix(env: &Env, authority: Authority, models: &mut Models, suite: &Suite) -> Result<String> {
    let targets = vec![suite.folder.under(env.workspace.root()).display().to_string()];
    fix::run(env, authority, models, &FixRequest { targets, part_of: TimedWork::Guided, ..FixRequest::default() })
}

/// Shows the model the failures and has it rewrite the files most likely at fault, one at a time. Offers the first
/// rewrite that passes more tests than `before`.
fn rewrite_a_suspect(
    studio: &mut Studio,
    suite: &Suite,
    built: &[PlannedFile],
    before: &Report,
    round: u32,
) -> Result<String> {
    let suspects = suspects(studio.interpreter.turn.env.workspace, built, before)?;
    for file in suspects.into_iter().take(MAX_REWRITTEN) {
        let Some(text) = corrected(&mut studio.designer(), file, built, before, round)? else { continue };
        let files = studio.files();
        let changes = code::rewritten(files, &file.path, &text)?;
        let after = run_tests(files.env, files.authority, suite, &changes)?;
        if after.finished() && after.passed.unwrap_or(0) > before.passed.unwrap_or(0) {
            studio.offer(changes, &file.path)?;
            return Ok(format!("Rewrote {}.", file.path));
        }
    }
    Err(Error::not_achieved("no new version passed more tests"))
}

/// Returns the files that may be rewritten, which are only source files that Kinglet created. The file in which the
/// first failure arose comes first. Test files are included only if no test passes.
fn suspects<'f>(workspace: &Workspace, built: &'f [PlannedFile], report: &Report) -> Result<Vec<&'f PlannedFile>> {
    let created = workspace.created()?;
    let none_passes = report.passed.unwrap_or(0) == 0;
    let mut suspects: Vec<&PlannedFile> = built
        .iter()
        .filter(|file| Language::of_file(&file.path).has_grammar() && created.contains(&file.path))
        .filter(|file| none_passes || !file.path.is_test())
        .collect();
    let innermost = report.failures.first().and_then(|failure| failure.frames.last());
    suspects.sort_by_key(|file| innermost.is_none_or(|frame| frame.path != file.path));
    Ok(suspects)
}

/// The model's new text for `file`, provided that it parses and has no placeholder.
fn corrected(
    designer: &mut Designer,
    file: &PlannedFile,
    built: &[PlannedFile],
    report: &Report,
    round: u32,
) -> Result<Option<String>> {
    let path = &file.path;
    let old = designer.files.text_or_empty(path.as_str())?;
    let old = code::quoted(path, &shortened(&old, designer.tuning.window / 6).0);
    let without_phases = PlannedFile { implements: Vec::new(), ..file.clone() };
    let brief = writing::brief(designer, &without_phases, built)?;
    let request = format!("{brief}\n{old}\n\nThe tests say:\n{}\nWrite {path} again, corrected.", trouble(report));
    let mut question = designer.code_request(format!("Rewriting {path}"), request);
    question.request.temperature = REWRITE_TEMPERATURE;
    question.request.seed = round;

    let beginning = writing::beginning_of(designer, file, built);
    let new = code::ask(designer.files.env, designer.models, &question, path, &beginning)?;
    Ok(new.filter(|new| code::fault(path, new).is_none() && placeholders(path, new).is_empty()))
}
