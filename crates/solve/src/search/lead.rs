//! A lead is one suspect definition under investigation. A stage is the partly fixed project that a lead builds on.

use kinglet_lang::Span;
use kinglet_runner::Failure;
use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::rc::Rc;

use crate::edit::{Patch, line_origins, patched_sources};
use crate::evidence::{Effect, FaultEvidence, Spectrum, is_further};
use crate::project::Project;
use crate::propose::{Candidate, LastEdit, Proposer};
use crate::site::Site;
use crate::verify::Observer;

/// At a site that affects the failure, the usual ratio of edits that change the failure's values to edits that have no
/// effect.
const USUAL_INFLUENCE: f32 = 0.1;
/// The floor on the priority factor of a site whose edits have no effect. It is above zero because the fault may be a
/// missing line.
const MIN_INFLUENCE: f32 = 0.2;
/// Multiplies a lead's chance when the tests pass with the site's work discarded. Such code usually only exposes a
/// fault that is elsewhere.
const UNGUARDED_FACTOR: f32 = 0.1;
/// After this many failed trials at a site, the priority of its further candidates is halved.
const TRIALS_TO_HALVE: f32 = 100.0;

/// The project with a series of edits applied, each of which brought the tests closer to passing. The first stage has
/// no edits.
#[derive(Default)]
pub struct Stage {
    pub patch: Patch,
    /// The chosen tests that still fail, with their output at this stage.
    pub failures: Vec<Failure>,
    /// The chance that the stage's edits are a part of the fix.
    pub chance: f32,
    pub last_edit: Option<LastEdit>,
    /// The index of the lead at which the last edit was made.
    pub last_lead: Option<usize>,
}

impl Stage {
    /// Whether this stage has come at least as far as one at which `failures` remain.
    pub fn is_as_far_as(&self, failures: &[Failure]) -> bool {
        let is_behind =
            self.failures.iter().zip(failures).any(|(own, other)| own.id == other.id && is_further(own, other));
        self.failures.len() < failures.len() || (self.failures.len() == failures.len() && !is_behind)
    }

    /// Returns what is known about the fault at this stage. `spectrum` is that of the unchanged project.
    pub fn evidence(&self, project: &Project, mut spectrum: Spectrum) -> FaultEvidence {
        for (path, text) in &self.patch {
            spectrum.follow(path, &line_origins(project.original(path), text));
        }
        FaultEvidence::new(patched_sources(project, &self.patch), &self.failures, spectrum)
    }
}

/// A site at one stage, with the proposers at work on it and the candidates that wait to be tried.
pub struct Lead {
    pub site: Site,
    pub stage: Rc<Stage>,
    pub evidence: Rc<FaultEvidence>,
    /// The chance that the next edit belongs here. It starts from the site's, and follows what trials show.
    pub chance: f32,
    /// Whether the stage has no edits yet, or its last edit is to this definition.
    pub is_continuation: bool,
    pub proposers: Vec<Box<dyn Proposer>>,
    pub waiting: BinaryHeap<Trial>,
    /// How many candidates have been tested here.
    pub tried: usize,
    /// How many candidates left the failure just as it was.
    without_effect: usize,
    /// How many candidates failed the same check with other values.
    with_other_values: usize,
    /// Whether the tests pass with some of the site's work discarded. Any edit that disables it would then pass too.
    pub is_unguarded: bool,
    /// The parts that can be forced or skipped with every test passing, so that the tests say little about them.
    pub untested: Vec<Span>,
    /// Holds the function's behaviour before any patch to it. Created when the first passing patch here is ranked.
    pub observer: Option<Observer>,
}

impl Lead {
    pub fn new(site: Site, stage: Rc<Stage>, evidence: Rc<FaultEvidence>) -> Self {
        let chance = stage.chance * site.chance;
        Self {
            site,
            stage,
            evidence,
            chance,
            is_continuation: true,
            proposers: Vec::new(),
            waiting: BinaryHeap::new(),
            tried: 0,
            without_effect: 0,
            with_other_values: 0,
            is_unguarded: false,
            untested: Vec::new(),
            observer: None,
        }
    }

    /// Notes that the whole suite passes with some of the site's work thrown away.
    pub fn set_unguarded(&mut self) {
        if !self.is_unguarded {
            self.is_unguarded = true;
            self.chance *= UNGUARDED_FACTOR;
        }
    }

    /// Notes what a candidate that failed did to the failure.
    pub fn note_effect(&mut self, effect: Effect) {
        match effect {
            Effect::None => self.without_effect += 1,
            Effect::OtherValues => self.with_other_values += 1,
            Effect::OtherFailure => {}
        }
    }

    /// Returns the lead's chance, reduced if its edits have no effect or have long been failing.
    pub fn priority(&self, is_for_model: bool) -> f32 {
        let influence = (self.with_other_values + 1) as f32 / (self.without_effect + 1) as f32 / USUAL_INFLUENCE;
        // Failed trials do not lower the priority of a step that uses the model.
        let fatigue = if is_for_model { 1.0 } else { 1.0 + self.tried as f32 / TRIALS_TO_HALVE };
        self.chance * influence.clamp(MIN_INFLUENCE, 1.0) / fatigue
    }
}

/// A candidate that waits its turn. Trials are ordered by their chances.
pub struct Trial {
    pub candidate: Candidate,
    /// The chance that this run of the candidate passes. It is less than the candidate's own after a timeout.
    pub chance: f32,
    /// The name of its proposer.
    pub origin: &'static str,
    /// Multiplies the timeout of its runs.
    pub timeout_factor: u32,
}

impl Trial {
    /// Returns the first run of a candidate, with the usual timeout.
    pub fn new(candidate: Candidate, origin: &'static str) -> Self {
        Self { chance: candidate.chance, candidate, origin, timeout_factor: 1 }
    }
}

impl Ord for Trial {
    fn cmp(&self, other: &Self) -> Ordering {
        self.chance.total_cmp(&other.chance)
    }
}

impl PartialOrd for Trial {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Trial {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Trial {}
