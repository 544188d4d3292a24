//! The places where the library's files are looked for, the nearest first.

use kinglet_base::wording::excerpt;
use kinglet_base::{Error, ProjectPath, Result};
use std::path::{Path, PathBuf};

use super::file::LibraryFile;
use super::{LEGACY_FOLDER, built_in};
use crate::env::Env;

const OWN_FOLDER: &str = ".kinglet";
/// An error quotes this many bytes of a name that will not do.
const QUOTED_NAME_BYTES: usize = 60;

/// Finds every file called `name` that is in no [`super::LibraryFolder`], the nearest first.
pub fn every(env: &Env, name: &str) -> Vec<LibraryFile> {
    let named = files_in(env, "", 0).into_iter().filter(|(found, _)| found.eq_ignore_ascii_case(name));
    named.map(|(_, file)| file).collect()
}

/// Returns the project's library file called `name`. If it does not exist yet, it is placed in `.1bcoder` if the
/// project has that folder, and otherwise in `.kinglet`.
pub fn in_project(env: &Env, name: &str) -> Result<LibraryFile> {
    let path = ProjectPath::new(name.replace('\\', "/")).ok_or_else(|| {
        Error::bad_usage(format!("{} is no name for a file; use a plain one", excerpt(name, QUOTED_NAME_BYTES)))
    })?;
    let roots = project_roots(env);
    let holder = roots.iter().find(|root| path.under(root).exists());
    let legacy = roots.iter().find(|root| root.ends_with(LEGACY_FOLDER) && root.is_dir());
    let usual = env.workspace.root().join(OWN_FOLDER);
    Ok(LibraryFile::at(env, &path.under(holder.or(legacy).unwrap_or(&usual))))
}

/// Lists `folder` in each search location, down to `depth` levels. Each file comes with its path relative to `folder`.
pub(super) fn files_in(env: &Env, folder: &str, depth: usize) -> Vec<(String, LibraryFile)> {
    let mut found = Vec::new();
    for root in project_roots(env) {
        let files = walk(&root.join(folder), depth).into_iter().map(|(name, path)| (name, LibraryFile::at(env, &path)));
        found.extend(files.filter(|(_, file)| file.is_in_project()));
    }
    let places = &env.workspace.places;
    for root in [places.config.clone(), places.home.join(LEGACY_FOLDER)] {
        found.extend(walk(&root.join(folder), depth).into_iter().map(|(name, path)| (name, LibraryFile::Own(path))));
    }
    for path in built_in::paths() {
        let (its_folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        if its_folder == folder {
            found.push((name.to_owned(), LibraryFile::BuiltIn(path)));
        }
    }
    found
}

fn project_roots(env: &Env) -> Vec<PathBuf> {
    let mut folders = vec![env.directory.as_path(), env.workspace.root()];
    folders.dedup();
    // In the home folder, `.1bcoder` holds the user's own files and not a project's.
    folders.retain(|folder| *folder != env.workspace.places.home);
    folders.into_iter().flat_map(|folder| [OWN_FOLDER, LEGACY_FOLDER].map(|name| folder.join(name))).collect()
}

/// Returns each file under `folder` that is not hidden, sorted, with its path from there.
fn walk(folder: &Path, depth: usize) -> Vec<(String, PathBuf)> {
    let Ok(entries) = folder.read_dir() else { return Vec::new() };
    let mut found = Vec::new();
    for entry in entries.flatten() {
        let Ok(name) = entry.file_name().into_string() else { continue };
        if name.starts_with('.') || name == "__pycache__" {
            continue;
        }
        let path = entry.path();
        if path.is_file() {
            found.push((name, path));
        } else if depth > 0 && !path.is_symlink() {
            found.extend(walk(&path, depth - 1).into_iter().map(|(rest, path)| (format!("{name}/{rest}"), path)));
        }
    }
    found.sort();
    found
}
