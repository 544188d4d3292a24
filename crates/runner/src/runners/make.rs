//! A Makefile's `test` target. Its output is read by whichever runner it starts.

use super::{Runner, TestCommand};
use crate::folder::ProjectFolder;

pub const COMMAND: &str = "make test";

pub struct Make;

impl Runner for Make {
    fn detect(&self, folder: &ProjectFolder) -> Option<TestCommand> {
        let has_target = folder.text("Makefile").lines().any(|line| line.starts_with("test:"));
        has_target.then(|| TestCommand::new(COMMAND, &["c", "h", "cc", "cpp", "hpp"]))
    }
}
