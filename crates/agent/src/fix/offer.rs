//! Shows a patch with what was checked about it, and applies it if the user agrees.

use kinglet_base::wording::{count, list};
use kinglet_base::{ChangeSet, Error, Result, quote};
use kinglet_protocol::Event;
use kinglet_runner::Tester;
use kinglet_session::{Env, unsaved};
use kinglet_solve::Proposal;
use kinglet_solve::verify::{Change, Verdict, Verified, judge_checks};

use super::delivery::{APPLIED_REVISED, Applied, Approval, Delivery};

/// The command suggested for accepting a partial fix names at most this many tests.
const MAX_TESTS_NAMED: usize = 3;

pub fn offer(delivery: &mut Delivery, mut tester: Tester, proposal: Proposal, tried: usize) -> Result<String> {
    let env = delivery.env;
    let verified = &proposal.verified;
    let changes = unsaved::merge_editor_buffers(env, verified.changes.clone())?;
    delivery.show(&changes);
    delivery.report.changes = changes.clone();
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
    delivery.refuse_if_others_break(&suite, &verified.changes)?;

    let files = list(changes.paths());
    let applied = delivery.apply(changes, approval(&proposal))?;
    if !verified.unfixed.is_empty() {
        return Err(Error::not_achieved(format!("applied a partial fix to {files}; `kinglet undo` takes it back")));
    }
    Ok(match applied {
        Applied::AsShown => format!("Fixed {files}. `kinglet undo` takes it back."),
        Applied::Revised => APPLIED_REVISED.to_owned(),
    })
}

fn warn_about_checks(env: &Env, tester: &mut Tester, changes: &ChangeSet) -> Result<()> {
    if !tester.checks().is_empty() {
        env.user.waiting("Running the project's checks");
    }
    let mut verdict = Verdict::default();
    judge_checks(tester, &Change { files: changes, is_applied: false, request: "" }, &mut verdict, &env.user.cancel)?;
    for regression in verdict.regressions {
        env.user.warn(format!("{} fails with this change, in a way that it did not before:", regression.subject));
        env.user.show(Event::Excerpt(regression.detail));
    }
    Ok(())
}

/// A partial or doubtful patch may pass tests by accident.
fn approval(proposal: &Proposal) -> Approval {
    let is_whole = proposal.verified.unfixed.is_empty();
    let unanswered = if proposal.doubt.is_some() {
        "not applied; if you want it, give the diff to `git apply`, or else name the file that you suspect".to_owned()
    } else if is_whole {
        return Approval::of_sound_patch();
    } else {
        let tests: Vec<_> = proposal.verified.fixed.iter().take(MAX_TESTS_NAMED).map(|test| quote(&test.0)).collect();
        format!("a partial fix, so not applied; to settle for it: kinglet fix {}", tests.join(" "))
    };
    let question = if is_whole { "Apply this change?" } else { "Apply this partial fix?" };
    Approval { question, is_sound: false, unanswered: Error::not_achieved(unanswered) }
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
