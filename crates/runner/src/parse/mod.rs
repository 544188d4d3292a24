//! Reads failing tests out of a command's output. Formats are recognised by the output alone, so
//! they are also read through `make test` or a script.

mod compiled;
mod frames;
mod javascript;
mod obstacles;
mod python;

use lazy_regex::regex;
use regex::{Captures, Regex};

use std::collections::BTreeMap;

use crate::junit::Case;
use crate::{Failure, Report, Status, TestId};
pub use frames::Locator;
use kinglet_workspace::{Ending, Outcome};

/// What one framework's reader found.
struct Parsed {
    passed: Option<usize>,
    /// Each failing test's id and its part of the output.
    failures: Vec<(String, String)>,
}

const READERS: [fn(&str) -> Option<Parsed>; 10] = [
    python::pytest,
    python::unittest,
    javascript::node_tap,
    javascript::node_spec,
    javascript::mocha,
    javascript::jest,
    javascript::vitest,
    compiled::cargo,
    compiled::go,
    nothing_to_run,
];

/// Jest, vitest and Go print no summary when there are no tests.
fn nothing_to_run(output: &str) -> Option<Parsed> {
    let said = regex!(r"(?m)^No (?:tests|test files) found, exiting|\A(?:\? .*\[no test files\]\n)+\z");
    said.is_match(output).then(|| Parsed { passed: Some(0), failures: Vec::new() })
}

/// What a command's output shows. `narrowed` says that it ran only some of the tests.
pub fn report(outcome: Outcome, narrowed: bool, locator: &Locator) -> Report {
    report_with(outcome, &[], narrowed, locator)
}

/// The same, together with what its structured reports show.
pub(crate) fn report_with(outcome: Outcome, cases: &[Case], narrowed: bool, locator: &Locator) -> Report {
    let output = locator.relative_paths(&outcome.output.replace('\t', "    "));
    let parsed: Vec<_> = READERS.iter().filter_map(|read| read(&output)).collect();
    let counted = parsed.iter().filter_map(|parsed| parsed.passed).reduce(usize::saturating_add);
    let passing_cases = cases.iter().filter(|case| case.status == Status::Passed).count();
    let passed = counted.or((!cases.is_empty()).then_some(passing_cases));

    let mut found: Vec<(TestId, String)> = Vec::new();
    for (id, detail) in parsed.into_iter().flat_map(|parsed| parsed.failures) {
        if found.iter().all(|(known, _)| known.0 != id) {
            found.push((TestId(id), detail));
        }
    }
    // The output has the ids by which tests are selected, so a case is only added if it says nothing of that one.
    let is_unnamed = |case: &&Case| found.iter().all(|(known, _)| !names_case(known, &case.id));
    let missed = cases.iter().filter(|case| matches!(case.status, Status::Failed(_))).filter(is_unnamed);
    let missed: Vec<_> = missed.map(|case| (case.id.clone(), locator.relative_paths(&case.detail))).collect();
    found.extend(missed);
    if found.is_empty() && outcome.ending != Ending::Exited(0) && !(narrowed && only_lacks_coverage(&output)) {
        found.push((TestId::whole_command(), output.clone()));
    }
    let failures = found.into_iter().map(|(id, detail)| {
        let frames = locator.frames(&detail);
        Failure { obstacle: obstacles::find(&id, &detail, &frames, outcome.ending), frames, id, detail }
    });
    let failures = failures.collect();
    Report { passed, narrowed, failures, cases: statuses(cases), outcome: Outcome { output, ..outcome } }
}

/// A report names a file that cannot be loaded as a module, and gives a test no file.
fn names_case(id: &TestId, case: &TestId) -> bool {
    match id.name() {
        Some(name) => case.name() == Some(name),
        None => !case.0.contains("::"),
    }
}

/// A threshold for coverage fails any run of only some tests.
fn only_lacks_coverage(output: &str) -> bool {
    regex!(r"(?i)required test coverage of .* not reached|coverage .*threshold").is_match(output)
}

/// Tests may share a name, and then the worst counts.
fn statuses(cases: &[Case]) -> BTreeMap<TestId, Status> {
    let mut statuses = BTreeMap::new();
    for case in cases {
        let known = statuses.entry(case.id.clone()).or_insert(Status::Passed);
        *known = match (*known, case.status) {
            (Status::Failed(earlier), Status::Failed(more)) => Status::Failed(earlier + more),
            (Status::Failed(_), _) | (_, Status::Passed) => *known,
            (_, worse) => worse,
        };
    }
    statuses
}

/// Each match of `heading`, with the text from it to the next one or to `end`.
fn sections<'a>(text: &'a str, heading: &Regex, end: &Regex) -> Vec<(Captures<'a>, &'a str)> {
    let headings: Vec<_> = heading.captures_iter(text).collect();
    let starts: Vec<_> = headings.iter().skip(1).map(|next| next.get_match().start()).chain([text.len()]).collect();
    let bodies = headings.into_iter().zip(starts).map(|(heading, next)| {
        let body = &text[heading.get_match().end()..next];
        (heading, &body[..end.find(body).map_or(body.len(), |found| found.start())])
    });
    bodies.collect()
}

/// The sum of the numbers that `pattern` captures.
fn count(text: &str, pattern: &Regex) -> usize {
    pattern.captures_iter(text).filter_map(|found| found[1].parse().ok()).fold(0, usize::saturating_add)
}
