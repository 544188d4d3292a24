//! A repair from start to end: check that the tests can judge a fix, measure their coverage, search, and confirm.

use kinglet_base::Cancel;
use kinglet_index::Region;
use kinglet_lang::line_number;
use kinglet_model::{Model, ModelError};
use kinglet_runner::{Failure, Frame, Report, TestId, Tester};
use kinglet_workspace::{Workspace, WorkspaceError};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use crate::error::RepairError;
use crate::evidence::{Clues, Coverage, FaultEvidence};
use crate::locate::{Suspect, locate};
use crate::project::{Project, SourceFile};
use crate::search::{ChosenPatch, Deadline, Doubt, RepairProgress, RepairSearch};
use crate::site::Site;
use crate::verify::{Harness, Verified, Verifier};

/// How many suspect files are checked for being loaded by the tests. If none is, the repair ends with an error.
const MAX_FILES_CHECKED: usize = 5;
/// How many places a diagnosis names.
const MAX_PLACES: usize = 3;
/// Once time is up, this many more patches may go through the whole suite.
const MAX_LATE_CONFIRMATIONS: usize = 3;

/// What came of a search.
#[derive(Debug)]
pub struct RepairOutcome {
    /// The best patch that the whole suite confirmed, if there is one.
    pub proposal: Option<Proposal>,
    /// How many candidates were tested.
    pub tried: usize,
    /// Where the fault is likeliest, by all that the search has seen.
    pub places: Vec<SuspectPlace>,
    /// Why the search went on without the model, if it had to.
    pub model_failure: Option<ModelError>,
}

/// A patch to show to the user.
#[derive(Debug)]
pub struct Proposal {
    /// The changes, and what the whole suite showed with them.
    pub verified: Verified,
    /// How many other patches made the chosen tests pass.
    pub rivals: usize,
    /// The reason, if any, not to apply the patch without asking the user, even though the tests pass.
    pub doubt: Option<Doubt>,
}

/// A suspect definition, and what was seen there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SuspectPlace {
    /// The definition's location and name, written as `file:line name`.
    pub name: String,
    /// The most suspect line, with the names and values in scope when the failing test last got there.
    pub values: Option<(usize, Vec<(String, String)>)>,
    /// Changes that made the failing test pass, each worded to follow "the test passes if".
    pub findings: Vec<String>,
}

/// A repair that is ready to search: its tests fail every time, and their coverage has been measured.
pub struct Repair<'a, 'w> {
    verifier: Verifier<'a, 'w>,
    clues: Clues,
}

impl<'a, 'w> Repair<'a, 'w> {
    /// Reads the project, sets flaky tests aside and measures coverage. `before` is a run of the whole suite on the
    /// unchanged project, if there has been one.
    pub fn prepare(
        workspace: &Workspace,
        tester: &'a mut Tester<'w>,
        failures: Vec<Failure>,
        before: Option<Report>,
        clues: Clues,
        cancel: &Cancel,
    ) -> Result<Self, RepairError> {
        let project = Rc::new(Project::read(workspace, tester, &failures)?);
        let verifier = Verifier::new(Harness { tester, project }, failures, before, cancel)?;
        let mut repair = Self { verifier, clues };
        repair.measure_coverage(cancel)?;
        Ok(repair)
    }

    fn measure_coverage(&mut self, cancel: &Cancel) -> Result<(), WorkspaceError> {
        let files = self.files_to_measure();
        self.verifier.measure_coverage(&files, cancel)
    }

    /// Returns what is known about the fault in the unchanged project.
    fn evidence(&self) -> FaultEvidence {
        let sources = self.verifier.harness.project.sources().cloned().collect();
        let spectrum = self.verifier.coverage.spectrum(&self.verifier.chosen_ids());
        FaultEvidence::new(sources, &self.verifier.chosen, spectrum)
    }

    /// Returns the code in the language of the likeliest suspect, with the suspects' own files first.
    fn files_to_measure(&self) -> Vec<Rc<SourceFile>> {
        let evidence = self.evidence();
        let suspects = locate(&evidence, &self.clues);
        let family = suspects.first().map(|suspect| suspect.source.language.family());
        let rank = |source: &Rc<SourceFile>| suspects.iter().position(|suspect| suspect.source.path == source.path);

        let mut sources = evidence.sources;
        sources.retain(|source| Some(source.language.family()) == family && !source.path.is_test());
        sources.sort_by_key(|source| rank(source).unwrap_or(usize::MAX));
        sources
    }

    /// Returns the tests that were set aside because they do not fail every time.
    pub fn flaky(&self) -> &[TestId] {
        &self.verifier.flaky
    }

    /// Sorts the failing tests into groups that each seem to have one cause.
    pub fn causes(&self) -> Vec<Vec<TestId>> {
        let mut remaining = self.verifier.chosen.clone();
        let mut causes = Vec::new();
        while !remaining.is_empty() {
            let cause = self.next_cause(&remaining);
            remaining.retain(|failure| !cause.contains(&failure.id));
            causes.push(cause);
        }
        causes
    }

    /// Picks tests that share a cause out of `failures`, which must not be empty.
    fn next_cause(&self, failures: &[Failure]) -> Vec<TestId> {
        let ids: Vec<_> = failures.iter().map(|failure| failure.id.clone()).collect();
        if let Some(cause) = self.verifier.coverage.sharing_a_cause(&ids)
            && !cause.is_empty()
        {
            return cause;
        }
        let alike = failures.iter().filter(|failure| have_same_origin(failure, &failures[0]));
        alike.map(|failure| failure.id.clone()).collect()
    }

