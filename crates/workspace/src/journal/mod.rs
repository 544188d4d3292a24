//! The record of every change, from which it can be rolled back or undone.
//!
//! Invariant: a step's old and new bytes are on disk in `pending/` before any of the user's files
//! is touched. Renaming that folder to its number commits the step, so a `pending/` found later
//! is an interrupted one. Rolling back never overwrites bytes that Kinglet did not write.

mod history;
mod step;
mod stored;

pub use history::Reversal;
pub use step::Direction;
pub(crate) use step::{FileNotes, PlannedStep};

use kinglet_base::{ChangeSet, FileChange, ProjectPath, fingerprint};
use std::fs;
use std::path::{Path, PathBuf};

use crate::lock::{self, FolderLock};
use crate::{Workspace, WorkspaceError, atomic, filesystem, platform};
use stored::StepHeader;

/// How many steps can be undone. Older ones are deleted.
const STEPS_KEPT: usize = 1000;
/// Holds the step whose changes are being written.
const PENDING_FOLDER: &str = "pending";
/// Holds a step whose changes a program has already made, until it gets its number.
const DONE_FOLDER: &str = "done";
/// Holds the old bytes of files that a rollback had to leave alone.
const KEPT_FOLDER: &str = "kept";
/// How many hex digits of its fingerprint name the folder of a kept file.
const KEPT_NAME_DIGITS: usize = 12;

/// What rolling back an interrupted change did to each of its files.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Recovery {
    /// The files that were put back as they had been.
    pub restored: Vec<ProjectPath>,
    /// The files that were edited since the interruption and so left alone, each with where its old bytes were put.
    pub kept: Vec<(ProjectPath, PathBuf)>,
}

/// A project's journal, locked against other Kinglets for as long as it is open.
pub(crate) struct Journal<'a> {
    workspace: &'a Workspace,
    folder: PathBuf,
    /// What was rolled back when the journal was opened.
    pub recovery: Recovery,
    _lock: FolderLock,
}

fn journal_folder(workspace: &Workspace) -> PathBuf {
    workspace.places.project_data(workspace.root()).join("journal")
}

/// Lists the numbers of the committed steps in the journal at `folder`.
fn steps_latest_first(folder: &Path) -> Vec<u64> {
    let entries = filesystem::readable_entries(folder);
    let mut steps: Vec<u64> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    steps.sort();
    steps.reverse();
    steps
}

impl<'a> Journal<'a> {
    /// Returns the number of the latest step, or 0 if there is none. It neither creates nor locks the journal.
    pub fn latest_step(workspace: &Workspace) -> u64 {
        steps_latest_first(&journal_folder(workspace)).first().copied().unwrap_or(0)
    }

    /// Whether the project has a journal yet. Opening one would create it.
    pub fn exists(workspace: &Workspace) -> bool {
        journal_folder(workspace).exists()
    }

    /// Whether a step was begun and has been neither committed nor rolled back.
    pub fn is_interrupted(workspace: &Workspace) -> bool {
        journal_folder(workspace).join(PENDING_FOLDER).exists()
    }

    /// Opens the journal, waiting briefly if another Kinglet has it open.
    pub fn open(workspace: &'a Workspace) -> Result<Self, WorkspaceError> {
        lock::retry_while_busy(|| Self::open_if_free(workspace))
    }

    /// Opens the journal without waiting, and rolls back an interrupted step.
    pub fn open_if_free(workspace: &'a Workspace) -> Result<Self, WorkspaceError> {
        let folder = journal_folder(workspace);
        let folder_lock = lock::try_lock(&folder)?;
        let mut journal = Self { workspace, folder, recovery: Recovery::default(), _lock: folder_lock };
        journal.recovery = journal.roll_back()?;
        Ok(journal)
    }

    /// Writes a step to the user's files and commits it, or rolls it back if any part fails.
    pub fn record(&self, step: &PlannedStep) -> Result<(), WorkspaceError> {
        let result = self.begin(step).and_then(|()| self.commit(&self.pending_folder()));
        if result.is_err() {
            self.roll_back()?;
        }
        result
    }

    /// Records changes that a program has already made. They are never pending, so never rolled back.
    pub fn record_done(&self, changes: &ChangeSet, label: &str, notes: &FileNotes) -> Result<(), WorkspaceError> {
        let staged = self.folder.join(DONE_FOLDER);
        let _ = fs::remove_dir_all(&staged);
        self.stage(&staged, &PlannedStep::new(changes, label), notes)?;
        self.commit(&staged)
    }

    /// Writes a step to the user's files and leaves it pending, to be committed or rolled back.
    pub fn begin(&self, step: &PlannedStep) -> Result<(), WorkspaceError> {
        let notes = self.check_files(step)?;
        self.stage(&self.pending_folder(), step, &notes)?;
        self.write_files(step)
    }

