//! The compilers, type checkers and linters that Kinglet knows: where a project sets each up, and how it is made to
//! report all that it can.
//!
//! To add one, write its [`Checker`] beside those of its language, and name it in `CHECKERS`.

mod compiled;
mod javascript;
mod pre_commit;
mod python;

pub use compiled::build_check;

use lazy_regex::{regex_captures, regex_is_match};
use regex::Regex;
use std::collections::BTreeSet;

use crate::Diagnostic;
use crate::folder::ProjectFolder;
use crate::runners::CommandLine;

/// Every checker, in the order in which they run.
const CHECKERS: &[&Checker] = &[
    &javascript::ESLINT,
    &javascript::TSC,
    &compiled::CLIPPY,
    &compiled::CARGO_CHECK,
    &compiled::GO_VET,
    &python::RUFF,
    &python::MYPY,
    &python::PYRIGHT,
    &python::FLAKE8,
];

/// What a checker looks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CheckerKind {
    /// Code that works, but is suspect or untidy.
    Lint,
    /// Values of the wrong type, and names that do not exist.
    Types,
}

/// What Kinglet knows about one checker.
pub struct Checker {
    /// What people call it.
    pub name: &'static str,
    /// What it looks for.
    pub kind: CheckerKind,
    /// The words that every command which starts it has, of which the first is its program.
    words: &'static [&'static str],
    /// The extensions of the files that it reads.
    extensions: &'static [&'static str],
    /// Matches the codes of its findings.
    codes: &'static str,
    /// Whether a folder is set up for it.
    is_configured: fn(&ProjectFolder) -> bool,
    /// Its command for a folder, with the rules of these codes turned on as far as flags can do that.
    command: fn(&ProjectFolder, &[&str]) -> String,
    /// Rewrites one of its commands so that it changes no file, and prints exact places and its own suggestions.
    structured: fn(&str) -> String,
}

impl Checker {
    /// Every checker that Kinglet knows.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        CHECKERS.iter().copied()
    }

    /// The checker that the shell line `line` starts, if it is one command.
    pub fn started_by(line: &str) -> Option<&'static Self> {
        let command = CommandLine::new(line)?;
        let is_launcher = |word: &&str| {
            regex_is_match!(r"^(?:-.*|\w+=.*|\{?python[\d.]*\}?|npx|pnpm|yarn|uvx?|poetry|run|exec|env)$", word)
        };
        let program = line
            .split_whitespace()
            .map(|word| word.rsplit('/').next().unwrap_or(word))
            .find(|word| !is_launcher(word))?;
        Self::all().find(|checker| checker.words[0] == program && checker.words.iter().all(|word| command.has(word)))
    }

    /// The command that runs it in `folder`, whether or not that is set up for it.
    pub(crate) fn usual_command(&self, folder: &ProjectFolder) -> String {
        (self.command)(folder, &[])
    }

    fn could_report(&self, diagnostic: &Diagnostic) -> bool {
        self.extensions.contains(&diagnostic.path.extension().as_str())
            && Regex::new(self.codes).is_ok_and(|codes| codes.is_match(&diagnostic.code))
    }
}

/// The command of each checker that `folder` is set up for.
pub fn detect(folder: &ProjectFolder) -> Vec<String> {
    let configured = Checker::all().filter(|checker| (checker.is_configured)(folder));
    javascript::lint_script(folder).into_iter().chain(configured.map(|checker| checker.usual_command(folder))).collect()
}

/// The commands that could have reported `diagnostics` in `folder`, likeliest first.
pub fn commands_reporting(folder: &ProjectFolder, diagnostics: &[Diagnostic]) -> Vec<String> {
    let mut checkers: Vec<_> = Checker::all().collect();
    checkers.sort_by_key(|checker| !(checker.is_configured)(folder));
    let command = |checker: &Checker| {
        let own = diagnostics.iter().filter(|diagnostic| checker.could_report(diagnostic));
        let codes: BTreeSet<_> = own.map(|diagnostic| diagnostic.code.as_str()).collect();
        (!codes.is_empty()).then(|| (checker.command)(folder, &Vec::from_iter(codes)))
    };
    checkers.into_iter().filter_map(command).collect()
}

/// Rewrites each checker in the shell line `line` to its structured form. A package's script is written out for that.
pub fn structured(line: &str, folder: &ProjectFolder) -> String {
    let scripts = folder.scripts();
    let script =
        regex_captures!(r"^(?:npm|pnpm|yarn|bun) run (\S+)$", line).and_then(|(_, name)| scripts[name].as_str());
    let steps: Vec<_> = script.unwrap_or(line).split(" && ").collect();
    if steps.iter().all(|step| Checker::started_by(step).is_none()) {
        return line.to_owned();
    }
    let rewrite = |step: &str| Checker::started_by(step).map_or(step.to_owned(), |checker| (checker.structured)(step));
    steps.into_iter().map(rewrite).collect::<Vec<_>>().join(" && ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_command_whose_program_is_the_checker_is_rewritten() {
        for (line, expected) in [
            (
                "uv run --no-sync ruff check --fix a.py",
                Some("uv run --no-sync ruff check a.py --no-fix --output-format json-lines"),
            ),
            ("cargo clippy -q -- -D warnings", Some("cargo clippy -q --message-format json -- -D warnings")),
            ("npx eslint -f unix .", Some("npx eslint . --format json")),
            ("make mypy", None),
            ("pytest tests/mypy", None),
            ("mypy . | head", None),
        ] {
            assert_eq!(Checker::started_by(line).map(|checker| (checker.structured)(line)).as_deref(), expected);
        }
    }
}
