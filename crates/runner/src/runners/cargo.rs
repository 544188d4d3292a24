//! `cargo test`, for Rust.

use kinglet_base::ProjectPath;
use lazy_regex::regex;

use super::output::{sections, sum_counts};
use super::{CommandLine, ParsedFailure, ParsedOutput, Runner, TestCommand, selection};
use crate::folder::ProjectFolder;
use crate::{Failure, TestId};

/// A command made only of these words does not select a Cargo target.
const WORDS_WITHOUT_TARGET: [&str; 5] = ["cargo", "test", "--no-fail-fast", "--offline", "-q"];

pub struct Cargo;

impl Runner for Cargo {
    fn detect(&self, folder: &ProjectFolder) -> Option<TestCommand> {
        folder.has("Cargo.toml").then(|| TestCommand::new("cargo test --no-fail-fast", &["rs"]))
    }

    fn recognises(&self, command: &CommandLine) -> bool {
        command.has("cargo") && command.has("test") && !command.has("--") && !command.has("--doc")
    }

    fn select(&self, tests: &[TestId]) -> Option<Vec<String>> {
        let has_documentation_test = tests.iter().any(|test| test.0.contains([' ', '/']));
        if has_documentation_test {
            return None;
        }
        let mut arguments = vec!["--tests".to_owned(), "--".to_owned()];
        arguments.extend(selection::ids(tests));
        Some(arguments)
    }

    fn parse(&self, output: &str) -> Option<ParsedOutput> {
        let passed = regex!(r"(?m)^test result: \w+\. (\d+) passed");
        if !passed.is_match(output) {
            return None;
        }
        let mut failures = listed_failures(output);
        if regex!(r"process didn't exit successfully: .*\(signal").is_match(output) {
            failures.push(ParsedFailure::of_whole_command(output));
        }
        Some(ParsedOutput { passed: Some(sum_counts(output, passed)), failures })
    }

    /// Reads the target from the "to rerun pass" hint that Cargo prints after each failing test binary.
    fn target_of(&self, failure: &Failure, output: &str, _folder: &ProjectPath) -> Option<Vec<String>> {
        let test = &failure.id;
        let listed = output.find(&format!("\n    {test}\n"))?;
        let hint = regex!(r"(?m)^error: test failed, to rerun pass `(.+)`$").captures(&output[listed..])?;
        Some(hint[1].split(' ').map(str::to_owned).collect())
    }

    /// Replaces the first argument, `--tests`, with `target`, unless the command may already select a target.
    fn confine(&self, line: &str, arguments: Vec<String>, target: &[String]) -> Vec<String> {
        let names_no_target = line.split_whitespace().all(|word| WORDS_WITHOUT_TARGET.contains(&word));
        if names_no_target { target.iter().cloned().chain(arguments.into_iter().skip(1)).collect() } else { arguments }
    }
}

/// The tests in the list of failures that ends each test program's output, with what each of them printed.
fn listed_failures(output: &str) -> Vec<ParsedFailure> {
    let printed = sections(output, regex!(r"(?m)^---- (.+) stdout ----$"), regex!(r"(?m)^failures:$"));
    let mut failures = Vec::new();
    for list in regex!(r"(?m)^failures:\n((?:    .+\n)+)").captures_iter(output) {
        for name in list[1].lines().map(str::trim) {
            let section = printed.iter().find(|section| &section.heading[1] == name);
            // Drop a doctest's line number from its id, because any edit above the test would change it.
            let id = regex!(r" \(line \d+\)$").replace(name, "");
            failures.push(ParsedFailure::new(id, section.map_or("", |section| section.body)));
        }
    }
    failures
}
