//! The parts of the home folder that programs need in order to build and test. A sandbox hides the rest.

use std::fs;
use std::path::{Path, PathBuf};

use crate::walk::{self, ForeignFolder};
use crate::{Workspace, filesystem};

/// Where compilers, interpreters and their packages are usually installed, and the settings that git needs.
const USUAL_PATHS: [&str; 50] = [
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
/// Files among the usual paths that hold keys, and that no build needs.
pub const CREDENTIALS: [&str; 2] = [".cargo/credentials", ".cargo/credentials.toml"];
/// Variables that name a toolchain, or list folders of programs or libraries.
const TOOLCHAIN_VARIABLES: [&str; 17] = [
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
/// The folders that a toolchain has beside its `bin`.
const BESIDE_BIN: [&str; 8] = ["conf", "include", "lib", "lib64", "libexec", "pkg", "src", "versions"];
/// The folders of packages that a project may have installed elsewhere, behind a link.
const INSTALL_FOLDERS: [&str; 3] = [".venv", "venv", "node_modules"];

/// Lists the paths that the project's toolchains may need to read. Some may not exist, or lie outside the home folder.
pub fn paths(workspace: &Workspace) -> Vec<PathBuf> {
    let home = &workspace.places.home;
    let mut paths = USUAL_PATHS.map(|path| home.join(path)).to_vec();
    for value in TOOLCHAIN_VARIABLES.into_iter().filter_map(std::env::var_os) {
        paths.extend(std::env::split_paths(&value).filter(|path| path.is_absolute()));
    }
    paths.extend(installed_packages(workspace.root()));
    paths.extend(linked_packages(workspace.root()));
    paths.extend(repository_folders(workspace.root()));
    let dependencies: Vec<PathBuf> = paths.iter().flat_map(|path| dependencies_of(path, home)).collect();
    paths.extend(dependencies);
    // `~/bin` and `~/.local/bin` stand beside much that is no toolchain, so their parents are never opened whole.
    paths.retain(|path| !home.join(".local").starts_with(path));
    paths
}

/// Yields where the project's install folders really are. A link counts only if it leads to installed packages.
fn installed_packages(root: &Path) -> impl Iterator<Item = PathBuf> {
    let targets = INSTALL_FOLDERS.into_iter().flat_map(|name| dunce::canonicalize(root.join(name)));
    targets.filter(|target| walk::foreign_folder(target).is_some_and(|kind| kind != ForeignFolder::Cache))
}

/// Yields the packages that `npm link` or a `file:` dependency has put into the project from elsewhere.
fn linked_packages(root: &Path) -> impl Iterator<Item = PathBuf> {
    let (scopes, unscoped): (Vec<PathBuf>, Vec<PathBuf>) =
        children(&root.join("node_modules")).partition(|entry| is_npm_scope(entry));
    let packages = scopes.into_iter().flat_map(|scope| children(&scope)).chain(unscoped);
    packages
        .filter(|package| package.is_symlink())
        .flat_map(dunce::canonicalize)
        .filter(move |target| !target.starts_with(root) && target.join("package.json").exists())
}

/// Whether an entry of `node_modules` is a folder of packages, such as `@types`.
fn is_npm_scope(entry: &Path) -> bool {
    entry.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"@"))
}

/// Lists the repository around the project, which may be only a part of it, and the one that a worktree belongs to.
fn repository_folders(root: &Path) -> Vec<PathBuf> {
    let Some(top) = root.ancestors().find(|folder| folder.join(".git").exists()) else { return Vec::new() };
    let mut folders = Vec::new();
    // In a worktree, `.git` is a file that points into the main repository's `.git` folder.
    let pointer = fs::read_to_string(top.join(".git")).unwrap_or_default();
    if let Some(git_dir) = pointer.strip_prefix("gitdir:") {
        let git_dir = top.join(git_dir.trim());
        folders.extend(git_dir.ancestors().filter(|folder| folder.ends_with(".git")).map(Path::to_owned));
    }
    folders.push(top.to_owned());
    folders
}

/// Lists what else must be readable for `path` to work, if it is a folder of programs or a virtual environment.
fn dependencies_of(path: &Path, home: &Path) -> Vec<PathBuf> {
    let holds_programs = path.ends_with("bin") || path.ends_with("shims");
    if holds_programs && let Some(prefix) = path.parent() {
        libraries_under(prefix, home)
    } else if is_virtual_environment(path) {
        virtual_environment_dependencies(path)
    } else {
        Vec::new()
    }
}

/// Lists the libraries of the toolchain that is installed at `prefix`.
fn libraries_under(prefix: &Path, home: &Path) -> Vec<PathBuf> {
    // A tool such as Docker keeps its keys in the folder that holds its `bin`.
    let may_hold_keys = prefix.parent() == Some(home) && !is_virtual_environment(prefix);
    if may_hold_keys { BESIDE_BIN.map(|name| prefix.join(name)).to_vec() } else { vec![prefix.to_owned()] }
}

fn is_virtual_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").exists()
}

/// Lists a virtual environment's editable packages, and the installation that its interpreter belongs to.
fn virtual_environment_dependencies(venv: &Path) -> Vec<PathBuf> {
    let mut dependencies = editable_packages(venv);
    if let Ok(python) = dunce::canonicalize(venv.join("bin/python"))
        && let Some(installation) = python.parent().and_then(Path::parent)
    {
        dependencies.push(installation.to_owned());
    }
    dependencies
}

/// Lists the folders that the `.pth` files of a virtual environment add to Python's search path.
fn editable_packages(venv: &Path) -> Vec<PathBuf> {
    let site_packages = children(&venv.join("lib")).flat_map(|version| children(&version.join("site-packages")));
    let pth_files = site_packages.filter(|file| file.extension().is_some_and(|extension| extension == "pth"));
    let listings: Vec<String> = pth_files.flat_map(fs::read_to_string).collect();
    listings.join("\n").lines().map(PathBuf::from).filter(|path| path.is_absolute()).collect()
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    filesystem::readable_entries(folder).map(|entry| entry.path())
}
