//! The project's files before a command runs, so that what the command does to them can be undone.

use kinglet_base::{ChangeSet, FileChange, ProjectPath};
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use crate::journal::{FileNotes, Journal};
use crate::{Workspace, WorkspaceError, platform, walk};

/// The size of the largest file whose bytes are kept.
const MAX_FILE_BYTES: u64 = 1_000_000;
/// How many bytes a snapshot keeps in all, and about how many new bytes it journals.
const MAX_TOTAL_BYTES: u64 = 50_000_000;
/// How far a file's time may be off. File systems round times, some to the second.
const CLOCK_SLACK: Duration = Duration::from_secs(1);
/// The characters besides white space that end a word in a command line.
const SHELL_PUNCTUATION: &str = "'\";|&<>()=";
/// Describes for the user which files a snapshot holds.
pub const SNAPSHOT_LIMITS: &str = "files outside ignored folders, of up to 1 MB each and 50 MB in all";

/// The project's files as they were at one moment.
pub struct FileSnapshot<'a> {
    workspace: &'a Workspace,
    files: BTreeMap<ProjectPath, SavedFile>,
    taken_at: SystemTime,
}

struct SavedFile {
    stamp: FileStamp,
    /// The file's content, or `None` if it was unreadable or beyond the limits.
    bytes: Option<Vec<u8>>,
}

/// The metadata that shows that a file has changed, without reading it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct FileStamp {
    size: u64,
    modified: Option<SystemTime>,
    mode: Option<u32>,
}

impl FileStamp {
    /// Returns the stamp of a regular file, or `None` for a link, a folder or a missing file.
    fn read(workspace: &Workspace, path: &ProjectPath) -> Option<Self> {
        let metadata = path.under(workspace.root()).symlink_metadata().ok()?;
        if !metadata.is_file() {
            return None;
        }
        Some(Self { size: metadata.len(), modified: metadata.modified().ok(), mode: platform::mode(&metadata) })
    }
}

/// What happened to the files while a command ran.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct CommandChanges {
    /// The files whose changes were journalled, and so can be undone.
    pub changed: Vec<ProjectPath>,
    /// The files that changed in a way that undo cannot take back.
    pub uncovered: Vec<ProjectPath>,
}

/// How a file differs from its state in the snapshot.
enum FileDifference {
    Unchanged,
    Undoable(FileChange),
    BeyondUndo,
}

impl<'a> FileSnapshot<'a> {
    /// Reads the project's files into memory. Small files come first, since they are most of what people write.
    pub fn take(workspace: &'a Workspace) -> Result<Self, WorkspaceError> {
        let paths = walk::files_in_own_folders(workspace)?;
        let mut stamped: Vec<(FileStamp, ProjectPath)> =
            paths.into_iter().filter_map(|path| Some((FileStamp::read(workspace, &path)?, path))).collect();
        stamped.sort_by_key(|(stamp, _)| stamp.size);

        let mut files = BTreeMap::new();
        let mut total_bytes = 0;
        for (stamp, path) in stamped {
            total_bytes += stamp.size;
            let fits = stamp.size <= MAX_FILE_BYTES && total_bytes <= MAX_TOTAL_BYTES;
            let bytes = if fits { workspace.read(&path).ok().flatten() } else { None };
            files.insert(path, SavedFile { stamp, bytes });
        }
        Ok(Self { workspace, files, taken_at: SystemTime::now() })
    }

    /// Journals what has changed since the snapshot, as one step. New files that are ignored are left out as output.
    pub fn record(self, command: &str) -> Result<CommandChanges, WorkspaceError> {
        let mut paths: BTreeSet<ProjectPath> = self.workspace.files()?.into_iter().collect();
        paths.extend(self.files.keys().cloned());

        let mut changes = ChangeSet::default();
        let mut uncovered = Vec::new();
        let mut total_bytes = 0;
        for path in paths {
            match self.difference(&path) {
                FileDifference::Unchanged => {}
                FileDifference::Undoable(change) if total_bytes <= MAX_TOTAL_BYTES => {
                    total_bytes += change.after.as_ref().map_or(0, Vec::len) as u64;
                    changes.0.push(change);
                }
                FileDifference::Undoable(_) | FileDifference::BeyondUndo => uncovered.push(path),
            }
        }
        if !changes.0.is_empty() {
            let notes = self.notes(&changes, command);
            Journal::open(self.workspace)?.record_done(&changes, command, &notes)?;
        }
        Ok(CommandChanges { changed: changes.paths().cloned().collect(), uncovered })
    }

    fn notes(&self, changes: &ChangeSet, command: &str) -> FileNotes {
        let mut notes = FileNotes::default();
        for path in changes.paths() {
            if let Some(mode) = self.lost_mode(path) {
                notes.old_modes.insert(path.clone(), mode);
            }
            // A file that the command does not name may as well have been saved by the user while it ran.
            if !mentions(command, path) {
                notes.uncertain.insert(path.clone());
            }
        }
        notes
    }

    fn difference(&self, path: &ProjectPath) -> FileDifference {
        let current = FileStamp::read(self.workspace, path);
        let before = match self.files.get(path) {
            Some(SavedFile { bytes: Some(bytes), .. }) => Some(bytes.clone()),
            Some(SavedFile { stamp, .. }) if Some(*stamp) == current => return FileDifference::Unchanged,
            Some(_) => return FileDifference::BeyondUndo,
            // The file was there before, in an ignored folder, so undo must not delete it.
            None if self.predates_snapshot(path) => return FileDifference::BeyondUndo,
            None => None,
        };
        // If the file has become a link, undo would overwrite the file that it leads to.
        let is_link_free = self.workspace.resolve(path).is_ok_and(|real| real == path.under(self.workspace.root()));
        if !is_link_free || current.is_some_and(|stamp| stamp.size > MAX_FILE_BYTES) {
            return FileDifference::BeyondUndo;
        }
        match self.workspace.read(path) {
            Ok(after) if after == before && self.lost_mode(path).is_none() => FileDifference::Unchanged,
            Ok(after) => FileDifference::Undoable(FileChange { path: path.clone(), before, after }),
            Err(_) => FileDifference::BeyondUndo,
        }
    }

    fn predates_snapshot(&self, path: &ProjectPath) -> bool {
        let Ok(metadata) = path.under(self.workspace.root()).metadata() else { return false };
        // Not every system knows when a file was created.
        let created = metadata.created().or_else(|_| metadata.modified());
        created.is_ok_and(|created| created + CLOCK_SLACK < self.taken_at)
    }

    /// Returns the mode that a file had, if the file is now gone or has another.
    fn lost_mode(&self, path: &ProjectPath) -> Option<u32> {
        let old = self.files.get(path)?.stamp.mode?;
        let current = FileStamp::read(self.workspace, path).and_then(|stamp| stamp.mode);
        (current != Some(old)).then_some(old)
    }
}

/// Whether some word of `command` is `path`, or its last few parts.
fn mentions(command: &str, path: &ProjectPath) -> bool {
    command
        .split(|character: char| character.is_whitespace() || SHELL_PUNCTUATION.contains(character))
        .filter_map(ProjectPath::new)
        .any(|word| !word.as_str().is_empty() && path.as_path().ends_with(word.as_path()))
}
