//! What a sandboxed program may read and write, and how its tools are told.

mod home;
mod toolchains;

pub use home::stand_in_home;

use kinglet_base::PROTECTED_FOLDERS;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::platform::{self, Policy};
use crate::{RunPermit, Shell, Workspace};

/// The temporary folders that programs write to whatever `TMPDIR` says.
const TEMPORARY_FOLDERS: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];
/// Build caches in the home folder that their tools cannot run without writing to.
const SHARED_CACHES: [&str; 5] =
    [".m2/repository", ".gradle/caches", ".gradle/wrapper", ".cache/go-build", "Library/Caches/go-build"];

/// The names and values of variables to set for a program.
pub type Environment = Vec<(&'static str, OsString)>;

impl Workspace {
    /// Makes a shell that starts commands in `directory`.
    ///
    /// In a sandbox, its programs write only to the project, temporary folders and build caches.
    pub fn shell(&self, directory: &Path, permit: RunPermit) -> Shell {
        let cache = if permit.is_confined() { create_shell_cache(self) } else { None };
        let mut own_folders = Vec::new();
        if !permit.read_only {
            own_folders.push(self.root().to_owned());
        }
        if let Some(cache) = &cache {
            own_folders.push(cache.clone());
        }
        let policy = policy(self, own_folders, &permit);

        let mut environment = Environment::new();
        if let Some(cache) = &cache {
            environment.extend(tool_environment(&policy, cache, cache));
            environment.extend(stand_in_home(self, &permit, cache));
        }
        Shell { directory: directory.to_owned(), environment, policy, permit }
    }
}

/// Creates the folder for what sandboxed commands write outside the project, and returns its canonical path.
fn create_shell_cache(workspace: &Workspace) -> Option<PathBuf> {
    let cache = workspace.places.project_cache(workspace.root()).join("shell");
    platform::create_private_folder(&cache).ok()?;
    dunce::canonicalize(cache).ok()
}

/// Allows writing to `own_folders`, temporary folders and build caches, and reading all but the user's own files.
pub fn policy(workspace: &Workspace, own_folders: Vec<PathBuf>, permit: &RunPermit) -> Policy {
    if !permit.is_confined() {
        return Policy::default();
    }
    let hidden = secret_paths(workspace);
    let read_only = protected_folders(workspace, &own_folders);
    // A home folder of `/` cannot be hidden, since it holds the whole system.
    let home = dunce::canonicalize(&workspace.places.home).ok().filter(|home| home.parent().is_some());
    let readable = match &home {
        Some(home) => readable_in_home(workspace, permit, home),
        None => Vec::new(),
    };
    let mut writable = own_folders;
    writable.extend(shared_folders(workspace, &hidden));
    Policy { writable, read_only, hidden, home, readable }
}

/// Lists Kinglet's settings and the files that hold keys, which no sandboxed program may read.
fn secret_paths(workspace: &Workspace) -> Vec<PathBuf> {
    let places = &workspace.places;
    let mut paths = places.secrets.clone();
    paths.push(places.config.clone());
    paths.extend(toolchains::CREDENTIALS.map(|file| places.home.join(file)));
    canonicalize_existing(paths)
}

/// Lists the project's folders of settings and hooks that would be writable as a part of `own_folders`.
fn protected_folders(workspace: &Workspace, own_folders: &[PathBuf]) -> Vec<PathBuf> {
    let mut protected = canonicalize_existing(PROTECTED_FOLDERS.map(|name| workspace.root().join(name)));
    protected.retain(|folder| own_folders.iter().any(|own| folder.starts_with(own)));
    protected
}

/// Lists the needed paths inside `home`, leaving out those that lie within another.
fn readable_in_home(workspace: &Workspace, permit: &RunPermit, home: &Path) -> Vec<PathBuf> {
    let mut readable = canonicalize_existing(needed_paths(workspace, permit));
    readable.retain(|path| path.starts_with(home));
    readable.sort();
    readable.dedup_by(|later, earlier| later.starts_with(earlier));
    readable
}

/// Lists what programs must be able to read: toolchains, what the user has opened, and the project.
fn needed_paths(workspace: &Workspace, permit: &RunPermit) -> Vec<PathBuf> {
    let mut paths = toolchains::paths(workspace);
    paths.extend_from_slice(&permit.readable);
    paths.push(workspace.root().to_owned());
    paths
}

/// Lists the temporary folders and build caches that can be made writable without exposing anything inside them.
fn shared_folders(workspace: &Workspace, hidden: &[PathBuf]) -> Vec<PathBuf> {
    let places = &workspace.places;
    let guarded = canonicalize_existing([workspace.root().to_owned(), places.data.clone(), places.home.clone()]);

    let mut candidates = TEMPORARY_FOLDERS.map(PathBuf::from).to_vec();
    if cfg!(target_os = "macos") {
        // On macOS, Java writes to the user's temporary folder whatever TMPDIR says.
        candidates.push(std::env::temp_dir());
    }
    candidates.extend(SHARED_CACHES.map(|cache| places.home.join(cache)));

    let mut shared = canonicalize_existing(candidates);
    // A project that lives in /tmp must not become writable with it.
    shared.retain(|folder| !guarded.iter().chain(hidden).any(|path| path.starts_with(folder)));
    shared
}

/// Makes each path canonical, as a [`Policy`] requires, and leaves out those that do not exist.
fn canonicalize_existing(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    paths.into_iter().flat_map(dunce::canonicalize).collect()
}

/// Returns the variables that send tools' temporary files to `temporary`, and their caches to `build`.
pub fn tool_environment(policy: &Policy, temporary: &Path, build: &Path) -> Environment {
    let shared_go_cache = policy.writable.iter().find(|folder| folder.ends_with("go-build")).cloned();
    let go_cache = shared_go_cache.unwrap_or_else(|| build.join("go"));
    vec![
        ("npm_config_cache", build.join("npm").into()),
        ("npm_config_update_notifier", "false".into()),
        ("UV_CACHE_DIR", build.join("uv").into()),
        ("GOCACHE", go_cache.into()),
        ("TMPDIR", temporary.into()),
        ("TMP", temporary.into()),
        ("TEMP", temporary.into()),
    ]
}
