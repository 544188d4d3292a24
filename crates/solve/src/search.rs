//! The search: works through the agenda until a candidate passes or time is up.

use kinglet_index::{Syntax, line_end, line_start};
use kinglet_model::{Cancel, Model, ModelError};
use kinglet_workspace::runner::TestId;
use kinglet_workspace::{ProjectPath, WorkspaceError};
use std::collections::HashSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::agenda::{Agenda, Cost, Next, Step, Trial};
use crate::deadline::Deadline;
use crate::judge::{Judge, Verdict};
use crate::locate::{Leads, locate};
use crate::patch::{Edit, Patch};
use crate::project::Project;
use crate::propose::forks::{self, RankedFork};
use crate::propose::{Candidate, mutations, rewrites};
use crate::site::Site;
use crate::{Outcome, Progress, Proposal, RepairError, guard, merit};

const FORKS_AT_ONCE: usize = 16;
/// What the model's steps cost on a small CPU.
const SECONDS_PER_BYTE_READ: f32 = 0.003;
const SECONDS_PER_BYTE_WRITTEN: f32 = 0.01;
const SECONDS_PER_FORK: f32 = 0.12;
const MUTATING: Cost = Cost { model_seconds: 0.0, trials: 1.0 };
const BRANCHING: Cost = Cost { model_seconds: FORKS_AT_ONCE as f32 * SECONDS_PER_FORK, trials: FORKS_AT_ONCE as f32 };
const TRIALS_AFTER_SCORING: f32 = 24.0;
const TRIALS_AFTER_REWRITE: f32 = 2.0;
const MOST_REWRITES: u32 = 200;
/// The first patch to pass is often not the best, so its site gets this much more testing.
const RIVAL_TIME: Duration = Duration::from_millis(2500);
/// One that only removes code may hide the fault, so the whole search goes on for this long.
const DOUBT_TIME: Duration = Duration::from_secs(15);
const RIVAL_TRIALS: usize = 40;
const RIVALS_SCORED: usize = 4;
const SECOND_CHANCE_PATIENCE: u32 = 8;

/// A patch, and the chosen tests that it makes pass.
#[derive(Clone, Default)]
pub struct Passing {
    pub patch: Patch,
    pub fixed: Vec<TestId>,
}

/// A site, on top of the edits that led to it.
struct Lead {
    site: Site,
    base: Rc<Passing>,
    errors: Option<usize>,
    /// Those not yet branched, best last.
    forks: Vec<RankedFork>,
    tried: usize,
}

pub struct Search<'s, 'a, 'w> {
    pub judge: &'s mut Judge<'a, 'w>,
    pub on_progress: &'s mut dyn FnMut(Progress),
    project: &'s Project,
    known: &'s Leads,
    model: &'s mut dyn Model,
    model_failure: Option<ModelError>,
    leads: Vec<Lead>,
    agenda: Agenda,
    tests: String,
    /// Syntax trees that have been tested, by file and by the edits to other files.
    seen: HashSet<(ProjectPath, u64, Patch)>,
    fixes: Vec<(Trial, Passing)>,
    partial_fixes: Vec<Rc<Passing>>,
}

impl<'s, 'a, 'w> Search<'s, 'a, 'w> {
    pub fn new(
        judge: &'s mut Judge<'a, 'w>,
        project: &'s Project,
        known: &'s Leads,
        model: &'s mut dyn Model,
        on_progress: &'s mut dyn FnMut(Progress),
    ) -> Self {
        let mut search = Self {
            agenda: Agenda::new(judge.usual_time),
            judge,
            on_progress,
            project,
            known,
            model,
            model_failure: None,
            leads: Vec::new(),
            tests: String::new(),
            seen: HashSet::new(),
            fixes: Vec::new(),
            partial_fixes: Vec::new(),
        };
        search.add_leads(Rc::default(), 1.0);
        search
    }

    fn add_leads(&mut self, base: Rc<Passing>, chance: f32) {
        let failing: Vec<_> =
            self.judge.chosen.iter().filter(|failure| !base.fixed.contains(&failure.id)).cloned().collect();
        let located = locate(&self.project.sources(&base.patch), &failing, self.known);
        for mut site in located.suspects.iter().flat_map(|suspect| Site::cut(suspect, &located.evidence)) {
            site.chance *= chance;
            let (index, passage) = (self.leads.len(), &site.passage);
            let reading = (passage.prefill.len() + passage.text.len()) as f32 * SECONDS_PER_BYTE_READ;
            self.agenda.add_step(index, Step::Mutate, site.chance, MUTATING);
            let scoring = Cost { model_seconds: reading + 1.0, trials: TRIALS_AFTER_SCORING };
            self.agenda.add_step(index, Step::Score, site.chance * forks::BRANCH, scoring);
            self.leads.push(Lead { site, base: base.clone(), errors: None, forks: Vec::new(), tried: 0 });
        }
        if self.tests.is_empty() {
            self.tests = located.tests;
        }
    }

