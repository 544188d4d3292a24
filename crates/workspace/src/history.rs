//! What undo and redo would do, worked out from the journal's steps.

use std::collections::BTreeMap;

use crate::journal::{Journal, Modes, Reverses};
use crate::{ChangeSet, FileChange, ProjectPath, WorkspaceError};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Undo,
    Redo,
}

pub struct Reversal {
    pub(crate) reverses: Reverses,
    pub label: String,
    pub changes: ChangeSet,
    /// Files that were edited in between; the reversal would lose those edits.
    pub edited_since: Vec<ProjectPath>,
    /// Files that changed while a command ran which does not name them, so the change may be the user's own.
    pub uncertain: Vec<ProjectPath>,
    /// For the files that lost theirs.
    pub(crate) modes: Modes,
}

/// The steps of one turn, oldest first.
struct Group {
    steps: Vec<u64>,
    turn: Option<u64>,
    label: String,
}

impl Journal<'_> {
    /// What can be undone and what can be redone, each with the next last.
    fn stacks(&self) -> Result<(Vec<Group>, Vec<Group>), WorkspaceError> {
        let (mut done, mut undone): (Vec<Group>, Vec<Group>) = (Vec::new(), Vec::new());
        for number in self.steps().into_iter().rev() {
            let step = self.header(number)?;
            let group = Group { steps: vec![number], turn: step.turn, label: step.label };
            let is_top = |group: &mut Group, number| group.steps.last() == Some(&number);
            if let Some(reversed) = step.undoes {
                let label = done.pop_if(|top| is_top(top, reversed)).map_or(group.label, |top| top.label);
                undone.push(Group { label, ..group });
            } else if let Some(reversed) = step.redoes {
                undone.pop_if(|top| is_top(top, reversed));
                done.push(group);
            } else {
                undone.clear();
                match done.last_mut().filter(|top| top.turn.is_some() && top.turn == group.turn) {
                    Some(top) => top.steps.push(number),
                    None => done.push(group),
                }
            }
        }
        Ok((done, undone))
    }

    /// From before the first step to after the last, and the files that something else changed between them.
    fn merged(&self, group: &Group) -> Result<(Vec<FileChange>, Vec<ProjectPath>), WorkspaceError> {
        let (mut files, mut interleaved) = (BTreeMap::<ProjectPath, FileChange>::new(), Vec::new());
        for &number in &group.steps {
            for change in self.changes(number)?.0 {
                let before = match files.remove(&change.path) {
                    Some(earlier) => {
                        interleaved.extend((earlier.after != change.before).then_some(earlier.path));
                        earlier.before
                    }
                    None => change.before,
                };
                files.insert(change.path.clone(), FileChange { before, ..change });
            }
        }
        Ok((files.into_values().collect(), interleaved))
    }

    pub fn next(&self, direction: Direction) -> Result<Option<Reversal>, WorkspaceError> {
        let (done, undone) = self.stacks()?;
        let Some(group) = (if direction == Direction::Undo { done } else { undone }).pop() else { return Ok(None) };
        let mut modes = Modes::new();
        let mut uncertain = Vec::new();
        // Latest first, so that the earliest mode is the one that stays.
        for &number in group.steps.iter().rev() {
            let step = self.header(number)?;
            modes.extend(step.old_modes());
            uncertain.extend(step.files.into_iter().filter(|file| file.uncertain).map(|file| file.path));
        }
        let (files, interleaved) = self.merged(&group)?;
        let mut changes = ChangeSet::default();
        let mut edited_since = Vec::new();
        for FileChange { path, before, after } in files {
            let current = self.workspace.read(&path)?;
            if current != before && (current != after || interleaved.contains(&path)) {
                edited_since.push(path.clone());
            }
            if current != before || (current.is_some() && modes.contains_key(&path)) {
                changes.0.push(FileChange { path, before: current, after: before });
            }
        }
        let uncertain = changes.paths().filter(|path| uncertain.contains(path)).cloned().collect();
        let reverses = (direction, group.steps.last().copied().unwrap_or(0));
        Ok(Some(Reversal { reverses, label: group.label, changes, edited_since, uncertain, modes }))
    }

    pub fn of_turn(&self, turn: u64) -> Result<ChangeSet, WorkspaceError> {
        let steps = self
            .steps()
            .into_iter()
            .take_while(|&number| self.header(number).is_ok_and(|step| step.turn == Some(turn)));
        let steps = Vec::from_iter(steps).into_iter().rev().collect();
        let mut files = self.merged(&Group { steps, turn: None, label: String::new() })?.0;
        files.retain(|change| change.before != change.after);
        Ok(ChangeSet(files))
    }

    pub fn created(&self) -> Vec<ProjectPath> {
        let steps = self.steps().into_iter().filter_map(|number| self.header(number).ok());
        steps.flat_map(|step| step.files).filter(|file| !file.existed).map(|file| file.path).collect()
    }
}
