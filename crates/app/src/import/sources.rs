//! Finds and reads the files of 1bcoder, aicoder and verysmolcode. A missing file or field counts as an empty one.

use kinglet_base::{Error, Result};
use kinglet_session::settings::file::text_of;
use kinglet_session::{Env, files};
use kinglet_workspace::{Authority, Places};
use serde_json::Value;
use std::fmt::Display;
use std::path::{Path, PathBuf};

const MAX_FILE_BYTES: u64 = 50_000_000;

/// The folder in which each tool keeps the user's files.
pub struct ToolFolders {
    pub onebcoder: PathBuf,
    pub aicoder: PathBuf,
    pub verysmolcode: PathBuf,
}

impl ToolFolders {
    /// Names the folders, whether they exist or not.
    pub fn of(places: &Places) -> Self {
        let verysmolcode = if cfg!(target_os = "macos") {
            places.home.join("Library/Application Support/verysmolcode")
        } else {
            places.config.with_file_name("verysmolcode")
        };
        Self { onebcoder: places.home.join(".1bcoder"), aicoder: places.home.join(".aicoder"), verysmolcode }
    }
}

/// Returns the text of `file`, or `None` if there is no such file.
pub fn read_text(env: &Env, authority: Authority, file: &Path) -> Result<Option<String>> {
    if !file.exists() {
        return Ok(None);
    }
    let name = file.display().to_string();
    let bytes = files::read_bytes(env, authority, file, &name, MAX_FILE_BYTES, "move it away")?;
    Ok(Some(text_of(&name, bytes)?.view().to_owned()))
}

/// Returns the JSON in `file`, or null if there is no such file.
pub fn read_json(env: &Env, authority: Authority, file: &Path) -> Result<Value> {
    match read_text(env, authority, file)? {
        Some(text) => text.parse().map_err(|error| damaged(file, error)),
        None => Ok(Value::Null),
    }
}

/// Makes the error for a file whose syntax is wrong.
pub fn damaged(file: &Path, cause: impl Display) -> Error {
    Error::not_achieved(format!("{} cannot be read ({cause}); correct it, and import again", file.display()))
}

/// Lists what is in `folder`, sorted by name.
pub fn list_folder(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = folder.read_dir() else { return Vec::new() };
    let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Returns the items of an array, and none for any other value.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Returns the text of a string, and an empty text for any other value.
pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
