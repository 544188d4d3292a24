//! One patch that passes: its merit, and what speaks against it.
//!
//! A wrong green is worse than no fix. Tests let many patches pass that only offset a fault, so a patch is
//! also judged by how likely it was beforehand, by how much its passing proves, by what else it changes,
//! and by the model's opinion. All of that is added up in nats, as its merit.

use kinglet_base::Cancel;
use kinglet_lang::{DefinitionKind, line_start};
use kinglet_workspace::WorkspaceError;

use super::doubt::Doubt;
use super::lead::Lead;
use super::prior::{adds_a_case, prior_merit};
use crate::edit::names::contains_word;
use crate::edit::{Edit, Patch, changed_words};
use crate::propose::Candidate;
use crate::site::Site;
use crate::verify::{Drift, Observer, Verifier, only_removes};

/// Where a helper can be fixed, to undo or avoid its work in a caller only offsets the fault.
const WORKAROUND_COST: f32 = 2.0;
/// Passing proves less for an edit to code that the tests pass without.
const UNTESTED_COST: f32 = 1.5;
/// An edit to a whole statement that the tests pass without has most likely made it do nothing.
const NEEDLESS_STATEMENT_COST: f32 = 2.0 * UNTESTED_COST;
/// An edit to untested code costs this much more if it avoids a crash, which usually has its cause elsewhere.
const AVOIDED_CRASH_COST: f32 = 3.0;
/// The cost of changing the outcome of every input that passing tests give.
const SEEN_DRIFT_COST: f32 = 2.0;
/// The cost of changing the outcome of every made-up input near those of the passing tests.
const NEARBY_DRIFT_COST: f32 = 0.5;
/// The cost of changing the outcome of every made-up input by adding a case, which should leave all others alone.
const NEW_CASE_DRIFT_COST: f32 = 6.0;
/// The cost of crashing on an input that worked before.
const NEW_CRASH_COST: f32 = 1.5;
/// The most that the model's opinion counts for, as it is surer than it is right.
pub const STRONGEST_OPINION: f32 = 3.0;
/// A gain in likelihood of this many nats makes for three quarters of [`STRONGEST_OPINION`].
const STRONG_GAIN: f32 = 10.0;
/// A gain below this is an objection. The model seldom finds a right patch much less natural than the fault.
const OBJECTION_GAIN: f32 = -5.0;
/// A patch with less merit than this is about as likely to pass by accident as to be right.
pub const LEAST_MERIT: f32 = -10.0;
/// A patch needs this much more merit for each witness that it lacks: a passing test's call to compare, and then
/// the model's opinion.
const MISSING_WITNESS_MARGIN: f32 = 1.0;
/// The model is asked about two patches that are closer than this, if the better one's calls were compared.
const TIE_MARGIN: f32 = 1.5;
/// Low merit is put down to drift if the patch changes more than this share of the passing tests' outcomes.
const TOO_MUCH_DRIFT: f32 = 0.5;
/// The words with which code refuses its input.
const REFUSAL_WORDS: [&str; 6] = ["raise", "throw", "assert", "panic", "bail", "Err"];

/// A patch with which every chosen test passes.
pub struct Fix {
    /// The index of the lead at which its last edit was made.
    pub lead: usize,
    pub patch: Patch,
    /// The last of the patch's edits.
    pub edit: Edit,
    pub only_removes: bool,
    pub adds_a_case: bool,
    removes_a_check: bool,
    /// The merit that it had before its drift was measured or the model was asked.
    pub prior: f32,
    /// Only differences between patches mean anything, and how far one is above [`LEAST_MERIT`].
    pub merit: f32,
    /// It is `None` until [`Self::measure_drift`] has run, and `Some(None)` if that had nothing to compare.
    pub drift: Option<Option<Drift>>,
    pub opinion: Opinion,
}

/// What the model makes of a patch.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Opinion {
    NotAsked,
    /// There is no model, or it cannot score a prompt.
    Unavailable,
    /// How much likelier the model finds the code with the patch, in nats.
    Gain(f32),
}

impl Fix {
    /// Describes a candidate that passes at `lead`, which has this `index`.
    pub fn new(index: usize, lead: &Lead, candidate: &Candidate, patch: Patch) -> Self {
        let edit = &candidate.edit;
        let prior = prior_merit(lead, candidate);
        Self {
            lead: index,
            patch,
            edit: edit.clone(),
            only_removes: only_removes(&lead.site, edit),
            adds_a_case: adds_a_case(&lead.site, edit),
            removes_a_check: removes_a_check(&lead.site, edit),
            prior,
            merit: prior,
            drift: None,
            opinion: Opinion::NotAsked,
        }
    }

    /// Runs the patched function beside the old one, on the calls that passing tests make.
    pub fn measure_drift(
        &mut self,
        lead: &mut Lead,
        verifier: &mut Verifier,
        cancel: &Cancel,
    ) -> Result<(), WorkspaceError> {
        let Lead { site, stage, observer, .. } = lead;
        // Only the languages for which guards are written can have their calls watched.
        if site.definition.kind != DefinitionKind::Function || site.templates().guard.is_none() {
            self.drift = Some(None);
            return Ok(());
        }
        let observer = match observer {
            Some(observer) => observer,
            None => observer.insert(Observer::new(verifier, &stage.patch, site, cancel)?),
        };
        self.drift = Some(observer.drift(verifier, site, &self.patch, cancel)?);
        Ok(())
    }

    /// Works out the merit from all that is now known. `fixable` names the definitions in which some patch passes.
    pub fn update_merit(&mut self, lead: &Lead, fixable: &[&str]) {
        self.merit = self.prior - self.untested_cost(lead) - self.drift_cost() + self.opinion_bonus();
        if self.works_around(&lead.site, fixable) {
            self.merit -= WORKAROUND_COST;
        }
    }

