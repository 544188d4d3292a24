//! Gives each finding its next candidate, and has the checkers judge all of those together, until none is left.
//!
//! The program's edits come before the model's, and guesses come last. So the edits before the first guess are a change
//! that stands by itself.

use kinglet_base::ProjectPath;
use kinglet_base::wording::count;
use kinglet_lang::Anatomy;
use kinglet_runner::Diagnostic;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::blame;
use super::candidate::{Assumption, Basis, Candidate, Origin, Spot};
use super::ledger::{Attempt, EditKey, Finding, Ledger, Premature, Step, Trial, with_batch};
use super::proof::Judge;
use super::propose::Proposers;
use super::screen;
use super::unfinished::UnfinishedChange;
use crate::error::RequestResult;
use crate::operation::is_generated;
use crate::project::SourceFile;

/// An edit may uncover an error whose edit uncovers another, so something has to end that.
const MAX_ROUNDS: usize = 200;

/// An edit may bring up a finding that a template then clears, in a chain of at most this many edits.
const MAX_CHAIN: usize = 3;
/// An edit that brings up more findings than this is not followed through.
const MAX_OWED: usize = 3;

/// What the tests have taught about edits that the checkers accept.
#[derive(Default)]
pub struct Restrictions {
    /// The edits that break something, each with a reason for the user.
    pub banned: HashMap<EditKey, String>,
    /// The rules whose edits have broken something so often that no more are tried, each with such a reason.
    pub banned_codes: HashMap<String, String>,
    /// The edits that are only guesses, since no test vouches for them.
    pub unproven: HashSet<EditKey>,
    /// The values with which tests fail.
    pub avoided: Vec<Assumption>,
}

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
    pub unfinished: UnfinishedChange,
    pub is_wanted: &'r dyn Fn(&Diagnostic) -> bool,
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
            let Some(before) = self.try_batch(&mut ledger, batch, judge)? else { continue };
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
            self.try_batch(ledger, batch, judge)?;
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
        let mut anatomies = BTreeMap::new();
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
        anatomies: &mut BTreeMap<ProjectPath, Anatomy>,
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
        let anatomy = anatomy_of(anatomies, &source);
        let spot = Spot::new(&current, source, anatomy, &ledger.draft, &self.unfinished);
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
                Ok(hunks) => {
                    let (path, line) = (current.path.clone(), current.start.line);
                    return Ok(Some(Attempt {
                        finding: index,
                        key,
                        candidate,
                        path,
                        line,
                        definition: spot.definition_name(),
                        hunks,
                    }));
                }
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

    /// Narrows `batch` until the checkers accept it, and returns the ledger as it was before that. An attempt that is
    /// dropped without being rejected comes up again in the next round.
    fn try_batch(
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
                ledger.findings[attempt.finding]
                    .reject(attempt.key.clone(), "the edits that were tried do not clear it".to_owned());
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
        let mut anatomies = BTreeMap::new();
        for (index, attempt) in batch.iter().enumerate() {
            let caused: Vec<_> = new.iter().filter(|(_, cause)| *cause == Some(index)).map(|(new, _)| new).collect();
            let chain = [&ledger.findings[attempt.finding].caused_by[..], std::slice::from_ref(&attempt.key)].concat();
            // A new finding in what the model wrote shows a slip, which further edits would only cover up.
            let may_owe =
                attempt.candidate.origin != Origin::Model && chain.len() < MAX_CHAIN && caused.len() <= MAX_OWED;
            let is_payable = |new: &Diagnostic| {
                let Ok(source) = trial.draft.source(&new.path) else { return false };
                let anatomy = anatomy_of(&mut anatomies, &source);
                // An error that stops the build hides the other findings, which would then seem to be cleared.
                !(new.stops_build && ledger.builds())
                    && Proposers::has_template(&Spot::new(new, source, anatomy, &trial.draft, &self.unfinished))
            };
            if may_owe && caused.into_iter().all(is_payable) {
                trial.owed.extend(
                    new.extract_if(.., |(_, cause)| *cause == Some(index)).map(|(new, _)| (new, chain.clone())),
                );
            }
        }
        let causes;
        (trial.new, causes) = new.into_iter().unzip();
        causes
    }
}

fn anatomy_of<'a>(known: &'a mut BTreeMap<ProjectPath, Anatomy>, source: &SourceFile) -> &'a Anatomy {
    known.entry(source.path.clone()).or_insert_with(|| source.syntax().anatomy(&(0..source.text.len())))
}

impl Restrictions {
    fn touches(&self, step: &Step) -> bool {
        self.banned.contains_key(&step.key)
            || self.unproven.contains(&step.key)
            || self.banned_codes.contains_key(&step.finding.code)
    }

    /// Returns `candidate` with the basis that it has now, unless it has been ruled out.
    fn apply(
        &self,
        finding: &mut Finding,
        key: &EditKey,
        mut candidate: Candidate,
        has_tests: bool,
    ) -> Option<Candidate> {
        if finding.rejected.contains(key) {
            return None;
        }
        let is_avoided = candidate.assumptions.iter().any(|assumption| self.avoided.contains(assumption));
        let reason = self.banned.get(key).cloned().or(is_avoided.then(|| "tests fail with each value".to_owned()));
        if let Some(reason) = reason {
            finding.reject(key.clone(), reason);
            return None;
        }
        if (candidate.basis != Basis::Exact && !has_tests) || self.unproven.contains(key) {
            candidate.basis = Basis::Guess;
        }
        Some(candidate)
    }
}

fn brings_up(new: &Diagnostic) -> String {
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
