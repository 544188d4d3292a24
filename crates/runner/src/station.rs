//! A tree in which tests run, with the shell and the warm pytest that belong to it.

use tokio_util::sync::CancellationToken as Cancel;

use crate::junit::PYTEST_REPORT;
use crate::parse::Locator;
use crate::warm::{Kept, Request, WarmPytest};
use kinglet_workspace::{Limits, Outcome, ProjectPath, RunPermit, Shell, TrialTree, WorkspaceError};

/// Undoes project options that hide failures or stop at the first. A command line still wins.
const PYTEST_OPTIONS: &str = "-rfE --verbosity=0 --tb=short --color=no --maxfail=0 --continue-on-collection-errors";
const PYTEST_CACHE_ELSEWHERE: &str = "-o cache_dir=$TMPDIR/pytest-cache";

/// One run of some tests.
#[derive(Clone)]
pub enum Job {
    Line(String),
    WarmPytest { python: String, kept: Kept, request: Request, arguments: Vec<String> },
}

impl Job {
    /// The same tests, asked of a warm pytest in another way; `None` for a job that has no shared session.
    pub fn as_request(&self, request: Request) -> Option<Self> {
        match self.clone() {
            Self::WarmPytest { python, kept: Kept::Session, arguments, .. } if !arguments.is_empty() => {
                Some(Self::WarmPytest { python, kept: Kept::Session, request, arguments })
            }
            _ => None,
        }
    }
}

pub struct Launcher {
    pub warm: Option<WarmPytest>,
    pub shell: Shell,
}

pub struct Station<'a> {
    // Before `tree`, so that the server is gone when the tree is removed.
    pub launcher: Launcher,
    pub tree: TrialTree<'a>,
    pub locator: Locator,
}

impl<'a> Station<'a> {
    /// `editable` are the folders from which the project's Python has packages installed.
    pub fn new(
        tree: TrialTree<'a>,
        folder: &ProjectPath,
        editable: &[ProjectPath],
        permit: RunPermit,
    ) -> Result<Self, WorkspaceError> {
        let mut shell = tree.shell(folder, permit);
        let inherited = |name| std::env::var_os(name).unwrap_or_default();
        let tools = folder.ancestors().map(|folder| folder.under(tree.root()).join("node_modules/.bin"));
        let tools: Vec<_> =
            tools.filter(|folder| folder.exists()).chain(std::env::split_paths(&inherited("PATH"))).collect();
        let cache = if tree.is_copy() { "" } else { PYTEST_CACHE_ELSEWHERE };
        let report = format!("-p junitxml --junitxml=$TMPDIR/{PYTEST_REPORT}");
        shell.environment.extend([
            ("PATH", std::env::join_paths(tools).unwrap_or_else(|_| inherited("PATH"))),
            (
                "PYTEST_ADDOPTS",
                format!("{} {PYTEST_OPTIONS} {cache} {report}", inherited("PYTEST_ADDOPTS").display()).into(),
            ),
            ("PYTHONPATH", tree.python_path(folder, editable)),
            ("PYTHONDONTWRITEBYTECODE", if tree.is_copy() { "" } else { "1" }.into()),
            ("PYTHONUNBUFFERED", "1".into()),
            // Keeps jest and vitest from watching, and from writing snapshots.
            ("CI", "true".into()),
        ]);
        let locator = Locator::new(tree.root(), folder, tree.workspace.files()?);
        Ok(Self { launcher: Launcher { warm: None, shell }, tree, locator })
    }
}

impl Launcher {
    pub fn run(&mut self, job: &Job, limits: Limits, cancel: &Cancel) -> Result<Outcome, WorkspaceError> {
        match job {
            Job::Line(line) => self.shell.run(line, limits, cancel),
            Job::WarmPytest { python, kept, request, arguments } => {
                let server = self.warm.take().map_or_else(|| WarmPytest::start(&self.shell, python, *kept), Ok)?;
                let outcome;
                (outcome, self.warm) = server.run(*request, arguments, limits, cancel)?;
                Ok(outcome)
            }
        }
    }
}
