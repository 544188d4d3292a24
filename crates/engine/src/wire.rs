//! What the engine's parent and child say to each other, one JSON value a line.
//!
//! The parent sends a [`Load`], then [`Request`]s. Each gets exactly one closing [`Response`].

use kinglet_model::{
    Branch, ChatEvent, ChatRequest, Fork, ModelError, ModelInfo, Passage, Reply, Sample, Sampling, ScoredToken,
};
use serde::{Deserialize, Serialize};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Load {
    pub name: String,
    pub path: PathBuf,
    pub window: usize,
    pub threads: usize,
    pub free_memory: u64,
    pub unload_after: Duration,
    pub prompt_cache: Option<PathBuf>,
    /// Then it answers only [`Request::Embed`].
    pub embeds: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    Chat(ChatRequest),
    Count(ChatRequest),
    Sample(Sampling),
    Score(Passage),
    Branch(Passage, Vec<Fork>),
    Embed(Vec<String>),
    /// Stops the request before it. Has no response of its own.
    Cancel,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Response {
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

pub fn send(to: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    to.write_all(&line)?;
    to.flush()
}
