//! The interface to the models that Kinglet fetches and runs itself.
//!
//! The engine implements it. It is declared here so that the crates that use it build without C++.

use kinglet_base::Cancel;
use std::path::PathBuf;
use std::time::Duration;

use crate::{Embedder, Model, ModelError, Throughput};

/// The models on this machine and those that can be fetched.
///
/// A name is a catalogue name, a Hugging Face repository, a GGUF file or a folder.
pub trait ModelStore {
    /// Lists the catalogue, best first for the memory at hand, and then whatever else is installed.
    fn list(&self) -> Vec<Listing>;

    /// Describes one model. The hub is asked only about a repository that is neither installed nor in the catalogue.
    fn describe(&self, name: &str, cancel: &Cancel) -> Result<Listing, ModelError>;

    /// Downloads and installs a model, and reports how far it has come through `on_progress`.
    fn pull(&self, name: &str, cancel: &Cancel, on_progress: &mut dyn FnMut(PullProgress)) -> Result<(), ModelError>;

    /// Deletes a model or its unfinished download, and returns the bytes freed.
    fn remove(&self, name: &str) -> Result<u64, ModelError>;

    /// Begins to load a model and returns at once, so that other work can go on meanwhile.
    fn start_loading(&self, name: &str, options: &LoadOptions) -> Result<Loading, ModelError>;

    /// Returns an embedding model, which is loaded when it is first used.
    fn embedder(&self, name: &str, _options: &LoadOptions) -> Result<Box<dyn Embedder>, ModelError> {
        Err(ModelError::NotInstalled { name: name.to_owned() })
    }

    /// Returns at once the most that this machine's cores get through. It is `None` where a GPU does the work.
    fn rated_throughput(&self, _options: &LoadOptions) -> Option<Throughput> {
        None
    }

    /// Does as [`Self::rated_throughput`], but also times the memory. That takes a few tenths of a second, and gives
    /// less on a busy machine.
    fn measure_throughput(&self, _options: &LoadOptions) -> Option<Throughput> {
        None
    }
}

/// A function that waits for a model that is being loaded. Dropping it abandons the load.
pub type Loading = Box<dyn FnOnce(&Cancel) -> Result<Box<dyn Model>, ModelError>>;

/// What the store knows about one model, installed or not.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Listing {
    /// The name by which the model is pulled and loaded.
    pub name: String,
    /// The licence of the weights, which is known only for the catalogue's models.
    pub licence: Option<String>,
    /// How much has to be downloaded to install the model.
    pub download_bytes: u64,
    /// The size of the model's file once it is installed.
    pub file_bytes: u64,
    /// About how much memory the model takes once it is loaded.
    pub memory_bytes: u64,
    /// Whether the model is on this machine and ready to load.
    pub installed: bool,
    /// Whether `memory_bytes` are free now.
    pub fits: bool,
    /// Whether the model turns text into vectors, in which case it cannot chat.
    pub embeds: bool,
}

/// How the embedded engine is to run a model.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LoadOptions {
    /// The largest window wanted, in tokens. Less free memory gives a smaller one.
    pub window: usize,
    /// The number of threads to compute with. `None` takes one for each physical core.
    pub threads: Option<usize>,
    /// How long the model may stay idle before its memory is freed.
    pub unload_after: Duration,
    /// The folder in which fixed prompts are kept once they have been read.
    pub prompt_cache: Option<PathBuf>,
}

/// The part of installing a model that is under way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PullStage {
    /// A file is being fetched from the hub.
    Downloading,
    /// A file is being compared with its checksum.
    Checking,
    /// The weights are being converted to GGUF.
    Converting,
}

/// How far the installation of a model has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PullProgress {
    /// The stage that the byte counts refer to.
    pub stage: PullStage,
    /// The bytes that this stage has dealt with so far.
    pub done_bytes: u64,
    /// The bytes that this stage has to deal with in all.
    pub total_bytes: u64,
}
