//! Schedules the search's steps by their chance of a fix per second.
//!
//! A project with fast tests therefore tries many edits, while one with slow tests asks the model first.

use std::time::Duration;

use super::lead::Lead;
use crate::propose::Estimate;

/// The initial ratio of actual to estimated time for a small model's steps. Measured times refine it.
const SMALL_MODEL_PACE: f32 = 1.5;
/// The initial ratio for a larger model. It is low so that the model is asked early: a larger model fixes more faults,
/// and usually runs on faster hardware.
const LARGE_MODEL_PACE: f32 = 0.05;
/// Scales down a small model's estimated chance, since the rule-based proposers find most of the same fixes.
const SMALL_MODEL_SHARE: f32 = 0.2;
/// The moving average of the time of a run looks back over about this many runs.
const RUNS_AVERAGED: f32 = 10.0;
/// A run is taken to cost at least this many seconds, however it is timed.
const MIN_RUN_SECONDS: f32 = 0.002;

/// One thing that the search can do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SearchStep {
    /// Test the likeliest candidate that waits at a lead.
    Try { lead: usize },
    /// Have one of a lead's proposers take its next step.
    Propose { lead: usize, proposer: usize },
}

/// Picks the next step, given the cost of test runs and model calls. Those costs vary tenfold between machines and
/// models, so they are measured during the search.
pub struct Agenda {
    /// The moving average of the time that one candidate takes to test.
    run_seconds: f32,
    /// The share of the model's estimated chance that counts.
    model_share: f32,
    /// The time that the model's steps have taken, starting from a guess.
    model_seconds_taken: f32,
    /// The time that those steps were estimated to take.
    model_seconds_expected: f32,
}

impl Agenda {
    /// Starts from `run_time` as the cost of testing one candidate.
    pub fn new(run_time: Duration, has_large_model: bool) -> Self {
        Self {
            run_seconds: run_time.as_secs_f32(),
            model_share: if has_large_model { 1.0 } else { SMALL_MODEL_SHARE },
            model_seconds_taken: if has_large_model { LARGE_MODEL_PACE } else { SMALL_MODEL_PACE },
            model_seconds_expected: 1.0,
        }
    }

    /// Learns from `count` candidates that were tested in `time`.
    pub fn runs_took(&mut self, count: usize, time: Duration) {
        let weight = (count as f32 / RUNS_AVERAGED).min(1.0);
        self.run_seconds += (time.as_secs_f32() / count as f32 - self.run_seconds) * weight;
    }

    /// Records how long a model step took, compared with its estimate.
    pub fn model_took(&mut self, time: Duration, expected: Estimate) {
        self.model_seconds_taken += time.as_secs_f32();
        self.model_seconds_expected += expected.model_seconds;
    }

    /// Returns a step's chance of a fix for each second that it is expected to take.
    fn worth(&self, estimate: Estimate) -> f32 {
        let pace = self.model_seconds_taken / self.model_seconds_expected;
        let chance = if estimate.needs_model() { estimate.chance * self.model_share } else { estimate.chance };
        chance / (estimate.model_seconds * pace + estimate.runs * self.run_seconds.max(MIN_RUN_SECONDS))
    }

    /// Picks the step with the best chance per second among those that `is_wanted` accepts.
    ///
    /// `is_wanted` receives the index of the step's lead and the step's estimate. In that estimate, as in the returned
    /// one, the chance has already been multiplied by the lead's priority.
    pub fn next(&self, leads: &[Lead], is_wanted: impl Fn(usize, Estimate) -> bool) -> Option<(SearchStep, Estimate)> {
        let mut wanted = Vec::new();
        for (index, lead) in leads.iter().enumerate() {
            for (step, mut estimate) in steps_at(index, lead) {
                estimate.chance *= lead.priority(estimate.needs_model());
                if estimate.chance > 0.0 && is_wanted(index, estimate) {
                    wanted.push((step, estimate));
                }
            }
        }
        wanted.into_iter().max_by(|(_, a), (_, b)| self.worth(*a).total_cmp(&self.worth(*b)))
    }
}

/// Lists the steps that are open at one lead, each with its chance if the fault is there.
fn steps_at(index: usize, lead: &Lead) -> Vec<(SearchStep, Estimate)> {
    let mut steps = Vec::new();
    if let Some(trial) = lead.waiting.peek() {
        let estimate = Estimate { chance: trial.chance, model_seconds: 0.0, runs: 1.0 };
        steps.push((SearchStep::Try { lead: index }, estimate));
    }
    for (number, proposer) in lead.proposers.iter().enumerate() {
        if let Some(estimate) = proposer.estimate(&lead.site, &lead.evidence) {
            steps.push((SearchStep::Propose { lead: index, proposer: number }, estimate));
        }
    }
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slower_the_model_proves_the_sooner_edits_are_tested() {
        let trial = Estimate { chance: 0.001, model_seconds: 0.0, runs: 1.0 };
        let scoring = Estimate { chance: 0.3, model_seconds: 2.0, runs: 10.0 };
        for (took, tests_first) in [(0, false), (20, true)] {
            let mut agenda = Agenda::new(Duration::from_millis(100), false);
            agenda.model_took(Duration::from_secs(took), scoring);
            assert_eq!(agenda.worth(trial) > agenda.worth(scoring), tests_first);
        }
    }
}
