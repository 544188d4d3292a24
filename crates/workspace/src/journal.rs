//! The record of every change, from which it can be rolled back or undone.
//!
//! Invariant: a step's old and new bytes are on disk in `pending/` before any of the user's files
//! is touched. Renaming that folder to its number commits the step, so a `pending/` found later
//! is an interrupted one. Rolling back never overwrites bytes that Kinglet did not write.

use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::{ChangeSet, Direction, FileChange, ProjectPath, Workspace, WorkspaceError, atomic, places, platform};

const FORMAT_VERSION: u32 = 1;
const STEPS_KEPT: usize = 1000;

/// `step.json`. The bytes of file number N are beside it, in `N.before` and `N.after`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Step {
    version: u32,
    pub label: String,
    /// Steps that follow each other with the same turn are undone together.
    pub turn: Option<u64>,
    pub undoes: Option<u64>,
    pub redoes: Option<u64>,
    pub files: Vec<StepFile>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StepFile {
    pub path: ProjectPath,
    pub existed: bool,
    exists: bool,
    /// The mode that it had, if the step removes it or gives it another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old_mode: Option<u32>,
    /// It changed while a command ran, which may have been the user's doing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub uncertain: bool,
}

/// Unix permissions, by file.
pub(crate) type Modes = BTreeMap<ProjectPath, u32>;

/// What a step records about its files besides their bytes. See [`StepFile`].
#[derive(Default)]
pub(crate) struct Notes {
    pub old_modes: Modes,
    pub uncertain: BTreeSet<ProjectPath>,
}

impl Step {
    pub fn old_modes(&self) -> Modes {
        self.files.iter().filter_map(|file| Some((file.path.clone(), file.old_mode?))).collect()
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Recovery {
    pub restored: Vec<ProjectPath>,
    /// Files edited since the interruption, left as they are, and where their old bytes were put.
    pub kept: Vec<(ProjectPath, PathBuf)>,
}

/// Which way a step goes back, and over which other.
pub(crate) type Reverses = (Direction, u64);

pub(crate) struct Journal<'a> {
    pub workspace: &'a Workspace,
    folder: PathBuf,
    pub recovery: Recovery,
    _lock: places::Lock,
}

fn folder(workspace: &Workspace) -> PathBuf {
    workspace.places.project_data(workspace.root()).join("journal")
}

impl<'a> Journal<'a> {
    pub fn is_interrupted(workspace: &Workspace) -> bool {
        folder(workspace).join("pending").exists()
    }

    pub fn open(workspace: &'a Workspace) -> Result<Self, WorkspaceError> {
        places::patiently(|| Self::open_if_free(workspace))
    }

    pub fn open_if_free(workspace: &'a Workspace) -> Result<Self, WorkspaceError> {
        let folder = folder(workspace);
        let _lock = places::lock(&folder)?;
        let mut journal = Self { workspace, folder, recovery: Recovery::default(), _lock };
        journal.recovery = journal.roll_back()?;
        Ok(journal)
    }

    pub fn record(
        &self,
        changes: &ChangeSet,
        label: &str,
        reverses: Option<Reverses>,
        modes: &Modes,
    ) -> Result<(), WorkspaceError> {
        let result = self.begin(changes, label, reverses, modes).and_then(|()| self.commit());
        if result.is_err() {
            self.roll_back()?;
        }
        result
    }

    /// For changes that a program has already made. They are never pending, so never rolled back.
    pub fn record_done(&self, changes: &ChangeSet, label: &str, notes: &Notes) -> Result<(), WorkspaceError> {
        let staged = self.folder.join("done");
        let _ = fs::remove_dir_all(&staged);
        self.store(&staged, changes, label, None, notes)?;
        self.commit_from(&staged)
    }

    /// Writes `changes` to the user's files, to be committed or rolled back. Those in `modes` get that mode.
    pub fn begin(
        &self,
        changes: &ChangeSet,
        label: &str,
        reverses: Option<Reverses>,
        modes: &Modes,
    ) -> Result<(), WorkspaceError> {
        let mut notes = Notes::default();
        for FileChange { path, before, after } in &changes.0 {
            if self.workspace.read(path)? != *before {
                return Err(WorkspaceError::Stale(path.clone()));
            }
            let Ok(file) = self.workspace.resolve(path)?.metadata() else { continue };
            if file.permissions().readonly() && !modes.contains_key(path) {
                return Err(WorkspaceError::ReadOnly(path.clone()));
            }
            if after.is_none() || modes.contains_key(path) {
                notes.old_modes.extend(platform::mode(&file).map(|mode| (path.clone(), mode)));
            }
        }
        self.store(&self.folder.join("pending"), changes, label, reverses, &notes)?;
        for FileChange { path, before, after } in &changes.0 {
            if before != after || modes.contains_key(path) {
                atomic::set_source(&self.workspace.resolve(path)?, after.as_deref(), modes.get(path).copied())?;
            }
        }
        Ok(())
    }

