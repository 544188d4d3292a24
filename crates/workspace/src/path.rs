use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::{Component, Path, PathBuf};

/// A path inside the project: relative, with `/` between its parts, and without `.` or `..`.
/// The default is the project's own folder.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ProjectPath(String);

impl ProjectPath {
    /// `None` for a path that is absolute, leaves the project or is not Unicode.
    pub fn new(path: impl AsRef<Path>) -> Option<Self> {
        let mut parts = Vec::new();
        for component in path.as_ref().components() {
            match component {
                Component::Normal(part) => parts.push(part.to_str()?),
                Component::CurDir => {}
                Component::ParentDir => drop(parts.pop()?),
                Component::RootDir | Component::Prefix(_) => return None,
            }
        }
        Some(Self(parts.join("/")))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn as_path(&self) -> &Path {
        Path::new(&self.0)
    }

    pub fn under(&self, root: &Path) -> PathBuf {
        let mut full = root.to_owned();
        full.extend(self.as_path());
        full
    }

    pub fn join(&self, path: &str) -> Option<Self> {
        Self::new(self.as_path().join(path))
    }

    /// This path, then each folder above it up to the project's own.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        self.as_path().ancestors().filter_map(Self::new)
    }

    /// The folder that holds it. The project's own holds itself.
    pub fn folder(&self) -> Self {
        self.ancestors().nth(1).unwrap_or_default()
    }

    /// The rest of this path, if it is `folder` or lies inside it.
    pub fn within(&self, folder: &Self) -> Option<Self> {
        Self::new(self.as_path().strip_prefix(folder.as_path()).ok()?)
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    pub fn extension(&self) -> String {
        self.file_name().rsplit_once('.').map_or(String::new(), |(_, e)| e.to_lowercase())
    }

    /// Whether, by the conventions of the common frameworks, this is test code or a folder of it.
    pub fn is_test(&self) -> bool {
        const FOLDERS: [&str; 9] = ["test", "tests", "spec", "specs", "__tests__", "__mocks__", "testdata", "e2e", "t"];
        let stem = self.file_name().rsplit_once('.').map_or(self.file_name(), |(stem, _)| stem);
        let lower = stem.to_lowercase();
        let words: Vec<_> = lower.split(['.', '_', '-']).collect();
        self.0.to_lowercase().split('/').any(|part| FOLDERS.contains(&part))
            || matches!(words[..], ["test" | "tests" | "conftest", ..] | [_, .., "test" | "tests" | "spec"])
            || ["Test", "Tests", "TestCase"].iter().any(|end| stem.ends_with(end))
    }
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
