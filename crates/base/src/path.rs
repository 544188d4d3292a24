//! Paths relative to the project's folder.
//!
//! Invariant: a [`ProjectPath`] cannot name a place outside the project, since every constructor checks for that.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::{Component, Path, PathBuf};

/// The names, in lower case, of folders that hold only test code.
const TEST_FOLDERS: [&str; 9] = ["test", "tests", "spec", "specs", "__tests__", "__mocks__", "testdata", "e2e", "t"];
/// How the name of a test class ends, in languages that name a file after its class.
const TEST_CLASS_SUFFIXES: [&str; 3] = ["Test", "Tests", "TestCase"];

/// A path inside the project: relative, with `/` between its parts, and without `.` or `..`.
/// The default is the project's own folder.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ProjectPath(String);

impl ProjectPath {
    /// Normalises a relative path. Returns `None` for one that is absolute, leaves the project or is not Unicode.
    pub fn new(path: impl AsRef<Path>) -> Option<Self> {
        let mut parts = Vec::new();
        for component in path.as_ref().components() {
            match component {
                Component::Normal(part) => parts.push(part.to_str()?),
                Component::CurDir => {}
                Component::ParentDir => {
                    parts.pop()?;
                }
                Component::RootDir | Component::Prefix(_) => return None,
            }
        }
        Some(Self(parts.join("/")))
    }

    /// Returns the path as text, which is empty for the project's own folder.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the path as a relative [`Path`].
    pub fn as_path(&self) -> &Path {
        Path::new(&self.0)
    }

    /// Joins this path onto `root`, which is the folder of the project or of a copy of it.
    pub fn under(&self, root: &Path) -> PathBuf {
        let mut full = root.to_owned();
        full.extend(self.as_path());
        full
    }

    /// Appends `path`. Returns `None` if that is absolute or the result leaves the project.
    pub fn join(&self, path: &str) -> Option<Self> {
        Self::new(self.as_path().join(path))
    }

    /// Yields this path, then each folder above it up to the project's own.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        self.as_path().ancestors().filter_map(Self::new)
    }

    /// Returns the folder that holds this path. The project's own folder holds itself.
    pub fn folder(&self) -> Self {
        self.ancestors().nth(1).unwrap_or_default()
    }

    /// Returns the rest of this path after `folder`, if it is that folder or lies inside it.
    pub fn within(&self, folder: &Self) -> Option<Self> {
        Self::new(self.as_path().strip_prefix(folder.as_path()).ok()?)
    }

    /// Returns the last part of the path, which is empty for the project's own folder.
    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// Returns what follows the last dot of the file name, in lower case. It is empty if there is no dot.
    pub fn extension(&self) -> String {
        self.file_name().rsplit_once('.').map_or(String::new(), |(_, extension)| extension.to_lowercase())
    }

    /// Whether, by the conventions of the common frameworks, this is test code or a folder of it.
    pub fn is_test(&self) -> bool {
        let is_in_test_folder = self.0.to_lowercase().split('/').any(|part| TEST_FOLDERS.contains(&part));
        is_in_test_folder || is_test_file_name(self.file_name())
    }
}

/// Recognises names such as `test_cart.py`, `cart.spec.js` and `CartTest.java`.
fn is_test_file_name(name: &str) -> bool {
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let lower_case = stem.to_lowercase();
    let words: Vec<&str> = lower_case.split(['.', '_', '-']).collect();
    let has_test_prefix = matches!(words[..], ["test" | "tests" | "conftest", ..]);
    let has_test_suffix = matches!(words[..], [_, .., "test" | "tests" | "spec"]);
    has_test_prefix || has_test_suffix || TEST_CLASS_SUFFIXES.iter().any(|suffix| stem.ends_with(suffix))
}

impl TryFrom<String> for ProjectPath {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        Self::new(&path).ok_or_else(|| format!("{path} is not a path inside the project"))
    }
}

impl fmt::Display for ProjectPath {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(if self.0.is_empty() { "." } else { &self.0 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn never_leaves_the_project() {
        for (path, expected) in [("./a//b/../c", Some("a/c")), (".", Some("")), ("a/../../b", None), ("/etc", None)] {
            assert_eq!(ProjectPath::new(path).as_ref().map(ProjectPath::as_str), expected, "{path}");
        }
    }

    #[test]
    fn knows_test_code_by_its_path() {
        let is_test = |path: &str| ProjectPath::new(path).unwrap().is_test();
        for path in [
            "Tests/helpers.py",
            "test_a.py",
            "app/tests.py",
            "conftest.py",
            "src/a.test.tsx",
            "a_test.go",
            "lib/a.spec.js",
            "src/CartTest.java",
            "src/parser/tests.rs",
            "test.js",
        ] {
            assert!(is_test(path), "{path}");
        }
        for path in ["src/latest.py", "contest.py", "attestation/a.go", "spec.py", "src/testing.rs"] {
            assert!(!is_test(path), "{path}");
        }
    }
}
