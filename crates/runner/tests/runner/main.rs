//! Real test frameworks, run in the real sandbox.
#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a helper that cannot do its job should fail its test")]

mod detection;
mod runners;
#[path = "../../../workspace/tests/workspace/support.rs"]
pub mod support;

use std::path::{Path, PathBuf};

/// The path of something that `scripts/install-tools test` installed.
pub fn tool(name: &str) -> PathBuf {
    let tool = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/test-tools").join(name);
    tool.canonicalize().expect("run `make test`, which installs the test tools")
}
