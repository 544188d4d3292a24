//! What the full screen needs to know when it opens.

use kinglet_base::Cancel;
use std::path::PathBuf;
use std::sync::Arc;

/// Lists the files that `@` can complete. It runs on a thread of its own, so it may be slow.
pub type FileLister = Arc<dyn Fn() -> Vec<String> + Send + Sync>;

/// The arguments with which the full screen is opened.
pub struct ScreenSetup {
    /// The user's working directory, from which the paths that they type start.
    pub directory: PathBuf,
    /// Lists the files under `directory`.
    pub list_files: FileLister,
    /// The inputs of earlier runs, oldest first.
    pub history: Vec<String>,
    /// Cancels the work that core does before the first input.
    pub cancel: Cancel,
}
