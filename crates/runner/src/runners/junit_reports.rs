//! Any runner that writes JUnit XML, such as Maven, Gradle, CTest or nextest.

use lazy_regex::regex_is_match;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{FinishedRun, Runner};
use crate::junit::{self, TestCase};

/// Reports are searched for this many levels down, which reaches `module/module/build/test-results/test/TEST-a.xml`.
const DEEPEST_REPORT: usize = 7;

pub struct JunitReports;

impl Runner for JunitReports {
    /// A runner whose output has been read names its tests differently there, so its report would count them twice.
    fn reported_cases(&self, run: &FinishedRun) -> Vec<TestCase> {
        let parsed = super::parse(run.output);
        if parsed.passed.is_some() || !parsed.failures.is_empty() {
            return Vec::new();
        }
        let files = [run.directory, run.temporary].into_iter().flat_map(files_below);
        files.filter(|file| is_report_since(file, run.started)).flat_map(|file| junit::read(&file)).collect()
    }
}

fn files_below(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let walker =
        ignore::WalkBuilder::new(folder).standard_filters(false).hidden(true).max_depth(Some(DEEPEST_REPORT)).build();
    walker.flatten().map(ignore::DirEntry::into_path)
}

/// Whether `file` is named like a report, and was written at or after `started`.
fn is_report_since(file: &Path, started: SystemTime) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    regex_is_match!(r"(?i)(?:^test|junit|report|result).*\.xml$", &name)
        && file.metadata().and_then(|metadata| metadata.modified()).is_ok_and(|modified| modified >= started)
}
