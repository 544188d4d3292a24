//! The `test` script in a `package.json`. Its output is read by whichever runner it starts.

use super::{Runner, TestCommand};
use crate::folder::ProjectFolder;

const EXTENSIONS: &[&str] = &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];

pub struct PackageScript;

impl Runner for PackageScript {
    fn detect(&self, folder: &ProjectFolder) -> Option<TestCommand> {
        folder.has_script("test").then(|| TestCommand::new(command(folder), EXTENSIONS))
    }
}

/// The command that runs the script with the package manager of `folder`.
pub fn command(folder: &ProjectFolder) -> String {
    format!("{} test", folder.package_manager())
}
