//! `go test`, for Go.

use lazy_regex::regex;

use super::output::sections;
use super::{CommandLine, ParsedFailure, ParsedOutput, Runner, TestCommand, selection};
use crate::TestId;
use crate::folder::ProjectFolder;

pub struct GoTest;

impl Runner for GoTest {
    fn detect(&self, folder: &ProjectFolder) -> Option<TestCommand> {
        let is_go = folder.has_any(&["go.mod", "go.work"]);
        is_go.then(|| TestCommand::new(format!("go test {}", packages(folder)), &["go"]))
    }

    fn recognises(&self, command: &CommandLine) -> bool {
        command.has("go") && command.has("test")
    }

    fn select(&self, tests: &[TestId]) -> Option<Vec<String>> {
        let names = selection::name_pattern(tests)?;
        Some(vec!["-run".to_owned(), format!("^({names})$")])
    }

    fn parse(&self, output: &str) -> Option<ParsedOutput> {
        let package_result = regex!(r"(?m)^(?:ok|FAIL) +\S+ +(?:[\d.]+s|\(cached\)|\[\w+ failed\])");
        if !package_result.is_match(output) {
            return None;
        }
        let failed = sections(output, regex!(r"(?m)^--- FAIL: (\S+) .*$"), regex!(r"(?m)^(?:FAIL|=== RUN|--- PASS)"));
        let mut failures: Vec<_> = failed.iter().map(|test| ParsedFailure::new(&test.heading[1], test.body)).collect();
        if regex!(r"(?m)^(?:FAIL +\S+ +\[\w+ failed\]|fatal error: )").is_match(output) {
            failures.push(ParsedFailure::of_whole_command(output));
        }
        // Only `go test -v` names the tests that pass.
        Some(ParsedOutput { passed: None, failures })
    }
}

/// The patterns for all packages in `folder`. In a workspace, `./...` matches none of those in its modules.
pub fn packages(folder: &ProjectFolder) -> String {
    let workspace = folder.text("go.work");
    let modules = regex!(r"(?m)^\s*(?:use\s+)?(\.(?:/[-\w./]+)?)\s*(?://.*)?$").captures_iter(&workspace);
    let patterns: Vec<_> = modules.map(|module| format!("{}/...", module[1].trim_end_matches('/'))).collect();
    if patterns.is_empty() { "./...".to_owned() } else { patterns.join(" ") }
}
