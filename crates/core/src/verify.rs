//! Gives `solve` the suites to judge a change with, and puts its verdict into words.

use kinglet_runner::Suite;
use kinglet_solve::verify::{Change, Suites, TestSetup, Verdict};
use kinglet_workspace::ChangeSet;
use std::time::Duration;

use crate::fix::setup;
use crate::session::Session;
use crate::stop::Stop;
use crate::wording::list;

const MOST_REPORTED: usize = 3;

/// Whether the project's checks and tests judge a change, besides its syntax.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Testing {
    On,
    Off,
}

/// Lends the project's suites to `work`. They hold its one copy meanwhile.
pub fn with_suites<'a, T>(session: &Session<'a>, testing: Testing, work: impl FnOnce(Suites<'_, 'a>) -> T) -> T {
    let settings = &session.settings;
    let time = Duration::from_secs(settings.agent.verify_seconds);
    let open =
        |suite: Suite| setup::tester(session, suite, settings.test_limits(time), false).map_err(|stop| stop.message);
    let on_step = |step: String| session.user.waiting(step);
    let setup = match testing {
        Testing::Off => Err("checks and tests"),
        Testing::On if !settings.agent.verify => Err("checks and tests, since verification is off"),
        Testing::On => Ok(TestSetup { folders: &settings.folders, open: &open, on_step: &on_step, time }),
    };
    work(Suites::new(session.workspace, setup))
}

/// Judges `changes` that are already on disk, and were made for `request`.
pub fn applied(session: &Session, changes: &ChangeSet, request: &str) -> Result<Verdict, Stop> {
    if !session.settings.agent.verify {
        let unverified = vec!["syntax, checks and tests, since verification is off".to_owned()];
        return Ok(Verdict { unverified, ..Verdict::default() });
    }
    let change = Change { files: changes, is_applied: true, request };
    match with_suites(session, Testing::On, |mut suites| suites.judge(&change, &session.user.cancel)) {
        Ok(verdict) => Ok(verdict),
        Err(_) if session.user.cancel.is_cancelled() => Err(Stop::interrupted()),
        Err(error) => Ok(Verdict { unverified: vec![format!("checks and tests ({error})")], ..Verdict::default() }),
    }
}

/// The files, checks and tests that newly fail.
pub fn subjects(verdict: &Verdict) -> String {
    list(verdict.regressions.iter().map(|regression| &regression.subject))
}

/// What newly fails, with the output of the first few.
pub fn details(verdict: &Verdict) -> String {
    let (first, rest) = verdict.regressions.split_at(verdict.regressions.len().min(MOST_REPORTED));
    let first = first.iter().map(|it| format!("{}: {}", it.subject, it.detail.trim()));
    let rest = (!rest.is_empty()).then(|| format!("Also: {}", list(rest.iter().map(|it| &it.subject))));
    first.chain(rest).collect::<Vec<_>>().join("\n")
}

/// Sentences, each with a space before it.
pub fn summary(verdict: &Verdict) -> String {
    let good = if verdict.is_checked { "Checked" } else { "Passed" };
    let parts = [(good, &verdict.passed), ("Not verified", &verdict.unverified)];
    let filled = parts.into_iter().filter(|(_, items)| !items.is_empty());
    filled.map(|(heading, items)| format!(" {heading}: {}.", items.join("; "))).collect()
}