    /// Returns the cost of editing code that the tests pass without, or of deleting the line that crashed.
    fn untested_cost(&self, lead: &Lead) -> f32 {
        let site = &lead.site;
        let span = &self.edit.span;
        let removes_the_crash = self.only_removes && site.traceback.contains(&line_start(site.text(), span.start));
        let untested: Vec<_> =
            lead.untested.iter().filter(|part| part.start <= span.end && span.start <= part.end).collect();
        if untested.is_empty() && !removes_the_crash {
            return 0.0;
        }
        let cost = if self.only_removes {
            0.0
        } else if untested.iter().any(|part| site.anatomy.statements.contains(part)) {
            NEEDLESS_STATEMENT_COST
        } else {
            UNTESTED_COST
        };
        let class = &lead.evidence.symptom().class;
        let avoids_a_crash = class != "AssertionError" && site.templates().programming_errors.contains(class);
        if avoids_a_crash { cost + AVOIDED_CRASH_COST } else { cost }
    }

    fn drift_cost(&self) -> f32 {
        let Some(drift) = self.drift.flatten() else { return 0.0 };
        let nearby_cost = if self.adds_a_case { NEW_CASE_DRIFT_COST } else { NEARBY_DRIFT_COST };
        let crash_cost = if drift.new_crashes > 0 { NEW_CRASH_COST } else { 0.0 };
        drift.seen.fraction() * SEEN_DRIFT_COST + drift.nearby.fraction() * nearby_cost + crash_cost
    }

    /// Returns what the model's opinion adds to the merit, which is negative if it prefers the old code.
    fn opinion_bonus(&self) -> f32 {
        match self.opinion {
            // Text that is gone cannot surprise the model, so it favours any removal.
            Opinion::Gain(gain) if self.only_removes && gain > 0.0 => 0.0,
            Opinion::Gain(gain) => (gain / STRONG_GAIN).tanh() * STRONGEST_OPINION,
            Opinion::NotAsked | Opinion::Unavailable => 0.0,
        }
    }

    /// Whether the edit only drops or wraps a call of one of the `fixable` definitions.
    fn works_around(&self, site: &Site, fixable: &[&str]) -> bool {
        let old = site.code(&self.edit.span);
        let (removed, added) = changed_words(old, &self.edit.text);
        let calls_one = fixable.iter().any(|name| *name != site.definition.name && contains_word(old, name));
        calls_one && (removed.is_empty() || added.is_empty())
    }

    /// Whether the patch was run beside the old code on the calls that passing tests make.
    fn is_compared(&self) -> bool {
        self.drift.flatten().is_some()
    }

    /// Returns what speaks against the patch by itself, whatever other patches pass.
    pub fn own_doubt(&self, lead: &Lead) -> Option<Doubt> {
        if let Some(flaw) = self.flaw(lead) {
            return Some(flaw);
        }
        (self.merit < self.merit_needed()).then(|| self.reason_for_low_merit())
    }

    /// Returns what rules the patch out whatever its merit, so that it is no rival to another patch either.
    pub fn flaw(&self, lead: &Lead) -> Option<Doubt> {
        let is_objected_to = matches!(self.opinion, Opinion::Gain(gain) if gain < OBJECTION_GAIN);
        if lead.is_unguarded {
            Some(Doubt::Unguarded)
        } else if self.removes_a_check {
            Some(Doubt::RemovesCheck)
        } else if is_objected_to && !self.is_compared() {
            Some(Doubt::Objection)
        } else {
            None
        }
    }

    /// Returns the merit from which the patch is believed.
    fn merit_needed(&self) -> f32 {
        if self.is_compared() {
            return LEAST_MERIT;
        }
        match self.opinion {
            Opinion::Gain(_) => LEAST_MERIT + MISSING_WITNESS_MARGIN,
            Opinion::NotAsked | Opinion::Unavailable => LEAST_MERIT + 2.0 * MISSING_WITNESS_MARGIN,
        }
    }

    fn reason_for_low_merit(&self) -> Doubt {
        match self.drift.flatten() {
            Some(Drift { seen, .. }) if seen.fraction() > TOO_MUCH_DRIFT => {
                Doubt::ChangesTooMuch { changed: seen.changed, total: seen.total }
            }
            _ => Doubt::Unlikely,
        }
    }

    /// Whether it edits code that the tests pass without, with nothing compared. Many wrong edits pass there too.
    pub fn needs_a_witness(&self, lead: &Lead) -> bool {
        !self.is_compared() && self.untested_cost(lead) > 0.0
    }

    /// Returns how far behind this one a patch may be, and still be worth the model's opinion.
    ///
    /// Where nothing was compared, being ahead only says which slip is the more common. So any margin that the
    /// model could overturn is put to it.
    pub fn tie_margin(&self) -> f32 {
        if self.is_compared() { TIE_MARGIN } else { STRONGEST_OPINION }
    }

    /// Whether its last edit, or one that it builds on, is to the definition of `site`.
    pub fn edits(&self, site: &Site, leads: &[Lead]) -> bool {
        let mut edited = std::iter::successors(Some(self.lead), |&lead| leads[lead].stage.last_lead);
        edited.any(|lead| leads[lead].site.is_definition(&site.source, &site.definition))
    }

    /// Whether two patches edit the same words, which mostly makes them two ways of saying one thing.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.lead == other.lead
            && self.edit.span.start <= other.edit.span.end
            && other.edit.span.start <= self.edit.span.end
    }
}

fn removes_a_check(site: &Site, edit: &Edit) -> bool {
    let (removed, _) = changed_words(site.code(&edit.span), &edit.text);
    only_removes(site, edit) && removed.iter().any(|word| REFUSAL_WORDS.contains(word))
}
