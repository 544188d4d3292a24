//! Gives each finding its next candidate, and has the checkers judge all of those together, until none is left.
//!
//! The program's edits come before the model's, and guesses come last. So the edits before the first guess are a change
//! that stands by itself.

use kinglet_base::ProjectPath;
use kinglet_lang::Anatomy;
use kinglet_runner::Diagnostic;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::candidate::{Assumption, Basis, Candidate, Origin, Spot};
use super::ledger::{Attempt, EditKey, Finding, Ledger, Trial};
use super::proof::Judge;
use super::propose::Proposers;
use super::screen;
use super::unfinished::UnfinishedChange;
use crate::error::RequestResult;
use crate::operation::is_generated;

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
    Program,
    Model,
    Guess,
}

pub struct Rounds<'r, 'd> {
    pub start: Ledger<'d>,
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
        loop {
            let played = self.play_once(judge)?;
            let owed = played.sure().owed().chain(played.end.owed());
            let bans: Vec<_> =
                owed.map(|finding| (finding.caused_by[0].clone(), brings_up(&finding.reported))).collect();
            if bans.is_empty() {
                return Ok(played);
            }
            self.restrictions.banned.extend(bans);
        }
    }

    fn play_once(&mut self, judge: &mut Judge) -> RequestResult<Played<'d>> {
        let mut ledger = self.start.clone();
        let mut before_guesses = None;
        for _ in 0..MAX_ROUNDS {
            let Some((tier, batch)) = self.next_batch(&mut ledger, judge)? else { break };
            let before = (tier == Tier::Guess && before_guesses.is_none()).then(|| ledger.clone());
            judge.report_progress(&ledger, format!("checking {}", kinglet_base::wording::count(batch.len(), "edit")));
            if self.try_batch(&mut ledger, batch, judge)? {
                before_guesses = before_guesses.or(before);
            }
        }
        Ok(Played { end: ledger, before_guesses })
    }

    fn next_batch(&mut self, ledger: &mut Ledger, judge: &mut Judge) -> RequestResult<Option<(Tier, Vec<Attempt>)>> {
        let mut anatomies = BTreeMap::new();
        for tier in [Tier::Program, Tier::Model, Tier::Guess] {
            let mut batch: Vec<Attempt> = Vec::new();
            for index in 0..ledger.findings.len() {
                if let Some(attempt) = self.next_attempt(ledger, index, tier, &mut anatomies, judge)?
                    && !batch.iter().any(|other| other.conflicts_with(&attempt))
                {
                    batch.push(attempt);
                }
            }
            if !batch.is_empty() {
                return Ok(Some((tier, batch)));
            }
        }
        Ok(None)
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
        let anatomy =
            anatomies.entry(current.path.clone()).or_insert_with(|| source.syntax().anatomy(&(0..source.text.len())));
        let spot = Spot::new(&current, source, anatomy, &ledger.draft, &self.unfinished);
        let finding = &mut ledger.findings[index];
        let mut candidates = self.proposers.by_program(&spot, judge)?;
        // A guess by the program is seldom improved on by the model, which would take far longer.
        let has_guess =
            candidates.iter().any(|candidate| !finding.rejected.contains(&finding.key_of(candidate, spot.text())));
        if tier != Tier::Program && !has_guess && finding.caused_by.is_empty() {
            candidates.extend(self.proposers.by_model(&spot, judge, &mut finding.obstacle)?);
        }
        for candidate in candidates {
            let key = finding.key_of(&candidate, spot.text());
            let Some(candidate) = self.restrictions.apply(finding, &key, candidate, judge.has_tests()) else {
                continue;
            };
            if (candidate.basis == Basis::Guess) != (tier == Tier::Guess) {
                continue;
            }
            match screen::hunks_of(&spot, &candidate)? {
                Ok(hunks) => return Ok(Some(Attempt { finding: index, key, candidate, path: current.path, hunks })),
                Err(reason) => finding.reject(key, reason.to_owned()),
            }
        }
        Ok(None)
    }

    /// Whether the finding at `index` is wanted and may be edited. If it may not, it is given the reason.
    fn may_edit(&self, ledger: &mut Ledger, index: usize) -> bool {
        let finding = &mut ledger.findings[index];
        if !finding.is_wanted {
            return false;
        }
        let obstacle = match ledger.draft.original(&finding.current.path) {
            Ok(source) if is_generated(&source) => "its file is generated, or a copy of other people's code".to_owned(),
            Ok(_) if let Some(reason) = self.restrictions.banned_codes.get(&finding.current.code) => reason.clone(),
            Ok(_) => return true,
            Err(error) => error.to_string(),
        };
        finding.obstacle = Some(obstacle);
        false
    }

    /// Narrows `batch` until the checkers accept it, and returns whether any of it is left. An attempt that is dropped
    /// without being rejected comes up again in the next round.
    fn try_batch(&self, ledger: &mut Ledger<'d>, mut batch: Vec<Attempt>, judge: &mut Judge) -> RequestResult<bool> {
        while !batch.is_empty() {
            let draft = ledger.draft_with(&batch)?;
            let mut faults = vec![None; batch.len()];
            let mut unexplained = Some("with the edit, the checker does not run".to_owned());
            if let Some(diagnostics) = judge.diagnostics(&draft)? {
                let mut trial = ledger.compare(&batch, draft, diagnostics)?;
                self.take_on_debts(ledger, &batch, &mut trial);
                // Errors that stop a build hide others, so what appears elsewhere may have been there all along.
                let may_uncover = !ledger.builds();
                faults = faults_in(&batch, &trial, may_uncover);
                unexplained = trial.new.first().filter(|_| !may_uncover).map(brings_up);
                if unexplained.is_none() && faults.iter().all(Option::is_none) {
                    ledger.accept(&batch, trial, self.is_wanted)?;
                    return Ok(true);
                }
            }
            if faults.iter().all(Option::is_none) {
                if batch.len() > 1 {
                    batch.truncate(batch.len() / 2);
                    continue;
                }
                faults = vec![unexplained];
            }
            batch = without_faulty(ledger, batch, faults);
        }
        Ok(false)
    }

    /// Lets an attempt bring up a few findings, if there is a template for each, as for a line that has become too long.
    fn take_on_debts(&self, ledger: &Ledger, batch: &[Attempt], trial: &mut Trial) {
        for attempt in batch {
            let is_caused = |new: &Diagnostic| {
                batch.len() == 1 && ledger.builds() || is_caused_by(new, attempt, batch, trial, !ledger.builds())
            };
            let (caused, others): (Vec<_>, Vec<_>) = trial.new.iter().cloned().partition(is_caused);
            let chain = [&ledger.findings[attempt.finding].caused_by[..], std::slice::from_ref(&attempt.key)].concat();
            let mut is_payable = trial.clears(attempt) && chain.len() < MAX_CHAIN && caused.len() <= MAX_OWED;
            // A new finding in what the model wrote shows a slip, which further edits would only cover up.
            is_payable &= attempt.candidate.origin != Origin::Model;
            for new in &caused {
                // An error that stops the build hides the other findings, which would then seem to be cleared.
                is_payable &= !(new.stops_build && ledger.builds());
                let Ok(source) = trial.draft.source(&new.path) else { return };
                let anatomy = source.syntax().anatomy(&(0..source.text.len()));
                is_payable &=
                    Proposers::has_template(&Spot::new(new, source, &anatomy, &trial.draft, &self.unfinished));
            }
            if is_payable {
                trial.new = others;
                trial.owed.extend(caused.into_iter().map(|new| (new, chain.clone())));
            }
        }
    }
}

