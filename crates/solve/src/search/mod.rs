//! The search: works through the agenda until a candidate passes or time is up.

mod choice;
mod steps;

use kinglet_lang::Syntax;
use kinglet_model::{Model, ModelError};
use kinglet_runner::TestId;
use kinglet_workspace::{ProjectPath, WorkspaceError};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::agenda::{Agenda, Next, Trial};
use crate::deadline::Deadline;
use crate::judge::{Judge, Verdict};
use crate::locate::{Leads, locate};
use crate::patch::Patch;
use crate::project::Project;
use crate::propose::forks::RankedFork;
use crate::propose::hints;
use crate::propose::stock::Stock;
use crate::site::Site;
use crate::{Outcome, Progress, Proposal, RepairError, guard};
use choice::Fix;

/// The first patch to pass may only fit the tests. While it is in doubt, the search goes on for this long.
const DOUBT_TIME: Duration = Duration::from_secs(15);
/// The chance that an edit which the error itself names is the fix.
const HINT: f32 = 0.3;
/// Further copies of the project are worth making once this many trials have not sufficed.
const WIDEN_AFTER: usize = 8;
const SECOND_CHANCE_PATIENCE: u32 = 8;
/// A build that works, and its tests, take far longer than one that stops at an error.
const HINT_PATIENCE: u32 = 100;

/// A patch, and the chosen tests that it makes pass.
#[derive(Clone, Default)]
pub struct Passing {
    pub patch: Patch,
    pub fixed: Vec<TestId>,
    pub may_hide_the_fault: bool,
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

impl Lead {
    fn new(site: Site, base: Rc<Passing>) -> Self {
        Self { site, base, errors: None, forks: Vec::new(), tried: 0 }
    }
}

pub struct Search<'s, 'a, 'w> {
    pub judge: &'s mut Judge<'a, 'w>,
    pub on_progress: &'s mut dyn FnMut(Progress),
    project: &'s Project,
    known: &'s Leads,
    model: Option<&'s mut dyn Model>,
    model_failure: Option<ModelError>,
    leads: Vec<Lead>,
    agenda: Agenda,
    tests: String,
    /// Syntax trees that have been tested, by file and by the edits to other files.
    seen: HashSet<(ProjectPath, u64, Patch)>,
    has_widened: bool,
    fixes: Vec<Fix>,
    stocks: HashMap<ProjectPath, Stock>,
    partial_fixes: Vec<Rc<Passing>>,
}

impl<'s, 'a, 'w> Search<'s, 'a, 'w> {
    pub fn new(
        judge: &'s mut Judge<'a, 'w>,
        project: &'s Project,
        known: &'s Leads,
        model: Option<&'s mut dyn Model>,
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
            has_widened: false,
            fixes: Vec::new(),
            stocks: HashMap::new(),
            partial_fixes: Vec::new(),
        };
        search.add_leads(Rc::default(), 1.0);
        search
    }

    fn add_leads(&mut self, base: Rc<Passing>, chance: f32) {
        let failing: Vec<_> =
            self.judge.chosen.iter().filter(|failure| !base.fixed.contains(&failure.id)).cloned().collect();
        let sources = self.project.sources(&base.patch);
        for (source, edit) in hints::hints(&sources, &failing).into_iter().filter(|_| base.fixed.is_empty()) {
            self.agenda.add_trial(Trial { site: self.leads.len(), edit: edit.clone(), patience: HINT_PATIENCE }, HINT);
            self.leads.push(Lead::new(Site::around(source, &edit), base.clone()));
        }
        let located = locate(&sources, &failing, self.known);
        for mut site in located.suspects.iter().flat_map(|suspect| Site::cut(suspect, &located.evidence)) {
            site.chance *= chance;
            self.plan_first_steps(self.leads.len(), &site);
            self.leads.push(Lead::new(site, base.clone()));
        }
        if self.tests.is_empty() {
            self.tests = located.tests;
        }
    }

    /// Returns when there is a fix or nothing is left to try, and as cancelled when time is up.
    pub fn run(&mut self, deadline: &Deadline) -> Result<(), RepairError> {
        let (mut first_fix, mut considered) = (None, 0);
        loop {
            let fair_since = self.has_a_fair_fix().then(|| *first_fix.get_or_insert_with(Instant::now));
            if self.fixes.len() > considered && self.is_convinced(deadline)? {
                return Ok(());
            }
            considered = self.fixes.len();
            if self.has_a_fair_fix() && fair_since.is_some_and(|since| since.elapsed() > DOUBT_TIME) {
                return Ok(());
            }
            match self.agenda.next() {
                Some(Next::Try(trial, chance)) => self.try_edits((trial, chance), |_| true, deadline)?,
                Some(Next::Take(lead, step, cost)) => self.take(lead, step, Some(cost), deadline)?,
                None => return Ok(()),
            }
        }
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

    /// Tests `first`, and beside it the likeliest others at the wanted sites.
    fn try_edits(
        &mut self,
        first: (Trial, f32),
        is_wanted: impl Fn(usize) -> bool,
        deadline: &Deadline,
    ) -> Result<(), RepairError> {
        if self.tried() >= WIDEN_AFTER && !std::mem::replace(&mut self.has_widened, true) {
            self.judge.widen(&deadline.cancel)?;
        }
        let (base, mut batch, mut next) = (self.leads[first.0.site].base.clone(), Vec::new(), Some(first));
        while let Some((trial, chance)) = next.take() {
            let patch = if self.visit(trial.site, deadline)? { self.screen(&trial) } else { None };
            batch.extend(patch.and_then(|patch| Some((trial, chance, self.project.changes(&patch)?, patch))));
            if (1..self.judge.tester.width()).contains(&batch.len()) {
                next = self.agenda.next_trial_at(|site| is_wanted(site) && Rc::ptr_eq(&self.leads[site].base, &base));
            }
        }
        let Some(patience) = batch.iter().map(|(trial, ..)| trial.patience).max() else { return Ok(()) };
        let (changes, started) = (Vec::from_iter(batch.iter().map(|(_, _, changes, _)| changes)), Instant::now());
        let verdicts = self.judge.try_candidates(&changes, &base.fixed, patience, &deadline.cancel)?;
        self.agenda.trial_took(started.elapsed() / batch.len() as u32);
        for ((trial, chance, _, patch), verdict) in batch.into_iter().zip(verdicts) {
            self.record(trial, chance, patch, verdict);
        }
        Ok(())
    }

    fn record(&mut self, trial: Trial, chance: f32, patch: Patch, verdict: Verdict) {
        let lead = &mut self.leads[trial.site];
        lead.tried += 1;
        match verdict {
            Verdict::Fixes(fixed) if fixed.len() == self.judge.chosen.len() => {
                self.fixes.push(Fix::new(&lead.site, trial, chance, Passing { patch, fixed, ..Passing::default() }))
            }
            Verdict::Fixes(fixed) => {
                let share = fixed.len() as f32 / self.judge.chosen.len() as f32;
                let base = Rc::new(Passing { patch, fixed, ..Passing::default() });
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
