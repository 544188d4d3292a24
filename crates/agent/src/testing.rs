//! Sets up where and how the project's tests run, and runs them for the user.
//!
//! Invariant: model-written code needs the user's consent to run outside a sandbox, to run in the user's own files, or
//! to reach a service such as a database.

use kinglet_base::wording::{count, list, tail};
use kinglet_base::{ChangeSet, Error, Result};
use kinglet_protocol::Event;
use kinglet_runner::{RunOptions, Suite, TestLimits, Tester};
use kinglet_session::Env;
use kinglet_workspace::{Authority, RunPermit, TrialTree, configured_service};
use std::time::Duration;

const SERVICE_RISK: &str = "Candidates are unvetted code, and may change or delete its data.";

/// Runs the tests of the current folder's package in a copy of the project, and says how they went.
pub fn report(env: &Env, authority: Authority) -> Result<String> {
    let start = env.workspace.relative(&env.directory).unwrap_or_default();
    let Some(suite) = Suite::find(env.workspace, &start, &env.settings().folders) else {
        return Err(Error::not_achieved("no tests were found; /run COMMAND runs any command"));
    };
    let silence = Duration::from_secs(env.settings().agent.verify_seconds);
    let mut tester = tester(env, authority, suite, env.settings().test_limits(silence))?;
    let command = tester.command();
    env.user.waiting(format!("Running `{command}`"));
    let report = tester.run(&ChangeSet::default(), RunOptions::default(), &env.user.cancel)?;
    if report.found_no_tests() {
        return Err(Error::not_achieved(format!("`{command}` found no tests")));
    }
    if report.finished() && report.failures.is_empty() {
        let passed = report.passed.map_or(String::new(), |passed| format!(" ({})", count(passed, "test")));
        return Ok(format!("`{command}` passes{passed}."));
    }
    env.user.show(Event::Excerpt(tail(&report.outcome.output).to_string()));
    Err(Error::not_achieved(if report.finished() {
        format!("`{command}` fails: {}; /repair looks for a fix", list(report.failing()))
    } else {
        format!("`{command}` did not end")
    }))
}

/// Prepares to run `suite` in a copy of the project.
pub fn tester<'a>(env: &Env<'a>, authority: Authority, suite: Suite, limits: TestLimits) -> Result<Tester<'a>> {
    let permit = permit(env, authority, &suite)?;
    env.user.waiting("Copying the project");
    let tree = TrialTree::copy(env.workspace, &env.user.cancel)?;
    Ok(Tester::new(tree, suite, permit, limits, &env.user.cancel)?)
}

/// Prepares to run `suite` in the user's own files, where each trial is journalled and taken back.
pub(crate) fn tester_in_place<'a>(
    env: &Env<'a>,
    authority: Authority,
    suite: Suite,
    limits: TestLimits,
) -> Result<Tester<'a>> {
    let permit = permit(env, authority, &suite)?;
    let question = "Try candidates in your own files? Each is journalled and taken back.";
    let Some(in_place) = env.gate().try_in_place(authority, || env.user.agrees(question, false)) else {
        return Err(Error::needed_approval("--in-place edits your files as it searches; add --yes to allow that"));
    };
    let tree = TrialTree::in_place(env.workspace, in_place)?;
    Ok(Tester::new(tree, suite, permit, limits, &env.user.cancel)?)
}

fn permit(env: &Env, authority: Authority, suite: &Suite) -> Result<RunPermit> {
    let question = "No sandbox works on this machine, so the model's code would run with all your rights. Go on?";
    let Some(permit) = env.confined(authority, || env.user.agrees_in_person(question)) else {
        return Err(Error::needed_approval(
            "no sandbox works on this machine, and candidate fixes are unvetted programs; \
             on Linux install bubblewrap, or pass --no-sandbox to run them with all your rights",
        ));
    };
    match configured_service(env.workspace, &suite.folder) {
        Some(service) if !permit.hides_local_services() => allow_service(env, &permit, &service),
        _ => Ok(permit),
    }
}

/// Asks to let the tests reach a service. `evidence` is what shows that they use one.
pub(crate) fn allow_service(env: &Env, permit: &RunPermit, evidence: &str) -> Result<RunPermit> {
    let question = format!("The tests use a database or other service ({evidence}). {SERVICE_RISK} Let them reach it?");
    env.gate().with_network(permit, || env.user.agrees_in_person(question)).ok_or_else(|| {
        Error::needed_approval(format!(
            "the tests use a database or other service ({evidence}). {SERVICE_RISK} \
             Point them at a disposable one and pass --allow-network, or name tests that do not need it"
        ))
    })
}
