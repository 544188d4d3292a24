//! Has the checkers judge a batch of attempts in as few runs as it can.

use kinglet_runner::Diagnostic;

use super::blame;
use super::candidate::{Anatomies, Origin, Spot};
use super::ledger::{Attempt, Ledger, Premature, Trial, with_batch};
use super::proof::Judge;
use super::propose::Proposers;
use super::unfinished::UnfinishedChange;
use crate::error::RequestResult;

/// An edit may bring up a finding that a template then clears, in a chain of at most this many edits.
const MAX_CHAIN: usize = 3;
/// An edit that brings up more findings than this is not followed through.
const MAX_OWED: usize = 3;

/// What it takes to tell whether a new finding may stay for now.
pub struct BatchRules<'b> {
    pub unfinished: &'b UnfinishedChange,
    pub is_wanted: &'b dyn Fn(&Diagnostic) -> bool,
}

impl BatchRules<'_> {
    /// Narrows `batch` until the checkers accept it, and returns the ledger as it was before that. An attempt that is
    /// dropped without being rejected comes up again in the next round.
    pub fn try_batch<'d>(
        &self,
        ledger: &mut Ledger<'d>,
        mut batch: Vec<Attempt>,
        judge: &mut Judge,
    ) -> RequestResult<Option<Ledger<'d>>> {
        while !batch.is_empty() {
            let draft = with_batch(&ledger.draft, &batch)?;
            let Some(diagnostics) = judge.diagnostics(&draft)? else {
                batch = halved(ledger, batch);
                continue;
            };
            let mut trial = ledger.compare(&batch, draft, diagnostics)?;
            // Those that do not even clear their finding go first, since they may be what has brought up others.
            let (clearing, useless): (Vec<_>, Vec<_>) = batch.into_iter().partition(|attempt| trial.clears(attempt));
            batch = clearing;
            for attempt in &useless {
                let reason = "the edits that were tried do not clear it".to_owned();
                ledger.findings[attempt.finding].reject(attempt.key.clone(), reason);
            }
            if !useless.is_empty() {
                continue;
            }
            let causes = self.take_on_debts(ledger, &batch, &mut trial);
            if causes.iter().any(Option::is_some) {
                batch = without_causes(ledger, batch, &trial.new, &causes);
            } else if trial.new.is_empty() || !ledger.builds() {
                let before = ledger.clone();
                ledger.accept(&batch, trial, self.is_wanted);
                return Ok(Some(before));
            } else {
                batch = halved(ledger, batch);
            }
        }
        Ok(None)
    }

    /// Lets an attempt bring up a few findings, if there is a template for each, as for a line that has become too long.
    /// Returns the cause of each new finding that is left.
    fn take_on_debts(&self, ledger: &Ledger, batch: &[Attempt], trial: &mut Trial) -> Vec<Option<usize>> {
        let causes = blame::causes(batch, trial, !ledger.builds());
        let mut new: Vec<_> = std::mem::take(&mut trial.new).into_iter().zip(causes).collect();
        let mut anatomies = Anatomies::default();
        for (index, attempt) in batch.iter().enumerate() {
            let caused: Vec<_> = new.iter().filter(|(_, cause)| *cause == Some(index)).map(|(new, _)| new).collect();
            let chain = [&ledger.findings[attempt.finding].caused_by[..], std::slice::from_ref(&attempt.key)].concat();
            // A new finding in what the model wrote shows a slip, which further edits would only cover up.
            let may_owe =
                attempt.candidate.origin != Origin::Model && chain.len() < MAX_CHAIN && caused.len() <= MAX_OWED;
            let is_payable = |new: &Diagnostic| {
                let Ok(source) = trial.draft.source(&new.path) else { return false };
                let anatomy = anatomies.of(&source);
                // An error that stops the build hides the other findings, which would then seem to be cleared.
                !(new.stops_build && ledger.builds())
                    && Proposers::has_template(&Spot::new(new, source, anatomy, &trial.draft, self.unfinished))
            };
            if may_owe && caused.into_iter().all(is_payable) {
                let debts = new.extract_if(.., |(_, cause)| *cause == Some(index));
                trial.owed.extend(debts.map(|(debt, _)| (debt, chain.clone())));
            }
        }
        let (left, causes) = new.into_iter().unzip();
        trial.new = left;
        causes
    }
}

pub fn brings_up(new: &Diagnostic) -> String {
    format!("the edit would bring up another finding: {}", new.message)
}

/// Keeps the first half of a batch in which no attempt stands out as the one at fault, or rejects a single one.
fn halved(ledger: &mut Ledger, mut batch: Vec<Attempt>) -> Vec<Attempt> {
    if let [only] = &batch[..] {
        ledger.findings[only.finding].reject(only.key.clone(), "with the edit, the checker does not run".to_owned());
    }
    batch.truncate(batch.len() / 2);
    batch
}

/// Rejects the attempts that are among the `causes` of the findings `new`, and returns the others.
fn without_causes(
    ledger: &mut Ledger,
    batch: Vec<Attempt>,
    new: &[Diagnostic],
    causes: &[Option<usize>],
) -> Vec<Attempt> {
    let mut sound = Vec::new();
    for (index, attempt) in batch.into_iter().enumerate() {
        let Some(position) = causes.iter().position(|&cause| cause == Some(index)) else {
            sound.push(attempt);
            continue;
        };
        let finding = &mut ledger.findings[attempt.finding];
        let message = new[position].message.clone();
        finding.premature.push(Premature { key: attempt.key.clone(), message, steps: ledger.steps.len() });
        finding.reject(attempt.key, brings_up(&new[position]));
    }
    sound
}
