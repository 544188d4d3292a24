//! The one search. It works through the agenda until a patch passes that it can believe, or time is up.
//!
//! There are no phases. What a trial shows changes the chances: an experiment that passes raises its site,
//! and an edit that brings a test further becomes the base of a new stage. The first patch to pass does not
//! end the search while a likelier place is untried.

mod agenda;
mod deadline;
mod lead;
mod leads;
mod shortlist;

pub use deadline::Deadline;
pub use shortlist::Doubt;

use kinglet_model::{Cancel, Model, ModelError};
use kinglet_runner::Failure;
use kinglet_workspace::WorkspaceError;
use std::rc::Rc;
use std::time::{Duration, Instant};
use tracing::debug;

use crate::Progress;
use crate::edit::Patch;
use crate::evidence::Clues;
use crate::propose::{Candidate, Context, Estimate, Interruption, PhraseCache, Purpose};
use crate::verify::{Attempt, Judgement, Screen, Verifier, discards_work};
use agenda::{Agenda, Step};
use lead::{Lead, Stage, Trial};
use leads::Leads;
use shortlist::{Fix, Shortlist};

/// Most candidates that time out never end, but a test may take longer to pass than to fail.
const SECOND_CHANCE: f32 = 1.0 / 300.0;
const SECOND_CHANCE_PATIENCE: u32 = 8;
/// Further copies of the project are worth making once this many trials have not sufficed.
const WIDEN_AFTER: usize = 30;
/// How many candidates go into one build, in a language that can choose among them at run time.
const VARIANTS: usize = 48;
/// Once a patch passes, rivals are sought down to this fraction of its merit: at less likely places,
/// at its own and at likelier ones, and anywhere if it only removes code.
const RIVAL_FLOOR: f32 = 1.0 / 4.0;
const LIKELIER_PLACE_FLOOR: f32 = 1.0 / 10.0;
const REMOVAL_FLOOR: f32 = 1.0 / 20.0;
/// How long rivals are sought for a patch of ordinary merit. At its own place, it is half of that.
const RIVAL_TIME: Duration = Duration::from_secs(3);
const ORDINARY_MERIT: f32 = -6.0;
/// Multiplies that time for each nat by which a patch falls short of that merit.
const WARINESS: f32 = 1.7;

/// A patch that the search puts forward, for the whole suite to confirm.
pub struct Choice {
    pub patch: Patch,
    /// The chosen tests that it leaves failing.
    pub unfixed: Vec<Failure>,
    pub doubt: Option<Doubt>,
    /// How many other patches pass.
    pub rivals: usize,
}

/// A trial that has passed the screen, and waits for others to run beside it.
struct Pending {
    lead: usize,
    trial: Trial,
    /// Whether it takes away the last use of some name, which makes it an experiment.
    discards_work: bool,
}

/// The state of one repair.
pub struct Search<'s, 'a, 'w> {
    pub verifier: &'s mut Verifier<'a, 'w>,
    pub on_progress: &'s mut dyn FnMut(Progress),
    /// Why the search went on without the model, if it had to.
    pub model_failure: Option<ModelError>,
    pub leads: Leads,
    clues: &'s Clues,
    model: Option<&'s mut dyn Model>,
    agenda: Agenda,
    screen: Screen,
    phrases: PhraseCache,
    batch: Vec<(Pending, Attempt)>,
    shortlist: Shortlist,
    has_widened: bool,
}

