//! The parts of the home folder that programs need in order to build and test. A sandbox hides the rest.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Workspace;
use crate::walk::{self, Foreign};

/// Where compilers, interpreters and their packages are usually installed, and the settings that git needs.
const USUAL_PLACES: [&str; 45] = [
    ".asdf",
    ".bun",
    ".cache/go-build",
    ".cache/ms-playwright",
    ".cache/node",
    ".cache/puppeteer",
    ".cache/pypoetry",
    ".cargo",
    ".conda/envs",
    ".config/git/config",
    ".config/git/ignore",
    ".config/go",
    ".config/mise",
    ".deno",
    ".fnm",
    ".gitconfig",
    ".gitignore",
    ".gradle",
    ".local/bin",
    ".local/lib",
    ".local/pipx",
    ".local/share/fnm",
    ".local/share/hatch",
    ".local/share/mise",
    ".local/share/pipx",
    ".local/share/pnpm",
    ".local/share/pypoetry",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".local/share/virtualenvs",
    ".m2",
    ".nvm",
    ".pyenv",
    ".rustup",
    ".sdkman",
    ".tool-versions",
    ".virtualenvs",
    ".volta",
    "Library/Caches/go-build",
    "Library/Caches/pypoetry",
    "Library/Python",
    "anaconda3",
    "go",
    "miniconda3",
    "miniforge3",
];
/// Files in those places that hold keys, and that no build needs.
pub const CREDENTIALS: [&str; 2] = [".cargo/credentials", ".cargo/credentials.toml"];
/// Variables that name a toolchain, or list folders of programs or libraries.
const VARIABLES: [&str; 17] = [
    "CARGO_HOME",
    "CONDA_PREFIX",
    "GOMODCACHE",
    "GOPATH",
    "GOROOT",
    "GRADLE_USER_HOME",
    "JAVA_HOME",
    "LD_LIBRARY_PATH",
    "LIBCLANG_PATH",
    "NODE_EXTRA_CA_CERTS",
    "NODE_PATH",
    "PATH",
    "PYTHONPATH",
    "RUSTUP_HOME",
    "SSL_CERT_FILE",
    "UV_PROJECT_ENVIRONMENT",
    "VIRTUAL_ENV",
];
/// What a project may have installed elsewhere, behind a link.
const INSTALLED: [&str; 3] = [".venv", "venv", "node_modules"];

/// Some may not exist, or lie outside the home folder.
pub fn places(workspace: &Workspace) -> Vec<PathBuf> {
    let home = &workspace.places.home;
    let mut places = USUAL_PLACES.map(|place| home.join(place)).to_vec();
    for value in VARIABLES.into_iter().filter_map(std::env::var_os) {
        places.extend(std::env::split_paths(&value).filter(|path| path.is_absolute()));
    }
    places.extend(installed(workspace.root()));
    places.extend(repository(workspace.root()));
    let needed: Vec<_> = places.iter().flat_map(|place| needed_by(place)).collect();
    places.extend(needed);
    // `~/bin` and `~/.local/bin` stand beside much that is no toolchain.
    places.retain(|place| !home.join(".local").starts_with(place));
    places
}

/// A link under one of these names counts only if it leads to what the name says.
fn installed(root: &Path) -> impl Iterator<Item = PathBuf> {
    let targets = INSTALLED.into_iter().flat_map(|name| dunce::canonicalize(root.join(name)));
    targets.filter(|target| walk::foreign(target).is_some_and(|kind| kind != Foreign::Cache))
}

/// The repository around a project that is only a part of it, or the one that a worktree belongs to.
fn repository(root: &Path) -> Vec<PathBuf> {
    let Some(top) = root.ancestors().find(|folder| folder.join(".git").exists()) else { return Vec::new() };
    let link = fs::read_to_string(top.join(".git")).unwrap_or_default();
    let linked = link.strip_prefix("gitdir:").map(|folder| top.join(folder.trim()));
    let main = linked.iter().flat_map(|folder| folder.ancestors()).filter(|folder| folder.ends_with(".git"));
    main.chain([top]).map(Path::to_owned).collect()
}

/// The libraries beside a folder of programs; a virtual environment's interpreter and its editable packages.
fn needed_by(place: &Path) -> Vec<PathBuf> {
    if place.ends_with("bin") || place.ends_with("shims") {
        return place.parent().map(Path::to_owned).into_iter().collect();
    } else if !place.join("pyvenv.cfg").exists() {
        return Vec::new();
    }
    let python = dunce::canonicalize(place.join("bin/python")).unwrap_or_default();
    let site_packages = children(&place.join("lib")).flat_map(|version| children(&version.join("site-packages")));
    let listings = site_packages.filter(|file| file.extension().is_some_and(|extension| extension == "pth"));
    let listed = listings.flat_map(fs::read_to_string).collect::<Vec<_>>().join("\n");
    let editable = listed.lines().map(Path::new).filter(|path| path.is_absolute());
    editable.chain(python.ancestors().nth(2)).map(Path::to_owned).collect()
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
