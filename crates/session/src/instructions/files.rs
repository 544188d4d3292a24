//! Finds and reads instruction files, with the files that they import by `@path`.
//!
//! Invariant: a project's file cannot bring in a key file, a private file or one outside the project, neither by an
//! import nor by being a link.

use kinglet_base::{ProjectPath, Text};
use kinglet_workspace::is_key_file;
use lazy_regex::regex;
use std::path::{Path, PathBuf};

use crate::env::Env;

const USUAL_NAME: &str = "AGENTS.md";
const NAMES: [&str; 5] = [USUAL_NAME, "CLAUDE.md", "AICODER.md", ".aicoder.md", ".aicoderrules"];
const MAX_FILE_BYTES: u64 = 1 << 20;
/// A chain of imports is followed through at most this many files.
const MAX_IMPORT_DEPTH: usize = 4;

/// A file of instructions that has been read.
#[derive(Clone)]
pub struct InstructionFile {
    /// Its path, as a message gives it.
    pub name: String,
    /// Its text, with any API keys hidden.
    pub text: String,
}

/// Who wrote a file, which decides what it may import.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Author {
    User,
    Project,
}

/// Adds the user's own file, which is beside their settings.
pub fn add_own(env: &Env, files: &mut Vec<InstructionFile>) {
    add(env, &env.workspace.places.config.join(USUAL_NAME), Author::User, 0, files);
}

/// Adds the instruction files in `folder`, whatever the case of their names.
pub fn add_from_folder(env: &Env, folder: &ProjectPath, files: &mut Vec<InstructionFile>) {
    let Ok(listing) = std::fs::read_dir(folder.under(env.workspace.root())) else { return };
    let present: Vec<_> = listing.flatten().collect();
    for name in NAMES {
        for entry in present.iter().filter(|entry| entry.file_name().eq_ignore_ascii_case(name)) {
            add(env, &entry.path(), Author::Project, 0, files);
        }
    }
}

/// Adds the file at `path` and its imports, unless its text is among `files` already.
fn add(env: &Env, path: &Path, author: Author, depth: usize, files: &mut Vec<InstructionFile>) {
    let Some(file) = read(env, path, author) else { return };
    if file.text.is_empty() || files.iter().any(|known| known.text == file.text) {
        return;
    }
    let imported: Vec<_> = imports(&file.text).into_iter().map(|written| locate(env, path, written)).collect();
    files.push(file);
    if depth < MAX_IMPORT_DEPTH {
        for import in imported {
            add(env, &import, author, depth + 1, files);
        }
    }
}

/// Reads a file of the project's, or warns of why it is ignored.
pub fn read_in_project(env: &Env, path: &Path) -> Option<InstructionFile> {
    read(env, path, Author::Project)
}

fn read(env: &Env, path: &Path, author: Author) -> Option<InstructionFile> {
    if !path.is_file() {
        return None;
    }
    let in_project = path.strip_prefix(env.workspace.root()).ok().and_then(ProjectPath::new);
    let name = in_project.map_or_else(|| path.display().to_string(), |path| path.to_string());
    if !may_be_sent(env, path, author) {
        env.user.warn(format!("ignoring {name}, which leads to a key file, a private one, or one outside the project"));
        return None;
    }
    match read_text(path) {
        Ok(text) => Some(InstructionFile { name, text: env.user.hide_keys(text) }),
        Err(cause) => {
            env.user.warn(format!("ignoring {name}, which {cause}; save it as UTF-8 text of at most 1 MiB"));
            None
        }
    }
}

fn may_be_sent(env: &Env, path: &Path, author: Author) -> bool {
    if author == Author::User {
        return !is_key_file(path);
    }
    env.workspace.relative(path).is_some_and(|real| {
        let is_private = env.workspace.is_private(&real).unwrap_or(true);
        !is_private && !is_key_file(real.as_path()) && !real.as_str().starts_with(".git/")
    })
}

/// Reads a file as trimmed text. The error is a phrase to follow the file's name, such as "is too large".
fn read_text(path: &Path) -> Result<String, String> {
    if path.metadata().is_ok_and(|file| file.len() > MAX_FILE_BYTES) {
        return Err("is too large".to_owned());
    }
    let bytes = std::fs::read(path).map_err(|error| format!("cannot be read ({error})"))?;
    Ok(Text::exact(bytes).map_err(|cause| cause.to_string())?.view().trim().to_owned())
}

/// Lists the words that follow an `@`, other than in code. One that names no file is only a mention.
fn imports(text: &str) -> Vec<&str> {
    let code_or_import = regex!(r"(?s)```.*?```|`[^`\n]*`|(?:^|\s)@(\S*[\w])");
    code_or_import.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str())).collect()
}

/// Returns the path that the file `importer` means by `written`.
fn locate(env: &Env, importer: &Path, written: &str) -> PathBuf {
    match written.strip_prefix("~/") {
        Some(in_home) => env.workspace.places.home.join(in_home),
        None => importer.parent().unwrap_or(importer).join(written),
    }
}
