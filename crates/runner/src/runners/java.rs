//! Maven and Gradle. Their output is not read, since both write JUnit XML that names every test.

use lazy_regex::regex;
use std::path::Path;
use std::time::SystemTime;

use super::{FinishedRun, Runner, TestCommand};
use crate::folder::ProjectFolder;
use crate::junit::{self, TestCase};

/// Reports are searched for this many levels down, which reaches `module/module/build/test-results/test/TEST-a.xml`.
const DEEPEST_REPORT: usize = 7;

pub struct Maven;

impl Runner for Maven {
    fn detect(&self, folder: &ProjectFolder) -> Option<TestCommand> {
        folder.has("pom.xml").then(|| TestCommand::new("mvn -q test", &["java"]))
    }
}

pub struct Gradle;

impl Runner for Gradle {
    fn detect(&self, folder: &ProjectFolder) -> Option<TestCommand> {
        let has_build = folder.has_any(&["build.gradle", "build.gradle.kts"]);
        has_build.then(|| TestCommand::new(format!("{} test", gradle_program(folder)), &["java", "kt"]))
    }
}

/// Reads the reports of both Maven and Gradle. If each runner read them itself, a command that mentions both tools
/// would count every failure twice.
pub struct JavaReports;

impl Runner for JavaReports {
    fn reported_cases(&self, run: &FinishedRun) -> Vec<TestCase> {
        if !regex!(r"\b(?:mvn|gradle)w?\b").is_match(run.command) {
            return Vec::new();
        }
        let walker = ignore::WalkBuilder::new(run.directory)
            .standard_filters(false)
            .hidden(true)
            .max_depth(Some(DEEPEST_REPORT))
            .build();
        let files = walker.flatten().map(ignore::DirEntry::into_path);
        files.filter(|file| is_report_since(file, run.started)).flat_map(|file| junit::read(&file)).collect()
    }
}

/// The path to Gradle's wrapper, which a build has only in its top folder, or else the installed `gradle`.
fn gradle_program(folder: &ProjectFolder) -> String {
    let levels_up = folder.ancestors().iter().position(|ancestor| ancestor.has("gradlew"));
    let program = match levels_up {
        None => "gradle".to_owned(),
        Some(0) => "./gradlew".to_owned(),
        Some(levels) => format!("{}gradlew", "../".repeat(levels)),
    };
    program.replace('/', std::path::MAIN_SEPARATOR_STR)
}

/// Whether `file` is a report that was written at or after `started`.
fn is_report_since(file: &Path, started: SystemTime) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with("TEST-")
        && name.ends_with(".xml")
        && file.metadata().and_then(|metadata| metadata.modified()).is_ok_and(|modified| modified >= started)
}
