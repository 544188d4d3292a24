//! CMake with CTest. The output is not read, since CTest writes JUnit XML that names every test.

use super::{Runner, TestCommand};
use crate::folder::ProjectFolder;

/// A build folder of the user's own is tied to the project's real path, so the copy cannot use it.
const COMMAND: &str = "cmake -S . -B \"$TMPDIR/cmake\" --log-level=ERROR && cmake --build \"$TMPDIR/cmake\" \
    && ctest --test-dir \"$TMPDIR/cmake\" --output-on-failure --output-junit junit.xml";

pub struct CMake;

impl Runner for CMake {
    fn detect(&self, folder: &ProjectFolder) -> Option<TestCommand> {
        let text = folder.text("CMakeLists.txt").to_lowercase();
        let has_tests = text.contains("enable_testing") || text.contains("include(ctest)");
        (has_tests && text.contains("project(")).then(|| TestCommand::new(COMMAND, &["c", "h", "cc", "cpp", "hpp"]))
    }
}
