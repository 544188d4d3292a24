//! Jest, for JavaScript and TypeScript.

use lazy_regex::regex;

use super::output::{sections, sum_counts};
use super::{CommandLine, ParsedFailure, ParsedOutput, Runner, selection};
use crate::TestId;

pub struct Jest;

impl Runner for Jest {
    fn recognises(&self, command: &CommandLine) -> bool {
        command.has("jest")
    }

    fn select(&self, tests: &[TestId]) -> Option<Vec<String>> {
        let mut arguments = selection::files(tests).unwrap_or_default();
        // `regex::escape` escapes more characters than JavaScript requires, but Jest accepts the extra escapes.
        if let Some(names) = selection::name_pattern(tests) {
            arguments.extend(["-t".to_owned(), names]);
        }
        Some(arguments)
    }

    fn parse(&self, output: &str) -> Option<ParsedOutput> {
        let summary = regex!(r"(?m)^Tests: +.*\d+ total$").find(output)?;
        let heading = regex!(r"(?m)^ ?FAIL +(?:\S+ +)??(?:\./)?(\S+\.[cm]?[jt]sx?)(?: \(.*\))?$");
        let mut failures = Vec::new();
        for file in sections(output, heading, regex!(r"(?m)^(?: ?PASS |Test Suites: )")) {
            failures.extend(failures_in_file(&file.heading[1], file.body));
        }
        Some(ParsedOutput { passed: Some(sum_counts(summary.as_str(), regex!(r"(\d+) passed"))), failures })
    }
}

/// Reads the part of the output that is about the failing test file at `path`.
fn failures_in_file(path: &str, output: &str) -> Vec<ParsedFailure> {
    let mut failures = Vec::new();
    for test in sections(output, regex!(r"(?m)^  ● (.+)$"), regex!(r"(?m)^Summary of all")) {
        let id = match &test.heading[1] {
            "Console" => continue,
            "Test suite failed to run" => path.to_owned(),
            name => format!("{path}::{}", name.replace(" › ", "::")),
        };
        failures.push(ParsedFailure::new(id, test.body));
    }
    failures
}
