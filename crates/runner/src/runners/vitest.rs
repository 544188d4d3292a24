//! Vitest, for JavaScript and TypeScript. It takes Jest's arguments, but prints its results in its own way.

use lazy_regex::regex;

use super::jest::Jest;
use super::output::{sections, sum_counts};
use super::{CommandLine, ParsedFailure, ParsedOutput, Runner};
use crate::TestId;

pub struct Vitest;

impl Runner for Vitest {
    fn recognises(&self, command: &CommandLine) -> bool {
        command.has("vitest")
    }

    fn select(&self, tests: &[TestId]) -> Option<Vec<String>> {
        Jest.select(tests)
    }

    fn parse(&self, output: &str) -> Option<ParsedOutput> {
        let summary = regex!(r"(?m)^ +Tests  (?:\d+ \w+.*|no tests)$").find(output)?;
        let heading = regex!(r"(?m)^ FAIL  (?:\|\S+\| )?(.+?)(?: \[ .* \])?$");
        let mut failures = Vec::new();
        // Vitest lists tests with the same error together and prints the error once, below the last. Iterating in
        // reverse carries that error to the others.
        let mut error = "";
        for test in sections(output, heading, regex!(r"(?m)^⎯")).into_iter().rev() {
            if !test.body.trim().is_empty() {
                error = test.body;
            }
            failures.push(ParsedFailure::new(test.heading[1].replace(" > ", "::"), error));
        }
        failures.reverse();
        Some(ParsedOutput { passed: Some(sum_counts(summary.as_str(), regex!(r"(\d+) passed"))), failures })
    }
}
