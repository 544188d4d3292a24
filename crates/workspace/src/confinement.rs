//! Where a sandboxed program may write, and how its tools are told.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::Workspace;
use crate::gate::PROTECTED_FOLDERS;
use crate::platform::Policy;

/// Build caches in the home folder that their tools cannot run without writing to.
const SHARED_CACHES: [&str; 4] = [".m2/repository", ".gradle", ".cache/go-build", "Library/Caches/go-build"];

fn existing(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    paths.into_iter().flat_map(dunce::canonicalize).collect()
}

/// Allows `own`, temporary folders and build caches.
pub fn policy(workspace: &Workspace, own: Vec<PathBuf>) -> Policy {
    let (places, root) = (&workspace.places, workspace.root());
    let hidden = existing(places.secrets.iter().chain([&places.config]).cloned());
    let guarded = [hidden.clone(), existing([root.to_owned(), places.data.clone()])].concat();
    let mut shared = existing(["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from));
    shared.extend(existing(SHARED_CACHES.map(|cache| places.home.join(cache))));
    // A project that lives in /tmp must not become writable with it.
    shared.retain(|folder| !guarded.iter().any(|path| path.starts_with(folder)));
    let mut read_only = existing(PROTECTED_FOLDERS.map(|name| root.join(name)));
    read_only.retain(|folder| own.iter().any(|writable| folder.starts_with(writable)));
    Policy { writable: [own, shared].concat(), read_only, hidden }
}

pub fn environment(policy: &Policy, temporary: &Path, build: &Path) -> Vec<(&'static str, OsString)> {
    let go_cache = policy.writable.iter().find(|folder| folder.ends_with("go-build")).cloned();
    let mut environment = vec![
        ("npm_config_cache", build.join("npm").into()),
        ("npm_config_update_notifier", "false".into()),
        ("UV_CACHE_DIR", build.join("uv").into()),
        ("GOCACHE", go_cache.unwrap_or_else(|| build.join("go")).into()),
    ];
    environment.extend(["TMPDIR", "TMP", "TEMP"].map(|name| (name, temporary.into())));
    environment
}
