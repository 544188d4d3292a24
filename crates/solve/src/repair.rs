//! A repair from start to end: check that the tests can judge, search, choose, confirm.

use kinglet_index::Region;
use kinglet_lang::line_number;
use kinglet_model::{Cancel, Model};
use kinglet_runner::{Failure, Report, TestId, Tester};
use kinglet_workspace::{Workspace, WorkspaceError};
use std::collections::BTreeSet;
use std::time::Duration;

use crate::deadline::Deadline;
use crate::judge::Judge;
use crate::locate::{Leads, Suspect, locate};
use crate::patch::Patch;
use crate::project::Project;
use crate::search::{Passing, Search};
use crate::{Outcome, Progress, Proposal, RepairError};

/// If the tests notice none of this many suspect files, they are not running this code.
const FILES_TO_PROVE: usize = 5;

pub struct Repair<'a, 'w> {
    judge: Judge<'a, 'w>,
    project: Project,
    leads: Leads,
}

impl<'a, 'w> Repair<'a, 'w> {
    /// Does all that needs no model. `before` is a run of the whole suite, if there has been one.
    pub fn prepare(
        workspace: &Workspace,
        tester: &'a mut Tester<'w>,
        chosen: Vec<Failure>,
        before: Option<Report>,
        mut leads: Leads,
        cancel: &Cancel,
    ) -> Result<Self, RepairError> {
        let project = Project::read(workspace, tester.folder(), &chosen)?;
        let mut judge = Judge::new(tester, chosen, before);
        judge.settle(cancel)?;
        leads.coverage = judge.coverage(cancel)?;
        let suspects = locate(&project.sources(&Patch::new()), &judge.chosen, &leads).suspects;
        let mut seen = BTreeSet::new();
        for path in
            suspects.iter().map(|suspect| &suspect.source.path).filter(|path| seen.insert(*path)).take(FILES_TO_PROVE)
        {
            if judge.loads(&project, path, cancel)? {
                return Ok(Self { judge, project, leads });
            }
        }
        Err(match judge.tester.works_on_copy() {
            _ if suspects.is_empty() => RepairError::NoSuspects,
            true => RepairError::CopyNotLoaded,
            false => RepairError::CodeNotLoaded,
        })
    }

    /// Likeliest first, each with its chance.
    pub fn suspects(&self) -> Vec<(Region, f32)> {
        let suspects = locate(&self.project.sources(&Patch::new()), &self.judge.chosen, &self.leads).suspects;
        let regions = suspects.into_iter().map(|Suspect { source, definition, chance, .. }| {
            let [first, last] =
                [definition.span.start, definition.span.end].map(|offset| line_number(&source.text, offset));
            let (path, owner) = (source.path.clone(), definition.owner.unwrap_or_default());
            (
                Region {
                    path,
                    kind: definition.kind,
                    name: definition.name,
                    owner,
                    lines: first..=last,
                    heading: first,
                    is_test: false,
                },
                chance,
            )
        });
        regions.collect()
    }

    /// Chosen tests that were set aside.
    pub fn flaky(&self) -> &[TestId] {
        self.judge.flaky()
    }

    pub fn search(
        mut self,
        model: Option<&mut dyn Model>,
        mut time: Duration,
        cancel: &Cancel,
        on_progress: &mut dyn FnMut(Progress),
    ) -> Result<Outcome, RepairError> {
        let model = model.map(|model| model as &mut dyn Model);
        let mut search = Search::new(&mut self.judge, &self.project, &self.leads, model, on_progress);
        let proposal = loop {
            let deadline = Deadline::new(cancel, time);
            match search.run(&deadline) {
                Err(RepairError::Workspace(WorkspaceError::Cancelled)) if !cancel.is_cancelled() => {}
                other => other?,
            }
            time = deadline.left();
            let fixes = search.take_fixes();
            if fixes.is_empty() {
                let partial = search.best_partial_fix();
                break confirm_first(&mut search, &self.project, partial.as_slice(), cancel)?;
            } else if let Some(proposal) = confirm_first(&mut search, &self.project, &fixes, cancel)? {
                break Some(proposal);
            }
        };
        Ok(search.into_outcome(proposal))
    }
}

fn confirm_first(
    search: &mut Search,
    project: &Project,
    patches: &[Passing],
    cancel: &Cancel,
) -> Result<Option<Proposal>, RepairError> {
    for (index, Passing { patch, fixed, may_hide_the_fault }) in patches.iter().enumerate() {
        (search.on_progress)(Progress::Confirming);
        let changes = project.changes(patch).unwrap_or_default();
        if let Some(proposal) = search.judge.confirm(changes, fixed, cancel)? {
            return Ok(Some(Proposal {
                rivals: patches.len() - 1 - index,
                may_hide_the_fault: *may_hide_the_fault,
                ..proposal
            }));
        }
    }
    Ok(None)
}
