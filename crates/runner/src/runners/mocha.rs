//! Mocha, for JavaScript and TypeScript. Its ids are the titles of a test and its groups, without a file.

use kinglet_base::ProjectPath;
use lazy_regex::regex;

use super::output::{sections, sum_counts};
use super::{CommandLine, ParsedFailure, ParsedOutput, Runner, selection};
use crate::{Failure, TestId};

pub struct Mocha;

impl Runner for Mocha {
    fn recognises(&self, command: &CommandLine) -> bool {
        command.has("mocha") && !command.has("-g") && !command.has("--grep")
    }

    fn select(&self, tests: &[TestId]) -> Option<Vec<String>> {
        let names = selection::name_pattern(tests)?;
        Some(vec!["--grep".to_owned(), format!("(?:{names})")])
    }

    fn parse(&self, output: &str) -> Option<ParsedOutput> {
        let passed = regex!(r"(?m)^  (\d+) passing \(\d+\w+\)$");
        let listed = &output[passed.find(output)?.end()..];
        let heading = regex!(r"(?m)^  \d+\) ((?:.*\n {7})*.*):$");
        let failed = sections(listed, heading, regex!(r"(?m)^npm "));
        let failures = failed.iter().map(|test| ParsedFailure::new(test_id(&test.heading[1]), test.body)).collect();
        Some(ParsedOutput { passed: Some(sum_counts(output, passed)), failures })
    }

    fn is_lightweight(&self) -> bool {
        true
    }

    /// A test's file is the outermost test file in its stack trace.
    fn target_of(&self, failure: &Failure, _output: &str, folder: &ProjectPath) -> Option<Vec<String>> {
        let outermost = failure.frames.iter().rfind(|frame| frame.path.is_test())?;
        Some(vec![format!("./{}", outermost.path.within(folder)?)])
    }

    fn confine(&self, _line: &str, mut arguments: Vec<String>, target: &[String]) -> Vec<String> {
        arguments.extend_from_slice(target);
        arguments
    }
}

/// Makes an id of a failure's heading, which has each group's title and then the test's on a line of its own.
fn test_id(heading: &str) -> String {
    let mut titles: Vec<_> = heading.lines().map(str::trim).collect();
    let hook = regex!(r#"^"(?:before|after) \w+" hook"#);
    // A failed hook stands for the tests of its group.
    if heading.contains('\n') && titles.last().is_some_and(|title| hook.is_match(title)) {
        titles.pop();
    }
    titles.join("::")
}