    /// Checks that each file is writable and still as the step expects, and notes the modes that the step would lose.
    fn check_files(&self, step: &PlannedStep) -> Result<FileNotes, WorkspaceError> {
        let mut notes = FileNotes::default();
        for FileChange { path, before, after } in &step.changes.0 {
            if self.workspace.read(path)? != *before {
                return Err(WorkspaceError::Stale(path.clone()));
            }
            let Ok(metadata) = self.workspace.resolve(path)?.metadata() else { continue };
            let gets_new_mode = step.modes.contains_key(path);
            if metadata.permissions().readonly() && !gets_new_mode {
                return Err(WorkspaceError::ReadOnly(path.clone()));
            }
            let loses_mode = after.is_none() || gets_new_mode;
            if loses_mode && let Some(mode) = platform::mode(&metadata) {
                notes.old_modes.insert(path.clone(), mode);
            }
        }
        Ok(notes)
    }

    /// Saves a step durably in `folder`, without touching the user's files.
    fn stage(&self, folder: &Path, step: &PlannedStep, notes: &FileNotes) -> Result<(), WorkspaceError> {
        let header = StepHeader::new(step, notes, self.workspace.current_turn());
        stored::write(folder, &header, step.changes)?;
        atomic::sync_folder(&self.folder);
        Ok(())
    }

    fn write_files(&self, step: &PlannedStep) -> Result<(), WorkspaceError> {
        for FileChange { path, before, after } in &step.changes.0 {
            let mode = step.modes.get(path).copied();
            if before != after || mode.is_some() {
                atomic::set_source(&self.workspace.resolve(path)?, after.as_deref(), mode)?;
            }
        }
        Ok(())
    }

    /// Gives a staged step the next number, and deletes the steps that are now too old to keep.
    fn commit(&self, staged: &Path) -> Result<(), WorkspaceError> {
        let steps = self.steps_latest_first();
        let number = steps.first().map_or(1, |latest| latest + 1);
        let committed = self.step_folder(number);
        fs::rename(staged, &committed).map_err(WorkspaceError::io(&committed))?;
        atomic::sync_folder(&self.folder);
        for &expired in steps.iter().skip(STEPS_KEPT - 1) {
            let _ = fs::remove_dir_all(self.step_folder(expired));
        }
        Ok(())
    }

    /// Takes back the pending step, if there is one.
    pub fn roll_back(&self) -> Result<Recovery, WorkspaceError> {
        let pending = self.pending_folder();
        let header_file = pending.join(stored::HEADER_FILE);
        let mut recovery = Recovery::default();
        if header_file.exists() {
            recovery = self.restore_files(&pending)?;
            // The header goes first, so that a crash while clearing up leaves no step with missing bytes.
            fs::remove_file(&header_file).map_err(WorkspaceError::io(&pending))?;
        }
        if pending.exists() {
            fs::remove_dir_all(&pending).map_err(WorkspaceError::io(&pending))?;
        }
        Ok(recovery)
    }

    /// Puts back each file that still holds what the step in `pending` wrote to it.
    fn restore_files(&self, pending: &Path) -> Result<Recovery, WorkspaceError> {
        let mut recovery = Recovery::default();
        let modes = stored::read_header(pending)?.old_modes();
        for FileChange { path, before, after } in stored::read_changes(pending)?.0 {
            let file = self.workspace.resolve(&path)?;
            let _ = fs::remove_file(atomic::temporary_path(&file));
            let current = if file.is_dir() { None } else { self.workspace.read(&path)? };
            if current == before {
                continue;
            }
            if current == after {
                atomic::set_source(&file, before.as_deref(), modes.get(&path).copied())?;
                recovery.restored.push(path);
            } else if let Some(before) = before {
                let copy = self.keep_copy(&path, &before)?;
                recovery.kept.push((path, copy));
            }
        }
        Ok(recovery)
    }

    /// Saves the old bytes of a file that someone else has edited since, and returns where they are.
    fn keep_copy(&self, path: &ProjectPath, bytes: &[u8]) -> Result<PathBuf, WorkspaceError> {
        let folder = self.folder.join(KEPT_FOLDER).join(&fingerprint(bytes)[..KEPT_NAME_DIGITS]);
        let copy = folder.join(path.file_name());
        atomic::replace(&copy, bytes)?;
        Ok(copy)
    }

    fn header(&self, number: u64) -> Result<StepHeader, WorkspaceError> {
        stored::read_header(&self.step_folder(number))
    }

    fn changes(&self, number: u64) -> Result<ChangeSet, WorkspaceError> {
        stored::read_changes(&self.step_folder(number))
    }

    fn steps_latest_first(&self) -> Vec<u64> {
        steps_latest_first(&self.folder)
    }

    fn pending_folder(&self) -> PathBuf {
        self.folder.join(PENDING_FOLDER)
    }

    fn step_folder(&self, number: u64) -> PathBuf {
        self.folder.join(format!("{number:06}"))
    }
}
