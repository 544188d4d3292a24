//! A throwaway project, and shorthands for running commands in it. The tests of `runner` and `solve` include this file.
#![allow(clippy::disallowed_methods, reason = "this code stands in for the user")]

pub use kinglet_base::Cancel;
use kinglet_base::{ChangeSet, FileChange, ProjectPath};
use kinglet_workspace::platform::Sandbox;
use kinglet_workspace::*;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;
use tempfile::TempDir;

/// Limits that no well-behaved test reaches.
pub const ROOMY: Limits =
    Limits { time: Duration::from_secs(120), silence: Duration::from_secs(120), memory_bytes: 4 << 30 };

/// A project in a temporary folder, with a home folder of its own.
pub struct Project {
    /// The project, whose folder has a space in its name.
    pub workspace: Workspace,
    /// The folder that holds both the project and the home folder.
    pub outside: TempDir,
}

impl Project {
    /// Creates a project with the given files, each a name and its text.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let outside = tempfile::tempdir().unwrap();
        let root = outside.path().join("my project");
        fs::create_dir(&root).unwrap();
        let workspace = Workspace::open(&root, Places::inside(&outside.path().join("home"))).unwrap();
        let project = Self { workspace, outside };
        for (name, text) in files {
            project.write(name, text);
        }
        #[cfg(unix)]
        if project.file("go.mod").exists() {
            project.share_go_cache();
        }
        project
    }

    /// Links the user's cache into this project's home folder, so that Go compiles its standard library only once.
    #[cfg(unix)]
    fn share_go_cache(&self) {
        let caches = self.outside.path().join("home/.cache");
        let shared = std::env::home_dir().unwrap().join(".cache/go-build");
        fs::create_dir_all(&caches).unwrap();
        std::os::unix::fs::symlink(shared, caches.join("go-build")).unwrap();
    }

    /// Returns the full path of one of the project's files.
    pub fn file(&self, name: &str) -> PathBuf {
        self.workspace.root().join(name)
    }

    /// Writes a file as the user would, without the journal.
    pub fn write(&self, name: &str, text: &str) {
        write_file(&self.file(name), text.as_bytes());
    }

    /// Returns a file's text, or `None` if there is no such file.
    pub fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.file(name)).ok()
    }

    /// Returns the change set that gives each file a text, or with `None` removes it.
    pub fn changes(&self, files: &[(&str, Option<&str>)]) -> ChangeSet {
        let changes = files.iter().map(|&(name, text)| FileChange {
            path: path(name),
            before: fs::read(self.file(name)).ok(),
            after: text.map(Into::into),
        });
        ChangeSet(changes.collect())
    }

    /// Writes `changes` through the journal, on the user's authority.
    pub fn apply(&self, changes: ChangeSet) -> Result<(), WorkspaceError> {
        self.workspace.apply(Gate::default().write(Authority::of_user(), changes, || false).unwrap(), "test")
    }

    /// Makes a copy of the project to try changes in.
    pub fn copy(&self) -> TrialTree<'_> {
        TrialTree::copy(&self.workspace, &Cancel::new()).unwrap()
    }
}

/// Writes a file, with any folders that it needs.
pub fn write_file(file: &std::path::Path, bytes: &[u8]) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, bytes).unwrap();
}

/// Makes a project path from a name that is known to be valid.
pub fn path(name: &str) -> ProjectPath {
    ProjectPath::new(name).unwrap()
}

/// Permits running programs in the best sandbox there is, or without one if there is none.
pub fn permit() -> RunPermit {
    Gate::default().run(Authority::of_user(), Sandbox::available().next(), || true).unwrap()
}

/// Runs a command line to its end, within roomy limits.
pub fn run(shell: &Shell, line: &str) -> CommandOutput {
    shell.run(line, ROOMY, &Cancel::new()).unwrap()
}
