//! Finds a project's Python interpreter, and queries it for pytest and for editable installs.

use kinglet_base::{Cancel, ProjectPath, quote};
use kinglet_workspace::platform::{self};
use kinglet_workspace::{Limits, RunPermit, TrialTree, Workspace, WorkspaceError};
use lazy_regex::regex_captures;
use serde::Deserialize;
use std::path::PathBuf;

use crate::folder::ProjectFolder;

/// Stands for the project's Python in a command, until the tester has found out which that is.
pub const PYTHON: &str = "{python}";

/// The program that makes an interpreter describe itself.
const QUERY: &str = include_str!("interpreter.py");
/// What opens the line on which [`QUERY`] prints its answer.
const ANSWER_MARKER: &str = "kinglet-interpreter ";

/// The Python that a project's tests run in. The default is for a suite that needs none.
#[derive(Default)]
pub struct PythonInterpreter {
    /// The command that starts the interpreter. It bypasses any launcher or shim if the query succeeded.
    pub command: String,
    /// Whether it is known not to have pytest.
    pub lacks_pytest: bool,
    /// The project folders that are installed as editable, and so are importable from any working directory.
    pub editable: Vec<ProjectPath>,
}

/// What [`QUERY`] prints.
#[derive(Deserialize)]
struct InterpreterInfo {
    executable: String,
    has_pytest: bool,
    roots: Vec<PathBuf>,
}

impl PythonInterpreter {
    /// Finds and queries the interpreter for `folder`. A failure to start it is not an error here, because the test run
    /// will report the cause.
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
        let line = format!("{launcher} -c {}", quote(&on_one_line(QUERY)));
        let outcome = shell.run(&line, limits, cancel)?;
        let Some(InterpreterInfo { executable, has_pytest, roots }) = outcome.output.lines().find_map(read_answer)
        else {
            return Ok(Self { command: launcher, lacks_pytest: false, editable: Vec::new() });
        };
        let editable = roots.iter().filter_map(|root| workspace.relative(root)).collect();
        Ok(Self { command: quote(&executable), lacks_pytest: !has_pytest, editable })
    }
}

/// Writes `command` as a person would type it, with `python` for the placeholder.
pub fn as_typed(command: &str) -> String {
    command.replace(PYTHON, "python")
}

fn read_answer(line: &str) -> Option<InterpreterInfo> {
    serde_json::from_str(line.strip_prefix(ANSWER_MARKER)?).ok()
}

/// Wraps a Python program in one statement, since a command line on Windows cannot hold a line break.
fn on_one_line(program: &str) -> String {
    format!("exec({})", serde_json::Value::from(program))
}

/// The command that starts the Python of the project in `folder`. It must be run in the real project, because Poetry
/// and uv look up the environment by the project's path and would not find it from a copy.
fn launcher(workspace: &Workspace, folder: &ProjectPath) -> String {
    if let Some(python) = virtual_environment_python(workspace, folder) {
        return quote(&python.to_string_lossy());
    }
    let folder = ProjectFolder::new(workspace, folder.clone());
    let uses = |tool: &str| folder.inherits(&format!("{tool}.lock")) && which::which(tool).is_ok();
    if let Some(python) = tox_python(&folder, None).filter(|_| !uses("poetry") && !uses("uv")) {
        return quote(&python.to_string_lossy());
    }
    let command = if uses("poetry") {
        "poetry run python"
    } else if uses("uv") {
        "uv run --no-sync python"
    } else if !cfg!(windows) && which::which("python3").is_ok() {
        "python3"
    } else {
        "python"
    };
    command.to_owned()
}

/// The Python of the virtual environment nearest to `folder`, or else of one that is activated.
fn virtual_environment_python(workspace: &Workspace, folder: &ProjectPath) -> Option<PathBuf> {
    let in_project =
        folder.ancestors().flat_map(|folder| [".venv", "venv"].map(|name| folder.under(workspace.root()).join(name)));
    let activated =
        ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
    let mut pythons = in_project.chain(activated).map(|environment| environment.join(platform::VENV_PYTHON));
    pythons.find(|python| python.exists())
}

/// The command that runs pytest as `test` would, if that starts tox.
///
/// Tox itself would install the project from the network, and then test what it had installed and not the copy.
pub fn without_tox(test: &str, folder: &ProjectFolder) -> Option<String> {
    let (_, name) = regex_captures!(r"^(?:\S*/)?tox(?: -q| run| r)*(?: -e ?([-\w.]+))?(?: -q)?$", test)?;
    let python = tox_python(folder, Some(name).filter(|name| !name.is_empty()))?;
    Some(format!("{} -m pytest -q", quote(&python.to_string_lossy())))
}

/// The Python of the environment that tox has made under `name`, or else of its last one, if that has pytest.
fn tox_python(folder: &ProjectFolder, name: Option<&str>) -> Option<PathBuf> {
    let environments = std::fs::read_dir(folder.path.under(folder.workspace.root()).join(".tox")).ok()?.flatten();
    let named = environments.filter(|environment| name.is_none_or(|name| environment.file_name() == name));
    let pythons = named.map(|environment| environment.path().join(platform::VENV_PYTHON));
    pythons
        .filter(|python| python.with_file_name("pytest").with_extension(std::env::consts::EXE_EXTENSION).exists())
        .max()
}
