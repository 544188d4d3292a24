//! The parts of the home folder that programs need in order to build and test. A sandbox hides the rest.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Workspace;
use crate::walk::{self, Foreign};

/// Where compilers, interpreters and their packages are usually installed, and the settings that git needs.
const USUAL_PLACES: [&str; 50] = [
    ".asdf",
    ".bun",
    ".cache/go-build",
    ".cache/ms-playwright",
    ".cache/node",
    ".cache/puppeteer",
    ".cache/pypoetry",
    ".cache/yarn",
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
    ".gradle/caches",
    ".gradle/jdks",
    ".gradle/wrapper",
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
    ".m2/repository",
    ".m2/wrapper",
    ".nvm",
    ".pyenv",
    ".rustup",
    ".sdkman",
    ".tool-versions",
    ".virtualenvs",
    ".volta",
    ".yarn",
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
/// What a toolchain has beside its `bin`.
const BESIDE_PROGRAMS: [&str; 8] = ["conf", "include", "lib", "lib64", "libexec", "pkg", "src", "versions"];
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
    places.extend(linked_packages(workspace.root()));
    places.extend(repository(workspace.root()));
    let needed: Vec<_> = places.iter().flat_map(|place| needed_by(place, home)).collect();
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

/// What `npm link` or a `file:` dependency has put into the project from elsewhere.
fn linked_packages(root: &Path) -> impl Iterator<Item = PathBuf> {
    let is_scope = |entry: &PathBuf| entry.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"@"));
    let (scopes, plain): (Vec<_>, Vec<_>) = children(&root.join("node_modules")).partition(is_scope);
    let links = scopes.into_iter().flat_map(|scope| children(&scope)).chain(plain).filter(|entry| entry.is_symlink());
    links
        .flat_map(dunce::canonicalize)
        .filter(move |target| !target.starts_with(root) && target.join("package.json").exists())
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
fn needed_by(place: &Path, home: &Path) -> Vec<PathBuf> {
    if let Some(prefix) = place.parent().filter(|_| place.ends_with("bin") || place.ends_with("shims")) {
        // A tool such as Docker keeps its keys in the folder that holds its `bin`.
        let holds_settings = prefix.parent() == Some(home) && !prefix.join("pyvenv.cfg").exists();
        return if holds_settings {
            BESIDE_PROGRAMS.map(|name| prefix.join(name)).to_vec()
        } else {
            vec![prefix.to_owned()]
        };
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
