//! The first run of the tests: whether there is anything to repair, and whether the tests can judge a fix.

use kinglet_runner::{Failure, Obstacle, Report, Run, Tester};
use kinglet_workspace::{ChangeSet, Ending};

use super::setup;
use super::targets::Targets;
use crate::Event;
use crate::session::Session;
use crate::stop::Stop;
use crate::wording::{list, tail};

/// How the tests stand before any search.
pub enum Start {
    Green(String),
    Failing { chosen: Vec<Failure>, whole_suite: Option<Report> },
}

struct FirstRun {
    report: Report,
    /// The failures that the user means.
    failures: Vec<Failure>,
}

pub fn start(session: &Session, tester: &mut Tester, targets: &Targets) -> Result<Start, Stop> {
    let mut first = first_run(session, tester, targets)?;
    let wanted_network = first.failures.iter().find_map(|failure| match &failure.obstacle {
        Some(Obstacle::Network(line)) if !tester.permit().has_network() => Some(line.clone()),
        _ => None,
    });
    if let Some(line) = wanted_network {
        match setup::allow_service(session, tester.permit(), &line) {
            Ok(permit) => {
                tester.set_permit(permit);
                first = first_run(session, tester, targets)?;
            }
            Err(stop) if first.failures.iter().all(|failure| failure.obstacle.is_some()) => return Err(stop),
            Err(_) => {}
        }
    }
    let FirstRun { report, failures } = first;
    if failures.is_empty() {
        let which = if targets.tests.is_empty() { "The tests" } else { "The named tests" };
        let passed = report.passed.map_or(String::new(), |passed| format!(", {passed} passed"));
        return Ok(Start::Green(format!("{which} already pass (`{}`{passed}).", tester.command())));
    }

    let is_blocked = |failure: &Failure| match failure.obstacle {
        Some(Obstacle::Setup(_)) => !kinglet_solve::names_its_fix(failure),
        _ => failure.obstacle.is_some(),
    };
    let (blocked, failures): (Vec<_>, Vec<_>) = failures.into_iter().partition(is_blocked);
    if let Some(Failure { detail, obstacle: Some(obstacle), .. }) = blocked.first() {
        if failures.is_empty() {
            session.user.show(Event::Excerpt(tail(detail)));
            return Err(cannot_start(obstacle, &tester.command()));
        }
        let (Obstacle::Setup(line) | Obstacle::Network(line)) = obstacle;
        session.user.warn(format!("set aside, as they cannot run ({line}): {}", list(blocked.iter().map(|f| &f.id))));
    }
    Ok(Start::Failing { chosen: failures, whole_suite: (!report.narrowed).then_some(report) })
}

/// Named tests are run alone, where the runner can find them by those names.
fn first_run(session: &Session, tester: &mut Tester, targets: &Targets) -> Result<FirstRun, Stop> {
    session.user.waiting(format!("Running `{}`", tester.command()));
    let ids: Vec<_> = targets.tests.iter().map(|test| test.id.clone()).collect();
    let mut report = tester.run(&ChangeSet::default(), Run { tests: &ids, ..Run::default() }, &session.user.cancel)?;
    let ran_a_test = |failure: &Failure| failure.obstacle.is_none() && !failure.id.is_whole_command();
    if report.narrowed && report.finished() && report.passed <= Some(0) && !report.failures.iter().any(ran_a_test) {
        report = tester.run(&ChangeSet::default(), Run::default(), &session.user.cancel)?;
    }
    if let Some(stop) = cannot_judge(&report, tester) {
        session.user.show(Event::Excerpt(tail(&report.outcome.output)));
        return Err(stop);
    }
    for test in &targets.tests {
        if !report.failures.iter().any(|failure| test.includes(failure)) && !test.exists(session.workspace)? {
            let failing = if report.failures.is_empty() { "none".to_owned() } else { list(report.failing()) };
            let id = &test.id;
            return Err(Stop::bad_usage(format!("there is no test or path called {id}; the failing tests: {failing}")));
        }
    }
    let is_meant = |failure: &&Failure| ids.is_empty() || targets.tests.iter().any(|test| test.includes(failure));
    Ok(FirstRun { failures: report.failures.iter().filter(is_meant).cloned().collect(), report })
}

fn cannot_judge(report: &Report, tester: &Tester) -> Option<Stop> {
    let (command, seconds) = (tester.command(), report.outcome.elapsed.as_secs());
    let narrow = "name the tests to fix (`kinglet fix TEST`)";
    let problem = match report.outcome.ending {
        Ending::Exited(_) if report.found_no_tests() => {
            "found no tests; write one that fails, or give another command with --test".to_owned()
        }
        Ending::Exited(_) => return None,
        Ending::Silent => format!(
            "hangs: it printed nothing for {} s. Mend or skip the test that hangs, or {narrow}; \
             if it is only slow, raise the setting tests.silence_seconds",
            tester.limits().silence.as_secs()
        ),
        Ending::TimedOut => format!("did not end in {seconds} s; {narrow}, or give a shorter suite with --test"),
        Ending::OutOfMemory => format!("ran out of memory; {narrow}, or raise the setting tests.memory_mb"),
        Ending::TooMuchOutput => format!("prints without end; mend or skip the test that does, or {narrow}"),
    };
    Some(Stop::not_achieved(format!("`{command}` {problem}")))
}

fn cannot_start(obstacle: &Obstacle, command: &str) -> Stop {
    Stop::not_achieved(match obstacle {
        Obstacle::Setup(line) => format!(
            "the tests cannot start ({line}). That is a setup error, so nothing was searched; \
             get `{command}` to run, or give another command with --test"
        ),
        Obstacle::Network(line) => format!("the tests cannot reach a service ({line}); start it and try again"),
    })
}