    /// Narrows the repair to `tests`. At least one of the failing tests must be among them.
    pub fn keep_only(&mut self, tests: &[TestId], cancel: &Cancel) -> Result<(), RepairError> {
        let is_first_dropped = !tests.contains(&self.verifier.chosen[0].id);
        self.verifier.chosen.retain(|failure| tests.contains(&failure.id));
        if is_first_dropped && matches!(self.verifier.coverage, Coverage::ByRun { .. }) {
            self.measure_coverage(cancel)?;
        }
        Ok(())
    }

    /// Returns the definitions that may hold the fault, likeliest first, each with its chance.
    pub fn suspects(&self) -> Vec<(Region, f32)> {
        locate(&self.evidence(), &self.clues).into_iter().map(|suspect| (region(&suspect), suspect.chance)).collect()
    }

    /// Makes sure that an edit to the suspects would reach the tests at all.
    fn check_loaded(&mut self, cancel: &Cancel) -> Result<(), RepairError> {
        let evidence = self.evidence();
        let suspects = locate(&evidence, &self.clues);
        let mut seen = BTreeSet::new();
        let paths = suspects.iter().map(|suspect| &suspect.source.path).filter(|path| seen.insert(*path));
        for path in paths.take(MAX_FILES_CHECKED) {
            if self.verifier.loads(path, evidence.spectrum.ran(path), cancel)? {
                return Ok(());
            }
        }
        if suspects.is_empty() {
            Err(RepairError::NoSuspects)
        } else if self.verifier.harness.tester.works_on_copy() {
            Err(RepairError::CopyNotLoaded)
        } else {
            Err(RepairError::CodeNotLoaded)
        }
    }

    /// Looks for a fix until `time` is up. A patch that is being confirmed may take longer.
    pub fn search(
        mut self,
        model: Option<&mut dyn Model>,
        time: Duration,
        cancel: &Cancel,
        on_progress: &mut dyn FnMut(RepairProgress),
    ) -> Result<RepairOutcome, RepairError> {
        self.check_loaded(cancel)?;
        // The cast shortens the trait object's lifetime to that of the search.
        let model = model.map(|model| model as &mut dyn Model);
        let deadline = Deadline::new(cancel, time);
        let mut search = RepairSearch::new(&mut self.verifier, &self.clues, model, on_progress);
        let proposal = find_proposal(&mut search, &deadline, cancel)?;
        let places = search.leads.sites().into_iter().take(MAX_PLACES).map(place).collect();
        Ok(RepairOutcome { proposal, tried: search.leads.tried(), places, model_failure: search.model_failure })
    }
}

/// Alternates between searching and confirming until the whole suite accepts a patch. Falls back on a partial fix.
fn find_proposal(
    search: &mut RepairSearch,
    deadline: &Deadline,
    cancel: &Cancel,
) -> Result<Option<Proposal>, RepairError> {
    let mut late_confirmations = 0;
    loop {
        match search.run(deadline) {
            // The deadline has fired, and the user has not cancelled.
            Err(WorkspaceError::Cancelled) if !cancel.is_cancelled() => late_confirmations += 1,
            ended => ended?,
        }
        let Some(fix) = search.take_fix(cancel)? else { break };
        if late_confirmations > MAX_LATE_CONFIRMATIONS {
            break;
        }
        if let Some(proposal) = confirm(search, fix, cancel)? {
            return Ok(Some(proposal));
        }
    }
    match search.best_partial_fix() {
        Some(partial) => confirm(search, partial, cancel),
        None => Ok(None),
    }
}

/// Runs the whole suite on a patch, and returns `None` if it does not hold up.
fn confirm(search: &mut RepairSearch, chosen: ChosenPatch, cancel: &Cancel) -> Result<Option<Proposal>, RepairError> {
    (search.on_progress)(RepairProgress::Confirming);
    let verified = search.verifier.confirm(&chosen.patch, &chosen.unfixed, cancel)?;
    Ok(verified.map(|verified| Proposal { verified, rivals: chosen.rivals, doubt: chosen.doubt }))
}

/// Whether two failures are raised at the same line of code or, if both are raised in tests, in the same file. Failures
/// are grouped by this when coverage cannot tell their causes apart.
fn have_same_origin(first: &Failure, second: &Failure) -> bool {
    match (frame_in_code(first), frame_in_code(second)) {
        (None, None) => first.id.file() == second.id.file(),
        (first_frame, second_frame) => first_frame == second_frame,
    }
}

/// Returns a failure's innermost frame, unless that is in a test file.
fn frame_in_code(failure: &Failure) -> Option<&Frame> {
    failure.frames.first().filter(|frame| !frame.path.is_test())
}

fn region(suspect: &Suspect) -> Region {
    let Suspect { source, definition, .. } = suspect;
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

fn place(site: &Site) -> SuspectPlace {
    let snapshot = site.snapshots.iter().find(|snapshot| !snapshot.values.is_empty());
    SuspectPlace {
        name: site.name(),
        values: snapshot.map(|snapshot| (line_number(site.text(), snapshot.statement.start), snapshot.values.clone())),
        findings: site.findings.iter().map(|finding| finding.description.clone()).collect(),
    }
}
