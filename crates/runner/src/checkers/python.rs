//! Ruff, mypy, Pyright and flake8.

use lazy_regex::{regex_is_match, regex_replace_all};

use super::{Checker, CheckerKind, pre_commit};
use crate::folder::ProjectFolder;
use crate::python::PYTHON;

const EXTENSIONS: &[&str] = &["py", "pyi"];
/// The codes that Ruff and flake8 share, such as `F401`.
const NUMBERED_CODES: &str = r"^[A-Z]+\d+$";
/// The codes that mypy reports only when it is asked to be strict.
const STRICT_CODES: [&str; 6] =
    ["no-untyped-def", "no-untyped-call", "no-any-return", "type-arg", "unused-ignore", "redundant-cast"];
/// The files in which mypy may have a section.
const MYPY_SETTINGS: [&str; 4] = ["mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg"];

pub const RUFF: Checker = Checker {
    name: "ruff",
    kind: CheckerKind::Lint,
    words: &["ruff", "check"],
    extensions: EXTENSIONS,
    codes: NUMBERED_CODES,
    is_configured: |folder| {
        folder.has_any(&["ruff.toml", ".ruff.toml"])
            || has_section(folder, &["pyproject.toml"], "ruff")
            || pre_commit::has_hook(folder, "ruff")
    },
    command: |folder, codes| format!("{PYTHON} -m ruff check{} .", options(folder, "ruff", codes)),
    structured: |line| {
        let line = regex_replace_all!(r" --(?:output-format[= ]\S+|(?:no-)?fix(?:-only)?\b)", line, "");
        format!("{line} --no-fix --output-format json-lines")
    },
};

pub const MYPY: Checker = Checker {
    name: "mypy",
    kind: CheckerKind::Types,
    words: &["mypy"],
    extensions: EXTENSIONS,
    codes: "^[-a-z]+$",
    is_configured: |folder| {
        folder.has_any(&["mypy.ini", ".mypy.ini"])
            || has_section(folder, &MYPY_SETTINGS, "mypy")
            || pre_commit::has_hook(folder, "mypy")
    },
    command: |folder, codes| {
        let strict = if codes.iter().any(|code| STRICT_CODES.contains(code)) { " --strict" } else { "" };
        let target = if names_mypy_targets(folder) { "" } else { " ." };
        format!("{PYTHON} -m mypy{}{strict}{target}", options(folder, "mypy", &[]))
    },
    structured: |line| format!("{line} --show-error-end --show-error-codes --no-pretty"),
};

pub const PYRIGHT: Checker = Checker {
    name: "pyright",
    kind: CheckerKind::Types,
    words: &["pyright"],
    extensions: EXTENSIONS,
    codes: "^report",
    is_configured: |folder| {
        folder.has("pyrightconfig.json")
            || has_section(folder, &["pyproject.toml"], "pyright")
            || pre_commit::has_hook(folder, "pyright")
    },
    command: |_, _| format!("{PYTHON} -m pyright"),
    structured: str::to_owned,
};

pub const FLAKE8: Checker = Checker {
    name: "flake8",
    kind: CheckerKind::Lint,
    words: &["flake8"],
    extensions: EXTENSIONS,
    codes: NUMBERED_CODES,
    is_configured: |folder| {
        folder.has(".flake8")
            || has_section(folder, &["setup.cfg", "tox.ini"], "flake8")
            || pre_commit::has_hook(folder, "flake8")
    },
    command: |folder, codes| format!("{PYTHON} -m flake8{}", options(folder, "flake8", codes)),
    structured: |line| format!("{line} --format=default"),
};

/// Whether one of `files` has the settings of `tool`, in INI or in TOML.
fn has_section(folder: &ProjectFolder, files: &[&str], tool: &str) -> bool {
    let headings = [format!("[{tool}]"), format!("[tool.{tool}")];
    let is_heading = |line: &str| headings.iter().any(|heading| line.trim_start().starts_with(heading));
    files.iter().any(|file| folder.text(file).lines().any(is_heading))
}

/// The options that pre-commit gives to `tool`, and the one that turns on `codes`, each with a space before it.
fn options(folder: &ProjectFolder, tool: &str, codes: &[&str]) -> String {
    let selection = if codes.is_empty() { String::new() } else { format!(" --extend-select {}", codes.join(",")) };
    pre_commit::options(folder, tool) + &selection
}

/// Whether mypy's settings or its hook say what to check. Another path would override that, or name a module twice.
fn names_mypy_targets(folder: &ProjectFolder) -> bool {
    let names_targets = |text: &str| {
        regex_is_match!(r"(?m)^\[(?:tool\.)?mypy\].*\n(?:(?:[^\[\n].*)?\n)*(?:files|packages|modules) *=", text)
    };
    MYPY_SETTINGS.iter().any(|file| names_targets(&folder.text(file))) || pre_commit::names_own_targets(folder, "mypy")
}