    /// Returns when there is a fix or nothing is left to try, and as cancelled when time is up.
    pub fn run(&mut self, deadline: &Deadline) -> Result<(), RepairError> {
        let mut first_fix = None;
        loop {
            if let Some((trial, _)) = self.fixes.last() {
                let site = &self.leads[trial.site].site;
                let is_doubtful = guard::only_removes(&site.passage.text, &site.edited(&trial.edit));
                if !is_doubtful || first_fix.get_or_insert_with(Instant::now).elapsed() > DOUBT_TIME {
                    return self.look_for_rivals(trial.site, deadline);
                }
            }
            match self.agenda.next() {
                Some(Next::Try(trial, chance)) => self.try_edit(trial, chance, deadline)?,
                Some(Next::Take(lead, step, cost)) => self.take(lead, step, Some(cost), deadline)?,
                None => return Ok(()),
            }
        }
    }

    fn look_for_rivals(&mut self, lead: usize, deadline: &Deadline) -> Result<(), RepairError> {
        if self.leads[lead].site.scores.is_empty() {
            self.take(lead, Step::Score, None, deadline)?;
            self.take(lead, Step::Branch, None, deadline)?;
        }
        let (started, enough) = (Instant::now(), self.leads[lead].tried + RIVAL_TRIALS);
        while started.elapsed() < RIVAL_TIME
            && self.leads[lead].tried < enough
            && let Some((trial, chance)) = self.agenda.next_trial_at(lead)
        {
            self.try_edit(trial, chance, deadline)?;
        }
        Ok(())
    }

    /// Also the place where cancellation is noticed, and where files that do not matter drop out.
    fn visit(&mut self, lead: usize, deadline: &Deadline) -> Result<bool, RepairError> {
        if deadline.cancel.is_cancelled() {
            return Err(WorkspaceError::Cancelled.into());
        }
        let site = &self.leads[lead].site;
        let loaded = self.judge.loads(self.project, &site.source.path, &deadline.cancel)?;
        if loaded {
            let progress =
                Progress::Searching { suspect: site.name.clone(), tried: self.tried(), left: deadline.left() };
            (self.on_progress)(progress);
        }
        Ok(loaded)
    }

    fn take(&mut self, lead: usize, step: Step, cost: Option<Cost>, deadline: &Deadline) -> Result<(), RepairError> {
        if (step != Step::Mutate && self.model_failure.is_some()) || !self.visit(lead, deadline)? {
            return Ok(());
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
            Err(error) => self.model_failure = Some(error),
        }
        Ok(())
    }

