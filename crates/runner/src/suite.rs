//! Chooses test and check commands from the manifest nearest a file.

use kinglet_base::ProjectPath;
use kinglet_workspace::{PYTHON_MANIFESTS, Workspace, has_manifest};
use serde::Deserialize;
use std::collections::BTreeMap;

use crate::folder::ProjectFolder;
use crate::runners::{self, make, pytest, python_project};
use crate::{Checker, checkers, python, scripts};

/// A folder's commands, as settings give them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "struct Commands")]
pub struct SuiteCommands {
    /// The command that runs the folder's tests, in place of the one that would be detected.
    pub test: Option<String>,
    /// The commands of the folder's linters and type checkers, in place of those that would be detected.
    pub checks: Option<Vec<String>>,
}

/// The commands that test and check one package. In them, `{python}` stands for the project's Python.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Suite {
    /// The folder in which the commands run.
    pub folder: ProjectPath,
    /// The command that runs all of the tests.
    pub test: String,
    /// The step of the package's script that runs the tests, if it can be run by itself.
    pub script: Option<String>,
    /// The commands of the linters and type checkers.
    pub checks: Vec<String>,
}

impl Suite {
    /// Finds the suite for `start`, a file or folder. The nearest folder with a manifest or a `test`
    /// setting decides; among several manifests there, the one for the file's language.
    pub fn find(
        workspace: &Workspace,
        start: &ProjectPath,
        settings: &BTreeMap<ProjectPath, SuiteCommands>,
    ) -> Option<Self> {
        let mut folders = ProjectFolder::new(workspace, start.clone()).ancestors();
        folders.retain(ProjectFolder::exists);
        let (folder, test) = match nearest_test_command(&folders, &start.extension(), settings) {
            Some(nearest) => nearest,
            None => (folder_of_loose_python_tests(&folders)?, pytest::COMMAND.to_owned()),
        };
        let checks = start.ancestors().find_map(|path| settings.get(&path)?.checks.clone());
        Some(Self::with_command(workspace, folder, test, checks))
    }

    /// Makes the suite that would run a first test of the file at `path`, in a project that has none.
    pub fn usual_for(path: &ProjectPath) -> Option<Self> {
        let test = match path.extension().as_str() {
            "py" => pytest::COMMAND,
            "js" | "mjs" | "cjs" => "node --test",
            _ => return None,
        };
        Some(Self { folder: ProjectPath::default(), test: test.to_owned(), script: None, checks: Vec::new() })
    }

    /// Finds the suite whose checks cover `start`. In a package without tests, its test command is empty.
    pub fn for_checks(
        workspace: &Workspace,
        start: &ProjectPath,
        settings: &BTreeMap<ProjectPath, SuiteCommands>,
    ) -> Self {
        Self::find(workspace, start, settings).unwrap_or_else(|| {
            let is_package = |folder: &ProjectPath| has_manifest(&folder.under(workspace.root()));
            let folder = start.ancestors().find(is_package).unwrap_or_default();
            let checks = start.ancestors().find_map(|path| settings.get(&path)?.checks.clone());
            Self::with_command(workspace, folder, String::new(), checks)
        })
    }

    /// Makes the suite that runs `test` in `folder`. If no `checks` are given, they are detected.
    pub fn with_command(workspace: &Workspace, folder: ProjectPath, test: String, checks: Option<Vec<String>>) -> Self {
        let folder = ProjectFolder::new(workspace, folder);
        let test = python::without_tox(&test, &folder).unwrap_or(test);
        let runs_script = test == runners::package_script::command(&folder);
        let script = if runs_script { scripts::test_step(&folder.scripts()) } else { None };
        let checks = checks.unwrap_or_else(|| checkers::detect(&folder));
        Self { folder: folder.path, test, script, checks }
    }

    /// Adds `commands` to the checks. Each takes the place of one that starts the same checker.
    pub fn add_checks(&mut self, commands: &[String]) {
        let name = |check: &String| Checker::started_by(check).map(|checker| checker.name);
        self.checks
            .retain(|check| name(check).is_none() || commands.iter().all(|command| name(command) != name(check)));
        self.checks.extend_from_slice(commands);
    }

    /// The test command and then the checks, as a person would type them.
    pub fn commands_to_read(&self) -> impl Iterator<Item = String> {
        self.commands().map(python::as_typed)
    }

    /// Whether any of the commands may start Python, either directly or through `make` or a script.
    pub(crate) fn may_run_python(&self, workspace: &Workspace) -> bool {
        let names_python = self.commands().any(|command| command.contains("py"));
        names_python || ProjectFolder::new(workspace, self.folder.clone()).has_any(&PYTHON_MANIFESTS)
    }

    /// The suites of the folder's other languages, which may build on the same files. They have no checks, since
    /// the folder's checks run with this suite.
    pub(crate) fn siblings(&self, workspace: &Workspace) -> Vec<Self> {
        let folder = ProjectFolder::new(workspace, self.folder.clone());
        let commands = runners::detect(&folder).into_iter().map(|command| command.line);
        // `make test` usually just calls the other commands, so it would run the same tests again.
        let others = commands.filter(|command| *command != self.test && command != make::COMMAND);
        others.map(|test| Self::with_command(workspace, self.folder.clone(), test, Some(Vec::new()))).collect()
    }

    fn commands(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.test).chain(&self.checks).map(String::as_str)
    }
}

/// The first of `folders` for which a test command is set or detected, with that command.
fn nearest_test_command(
    folders: &[ProjectFolder],
    extension: &str,
    settings: &BTreeMap<ProjectPath, SuiteCommands>,
) -> Option<(ProjectPath, String)> {
    folders.iter().find_map(|folder| {
        let configured = settings.get(&folder.path).and_then(|commands| commands.test.clone());
        let test = configured.or_else(|| detected_test_command(folder, extension))?;
        Some((folder.path.clone(), test))
    })
}

/// The folder's command for files with `extension`, or else its first.
fn detected_test_command(folder: &ProjectFolder, extension: &str) -> Option<String> {
    let commands = runners::detect(folder);
    let for_language = commands.iter().find(|command| command.extensions.contains(&extension));
    for_language.or(commands.first()).map(|command| command.line.clone())
}

/// The first of `folders` that directly holds Python tests. One that is not itself a folder of tests is preferred.
fn folder_of_loose_python_tests(folders: &[ProjectFolder]) -> Option<ProjectPath> {
    let with_tests = folders.iter().filter(|folder| python_project::holds_test_files(folder));
    with_tests.min_by_key(|folder| folder.path.is_test()).map(|folder| folder.path.clone())
}
