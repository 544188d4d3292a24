//! Shows a patch with what was checked about it, and applies it if the user agrees.
//!
//! Invariant: a partial or doubtful patch may pass tests by accident, so no advance approval covers it, not even
//! `--yes`.

use kinglet_base::wording::{count, list, tail};
use kinglet_base::{ChangeSet, Error, Result, quote};
use kinglet_protocol::{Answer, Event};
use kinglet_runner::{Suite, Tester};
use kinglet_session::{Env, editing, unsaved};
use kinglet_solve::Proposal;
use kinglet_solve::verify::{Change, Verified};
use kinglet_workspace::{Authority, ExitReason, Gate, WorkspaceError, WritePermit};

use crate::verify::{self, Testing};

/// The command suggested for accepting a partial fix names at most this many tests.
const MAX_TESTS_NAMED: usize = 3;

pub fn offer(env: &Env, authority: Authority, mut tester: Tester, proposal: Proposal, tried: usize) -> Result<String> {
    let verified = &proposal.verified;
    let changes = unsaved::merge_editor_buffers(env, verified.changes.clone())?;
    env.user.show(Event::Patch(changes.clone()));
    env.user.note(test_result(verified, &tester.command(), tried));
    if let Some(doubt) = &proposal.doubt {
        env.user.warn(doubt);
    } else if proposal.rivals > 0 {
        env.user.note("Other patches pass too. This one is the likeliest and changes least, so read it with care.");
    }
    warn_about_checks(env, &mut tester, &verified.changes)?;
    let suite = tester.suite().clone();
    // Dropping the tester reverts the last candidate, if it was tried in the user's own files.
    drop(tester);
    refuse_if_others_break(env, authority, &suite, &verified.changes)?;

    let files = list(changes.paths());
    let permit = approve(env, authority, changes, &proposal)?;
    editing::write(env, permit, "fix")?;
    if verified.unfixed.is_empty() {
        Ok(format!("Fixed {files}. `kinglet undo` takes it back."))
    } else {
        Err(Error::not_achieved(format!("applied a partial fix to {files}; `kinglet undo` takes it back")))
    }
}

fn warn_about_checks(env: &Env, tester: &mut Tester, changes: &ChangeSet) -> Result<()> {
    if !tester.checks().is_empty() {
        env.user.waiting("Running the project's checks");
    }
    for (check, after, before) in tester.failing_checks(changes, &ChangeSet::default(), &env.user.cancel)? {
        if before.ending == ExitReason::Exited(0) {
            env.user.warn(format!("`{check}` fails with this change, and passed before:"));
            env.user.show(Event::Excerpt(tail(&after.output)));
        }
    }
    Ok(())
}

/// Fails if `changes` break a suite other than `suite`. In a project of several packages, the tests of other packages
/// may use the changed code too.
fn refuse_if_others_break(env: &Env, authority: Authority, suite: &Suite, changes: &ChangeSet) -> Result<()> {
    let change = Change { files: changes, is_applied: false, request: "" };
    let verdict = verify::with_suites(env, authority, Testing::On, |mut suites| {
        suites.judge_except(Some(suite), &change, &env.user.cancel)
    })?;
    if verdict.regressions.is_empty() {
        if !verdict.unverified.is_empty() && env.settings().agent.verify {
            env.user.warn(format!("not verified: {}", verdict.unverified.join("; ")));
        }
        return Ok(());
    }
    env.user.show(Event::Excerpt(verify::details(&verdict)));
    Err(Error::not_achieved(format!(
        "not applied, since this newly fails with it: {}; to search with those tests too, give a command that runs all with --test",
        verify::subjects(&verdict)
    )))
}

fn approve(env: &Env, authority: Authority, changes: ChangeSet, proposal: &Proposal) -> Result<WritePermit> {
    let is_whole = proposal.verified.unfixed.is_empty();
    let is_sound = is_whole && proposal.doubt.is_none();
    let gate = Gate { edits: env.gate().edits && is_sound, ..env.gate() };
    let authority = authority.for_model().with_edits_granted(authority.grants_edits() && is_sound);
    let mut answer = Answer::Yes;
    let permit = gate.write(authority, changes, || {
        answer = env.user.confirm(if is_whole { "Apply this change?" } else { "Apply this partial fix?" }, is_sound);
        answer == Answer::Yes
    });
    if env.user.cancel.is_cancelled() {
        return Err(WorkspaceError::Cancelled.into());
    }
    permit.ok_or_else(|| match answer {
        Answer::Nobody => nobody_to_approve(proposal),
        _ => Error::not_achieved("not applied; your files are as they were"),
    })
}

fn nobody_to_approve(proposal: &Proposal) -> Error {
    if proposal.doubt.is_some() {
        return Error::not_achieved(
            "not applied; if you want it, give the diff to `git apply`, or else name the file that you suspect",
        );
    }
    if proposal.verified.unfixed.is_empty() {
        return Error::needed_approval("not applied; add --yes, or give the diff to `git apply`");
    }
    let tests: Vec<_> = proposal.verified.fixed.iter().take(MAX_TESTS_NAMED).map(|test| quote(&test.0)).collect();
    Error::not_achieved(format!("a partial fix, so not applied; to settle for it: kinglet fix {}", tests.join(" ")))
}

fn test_result(verified: &Verified, command: &str, tried: usize) -> String {
    let Verified { fixed, unfixed, old_failures, passed, .. } = verified;
    let mut facts = vec![match &fixed[..] {
        [only] if only.is_whole_command() => "passes".to_owned(),
        _ => format!("{} fixed", count(fixed.len(), "test")),
    }];
    if let Some(passed) = passed {
        facts.push(format!("{passed} passed in all"));
    }
    if !unfixed.is_empty() {
        facts.push(format!("still failing: {}", list(unfixed)));
    }
    if *old_failures > 0 {
        facts.push(format!("{} as before", count(*old_failures, "other failure")));
    }
    let kind = if unfixed.is_empty() { "With this change" } else { "With this partial fix" };
    format!("{kind}, `{command}`: {}; nothing newly fails ({} tried).", facts.join("; "), count(tried, "candidate"))
}
