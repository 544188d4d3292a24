//! The repair search. It runs until a patch passes with no [`Doubt`] against it, the candidates run out, or time is up.
//!
//! Each suspect definition is a lead, at which proposers generate candidate edits. Testing one candidate is a trial.
//! There are no phases; instead, each trial updates the leads' chances. An experiment, which is an edit meant only to
//! locate the fault, raises its lead's chance if it passes. An edit that makes partial progress becomes the base of a
//! new stage, with leads of its own. The first patch to pass does not end the search while a likelier place is untried.
//!
//! This file holds the main loop. Its two kinds of step are in `proposing` and `trying`.

mod agenda;
mod deadline;
mod doubt;
mod fix;
mod lead;
mod leads;
mod prior;
mod progress;
mod proposing;
mod rivals;
mod shortlist;
mod trying;

pub use deadline::Deadline;
pub use doubt::Doubt;
pub use progress::RepairProgress;
pub use shortlist::ChosenPatch;

use kinglet_base::Cancel;
use kinglet_model::{Model, ModelError};
use kinglet_workspace::WorkspaceError;
use std::time::{Duration, Instant};

use crate::evidence::Clues;
use crate::propose::{Estimate, PhraseCache};
use crate::verify::{Attempt, CandidateScreen, Verifier};
use agenda::{Agenda, SearchStep};
use lead::{Lead, Stage};
use leads::Leads;
use shortlist::Shortlist;
use trying::QueuedTrial;

/// The state of one repair's search.
pub struct RepairSearch<'s, 'a, 'w> {
    pub verifier: &'s mut Verifier<'a, 'w>,
    pub on_progress: &'s mut dyn FnMut(RepairProgress),
    /// Why the search went on without the model, if it had to.
    pub model_failure: Option<ModelError>,
    pub leads: Leads,
    clues: &'s Clues,
    model: Option<&'s mut dyn Model>,
    agenda: Agenda,
    screen: CandidateScreen,
    phrases: PhraseCache,
    /// Screened trials of one stage, which wait to be run together.
    batch: Vec<(QueuedTrial, Attempt)>,
    shortlist: Shortlist,
    /// Whether the verifier has been asked to run candidates side by side.
    has_widened: bool,
}

impl<'s, 'a, 'w> RepairSearch<'s, 'a, 'w> {
    /// Opens a lead for each suspect of the unchanged project.
    pub fn new(
        verifier: &'s mut Verifier<'a, 'w>,
        clues: &'s Clues,
        model: Option<&'s mut dyn Model>,
        on_progress: &'s mut dyn FnMut(RepairProgress),
    ) -> Self {
        // A model that is still loading has an empty name, and is treated as small.
        let has_large_model =
            model.as_ref().is_some_and(|model| !model.info().name.is_empty() && !model.info().is_small());
        let mut leads = Leads::default();
        leads.open(Stage { failures: verifier.chosen.clone(), chance: 1.0, ..Stage::default() }, verifier, clues);
        Self {
            agenda: Agenda::new(verifier.usual_time, has_large_model),
            verifier,
            on_progress,
            model_failure: None,
            clues,
            model,
            screen: CandidateScreen::default(),
            phrases: PhraseCache::default(),
            leads,
            batch: Vec::new(),
            shortlist: Shortlist::default(),
            has_widened: false,
        }
    }

    /// Searches until a patch is trusted or nothing is left to try. Returns `Cancelled` when time is up.
    pub fn run(&mut self, deadline: &Deadline) -> Result<(), WorkspaceError> {
        let mut believed_since: Option<Instant> = None;
        while !deadline.cancel.is_cancelled() {
            let believed = self.shortlist.believed(&self.leads.all);
            if believed.is_none() {
                believed_since = None;
            } else if believed_since.is_none() {
                believed_since = Some(Instant::now());
            }
            let time_on_rivals = believed_since.map_or(Duration::ZERO, |since| since.elapsed());
            let is_wanted = |lead: usize, estimate: Estimate| match believed {
                Some(fix) => rivals::is_worth_a_step(fix, &self.leads.all, lead, estimate, time_on_rivals),
                None => !estimate.needs_model() || self.model.is_some(),
            };
            match self.agenda.next(&self.leads.all, is_wanted) {
                Some((SearchStep::Try { lead }, _)) => self.queue_trial(lead, deadline)?,
                Some((SearchStep::Propose { lead, proposer }, estimate)) => {
                    self.propose(lead, proposer, estimate, deadline)?
                }
                None if !self.batch.is_empty() => self.run_batch(&deadline.cancel)?,
                None if self.shortlist.needs_opinion(&self.leads.all) => self.ask_opinion(&deadline.cancel)?,
                None => return Ok(()),
            }
        }
        Err(WorkspaceError::Cancelled)
    }

    /// Reports that work is starting at a lead. If the tests do not load its file, abandons the lead and returns false.
    fn visit(&mut self, lead: usize, deadline: &Deadline) -> Result<bool, WorkspaceError> {
        let Lead { site, evidence, .. } = &self.leads.all[lead];
        let path = &site.source.path;
        if !self.verifier.loads(path, evidence.spectrum.ran(path), &deadline.cancel)? {
            self.leads.all[lead].chance = 0.0;
            return Ok(false);
        }
        let progress =
            RepairProgress::Searching { suspect: site.name(), tried: self.leads.tried(), left: deadline.left() };
        (self.on_progress)(progress);
        Ok(true)
    }

    fn rank(&mut self, cancel: &Cancel) -> Result<(), WorkspaceError> {
        self.shortlist.rank(&mut self.leads.all, self.verifier, cancel)?;
        self.shortlist.log(&self.leads.all);
        Ok(())
    }

    /// Has the model weigh the best patches, and ranks them again.
    fn ask_opinion(&mut self, cancel: &Cancel) -> Result<(), WorkspaceError> {
        self.shortlist.weigh(&self.leads.all, self.model.as_mut().and_then(|model| model.scorer()), cancel);
        self.rank(cancel)
    }

    /// Takes the best of the patches that make every chosen test pass. This may run after the deadline, so `cancel`
    /// must be the user's token and not the deadline's.
    pub fn take_fix(&mut self, cancel: &Cancel) -> Result<Option<ChosenPatch>, WorkspaceError> {
        self.rank(cancel)?;
        if self.shortlist.needs_opinion(&self.leads.all) {
            self.ask_opinion(cancel)?;
        }
        Ok(self.shortlist.take_best(&self.leads.all))
    }

    /// Returns the plausible patch that fixes the most tests, though not all.
    pub fn best_partial_fix(&self) -> Option<ChosenPatch> {
        let stage = self.leads.furthest_stage().filter(|stage| stage.failures.len() < self.verifier.chosen.len())?;
        Some(ChosenPatch { patch: stage.patch.clone(), unfixed: stage.failures.clone(), doubt: None, rivals: 0 })
    }
}
