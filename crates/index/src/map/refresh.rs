//! Scans the files that have changed, on every core, and stores them.

use kinglet_workspace::{ProjectPath, WorkspaceError};
use std::collections::HashMap;
use std::fs::Metadata;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::{Duration, UNIX_EPOCH};

use super::scan::{is_mapped, scan};
use super::store::Store;
use super::{MapError, MapOptions};

const MOST_THREADS: usize = 8;
const QUEUED_FILES: usize = 32;

struct Listed<'f> {
    path: &'f ProjectPath,
    size: u64,
    stamp: String,
}

/// Empty for a file so new that another write could leave it with the same time.
fn stamp(file: &Metadata) -> Option<String> {
    let modified = file.modified().ok()?;
    let time = modified.duration_since(UNIX_EPOCH).unwrap_or_default();
    let tick = Duration::from_millis(if time.subsec_nanos() == 0 { 2000 } else { 50 });
    let is_settled = modified.elapsed().ok().is_none_or(|age| age > tick);
    is_settled.then(|| format!("{} {} {:?}", file.len(), time.as_nanos(), file.permissions()))
}

/// The files to scan, and the stored ones that are gone.
fn differences<'l, 'f>(
    listed: &'l [Listed<'f>],
    mut stored: HashMap<String, String>,
) -> (Vec<&'l Listed<'f>>, Vec<String>) {
    let changed =
        listed.iter().filter(|it| stored.remove(it.path.as_str()).as_ref() != Some(&it.stamp) || it.stamp.is_empty());
    (changed.collect(), stored.into_keys().collect())
}

/// Returns how many files were scanned. What was done before a cancellation is kept.
pub fn refresh(store: &Store, root: &Path, files: &[ProjectPath], options: &MapOptions) -> Result<usize, MapError> {
    let listed = Vec::from_iter(files.iter().filter(|path| is_mapped(path)).filter_map(|path| {
        let file = path.under(root).metadata().ok()?;
        Some(Listed { path, size: file.len(), stamp: stamp(&file).unwrap_or_default() })
    }));
    if matches!(differences(&listed, store.stamps()?), (changed, gone) if changed.is_empty() && gone.is_empty()) {
        return Ok(0);
    }
    let transaction = store.begin()?;
    // Another Kinglet may have done the work while this one waited.
    let stored = store.stamps()?;
    let (changed, gone) = differences(&listed, stored.clone());
    let stale = changed.iter().map(|it| it.path.as_str()).filter(|path| stored.contains_key(*path));
    stale.chain(gone.iter().map(String::as_str)).try_for_each(|path| store.forget(path))?;

    let (next, cancel) = (AtomicUsize::new(0), options.cancel);
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS).min(changed.len());
    std::thread::scope(|scope| {
        let (sender, scanned) = mpsc::sync_channel(QUEUED_FILES);
        for sender in std::iter::repeat_n(sender, threads) {
            let (next, changed) = (&next, &changed);
            scope.spawn(move || {
                while let Some(file) = changed.get(next.fetch_add(1, Ordering::Relaxed))
                    && !cancel.is_cancelled()
                    && sender.send((*file, scan(root, file.path, file.size))).is_ok()
                {}
            });
        }
        scanned.into_iter().enumerate().try_for_each(|(done, (file, scanned))| {
            (options.on_progress)(done + 1, changed.len());
            store.add(file.path, &file.stamp, scanned)
        })
    })?;
    transaction.commit()?;
    if cancel.is_cancelled() { Err(WorkspaceError::Cancelled.into()) } else { Ok(changed.len()) }
}
