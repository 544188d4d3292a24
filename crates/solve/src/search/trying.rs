//! The step in which a search screens a candidate, runs it in a batch with others, and learns from the result.

use kinglet_base::Cancel;
use kinglet_workspace::WorkspaceError;
use std::rc::Rc;
use std::time::Instant;
use tracing::debug;

use super::lead::{Lead, Trial};
use super::{Deadline, RepairSearch};
use crate::edit::Patch;
use crate::propose::{Candidate, EditPurpose};
use crate::verify::{Attempt, Judgement, RunMode, discards_work};

/// Multiplies the chance of a trial that timed out, which is queued once more. Most such candidates loop forever,
/// but a test may also take longer to pass than to fail.
const RETRY_CHANCE_FACTOR: f32 = 1.0 / 300.0;
/// Multiplies the timeout of that second try.
const RETRY_TIMEOUT_FACTOR: u32 = 8;
/// After this many trials, more copies of the project are made so that candidates can run in parallel.
const WIDEN_AFTER_TRIALS: usize = 30;
/// How many candidates go into one build, in a language that can choose among them at run time.
const VARIANTS_PER_BUILD: usize = 48;

/// A trial that has passed the screen, and waits for others to run beside it.
pub struct QueuedTrial {
    lead: usize,
    trial: Trial,
    /// Whether the edit removes the last use of some name. If so, it is treated as an experiment and not as a fix.
    discards_work: bool,
}

impl RepairSearch<'_, '_, '_> {
    /// Screens a lead's likeliest candidate, and runs the batch once it is full.
    pub(super) fn queue_trial(&mut self, lead: usize, deadline: &Deadline) -> Result<(), WorkspaceError> {
        if self.is_batch_of_other_stage(lead) {
            return self.run_batch(&deadline.cancel);
        }
        if !self.visit(lead, deadline)? {
            return Ok(());
        }
        let Some((queued, attempt)) = self.screen_next_trial(lead) else { return Ok(()) };
        let batch_size = self.batch_size(&attempt);
        self.batch.push((queued, attempt));
        if self.batch.len() >= batch_size {
            self.run_batch(&deadline.cancel)?;
        }
        Ok(())
    }

    /// Whether the queued trials belong to a different stage than `lead`. A batch can hold trials of only one stage.
    fn is_batch_of_other_stage(&self, lead: usize) -> bool {
        let Some((first, _)) = self.batch.first() else { return false };
        !Rc::ptr_eq(&self.leads.all[first.lead].stage, &self.leads.all[lead].stage)
    }

    /// Takes a lead's likeliest candidate, and returns it ready to run unless the screen turns it away.
    fn screen_next_trial(&mut self, lead: usize) -> Option<(QueuedTrial, Attempt)> {
        let Lead { site, stage, evidence, waiting, .. } = &mut self.leads.all[lead];
        let mut trial = waiting.pop()?;
        trial.candidate.edit = site.match_semicolon_style(trial.candidate.edit);
        let Candidate { edit, purpose, .. } = &trial.candidate;
        let timeout_factor = trial.timeout_factor;

        let project = &self.verifier.harness.project;
        let mode = RunMode { is_experiment: purpose.is_experiment(), timeout_factor };
        let patch = self.screen.admit(site, edit, mode, &stage.patch, evidence, project)?;
        let discards_work = discards_work(site, edit, evidence, project);
        let attempt = Attempt {
            source: site.source.clone(),
            edit: edit.clone(),
            patch,
            counts_any_change: *purpose == EditPurpose::Answer,
            timeout_factor,
        };
        Some((QueuedTrial { lead, trial, discards_work }, attempt))
    }

    /// Returns how many attempts like this one can run together.
    fn batch_size(&self, attempt: &Attempt) -> usize {
        let can_be_variant = attempt.source.language.dialect().switch().is_some() && attempt.timeout_factor == 1;
        if can_be_variant { VARIANTS_PER_BUILD } else { self.verifier.harness.tester.width() }
    }

    /// Runs the trials that wait, of which there must be at least one, and acts on their results.
    pub(super) fn run_batch(&mut self, cancel: &Cancel) -> Result<(), WorkspaceError> {
        if self.leads.tried() >= WIDEN_AFTER_TRIALS && !self.has_widened {
            self.has_widened = true;
            self.verifier.widen(cancel)?;
        }
        let (queued, attempts): (Vec<_>, Vec<_>) = std::mem::take(&mut self.batch).into_iter().unzip();
        let stage = self.leads.all[queued[0].lead].stage.clone();
        let started = Instant::now();
        let judgements = self.verifier.judge(&stage.patch, &stage.failures, &attempts, cancel)?;

        // A timeout, or the extra tests run for a promising candidate, would skew the average time of a small batch.
        let all_failed = judgements.iter().all(|judgement| matches!(judgement, Judgement::Fails(_)));
        if all_failed || attempts.len() >= VARIANTS_PER_BUILD {
            self.agenda.runs_took(attempts.len(), started.elapsed());
        }
        let has_pass = judgements.iter().any(Judgement::is_pass);
        for ((trial, attempt), judgement) in queued.into_iter().zip(attempts).zip(judgements) {
            self.learn(trial, attempt.patch, judgement);
        }
        if has_pass { self.rank(cancel) } else { Ok(()) }
    }

    /// Acts on what came of one trial.
    fn learn(&mut self, queued: QueuedTrial, patch: Patch, judgement: Judgement) {
        let QueuedTrial { lead: index, trial, discards_work } = queued;
        let is_experiment = trial.candidate.purpose.is_experiment() || discards_work;
        let lead = &mut self.leads.all[index];
        lead.tried += 1;
        log_trial(lead, &trial, is_experiment, &judgement);
        match judgement {
            Judgement::TimedOut if trial.timeout_factor == 1 && !is_experiment => lead.waiting.push(retry(trial)),
            Judgement::TimedOut => {}
            Judgement::Fails(effect) => lead.note_effect(effect),
            Judgement::BreaksOthers => self.leads.note_finding(index, &trial.candidate),
            Judgement::Holds(failures) if is_experiment => {
                self.leads.note_experiment(index, &trial.candidate, &failures, discards_work);
            }
            Judgement::Holds(failures) if failures.is_empty() => {
                self.shortlist.add(index, lead, &trial.candidate, patch);
                self.leads.suspect_dropped_names(index, &trial.candidate.edit);
            }
            Judgement::Holds(failures) => {
                if let Some(stage) = self.leads.next_stage(index, &trial.candidate, patch, failures) {
                    self.leads.open(stage, self.verifier, self.clues);
                }
            }
        }
    }
}

/// Gives a trial that timed out more time, and a place far back in the queue. The candidate keeps its own chance: if it
/// passes then it did not loop, and the timeout does not count against it.
fn retry(trial: Trial) -> Trial {
    Trial { chance: trial.chance * RETRY_CHANCE_FACTOR, timeout_factor: RETRY_TIMEOUT_FACTOR, ..trial }
}

fn log_trial(lead: &Lead, trial: &Trial, is_experiment: bool, judgement: &Judgement) {
    let edit = &trial.candidate.edit;
    debug!(
        origin = trial.origin,
        site = lead.site.name(),
        chance = trial.chance * lead.chance,
        is_experiment,
        old = lead.site.code(&edit.span),
        new = edit.text,
        "{}",
        judgement.name()
    );
}
