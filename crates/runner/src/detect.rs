//! Chooses test and check commands from the manifest nearest a file.

use lazy_regex::regex;
use serde::Deserialize;
use std::collections::BTreeMap;

use crate::scripts;
use kinglet_workspace::{PYTHON_MANIFESTS, ProjectPath, Workspace};

/// Stands for the project's Python in a command, until the tester has found out which that is.
pub(crate) const PYTHON: &str = "{python}";
pub(crate) const PYTEST: &str = "{python} -m pytest -q";

/// A folder's commands, as settings give them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Commands {
    pub test: Option<String>,
    pub checks: Option<Vec<String>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Suite {
    /// Where the commands run.
    pub folder: ProjectPath,
    pub test: String,
    /// The step of the package's script that runs the tests, if it can be run by itself.
    pub script: Option<String>,
    pub checks: Vec<String>,
}

impl Suite {
    /// The tests and then the checks, as a person would type them.
    pub fn commands_to_read(&self) -> impl Iterator<Item = String> {
        [&self.test].into_iter().chain(&self.checks).map(|command| command.replace(PYTHON, "python"))
    }

    /// Whether Python may be behind one of its commands, if only through `make` or a script.
    pub(crate) fn may_run_python(&self, workspace: &Workspace) -> bool {
        let names_it = [&self.test].into_iter().chain(&self.checks).any(|command| command.contains("py"));
        names_it || Folder { workspace, path: self.folder.clone() }.has_any(&PYTHON_MANIFESTS)
    }

    pub(crate) fn is_for_java(&self) -> bool {
        regex!(r"\b(?:mvn|gradle)w?\b").is_match(&self.test)
    }

    /// The suite for `start`, a file or folder. The nearest folder with a manifest or a `test`
    /// setting decides; among several manifests there, the one for the file's language.
    pub fn find(
        workspace: &Workspace,
        start: &ProjectPath,
        settings: &BTreeMap<ProjectPath, Commands>,
    ) -> Option<Self> {
        let folders = || start.ancestors().map(|path| Folder { workspace, path }).filter(|f| f.has(""));
        let nearest = folders().find_map(|folder| {
            let set = settings.get(&folder.path).and_then(|commands| commands.test.clone());
            set.or_else(|| folder.test_command(&start.extension())).map(|test| (folder, test))
        });
        let loose_python = || {
            let folder = folders().filter(|folder| folder.has_python_tests(""));
            let folder = folder.min_by_key(|folder| folder.path.is_test())?;
            Some((folder, PYTEST.to_owned()))
        };
        let (folder, test) = nearest.or_else(loose_python)?;
        let checks = start.ancestors().find_map(|path| settings.get(&path)?.checks.clone());
        Some(Self::with_command(workspace, folder.path, test, checks))
    }

    /// The suites of the folder's other languages, which may build on the same files. Its checks have run with this one.
    pub(crate) fn beside(&self, workspace: &Workspace) -> Vec<Self> {
        let commands =
            Folder { workspace, path: self.folder.clone() }.test_commands().into_iter().map(|(_, command)| command);
        // A Makefile's `test` as a rule only calls the others.
        let others = commands.filter(|command| *command != self.test && command != "make test");
        others.map(|test| Self::with_command(workspace, self.folder.clone(), test, Some(Vec::new()))).collect()
    }

    pub fn with_command(workspace: &Workspace, folder: ProjectPath, test: String, checks: Option<Vec<String>>) -> Self {
        let folder = Folder { workspace, path: folder };
        let runs_script = test == format!("{} test", folder.package_manager());
        let script = scripts::test_step(&folder.scripts()).filter(|_| runs_script);
        Self { checks: checks.unwrap_or_else(|| folder.check_commands()), folder: folder.path, test, script }
    }
}

struct Folder<'a> {
    workspace: &'a Workspace,
    path: ProjectPath,
}

