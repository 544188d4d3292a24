//! The `test` script in a `package.json`. Its output is read by whichever runner it starts.

use super::{Runner, TestCommand};
use crate::folder::ProjectFolder;

const EXTENSIONS: &[&str] = &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];

/// Packages that run one at a time get no prefix on their lines, which would hide their results.
const PNPM_WORKSPACE: &str = "pnpm -r --no-bail --workspace-concurrency=1 test";

pub struct PackageScript;

impl Runner for PackageScript {
    fn detect(&self, folder: &ProjectFolder) -> Option<TestCommand> {
        if folder.has_script("test") {
            return Some(TestCommand::new(command(folder), EXTENSIONS));
        }
        folder.has("pnpm-workspace.yaml").then(|| TestCommand::new(PNPM_WORKSPACE, EXTENSIONS))
    }
}

/// The command that runs the script with the package manager of `folder`.
pub fn command(folder: &ProjectFolder) -> String {
    format!("{} test", folder.package_manager())
}
