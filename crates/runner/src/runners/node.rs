//! Node's built-in test runner, with its TAP and `spec` reporters, and borp, an npm package that wraps it.

use kinglet_base::quote;
use lazy_regex::regex;

use super::output::{OutputSection, sections, sum_counts};
use super::{CommandLine, ParsedFailure, ParsedOutput, Runner, selection};
use crate::TestId;

pub struct Node;

impl Runner for Node {
    fn recognises(&self, command: &CommandLine) -> bool {
        command.has("--test") && (command.has("node") || command.has("tsx"))
    }

    /// Selects whole files, since a name pattern would have to match every enclosing test too.
    fn select(&self, tests: &[TestId]) -> Option<Vec<String>> {
        selection::files(tests)
    }

    fn parse(&self, output: &str) -> Option<ParsedOutput> {
        [parse_tap(output), parse_spec(output)].into_iter().flatten().reduce(ParsedOutput::merge)
    }

    fn is_lightweight(&self) -> bool {
        true
    }

    fn exact_command(&self, line: &str, tests: &[TestId]) -> Option<String> {
        if tests.is_empty() {
            return None;
        }
        let names = selection::name_pattern(tests)?;
        let option = format!("--test --test-name-pattern {}", quote(&format!("^({names})$")));
        Some(selection::append_to(&line.replacen("--test", &option, 1), &selection::arguments(self, tests)))
    }
}

/// Replaces a bare `borp` command with `node --test`, if all of `tests` are in plain JavaScript files.
///
/// borp cannot run just the selected files, because it adds those in its configuration. `--test-force-exit` makes Node
/// exit, as borp would, when a failed test leaves a server open.
pub fn without_borp<'l>(line: &'l str, tests: &[TestId]) -> &'l str {
    let is_plain = !tests.is_empty() && tests.iter().all(|test| test.file().is_some_and(|file| file.ends_with("js")));
    if line == "borp" && is_plain { "node --test --test-force-exit" } else { line }
}

/// The command that runs the one file in `arguments` by itself, if `line` is Node's runner without options.
///
/// `node --test` starts a child process for each file, so running the file directly is twice as fast.
pub fn without_test_runner(line: &str, arguments: &[String]) -> Option<String> {
    let paths = line.strip_prefix("node --test")?;
    let has_options = paths.starts_with('-') || paths.contains(" -");
    (!has_options && arguments.len() == 1).then(|| selection::append_to("node", arguments))
}

fn parse_tap(output: &str) -> Option<ParsedOutput> {
    let passed = regex!(r"(?m)^# pass +(\d+)$");
    if !passed.is_match(output) {
        return None;
    }
    let heading = regex!(r"(?m)^ *(not )?ok \d+ (?:- )?(.*)$");
    let results = sections(output, heading, regex!(r"(?m)^ *(?:\.\.\.$|# |1\.\.)"));
    let failures = results.iter().filter_map(|result| tap_failure(output, result)).collect();
    Some(ParsedOutput { passed: Some(sum_counts(output, passed)), failures })
}

/// Parses one TAP `result` in `output`. Returns `None` if the test passed, is marked TODO, or failed only because its
/// subtests did.
fn tap_failure(output: &str, result: &OutputSection) -> Option<ParsedFailure> {
    let has_failed = result.heading.get(1).is_some();
    let title = &result.heading[2];
    if !has_failed || result.body.contains("'subtestsFailed'") || title.contains(" # TODO") {
        return None;
    }
    let location = regex!(r"(?m)^ *location: '(.+):\d+:\d+'$").captures(result.body);
    let file = location.as_ref().map(|location| &location[1]);
    let id = test_id(file, &title.replace("\\#", "#"));
    // The output of a test file that crashed appears as TAP comments just before its result.
    let printed = trailing_comments(&output[..result.heading.get_match().start()]);
    // The test's own location is the outermost frame, but is printed first, so it is moved to the end.
    let location_line = location.map_or("", |location| location.get_match().as_str());
    let rest = result.body.replacen(location_line, "", 1);
    Some(ParsedFailure::new(id, format!("{printed}{rest}{location_line}")))
}

/// The TAP comments with which `text` ends, without their markers.
fn trailing_comments(text: &str) -> String {
    let comments = text.lines().rev().take_while(|line| line.starts_with('#'));
    let mut lines: Vec<_> = comments.map(|line| line.trim_start_matches("# ")).collect();
    lines.reverse();
    lines.join("\n")
}

fn parse_spec(output: &str) -> Option<ParsedOutput> {
    let passed = regex!(r"(?m)^ℹ pass (\d+)$");
    if !passed.is_match(output) {
        return None;
    }
    let (progress, listed) = output.split_once("✖ failing tests:").unwrap_or_default();
    let heading = regex!(r"(?m)^test at (.+):\d+:\d+\n✖ (.+?)(?: \([\d.]+ms\))?$");
    let mut failures = Vec::new();
    for test in sections(listed, heading, regex!(r"(?m)^npm ")) {
        let file = &test.heading[1];
        let id = test_id(Some(file), &test.heading[2]);
        // When a whole file fails, the cause is in the progress output above the list of failures.
        let printed = if id == file { progress } else { "" };
        failures.push(ParsedFailure::new(id, format!("{printed}{}", test.body)));
    }
    Some(ParsedOutput { passed: Some(sum_counts(output, passed)), failures })
}

/// Builds a `file::name` id. Node reports a failure outside any test as a test named after the file, and the id is then
/// just the file.
fn test_id(file: Option<&str>, name: &str) -> String {
    match file {
        Some(file) if name.ends_with(file) => file.to_owned(),
        Some(file) => format!("{file}::{name}"),
        None => name.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn command_for(ids: &[&str]) -> &'static str {
        let tests: Vec<_> = ids.iter().map(|&id| TestId(id.to_owned())).collect();
        without_borp("borp", &tests)
    }

    #[test]
    fn borp_is_passed_over_only_for_named_files_that_need_no_compiler() {
        assert!(Node.recognises(&CommandLine::new(command_for(&["t/a.mjs::one"])).unwrap()));
        assert_eq!(command_for(&[]), "borp");
        assert_eq!(command_for(&["t/a.js", "t/b.ts::one"]), "borp");
    }
}