impl Folder<'_> {
    fn has(&self, name: &str) -> bool {
        self.path.under(self.workspace.root()).join(name).exists()
    }

    fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.has(name))
    }

    /// In this folder or one above it, where a monorepo keeps its lock files.
    fn inherits(&self, name: &str) -> bool {
        self.path.ancestors().any(|path| Folder { path, ..*self }.has(name))
    }

    fn text(&self, name: &str) -> String {
        let bytes = self.path.join(name).and_then(|path| self.workspace.read(&path).ok()?);
        bytes.and_then(kinglet_workspace::Text::new).map_or(String::new(), |text| text.view().to_owned())
    }

    fn scripts(&self) -> serde_json::Value {
        serde_json::from_str::<serde_json::Value>(&self.text("package.json")).unwrap_or_default()["scripts"].clone()
    }

    fn script(&self, name: &str) -> Option<String> {
        self.scripts()[name].as_str().filter(|script| !script.contains("no test specified")).map(str::to_owned)
    }

    fn package_manager(&self) -> &'static str {
        let locks =
            [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lockb", "bun run"), ("bun.lock", "bun run")];
        locks.into_iter().find(|(lock, _)| self.inherits(lock)).map_or("npm", |(_, manager)| manager)
    }

    fn has_python_tests(&self, subfolder: &str) -> bool {
        let walker = ignore::WalkBuilder::new(self.path.under(self.workspace.root()).join(subfolder))
            .max_depth(Some(if subfolder.is_empty() { 1 } else { 4 }))
            .build();
        let mut names = walker.flatten().filter_map(|entry| ProjectPath::new(entry.file_name()));
        names.any(|name| name.extension() == "py" && name.is_test())
    }

    fn python_command(&self) -> Option<String> {
        let has_section = |name: &&str| regex!(r"(?m)^\[(?:tool[.:])?pytest").is_match(&self.text(name));
        let configures_pytest = self.has_any(&["pytest.ini", "pytest.toml", "conftest.py"])
            || ["pyproject.toml", "setup.cfg", "tox.ini"].iter().any(has_section);
        if self.has("manage.py") && !configures_pytest {
            return Some(format!("{PYTHON} manage.py test --noinput"));
        }
        let is_python =
            self.has_any(&PYTHON_MANIFESTS) || self.has_python_tests("tests") || self.has_python_tests("test");
        is_python.then(|| PYTEST.to_owned())
    }

    /// A build has one wrapper, in its top folder.
    fn gradle(&self) -> String {
        let depth = self.path.ancestors().position(|path| Folder { path, ..*self }.has("gradlew"));
        let wrapper = match depth {
            None => "gradle".to_owned(),
            Some(0) => "./gradlew".to_owned(),
            Some(depth) => format!("{}gradlew", "../".repeat(depth)),
        };
        wrapper.replace('/', std::path::MAIN_SEPARATOR_STR)
    }

    fn test_command(&self, extension: &str) -> Option<String> {
        let is_foreign = |extensions: &str| !extensions.split(' ').any(|own| own == extension);
        self.test_commands()
            .into_iter()
            .min_by_key(|(extensions, _)| is_foreign(extensions))
            .map(|(_, command)| command)
    }

    /// Each with the extensions of the code that it tests.
    fn test_commands(&self) -> Vec<(&'static str, String)> {
        let when = |found: bool, command: &str| found.then(|| command.to_owned());
        let gradle = format!("{} test", self.gradle());
        let choices = [
            ("js jsx mjs cjs ts tsx mts cts", self.script("test").map(|_| format!("{} test", self.package_manager()))),
            ("rs", when(self.has("Cargo.toml"), "cargo test --no-fail-fast")),
            ("go", when(self.has("go.mod"), "go test ./...")),
            ("py", self.python_command()),
            ("c h cc cpp hpp", when(self.text("Makefile").lines().any(|line| line.starts_with("test:")), "make test")),
            ("java", when(self.has("pom.xml"), "mvn -q test")),
            ("java kt", when(self.has_any(&["build.gradle", "build.gradle.kts"]), &gradle)),
        ];
        choices.into_iter().filter_map(|(extensions, command)| Some((extensions, command?))).collect()
    }

    fn check_commands(&self) -> Vec<String> {
        let pyproject = self.text("pyproject.toml");
        let checks = [
            (self.script("lint").is_some(), format!("{} run lint", self.package_manager().trim_end_matches(" run"))),
            (self.has("package.json") && self.has("tsconfig.json"), "npx --no-install tsc --noEmit".to_owned()),
            (self.has("Cargo.toml"), "cargo clippy -q".to_owned()),
            (self.has("go.mod"), "go vet ./...".to_owned()),
            (
                pyproject.contains("[tool.ruff") || self.has_any(&["ruff.toml", ".ruff.toml"]),
                format!("{PYTHON} -m ruff check ."),
            ),
            (
                pyproject.contains("[tool.mypy") || self.has_any(&["mypy.ini", ".mypy.ini"]),
                format!("{PYTHON} -m mypy ."),
            ),
            (self.has(".flake8"), format!("{PYTHON} -m flake8")),
        ];
        checks.into_iter().filter_map(|(applies, command)| applies.then_some(command)).collect()
    }
}
