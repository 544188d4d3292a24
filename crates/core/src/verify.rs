//! Verifies a change with each suite that it touches, and puts the verdict into words.

use kinglet_runner::Suite;
use kinglet_solve::verify::{Comparison, Verdict, affected_tests, is_prose};
use kinglet_workspace::ChangeSet;
use std::time::Duration;

use crate::fix::setup;
use crate::session::Session;
use crate::stop::Stop;
use crate::wording::list;

const MOST_REPORTED: usize = 3;

/// For `changes` that are already on disk.
pub fn applied(session: &Session, changes: &ChangeSet) -> Result<Verdict, Stop> {
    compare(session, changes, &changes.reversed(), &ChangeSet::default())
}

fn compare(session: &Session, changes: &ChangeSet, before: &ChangeSet, after: &ChangeSet) -> Result<Verdict, Stop> {
    let (Session { workspace, settings, user, .. }, mut verdict) = (session, Verdict::default());
    if !settings.agent.verify {
        verdict.unverified.push("syntax, checks and tests, since verification is off".to_owned());
        return Ok(verdict);
    }
    verdict.add_syntax(changes);
    let code = ChangeSet(changes.0.iter().filter(|change| !is_prose(&change.path)).cloned().collect());
    if code.0.is_empty() || !verdict.regressions.is_empty() {
        return Ok(verdict);
    }
    let mut suites = Vec::from_iter(code.paths().filter_map(|path| Suite::find(workspace, path, &settings.folders)));
    suites.sort_by(|a, b| (&a.folder, &a.test).cmp(&(&b.folder, &b.test)));
    suites.dedup();
    if suites.is_empty() {
        verdict.unverified.push("behaviour, since no tests were found".to_owned());
    }
    for suite in suites {
        let time = Duration::from_secs(settings.agent.verify_seconds);
        let run = || {
            let comparison = Comparison { before, after, tests: &affected_tests(workspace, &code)?, time };
            let mut tester = setup::tester(session, suite, settings.test_limits(time), false)?;
            user.waiting("Running the project's checks");
            verdict.add_checks(&mut tester, &comparison, &user.cancel)?;
            user.waiting(format!("Running `{}`", tester.command()));
            Ok::<_, Stop>(verdict.add_tests(&mut tester, &comparison, &user.cancel)?)
        };
        match run() {
            Err(_) if user.cancel.is_cancelled() => return Err(Stop::interrupted()),
            Err(stop) => verdict.unverified.push(format!("checks and tests ({})", stop.message)),
            Ok(()) => {}
        }
    }
    Ok(verdict)
}

/// What newly fails, with the output of the first few.
pub fn details(verdict: &Verdict) -> String {
    let (first, rest) = verdict.regressions.split_at(verdict.regressions.len().min(MOST_REPORTED));
    let first = first.iter().map(|it| format!("{}: {}", it.subject, it.detail.trim()));
    let rest = (!rest.is_empty()).then(|| format!("Also: {}", list(rest.iter().map(|it| &it.subject))));
    Vec::from_iter(first.chain(rest)).join("\n")
}

/// Sentences, each with a space before it.
pub fn summary(verdict: &Verdict) -> String {
    let parts = [("Checked", &verdict.checked), ("Not verified", &verdict.unverified)];
    parts
        .iter()
        .filter(|(_, items)| !items.is_empty())
        .map(|(heading, items)| format!(" {heading}: {}.", items.join("; ")))
        .collect()
}
