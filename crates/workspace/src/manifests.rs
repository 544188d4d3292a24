//! The files that mark a folder as the top of a package.

use std::path::Path;

/// The files that mark a Python package.
pub const PYTHON_MANIFESTS: [&str; 6] =
    ["pytest.ini", "tox.ini", "setup.cfg", "pyproject.toml", "setup.py", "manage.py"];
/// The files that mark a package in the other languages.
const OTHER_MANIFESTS: [&str; 7] =
    ["package.json", "Cargo.toml", "go.mod", "Makefile", "pom.xml", "build.gradle", "build.gradle.kts"];

/// Whether a file of this name marks a package.
pub fn is_manifest(name: &str) -> bool {
    PYTHON_MANIFESTS.contains(&name) || OTHER_MANIFESTS.contains(&name)
}

/// Whether `folder` is the top of a package.
pub fn has_manifest(folder: &Path) -> bool {
    PYTHON_MANIFESTS.iter().chain(&OTHER_MANIFESTS).any(|name| folder.join(name).is_file())
}
