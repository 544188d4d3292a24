//! What a runner reads from a command's output, and the helpers for reading it.

use regex::{Captures, Regex};

use crate::TestId;

/// The results that were found in a command's output.
pub struct ParsedOutput {
    /// How many tests passed, or `None` if the output does not say.
    pub passed: Option<usize>,
    pub failures: Vec<ParsedFailure>,
}

impl ParsedOutput {
    /// Adds up the results of two formats that were found in the same output.
    pub fn merge(mut self, other: Self) -> Self {
        self.passed = match (self.passed, other.passed) {
            (Some(first), Some(second)) => Some(first.saturating_add(second)),
            (first, second) => first.or(second),
        };
        self.failures.extend(other.failures);
        self
    }
}

/// A failing test, with its part of the output.
pub struct ParsedFailure {
    pub id: TestId,
    pub detail: String,
}

impl ParsedFailure {
    pub fn new(id: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { id: TestId(id.into()), detail: detail.into() }
    }

    /// A failure that no one test is named for, such as a crash or a failed build.
    pub fn of_whole_command(output: &str) -> Self {
        Self { id: TestId::whole_command(), detail: output.to_owned() }
    }
}

/// A heading in a command's output, with the text below it.
pub struct OutputSection<'a> {
    pub heading: Captures<'a>,
    pub body: &'a str,
}

/// Cuts `text` at each match of `heading`. A section ends at the next heading, or sooner at a match of `end`.
pub fn sections<'a>(text: &'a str, heading: &Regex, end: &Regex) -> Vec<OutputSection<'a>> {
    let mut sections = Vec::new();
    let mut headings = heading.captures_iter(text).peekable();
    while let Some(heading) = headings.next() {
        let next_start = headings.peek().map_or(text.len(), |next| next.get_match().start());
        let below = &text[heading.get_match().end()..next_start];
        let length = end.find(below).map_or(below.len(), |found| found.start());
        sections.push(OutputSection { heading, body: &below[..length] });
    }
    sections
}

/// The sum of the numbers that the first group of `pattern` captures in `text`.
pub fn sum_counts(text: &str, pattern: &Regex) -> usize {
    pattern.captures_iter(text).filter_map(|found| found[1].parse().ok()).fold(0, usize::saturating_add)
}
