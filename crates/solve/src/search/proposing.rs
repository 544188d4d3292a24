//! The step in which a search has one proposer add candidates to a lead.

use kinglet_model::{Model, ModelError};
use kinglet_workspace::WorkspaceError;
use std::time::Instant;
use tracing::debug;

use super::lead::{Lead, Trial};
use super::{Deadline, RepairSearch};
use crate::propose::{Estimate, ProposerContext, ProposerError};

impl RepairSearch<'_, '_, '_> {
    /// Has a proposer take its next step, unless that needs the model and something cheaper should come first.
    pub(super) fn propose(
        &mut self,
        lead: usize,
        proposer: usize,
        estimate: Estimate,
        deadline: &Deadline,
    ) -> Result<(), WorkspaceError> {
        if estimate.needs_model() {
            // A queued trial may be the fix, and running it is cheaper than calling the model.
            if !self.batch.is_empty() {
                return self.run_batch(&deadline.cancel);
            }
            if self.shortlist.needs_opinion(&self.leads.all) {
                return self.ask_opinion(&deadline.cancel);
            }
            if !self.visit(lead, deadline)? {
                return Ok(());
            }
            // Wait for the model to load before the step is timed, since loading says nothing of its pace.
            if let Some(model) = self.model.as_mut() {
                model.scorer();
            }
        }
        match self.run_proposer(lead, proposer, estimate, deadline) {
            Ok(()) => {}
            Err(ProposerError::Workspace(error)) => return Err(error),
            Err(ProposerError::Model(ModelError::Cancelled)) => return Err(WorkspaceError::Cancelled),
            // The model cannot handle this request, so drop the proposer here. The model may still work at other sites.
            Err(ProposerError::Model(ModelError::Overflow { .. } | ModelError::Unsupported { .. })) => {
                self.leads.all[lead].proposers.swap_remove(proposer);
            }
            Err(ProposerError::Model(error)) => {
                self.model = None;
                self.model_failure = Some(error);
            }
        }
        Ok(())
    }

    /// Adds a proposer's next candidates to those that wait at its lead, and learns how fast the model is.
    fn run_proposer(
        &mut self,
        lead: usize,
        proposer: usize,
        estimate: Estimate,
        deadline: &Deadline,
    ) -> Result<(), ProposerError> {
        let Lead { site, stage, evidence, proposers, waiting, .. } = &mut self.leads.all[lead];
        let mut context = ProposerContext {
            evidence,
            clues: self.clues,
            base: &stage.patch,
            last_edit: stage.last_edit.as_ref(),
            phrases: &self.phrases,
            verifier: self.verifier,
            model: self.model.as_deref_mut().map(|model| model as &mut dyn Model),
            cancel: &deadline.cancel,
        };
        let origin = proposers[proposer].name();
        let started = Instant::now();
        let candidates = proposers[proposer].propose(site, &mut context)?;
        debug!(origin, site = site.name(), candidates = candidates.len(), took = ?started.elapsed(), "proposed");
        if estimate.needs_model() && !candidates.is_empty() {
            self.agenda.model_took(started.elapsed(), estimate);
        }
        waiting.extend(candidates.into_iter().map(|candidate| Trial::new(candidate, origin)));
        Ok(())
    }
}
