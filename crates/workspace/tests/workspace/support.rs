use kinglet_workspace::platform::Sandbox;
use kinglet_workspace::*;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;
use tempfile::TempDir;
pub use tokio_util::sync::CancellationToken as Cancel;

pub const ROOMY: Limits =
    Limits { time: Duration::from_secs(120), silence: Duration::from_secs(120), memory_bytes: 4 << 30 };

pub struct Project {
    pub workspace: Workspace,
    pub outside: TempDir,
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let outside = tempfile::tempdir().unwrap();
        let root = outside.path().join("my project");
        fs::create_dir(&root).unwrap();
        let workspace = Workspace::open(&root, Places::inside(&outside.path().join("home"))).unwrap();
        let project = Self { workspace, outside };
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.workspace.root().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        write_own_file(&self.file(name), text.as_bytes()).unwrap();
    }

    pub fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.file(name)).ok()
    }

    /// The change set that gives each file a text, or with `None` removes it.
    pub fn changes(&self, files: &[(&str, Option<&str>)]) -> ChangeSet {
        let changes = files.iter().map(|&(name, text)| FileChange {
            path: path(name),
            before: fs::read(self.file(name)).ok(),
            after: text.map(Into::into),
        });
        ChangeSet(changes.collect())
    }

    pub fn apply(&self, changes: ChangeSet) -> Result<(), WorkspaceError> {
        self.workspace.apply(Gate::default().write(Origin::User, changes, || false).unwrap(), "test")
    }

    pub fn copy(&self) -> TrialTree<'_> {
        TrialTree::copy(&self.workspace, &Cancel::new()).unwrap()
    }
}

pub fn path(name: &str) -> ProjectPath {
    ProjectPath::new(name).unwrap()
}

/// In the best sandbox there is.
pub fn permit() -> RunPermit {
    Gate::default().run(Sandbox::available().next(), || true).unwrap()
}

pub fn run(shell: &Shell, line: &str) -> Outcome {
    shell.run(line, ROOMY, &Cancel::new()).unwrap()
}