    fn store(
        &self,
        folder: &Path,
        changes: &ChangeSet,
        label: &str,
        reverses: Option<Reverses>,
        notes: &Notes,
    ) -> Result<(), WorkspaceError> {
        let mut files = Vec::new();
        for (index, FileChange { path, before, after }) in changes.0.iter().enumerate() {
            for (side, bytes) in [("before", before), ("after", after)] {
                if let Some(bytes) = bytes {
                    atomic::replace(&folder.join(format!("{index}.{side}")), bytes)?;
                }
            }
            files.push(StepFile {
                path: path.clone(),
                existed: before.is_some(),
                exists: after.is_some(),
                old_mode: notes.old_modes.get(path).copied(),
                uncertain: notes.uncertain.contains(path),
            });
        }
        let [undoes, redoes] = [Direction::Undo, Direction::Redo].map(|way| Some(reverses.filter(|it| it.0 == way)?.1));
        let (turn, label) = self.workspace.turn().map_or((None, label.to_owned()), |(turn, label)| (Some(turn), label));
        let step = Step { version: FORMAT_VERSION, label, turn, undoes, redoes, files };
        let json = serde_json::to_vec_pretty(&step).map_err(|error| unreadable(folder, error))?;
        atomic::replace(&folder.join("step.json"), &json)?;
        atomic::sync_folder(&self.folder);
        Ok(())
    }

    fn commit(&self) -> Result<(), WorkspaceError> {
        self.commit_from(&self.folder.join("pending"))
    }

    fn commit_from(&self, staged: &Path) -> Result<(), WorkspaceError> {
        let steps = self.steps();
        let committed = self.step_folder(steps.first().map_or(1, |latest| latest + 1));
        fs::rename(staged, &committed).map_err(WorkspaceError::io(&committed))?;
        atomic::sync_folder(&self.folder);
        for &old in steps.iter().skip(STEPS_KEPT - 1) {
            let _ = fs::remove_dir_all(self.step_folder(old));
        }
        Ok(())
    }

    pub fn roll_back(&self) -> Result<Recovery, WorkspaceError> {
        let pending = self.folder.join("pending");
        let mut recovery = Recovery::default();
        if pending.join("step.json").exists() {
            let modes = read_header(&pending)?.old_modes();
            for FileChange { path, before, after } in read_changes(&pending)?.0 {
                let file = self.workspace.resolve(&path)?;
                let _ = fs::remove_file(atomic::temporary(&file));
                let current = if file.is_dir() { None } else { self.workspace.read(&path)? };
                if current == before {
                    continue;
                } else if current == after {
                    atomic::set_source(&file, before.as_deref(), modes.get(&path).copied())?;
                    recovery.restored.push(path);
                } else if let Some(before) = before {
                    let copy = self.folder.join("kept").join(&crate::fingerprint(&before)[..12]).join(path.file_name());
                    atomic::replace(&copy, &before)?;
                    recovery.kept.push((path, copy));
                }
            }
            // First, so that a crash while clearing up leaves no step with missing bytes.
            fs::remove_file(pending.join("step.json")).map_err(WorkspaceError::io(&pending))?;
        }
        if pending.exists() {
            fs::remove_dir_all(&pending).map_err(WorkspaceError::io(&pending))?;
        }
        Ok(recovery)
    }

    pub fn header(&self, number: u64) -> Result<Step, WorkspaceError> {
        read_header(&self.step_folder(number))
    }

    pub fn changes(&self, number: u64) -> Result<ChangeSet, WorkspaceError> {
        read_changes(&self.step_folder(number))
    }

    /// Latest first.
    pub fn steps(&self) -> Vec<u64> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut steps: Vec<u64> = entries.filter_map(|e| e.file_name().to_str()?.parse().ok()).collect();
        steps.sort_by(|a, b| b.cmp(a));
        steps
    }

    fn step_folder(&self, number: u64) -> PathBuf {
        self.folder.join(format!("{number:06}"))
    }
}

fn read_header(folder: &Path) -> Result<Step, WorkspaceError> {
    let bytes = fs::read(folder.join("step.json")).map_err(|error| unreadable(folder, error))?;
    let step: Step = serde_json::from_slice(&bytes).map_err(|error| unreadable(folder, error))?;
    if step.version != FORMAT_VERSION {
        return Err(unreadable(folder, format!("its format is version {}", step.version)));
    }
    Ok(step)
}

fn read_changes(folder: &Path) -> Result<ChangeSet, WorkspaceError> {
    let read = |name: &str| fs::read(folder.join(name)).map_err(|error| unreadable(folder, error));
    let step = read_header(folder)?;
    let changes = step.files.iter().enumerate().map(|(index, file)| {
        let before = file.existed.then(|| read(&format!("{index}.before"))).transpose()?;
        let after = file.exists.then(|| read(&format!("{index}.after"))).transpose()?;
        Ok(FileChange { path: file.path.clone(), before, after })
    });
    changes.collect::<Result<_, WorkspaceError>>().map(ChangeSet)
}

fn unreadable(path: &Path, cause: impl ToString) -> WorkspaceError {
    WorkspaceError::Journal { path: path.to_owned(), cause: cause.to_string() }
}
