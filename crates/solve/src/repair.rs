//! A repair from start to end: check that the tests can judge, watch them, search, and confirm.

use kinglet_index::Region;
use kinglet_lang::line_number;
use kinglet_model::{Cancel, Model, ModelError};
use kinglet_runner::{Failure, Report, TestId, Tester};
use kinglet_workspace::{Workspace, WorkspaceError};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use crate::edit::Patch;
use crate::evidence::{Clues, Coverage, Evidence};
use crate::locate::{Suspect, locate};
use crate::project::{Project, Source};
use crate::search::{Choice, Deadline, Doubt, Search};
use crate::site::Site;
use crate::verify::{Harness, Verified, Verifier};

/// If the tests notice none of this many suspect files, they are not running this code.
const FILES_TO_PROVE: usize = 5;
/// How many places a diagnosis names.
const PLACES: usize = 3;
/// Once time is up, this many more patches may go through the whole suite.
const LAST_CONFIRMATIONS: usize = 3;

/// What a search is doing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Progress {
    /// Candidates are being made for `suspect`, or tried there.
    Searching { suspect: String, tried: usize, left: Duration },
    /// The whole suite is running on a patch, which it may finish after time is up.
    Confirming,
}

/// What came of a search.
#[derive(Debug)]
pub struct Outcome {
    pub proposal: Option<Proposal>,
    /// How many candidates were tested.
    pub tried: usize,
    /// Where the fault is likeliest, by all that the search has seen.
    pub places: Vec<Place>,
    /// Why the search went on without the model, if it had to.
    pub model_failure: Option<ModelError>,
}

/// A patch to show to the user.
#[derive(Debug)]
pub struct Proposal {
    pub verified: Verified,
    /// How many other patches made the chosen tests pass.
    pub rivals: usize,
    /// Why it should not be applied unasked, though the tests pass.
    pub doubt: Option<Doubt>,
}

/// A suspect definition, and what was seen there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    /// As `file:line name`.
    pub name: String,
    /// The most suspect line, with the names and values in scope when the failing test last got there.
    pub values: Option<(usize, Vec<(String, String)>)>,
    /// Changes that made the failing test pass, each as it would follow "the test passes if".
    pub findings: Vec<String>,
}

/// Why a repair cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum RepairError {
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    #[error(
        "{0} is flaky: it passes on one run and fails on another, so it cannot judge a fix; make it repeatable, or name other tests"
    )]
    Flaky(TestId),
    #[error(
        "there is no source code to repair, only tests; check the PATH that you gave and the project's ignore files"
    )]
    NoSuspects,
    #[error(
        "the tests do not load the code in Kinglet's copy of the project, perhaps because it is installed or built elsewhere; `kinglet fix --in-place` tries candidates in the project itself, under the journal"
    )]
    CopyNotLoaded,
    #[error(
        "the failing tests load none of the suspect files; if the code is built or installed first, put that step in --test"
    )]
    CodeNotLoaded,
    #[error(
        "a patch makes the chosen tests pass, but the whole suite hangs or runs out of memory even without it, so nothing could be verified; give the part that works with --test"
    )]
    SuiteUnfinished,
}

/// Failing tests that have been watched, and are fit to judge a fix.
pub struct Repair<'a, 'w> {
    verifier: Verifier<'a, 'w>,
    clues: Clues,
}

impl<'a, 'w> Repair<'a, 'w> {
    /// Does all that comes before the search. `before` is a run of the whole suite, if there has been one.
    pub fn prepare(
        workspace: &Workspace,
        tester: &'a mut Tester<'w>,
        failures: Vec<Failure>,
        before: Option<Report>,
        clues: Clues,
        cancel: &Cancel,
    ) -> Result<Self, RepairError> {
        let project = Rc::new(Project::read(workspace, tester.folder(), &failures)?);
        let verifier = Verifier::new(Harness { tester, project }, failures, before, cancel)?;
        let mut repair = Self { verifier, clues };
        repair.watch(cancel)?;
        Ok(repair)
    }

    fn watch(&mut self, cancel: &Cancel) -> Result<(), WorkspaceError> {
        let files = self.files_to_watch();
        self.verifier.measure_coverage(&files, cancel)
    }

    fn evidence(&self) -> Evidence {
        let Verifier { harness, chosen, coverage, .. } = &self.verifier;
        Evidence::new(harness.project.sources(&Patch::new()), chosen, coverage.spectrum(&self.verifier.chosen_ids()))
    }

    /// The code in the language of the likeliest suspect, with the suspects' own files first.
    fn files_to_watch(&self) -> Vec<Rc<Source>> {
        let evidence = self.evidence();
        let suspects = locate(&evidence, &self.clues);
        let family = suspects.first().map(|suspect| suspect.source.language.family());
        let mut sources = evidence.sources;
        sources.retain(|source| Some(source.language.family()) == family && !source.path.is_test());
        sources
            .sort_by_key(|source| suspects.iter().position(|it| it.source.path == source.path).unwrap_or(usize::MAX));
        sources
    }

    /// Tests that were set aside because they do not fail every time.
    pub fn flaky(&self) -> &[TestId] {
        &self.verifier.flaky
    }

