//! Gives each finding its next candidate, and has the checkers judge all of those together, until none is left.
//!
//! The program's edits come before the model's, and guesses come last. So the edits before the first guess are a change
//! that stands by itself.

use kinglet_base::wording::count;

use super::batch::{BatchRules, brings_up};
use super::candidate::{Anatomies, Basis, Spot};
use super::ledger::{Attempt, Finding, Ledger, Step};
use super::proof::Judge;
use super::propose::Proposers;
use super::restrictions::Restrictions;
use super::screen;
use crate::error::RequestResult;
use crate::operation::is_generated;

/// An edit may uncover an error whose edit uncovers another, so something has to end that.
const MAX_ROUNDS: usize = 200;

/// The kinds of candidate, in the order in which they get their turn.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tier {
    /// A finding's best candidate, if that is exact.
    Exact,
    Program,
    Model,
    Guess,
}

pub struct Rounds<'r, 'd> {
    pub start: Ledger<'d>,
    /// The ledger with only the first exact edits. The tests seldom object to those, so a replay can start here.
    pub checkpoint: Option<Ledger<'d>>,
    pub proposers: Proposers<'r>,
    pub rules: BatchRules<'r>,
    pub restrictions: Restrictions,
}

/// Where the rounds have led.
pub struct Played<'d> {
    pub end: Ledger<'d>,
    /// The ledger as it was before the first guess, if there is one.
    pub before_guesses: Option<Ledger<'d>>,
}

impl<'d> Played<'d> {
    pub fn sure(&self) -> &Ledger<'d> {
        self.before_guesses.as_ref().unwrap_or(&self.end)
    }
}

impl<'d> Rounds<'_, 'd> {
    /// Plays the rounds from the unchanged project. What the model and the checkers have said before is not asked again.
    pub fn play(&mut self, judge: &mut Judge) -> RequestResult<Played<'d>> {
        let is_restricted = |step: &Step| self.restrictions.touches(step);
        self.checkpoint.take_if(|checkpoint| checkpoint.steps.iter().any(is_restricted));
        let mut ledger = self.checkpoint.as_ref().unwrap_or(&self.start).clone();
        let mut before_guesses = None;
        for _ in 0..MAX_ROUNDS {
            let Some((tier, batch)) = self.next_batch(&mut ledger, judge)? else { break };
            if tier != Tier::Exact && self.checkpoint.is_none() {
                self.checkpoint = Some(ledger.clone());
            }
            judge.report_progress(&ledger, format!("checking {}", count(batch.len(), "edit")));
            let Some(before) = self.rules.try_batch(&mut ledger, batch, judge)? else { continue };
            if !self.pay_debts(&mut ledger, judge)? {
                ledger = before;
            } else if tier == Tier::Guess {
                before_guesses.get_or_insert(before);
            }
        }
        Ok(Played { end: ledger, before_guesses })
    }

    /// Clears the findings that the last batch has brought up. If some stay, it bans their causes and returns false.
    fn pay_debts(&mut self, ledger: &mut Ledger<'d>, judge: &mut Judge) -> RequestResult<bool> {
        loop {
            let batch = self.batch_of(ledger, Tier::Program, |finding| !finding.caused_by.is_empty(), judge)?;
            if batch.is_empty() {
                break;
            }
            self.rules.try_batch(ledger, batch, judge)?;
        }
        let bans: Vec<_> = ledger.owed().map(|owed| (owed.caused_by[0].clone(), brings_up(&owed.reported))).collect();
        let is_paid = bans.is_empty();
        self.restrictions.banned.extend(bans);
        Ok(is_paid)
    }

    fn next_batch(&mut self, ledger: &mut Ledger, judge: &mut Judge) -> RequestResult<Option<(Tier, Vec<Attempt>)>> {
        ledger.readmit_premature();
        for tier in [Tier::Exact, Tier::Program, Tier::Model, Tier::Guess] {
            let batch = self.batch_of(ledger, tier, |finding| finding.is_wanted, judge)?;
            if !batch.is_empty() {
                return Ok(Some((tier, batch)));
            }
        }
        Ok(None)
    }

    /// Gathers the next attempt of `tier` for each finding that `is_due`, as far as they can be made together.
    fn batch_of(
        &mut self,
        ledger: &mut Ledger,
        tier: Tier,
        is_due: fn(&Finding) -> bool,
        judge: &mut Judge,
    ) -> RequestResult<Vec<Attempt>> {
        let mut anatomies = Anatomies::default();
        let mut batch: Vec<Attempt> = Vec::new();
        for index in 0..ledger.findings.len() {
            if is_due(&ledger.findings[index])
                && let Some(attempt) = self.next_attempt(ledger, index, tier, &mut anatomies, judge)?
                && !batch.iter().any(|other| other.conflicts_with(&attempt))
            {
                batch.push(attempt);
            }
        }
        Ok(batch)
    }

    /// Finds the first candidate of `tier` for the finding at `index` that has not been rejected, and passes the screen.
    fn next_attempt(
        &mut self,
        ledger: &mut Ledger,
        index: usize,
        tier: Tier,
        anatomies: &mut Anatomies,
        judge: &mut Judge,
    ) -> RequestResult<Option<Attempt>> {
        if !self.may_edit(ledger, index) {
            return Ok(None);
        }
        let current = ledger.findings[index].current.clone();
        if tier == Tier::Model {
            self.proposers.progress = judge.progress(ledger);
        }
        let source = ledger.draft.source(&current.path)?;
        let anatomy = anatomies.of(&source);
        let spot = Spot::new(&current, source, anatomy, &ledger.draft, self.rules.unfinished);
        let finding = &mut ledger.findings[index];
        let mut candidates = self.proposers.by_program(&spot, judge)?;
        // A guess by the program is seldom improved on by the model, which would take far longer.
        let has_guess =
            candidates.iter().any(|candidate| !finding.rejected.contains(&finding.key_of(candidate, spot.text())));
        if matches!(tier, Tier::Model | Tier::Guess) && !has_guess {
            candidates.extend(self.proposers.by_model(&spot, judge, &mut finding.obstacle)?);
        }
        for candidate in candidates {
            let key = finding.key_of(&candidate, spot.text());
            let Some(candidate) = self.restrictions.apply(finding, &key, candidate, judge.has_tests()) else {
                continue;
            };
            if tier == Tier::Exact && candidate.basis != Basis::Exact {
                break;
            }
            if (candidate.basis == Basis::Guess) != (tier == Tier::Guess) {
                continue;
            }
            match screen::hunks_of(&spot, &candidate)? {
                Ok(hunks) => return Ok(Some(Attempt::new(&spot, index, key, candidate, hunks))),
                Err(reason) => finding.reject(key, reason.to_owned()),
            }
        }
        Ok(None)
    }

    /// Whether the finding at `index` may be edited. If it may not, it is given the reason.
    fn may_edit(&self, ledger: &mut Ledger, index: usize) -> bool {
        let finding = &mut ledger.findings[index];
        let obstacle = match ledger.draft.original(&finding.current.path) {
            Ok(source) if is_generated(&source) => "its file is generated, or a copy of other people's code".to_owned(),
            Ok(_) if let Some(reason) = self.restrictions.banned_codes.get(&finding.current.code) => reason.clone(),
            Ok(_) => return true,
            Err(error) => error.to_string(),
        };
        finding.obstacle = Some(obstacle);
        false
    }
}
