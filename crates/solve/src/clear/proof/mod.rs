//! Has the tests judge what the checkers have accepted, and restricts the edits that they do not bear out.

mod judge;

pub use judge::Judge;

use super::candidate::{Assumption, Basis};
use super::ledger::{Ledger, Step};
use super::rounds::{Played, Rounds};
use crate::error::{RequestResult, decline};

/// The rounds are played at most this often, since each time costs some runs of the tests.
const MAX_PLAYS: usize = 12;
/// At most this many other values are tried for one parameter or field.
const MAX_OTHER_VALUES: usize = 3;

/// Plays the rounds until they end in a change that breaks nothing, and in which every unproven edit is a guess.
pub fn play_until_proven<'d>(rounds: &mut Rounds<'_, 'd>, judge: &mut Judge) -> RequestResult<Played<'d>> {
    let mut broken_codes = Vec::new();
    for _ in 0..MAX_PLAYS {
        let played = rounds.play(judge)?;
        if let Some((step, reason)) = first_breakage(&played, judge)? {
            let code = &step.finding.code;
            if broken_codes.iter().filter(|broken| *broken == code).count() == 2 {
                rounds.restrictions.banned_codes.insert(code.clone(), "edits for this rule break the tests".to_owned());
            }
            broken_codes.push(code.clone());
            rounds.restrictions.banned.insert(step.key.clone(), reason);
            continue;
        }
        let played = with_best_values(played, rounds, judge)?;
        let unproven = unproven_steps(&played, judge)?;
        if unproven.is_empty() {
            return Ok(played);
        }
        rounds.restrictions.unproven.extend(unproven.into_iter().map(|step| step.key.clone()));
    }
    decline("the tests rejected one edit after another, so nothing was changed; name a smaller part, such as one file")
}

/// Finds by bisection the first edit with which a test or another check is worse, and says how.
fn first_breakage<'p, 'd>(played: &'p Played<'d>, judge: &mut Judge) -> RequestResult<Option<(&'p Step<'d>, String)>> {
    for ledger in [played.sure(), &played.end] {
        let Some(mut broken) = ledger.steps.len().checked_sub(1) else { continue };
        let Some(mut reason) = judge.regression(&ledger.draft)? else { continue };
        let mut sound = 0;
        while sound < broken {
            let middle = sound.midpoint(broken);
            match judge.regression(&ledger.steps[middle].draft()?)? {
                Some(earlier) => (broken, reason) = (middle, earlier),
                None => sound = middle + 1,
            }
        }
        return Ok(Some((&ledger.steps[broken], reason)));
    }
    Ok(None)
}

/// Varies each value that was made up, one name at a time, and keeps those with which fewest tests fail.
fn with_best_values<'d>(
    mut best: Played<'d>,
    rounds: &mut Rounds<'_, 'd>,
    judge: &mut Judge,
) -> RequestResult<Played<'d>> {
    let mut names: Vec<_> = assumptions(&best.end).map(|assumption| assumption.name.clone()).collect();
    names.sort();
    names.dedup();
    let Some(mut fewest) = judge.failures(&best.end)? else { return Ok(best) };
    for name in names {
        let value_in = |played: &Played| assumptions(&played.end).find(|assumption| assumption.name == name).cloned();
        let mut kept = rounds.restrictions.avoided.clone();
        let mut last = value_in(&best);
        for _ in 0..MAX_OTHER_VALUES {
            let Some(tried) = last.filter(|_| fewest > 0) else { break };
            rounds.restrictions.avoided.push(tried);
            let other = rounds.play(judge)?;
            last = value_in(&other);
            if last.is_some()
                && let Some(failures) = judge.failures(&other.end)?.filter(|&failures| failures < fewest)
                && first_breakage(&other, judge)?.is_none()
            {
                (best, fewest) = (other, failures);
                kept.clone_from(&rounds.restrictions.avoided);
            }
        }
        rounds.restrictions.avoided = kept;
    }
    Ok(best)
}

fn assumptions<'l>(ledger: &'l Ledger) -> impl Iterator<Item = &'l Assumption> {
    ledger.steps.iter().flat_map(|step| &step.assumptions)
}

/// The edits before the first guess that need the tests' support, and lack it.
///
/// They are judged together with the guesses, without which the code may not build.
fn unproven_steps<'p, 'd>(played: &'p Played<'d>, judge: &mut Judge) -> RequestResult<Vec<&'p Step<'d>>> {
    let before_guesses = &played.end.steps[..played.sure().steps.len()];
    let is_exact = |step: &&Step| step.basis == Basis::Exact;
    let Some(failures) = judge.failures(&played.end)? else {
        return Ok(before_guesses.iter().filter(|step| !is_exact(step)).collect());
    };
    // Where the tests could not run before, nothing shows that their failures are old.
    let may_cause_failures = |step: &&Step| failures > 0 && (step.basis == Basis::Assumed || !judge.has_baseline());
    let (mut unproven, mut others): (Vec<_>, Vec<_>) = before_guesses.iter().partition(may_cause_failures);
    others.retain(|step| !is_exact(step));
    unproven.extend(judge.not_run(&played.end.draft, others)?);
    Ok(unproven)
}
