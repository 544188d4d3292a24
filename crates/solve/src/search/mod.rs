//! The one search. It works through the agenda until a patch passes that it can believe, or time is up.
//!
//! There are no phases. What a trial shows changes the chances: an experiment that passes raises its site,
//! and an edit that brings a test further becomes the base of a new stage. The first patch to pass does not
//! end the search while a likelier place is untried.

mod agenda;
mod deadline;
mod lead;
mod shortlist;

pub use deadline::Deadline;
pub use shortlist::Doubt;

use kinglet_lang::{Definition, line_end, line_start};
use kinglet_model::{Cancel, Model, ModelError};
use kinglet_runner::Failure;
use kinglet_workspace::WorkspaceError;
use std::rc::Rc;
use std::time::{Duration, Instant};
use tracing::debug;

use crate::Progress;
use crate::edit::{Edit, Patch, changed_words};
use crate::evidence::Clues;
use crate::locate::{Suspect, locate};
use crate::propose::{self, Candidate, Context, Estimate, Interruption, PhraseCache, Purpose};
use crate::site::{Finding, Site};
use crate::verify::{Attempt, Judgement, Screen, Verifier, discarded_name, only_removes};
use agenda::{Agenda, Step};
use lead::{Lead, Stage, Trial};
use shortlist::{Fix, Shortlist};

/// The chance that an edit which the error itself names is the fix.
const HINT: f32 = 0.3;
/// A build that works, and its tests, take far longer than one that stops at an error.
const HINT_PATIENCE: u32 = 100;
/// Most candidates that time out never end, but a test may take longer to pass than to fail.
const SECOND_CHANCE: f32 = 1.0 / 300.0;
const SECOND_CHANCE_PATIENCE: u32 = 8;
/// Further copies of the project are worth making once this many trials have not sufficed.
const WIDEN_AFTER: usize = 30;
/// How many candidates go into one build, in a language that can choose among them at run time.
const VARIANTS: usize = 48;
/// Multiplies a lead's chance when an edit there first makes a failing test pass.
const FINDING_BOOST: f32 = 2.0;
/// A site with this much of the chance leaves little room for a fault elsewhere.
const ONLY_SUSPECT: f32 = 0.7;
const MOST_FINDINGS: usize = 3;
/// Multiplies the chance of a function when the tests pass without a call of it.
const CALLEE_BOOST: f32 = 4.0;
/// Multiplies the chance of a definition at the stage after an edit to it.
const SAME_DEFINITION_BOOST: f32 = 8.0;
/// A later stage has the same suspects as the first, so only the likeliest are taken up again.
const LATER_SUSPECTS: usize = 12;
/// About how often a wrong edit brings a test further.
const HELPS_BY_ACCIDENT: f32 = 0.01;
/// A partial fix with less chance than this is not worth the user's time.
const PLAUSIBLE: f32 = 0.1;
/// Where more edits than this bring the tests equally far, they do so by accident.
const MOST_ALIKE_STAGES: usize = 4;
/// Once a patch passes, rivals are sought down to this fraction of its merit: at its own and at less
/// likely places, at likelier ones, and anywhere if it only removes code.
const RIVAL_FLOOR: f32 = 1.0 / 4.0;
const LIKELIER_PLACE_FLOOR: f32 = 1.0 / 10.0;
const REMOVAL_FLOOR: f32 = 1.0 / 20.0;
/// How long rivals are sought at the patch's own place, and elsewhere.
const OWN_RIVAL_TIME: Duration = Duration::from_millis(1500);
const RIVAL_TIME: Duration = Duration::from_secs(6);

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
    /// The name whose last use it takes away, which makes it an experiment.
    discards: Option<String>,
}

