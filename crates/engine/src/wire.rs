//! What the parent and the worker say to each other, as one JSON value on each line.
//!
//! The parent sends the [`WorkerSettings`], then [`WorkerRequest`]s. Each gets exactly one closing [`WorkerResponse`],
//! which lets the parent match responses to requests by counting.

use kinglet_model::{
    Branch, ChatEvent, ChatRequest, Fork, ModelError, ModelInfo, Reply, Sample, Sampling, ScoredToken, ScoringInput,
};
use serde::{Deserialize, Serialize};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

/// The parent's first message, which says what model to load and how to run it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WorkerSettings {
    /// The model's name, as the user sees it.
    pub name: String,
    /// The model's GGUF file.
    pub path: PathBuf,
    /// The most tokens wanted in the context window.
    pub window: usize,
    pub threads: usize,
    /// The bytes of memory that were free when the worker was started.
    pub free_memory: u64,
    /// The worker exits when no request has come for this long.
    pub unload_after: Duration,
    /// The folder in which the KV caches of fixed prompts are kept.
    pub prompt_cache: Option<PathBuf>,
    /// Whether the model is loaded for embeddings, in which case the worker answers only [`WorkerRequest::Embed`].
    pub embeds: bool,
}

/// Something that the parent asks of the loaded model.
#[derive(Debug, Serialize, Deserialize)]
pub enum WorkerRequest {
    Chat(ChatRequest),
    /// Counts the tokens of the request's prompt, without running it.
    Count(ChatRequest),
    Sample(Sampling),
    Score(ScoringInput),
    Branch(ScoringInput, Vec<Fork>),
    Embed(Vec<String>),
    /// Stops the request before this one, and has no response of its own.
    Cancel,
}

impl WorkerRequest {
    /// Names the kind of request, for a trace.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Chat(_) => "chat",
            Self::Count(_) => "count",
            Self::Sample(_) => "sample",
            Self::Score(_) => "score",
            Self::Branch(..) => "branch",
            Self::Embed(_) => "embed",
            Self::Cancel => "cancel",
        }
    }
}

/// A message from the worker. Every kind but `Event` closes a request.
#[derive(Debug, Serialize, Deserialize)]
pub enum WorkerResponse {
    Event(ChatEvent),
    Loaded(ModelInfo),
    Replied(Reply),
    Counted(usize),
    Sampled(Vec<Sample>),
    Scored(Vec<ScoredToken>),
    Branched(Vec<Option<Branch>>),
    Embedded(Vec<Vec<f32>>),
    Failed(ModelError),
}

/// Writes `message` as one line, and flushes it.
pub fn send(pipe: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    pipe.write_all(&line)?;
    pipe.flush()
}
