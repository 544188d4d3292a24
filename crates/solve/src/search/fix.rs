//! Scores a patch that passes the tests, and finds reasons to doubt it.
//!
//! A wrong patch that passes is worse than no patch, and many passing patches only mask the fault. So each patch gets a
//! score, its merit, which adds up these terms in nats (natural-log units): its prior probability, a cost for editing
//! untested code, a cost for drift, and the model's opinion. Drift is the change in a function's results on inputs for
//! which no test asked for a change.

use kinglet_base::Cancel;
use kinglet_lang::{DefinitionKind, Span, line_start};
use kinglet_workspace::WorkspaceError;

use super::doubt::Doubt;
use super::lead::Lead;
use super::prior::{adds_a_case, prior_merit};
use crate::edit::names::contains_word;
use crate::edit::{Edit, Patch, changed_words};
use crate::propose::Candidate;
use crate::site::Site;
use crate::verify::{Drift, Observer, Verifier, only_removes};

/// The cost of dropping or wrapping a call to a helper, when a patch to the helper itself also passes. The edit to the
/// caller probably only masks the helper's fault.
const WORKAROUND_COST: f32 = 2.0;
/// The cost of editing untested code, which is code that can be forced or skipped with the tests still passing.
const UNTESTED_COST: f32 = 1.5;
/// The cost of editing a statement that can be skipped with the tests passing. The edit probably just disables it.
const NEEDLESS_STATEMENT_COST: f32 = 2.0 * UNTESTED_COST;
/// An edit to untested code costs this much more if it avoids a crash, which usually has its cause elsewhere.
const AVOIDED_CRASH_COST: f32 = 3.0;
/// The cost of changing the outcome of every input that passing tests give.
const SEEN_DRIFT_COST: f32 = 2.0;
/// The cost of changing the outcome of every made-up input near those of the passing tests.
const NEARBY_DRIFT_COST: f32 = 0.5;
/// Replaces [`NEARBY_DRIFT_COST`] for a patch that adds a case. A new case should leave other inputs unaffected.
const NEW_CASE_DRIFT_COST: f32 = 6.0;
/// The cost of crashing on an input that worked before.
const NEW_CRASH_COST: f32 = 1.5;
/// The most that the model's opinion can add to or subtract from the merit. It is capped as models are overconfident.
pub const STRONGEST_OPINION: f32 = 3.0;
/// A gain in likelihood of this many nats makes for three quarters of [`STRONGEST_OPINION`].
const STRONG_GAIN: f32 = 10.0;
/// A gain below this counts as an objection by the model. A correct patch seldom scores this far below the faulty code.
const OBJECTION_GAIN: f32 = -5.0;
/// A patch with less merit than this is about as likely to pass by accident as to be right.
pub const MIN_MERIT: f32 = -10.0;
/// The extra merit that a patch needs when there is no independent evidence for it (a witness). It is added once if no
/// passing test's calls could be compared, and again if the model has given no opinion either.
const MISSING_WITNESS_MARGIN: f32 = 1.0;
/// The model is asked to break the tie between two patches whose merits are closer than this. It applies only if the
/// better patch's drift was measured; see [`Fix::tie_margin`].
const TIE_MARGIN: f32 = 1.5;
/// Low merit is put down to drift if the patch changes more than this share of the passing tests' outcomes.
const TOO_MUCH_DRIFT: f32 = 0.5;
/// Keywords that raise an error or assert a condition.
const REFUSAL_WORDS: [&str; 6] = ["raise", "throw", "assert", "panic", "bail", "Err"];

/// A patch with which every chosen test passes.
pub struct Fix {
    /// The index of the lead at which its last edit was made.
    pub lead: usize,
    pub patch: Patch,
    /// The last of the patch's edits.
    pub edit: Edit,
    pub only_removes: bool,
    /// Whether it takes out at least one whole statement, and puts nothing in.
    pub deletes_a_statement: bool,
    pub adds_a_case: bool,
    removes_a_check: bool,
    /// The merit from [`prior_merit`], before the costs and the model's opinion are applied.
    pub prior: f32,
    /// The patch's score, in nats. It is meaningful only relative to other patches and to [`MIN_MERIT`].
    pub merit: f32,
    /// It is `None` until [`Self::measure_drift`] has run, and `Some(None)` if that had nothing to compare.
    pub drift: Option<Option<Drift>>,
    pub opinion: Opinion,
}

/// The model's opinion of a patch.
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
            deletes_a_statement: deletes_a_statement(&lead.site, edit),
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
        // Calls can be recorded only in the languages that have a template for guard clauses.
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
            // Deleted text cannot surprise the model, so its scores favour any removal. Such a gain is ignored.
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

    /// Returns a reason to doubt the patch that does not depend on which other patches pass.
    pub fn own_doubt(&self, lead: &Lead) -> Option<Doubt> {
        if let Some(flaw) = self.flaw(lead) {
            return Some(flaw);
        }
        (self.merit < self.merit_needed()).then(|| self.reason_for_low_merit())
    }

    /// Returns a doubt that disqualifies the patch regardless of its merit. Such a patch does not count as a rival.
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

    /// Returns the minimum merit at which the patch is trusted.
    fn merit_needed(&self) -> f32 {
        if self.is_compared() {
            return MIN_MERIT;
        }
        match self.opinion {
            Opinion::Gain(_) => MIN_MERIT + MISSING_WITNESS_MARGIN,
            Opinion::NotAsked | Opinion::Unavailable => MIN_MERIT + 2.0 * MISSING_WITNESS_MARGIN,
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

    /// Whether the patch edits untested code and its drift could not be measured. Many wrong edits pass in such code,
    /// so further evidence is needed.
    pub fn needs_a_witness(&self, lead: &Lead) -> bool {
        !self.is_compared() && self.untested_cost(lead) > 0.0
    }

    /// Returns how close in merit another patch must be for the model to be asked to choose between the two.
    ///
    /// If drift could not be measured, a higher merit shows only which kind of mistake is more common. The model is
    /// then asked about any gap that its opinion could overturn.
    pub fn tie_margin(&self) -> f32 {
        if self.is_compared() { TIE_MARGIN } else { STRONGEST_OPINION }
    }

    /// Whether its last edit, or one that it builds on, is to the definition of `site`.
    pub fn edits(&self, site: &Site, leads: &[Lead]) -> bool {
        let mut edited = std::iter::successors(Some(self.lead), |&lead| leads[lead].stage.last_lead);
        edited.any(|lead| leads[lead].site.is_definition(&site.source, &site.definition))
    }

    /// Whether two patches edit overlapping or adjacent text, in which case they are usually equivalent.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.lead == other.lead
            && self.edit.span.start <= other.edit.span.end
            && other.edit.span.start <= self.edit.span.end
    }
}

fn deletes_a_statement(site: &Site, edit: &Edit) -> bool {
    let is_covered = |statement: &Span| edit.span.start <= statement.start && statement.end <= edit.span.end;
    edit.text.trim().is_empty() && site.anatomy.statements.iter().any(is_covered)
}

fn removes_a_check(site: &Site, edit: &Edit) -> bool {
    let (removed, _) = changed_words(site.code(&edit.span), &edit.text);
    only_removes(site, edit) && removed.iter().any(|word| REFUSAL_WORDS.contains(word))
}
