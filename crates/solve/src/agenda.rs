//! What the search could do next. It always takes the best chance of a fix for each second spent,
//! so a project with cheap tests tries many edits and one with slow tests asks the model first.

use kinglet_lang::Span;
use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::time::Duration;

use crate::patch::Edit;

const DEMOTION: f32 = 0.1;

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
    Take(usize, Step, Cost),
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

/// What a step is expected to cost.
#[derive(Debug, Clone, Copy)]
pub struct Cost {
    /// On a small CPU.
    pub model_seconds: f32,
    /// A step's chance is worth nothing until its candidates have been tested.
    pub trials: f32,
}

struct Planned {
    site: usize,
    step: Step,
    chance: f32,
    cost: Cost,
}

pub struct Agenda {
    /// Each site's, by chance. They all cost one test run.
    trials: BTreeMap<usize, BinaryHeap<Ranked<Trial>>>,
    /// Sites that have proved less likely than they looked.
    demoted: BTreeSet<usize>,
    steps: Vec<Planned>,
    trial_seconds: f32,
    /// The seconds that the model's steps took, and were expected to. It is taken to be slow until it proves otherwise.
    model_seconds: (f32, f32),
}

impl Agenda {
    pub fn new(trial_time: Duration) -> Self {
        let trial_seconds = trial_time.as_secs_f32().max(0.005);
        Self {
            trials: BTreeMap::new(),
            demoted: BTreeSet::new(),
            steps: Vec::new(),
            trial_seconds,
            model_seconds: (4.0, 1.0),
        }
    }

    pub fn add_trial(&mut self, trial: Trial, chance: f32) {
        self.trials.entry(trial.site).or_default().push(Ranked(chance, trial));
    }

    pub fn add_step(&mut self, site: usize, step: Step, chance: f32, cost: Cost) {
        self.steps.push(Planned { site, step, chance, cost });
    }

    pub fn trial_took(&mut self, time: Duration) {
        self.trial_seconds += (time.as_secs_f32() - self.trial_seconds) / 5.0;
    }

    /// Machines and models differ tenfold in speed, so the pace is learned as the search goes.
    pub fn step_took(&mut self, time: Duration, expected: Cost) {
        self.model_seconds.0 += time.as_secs_f32();
        self.model_seconds.1 += expected.model_seconds;
    }

    pub fn next(&mut self) -> Option<Next> {
        let pace = self.model_seconds.0 / self.model_seconds.1;
        let seconds = |cost: Cost| cost.model_seconds * pace + cost.trials * self.trial_seconds;
        let worth = |it: &Planned| it.chance * self.standing(it.site) / seconds(it.cost);
        let steps = self.steps.iter().enumerate().map(|(index, it)| Ranked(worth(it), index));
        let best_trial = self.likeliest(|_| true).map(|trial| trial.0 / self.trial_seconds);
        match steps.max().filter(|step| best_trial <= Some(step.0)) {
            Some(Ranked(_, index)) => {
                let Planned { site, step, cost, .. } = self.steps.swap_remove(index);
                Some(Next::Take(site, step, cost))
            }
            None => self.next_trial_at(|_| true).map(|(trial, chance)| Next::Try(trial, chance)),
        }
    }

    pub fn demote(&mut self, site: usize) {
        self.demoted.insert(site);
    }

    fn standing(&self, site: usize) -> f32 {
        if self.demoted.contains(&site) { DEMOTION } else { 1.0 }
    }

    /// The chance and the site of the likeliest trial.
    fn likeliest(&self, is_wanted: impl Fn(usize) -> bool) -> Option<Ranked<usize>> {
        let sites = self.trials.iter().filter(|(site, _)| is_wanted(**site));
        sites.filter_map(|(&site, trials)| Some(Ranked(trials.peek()?.0 * self.standing(site), site))).max()
    }

    /// Takes the likeliest of a site's trials that touch `span` out of turn.
    pub fn next_trial_touching(&mut self, site: usize, span: &Span) -> Option<(Trial, f32)> {
        let trials = self.trials.get_mut(&site)?;
        let mut sorted = std::mem::take(trials).into_sorted_vec();
        let found = sorted.iter().rposition(|it| it.1.edit.span.start <= span.end && span.start <= it.1.edit.span.end);
        let taken = found.map(|index| sorted.remove(index));
        *trials = sorted.into();
        taken.map(|Ranked(chance, trial)| (trial, chance))
    }

    /// Takes the likeliest trial at the wanted sites out of turn.
    pub fn next_trial_at(&mut self, is_wanted: impl Fn(usize) -> bool) -> Option<(Trial, f32)> {
        let Ranked(_, site) = self.likeliest(is_wanted)?;
        self.trials.get_mut(&site)?.pop().map(|Ranked(chance, trial)| (trial, chance))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slower_the_model_proves_the_sooner_edits_are_tested() {
        for (took, tests_first) in [(0, false), (20, true)] {
            let (mut agenda, cost) =
                (Agenda::new(Duration::from_millis(100)), Cost { model_seconds: 2.0, trials: 10.0 });
            agenda.add_trial(Trial { site: 0, edit: Edit::new(0..1, "a"), patience: 1 }, 0.005);
            agenda.add_step(0, Step::Score, 0.3, cost);
            agenda.step_took(Duration::from_secs(took), cost);
            assert_eq!(matches!(agenda.next(), Some(Next::Try(..))), tests_first);
        }
    }
}
