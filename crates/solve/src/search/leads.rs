//! All the leads of a search, and how what one trial shows changes the chances of the others.

use kinglet_lang::{Definition, line_end, line_start};
use kinglet_runner::Failure;
use std::rc::Rc;

use super::lead::{Lead, Stage, Trial};
use super::prior::prior_merit;
use crate::edit::{Edit, Patch, changed_words};
use crate::evidence::{Clues, FaultEvidence};
use crate::locate::{Suspect, locate};
use crate::propose::{self, Candidate, EditPurpose, LastEdit};
use crate::site::{Site, SiteFinding};
use crate::verify::{Verifier, only_removes};

/// The chance that a hint, which is an edit suggested by the error message itself, is the fix.
const HINT_CHANCE: f32 = 0.3;
/// Multiplies a hint's timeout. The usual time may come from a build that stopped at an error, and a successful build
/// followed by the tests takes far longer.
const HINT_TIMEOUT_FACTOR: u32 = 100;
/// Multiplies a lead's chance when an edit there first makes a failing test pass.
const FINDING_BOOST: f32 = 2.0;
/// How many findings one site keeps.
const MAX_FINDINGS: usize = 3;
/// Multiplies the chance of a function or a table when removing a use of it makes a failing test pass.
const DROPPED_BOOST: f32 = 4.0;
/// A site with at least this chance is treated as the only real suspect, and is never marked as unguarded.
const ONLY_SUSPECT_CHANCE: f32 = 0.7;
/// Multiplies the chance of a definition at the stage after an edit to it.
const SAME_DEFINITION_BOOST: f32 = 8.0;
/// A later stage has the same suspects as the first, so only this many of the likeliest are taken up again.
const MAX_LATER_SUSPECTS: usize = 12;
/// The approximate probability that a wrong edit makes a test get further before it fails.
const HELPS_BY_ACCIDENT: f32 = 0.01;
/// An edit starts no new stage if this many sibling stages, about as likely or more so, make as much progress.
const MAX_ALIKE_STAGES: usize = 3;
/// One stage is about as likely as another if its chance is within this factor.
const ALIKE_CHANCE_RATIO: f32 = 2.0;
const MAX_STAGES: usize = 40;
/// A partial fix with no more chance than this is not worth the user's time.
const PLAUSIBLE_CHANCE: f32 = 0.1;

/// The leads of every stage. A lead keeps its index for the whole search.
#[derive(Default)]
pub struct Leads {
    pub all: Vec<Lead>,
    stages: Vec<Rc<Stage>>,
}

impl Leads {
    /// Adds a lead for each suspect of a stage, and for each edit that its errors suggest.
    pub fn open(&mut self, stage: Stage, verifier: &Verifier, clues: &Clues) {
        let failing: Vec<_> = stage.failures.iter().map(|failure| failure.id.clone()).collect();
        let evidence = Rc::new(stage.evidence(&verifier.harness.project, verifier.coverage.spectrum(&failing)));
        let stage = Rc::new(stage);
        let mut suspects = locate(&evidence, clues);
        if let Some(last) = stage.last_lead {
            favour_edited(&mut suspects, &self.all[last].site);
        }
        for site in Site::all(&suspects, &evidence, clues) {
            self.add_site(site, &stage, &evidence);
        }
        self.add_hints(&stage, &evidence);
        self.stages.push(stage);
    }

    fn add_site(&mut self, site: Site, stage: &Rc<Stage>, evidence: &Rc<FaultEvidence>) {
        let is_same = |other: &Lead| other.site.is_definition(&site.source, &site.definition);
        let is_continuation = stage.last_lead.is_none_or(|last| is_same(&self.all[last]));
        let is_unguarded = self.all.iter().any(|other| other.is_unguarded && is_same(other));
        let mut lead = Lead::new(site, stage.clone(), evidence.clone());
        lead.proposers = propose::proposers();
        lead.is_continuation = is_continuation;
        if is_unguarded {
            lead.set_unguarded();
        }
        self.all.push(lead);
    }

    /// Gives each edit that an error suggests a lead of its own, since it need not lie in any definition.
    fn add_hints(&mut self, stage: &Rc<Stage>, evidence: &Rc<FaultEvidence>) {
        for (source, edit) in propose::hints(evidence) {
            let lines = line_start(&source.text, edit.span.start)..line_end(&source.text, edit.span.end);
            let suspect = Suspect { source: source.clone(), definition: Definition::of_lines(lines), chance: 1.0 };
            let mut lead = Lead::new(Site::new(&suspect, &source.syntax()), stage.clone(), evidence.clone());
            let candidate = Candidate { edit, chance: HINT_CHANCE, purpose: EditPurpose::Guess };
            lead.waiting.push(Trial { timeout_factor: HINT_TIMEOUT_FACTOR, ..Trial::new(candidate, "hints") });
            self.all.push(lead);
        }
    }

    /// Returns the stage after an edit that fixes some tests or brings one further, if it is worth building on.
    pub fn next_stage(
        &self,
        index: usize,
        candidate: &Candidate,
        patch: Patch,
        failures: Vec<Failure>,
    ) -> Option<Stage> {
        let lead = &self.all[index];
        let chance = chance_of_partial_fix(lead, candidate, failures.len());
        let is_alike = |other: &Stage| other.is_as_far_as(&failures) && other.chance * ALIKE_CHANCE_RATIO > chance;
        let alike = self.stages.iter().filter(|other| self.follows(other, &lead.stage) && is_alike(other)).count();
        if alike >= MAX_ALIKE_STAGES || self.stages.len() >= MAX_STAGES {
            return None;
        }
        let last_edit = LastEdit { before: lead.site.own_code().to_owned(), after: lead.site.edited(&candidate.edit) };
        Some(Stage {
            patch,
            failures,
            chance: chance / (1 + alike) as f32,
            last_edit: Some(last_edit),
            last_lead: Some(index),
        })
    }

