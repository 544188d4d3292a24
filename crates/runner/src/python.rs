//! Finds a project's Python, and asks it what the tests need to know.

use kinglet_workspace::platform::{self, quote};
use kinglet_workspace::{Limits, ProjectPath, RunPermit, TrialTree, Workspace, WorkspaceError};
use serde::Deserialize;
use std::path::PathBuf;
use tokio_util::sync::CancellationToken as Cancel;

use crate::detect::PYTHON;

const QUESTION: &str = include_str!("interpreter.py");
const MARKER: &str = "kinglet-interpreter ";

/// The Python that a project's tests run in.
pub struct Interpreter {
    /// The command that starts it, behind any launcher or shim.
    pub command: String,
    /// Whether it is known not to have pytest.
    pub lacks_pytest: bool,
    /// The project's folders that it imports from wherever it runs, since they are installed as editable.
    pub editable: Vec<ProjectPath>,
}

#[derive(Deserialize)]
struct Answer {
    executable: String,
    has_pytest: bool,
    roots: Vec<PathBuf>,
}

impl Interpreter {
    /// Asks the Python of `folder`. If that does not start, the tests will say why.
    pub fn find(
        tree: &TrialTree,
        folder: &ProjectPath,
        permit: RunPermit,
        limits: Limits,
        cancel: &Cancel,
    ) -> Result<Self, WorkspaceError> {
        let workspace = tree.workspace;
        let launcher = launcher(workspace, folder);
        let mut shell = tree.shell(folder, permit);
        shell.directory = folder.under(workspace.root());
        let output = shell.run(&format!("{launcher} -c {}", quote(&one_line(QUESTION))), limits, cancel)?.output;
        let answer = output.lines().find_map(|line| serde_json::from_str::<Answer>(line.strip_prefix(MARKER)?).ok());
        let Some(Answer { executable, has_pytest, roots }) = answer else {
            return Ok(Self { command: launcher, lacks_pytest: false, editable: Vec::new() });
        };
        let editable = roots.iter().filter_map(|root| workspace.relative(root)).collect();
        Ok(Self { command: quote(&executable), lacks_pytest: !has_pytest, editable })
    }
}

/// A command line on Windows cannot hold a line break.
fn one_line(program: &str) -> String {
    format!("exec({})", serde_json::Value::from(program))
}

/// The command for tests that were written for unittest alone.
pub fn unittest_command(workspace: &Workspace, folder: &ProjectPath) -> Result<Option<String>, WorkspaceError> {
    let mut tests = workspace.files()?;
    tests.retain(|file| file.is_test() && file.extension() == "py");
    let mention = |word| {
        let mut texts = tests.iter().filter_map(|file| workspace.read(file).ok()?);
        texts.any(|bytes| String::from_utf8_lossy(&bytes).contains(word))
    };
    let plain_folder = ["tests", "test"].into_iter().find(|name| {
        let folder = folder.under(workspace.root()).join(name);
        folder.is_dir() && !folder.join("__init__.py").exists()
    });
    let start = plain_folder.map_or(String::new(), |name| format!(" discover -s {name}"));
    Ok((mention("unittest") && !mention("pytest")).then(|| format!("{PYTHON} -m unittest{start}")))
}

/// The command that starts the Python of the project in `folder`, when run there. Poetry and uv
/// know an environment by the project's path, so they would not find it from a copy.
fn launcher(workspace: &Workspace, folder: &ProjectPath) -> String {
    let places =
        folder.ancestors().flat_map(|folder| [".venv", "venv"].map(|name| folder.under(workspace.root()).join(name)));
    let activated = ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"].into_iter().filter_map(std::env::var_os).map(Into::into);
    let environment =
        places.chain(activated).map(|place| place.join(platform::VENV_PYTHON)).find(|python| python.exists());
    let uses = |tool: &str| {
        let has_lock = |folder: ProjectPath| folder.under(workspace.root()).join(format!("{tool}.lock")).exists();
        folder.ancestors().any(has_lock) && which::which(tool).is_ok()
    };
    match environment {
        Some(python) => platform::quote(&python.to_string_lossy()),
        None if uses("poetry") => "poetry run python".to_owned(),
        None if uses("uv") => "uv run --no-sync python".to_owned(),
        None if !cfg!(windows) && which::which("python3").is_ok() => "python3".to_owned(),
        None => "python".to_owned(),
    }
}