impl Restrictions {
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

/// Says what is wrong with each attempt that `trial` shows to be at fault.
///
/// Those that do not even clear their finding go first, since they may be what has brought up findings elsewhere.
fn faults_in(batch: &[Attempt], trial: &Trial, may_uncover: bool) -> Vec<Option<String>> {
    let all_clear = batch.iter().all(|attempt| trial.clears(attempt));
    let fault = |attempt: &Attempt| match trial.clears(attempt) {
        false => Some("the edits that were tried do not clear it".to_owned()),
        true if all_clear => {
            trial.new.iter().find(|new| is_caused_by(new, attempt, batch, trial, may_uncover)).map(brings_up)
        }
        true => None,
    };
    batch.iter().map(fault).collect()
}

/// Whether the finding `new` is on the lines of `attempt`, or in a definition that no other of `batch` has edited.
fn is_caused_by(new: &Diagnostic, attempt: &Attempt, batch: &[Attempt], trial: &Trial, may_uncover: bool) -> bool {
    let near = batch.iter().filter(|other| trial.is_near(new, other)).map(|other| other.finding);
    trial.is_on_lines_of(new, attempt) || (!may_uncover && near.eq([attempt.finding]))
}

fn brings_up(new: &Diagnostic) -> String {
    format!("the edit would bring up another finding: {}", new.message)
}

/// Rejects the attempts that have a fault, and returns the others.
fn without_faulty(ledger: &mut Ledger, batch: Vec<Attempt>, faults: Vec<Option<String>>) -> Vec<Attempt> {
    let mut sound = Vec::new();
    for (attempt, fault) in batch.into_iter().zip(faults) {
        match fault {
            Some(reason) => ledger.findings[attempt.finding].reject(attempt.key, reason),
            None => sound.push(attempt),
        }
    }
    sound
}
