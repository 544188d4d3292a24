//! Shows a patch with what was checked about it, and applies it if the user agrees.

use kinglet_runner::{Suite, Tester};
use kinglet_solve::Proposal;
use kinglet_solve::verify::{Change, Verified};
use kinglet_workspace::platform::quote;
use kinglet_workspace::{ChangeSet, Ending, Gate, Origin, WorkspaceError};

use crate::session::Session;
use crate::stop::Stop;
use crate::verify::{self, Testing};
use crate::wording::{count, list, tail};
use crate::{Answer, Event, unsaved};

pub fn offer(session: &Session, mut tester: Tester, proposal: Proposal, tried: usize) -> Result<String, Stop> {
    let user = &session.user;
    let Proposal { verified, rivals, doubt } = proposal;
    let changes = unsaved::merged(session, verified.changes.clone())?;
    user.show(Event::Patch(changes.clone()));
    user.note(test_result(&verified, &tester.command(), tried));
    if let Some(doubt) = &doubt {
        user.warn(doubt.to_string());
    } else if rivals > 0 {
        user.note("Other patches pass too. This one is the likeliest and changes least, so read it with care.");
    }
    if !tester.checks().is_empty() {
        user.waiting("Running the project's checks");
    }
    let failing = tester.failing_checks(&verified.changes, &ChangeSet::default(), &user.cancel)?;
    for (check, outcome, _) in failing.into_iter().filter(|(.., before)| before.ending == Ending::Exited(0)) {
        user.warn(format!("`{check}` fails with this change, and passed before:"));
        user.show(Event::Excerpt(tail(&outcome.output)));
    }
    // Takes back the last trial, if it was made in place.
    let suite = tester.suite().clone();
    drop(tester);
    refuse_if_others_break(session, &suite, &verified.changes)?;

    let Verified { fixed, unfixed, .. } = verified;
    let files = list(changes.paths());
    let is_whole = unfixed.is_empty();
    // Half a fix may be an accident, so `--yes` does not cover it.
    let is_sound = is_whole && doubt.is_none();
    let gate = Gate { edits: session.gate.edits && is_sound, ..session.gate };
    let mut answer = Answer::Yes;
    let permit = gate.write(Origin::Model, changes, || {
        answer = user.confirm(if is_whole { "Apply this change?" } else { "Apply this partial fix?" }, is_sound);
        answer == Answer::Yes
    });
    if user.cancel.is_cancelled() {
        return Err(WorkspaceError::Cancelled.into());
    }
    let Some(permit) = permit else {
        return Err(match answer {
            Answer::Nobody if doubt.is_some() => Stop::not_achieved(
                "not applied; if you want it, give the diff to `git apply`, or else name the file that you suspect",
            ),
            Answer::Nobody if is_whole => {
                Stop::needed_approval("not applied; add --yes, or give the diff to `git apply`")
            }
            Answer::Nobody => {
                let tests: Vec<_> = fixed.iter().take(3).map(|test| quote(&test.0)).collect();
                let tests = tests.join(" ");
                Stop::not_achieved(format!("a partial fix, so not applied; to settle for it: kinglet fix {tests}"))
            }
            _ => Stop::not_achieved("not applied; your files are as they were"),
        });
    };
    crate::editing::write(session, permit, "fix")?;
    match is_whole {
        true => Ok(format!("Fixed {files}. `kinglet undo` takes it back.")),
        false => Err(Stop::not_achieved(format!("applied a partial fix to {files}; `kinglet undo` takes it back"))),
    }
}

/// In a project of several packages, the suite that was searched with is not the only one that uses the code.
fn refuse_if_others_break(session: &Session, suite: &Suite, changes: &ChangeSet) -> Result<(), Stop> {
    let change = Change { files: changes, is_applied: false, request: "" };
    let verdict = verify::with_suites(session, Testing::On, |mut suites| {
        suites.judge_except(Some(suite), &change, &session.user.cancel)
    })?;
    if verdict.regressions.is_empty() {
        if !verdict.unverified.is_empty() && session.settings.agent.verify {
            session.user.warn(format!("not verified: {}", verdict.unverified.join("; ")));
        }
        return Ok(());
    }
    session.user.show(Event::Excerpt(verify::details(&verdict)));
    Err(Stop::not_achieved(format!(
        "not applied, since this newly fails with it: {}; to search with those tests too, give a command that runs all with --test",
        verify::subjects(&verdict)
    )))
}

fn test_result(verified: &Verified, command: &str, tried: usize) -> String {
    let Verified { fixed, unfixed, old_failures, passed, .. } = verified;
    let mut facts = Vec::new();
    match &fixed[..] {
        [only] if only.is_whole_command() => facts.push("passes".to_owned()),
        _ => facts.push(format!("{} fixed", count(fixed.len(), "test"))),
    }
    facts.extend(passed.map(|passed| format!("{passed} passed in all")));
    facts.extend((!unfixed.is_empty()).then(|| format!("still failing: {}", list(unfixed))));
    facts.extend((*old_failures > 0).then(|| format!("{} as before", count(*old_failures, "other failure"))));
    let kind = if unfixed.is_empty() { "With this change" } else { "With this partial fix" };
    format!("{kind}, `{command}`: {}; nothing newly fails ({} tried).", facts.join("; "), count(tried, "candidate"))
}
