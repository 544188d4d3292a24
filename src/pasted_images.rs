//! Keeps the images that the user pastes as files in the cache, so that a message can mention them.

use kinglet_base::fingerprint;
use kinglet_workspace::{Places, StatePath};
use std::fs::DirEntry;
use std::path::PathBuf;
use std::time::Duration;

/// The file of a pasted image is deleted at a later paste once it is this old.
const RETENTION: Duration = Duration::from_secs(7 * 24 * 3600);
/// The file of a pasted image is named after this many characters of its fingerprint.
const NAME_LENGTH: usize = 8;

/// Writes a PNG `image` to a file in the cache, and returns its path. An error is a message for the user.
pub fn store(image: &[u8]) -> Result<PathBuf, String> {
    let places = Places::from_environment().map_err(|error| error.to_string())?;
    let folder = places.cache_path("pasted");
    remove_expired(&folder);
    let file = folder.child(&format!("{}.png", &fingerprint(image)[..NAME_LENGTH]));
    file.write_private(image).map_err(|error| error.to_string())?;
    Ok(file.to_path_buf())
}

fn remove_expired(folder: &StatePath) {
    let Ok(entries) = folder.read_dir() else { return };
    for file in entries.flatten().filter(is_expired) {
        let _ = folder.child(&file.file_name().to_string_lossy()).remove();
    }
}

fn is_expired(file: &DirEntry) -> bool {
    let modified = file.metadata().and_then(|metadata| metadata.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > RETENTION))
}
