//! Scans the files that have changed, on every core, and stores them.

use kinglet_base::ProjectPath;
use kinglet_workspace::WorkspaceError;
use std::collections::HashMap;
use std::fs::Metadata;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::{Duration, UNIX_EPOCH};

use super::scan::{is_mapped, scan};
use super::store::MapStore;
use super::{MapError, MapOptions};

const MAX_THREADS: usize = 8;
/// This many scanned files may wait to be stored before the scanning threads block.
const QUEUE_LENGTH: usize = 32;
/// A file system that records only whole seconds may give writes this far apart the same time.
const COARSE_CLOCK_TICK: Duration = Duration::from_secs(2);
/// Any other file system may give writes this far apart the same time.
const FINE_CLOCK_TICK: Duration = Duration::from_millis(50);

/// A file of a mapped kind, as it is on disk now.
struct FileOnDisk<'f> {
    path: &'f ProjectPath,
    size: u64,
    /// Tells one version of the file from another. If it is empty, the file is always scanned again.
    stamp: String,
}

/// How the files on disk differ from the stored ones.
struct Differences<'d> {
    /// The files that are new or have changed.
    to_scan: Vec<&'d FileOnDisk<'d>>,
    /// The paths under which something outdated is stored, because the file has changed or is gone.
    to_forget: Vec<String>,
}

impl<'d> Differences<'d> {
    fn between(on_disk: &'d [FileOnDisk<'d>], mut stored_stamps: HashMap<String, String>) -> Self {
        let mut to_scan = Vec::new();
        let mut to_forget = Vec::new();
        for file in on_disk {
            match stored_stamps.remove_entry(file.path.as_str()) {
                Some((_, stamp)) if stamp == file.stamp && !stamp.is_empty() => {}
                Some((path, _)) => {
                    to_forget.push(path);
                    to_scan.push(file);
                }
                None => to_scan.push(file),
            }
        }
        to_forget.extend(stored_stamps.into_keys());
        Self { to_scan, to_forget }
    }

    fn is_empty(&self) -> bool {
        self.to_scan.is_empty() && self.to_forget.is_empty()
    }
}

/// Brings `store` up to date with `files`. What was done before a cancellation is kept.
pub fn refresh(store: &MapStore, root: &Path, files: &[ProjectPath], options: &MapOptions) -> Result<(), MapError> {
    let on_disk: Vec<FileOnDisk> =
        files.iter().filter(|path| is_mapped(path)).filter_map(|path| inspect(root, path)).collect();
    if Differences::between(&on_disk, store.stamps()?).is_empty() {
        return Ok(());
    }
    let transaction = store.begin_write()?;
    // Another Kinglet may have done the work while this one waited.
    let differences = Differences::between(&on_disk, store.stamps()?);
    for path in &differences.to_forget {
        store.forget(path)?;
    }
    scan_and_store(store, root, &differences.to_scan, options)?;
    transaction.commit()?;
    if options.cancel.is_cancelled() {
        return Err(WorkspaceError::Cancelled.into());
    }
    Ok(())
}

fn inspect<'f>(root: &Path, path: &'f ProjectPath) -> Option<FileOnDisk<'f>> {
    let metadata = path.under(root).metadata().ok()?;
    Some(FileOnDisk { path, size: metadata.len(), stamp: stamp(&metadata).unwrap_or_default() })
}

/// Sums up a file's size, time and permissions. A file so new that another write could leave it with the same time
/// has no stamp.
fn stamp(metadata: &Metadata) -> Option<String> {
    let modified = metadata.modified().ok()?;
    let time = modified.duration_since(UNIX_EPOCH).unwrap_or_default();
    let tick = if time.subsec_nanos() == 0 { COARSE_CLOCK_TICK } else { FINE_CLOCK_TICK };
    let is_settled = modified.elapsed().ok().is_none_or(|age| age > tick);
    is_settled.then(|| format!("{} {} {:?}", metadata.len(), time.as_nanos(), metadata.permissions()))
}

/// Scans `files` on several threads, while this one stores the results.
fn scan_and_store(store: &MapStore, root: &Path, files: &[&FileOnDisk], options: &MapOptions) -> rusqlite::Result<()> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS).min(files.len());
    let next_index = &AtomicUsize::new(0);
    let cancel = options.cancel;
    std::thread::scope(|scope| -> rusqlite::Result<()> {
        let (sender, receiver) = mpsc::sync_channel(QUEUE_LENGTH);
        for sender in std::iter::repeat_n(sender, threads) {
            scope.spawn(move || {
                while let Some(&file) = files.get(next_index.fetch_add(1, Ordering::Relaxed)) {
                    if cancel.is_cancelled() || sender.send((file, scan(root, file.path, file.size))).is_err() {
                        break;
                    }
                }
            });
        }
        for (index, (file, scanned)) in receiver.into_iter().enumerate() {
            (options.on_progress)(index + 1, files.len());
            store.add_file(file.path, &file.stamp, scanned)?;
        }
        Ok(())
    })
}
