//! What a sandboxed program may read and write, and how its tools are told.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use crate::gate::PROTECTED_FOLDERS;
use crate::platform::{self, Policy};
use crate::{RunPermit, Workspace, toolchains};

/// Build caches in the home folder that their tools cannot run without writing to.
const SHARED_CACHES: [&str; 5] =
    [".m2/repository", ".gradle/caches", ".gradle/wrapper", ".cache/go-build", "Library/Caches/go-build"];
/// Cargo builds everything again if these seem to have moved, so they keep their real paths.
const PINNED: [(&str, &str); 2] = [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")];
/// Variables that would lead a program back into the real home folder.
const BASE_FOLDERS: [&str; 4] = ["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];

/// Variables to set for a program.
pub type Environment = Vec<(&'static str, OsString)>;

fn existing(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    paths.into_iter().flat_map(dunce::canonicalize).collect()
}

/// Allows writing to `own`, temporary folders and build caches, and reading all but the user's own files.
pub fn policy(workspace: &Workspace, own: Vec<PathBuf>, permit: &RunPermit) -> Policy {
    if !permit.is_confined() {
        return Policy::default();
    }
    let places = &workspace.places;
    let root = workspace.root();
    let credentials = toolchains::CREDENTIALS.map(|file| places.home.join(file));
    let hidden = existing(places.secrets.iter().chain([&places.config]).cloned().chain(credentials));
    let mut read_only = existing(PROTECTED_FOLDERS.map(|name| root.join(name)));
    read_only.retain(|folder| own.iter().any(|writable| folder.starts_with(writable)));
    let home = dunce::canonicalize(&places.home).ok().filter(|home| home.parent().is_some());
    let mut readable = existing(needed_places(workspace, permit));
    readable.retain(|place| home.as_ref().is_some_and(|home| place.starts_with(home)));
    readable.sort();
    readable.dedup_by(|later, earlier| later.starts_with(earlier));
    Policy { writable: [own, shared_folders(workspace, &hidden)].concat(), read_only, hidden, home, readable }
}

fn needed_places(workspace: &Workspace, permit: &RunPermit) -> Vec<PathBuf> {
    [toolchains::places(workspace), permit.readable.clone(), vec![workspace.root().to_owned()]].concat()
}

fn shared_folders(workspace: &Workspace, hidden: &[PathBuf]) -> Vec<PathBuf> {
    let places = &workspace.places;
    let guarded = existing([workspace.root(), &places.data, &places.home].map(Path::to_owned));
    let mut shared = existing(["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from));
    // On macOS, Java writes to the user's temporary folder whatever TMPDIR says.
    shared.extend(existing(cfg!(target_os = "macos").then(std::env::temp_dir)));
    shared.extend(existing(SHARED_CACHES.map(|cache| places.home.join(cache))));
    // A project that lives in /tmp must not become writable with it.
    shared.retain(|folder| !guarded.iter().chain(hidden).any(|path| path.starts_with(folder)));
    shared
}

/// Sends what tools write to `temporary` and `build`.
pub fn environment(policy: &Policy, temporary: &Path, build: &Path) -> Environment {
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

/// Makes a home folder in `temporary` that has links to all that may be read in the real one.
///
/// Programs pass over a settings file that is missing, but fail on one that is forbidden. Tests may also write there.
pub fn stand_in_home(workspace: &Workspace, permit: &RunPermit, temporary: &Path) -> Environment {
    if !permit.is_confined() {
        return Vec::new();
    }
    let real = &workspace.places.home;
    let stand_in = temporary.join("home");
    let _ = fs::create_dir(&stand_in);
    let mut places = needed_places(workspace, permit);
    places.retain(|place| place.exists() && place != workspace.root());
    places.sort();
    for inside in places.iter().filter_map(|place| place.strip_prefix(real).ok()) {
        link_into(&stand_in.join(inside), &real.join(inside));
    }
    let moved = BASE_FOLDERS.into_iter().filter_map(|name| {
        let folder = PathBuf::from(std::env::var_os(name)?);
        Some((name, stand_in.join(folder.strip_prefix(real).ok()?).into()))
    });
    let unset = PINNED.into_iter().filter(|(name, _)| std::env::var_os(name).is_none());
    let pinned = unset.map(|(name, folder)| (name, real.join(folder).into()));
    let homes = [("HOME", stand_in.clone().into()), ("JAVA_TOOL_OPTIONS", java_options(&stand_in))];
    moved.chain(pinned).chain(homes).collect()
}

/// Java does not take its home folder from `HOME`. Maven's settings hold passwords, so they are not there either,
/// and Maven must forget which mirror each package came from or it would want to download them all again.
fn java_options(home: &Path) -> OsString {
    let mut options = std::env::var_os("JAVA_TOOL_OPTIONS").unwrap_or_default();
    options.push(format!(" -Duser.home=\"{}\"", home.display()));
    options.push(" -Daether.enhancedLocalRepository.trackingFilename=_untracked");
    options
}

/// Makes nothing beyond a link, whether an earlier one of these or one that a program has left.
fn link_into(link: &Path, target: &Path) {
    let Some(folder) = link.parent() else { return };
    let nearest = folder.ancestors().find(|folder| folder.symlink_metadata().is_ok());
    if nearest.is_some_and(|nearest| dunce::canonicalize(nearest).is_ok_and(|real| real == nearest)) {
        // Without the link a tool is not found, which the program that wants it will say.
        let _ = fs::create_dir_all(folder).and_then(|()| platform::link(target, link));
    }
}
