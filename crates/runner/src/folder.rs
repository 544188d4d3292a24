//! Looks at one folder of a project, so that runners and checkers can tell whether they apply to it.

use kinglet_base::{ProjectPath, Text};
use kinglet_workspace::Workspace;
use serde_json::Value;

/// The lock file of each package manager other than npm, with the command by which it runs a script.
const LOCK_FILES: [(&str, &str); 4] =
    [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lockb", "bun run"), ("bun.lock", "bun run")];

/// A folder of the user's project. A file that cannot be read counts as empty.
pub struct ProjectFolder<'a> {
    pub workspace: &'a Workspace,
    pub path: ProjectPath,
}

impl<'a> ProjectFolder<'a> {
    pub fn new(workspace: &'a Workspace, path: ProjectPath) -> Self {
        Self { workspace, path }
    }

    /// This folder, and then each one above it up to the project's own.
    pub fn ancestors(&self) -> Vec<Self> {
        self.path.ancestors().map(|path| Self::new(self.workspace, path)).collect()
    }

    /// Whether there is a folder at this path, and not a file or nothing.
    pub fn exists(&self) -> bool {
        self.has("")
    }

    /// Whether the folder holds a file or a folder called `name`.
    pub fn has(&self, name: &str) -> bool {
        self.path.under(self.workspace.root()).join(name).exists()
    }

    pub fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.has(name))
    }

    /// Whether `name` is in this folder or one above it, where a monorepo keeps its lock files.
    pub fn inherits(&self, name: &str) -> bool {
        self.ancestors().iter().any(|folder| folder.has(name))
    }

    /// The text of the file called `name`.
    pub fn text(&self, name: &str) -> String {
        let bytes = self.path.join(name).and_then(|path| self.workspace.read(&path).ok()?);
        bytes.and_then(Text::new).map_or(String::new(), |text| text.view().to_owned())
    }

    /// The `scripts` of the folder's `package.json`, or null if it has none.
    pub fn scripts(&self) -> Value {
        let manifest: Value = serde_json::from_str(&self.text("package.json")).unwrap_or_default();
        manifest["scripts"].clone()
    }

    /// Whether `package.json` has a script called `name`, other than the placeholder that `npm init` writes.
    pub fn has_script(&self, name: &str) -> bool {
        self.scripts()[name].as_str().is_some_and(|script| !script.contains("no test specified"))
    }

    /// The command that runs the scripts in `package.json`, as told by the lock file.
    pub fn package_manager(&self) -> &'static str {
        let locked = LOCK_FILES.into_iter().find(|(lock_file, _)| self.inherits(lock_file));
        locked.map_or("npm", |(_, manager)| manager)
    }
}
