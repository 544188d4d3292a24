//! What the journal is told about a step that it should record.

use kinglet_base::{ChangeSet, ProjectPath};
use std::collections::{BTreeMap, BTreeSet};

/// The Unix permissions of some files, by path.
pub(crate) type Modes = BTreeMap<ProjectPath, u32>;

/// Which way to move through the history of changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// Takes back the latest change that still stands.
    Undo,
    /// Takes back the latest undo.
    Redo,
}

/// The earlier step that an undo or a redo takes back.
#[derive(Clone, Copy)]
pub(crate) struct ReversedStep {
    pub direction: Direction,
    pub number: u64,
}

/// A step that the journal is about to record.
pub(crate) struct PlannedStep<'a> {
    pub changes: &'a ChangeSet,
    /// Describes the step to the user. During a turn, the turn's label is used instead.
    pub label: &'a str,
    /// The step that this one takes back, if it is an undo or a redo.
    pub reverses: Option<ReversedStep>,
    /// The modes that files are to get. The others keep theirs.
    pub modes: Modes,
}

impl<'a> PlannedStep<'a> {
    /// Plans an ordinary step, which reverses nothing and sets no modes.
    pub fn new(changes: &'a ChangeSet, label: &'a str) -> Self {
        Self { changes, label, reverses: None, modes: Modes::new() }
    }

    /// Returns the number of the step that this one reverses, if it does so in `direction`.
    pub fn reversed_number(&self, direction: Direction) -> Option<u64> {
        self.reverses.filter(|reversed| reversed.direction == direction).map(|reversed| reversed.number)
    }
}

/// What a step records about its files besides their bytes.
#[derive(Default)]
pub(crate) struct FileNotes {
    /// The earlier modes of the files that the step removes or gives another mode.
    pub old_modes: Modes,
    /// The files that changed while a command ran, which may have been the user's doing.
    pub uncertain: BTreeSet<ProjectPath>,
}
