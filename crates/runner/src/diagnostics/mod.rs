//! What compilers, type checkers and linters report, and how that is read from their output.
//!
//! The format is recognised from the output rather than the command, so a checker that was started by `make`, by a
//! script or by the user's own pipe is read too.

mod eslint;
mod ruff;
mod rustc;
mod text;

use kinglet_base::ProjectPath;
use std::fmt;

use crate::FrameLocator;

/// Reads the findings that are in one format.
type Reader = fn(&str) -> Vec<Printed>;

const READERS: [Reader; 6] = [ruff::read, rustc::read, eslint::read, text::arrows, text::stylish, text::lines];

/// A place in a file. Lines and characters count from 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// The number of the line.
    pub line: usize,
    /// The number of the character in that line, or zero if the checker gave none.
    pub column: usize,
}

/// One thing that a checker has found.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Diagnostic {
    /// The project's file that it is in.
    pub path: ProjectPath,
    /// Where it starts.
    pub start: Position,
    /// The place after its last character, if the checker says.
    pub end: Option<Position>,
    /// The checker's name for the rule, such as `F401`, `TS2554` or `union-attr`. It may be empty.
    pub code: String,
    /// What is wrong, on one line.
    pub message: String,
    /// The checker's further explanations and advice.
    pub notes: Vec<String>,
    /// Whether the code does not build because of it. Such an error may hide others.
    pub stops_build: bool,
    /// The edits that the checker itself proposes, best first.
    pub suggestions: Vec<Suggestion>,
}

/// An edit that a checker proposes to the file of its finding.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Suggestion {
    /// The parts of the edit, which are made together.
    pub replacements: Vec<Replacement>,
    /// How far the checker vouches for it.
    pub applicability: Applicability,
}

/// New text for what lies between two places.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Replacement {
    /// The first character that is replaced.
    pub start: Position,
    /// The place after the last one.
    pub end: Position,
    /// What goes there, with `\n` ending each line.
    pub text: String,
}

/// How far a checker vouches for a suggestion.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Applicability {
    /// The checker would apply it unasked.
    Safe,
    /// It may change what the code does.
    Unsure,
    /// It has blanks to fill.
    Incomplete,
}

/// A finding whose path is still as the checker printed it.
struct Printed {
    path: String,
    diagnostic: Diagnostic,
}

impl Replacement {
    fn new(start: Position, end: Position, text: &str) -> Self {
        Self { start, end, text: text.replace("\r\n", "\n") }
    }
}

impl Diagnostic {
    /// Whether `other` says the same about the same file, wherever in it. Numbers are ignored, since some messages
    /// name a line.
    pub fn says_same_as(&self, other: &Self) -> bool {
        let is_wording = |character: &char| !character.is_ascii_digit();
        self.path == other.path
            && self.code == other.code
            && self.message.chars().filter(is_wording).eq(other.message.chars().filter(is_wording))
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}: {}", self.path, self.start.line, self.message)?;
        if self.code.is_empty() { Ok(()) } else { write!(formatter, " [{}]", self.code) }
    }
}

/// Reads the findings about the project's own files in `output`, in the order of their places.
pub fn read_diagnostics(output: &str, locator: &FrameLocator) -> Vec<Diagnostic> {
    let output = locator.relative_paths(output);
    let printed = READERS.iter().flat_map(|read| read(&output));
    let in_project = printed.filter_map(|Printed { path, diagnostic }| {
        Some(Diagnostic { path: locator.file(&path.replace('\\', "/"))?, ..diagnostic })
    });
    let mut diagnostics: Vec<_> = in_project.collect();
    diagnostics.sort_by(|a, b| (&a.path, a.start, &a.message).cmp(&(&b.path, b.start, &b.message)));
    // Cargo reports a finding once for each target that has its file.
    diagnostics.dedup_by(|a, b| a.start == b.start && a.says_same_as(b));
    diagnostics
}

/// Whether `output` is that of a checker, and not that of failing tests or of a crash, which name lines too.
pub fn is_checker_output(output: &str) -> bool {
    let is_finding = |printed: Printed| !printed.diagnostic.code.is_empty() || printed.diagnostic.start.column > 0;
    let has_trace = lazy_regex::regex_is_match!(r"(?m)^Traceback |^\s+at .*:\d+|panicked at", output);
    !has_trace
        && crate::runners::parse(output).failures.is_empty()
        && READERS.iter().flat_map(|read| read(output)).any(is_finding)
}

/// Returns those of `after` that `before` lacks, or has fewer of.
pub fn new_diagnostics<'d>(before: &[Diagnostic], after: &'d [Diagnostic]) -> Vec<&'d Diagnostic> {
    let mut known: Vec<_> = before.iter().collect();
    let mut new = Vec::new();
    for diagnostic in after {
        match known.iter().position(|old| old.says_same_as(diagnostic)) {
            Some(index) => _ = known.swap_remove(index),
            None => new.push(diagnostic),
        }
    }
    new
}

#[cfg(test)]
mod tests;
