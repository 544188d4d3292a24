//! Finds and reads the files that a command or a message names, and decodes piped input.
//!
//! Invariant: only the user at the computer can have a file outside the project read.

use kinglet_base::wording::size;
use kinglet_base::{Error, MAX_INPUT_BYTES, NotText, Result, Text};
use kinglet_workspace::{Authority, WorkspaceError};
use std::fs::File;
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::env::Env;
use crate::unsaved;

const BYTES_A_KILOBYTE: u64 = 1000;

/// A range of a file's lines, counted from 1.
pub type Lines = RangeInclusive<usize>;

/// Reads a range that is written as `10` or `10-25`.
pub fn line_range(text: &str) -> Option<Lines> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some(first.parse().ok()?..=last.parse().ok()?)
}

/// Returns the full path of a name as the user typed it, which may begin with `~/`.
pub fn locate(env: &Env, name: &str) -> PathBuf {
    match name.strip_prefix("~/") {
        Some(rest) => env.workspace.places.home.join(rest),
        None => env.directory.join(name),
    }
}

/// Fails for a path outside the project or listed in `.kingletignore`, unless the user at the computer named it.
pub fn require_may_access(env: &Env, authority: Authority, path: &Path) -> Result<()> {
    if authority.is_at_hand() {
        return Ok(());
    }
    let Some(inside) = path.to_str().and_then(|path| env.workspace.confine(path)) else {
        return Err(outside_project(path));
    };
    if env.workspace.is_private(&inside)? || env.workspace.is_private_as_written(path)? {
        return Err(Error::not_achieved(format!("{inside} is named in .kingletignore; name another file")));
    }
    Ok(())
}

pub(crate) fn outside_project(path: &Path) -> Error {
    Error::not_achieved(format!("{} is outside the project; name a file in it", path.display()))
}

/// Reads the text file that `name` leads to, with any changes that the user's editor has not saved.
pub fn read_text(env: &Env, authority: Authority, name: &str) -> Result<Text> {
    read_text_at(env, authority, &locate(env, name), name)
}

/// Reads text that is used verbatim, such as a plan or a variable's value. Fails unless all of it is valid UTF-8.
pub fn read_exact(env: &Env, authority: Authority, name: &str) -> Result<Text> {
    read_text(env, authority, name)?.into_exact().map_err(|cause| unreadable(name, cause))
}

/// Does as [`read_text`] for a path that is known already. Messages call the file `name`.
pub fn read_text_at(env: &Env, authority: Authority, path: &Path, name: &str) -> Result<Text> {
    let most = env.settings().context.max_file_kb * BYTES_A_KILOBYTE;
    let remedy = "take a part of it with `/run head FILE`, or raise the setting context.max_file_kb";
    let bytes = read_bytes(env, authority, path, name, most, remedy)?;
    let saved = Text::new(bytes).ok_or_else(|| unreadable(name, NotText::Binary))?;
    Ok(unsaved::text(env, path, &saved).unwrap_or(saved))
}

/// Reads a file from disk, ignoring editor buffers. A file over `most` bytes gives an error with the advice `remedy`.
pub fn read_bytes(
    env: &Env,
    authority: Authority,
    path: &Path,
    name: &str,
    most: u64,
    remedy: &str,
) -> Result<Vec<u8>> {
    require_may_access(env, authority, path)?;
    let cannot_read = |error| Error::bad_usage(WorkspaceError::io(Path::new(name))(error));
    if !path.metadata().map_err(cannot_read)?.is_file() {
        return Err(not_a_file(name));
    }
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(most + 1).read_to_end(&mut bytes)).map_err(cannot_read)?;
    if bytes.len() as u64 > most {
        return Err(Error::not_achieved(format!("{name} is over {}; {remedy}", size(most))));
    }
    Ok(bytes)
}

pub(crate) fn not_a_file(name: &str) -> Error {
    Error::bad_usage(format!("{name} is a folder or a device; name a file"))
}

/// Returns the error for a file whose bytes cannot be taken as text.
pub fn unreadable(name: &str, cause: NotText) -> Error {
    Error::not_achieved(format!("{name} {cause}; if it is text, save it as UTF-8"))
}

/// Decodes what was piped to Kinglet.
pub fn piped_text(bytes: Vec<u8>) -> Result<String> {
    if bytes.len() > MAX_INPUT_BYTES {
        let most = size(MAX_INPUT_BYTES as u64);
        return Err(Error::bad_usage(format!("the piped input is over {most}; shorten it with `tail`")));
    }
    Ok(Text::exact(bytes).map_err(|cause| unreadable("the piped input", cause))?.view().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_is_one_number_or_two() {
        for (text, expected) in [("10", Some(10..=10)), ("10-25", Some(10..=25)), ("10-", None), ("a.py", None)] {
            assert_eq!(line_range(text), expected, "{text}");
        }
    }
}