impl<'s, 'a, 'w> Search<'s, 'a, 'w> {
    pub fn new(
        verifier: &'s mut Verifier<'a, 'w>,
        clues: &'s Clues,
        model: Option<&'s mut dyn Model>,
        on_progress: &'s mut dyn FnMut(Progress),
    ) -> Self {
        // A model that is still loading has not told its name.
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
            screen: Screen::default(),
            phrases: PhraseCache::default(),
            leads,
            batch: Vec::new(),
            shortlist: Shortlist::default(),
            has_widened: false,
        }
    }

    /// Returns when there is a fix to believe or nothing is left to try, and as cancelled when time is up.
    pub fn run(&mut self, deadline: &Deadline) -> Result<(), WorkspaceError> {
        let mut believed_since = None;
        loop {
            if deadline.cancel.is_cancelled() {
                return Err(WorkspaceError::Cancelled);
            }
            let believed = self.shortlist.believed(&self.leads.all);
            believed_since = believed.and(believed_since.or_else(|| Some(Instant::now())));
            let sought = believed_since.map_or(Duration::ZERO, |since: Instant| since.elapsed());
            let is_wanted = |lead: usize, estimate: Estimate| match believed {
                Some(fix) => {
                    let share = if lead == fix.lead && !fix.only_removes { 0.5 } else { 1.0 };
                    let time = RIVAL_TIME.mul_f32(share * wariness(fix));
                    let chance_a_run = estimate.chance / estimate.runs;
                    sought < time && estimate.model_seconds == 0.0 && chance_a_run > self.rival_floor(fix, lead)
                }
                None => estimate.model_seconds == 0.0 || self.model.is_some(),
            };
            match self.agenda.next(&self.leads.all, is_wanted) {
                Some((Step::Try { lead }, _)) => self.queue_trial(lead, deadline)?,
                Some((Step::Propose { lead, proposer }, estimate)) => {
                    self.propose(lead, proposer, estimate, deadline)?
                }
                None if !self.batch.is_empty() => self.run_batch(&deadline.cancel)?,
                None if self.shortlist.needs_opinion(&self.leads.all) => self.ask_opinion(&deadline.cancel)?,
                None => return Ok(()),
            }
        }
    }

    /// The least chance that a step at `lead` must have to be worth taking, now that `fix` passes.
    fn rival_floor(&self, fix: &Fix, lead: usize) -> f32 {
        let fraction = if fix.only_removes {
            REMOVAL_FLOOR
        } else if self.leads.all[lead].site.chance >= self.leads.all[fix.lead].site.chance {
            LIKELIER_PLACE_FLOOR
        } else {
            RIVAL_FLOOR
        };
        fix.merit.exp() * fraction / wariness(fix).sqrt()
    }

    /// Reports progress. A lead whose file the tests do not load is given up, and false is returned.
    fn visit(&mut self, lead: usize, deadline: &Deadline) -> Result<bool, WorkspaceError> {
        let Lead { site, evidence, .. } = &self.leads.all[lead];
        let path = &site.source.path;
        if !self.verifier.loads(path, evidence.spectrum.ran(path), &deadline.cancel)? {
            self.leads.all[lead].chance = 0.0;
            return Ok(false);
        }
        let progress = Progress::Searching { suspect: site.name(), tried: self.leads.tried(), left: deadline.left() };
        (self.on_progress)(progress);
        Ok(true)
    }

    fn propose(
        &mut self,
        index: usize,
        proposer: usize,
        estimate: Estimate,
        deadline: &Deadline,
    ) -> Result<(), WorkspaceError> {
        let needs_model = estimate.model_seconds > 0.0;
        // What waits may be the fix, and costs less to find out about.
        if needs_model && !self.batch.is_empty() {
            return self.run_batch(&deadline.cancel);
        } else if needs_model && self.shortlist.needs_opinion(&self.leads.all) {
            return self.ask_opinion(&deadline.cancel);
        } else if needs_model && !self.visit(index, deadline)? {
            return Ok(());
        }
        if let Some(model) = self.model.as_mut().filter(|_| needs_model) {
            // It may still be loading, which says nothing of its pace.
            model.scorer();
        }
        let Lead { site, stage, evidence, proposers, waiting, .. } = &mut self.leads.all[index];
        let mut context = Context {
            evidence,
            clues: self.clues,
            base: &stage.patch,
            last_change: stage.last_change.as_ref(),
            phrases: &self.phrases,
            verifier: self.verifier,
            model: self.model.as_deref_mut().map(|model| model as &mut dyn Model),
            cancel: &deadline.cancel,
        };
        let origin = proposers[proposer].name();
        let started = Instant::now();
        match proposers[proposer].propose(site, &mut context) {
            Ok(candidates) => {
                debug!(origin, site = site.name(), candidates = candidates.len(), took = ?started.elapsed(), "proposed");
                if needs_model && !candidates.is_empty() {
                    self.agenda.model_took(started.elapsed(), estimate);
                }
                waiting.extend(candidates.into_iter().map(|candidate| Trial { candidate, origin, patience: 1 }));
            }
            Err(Interruption::Workspace(error)) => return Err(error),
            Err(Interruption::Model(ModelError::Cancelled)) => return Err(WorkspaceError::Cancelled),
            // This site is too much for the model; others may not be.
            Err(Interruption::Model(ModelError::Overflow { .. } | ModelError::Unsupported { .. })) => {
                proposers.swap_remove(proposer);
            }
            Err(Interruption::Model(error)) => {
                self.model = None;
                self.model_failure = Some(error);
            }
        }
        Ok(())
    }

    /// Screens a lead's likeliest candidate, and runs the batch once it is full.
    fn queue_trial(&mut self, index: usize, deadline: &Deadline) -> Result<(), WorkspaceError> {
        let is_other_stage = |(first, _): &(Pending, Attempt)| {
            !Rc::ptr_eq(&self.leads.all[first.lead].stage, &self.leads.all[index].stage)
        };
        if self.batch.first().is_some_and(is_other_stage) {
            return self.run_batch(&deadline.cancel);
        } else if !self.visit(index, deadline)? {
            return Ok(());
        }
        let Lead { site, stage, evidence, waiting, .. } = &mut self.leads.all[index];
        let Some(mut trial) = waiting.pop() else { return Ok(()) };
        trial.candidate.edit = site.in_its_style(trial.candidate.edit);
        let edit = trial.candidate.edit.clone();
        let project = &self.verifier.harness.project;
        let run_as = (matches!(trial.candidate.purpose, Purpose::Experiment(_)), trial.patience);
        let Ok(patch) = self.screen.admit((site, &edit), run_as, &stage.patch, evidence, project) else {
            return Ok(());
        };
        let discards_work = discards_work(site, &edit, evidence, project);
        let counts_any_change = trial.candidate.purpose == Purpose::Answer;
        let attempt = Attempt { source: site.source.clone(), edit, patch, counts_any_change, patience: trial.patience };
        let has_variants = site.source.language.dialect().switch().is_some() && trial.patience == 1;
        self.batch.push((Pending { lead: index, trial, discards_work }, attempt));
        if self.batch.len() >= if has_variants { VARIANTS } else { self.verifier.harness.tester.width() } {
            self.run_batch(&deadline.cancel)?;
        }
        Ok(())
    }

    fn run_batch(&mut self, cancel: &Cancel) -> Result<(), WorkspaceError> {
        if self.leads.tried() >= WIDEN_AFTER && !std::mem::replace(&mut self.has_widened, true) {
            self.verifier.widen(cancel)?;
        }
        let (pending, attempts): (Vec<_>, Vec<_>) = std::mem::take(&mut self.batch).into_iter().unzip();
        let stage = self.leads.all[pending[0].lead].stage.clone();
        let started = Instant::now();
        let judgements = self.verifier.judge(&stage.patch, &stage.failures, &attempts, cancel)?;
        if judgements.iter().all(|judgement| matches!(judgement, Judgement::Fails(_))) || attempts.len() >= VARIANTS {
            self.agenda.runs_took(attempts.len(), started.elapsed());
        }
        let has_news =
            judgements.iter().any(|judgement| matches!(judgement, Judgement::Holds(left) if left.is_empty()));
        for ((pending, attempt), judgement) in pending.into_iter().zip(attempts).zip(judgements) {
            self.learn(pending, attempt.patch, judgement);
        }
        if has_news { self.rank(cancel) } else { Ok(()) }
    }

    fn rank(&mut self, cancel: &Cancel) -> Result<(), WorkspaceError> {
        self.shortlist.rank(&mut self.leads.all, self.verifier, cancel)?;
        self.shortlist.log(&self.leads.all);
        Ok(())
    }

    fn ask_opinion(&mut self, cancel: &Cancel) -> Result<(), WorkspaceError> {
        self.shortlist.weigh(&self.leads.all, self.model.as_mut().and_then(|model| model.scorer()), cancel);
        self.rank(cancel)
    }

    /// Acts on what came of one trial.
    fn learn(&mut self, Pending { lead: index, trial, discards_work }: Pending, patch: Patch, judgement: Judgement) {
        let lead = &mut self.leads.all[index];
        lead.tried += 1;
        let Candidate { edit, purpose, chance } = &trial.candidate;
        let is_experiment = matches!(purpose, Purpose::Experiment(_)) || discards_work;
        debug!(
            origin = trial.origin,
            site = lead.site.name(),
            chance = chance * lead.chance,
            is_experiment,
            old = lead.site.code(&edit.span),
            new = edit.text,
            "{}",
            judgement.name()
        );
        match judgement {
            Judgement::TimedOut if trial.patience == 1 && !is_experiment => {
                let candidate = Candidate { chance: chance * SECOND_CHANCE, ..trial.candidate };
                lead.waiting.push(Trial { candidate, patience: SECOND_CHANCE_PATIENCE, ..trial });
            }
            Judgement::TimedOut => {}
            Judgement::Fails(effect) => lead.note(effect),
            Judgement::BreaksOthers => self.leads.note_finding(index, &trial.candidate),
            Judgement::Holds(failures) if is_experiment => {
                self.leads.note_experiment(index, &trial.candidate, &failures, discards_work);
            }
            Judgement::Holds(failures) if failures.is_empty() => {
                self.shortlist.add(index, lead, &trial.candidate, patch);
                self.leads.suspect_dropped_names(index, edit);
            }
            Judgement::Holds(failures) => {
                if let Some(stage) = self.leads.next_stage(index, &trial.candidate, patch, failures) {
                    self.leads.open(stage, self.verifier, self.clues);
                }
            }
        }
    }

    /// Takes the best of the patches that make every chosen test pass. Time may be up, so `cancel` is the user's.
    pub fn take_fix(&mut self, cancel: &Cancel) -> Result<Option<Choice>, WorkspaceError> {
        self.rank(cancel)?;
        if self.shortlist.needs_opinion(&self.leads.all) {
            self.ask_opinion(cancel)?;
        }
        let best = self.shortlist.take_best(&self.leads.all);
        Ok(best.map(|(fix, doubt, rivals)| Choice { patch: fix.patch, unfixed: Vec::new(), doubt, rivals }))
    }

    /// The plausible patch that fixes the most tests, though not all.
    pub fn best_partial_fix(&self) -> Option<Choice> {
        let stage = self.leads.furthest_stage().filter(|stage| stage.failures.len() < self.verifier.chosen.len())?;
        Some(Choice { patch: stage.patch.clone(), unfixed: stage.failures.clone(), doubt: None, rivals: 0 })
    }
}

/// The less likely a patch was, the likelier it is to pass by accident, and the more a rival is worth.
fn wariness(fix: &Fix) -> f32 {
    WARINESS.powf((ORDINARY_MERIT - fix.merit).max(0.0))
}
