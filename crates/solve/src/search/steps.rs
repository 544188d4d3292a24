//! The steps that turn a site into trials, and what each is expected to cost.

use kinglet_lang::{line_end, line_start};
use kinglet_model::{Cancel, ModelError};
use kinglet_workspace::WorkspaceError;
use std::time::Instant;

use super::{Lead, Search};
use crate::agenda::{Cost, Step, Trial};
use crate::deadline::Deadline;
use crate::patch::{Edit, Patch};
use crate::propose::mutations::mutations;
use crate::propose::omissions::omissions;
use crate::propose::recent::reversals;
use crate::propose::stock::Stock;
use crate::propose::{Candidate, forks, rewrites};
use crate::site::Site;
use crate::{RepairError, guard};

const FORKS_AT_ONCE: usize = 16;
/// What the model's steps cost on a small CPU.
const SECONDS_PER_BYTE_READ: f32 = 0.003;
const SECONDS_PER_BYTE_WRITTEN: f32 = 0.01;
const SECONDS_PER_FORK: f32 = 0.15;
const MUTATING: Cost = Cost { model_seconds: 0.0, trials: 4.0 };
const BRANCHING: Cost = Cost { model_seconds: FORKS_AT_ONCE as f32 * SECONDS_PER_FORK, trials: FORKS_AT_ONCE as f32 };
const TRIALS_AFTER_SCORING: f32 = 24.0;
const TRIALS_AFTER_REWRITE: f32 = 2.0;
const MOST_REWRITES: u32 = 200;

impl Search<'_, '_, '_> {
    pub(super) fn plan_first_steps(&mut self, index: usize, site: &Site) {
        let passage = &site.passage;
        let reading = (passage.prefill.len() + passage.text.len()) as f32 * SECONDS_PER_BYTE_READ;
        self.agenda.add_step(index, Step::Mutate, site.chance, MUTATING);
        let scoring = Cost { model_seconds: reading + 1.0, trials: TRIALS_AFTER_SCORING };
        self.agenda.add_step(index, Step::Score, site.chance * forks::BRANCH, scoring);
    }

    pub(super) fn take(
        &mut self,
        lead: usize,
        step: Step,
        cost: Option<Cost>,
        deadline: &Deadline,
    ) -> Result<(), RepairError> {
        if (step != Step::Mutate && self.model.is_none()) || !self.visit(lead, deadline)? {
            return Ok(());
        }
        if let (Step::Score, Some(model)) = (step, &mut self.model) {
            // It may still be loading, which says nothing of its pace.
            model.scorer();
            self.visit(lead, deadline)?;
        }
        let started = Instant::now();
        let proposed = self.propose(lead, step, &deadline.cancel);
        if let Some(cost) = cost.filter(|_| step != Step::Mutate && proposed.as_ref().is_ok_and(|it| !it.is_empty())) {
            self.agenda.step_took(started.elapsed(), cost);
        }
        match proposed {
            Ok(candidates) => candidates.into_iter().for_each(|candidate| self.add_trial(lead, candidate)),
            Err(ModelError::Cancelled) => return Err(WorkspaceError::Cancelled.into()),
            // This site is too much for the model; others may not be.
            Err(ModelError::Overflow { .. } | ModelError::Unsupported { .. }) => {}
            Err(error) => (self.model, self.model_failure) = (None, Some(error)),
        }
        Ok(())
    }

    /// Takes a step, and puts the one that follows it on the agenda.
    fn propose(&mut self, index: usize, step: Step, cancel: &Cancel) -> Result<Vec<Candidate>, ModelError> {
        let Lead { site, forks, .. } = &mut self.leads[index];
        let (project, recent) = (self.project, &self.known.recent);
        let stock = self.stocks.entry(site.source.path.clone());
        let stock = stock.or_insert_with(|| Stock::gather(&site.source, &project.sources(&Patch::new())));
        let without_model =
            |site: &Site| [reversals(site, recent), mutations(site, stock), omissions(site, stock)].concat();
        let Some(model) = self.model.as_deref_mut() else { return Ok(without_model(site)) };
        let can_branch = model.info().can_branch;
        let mut plan_rewrite = |site: &Site, attempt: u32| {
            let model_seconds = 1.0 + site.span.len() as f32 * SECONDS_PER_BYTE_WRITTEN / 2.0;
            let cost = Cost { model_seconds, trials: TRIALS_AFTER_REWRITE };
            self.agenda.add_step(index, Step::Rewrite { attempt }, site.chance * rewrites::chance(attempt), cost);
        };
        let candidates = match step {
            Step::Mutate => return Ok(without_model(site)),
            Step::Rewrite { attempt } => {
                let candidates = rewrites::rewrite(model, site, attempt, cancel)?;
                if attempt < MOST_REWRITES {
                    plan_rewrite(site, attempt + 1);
                }
                return Ok(candidates);
            }
            Step::Score if !site.scores.is_empty() => return Ok(Vec::new()),
            Step::Score => {
                plan_rewrite(site, 0);
                let Some(scorer) = model.scorer() else { return Ok(Vec::new()) };
                site.set_scores(scorer.score(&site.passage, cancel)?);
                *forks = forks::rank(site);
                forks.reverse();
                // Mutations again, now ranked by where the model was surprised.
                forks.iter().flat_map(|fork| fork.swaps(site)).chain(without_model(site)).collect()
            }
            Step::Branch => {
                let batch = forks.split_off(forks.len().saturating_sub(FORKS_AT_ONCE));
                let Some(scorer) = model.scorer().filter(|_| can_branch && !batch.is_empty()) else {
                    return Ok(Vec::new());
                };
                let places: Vec<_> = batch.iter().map(|ranked| ranked.fork).collect();
                let branches = scorer.branch(&site.passage, &places, cancel)?;
                batch
                    .iter()
                    .zip(branches)
                    .filter_map(|(fork, branch)| Some(fork.edits(&branch?, site)))
                    .flatten()
                    .collect()
            }
        };
        let next: f32 = forks.iter().rev().take(FORKS_AT_ONCE).map(|fork| fork.share).sum();
        self.agenda.add_step(index, Step::Branch, site.chance * forks::BRANCH * next, BRANCHING);
        Ok(candidates)
    }

    fn add_trial(&mut self, lead: usize, Candidate { edit, chance }: Candidate) {
        let site = &self.leads[lead].site;
        let edit = site.in_its_style(edit);
        let (text, Edit { span, .. }) = (site.text(), &edit);
        let lines = line_start(text, span.start)..line_end(text, span.end);
        let local = Edit::new(span.start - lines.start..span.end - lines.start, &edit.text);
        let Some(new_lines) = local.apply(&text[lines.clone()]) else { return };
        let is_odd = guard::invents_a_name(&new_lines, &text[lines.clone()], &self.project.names)
            || (guard::compares_a_thing_with_itself(&new_lines) && !guard::compares_a_thing_with_itself(&text[lines]));
        self.agenda
            .add_trial(Trial { site: lead, edit, patience: 1 }, site.chance * chance * if is_odd { 0.02 } else { 1.0 });
    }
}
