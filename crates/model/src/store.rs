use std::time::Duration;

use crate::{Cancel, Embedder, Model, ModelError};

/// Models on this machine and those that can be fetched. A name is a catalogue name, a Hugging
/// Face repository, a GGUF file or a folder.
pub trait ModelStore {
    /// The catalogue, best first for the memory at hand, then whatever else is installed.
    fn list(&self) -> Vec<Listing>;

    /// Asks the hub only about a repository that is neither installed nor in the catalogue.
    fn describe(&self, name: &str, cancel: &Cancel) -> Result<Listing, ModelError>;

    fn pull(&self, name: &str, cancel: &Cancel, on_progress: &mut dyn FnMut(PullProgress)) -> Result<(), ModelError>;

    /// Deletes a model or its unfinished download, and returns the bytes freed.
    fn remove(&self, name: &str) -> Result<u64, ModelError>;

    /// Returns at once, so that other work can go on meanwhile.
    fn start_loading(&self, name: &str, options: &LoadOptions) -> Result<Loading, ModelError>;

    /// It is loaded when it is first used.
    fn embedder(&self, name: &str, _: &LoadOptions) -> Result<Box<dyn Embedder>, ModelError> {
        Err(ModelError::NotInstalled { name: name.to_owned() })
    }
}

/// Waits for a model that is being loaded. Dropping it abandons that.
pub type Loading = Box<dyn FnOnce(&Cancel) -> Result<Box<dyn Model>, ModelError>>;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Listing {
    pub name: String,
    /// Known for the catalogue's models only.
    pub licence: Option<String>,
    pub download_bytes: u64,
    pub memory_bytes: u64,
    pub installed: bool,
    /// Whether `memory_bytes` are free now.
    pub fits: bool,
    /// It turns text into vectors, and cannot chat.
    pub embeds: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LoadOptions {
    /// The most tokens wanted. Less free memory gives a smaller window.
    pub window: usize,
    /// `None` takes one for each physical core.
    pub threads: Option<usize>,
    pub unload_after: Duration,
    /// Where fixed prompts are kept once read.
    pub prompt_cache: Option<std::path::PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PullStage {
    Downloading,
    Checking,
    Converting,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PullProgress {
    pub stage: PullStage,
    pub done_bytes: u64,
    pub total_bytes: u64,
}
