//! Gives `kinglet_solve` the test suites with which to verify a change, and puts its verdict into words.

use kinglet_base::wording::list;
use kinglet_base::{ChangeSet, Error, Result};
use kinglet_runner::Suite;
use kinglet_session::Env;
use kinglet_solve::verify::{Change, Suites, TestSetup, Verdict};
use kinglet_workspace::Authority;
use std::time::Duration;

use crate::testing::tester;

/// The output of this many regressions is shown. The others are only named.
const MAX_DETAILED: usize = 3;

/// Whether the project's checks and tests judge a change, besides its syntax.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Testing {
    /// They run, unless the user has turned verification off.
    On,
    /// Only the syntax is checked.
    Off,
}

/// Calls `work` with the project's test suites. Until it returns, they hold the single copy of the project that is used
/// for trials.
pub(crate) fn with_suites<'a, T>(
    env: &Env<'a>,
    authority: Authority,
    testing: Testing,
    work: impl FnOnce(Suites<'_, 'a>) -> T,
) -> T {
    let settings = env.settings();
    let time = Duration::from_secs(settings.agent.verify_seconds);
    let open = |suite: Suite| tester(env, authority, suite, settings.test_limits(time)).map_err(|error| error.message);
    let on_step = |step: String| env.user.waiting(step);
    let setup = match testing {
        Testing::Off => Err("checks and tests"),
        Testing::On if !settings.agent.verify => Err("checks and tests, since verification is off"),
        Testing::On => Ok(TestSetup { folders: &settings.folders, open: &open, on_step: &on_step, time }),
    };
    work(Suites::new(env.workspace, setup))
}

/// Judges `changes` that are already on disk, and were made for `request`.
pub(crate) fn applied(env: &Env, authority: Authority, changes: &ChangeSet, request: &str) -> Result<Verdict> {
    let unverified = |what: String| Verdict { unverified: vec![what], ..Verdict::default() };
    if !env.settings().agent.verify {
        return Ok(unverified("syntax, checks and tests, since verification is off".to_owned()));
    }
    let change = Change { files: changes, is_applied: true, request };
    match with_suites(env, authority, Testing::On, |mut suites| suites.judge(&change, &env.user.cancel)) {
        Ok(verdict) => Ok(verdict),
        Err(_) if env.user.cancel.is_cancelled() => Err(Error::interrupted()),
        Err(error) => Ok(unverified(format!("checks and tests ({error})"))),
    }
}

/// Names the files, checks and tests that newly fail.
pub(crate) fn subjects(verdict: &Verdict) -> String {
    list(verdict.regressions.iter().map(|regression| &regression.subject))
}

/// Says what newly fails, with the output of the first few.
pub(crate) fn details(verdict: &Verdict) -> String {
    let (first, rest) = verdict.regressions.split_at(verdict.regressions.len().min(MAX_DETAILED));
    let mut lines: Vec<_> =
        first.iter().map(|regression| format!("{}: {}", regression.subject, regression.detail.trim())).collect();
    if !rest.is_empty() {
        lines.push(format!("Also: {}", list(rest.iter().map(|regression| &regression.subject))));
    }
    lines.join("\n")
}

/// Says what passed and what went unverified, in sentences that each have a space before them.
pub(crate) fn summary(verdict: &Verdict) -> String {
    let good = if verdict.is_checked { "Checked" } else { "Passed" };
    let parts = [(good, &verdict.passed), ("Not verified", &verdict.unverified)];
    let filled = parts.into_iter().filter(|(_, items)| !items.is_empty());
    filled.map(|(heading, items)| format!(" {heading}: {}.", items.join("; "))).collect()
}
