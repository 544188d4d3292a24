//! What the search could do next. It always takes the best chance of a fix for each second spent,
//! so a project with cheap tests tries many edits and one with slow tests asks the model first.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use crate::patch::Edit;

pub struct Trial {
    pub site: usize,
    pub edit: Edit,
    /// Multiplies the time limit, for a second try at a candidate that ran out of time.
    pub patience: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Mutate,
    Score,
    Branch,
    Rewrite { attempt: u32 },
}

pub enum Next {
    Try(Trial, f32),
    Take(usize, Step),
}

struct Ranked<T>(f32, T);

impl<T> Ord for Ranked<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl<T> PartialOrd for Ranked<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Ranked<T> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<T> Eq for Ranked<T> {}

#[derive(Default)]
pub struct Agenda {
    /// By chance. They all cost one test run.
    trials: BinaryHeap<Ranked<Trial>>,
    /// By chance for each second.
    steps: BinaryHeap<Ranked<(usize, Step)>>,
}

impl Agenda {
    pub fn add_trial(&mut self, trial: Trial, chance: f32) {
        self.trials.push(Ranked(chance, trial));
    }

    pub fn add_step(&mut self, site: usize, step: Step, chance: f32, seconds: f32) {
        self.steps.push(Ranked(chance / seconds, (site, step)));
    }

    pub fn next(&mut self, trial_seconds: f32) -> Option<Next> {
        let best_trial = self.trials.peek().map(|trial| trial.0 / trial_seconds);
        if best_trial > self.steps.peek().map(|step| step.0) {
            self.trials.pop().map(|Ranked(chance, trial)| Next::Try(trial, chance))
        } else {
            self.steps.pop().map(|Ranked(_, (site, step))| Next::Take(site, step))
        }
    }

    /// Takes `site`'s likeliest trial out of turn.
    pub fn next_trial_at(&mut self, site: usize) -> Option<(Trial, f32)> {
        let mut trials = std::mem::take(&mut self.trials).into_sorted_vec();
        let best = trials.iter().rposition(|trial| trial.1.site == site).map(|index| trials.remove(index));
        self.trials = trials.into();
        best.map(|Ranked(chance, trial)| (trial, chance))
    }
}
