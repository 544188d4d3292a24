//! Ranks the patches that pass by their merit, and says whether the best stands clear of its rivals.

use kinglet_base::Cancel;
use kinglet_model::Scorer;
use kinglet_runner::Failure;
use kinglet_workspace::WorkspaceError;
use tracing::debug;

use super::doubt::Doubt;
use super::fix::{Fix, MIN_MERIT, Opinion, STRONGEST_OPINION};
use super::lead::Lead;
use crate::edit::Patch;
use crate::propose::{Candidate, gain};
use crate::verify::Verifier;

/// To be trusted, a patch's merit must be this many nats above that of any patch to another definition.
const CLEAR_MARGIN: f32 = 1.0;
/// The model weighs the patches that are within this many nats of the best, or within its tie margin if that is more.
const CONTENDER_MARGIN: f32 = 2.0 * CLEAR_MARGIN;
/// The model weighs at most this many of the best patches at a time.
const MAX_WEIGHED: usize = 3;

/// A patch that the search puts forward, for the whole suite to confirm.
pub struct ChosenPatch {
    pub patch: Patch,
    /// The chosen tests that it leaves failing.
    pub unfixed: Vec<Failure>,
    pub doubt: Option<Doubt>,
    /// How many other patches pass.
    pub rivals: usize,
}

/// The patches that pass, best first once they are ranked.
#[derive(Default)]
pub struct Shortlist {
    fixes: Vec<Fix>,
}

impl Shortlist {
    /// Adds a candidate that passes at `lead`, which has this `index`.
    pub fn add(&mut self, index: usize, lead: &Lead, candidate: &Candidate, patch: Patch) {
        // The same edits can be reached in another order.
        if self.fixes.iter().all(|fix| fix.patch != patch) {
            self.fixes.push(Fix::new(index, lead, candidate, patch));
        }
    }

    /// Returns the best patch, unless there is a [`Doubt`] about it.
    pub fn believed(&self, leads: &[Lead]) -> Option<&Fix> {
        if self.doubt(leads).is_some() { None } else { self.fixes.first() }
    }

    /// Takes the best patch off the list, whether or not it is believed.
    pub fn take_best(&mut self, leads: &[Lead]) -> Option<ChosenPatch> {
        if self.fixes.is_empty() {
            return None;
        }
        let doubt = self.doubt(leads);
        let best = self.fixes.remove(0);
        Some(ChosenPatch { patch: best.patch, unfixed: Vec::new(), doubt, rivals: self.fixes.len() })
    }

    /// Puts the patches in order by all that is now known. Drift can only lower a patch's merit, so it is measured
    /// only for one that would come first.
    pub fn rank(&mut self, leads: &mut [Lead], verifier: &mut Verifier, cancel: &Cancel) -> Result<(), WorkspaceError> {
        self.sort(leads);
        while let Some(best) = self.fixes.first_mut().filter(|best| best.drift.is_none()) {
            let lead = &mut leads[best.lead];
            best.measure_drift(lead, verifier, cancel)?;
            self.sort(leads);
        }
        Ok(())
    }

    /// Sorts by merit, but puts every patch with a flaw behind all those without.
    fn sort(&mut self, leads: &[Lead]) {
        let fixable: Vec<_> = self.fixes.iter().map(|fix| leads[fix.lead].site.definition.name.as_str()).collect();
        for fix in &mut self.fixes {
            fix.update_merit(&leads[fix.lead], &fixable);
        }
        self.fixes.sort_by(|a, b| b.merit.total_cmp(&a.merit));
        self.fixes.sort_by_key(|fix| fix.flaw(&leads[fix.lead]).is_some());
    }

    /// Whether the model's opinion could settle which patch is best, or whether that one is right.
    pub fn needs_opinion(&self, leads: &[Lead]) -> bool {
        let Some((best, others)) = self.fixes.split_first() else { return false };
        if best.opinion != Opinion::NotAsked {
            return false;
        }
        match self.doubt(leads) {
            Some(Doubt::Unguarded | Doubt::RemovesCheck) => false,
            Some(_) => best.merit + STRONGEST_OPINION > MIN_MERIT,
            None => is_tie(best, others) || best.needs_a_witness(&leads[best.lead]),
        }
    }

