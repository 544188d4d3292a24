//! What undo and redo would do, worked out from the journal's steps.
//!
//! An undo or a redo is itself a step, so the undo and redo stacks are not stored. Replaying the steps rebuilds them.

use kinglet_base::{ChangeSet, FileChange, ProjectPath};
use std::collections::BTreeMap;

use super::Journal;
use super::step::{Direction, FileNotes, Modes, ReversedStep};
use super::stored::StepHeader;
use crate::WorkspaceError;

/// An undo or a redo that has been worked out but not yet carried out.
pub struct Reversal {
    /// This is `None` when going back over any number of steps, which is recorded as an ordinary change.
    pub(crate) reverses: Option<ReversedStep>,
    /// Describes, for the user, the change that would be undone or redone.
    pub label: String,
    /// What would be written, starting from the files as they are now.
    pub changes: ChangeSet,
    /// The files that were edited in between. The reversal would lose those edits.
    pub edited_since: Vec<ProjectPath>,
    /// The files that changed while a command ran which does not name them, so the change may be the user's own.
    pub uncertain: Vec<ProjectPath>,
    /// The modes to give back to the files that lost theirs.
    pub(crate) modes: Modes,
}

/// The steps that are reversed together: those of one turn, or a single step.
struct StepGroup {
    /// The steps' numbers, oldest first.
    steps: Vec<u64>,
    turn: Option<u64>,
    label: String,
}

impl StepGroup {
    fn ends_with(&self, number: u64) -> bool {
        self.steps.last() == Some(&number)
    }
}

/// What can be undone and what can be redone. In each stack, the next to be reversed is last.
#[derive(Default)]
struct UndoStacks {
    done: Vec<StepGroup>,
    undone: Vec<StepGroup>,
}

impl UndoStacks {
    /// Updates the stacks for the next step of the journal.
    fn replay(&mut self, number: u64, header: StepHeader) {
        let mut group = StepGroup { steps: vec![number], turn: header.turn, label: header.label };
        if let Some(reversed) = header.undoes {
            if let Some(original) = self.done.pop_if(|top| top.ends_with(reversed)) {
                group.label = original.label;
            }
            self.undone.push(group);
        } else if let Some(reversed) = header.redoes {
            self.undone.pop_if(|top| top.ends_with(reversed));
            self.done.push(group);
        } else {
            self.undone.clear();
            match self.done.last_mut() {
                Some(top) if top.turn.is_some() && top.turn == group.turn => top.steps.push(number),
                _ => self.done.push(group),
            }
        }
    }

    fn pop(&mut self, direction: Direction) -> Option<StepGroup> {
        match direction {
            Direction::Undo => self.done.pop(),
            Direction::Redo => self.undone.pop(),
        }
    }
}

/// The net effect of several steps.
struct MergedSteps {
    /// Each file's change from before the first step to after the last, sorted by path.
    changes: Vec<FileChange>,
    /// The files that something else changed between two of the steps.
    edited_between: Vec<ProjectPath>,
}

impl Journal<'_> {
    /// Works out the next undo or redo against the files as they are now.
    pub fn next_reversal(&self, direction: Direction) -> Result<Option<Reversal>, WorkspaceError> {
        let Some(group) = self.stacks()?.pop(direction) else { return Ok(None) };
        let reverses = Some(ReversedStep { direction, number: group.steps.last().copied().unwrap_or(0) });
        Ok(Some(Reversal { reverses, ..self.reversal_of(&group.steps, group.label)? }))
    }

    /// Works out how to take back all the steps after `step`. Returns `None` if some are no longer kept.
    pub fn reversal_since(&self, step: u64, label: &str) -> Result<Option<Reversal>, WorkspaceError> {
        let later: Vec<u64> = self.steps_latest_first().into_iter().rev().filter(|&number| number > step).collect();
        let is_whole = later.first().is_none_or(|first| first - 1 == step);
        is_whole.then(|| self.reversal_of(&later, label.to_owned())).transpose()
    }

    /// Works out how to take back `steps`, which are given oldest first.
    fn reversal_of(&self, steps: &[u64], label: String) -> Result<Reversal, WorkspaceError> {
        let notes = self.merge_notes(steps)?;
        let merged = self.merge_changes(steps)?;

        let mut changes = ChangeSet::default();
        let mut edited_since = Vec::new();
        for FileChange { path, before, after } in merged.changes {
            let current = self.workspace.read(&path)?;
            let needs_old_bytes = current != before;
            let needs_old_mode = current.is_some() && notes.old_modes.contains_key(&path);
            if needs_old_bytes && (current != after || merged.edited_between.contains(&path)) {
                edited_since.push(path.clone());
            }
            if needs_old_bytes || needs_old_mode {
                changes.0.push(FileChange { path, before: current, after: before });
            }
        }

        let uncertain = changes.paths().filter(|&path| notes.uncertain.contains(path)).cloned().collect();
        Ok(Reversal { reverses: None, label, changes, edited_since, uncertain, modes: notes.old_modes })
    }

    /// Returns the net changes of the latest steps, as far back as they all belong to `turn`.
    pub fn turn_changes(&self, turn: u64) -> Result<ChangeSet, WorkspaceError> {
        let is_in_turn = |number: &u64| self.header(*number).is_ok_and(|header| header.turn == Some(turn));
        let mut steps: Vec<u64> = self.steps_latest_first().into_iter().take_while(is_in_turn).collect();
        steps.reverse();
        let mut changes = self.merge_changes(&steps)?.changes;
        changes.retain(|change| change.before != change.after);
        Ok(ChangeSet(changes))
    }

    /// Lists the files that any readable step created.
    pub fn created_files(&self) -> Vec<ProjectPath> {
        let headers = self.steps_latest_first().into_iter().filter_map(|number| self.header(number).ok());
        headers.flat_map(|header| header.files).filter(|file| !file.existed).map(|file| file.path).collect()
    }

    fn stacks(&self) -> Result<UndoStacks, WorkspaceError> {
        let mut stacks = UndoStacks::default();
        for number in self.steps_latest_first().into_iter().rev() {
            stacks.replay(number, self.header(number)?);
        }
        Ok(stacks)
    }

    /// Combines the notes of `steps`, which are given oldest first.
    fn merge_notes(&self, steps: &[u64]) -> Result<FileNotes, WorkspaceError> {
        let mut notes = FileNotes::default();
        // The latest step is read first, so that a file's earliest mode is the one that stays.
        for &number in steps.iter().rev() {
            let header = self.header(number)?;
            notes.old_modes.extend(header.old_modes());
            notes.uncertain.extend(header.files.into_iter().filter(|file| file.uncertain).map(|file| file.path));
        }
        Ok(notes)
    }

    /// Combines the changes of `steps`, which are given oldest first.
    fn merge_changes(&self, steps: &[u64]) -> Result<MergedSteps, WorkspaceError> {
        let mut by_path: BTreeMap<ProjectPath, FileChange> = BTreeMap::new();
        let mut edited_between = Vec::new();
        for &number in steps {
            for mut change in self.changes(number)?.0 {
                if let Some(earlier) = by_path.remove(&change.path) {
                    if earlier.after != change.before {
                        edited_between.push(earlier.path);
                    }
                    change.before = earlier.before;
                }
                by_path.insert(change.path.clone(), change);
            }
        }
        Ok(MergedSteps { changes: by_path.into_values().collect(), edited_between })
    }
}