    /// Whether `stage` is `parent` with one more edit.
    fn follows(&self, stage: &Stage, parent: &Rc<Stage>) -> bool {
        stage.last_lead.is_some_and(|last| Rc::ptr_eq(&self.all[last].stage, parent))
    }

    /// Records an experiment that broke no test. `failures` are the chosen tests that still fail with it.
    pub fn note_experiment(&mut self, index: usize, candidate: &Candidate, failures: &[Failure], discards_work: bool) {
        let lead = &mut self.all[index];
        let helps = failures.len() < lead.stage.failures.len();
        if failures.is_empty() {
            lead.untested.push(candidate.edit.span.clone());
            // A site where the crash itself happens stays suspect, even if the tests pass without its code.
            if discards_work && only_removes(&lead.site, &candidate.edit) && lead.site.depth != Some(0) {
                self.mark_unguarded(index);
            }
        }
        if helps {
            self.note_finding(index, candidate);
        }
    }

    /// Marks a lead's definition as unguarded at every stage, unless it began as the dominant suspect.
    fn mark_unguarded(&mut self, index: usize) {
        let site = &self.all[index].site;
        let is_same = |other: &usize| self.all[*other].site.is_definition(&site.source, &site.definition);
        let same: Vec<_> = (0..self.all.len()).filter(is_same).collect();
        if self.all[same[0]].site.chance < ONLY_SUSPECT_CHANCE {
            for other in same {
                self.all[other].set_unguarded();
            }
        }
    }

    /// Learns from an edit that makes a failing test pass. It shows where the fault is, even if it is no fix.
    pub fn note_finding(&mut self, index: usize, candidate: &Candidate) {
        let Candidate { edit, purpose, .. } = candidate;
        self.suspect_dropped_names(index, edit);
        let Lead { site, chance, .. } = &mut self.all[index];
        let is_known = site.has_finding_in(site.anatomy.statement_at(edit.span.start));
        if is_known || site.findings.len() >= MAX_FINDINGS {
            return;
        }
        // Disabling any caller makes a crash go away, so that is no evidence against a distant caller.
        let is_distant_caller = site.depth.is_some_and(|depth| depth > 1);
        if site.findings.is_empty() && !is_distant_caller {
            *chance *= FINDING_BOOST;
        }
        let description = match purpose {
            EditPurpose::Experiment(description) => description.clone(),
            EditPurpose::Guess | EditPurpose::Answer => propose::describe(site, edit),
        };
        site.findings.push(SiteFinding { span: edit.span.clone(), description });
    }

    /// Raises the chance of each definition whose name a helpful edit removes. If the tests pass without a call or a
    /// lookup, the fault may be in the function or table that was used.
    pub fn suspect_dropped_names(&mut self, index: usize, edit: &Edit) {
        let old = self.all[index].site.code(&edit.span).to_owned();
        let (dropped, _) = changed_words(&old, &edit.text);
        let stage = self.all[index].stage.clone();
        for lead in self.all.iter_mut().filter(|lead| Rc::ptr_eq(&lead.stage, &stage)) {
            if dropped.contains(&lead.site.definition.name.as_str()) && lead.chance > 0.0 {
                lead.chance = lead.chance.max(lead.site.chance * DROPPED_BOOST * stage.chance);
            }
        }
    }

    /// Returns the plausible stage with the fewest failures. Among equals it is the first, which was the likeliest.
    pub fn furthest_stage(&self) -> Option<&Rc<Stage>> {
        self.stages.iter().filter(|stage| stage.chance > PLAUSIBLE_CHANCE).min_by_key(|stage| stage.failures.len())
    }

    /// Counts the candidates that have been tested.
    pub fn tried(&self) -> usize {
        self.all.iter().map(|lead| lead.tried).sum()
    }

    /// Returns the sites of the unchanged project, likeliest first by all that the search has learned.
    pub fn sites(&self) -> Vec<&Site> {
        let mut leads: Vec<_> =
            self.all.iter().filter(|lead| lead.stage.last_lead.is_none() && lead.chance > 0.0).collect();
        leads.sort_by(|a, b| b.chance.total_cmp(&a.chance));
        leads.into_iter().map(|lead| &lead.site).collect()
    }
}

/// Returns the chance that a candidate is part of the fix, given that it helps and `still_failing` tests still fail.
fn chance_of_partial_fix(lead: &Lead, candidate: &Candidate, still_failing: usize) -> f32 {
    let prior = prior_merit(lead, candidate).exp();
    // With many failing tests, almost any edit makes a few pass, so the chance is scaled by the share that it fixes.
    let failing_before = lead.stage.failures.len();
    let share_helped = failing_before.saturating_sub(still_failing).max(1) as f32 / failing_before as f32;
    prior / (prior + HELPS_BY_ACCIDENT) * share_helped.sqrt()
}

/// Raises the chance of the definition that was just edited, and keeps only the likeliest suspects. The rest of a fault
/// is usually near the part that has been fixed.
fn favour_edited(suspects: &mut Vec<Suspect>, edited: &Site) {
    for suspect in suspects.iter_mut() {
        if edited.is_definition(&suspect.source, &suspect.definition) {
            suspect.chance *= SAME_DEFINITION_BOOST;
        }
    }
    suspects.sort_by(|a, b| b.chance.total_cmp(&a.chance));
    suspects.truncate(MAX_LATER_SUSPECTS);
    let total: f32 = suspects.iter().map(|suspect| suspect.chance).sum();
    for suspect in suspects {
        suspect.chance /= total;
    }
}
