//! The project's files before a command runs, so that what the command does to them can be undone.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use crate::journal::Journal;
use crate::{ChangeSet, FileChange, ProjectPath, Workspace, WorkspaceError};

const LARGEST_FILE: u64 = 1_000_000;
const MOST_BYTES: u64 = 50_000_000;
pub const SNAPSHOT_LIMITS: &str = "files that are not ignored, of up to 1 MB each and 50 MB in all";

type Stamp = (u64, Option<SystemTime>);

pub struct Snapshot<'a> {
    workspace: &'a Workspace,
    /// With its bytes, if they were within the limits.
    files: BTreeMap<ProjectPath, (Stamp, Option<Vec<u8>>)>,
    taken: SystemTime,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Aftermath {
    pub changed: Vec<ProjectPath>,
    /// Changed, and beyond undo.
    pub uncovered: Vec<ProjectPath>,
}

fn stamp(workspace: &Workspace, path: &ProjectPath) -> Option<Stamp> {
    let file = path.under(workspace.root()).symlink_metadata().ok().filter(|file| file.is_file())?;
    Some((file.len(), file.modified().ok()))
}

impl<'a> Snapshot<'a> {
    /// Small files first, which are most of what people write.
    pub fn take(workspace: &'a Workspace) -> Result<Self, WorkspaceError> {
        let mut stamped =
            Vec::from_iter(workspace.files()?.into_iter().filter_map(|path| Some((stamp(workspace, &path)?, path))));
        stamped.sort();
        let mut total = 0;
        let files = stamped.into_iter().map(|(stamp, path)| {
            total += stamp.0;
            let bytes = (stamp.0 <= LARGEST_FILE && total <= MOST_BYTES).then(|| workspace.read(&path).ok()?).flatten();
            (path, (stamp, bytes))
        });
        Ok(Self { workspace, files: files.collect(), taken: SystemTime::now() })
    }

    /// Journals what has changed since, as one step.
    pub fn record(mut self, label: &str) -> Result<Aftermath, WorkspaceError> {
        let workspace = self.workspace;
        let paths = BTreeSet::from_iter(workspace.files()?.into_iter().chain(self.files.keys().cloned()));
        let (mut changes, mut uncovered, mut total) = (Vec::new(), Vec::new(), 0);
        for path in paths {
            let (now, then) = (stamp(workspace, &path), self.files.remove(&path));
            let file = path.under(workspace.root());
            // Not every system knows when a file was made.
            let born = || file.metadata().and_then(|file| file.created().or_else(|_| file.modified())).ok();
            let size = now.map_or(0, |stamp| stamp.0);
            let before = match then {
                Some((stamp, None)) if Some(stamp) == now => continue,
                // It was there before, and ignored. Undo must not delete it.
                None if born().is_some_and(|born| born + std::time::Duration::from_secs(1) < self.taken) => Err(()),
                None => Ok(None),
                Some((_, bytes)) => bytes.map(Some).ok_or(()),
            };
            let after = (size <= LARGEST_FILE && total <= MOST_BYTES).then(|| workspace.read(&path).ok()).flatten();
            match (before, after) {
                (Ok(before), Some(after)) if before == after => {}
                // If it has become a link, undo would overwrite the file that it leads to.
                (Ok(before), Some(after)) if workspace.resolve(&path).is_ok_and(|real| real == file) => {
                    total += size;
                    changes.push(FileChange { path, before, after });
                }
                _ => uncovered.push(path),
            }
        }
        let changes = ChangeSet(changes);
        if !changes.0.is_empty() {
            Journal::open(workspace)?.record_done(&changes, label)?;
        }
        Ok(Aftermath { changed: changes.paths().cloned().collect(), uncovered })
    }
}
