//! The project's files before a command runs, so that what the command does to them can be undone.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use crate::journal::{Journal, Notes};
use crate::{ChangeSet, FileChange, ProjectPath, Workspace, WorkspaceError, platform, walk};

const LARGEST_FILE: u64 = 1_000_000;
const MOST_BYTES: u64 = 50_000_000;
/// File systems round times, some to the second.
const CLOCK_SLACK: Duration = Duration::from_secs(1);
/// What a snapshot holds, in words for the user.
pub const SNAPSHOT_LIMITS: &str = "files outside ignored folders, of up to 1 MB each and 50 MB in all";

/// The files as they were at one moment.
pub struct Snapshot<'a> {
    workspace: &'a Workspace,
    files: BTreeMap<ProjectPath, Saved>,
    taken: SystemTime,
}

struct Saved {
    stamp: Stamp,
    /// `None` for a file beyond the limits.
    bytes: Option<Vec<u8>>,
}

/// What shows that a file has changed, without reading it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    size: u64,
    modified: Option<SystemTime>,
    mode: Option<u32>,
}

/// What happened to the files while a command ran.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Aftermath {
    pub changed: Vec<ProjectPath>,
    /// Changed, and beyond undo.
    pub uncovered: Vec<ProjectPath>,
}

enum Difference {
    None,
    Covered(FileChange),
    Uncovered,
}

fn stamp(workspace: &Workspace, path: &ProjectPath) -> Option<Stamp> {
    let file = path.under(workspace.root()).symlink_metadata().ok().filter(|file| file.is_file())?;
    Some(Stamp { size: file.len(), modified: file.modified().ok(), mode: platform::mode(&file) })
}

impl<'a> Snapshot<'a> {
    /// Small files first, which are most of what people write.
    pub fn take(workspace: &'a Workspace) -> Result<Self, WorkspaceError> {
        let paths = walk::files_in_own_folders(workspace)?;
        let mut stamped: Vec<_> = paths.into_iter().filter_map(|path| Some((stamp(workspace, &path)?, path))).collect();
        stamped.sort_by_key(|(stamp, _)| stamp.size);
        let mut total = 0;
        let files = stamped.into_iter().map(|(stamp, path)| {
            total += stamp.size;
            let fits = stamp.size <= LARGEST_FILE && total <= MOST_BYTES;
            let bytes = fits.then(|| workspace.read(&path).ok()?).flatten();
            (path, Saved { stamp, bytes })
        });
        Ok(Self { workspace, files: files.collect(), taken: SystemTime::now() })
    }

    /// Journals what has changed since, as one step. New files that are ignored are left out, as they are output.
    pub fn record(self, command: &str) -> Result<Aftermath, WorkspaceError> {
        let paths: BTreeSet<_> = self.workspace.files()?.into_iter().chain(self.files.keys().cloned()).collect();
        let mut changes = ChangeSet::default();
        let mut uncovered = Vec::new();
        let mut total = 0;
        for path in paths {
            match self.difference(&path) {
                Difference::None => {}
                Difference::Covered(change) if total <= MOST_BYTES => {
                    total += change.after.as_ref().map_or(0, Vec::len) as u64;
                    changes.0.push(change);
                }
                Difference::Covered(_) | Difference::Uncovered => uncovered.push(path),
            }
        }
        if !changes.0.is_empty() {
            let notes = Notes {
                old_modes: changes.paths().filter_map(|path| Some((path.clone(), self.lost_mode(path)?))).collect(),
                uncertain: changes.paths().filter(|path| !names(command, path)).cloned().collect(),
            };
            Journal::open(self.workspace)?.record_done(&changes, command, &notes)?;
        }
        Ok(Aftermath { changed: changes.paths().cloned().collect(), uncovered })
    }

    fn difference(&self, path: &ProjectPath) -> Difference {
        let now = stamp(self.workspace, path);
        let before = match self.files.get(path) {
            Some(Saved { bytes: Some(bytes), .. }) => Some(bytes.clone()),
            Some(Saved { stamp, .. }) if Some(*stamp) == now => return Difference::None,
            None if !self.is_older(path) => None,
            _ => return Difference::Uncovered,
        };
        // If it has become a link, undo would overwrite the file that it leads to.
        let is_plain = self.workspace.resolve(path).is_ok_and(|real| real == path.under(self.workspace.root()));
        if !is_plain || now.is_some_and(|now| now.size > LARGEST_FILE) {
            return Difference::Uncovered;
        }
        match self.workspace.read(path) {
            Ok(after) if after == before && self.lost_mode(path).is_none() => Difference::None,
            Ok(after) => Difference::Covered(FileChange { path: path.clone(), before, after }),
            Err(_) => Difference::Uncovered,
        }
    }

    /// Such a file was there before, in an ignored folder. Undo must not delete it.
    fn is_older(&self, path: &ProjectPath) -> bool {
        let file = path.under(self.workspace.root()).metadata();
        // Not every system knows when a file was made.
        let made = file.and_then(|file| file.created().or_else(|_| file.modified()));
        made.is_ok_and(|made| made + CLOCK_SLACK < self.taken)
    }

    /// The mode that a file had, if it is now gone or has another.
    fn lost_mode(&self, path: &ProjectPath) -> Option<u32> {
        let old = self.files.get(path)?.stamp.mode?;
        (stamp(self.workspace, path).and_then(|now| now.mode) != Some(old)).then_some(old)
    }
}

/// Any other file may as well have been saved by the user while the command ran.
fn names(command: &str, path: &ProjectPath) -> bool {
    let mut words =
        command.split(|c: char| c.is_whitespace() || "'\";|&<>()=".contains(c)).filter_map(ProjectPath::new);
    words.any(|word| !word.as_str().is_empty() && path.as_path().ends_with(word.as_path()))
}
