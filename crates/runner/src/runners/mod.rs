//! What is known about each test runner, with one file for each.
//!
//! To add a runner, implement [`Runner`] in a new file and name it in `RUNNERS`.

mod cargo;
mod cmake;
pub mod go;
mod interface;
mod java;
mod jest;
mod junit_reports;
pub mod make;
mod mocha;
pub mod node;
mod output;
pub mod package_script;
pub mod pytest;
pub mod python_project;
pub mod selection;
pub mod unittest;
mod vitest;

use lazy_regex::regex;

use crate::folder::ProjectFolder;
use crate::junit::TestCase;
pub use interface::{CommandLine, FinishedRun, Runner, TestCommand};
pub use output::{ParsedFailure, ParsedOutput};

/// Every runner. Where several recognise a command or apply to a folder, the earlier one is preferred.
const RUNNERS: &[&dyn Runner] = &[
    &pytest::Pytest,
    &unittest::Unittest,
    &node::Node,
    &mocha::Mocha,
    &jest::Jest,
    &vitest::Vitest,
    &package_script::PackageScript,
    &cargo::Cargo,
    &go::GoTest,
    &python_project::PythonProject,
    &make::Make,
    &cmake::CMake,
    &java::Maven,
    &java::Gradle,
    &junit_reports::JunitReports,
];

/// The test command of each runner that `folder` is set up for.
pub fn detect(folder: &ProjectFolder) -> Vec<TestCommand> {
    RUNNERS.iter().filter_map(|runner| runner.detect(folder)).collect()
}

/// The runner that `line` starts. Returns `None` for a compound command, to which arguments cannot safely be appended.
pub fn recognise(line: &str) -> Option<&'static dyn Runner> {
    let command = CommandLine::new(line)?;
    RUNNERS.iter().copied().find(|runner| runner.recognises(&command))
}

/// What all runners together find in `output`. One command may have run several of them.
pub fn parse(output: &str) -> ParsedOutput {
    let nothing_ran = ParsedOutput { passed: found_no_tests(output).then_some(0), failures: Vec::new() };
    RUNNERS.iter().filter_map(|runner| runner.parse(output)).fold(nothing_ran, ParsedOutput::merge)
}

/// The cases in all the structured reports that `run` has left behind.
pub fn reported_cases(run: &FinishedRun) -> Vec<TestCase> {
    RUNNERS.iter().flat_map(|runner| runner.reported_cases(run)).collect()
}

/// Whether `output` has the message that Jest, Vitest or Go prints instead of a summary when there are no tests.
fn found_no_tests(output: &str) -> bool {
    regex!(r"(?m)^No (?:tests|test files) found, exiting|\A(?:\? .*\[no test files\]\n)+\z").is_match(output)
}