    /// Takes a step, and puts the one that follows it on the agenda.
    fn propose(&mut self, index: usize, step: Step, cancel: &Cancel) -> Result<Vec<Candidate>, ModelError> {
        let Lead { site, forks, .. } = &mut self.leads[index];
        let can_branch = self.model.info().can_branch;
        let mut plan_rewrite = |site: &Site, attempt: u32| {
            let model_seconds = 1.0 + site.span.len() as f32 * SECONDS_PER_BYTE_WRITTEN / 2.0;
            let cost = Cost { model_seconds, trials: TRIALS_AFTER_REWRITE };
            self.agenda.add_step(index, Step::Rewrite { attempt }, site.chance * rewrites::chance(attempt), cost);
        };
        let candidates = match step {
            Step::Mutate => return Ok(mutations::mutations(site)),
            Step::Rewrite { attempt } => {
                let candidates = rewrites::rewrite(self.model, site, attempt, cancel)?;
                if attempt < MOST_REWRITES {
                    plan_rewrite(site, attempt + 1);
                }
                return Ok(candidates);
            }
            Step::Score if !site.scores.is_empty() => return Ok(Vec::new()),
            Step::Score => {
                plan_rewrite(site, 0);
                let Some(scorer) = self.model.scorer() else { return Ok(Vec::new()) };
                site.set_scores(scorer.score(&site.passage, cancel)?);
                *forks = forks::rank(site);
                forks.reverse();
                // Mutations again, now ranked by where the model was surprised.
                forks.iter().flat_map(|fork| fork.swaps(site)).chain(mutations::mutations(site)).collect()
            }
            Step::Branch => {
                let batch = forks.split_off(forks.len().saturating_sub(FORKS_AT_ONCE));
                let Some(scorer) = self.model.scorer().filter(|_| can_branch && !batch.is_empty()) else {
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
        let invents = guard::invents_a_name(&new_lines, &text[lines], &self.project.names);
        self.agenda.add_trial(
            Trial { site: lead, edit, patience: 1 },
            site.chance * chance * if invents { 0.05 } else { 1.0 },
        );
    }

    /// The patch that `trial` makes, unless it is broken, a repeat or a cheat.
    fn screen(&mut self, trial: &Trial) -> Option<Patch> {
        let Lead { site, base, errors, .. } = &mut self.leads[trial.site];
        let (path, language) = (&site.source.path, site.source.language);
        let mut patch = base.patch.clone();
        patch.remove(path);
        let errors = *errors.get_or_insert_with(|| {
            let syntax = Syntax::parse(language, site.text());
            self.seen.insert((path.clone(), syntax.fingerprint(), patch.clone()));
            syntax.errors()
        });
        let text = trial.edit.apply(site.text())?;
        let syntax = Syntax::parse(language, &text);
        let is_new = self.seen.insert((path.clone(), syntax.fingerprint(), patch.clone())) || trial.patience > 1;
        let is_honest = || {
            let (old, new) = (&site.passage.text, site.edited(&trial.edit));
            !guard::games_the_tests(old, &new, site.text(), &self.tests) && !guard::drops_a_block(old, &new)
        };
        (is_new && syntax.errors() <= errors && is_honest()).then(|| {
            patch.insert(path.clone(), text.clone());
            patch
        })
    }

    fn try_edit(&mut self, trial: Trial, chance: f32, deadline: &Deadline) -> Result<(), RepairError> {
        let patch = if self.visit(trial.site, deadline)? { self.screen(&trial) } else { None };
        let Some((changes, patch)) = patch.and_then(|patch| Some((self.project.changes(&patch)?, patch))) else {
            return Ok(());
        };
        let (lead, started) = (&mut self.leads[trial.site], Instant::now());
        let verdict = self.judge.try_candidate(&changes, &lead.base.fixed, trial.patience, &deadline.cancel)?;
        lead.tried += 1;
        self.agenda.trial_took(started.elapsed());
        match verdict {
            Verdict::Fixes(fixed) if fixed.len() == self.judge.chosen.len() => {
                self.fixes.push((trial, Passing { patch, fixed }))
            }
            Verdict::Fixes(fixed) => {
                let share = fixed.len() as f32 / self.judge.chosen.len() as f32;
                let base = Rc::new(Passing { patch, fixed });
                self.partial_fixes.push(base.clone());
                // Where many edits mend some tests, they do so by accident.
                let alike = self.partial_fixes.iter().filter(|other| other.fixed.len() >= base.fixed.len()).count();
                if alike <= 3 {
                    self.add_leads(base, 0.4 * share / (alike * alike) as f32);
                }
            }
            // Most never end, but a test may take longer to pass than to fail.
            Verdict::TimedOut if trial.patience == 1 => {
                self.agenda.add_trial(Trial { patience: SECOND_CHANCE_PATIENCE, ..trial }, chance / 300.0);
            }
            Verdict::TimedOut | Verdict::Rejected => {}
        }
        Ok(())
    }

    /// The patches that make every chosen test pass, best first.
    pub fn take_fixes(&mut self, cancel: &Cancel) -> Vec<Passing> {
        let fixes = std::mem::take(&mut self.fixes).into_iter();
        let mut fixes: Vec<_> =
            fixes.map(|(trial, fix)| (merit::size(&self.leads[trial.site].site, &trial.edit), trial, fix)).collect();
        fixes.sort_by(|a, b| a.0.total_cmp(&b.0));
        let finalists = fixes.len().min(RIVALS_SCORED);
        if let Some(scorer) = self.model.scorer().filter(|_| finalists > 1 && self.model_failure.is_none()) {
            let mut gain = |trial: &Trial| merit::gain(scorer, &self.leads[trial.site].site, &trial.edit, cancel);
            // Without the model's opinion, size alone decides.
            if let Ok(gains) = fixes[..finalists].iter().map(|(_, trial, _)| gain(trial)).collect::<Result<Vec<_>, _>>()
            {
                fixes.iter_mut().zip(gains).for_each(|(fix, gain)| fix.0 -= gain);
                fixes[..finalists].sort_by(|a, b| a.0.total_cmp(&b.0));
            }
        }
        fixes.into_iter().map(|(_, _, fix)| fix).collect()
    }

    /// Of those that fix the most, the first found, which was the likeliest.
    pub fn best_partial_fix(&self) -> Option<Passing> {
        self.partial_fixes.iter().rev().max_by_key(|fix| fix.fixed.len()).map(|fix| Passing::clone(fix))
    }

    fn tried(&self) -> usize {
        self.leads.iter().map(|lead| lead.tried).sum()
    }

    pub fn into_outcome(self, proposal: Option<Proposal>) -> Outcome {
        let mut named = HashSet::new();
        let names = self.leads.iter().filter(|lead| lead.tried > 0).map(|lead| lead.site.name.clone());
        let suspects = names.filter(|name| named.insert(name.clone())).collect();
        Outcome { proposal, tried: self.tried(), suspects, model_failure: self.model_failure }
    }
}