    /// The failing tests, in groups that each seem to have one cause.
    pub fn causes(&self) -> Vec<Vec<TestId>> {
        let mut remaining = self.verifier.chosen.clone();
        let mut causes = Vec::new();
        while let Some(first) = remaining.first() {
            let ids: Vec<_> = remaining.iter().map(|failure| failure.id.clone()).collect();
            let alike = || remaining.iter().filter(|it| origin(it) == origin(first)).map(|it| it.id.clone()).collect();
            let cause =
                self.verifier.coverage.sharing_a_cause(&ids).filter(|cause| !cause.is_empty()).unwrap_or_else(alike);
            remaining.retain(|failure| !cause.contains(&failure.id));
            causes.push(cause);
        }
        causes
    }

    /// Leaves all but `tests` as they are. At least one of the failing tests must be among them.
    pub fn keep_only(&mut self, tests: &[TestId], cancel: &Cancel) -> Result<(), RepairError> {
        let is_first_dropped = !tests.contains(&self.verifier.chosen[0].id);
        self.verifier.chosen.retain(|failure| tests.contains(&failure.id));
        if is_first_dropped && matches!(self.verifier.coverage, Coverage::ByRun { .. }) {
            self.watch(cancel)?;
        }
        Ok(())
    }

    /// The definitions that may hold the fault, likeliest first, each with its chance.
    pub fn suspects(&self) -> Vec<(Region, f32)> {
        locate(&self.evidence(), &self.clues).into_iter().map(|suspect| (region(&suspect), suspect.chance)).collect()
    }

    /// Makes sure that an edit to the suspects would reach the tests at all.
    fn check_loaded(&mut self, cancel: &Cancel) -> Result<(), RepairError> {
        let evidence = self.evidence();
        let suspects = locate(&evidence, &self.clues);
        let mut seen = BTreeSet::new();
        let paths = suspects.iter().map(|suspect| &suspect.source.path).filter(|path| seen.insert(*path));
        for path in paths.take(FILES_TO_PROVE) {
            if self.verifier.loads(path, evidence.spectrum.ran(path), cancel)? {
                return Ok(());
            }
        }
        Err(match self.verifier.harness.tester.works_on_copy() {
            _ if suspects.is_empty() => RepairError::NoSuspects,
            true => RepairError::CopyNotLoaded,
            false => RepairError::CodeNotLoaded,
        })
    }

    /// Looks for a fix for `time`. A patch that is being confirmed may take longer.
    pub fn search(
        mut self,
        model: Option<&mut dyn Model>,
        time: Duration,
        cancel: &Cancel,
        on_progress: &mut dyn FnMut(Progress),
    ) -> Result<Outcome, RepairError> {
        self.check_loaded(cancel)?;
        let model = model.map(|model| model as &mut dyn Model);
        let deadline = Deadline::new(cancel, time);
        let mut search = Search::new(&mut self.verifier, &self.clues, model, on_progress);
        let mut late_confirmations = 0;
        let proposal = loop {
            match search.run(&deadline) {
                Err(WorkspaceError::Cancelled) if !cancel.is_cancelled() => late_confirmations += 1,
                ended => ended?,
            }
            let Some(fix) = search.take_fix(cancel)?.filter(|_| late_confirmations <= LAST_CONFIRMATIONS) else {
                break search.best_partial_fix().map_or(Ok(None), |partial| confirm(&mut search, partial, cancel))?;
            };
            if let Some(proposal) = confirm(&mut search, fix, cancel)? {
                break Some(proposal);
            }
        };
        let places = search.leads.sites().into_iter().take(PLACES).map(place).collect();
        Ok(Outcome { proposal, tried: search.leads.tried(), places, model_failure: search.model_failure })
    }
}

fn confirm(search: &mut Search, choice: Choice, cancel: &Cancel) -> Result<Option<Proposal>, RepairError> {
    (search.on_progress)(Progress::Confirming);
    let verified = search.verifier.confirm(&choice.patch, &choice.unfixed, cancel)?;
    Ok(verified.map(|verified| Proposal { verified, rivals: choice.rivals, doubt: choice.doubt }))
}

/// Where coverage cannot tell, failures are alike if they are raised in the same place, or else in the same file.
fn origin(failure: &Failure) -> (Option<&kinglet_runner::Frame>, Option<&str>) {
    match failure.frames.first().filter(|frame| !frame.path.is_test()) {
        Some(frame) => (Some(frame), None),
        None => (None, failure.id.file()),
    }
}

fn region(Suspect { source, definition, .. }: &Suspect) -> Region {
    let first = line_number(&source.text, definition.span.start);
    Region {
        path: source.path.clone(),
        kind: definition.kind,
        name: definition.name.clone(),
        owner: definition.owner.clone().unwrap_or_default(),
        lines: first..=line_number(&source.text, definition.span.end),
        heading: first,
        is_test: false,
    }
}

fn place(site: &Site) -> Place {
    let snapshot = site.snapshots.iter().find(|snapshot| !snapshot.values.is_empty());
    Place {
        name: site.name(),
        values: snapshot.map(|it| (line_number(site.text(), it.statement.start), it.values.clone())),
        findings: site.findings.iter().map(|finding| finding.description.clone()).collect(),
    }
}
