//! Changing the user's files, and taking changes back. Every write here goes through the journal.

use kinglet_base::{ChangeSet, FileChange, ProjectPath};

use crate::journal::{Journal, PlannedStep};
use crate::{Direction, Recovery, Reversal, Workspace, WorkspaceError, WritePermit};

impl Workspace {
    /// Writes the whole change set or none of it, as one step of undo.
    pub fn apply(&self, permit: WritePermit, label: &str) -> Result<(), WorkspaceError> {
        Journal::open(self)?.record(&PlannedStep::new(&permit.changes, label))
    }

    /// Writes the change set as [`Workspace::apply`] does, and keeps each file's old bytes beside it as `NAME.bak`.
    pub fn apply_with_backups(&self, mut permit: WritePermit, label: &str) -> Result<(), WorkspaceError> {
        let requested = permit.changes.0.clone();
        for change in requested.into_iter().filter(|change| change.before.is_some()) {
            let backup = ProjectPath::new(format!("{}.bak", change.path)).unwrap_or_default();
            let is_taken = permit.changes.paths().any(|path| *path == backup);
            if !is_taken && !backup.under(self.root()).is_symlink() {
                let older_backup = self.read(&backup)?;
                permit.changes.0.push(FileChange { path: backup, before: older_backup, after: change.before });
            }
        }
        self.apply(permit, label)
    }

    /// Rolls back what an interrupted Kinglet left half done. Does nothing while another is writing.
    pub fn recover(&self) -> Result<Recovery, WorkspaceError> {
        if !Journal::is_interrupted(self) {
            return Ok(Recovery::default());
        }
        match Journal::open_if_free(self) {
            Ok(journal) => Ok(journal.recovery),
            Err(WorkspaceError::Busy) => Ok(Recovery::default()),
            Err(error) => Err(error),
        }
    }

    /// Returns all that the current turn has changed, which is nothing outside a turn.
    pub fn turn_changes(&self) -> Result<ChangeSet, WorkspaceError> {
        match self.current_turn() {
            Some(turn) if Journal::exists(self) => Journal::open(self)?.turn_changes(turn.number),
            _ => Ok(ChangeSet::default()),
        }
    }

    /// Lists the files that Kinglet has created, as far back as the journal goes.
    pub fn created(&self) -> Result<Vec<ProjectPath>, WorkspaceError> {
        Ok(Journal::open(self)?.created_files())
    }

    /// Works out what the next undo or redo would change, or returns `None` if there is nothing to reverse.
    pub fn next_reversal(&self, direction: Direction) -> Result<Option<Reversal>, WorkspaceError> {
        Journal::open(self)?.next_reversal(direction)
    }

    /// Returns the number of the journal's latest step, which [`Self::reversal_since`] can go back to.
    pub fn latest_step(&self) -> u64 {
        Journal::latest_step(self)
    }

    /// Works out how to take back all that Kinglet has written after `step`, or returns `None` if the journal no longer
    /// reaches so far. `label` names that change for undo.
    pub fn reversal_since(&self, step: u64, label: &str) -> Result<Option<Reversal>, WorkspaceError> {
        Journal::open(self)?.reversal_since(step, label)
    }

    /// Carries out an undo or a redo, given a permit for the reversal's changes.
    pub fn reverse(&self, reversal: &Reversal, permit: WritePermit) -> Result<(), WorkspaceError> {
        let step = PlannedStep {
            changes: &permit.changes,
            label: &reversal.label,
            reverses: reversal.reverses,
            modes: reversal.modes.clone(),
        };
        Journal::open(self)?.record(&step)
    }
}
