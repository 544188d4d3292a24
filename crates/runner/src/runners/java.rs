//! Maven and Gradle. Their output is not read, since both write JUnit XML that names every test.

use super::{Runner, TestCommand};
use crate::folder::ProjectFolder;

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
