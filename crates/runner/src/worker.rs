//! A tree in which tests run, with the shell and the warm pytest that belong to it.

use kinglet_base::{Cancel, ProjectPath};
use kinglet_workspace::{CommandOutput, Limits, RunPermit, Shell, TrialTree, WorkspaceError};
use std::ffi::OsString;

use crate::parse::FrameLocator;
use crate::runners::pytest;
use crate::warm::{Reuse, WarmPytest, WarmRequest};

/// The way in which one run of some tests is started.
pub enum TestInvocation {
    /// A command line for the shell.
    Shell(String),
    /// A request to the warm pytest, which is first started with `python` and `reuse` if it is not running.
    WarmPytest { python: String, reuse: Reuse, request: WarmRequest, arguments: Vec<String> },
}

impl TestInvocation {
    /// Returns this invocation with its request replaced by `request`. Returns `None` unless it runs selected tests in
    /// a warm pytest with a shared session.
    pub fn as_request(&self, request: WarmRequest) -> Option<Self> {
        match self {
            Self::WarmPytest { python, reuse: Reuse::Session, arguments, .. } if !arguments.is_empty() => {
                let python = python.clone();
                let arguments = arguments.clone();
                Some(Self::WarmPytest { python, reuse: Reuse::Session, request, arguments })
            }
            _ => None,
        }
    }
}

/// The part of a [`TestWorker`] that starts processes. It is separate so that another thread can borrow it without the
/// tree.
pub struct Launcher {
    pub warm: Option<WarmPytest>,
    pub shell: Shell,
}

impl Launcher {
    /// Runs `invocation` to completion. A warm pytest is kept for the next run if it is still usable.
    pub fn run(
        &mut self,
        invocation: &TestInvocation,
        limits: Limits,
        cancel: &Cancel,
    ) -> Result<CommandOutput, WorkspaceError> {
        match invocation {
            TestInvocation::Shell(line) => self.shell.run(line, limits, cancel),
            TestInvocation::WarmPytest { python, reuse, request, arguments } => {
                let server = match self.warm.take() {
                    Some(server) => server,
                    None => WarmPytest::start(&self.shell, python, *reuse)?,
                };
                let (outcome, survivor) = server.run(*request, arguments, limits, cancel)?;
                self.warm = survivor;
                Ok(outcome)
            }
        }
    }
}

/// One trial tree, with all that is needed to run tests in it and to read their output.
pub struct TestWorker<'a> {
    // Declared before `tree`, so that the server is gone when the tree is removed.
    pub launcher: Launcher,
    pub tree: TrialTree<'a>,
    pub locator: FrameLocator,
}

impl<'a> TestWorker<'a> {
    /// Prepares to run tests in `folder` of `tree`. `editable` are the folders from which the project's Python has
    /// packages installed.
    pub fn new(
        tree: TrialTree<'a>,
        folder: &ProjectPath,
        editable: &[ProjectPath],
        permit: RunPermit,
    ) -> Result<Self, WorkspaceError> {
        let mut shell = tree.shell(folder, permit);
        shell.environment.extend([
            ("PATH", path_with_node_tools(&tree, folder)),
            ("PYTEST_ADDOPTS", pytest::added_options(tree.is_copy()).into()),
            ("PYTHONPATH", tree.python_path(folder, editable)),
            ("PYTHONDONTWRITEBYTECODE", if tree.is_copy() { "" } else { "1" }.into()),
            ("PYTHONUNBUFFERED", "1".into()),
            // Keeps jest and vitest from watching, and from writing snapshots.
            ("CI", "true".into()),
        ]);
        let locator = FrameLocator::new(tree.root(), folder, tree.workspace.files()?);
        Ok(Self { launcher: Launcher { warm: None, shell }, tree, locator })
    }
}

/// The inherited `PATH`, prefixed with each `node_modules/.bin` in or above `folder`, as npm does for scripts.
fn path_with_node_tools(tree: &TrialTree, folder: &ProjectPath) -> OsString {
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let tool_folders = folder.ancestors().map(|folder| folder.under(tree.root()).join("node_modules/.bin"));
    let mut paths: Vec<_> = tool_folders.filter(|folder| folder.exists()).collect();
    paths.extend(std::env::split_paths(&inherited));
    std::env::join_paths(paths).unwrap_or(inherited)
}
