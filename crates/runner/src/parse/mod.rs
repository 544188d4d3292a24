//! Reads failing tests out of a command's output. Formats are recognised by the output alone, so
//! they are also read through `make test` or a script.

/// A regular expression, compiled once.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($source).expect("the pattern is valid"));
        &*PATTERN
    }};
}

mod compiled;
mod frames;
mod javascript;
mod obstacles;
mod python;

use regex::{Captures, Regex};

use super::{Failure, Report, TestId};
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
    let said = pattern!(r"(?m)^No (?:tests|test files) found, exiting|\A(?:\? .*\[no test files\]\n)+\z");
    said.is_match(output).then(|| Parsed { passed: Some(0), failures: Vec::new() })
}

/// `narrowed` runs are judged by their tests alone: a coverage threshold fails any of them.
pub fn report(outcome: Outcome, narrowed: bool, locator: &Locator) -> Report {
    let output = locator.relative_paths(&outcome.output.replace('\t', "    "));
    let parsed: Vec<_> = READERS.iter().filter_map(|read| read(&output)).collect();
    let passed = parsed.iter().filter_map(|parsed| parsed.passed).reduce(usize::saturating_add);
    let mut found: Vec<(TestId, String)> = Vec::new();
    for (id, detail) in parsed.into_iter().flat_map(|parsed| parsed.failures) {
        if found.iter().all(|(known, _)| known.0 != id) {
            found.push((TestId(id), detail));
        }
    }
    let tests_vouch = narrowed && passed.is_some_and(|passed| passed > 0);
    if found.is_empty() && outcome.ending != Ending::Exited(0) && !tests_vouch {
        found.push((TestId::whole_command(), output.clone()));
    }
    let failures = found.into_iter().map(|(id, detail)| {
        let frames = locator.frames(&detail);
        Failure { obstacle: obstacles::find(&id, &detail, &frames, outcome.ending), frames, id, detail }
    });
    Report { passed, narrowed, failures: failures.collect(), outcome: Outcome { output, ..outcome } }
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
