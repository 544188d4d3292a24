//! The first run of the tests: whether there is anything to repair, and whether the tests can judge a fix.

use kinglet_base::wording::{list, tail};
use kinglet_base::{ChangeSet, Error, Result};
use kinglet_protocol::Event;
use kinglet_runner::{Diagnostic, Failure, Obstacle, Report, RunOptions, Tester};
use kinglet_session::Env;
use kinglet_workspace::ExitReason;

use super::targets::Targets;
use crate::testing::allow_service;

/// The state of the tests before the search for a fix.
pub enum StartingPoint {
    /// The tests pass. The string is the message for the user.
    Green(String),
    /// The compiler rejects the code, so no test can run.
    Unbuilt,
    Failing(FailingTests),
}

pub struct FailingTests {
    /// The failures that the user means, and that a change to the code could mend.
    pub chosen: Vec<Failure>,
    /// The report, if it is of the whole suite.
    pub whole_suite: Option<Report>,
}

struct FirstRun {
    report: Report,
    /// The failures that the user means.
    failures: Vec<Failure>,
}

pub fn start(env: &Env, tester: &mut Tester, targets: &Targets) -> Result<StartingPoint> {
    let FirstRun { report, failures } = run_with_network_if_needed(env, tester, targets)?;
    if failures.is_empty() {
        let which = if targets.tests.is_empty() { "The tests" } else { "The named tests" };
        let passed = report.passed.map_or(String::new(), |passed| format!(", {passed} passed"));
        return Ok(StartingPoint::Green(format!("{which} already pass (`{}`{passed}).", tester.command())));
    }
    let is_compiler_error = |failure: &Failure| {
        failure.id.name().is_none() && tester.diagnostics_in(&failure.detail).iter().any(keeps_tests_from_running)
    };
    if failures.iter().any(is_compiler_error) || go_build_failed(&report) {
        return Ok(StartingPoint::Unbuilt);
    }
    let chosen = without_blocked(env, failures, &tester.command())?;
    Ok(StartingPoint::Failing(FailingTests { chosen, whole_suite: (!report.narrowed).then_some(report) }))
}

/// Whether a test command gives up on `finding`. TypeScript's compiler reports all of its errors at once, but a script
/// that starts with it goes no further.
pub fn keeps_tests_from_running(finding: &Diagnostic) -> bool {
    finding.stops_build || finding.code.starts_with("TS")
}

/// Go's compiler errors look like what a failing test prints, so only the summary tells.
fn go_build_failed(report: &Report) -> bool {
    report.outcome.output.lines().any(|line| line.starts_with("FAIL") && line.ends_with("[build failed]"))
}

/// Runs the tests a second time if some wanted the network and the user allows it.
fn run_with_network_if_needed(env: &Env, tester: &mut Tester, targets: &Targets) -> Result<FirstRun> {
    let first = run_once(env, tester, targets)?;
    let evidence = first.failures.iter().find_map(|failure| match &failure.obstacle {
        Some(Obstacle::Network(line)) if !tester.permit().has_network() => Some(line),
        _ => None,
    });
    let Some(evidence) = evidence else { return Ok(first) };
    match allow_service(env, tester.permit(), evidence) {
        Ok(permit) => {
            tester.set_permit(permit);
            run_once(env, tester, targets)
        }
        Err(error) if first.failures.iter().all(|failure| failure.obstacle.is_some()) => Err(error),
        Err(_) => Ok(first),
    }
}

/// Runs only the named tests, or the whole suite if none are named or the runner finds none by those names.
fn run_once(env: &Env, tester: &mut Tester, targets: &Targets) -> Result<FirstRun> {
    env.user.waiting(format!("Running `{}`", tester.command()));
    let ids: Vec<_> = targets.tests.iter().map(|test| test.id.clone()).collect();
    let mut report =
        tester.run(&ChangeSet::default(), RunOptions { tests: &ids, ..RunOptions::default() }, &env.user.cancel)?;
    if selected_nothing(&report) {
        report = tester.run(&ChangeSet::default(), RunOptions::default(), &env.user.cancel)?;
    }
    if let Some(error) = cannot_judge(&report, tester) {
        env.user.show(Event::Excerpt(tail(&report.outcome.output)));
        return Err(error);
    }
    require_known_tests(env, targets, &report)?;
    let is_meant = |failure: &&Failure| ids.is_empty() || targets.tests.iter().any(|test| test.includes(failure));
    Ok(FirstRun { failures: report.failures.iter().filter(is_meant).cloned().collect(), report })
}

