//! What the full screen needs to know when it opens.

use kinglet_base::Cancel;
use kinglet_protocol::Catalogue;
use std::path::PathBuf;
use std::sync::Arc;

use crate::clipboard::ImageStore;

/// Lists the files that `@` can complete. It runs on a thread of its own, so it may be slow.
pub type FileLister = Arc<dyn Fn() -> Vec<String> + Send + Sync>;

/// The arguments with which the full screen is opened.
pub struct ScreenSetup {
    /// The user's working directory, from which the paths that they type start.
    pub directory: PathBuf,
    /// Lists the files under `directory`.
    pub list_files: FileLister,
    /// Knows the commands, and completes them and their arguments.
    pub catalogue: &'static dyn Catalogue,
    /// Keeps an image that the user pastes, so that a message can mention its file.
    pub store_image: ImageStore,
    /// The inputs of earlier runs, oldest first.
    pub history: Vec<String>,
    /// Cancels the work that the backend does before the first input.
    pub cancel: Cancel,
}
