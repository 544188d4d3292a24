//! What the search does next. It always takes the best chance of a fix for each second spent, so a
//! project with cheap tests tries many edits, and one with slow tests asks the model first.

use std::time::Duration;

use super::lead::Lead;
use crate::propose::Estimate;

/// Until it proves otherwise, a small model is taken to be this many times slower than its estimates.
const FIRST_PACE: f32 = 1.5;
/// A larger one is asked early: it mends more, and whoever runs one usually has the machine for it.
const FIRST_PACE_IF_LARGE: f32 = 0.05;
/// Most of what a small model finds, a listed edit finds too. This share of its estimated chance is its own.
const SMALL_MODELS_OWN: f32 = 0.2;
/// How many runs the running mean of their time looks back over.
const MEMORY: f32 = 10.0;
/// No run is free, however it is timed.
const SHORTEST_RUN: f32 = 0.002;

/// One thing that the search can do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// Test the likeliest candidate that waits at a lead.
    Try { lead: usize },
    /// Have one of a lead's proposers take its next step.
    Propose { lead: usize, proposer: usize },
}

/// What runs and the model have been seen to cost. Machines and models differ tenfold, so it is learned as the search goes.
pub struct Agenda {
    run_seconds: f32,
    models_own: f32,
    model_seconds_taken: f32,
    model_seconds_expected: f32,
}

impl Agenda {
    pub fn new(run_time: Duration, has_large_model: bool) -> Self {
        let pace = if has_large_model { FIRST_PACE_IF_LARGE } else { FIRST_PACE };
        let models_own = if has_large_model { 1.0 } else { SMALL_MODELS_OWN };
        Self { run_seconds: run_time.as_secs_f32(), models_own, model_seconds_taken: pace, model_seconds_expected: 1.0 }
    }

    /// Learns from `count` candidates that were tested in `time`.
    pub fn runs_took(&mut self, count: usize, time: Duration) {
        let weight = (count as f32 / MEMORY).min(1.0);
        self.run_seconds += (time.as_secs_f32() / count as f32 - self.run_seconds) * weight;
    }

    /// Learns from a step of the model.
    pub fn model_took(&mut self, time: Duration, expected: Estimate) {
        self.model_seconds_taken += time.as_secs_f32();
        self.model_seconds_expected += expected.model_seconds;
    }

    /// The chance for each second.
    pub fn worth(&self, estimate: Estimate) -> f32 {
        let pace = self.model_seconds_taken / self.model_seconds_expected;
        let chance = if estimate.model_seconds > 0.0 { estimate.chance * self.models_own } else { estimate.chance };
        chance / (estimate.model_seconds * pace + estimate.runs * self.run_seconds.max(SHORTEST_RUN))
    }

    /// The step that is worth most among those that `is_wanted`, with its chance of mending the whole fault.
    pub fn next(&self, leads: &[Lead], is_wanted: impl Fn(usize, Estimate) -> bool) -> Option<(Step, Estimate)> {
        let steps = leads.iter().enumerate().flat_map(|(index, lead)| {
            let own = steps_at(index, lead)
                .map(|(step, it)| (step, Estimate { chance: it.chance * lead.priority(it.model_seconds > 0.0), ..it }));
            let is_wanted = &is_wanted;
            own.filter(move |(_, estimate)| estimate.chance > 0.0 && is_wanted(index, *estimate))
        });
        steps.max_by(|a, b| self.worth(a.1).total_cmp(&self.worth(b.1)))
    }
}

fn steps_at(index: usize, lead: &Lead) -> impl Iterator<Item = (Step, Estimate)> {
    let trial =
        lead.waiting.peek().map(|trial| Estimate { chance: trial.candidate.chance, model_seconds: 0.0, runs: 1.0 });
    let proposals = lead.proposers.iter().enumerate().filter_map(move |(proposer, it)| {
        Some((Step::Propose { lead: index, proposer }, it.estimate(&lead.site, &lead.evidence)?))
    });
    trial.map(|estimate| (Step::Try { lead: index }, estimate)).into_iter().chain(proposals)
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