/// The state of one repair.
pub struct Search<'s, 'a, 'w> {
    pub verifier: &'s mut Verifier<'a, 'w>,
    pub on_progress: &'s mut dyn FnMut(Progress),
    /// Why the search went on without the model, if it had to.
    pub model_failure: Option<ModelError>,
    clues: &'s Clues,
    model: Option<&'s mut dyn Model>,
    agenda: Agenda,
    screen: Screen,
    phrases: PhraseCache,
    leads: Vec<Lead>,
    stages: Vec<Rc<Stage>>,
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
        let first = Stage { failures: verifier.chosen.clone(), chance: 1.0, ..Stage::default() };
        let mut search = Self {
            agenda: Agenda::new(verifier.usual_time),
            verifier,
            on_progress,
            model_failure: None,
            clues,
            model,
            screen: Screen::default(),
            phrases: PhraseCache::default(),
            leads: Vec::new(),
            stages: Vec::new(),
            batch: Vec::new(),
            shortlist: Shortlist::default(),
            has_widened: false,
        };
        search.open_stage(first);
        search
    }

    /// Adds a lead for each suspect of a stage, and for each edit that its errors suggest.
    fn open_stage(&mut self, stage: Stage) {
        let failing: Vec<_> = stage.failures.iter().map(|failure| failure.id.clone()).collect();
        let spectrum = self.verifier.coverage.spectrum(&failing);
        let evidence = Rc::new(stage.evidence(&self.verifier.harness.project, spectrum));
        let stage = Rc::new(stage);
        let mut suspects = locate(&evidence, self.clues);
        if let Some(last) = stage.last_lead {
            favour(&mut suspects, &self.leads[last].site);
        }
        for site in Site::all(&suspects, &evidence, self.clues) {
            let chance = stage.chance * site.chance;
            let is_same = |other: &Lead| other.site.is_definition(&site.source.path, &site.definition);
            let is_continuation = stage.last_lead.is_none_or(|last| is_same(&self.leads[last]));
            let is_unguarded = self.leads.iter().any(|other| other.is_unguarded && is_same(other));
            let mut lead = Lead::new(site, chance, stage.clone(), evidence.clone());
            lead.proposers = propose::proposers();
            lead.is_continuation = is_continuation;
            if is_unguarded {
                lead.set_unguarded();
            }
            self.leads.push(lead);
        }
        for (source, edit) in propose::hints(&evidence) {
            let lines = line_start(&source.text, edit.span.start)..line_end(&source.text, edit.span.end);
            let suspect = Suspect { source: source.clone(), definition: Definition::of_lines(lines), chance: 1.0 };
            let mut lead =
                Lead::new(Site::new(&suspect, &source.syntax()), stage.chance, stage.clone(), evidence.clone());
            let candidate = Candidate { edit, chance: HINT, purpose: Purpose::Guess };
            lead.waiting.push(Trial { candidate, origin: "hints", patience: HINT_PATIENCE });
            self.leads.push(lead);
        }
        self.stages.push(stage);
    }

    /// Returns when there is a fix to believe or nothing is left to try, and as cancelled when time is up.
    pub fn run(&mut self, deadline: &Deadline) -> Result<(), WorkspaceError> {
        let mut believed_since = None;
        loop {
            if deadline.cancel.is_cancelled() {
                return Err(WorkspaceError::Cancelled);
            }
            let believed = self.shortlist.believed(&self.leads);
            believed_since = believed.and(believed_since.or_else(|| Some(Instant::now())));
            let sought = believed_since.map_or(Duration::ZERO, |since: Instant| since.elapsed());
            let is_wanted = |lead: usize, estimate: Estimate| match believed {
                Some(fix) => {
                    let time = if lead == fix.lead && !fix.only_removes { OWN_RIVAL_TIME } else { RIVAL_TIME };
                    let chance_a_run = estimate.chance / estimate.runs;
                    sought < time && estimate.model_seconds == 0.0 && chance_a_run > self.rival_floor(fix, lead)
                }
                None => estimate.model_seconds == 0.0 || self.model.is_some(),
            };
            match self.agenda.next(&self.leads, is_wanted) {
                Some((Step::Try { lead }, _)) => self.queue_trial(lead, deadline)?,
                Some((Step::Propose { lead, proposer }, estimate)) => {
                    self.propose(lead, proposer, estimate, deadline)?
                }
                None if !self.batch.is_empty() => self.run_batch(&deadline.cancel)?,
                None if self.shortlist.needs_opinion(&self.leads) => self.ask_opinion(&deadline.cancel)?,
                None => return Ok(()),
            }
        }
    }

    /// The least chance that a step at `lead` must have to be worth taking, now that `fix` passes.
    fn rival_floor(&self, fix: &Fix, lead: usize) -> f32 {
        let fraction = if fix.only_removes {
            REMOVAL_FLOOR
        } else if self.leads[lead].chance * FINDING_BOOST > self.leads[fix.lead].chance && lead != fix.lead {
            LIKELIER_PLACE_FLOOR
        } else {
            RIVAL_FLOOR
        };
        fix.merit.exp() * fraction
    }

    /// Reports progress. A lead whose file the tests do not load is given up, and false is returned.
    fn visit(&mut self, lead: usize, deadline: &Deadline) -> Result<bool, WorkspaceError> {
        let Lead { site, evidence, .. } = &self.leads[lead];
        let path = &site.source.path;
        if !self.verifier.loads(path, evidence.spectrum.ran(path), &deadline.cancel)? {
            self.leads[lead].chance = 0.0;
            return Ok(false);
        }
        let progress = Progress::Searching { suspect: site.name(), tried: self.tried(), left: deadline.left() };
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
        } else if needs_model && self.shortlist.needs_opinion(&self.leads) {
            return self.ask_opinion(&deadline.cancel);
        } else if !self.visit(index, deadline)? {
            return Ok(());
        }
        if let Some(model) = self.model.as_mut().filter(|_| needs_model) {
            // It may still be loading, which says nothing of its pace.
            model.scorer();
        }
        let Lead { site, stage, evidence, proposers, waiting, .. } = &mut self.leads[index];
        let mut context = Context {
            evidence,
            clues: self.clues,
            base: &stage.patch,
            last_change: stage.last_change.as_ref(),
            phrases: &mut self.phrases,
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
        let is_other_stage =
            |(first, _): &(Pending, Attempt)| !Rc::ptr_eq(&self.leads[first.lead].stage, &self.leads[index].stage);
        if self.batch.first().is_some_and(is_other_stage) {
            return self.run_batch(&deadline.cancel);
        } else if !self.visit(index, deadline)? {
            return Ok(());
        }
        let Lead { site, stage, evidence, waiting, .. } = &mut self.leads[index];
        let Some(mut trial) = waiting.pop() else { return Ok(()) };
        trial.candidate.edit = site.in_its_style(trial.candidate.edit);
        let edit = trial.candidate.edit.clone();
        let project = &self.verifier.harness.project;
        let Ok(patch) = self.screen.admit((site, &edit), trial.patience, &stage.patch, evidence, project) else {
            return Ok(());
        };
        let discards = discarded_name(site, &edit, evidence, project);
        let counts_any_change = trial.candidate.purpose == Purpose::Answer;
        let attempt = Attempt { source: site.source.clone(), edit, patch, counts_any_change, patience: trial.patience };
        let has_variants = site.source.language.dialect().switch().is_some() && trial.patience == 1;
        self.batch.push((Pending { lead: index, trial, discards }, attempt));
        if self.batch.len() >= if has_variants { VARIANTS } else { self.verifier.harness.tester.width() } {
            self.run_batch(&deadline.cancel)?;
        }
        Ok(())
    }

    fn run_batch(&mut self, cancel: &Cancel) -> Result<(), WorkspaceError> {
        if self.tried() >= WIDEN_AFTER && !std::mem::replace(&mut self.has_widened, true) {
            self.verifier.widen(cancel)?;
        }
        let (pending, attempts): (Vec<_>, Vec<_>) = std::mem::take(&mut self.batch).into_iter().unzip();
        let stage = self.leads[pending[0].lead].stage.clone();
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
        self.shortlist.rank(&mut self.leads, self.verifier, cancel)?;
        self.shortlist.log(&self.leads);
        Ok(())
    }

    fn ask_opinion(&mut self, cancel: &Cancel) -> Result<(), WorkspaceError> {
        self.shortlist.weigh(&self.leads, self.model.as_mut().and_then(|model| model.scorer()), cancel);
        self.rank(cancel)
    }

    /// Acts on what came of one trial.
    fn learn(&mut self, Pending { lead: index, trial, discards }: Pending, patch: Patch, judgement: Judgement) {
        let lead = &mut self.leads[index];
        lead.tried += 1;
        let Candidate { edit, purpose, chance } = &trial.candidate;
        let is_experiment = matches!(purpose, Purpose::Experiment(_)) || discards.is_some();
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
            Judgement::BreaksOthers => self.note_finding(index, &trial.candidate),
            Judgement::Holds(failures) if is_experiment => {
                let helps = failures.len() < lead.stage.failures.len();
                if failures.is_empty() {
                    lead.untested.push(edit.span.clone());
                }
                if failures.is_empty() && discards.is_some() && only_removes(&lead.site, edit) {
                    self.mark_unguarded(index);
                }
                if helps {
                    self.note_finding(index, &trial.candidate);
                }
            }
            Judgement::Holds(failures) if failures.is_empty() => {
                self.shortlist.add(index, lead, &trial.candidate, patch);
                self.suspect_dropped_names(index, edit);
            }
            Judgement::Holds(failures) => self.build_on(index, &trial.candidate, patch, failures),
        }
    }

    /// What holds of a definition at one stage holds at all.
    fn mark_unguarded(&mut self, index: usize) {
        let Site { source, definition, .. } = &self.leads[index].site;
        let path = source.path.clone();
        let definition = definition.clone();
        let mut same: Vec<_> =
            self.leads.iter_mut().filter(|lead| lead.site.is_definition(&path, &definition)).collect();
        if same[0].site.chance < ONLY_SUSPECT {
            same.iter_mut().for_each(|lead| lead.set_unguarded());
        }
    }

    /// An edit that makes a failing test pass shows where the fault is, even if it is no fix.
    fn note_finding(&mut self, index: usize, Candidate { edit, purpose, .. }: &Candidate) {
        self.suspect_dropped_names(index, edit);
        let Lead { site, chance, .. } = &mut self.leads[index];
        let statement = site.anatomy.statement_at(edit.span.start);
        let is_known = site.findings.iter().any(|it| site.anatomy.statement_at(it.span.start) == statement);
        if is_known || site.findings.len() >= MOST_FINDINGS {
            return;
        }
        // A crash goes away if any of its callers is switched off, which says nothing against them.
        if site.findings.is_empty() && site.depth <= Some(1) {
            *chance *= FINDING_BOOST;
        }
        let description = match purpose {
            Purpose::Experiment(description) => description.clone(),
            Purpose::Guess | Purpose::Answer => propose::describe(site, edit),
        };
        site.findings.push(Finding { span: edit.span.clone(), description });
    }

    /// That the tests pass without a call or a lookup may only show that the function or the table is faulty.
    fn suspect_dropped_names(&mut self, index: usize, edit: &Edit) {
        let old = self.leads[index].site.code(&edit.span).to_owned();
        let (dropped, _) = changed_words(&old, &edit.text);
        let stage = self.leads[index].stage.clone();
        for lead in self.leads.iter_mut().filter(|lead| Rc::ptr_eq(&lead.stage, &stage)) {
            if dropped.contains(&lead.site.definition.name.as_str()) && lead.chance > 0.0 {
                lead.chance = lead.chance.max(lead.site.chance * CALLEE_BOOST * stage.chance);
            }
        }
    }

    /// Opens a stage on an edit that fixes some tests, or brings one further.
    fn build_on(&mut self, index: usize, candidate: &Candidate, patch: Patch, failures: Vec<Failure>) {
        let lead = &self.leads[index];
        let is_alike = |other: &&Rc<Stage>| other.last_lead.is_some() && other.is_as_far_as(&failures);
        let alike = self.stages.iter().filter(is_alike).count();
        if alike >= MOST_ALIKE_STAGES {
            return;
        }
        let prior = shortlist::prior(lead, candidate).exp();
        // Among many failing tests, some will pass for any edit.
        let helped = (lead.stage.failures.len() - failures.len()).max(1) as f32 / lead.stage.failures.len() as f32;
        let chance = prior / (prior + HELPS_BY_ACCIDENT) * helped.sqrt() / (1 + alike) as f32;
        let stage = Stage {
            patch,
            failures,
            last_change: Some((lead.site.own_code().to_owned(), lead.site.edited(&candidate.edit))),
            chance,
            last_lead: Some(index),
        };
        self.open_stage(stage);
    }

    /// Takes the best of the patches that make every chosen test pass. Time may be up, so `cancel` is the user's.
    pub fn take_fix(&mut self, cancel: &Cancel) -> Result<Option<Choice>, WorkspaceError> {
        self.rank(cancel)?;
        let best = self.shortlist.take_best(&self.leads);
        Ok(best.map(|(fix, doubt, rivals)| Choice { patch: fix.patch, unfixed: Vec::new(), doubt, rivals }))
    }

    /// Of the patches that fix the most tests but not all, the first found, which was the likeliest.
    pub fn best_partial_fix(&self) -> Option<Choice> {
        let plausible = self.stages.iter().filter(|stage| stage.chance > PLAUSIBLE);
        let helpful = plausible.filter(|stage| stage.failures.len() < self.verifier.chosen.len());
        let stage = helpful.min_by_key(|stage| stage.failures.len())?;
        Some(Choice { patch: stage.patch.clone(), unfixed: stage.failures.clone(), doubt: None, rivals: 0 })
    }

    /// How many candidates have been tested.
    pub fn tried(&self) -> usize {
        self.leads.iter().map(|lead| lead.tried).sum()
    }

    /// The sites of the unchanged project, likeliest first by all that the search has learned.
    pub fn sites(&self) -> Vec<&Site> {
        let mut leads: Vec<_> =
            self.leads.iter().filter(|lead| lead.stage.last_lead.is_none() && lead.chance > 0.0).collect();
        leads.sort_by(|a, b| b.chance.total_cmp(&a.chance));
        leads.into_iter().map(|lead| &lead.site).collect()
    }
}

/// What is left of a fault is most often beside the part that has been mended.
fn favour(suspects: &mut Vec<Suspect>, edited: &Site) {
    for suspect in suspects.iter_mut() {
        if edited.is_definition(&suspect.source.path, &suspect.definition) {
            suspect.chance *= SAME_DEFINITION_BOOST;
        }
    }
    suspects.sort_by(|a, b| b.chance.total_cmp(&a.chance));
    suspects.truncate(LATER_SUSPECTS);
    let total: f32 = suspects.iter().map(|suspect| suspect.chance).sum();
    for suspect in suspects {
        suspect.chance /= total;
    }
}
