//! Offers the edits that clear findings as one change, then any guesses as another, and lists what is left.

use kinglet_base::wording::{count, excerpt, list};
use kinglet_base::{ChangeSet, Error, FileChange, Result};
use kinglet_runner::Tester;
use kinglet_session::{Env, unsaved};
use kinglet_solve::clear::{ClearOutcome, ClearedFindings, Origin};

use crate::fix::delivery::{APPLIED_REVISED, Applied, Approval, Delivery};

/// This many of the findings that are left are listed.
const MAX_LISTED: usize = 20;
const MAX_MESSAGE_BYTES: usize = 160;

pub fn offer(delivery: &mut Delivery, tester: Tester, outcome: ClearOutcome) -> Result<String> {
    let env = delivery.env;
    let ClearOutcome { sure, with_guesses, unverified } = outcome;
    let (suite, test_command) = (tester.suite().clone(), tester.command());
    // The other packages' tests need the copy of the project.
    drop(tester);
    add_to_report(delivery, &sure);
    if !sure.changes.0.is_empty() {
        let changes = unsaved::merge_editor_buffers(env, sure.changes.clone())?;
        delivery.show(&changes);
        env.user.note(format!("This change {}; {}.", clears(&sure), test_result(&sure, &test_command)));
        if !unverified.is_empty() {
            env.user.warn(format!("not verified: {}", unverified.join("; ")));
        }
        delivery.refuse_if_others_break(&suite, &sure.changes)?;
        let applied = delivery.apply(changes, Approval::of_sound_patch());
        if applied.inspect_err(|_| list_left(env, &sure, false))? == Applied::Revised {
            return Ok(APPLIED_REVISED.to_owned());
        }
    }
    let applied = match with_guesses {
        Some(all) => match offer_guesses(delivery, &sure, &all, &suite)? {
            Some(Applied::AsShown) => all,
            Some(Applied::Revised) => return Ok(APPLIED_REVISED.to_owned()),
            None => sure,
        },
        None => sure,
    };
    list_left(env, &applied, true);
    conclude(&applied)
}

fn add_to_report(delivery: &mut Delivery, sure: &ClearedFindings) {
    let cleared = sure.cleared.iter().map(|(finding, _)| (finding.clone(), "Kinglet's patch clears it.".to_owned()));
    let left = sure.left.iter().map(|left| (left.reported.clone(), format!("Left, since {}.", left.reason)));
    delivery.report.findings = cleared.chain(left).collect();
    delivery.report.changes = sure.changes.clone();
}

/// Offers what `all` has beyond `sure`, which has been applied, and returns `None` unless the user takes it.
fn offer_guesses(
    delivery: &mut Delivery,
    sure: &ClearedFindings,
    all: &ClearedFindings,
    suite: &kinglet_runner::Suite,
) -> Result<Option<Applied>> {
    let env = delivery.env;
    let guesses = on_top_of(&sure.changes, &all.changes);
    let changes = unsaved::merge_editor_buffers(env, guesses.clone())?;
    let more = count(sure.left.len().saturating_sub(all.left.len()).max(1), "finding");
    let failures = |findings: &ClearedFindings| findings.tests.as_ref().map_or(0, |report| report.failures.len());
    let doubt = if failures(all) > failures(sure) { "tests fail with it" } else { "no test shows that it is right" };
    env.user.warn(format!("this is a guess. It clears {more}, but {doubt}:"));
    // A script that keeps standard output must not get a guess together with what was applied.
    if env.approves {
        delivery.show_aside(&changes)
    } else {
        delivery.show(&changes)
    }
    let approval = Approval { question: "Apply this guess?", is_sound: false, unanswered: Error::not_achieved("") };
    let result = delivery.refuse_if_others_break(suite, &guesses).and_then(|()| delivery.apply(changes, approval));
    match result {
        Err(error) if env.user.cancel.is_cancelled() => Err(error),
        Err(error) if !error.message.is_empty() => {
            env.user
                .note(format!("The guess was {}.", error.message.trim_end_matches("; your files are as they were")));
            Ok(None)
        }
        result => Ok(result.ok()),
    }
}

/// What `all` changes in files that already have the changes of `applied`.
fn on_top_of(applied: &ChangeSet, all: &ChangeSet) -> ChangeSet {
    let rebased = all.0.iter().map(|change| match applied.0.iter().find(|earlier| earlier.path == change.path) {
        Some(earlier) => FileChange { before: earlier.after.clone(), ..change.clone() },
        None => change.clone(),
    });
    ChangeSet(rebased.filter(|change| change.before != change.after).collect())
}

fn clears(findings: &ClearedFindings) -> String {
    let by = |origin: Origin, author: &str| {
        let number = findings.cleared.iter().filter(|(_, own)| *own == origin).count();
        (number > 0).then(|| format!("{number} by {author}"))
    };
    let authors = [by(Origin::SafeFix, "the checker's own fix"), by(Origin::Model, "the model")];
    let authors: Vec<_> = authors.into_iter().flatten().collect();
    let authors = if authors.is_empty() { String::new() } else { format!(" ({})", authors.join(", ")) };
    format!("clears {}{authors}", count(findings.cleared.len(), "finding"))
}

fn test_result(findings: &ClearedFindings, command: &str) -> String {
    let Some(report) = &findings.tests else { return "no tests could be run with it".to_owned() };
    match (report.passed, report.failures.len()) {
        (Some(passed), 0) => format!("`{command}` passes ({})", count(passed, "test")),
        (None, 0) => format!("`{command}` passes"),
        (_, failures) => format!("nothing newly fails in `{command}` ({} as before)", count(failures, "failure")),
    }
}

fn list_left(env: &Env, findings: &ClearedFindings, is_applied: bool) {
    if findings.left.is_empty() || env.user.cancel.is_cancelled() {
        return;
    }
    let mut lines = vec!["Left:".to_owned()];
    for left in findings.left.iter().take(MAX_LISTED) {
        let mut finding = left.reported.clone();
        finding.message = excerpt(&finding.message, MAX_MESSAGE_BYTES);
        if is_applied {
            finding.start.line = left.line;
        }
        lines.push(format!("  {finding}\n    since {}", excerpt(&left.reason, MAX_MESSAGE_BYTES)));
    }
    if findings.left.len() > MAX_LISTED {
        lines.push(format!("  and {} more", findings.left.len() - MAX_LISTED));
    }
    env.user.note(lines.join("\n"));
}

fn conclude(applied: &ClearedFindings) -> Result<String> {
    let files = list(applied.changes.paths());
    let undo = "`kinglet undo` takes it back";
    let has_mended_build = applied.cleared.iter().any(|(finding, _)| finding.stops_build);
    let has_failures = applied.tests.as_ref().is_some_and(|report| !report.failures.is_empty());
    match applied.left.len() {
        _ if applied.changes.0.is_empty() => {
            Err(Error::not_achieved("no finding was cleared, and your files are as they were"))
        }
        0 if has_mended_build && has_failures => Err(Error::not_achieved(format!(
            "mended the build in {files}, but tests fail; `kinglet fix` goes on with those, and {undo}"
        ))),
        0 => Ok(format!("Fixed {files}. {undo}.")),
        left => Err(Error::not_achieved(format!("changed {files}, and left {}; {undo}", count(left, "finding")))),
    }
}
