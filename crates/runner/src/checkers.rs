//! The linters and type checkers that Kinglet runs where a project is set up for them.
//!
//! To add one, write a function that gives its command and name it in `CHECKERS`.

use crate::folder::ProjectFolder;
use crate::python::PYTHON;

/// Gives a checker's command if the folder is set up for that checker.
type Checker = fn(&ProjectFolder) -> Option<String>;

/// Every checker, in the order in which they run.
const CHECKERS: &[Checker] = &[lint_script, tsc, clippy, go_vet, ruff, mypy, flake8];

/// The command of each checker that `folder` is set up for.
pub fn detect(folder: &ProjectFolder) -> Vec<String> {
    CHECKERS.iter().filter_map(|checker| checker(folder)).collect()
}

fn lint_script(folder: &ProjectFolder) -> Option<String> {
    folder.has_script("lint").then(|| format!("{} run lint", folder.package_manager().trim_end_matches(" run")))
}

fn tsc(folder: &ProjectFolder) -> Option<String> {
    let is_configured = folder.has("package.json") && folder.has("tsconfig.json");
    is_configured.then(|| "npx --no-install tsc --noEmit".to_owned())
}

fn clippy(folder: &ProjectFolder) -> Option<String> {
    folder.has("Cargo.toml").then(|| "cargo clippy -q".to_owned())
}

fn go_vet(folder: &ProjectFolder) -> Option<String> {
    folder.has("go.mod").then(|| "go vet ./...".to_owned())
}

fn ruff(folder: &ProjectFolder) -> Option<String> {
    let is_configured =
        folder.text("pyproject.toml").contains("[tool.ruff") || folder.has_any(&["ruff.toml", ".ruff.toml"]);
    is_configured.then(|| format!("{PYTHON} -m ruff check ."))
}

fn mypy(folder: &ProjectFolder) -> Option<String> {
    let is_configured =
        folder.text("pyproject.toml").contains("[tool.mypy") || folder.has_any(&["mypy.ini", ".mypy.ini"]);
    is_configured.then(|| format!("{PYTHON} -m mypy ."))
}

fn flake8(folder: &ProjectFolder) -> Option<String> {
    folder.has(".flake8").then(|| format!("{PYTHON} -m flake8"))
}