    /// Asks the model's opinion of the best few patches. If scoring fails for any, all are marked `Unavailable`.
    pub fn weigh(&mut self, leads: &[Lead], scorer: Option<&mut dyn Scorer>, cancel: &Cancel) {
        let least = self.fixes.first().map_or(0.0, |best| best.merit - best.tie_margin().max(CONTENDER_MARGIN));
        let best_few = self.fixes.iter_mut().take(MAX_WEIGHED);
        let contenders: Vec<_> = best_few.filter(|fix| fix.merit > least && fix.opinion == Opinion::NotAsked).collect();
        let gains = scorer.and_then(|scorer| gains_of(&contenders, leads, scorer, cancel));
        // After a cancellation, leave the opinions as `NotAsked` so that the model can be asked again.
        if cancel.is_cancelled() {
            return;
        }
        for (index, fix) in contenders.into_iter().enumerate() {
            fix.opinion = gains.as_ref().map_or(Opinion::Unavailable, |gains| Opinion::Gain(gains[index]));
        }
        self.sort(leads);
    }

    /// Returns the reason, if any, not to apply the best patch without asking the user.
    fn doubt(&self, leads: &[Lead]) -> Option<Doubt> {
        let (best, others) = self.fixes.split_first()?;
        let lead = &leads[best.lead];
        if let Some(doubt) = best.own_doubt(lead) {
            return Some(doubt);
        }
        if let Some(rival) = others.iter().find(|other| is_rival(other, best, leads)) {
            return Some(Doubt::Rival(leads[rival.lead].site.name()));
        }
        if others.iter().any(|other| deletes_instead(other, best, leads)) {
            return Some(Doubt::Deletable);
        }
        let odds_against: f32 = others.iter().map(|other| (other.merit - best.merit).exp()).sum();
        let is_ambiguous = best.needs_a_witness(lead) && odds_against > 1.0;
        is_ambiguous.then_some(Doubt::Ambiguous(self.fixes.len()))
    }

    /// Writes the ranking to the log.
    pub fn log(&self, leads: &[Lead]) {
        for Fix { merit, prior, opinion, drift, edit, .. } in &self.fixes {
            debug!(merit, prior, ?opinion, ?drift, doubt = ?self.doubt(leads), new = edit.text, "ranked");
        }
    }
}

/// Whether the first of `others` that really differs from `best` is close enough for the model to decide.
fn is_tie(best: &Fix, others: &[Fix]) -> bool {
    // Overlapping edits usually count as the same patch, but two new cases may behave differently on untested inputs.
    let runner_up = others.iter().find(|other| best.adds_a_case || !best.overlaps(other));
    runner_up.is_some_and(|other| other.merit + best.tie_margin() > best.merit)
}

/// Whether `other` is flawless, nearly as good as `best`, and in a definition that `best` leaves alone.
fn is_rival(other: &Fix, best: &Fix, leads: &[Lead]) -> bool {
    let lead = &leads[other.lead];
    other.merit + CLEAR_MARGIN > best.merit && other.flaw(lead).is_none() && !best.edits(&lead.site, leads)
}

/// Whether `other` is a contender that deletes the code which `best` changes. `best` may then only switch that code off
/// in a roundabout way, and leave a side effect behind.
fn deletes_instead(other: &Fix, best: &Fix, leads: &[Lead]) -> bool {
    let is_contender = other.merit + CONTENDER_MARGIN > best.merit && other.flaw(&leads[other.lead]).is_none();
    is_contender && other.deletes_a_statement && !best.only_removes && other.overlaps(best)
}

/// Returns how much likelier the model finds the code with each of `fixes`, or `None` if it fails on any.
fn gains_of(fixes: &[&mut Fix], leads: &[Lead], scorer: &mut dyn Scorer, cancel: &Cancel) -> Option<Vec<f32>> {
    let mut gains = Vec::new();
    for fix in fixes {
        let Lead { site, evidence, .. } = &leads[fix.lead];
        gains.push(gain(scorer, site, &fix.edit, evidence.symptom(), cancel).ok()?);
    }
    Some(gains)
}
