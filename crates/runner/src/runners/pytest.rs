//! pytest: the options that it is given, how its tests are selected, and how its output and its report are read.

use lazy_regex::regex;
use std::fs;
use std::path::Path;

use super::output::{sections, sum_counts};
use super::{CommandLine, FinishedRun, ParsedFailure, ParsedOutput, Runner, selection};
use crate::TestId;
use crate::junit::{self, TestCase};

/// The default command for a Python project. The warm pytest server is used only if the command is exactly this.
pub const COMMAND: &str = "{python} -m pytest -q";

/// Overrides project options that hide failures or stop at the first one. Options on the command line still win.
const OPTIONS: &str = "-rfE --verbosity=0 --tb=short --color=no --maxfail=0 --continue-on-collection-errors";
/// Keeps pytest's cache out of the user's own folder.
const CACHE_ELSEWHERE: &str = "-o cache_dir=$TMPDIR/pytest-cache";
/// The name of the JUnit report, in the temporary folder of a trial tree.
const REPORT_FILE: &str = "pytest-report.xml";

pub struct Pytest;

impl Runner for Pytest {
    fn recognises(&self, command: &CommandLine) -> bool {
        command.has("pytest")
    }

    fn select(&self, tests: &[TestId]) -> Option<Vec<String>> {
        if tests.iter().all(|test| test.file().is_some()) {
            return Some(selection::ids(tests));
        }
        let names = selection::names(tests)?;
        Some(vec!["-k".to_owned(), names.join(" or ")])
    }

    fn parse(&self, output: &str) -> Option<ParsedOutput> {
        let summary = regex!(r"(?m)^=* ?(?:(?:\d+ \w+(?: \w+)?, )*\d+ \w+(?: \w+)?|no tests ran) in \d[\d.]*s");
        let summaries: Vec<_> = summary.find_iter(output).map(|line| line.as_str()).collect();
        let (_, listed) = output.split_once(" short test summary info ").unwrap_or_default();
        if summaries.is_empty() && listed.is_empty() {
            return None;
        }
        let passed = (!summaries.is_empty()).then(|| sum_counts(&summaries.join("\n"), regex!(r"(\d+) passed")));
        Some(ParsedOutput { passed, failures: listed_failures(output, listed) })
    }

    /// Reads the report and removes it, so that it cannot be mistaken for the next run's.
    fn reported_cases(&self, run: &FinishedRun) -> Vec<TestCase> {
        let cases = junit::read(&run.temporary.join(REPORT_FILE));
        remove_report(run.temporary);
        cases
    }

    fn is_lightweight(&self) -> bool {
        true
    }
}

/// The value for `PYTEST_ADDOPTS`, including any options that the user has set there. Unlike arguments, the variable
/// reaches pytest even through `make` or a script.
pub fn added_options(is_in_copy: bool) -> String {
    let inherited = std::env::var_os("PYTEST_ADDOPTS").unwrap_or_default();
    let cache = if is_in_copy { "" } else { CACHE_ELSEWHERE };
    let report = format!("-p junitxml --junitxml=$TMPDIR/{REPORT_FILE}");
    format!("{} {OPTIONS} {cache} {report}", inherited.display())
}

/// Removes the report from a trial tree's `temporary` folder, if there is one.
pub fn remove_report(temporary: &Path) {
    let _ = fs::remove_file(temporary.join(REPORT_FILE));
}

/// The failures in `listed`, which is the short summary, each with its section of `output`.
fn listed_failures(output: &str, listed: &str) -> Vec<ParsedFailure> {
    let heading = regex!(r"(?m)^_+ (?:ERROR at \w+ of |ERROR collecting )?([^_ ].*?|_\w.*?) _+$");
    let mut tracebacks = sections(output, heading, regex!(r"(?m)^={3,} "));
    let listing =
        regex!(r"(?m)^(?:FAILED|ERROR|SUBFAIL(?:ED)?(?:\[.*?\])?(?: ?\(.*?\))?) (.+?(?:\[.*?\])?)(?: - .*)?$");
    let mut failures = Vec::new();
    for line in listing.captures_iter(listed) {
        let id = &line[1];
        let title = id.split_once("::").map_or(id, |(_, name)| name).replace("::", ".");
        // Section headings omit the file, so tests in different files may share one. The summary and the sections are
        // in the same order, so take the first match that is still unused.
        let position = tracebacks.iter().position(|section| is_heading_of(&section.heading[1], &title));
        let detail = match position {
            Some(index) => tracebacks.remove(index).body,
            None => &line[0],
        };
        failures.push(ParsedFailure::new(id, detail));
    }
    failures
}

/// Whether `heading` is that of the test called `title`, or of a subtest, which adds its message or its parameters.
fn is_heading_of(heading: &str, title: &str) -> bool {
    heading.strip_prefix(title).is_some_and(|rest| rest.is_empty() || rest.starts_with(" (") || rest.starts_with(" ["))
}
