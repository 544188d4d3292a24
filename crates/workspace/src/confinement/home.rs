//! A stand-in for the home folder, which sandboxed programs are given in place of the real one.
//!
//! Programs skip a settings file that is missing, but fail on one that is forbidden. The stand-in has only links to
//! what may be read, so everything else is missing. Tests may also write there.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Environment, needed_paths};
use crate::{RunPermit, Workspace, filesystem, platform};

/// Variables that keep their real folders, with the default of each. Cargo rebuilds everything if these seem to move.
const PINNED_VARIABLES: [(&str, &str); 2] = [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")];
/// Variables that would lead a program back into the real home folder.
const XDG_VARIABLES: [&str; 4] = ["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];

/// Makes the stand-in inside `temporary`, and returns the variables that point programs at it.
///
/// Does nothing for programs that run without a sandbox.
pub fn stand_in_home(workspace: &Workspace, permit: &RunPermit, temporary: &Path) -> Environment {
    if !permit.is_confined() {
        return Environment::new();
    }
    let real_home = &workspace.places.home;
    let stand_in = temporary.join("home");
    let _ = fs::create_dir(&stand_in);

    let mut needed = needed_paths(workspace, permit);
    needed.retain(|path| path.exists() && path != workspace.root());
    needed.sort();
    for relative in needed.iter().filter_map(|path| path.strip_prefix(real_home).ok()) {
        create_link(&stand_in.join(relative), &real_home.join(relative));
    }
    home_variables(real_home, &stand_in)
}

/// Creates a link, but never beyond another link, whether that is an earlier one of these or one that a program left.
fn create_link(link: &Path, target: &Path) {
    let Some(folder) = link.parent() else { return };
    if filesystem::has_canonical_parent(link) {
        // Without the link a tool is not found, which the program that wants it will say.
        let _ = fs::create_dir_all(folder).and_then(|()| platform::link(target, link));
    }
}

fn home_variables(real_home: &Path, stand_in: &Path) -> Environment {
    let mut environment = Environment::new();
    for name in XDG_VARIABLES {
        let Some(folder) = std::env::var_os(name).map(PathBuf::from) else { continue };
        if let Ok(relative) = folder.strip_prefix(real_home) {
            environment.push((name, stand_in.join(relative).into()));
        }
    }
    for (name, default_folder) in PINNED_VARIABLES {
        if std::env::var_os(name).is_none() {
            environment.push((name, real_home.join(default_folder).into()));
        }
    }
    environment.push(("HOME", stand_in.into()));
    environment.push(("JAVA_TOOL_OPTIONS", java_options(stand_in)));
    environment
}

fn java_options(home: &Path) -> OsString {
    let mut options = std::env::var_os("JAVA_TOOL_OPTIONS").unwrap_or_default();
    // Java does not take its home folder from `HOME`.
    options.push(format!(" -Duser.home=\"{}\"", home.display()));
    // Maven's settings hold passwords, so the stand-in lacks them. Maven must then forget which mirror each package
    // came from, or it would want to download them all again.
    options.push(" -Daether.enhancedLocalRepository.trackingFilename=_untracked");
    options
}