/// Whether the runner was given names, and found no test by them.
fn selected_nothing(report: &Report) -> bool {
    let ran_a_test = |failure: &Failure| failure.obstacle.is_none() && !failure.id.is_whole_command();
    report.narrowed && report.finished() && report.passed <= Some(0) && !report.failures.iter().any(ran_a_test)
}

fn require_known_tests(env: &Env, targets: &Targets, report: &Report) -> Result<()> {
    for test in &targets.tests {
        if !report.failures.iter().any(|failure| test.includes(failure)) && !test.exists(env.workspace)? {
            let failing = if report.failures.is_empty() { "none".to_owned() } else { list(report.failing()) };
            let id = &test.id;
            return Err(Error::bad_usage(format!(
                "there is no test or path called {id}; the failing tests: {failing}"
            )));
        }
    }
    Ok(())
}

/// Sets aside the tests that cannot run at all. It is an error if that leaves none.
fn without_blocked(env: &Env, failures: Vec<Failure>, command: &str) -> Result<Vec<Failure>> {
    let is_blocked = |failure: &Failure| match failure.obstacle {
        Some(Obstacle::Setup(_)) => !kinglet_solve::names_its_fix(failure),
        _ => failure.obstacle.is_some(),
    };
    let (blocked, runnable): (Vec<_>, Vec<_>) = failures.into_iter().partition(is_blocked);
    if let Some(Failure { detail, obstacle: Some(obstacle), .. }) = blocked.first() {
        if runnable.is_empty() {
            env.user.show(Event::Excerpt(tail(detail)));
            return Err(cannot_start(obstacle, command));
        }
        let (Obstacle::Setup(line) | Obstacle::Network(line)) = obstacle;
        let tests = list(blocked.iter().map(|failure| &failure.id));
        env.user.warn(format!("set aside, as they cannot run ({line}): {tests}"));
    }
    Ok(runnable)
}

fn cannot_judge(report: &Report, tester: &Tester) -> Option<Error> {
    let command = tester.command();
    let seconds = report.outcome.elapsed.as_secs();
    let narrow = "name the tests to fix (`kinglet fix TEST`)";
    let problem = match report.outcome.ending {
        ExitReason::Exited(_) if report.found_no_tests() => {
            "found no tests; write one that fails, or give another command with --test".to_owned()
        }
        ExitReason::Exited(_) => return None,
        ExitReason::Silent => format!(
            "hangs: it printed nothing for {} s. Mend or skip the test that hangs, or {narrow}; \
             if it is only slow, raise the setting tests.silence_seconds",
            tester.limits().silence.as_secs()
        ),
        ExitReason::TimedOut => format!("did not end in {seconds} s; {narrow}, or give a shorter suite with --test"),
        ExitReason::OutOfMemory => format!("ran out of memory; {narrow}, or raise the setting tests.memory_mb"),
        ExitReason::TooMuchOutput => format!("prints without end; mend or skip the test that does, or {narrow}"),
    };
    Some(Error::not_achieved(format!("`{command}` {problem}")))
}

fn cannot_start(obstacle: &Obstacle, command: &str) -> Error {
    Error::not_achieved(match obstacle {
        Obstacle::Setup(line) => format!(
            "the tests cannot start ({line}), so nothing was searched; \
             mend that so that `{command}` runs, or give another command with --test"
        ),
        Obstacle::Network(line) => format!("the tests cannot reach a service ({line}); start it and try again"),
    })
}
