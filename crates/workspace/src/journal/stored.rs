//! How a step is stored: a folder with `step.json`, and the bytes of file number N in `N.before` and `N.after`.
//!
//! Invariant: the header is written last, so a folder that has one has all of its bytes.

use kinglet_base::{ChangeSet, FileChange, ProjectPath};
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};

use super::step::{Direction, FileNotes, Modes, PlannedStep};
use crate::workspace::CurrentTurn;
use crate::{WorkspaceError, atomic};

/// The name of the file that holds a step's [`StepHeader`].
pub(super) const HEADER_FILE: &str = "step.json";
const FORMAT_VERSION: u32 = 1;

/// All that is stored about a step except the bytes of its files.
#[derive(Serialize, Deserialize)]
pub(super) struct StepHeader {
    version: u32,
    pub label: String,
    /// Steps that follow each other with the same turn are undone together.
    pub turn: Option<u64>,
    pub undoes: Option<u64>,
    pub redoes: Option<u64>,
    pub files: Vec<StepFile>,
}

/// What a step's header says about one of its files.
#[derive(Serialize, Deserialize)]
pub(super) struct StepFile {
    pub path: ProjectPath,
    pub existed: bool,
    exists: bool,
    /// The mode that the file had, if the step removes it or gives it another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old_mode: Option<u32>,
    /// Whether the file changed while a command ran, which may have been the user's doing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub uncertain: bool,
}

impl StepHeader {
    pub fn new(step: &PlannedStep, notes: &FileNotes, turn: Option<CurrentTurn>) -> Self {
        let label = match &turn {
            Some(turn) => turn.label.clone(),
            None => step.label.to_owned(),
        };
        Self {
            version: FORMAT_VERSION,
            label,
            turn: turn.map(|turn| turn.number),
            undoes: step.reversed_number(Direction::Undo),
            redoes: step.reversed_number(Direction::Redo),
            files: step.changes.0.iter().map(|change| StepFile::new(change, notes)).collect(),
        }
    }

    /// Returns the modes that taking this step back must restore.
    pub fn old_modes(&self) -> Modes {
        self.files.iter().filter_map(|file| Some((file.path.clone(), file.old_mode?))).collect()
    }
}

impl StepFile {
    fn new(change: &FileChange, notes: &FileNotes) -> Self {
        Self {
            path: change.path.clone(),
            existed: change.before.is_some(),
            exists: change.after.is_some(),
            old_mode: notes.old_modes.get(&change.path).copied(),
            uncertain: notes.uncertain.contains(&change.path),
        }
    }
}

/// Stores a step in `folder`, which is created if need be.
pub(super) fn write(folder: &Path, header: &StepHeader, changes: &ChangeSet) -> Result<(), WorkspaceError> {
    for (index, change) in changes.0.iter().enumerate() {
        if let Some(bytes) = &change.before {
            atomic::replace(&before_file(folder, index), bytes)?;
        }
        if let Some(bytes) = &change.after {
            atomic::replace(&after_file(folder, index), bytes)?;
        }
    }
    let json = serde_json::to_vec_pretty(header).map_err(|error| unreadable(folder, error))?;
    atomic::replace(&folder.join(HEADER_FILE), &json)
}

/// Reads the header of the step in `folder`, and refuses one in another version of the format.
pub(super) fn read_header(folder: &Path) -> Result<StepHeader, WorkspaceError> {
    let bytes = fs::read(folder.join(HEADER_FILE)).map_err(|error| unreadable(folder, error))?;
    let header: StepHeader = serde_json::from_slice(&bytes).map_err(|error| unreadable(folder, error))?;
    if header.version != FORMAT_VERSION {
        return Err(unreadable(folder, format!("its format is version {}", header.version)));
    }
    Ok(header)
}

/// Reads the old and new bytes of every file of the step in `folder`.
pub(super) fn read_changes(folder: &Path) -> Result<ChangeSet, WorkspaceError> {
    let read = |file: PathBuf| fs::read(file).map_err(|error| unreadable(folder, error));
    let header = read_header(folder)?;
    let mut changes = Vec::new();
    for (index, file) in header.files.into_iter().enumerate() {
        let before = if file.existed { Some(read(before_file(folder, index))?) } else { None };
        let after = if file.exists { Some(read(after_file(folder, index))?) } else { None };
        changes.push(FileChange { path: file.path, before, after });
    }
    Ok(ChangeSet(changes))
}

fn before_file(folder: &Path, index: usize) -> PathBuf {
    folder.join(format!("{index}.before"))
}

fn after_file(folder: &Path, index: usize) -> PathBuf {
    folder.join(format!("{index}.after"))
}

fn unreadable(path: &Path, cause: impl ToString) -> WorkspaceError {
    WorkspaceError::Journal { path: path.to_owned(), cause: cause.to_string() }
}
