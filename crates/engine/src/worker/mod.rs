//! The engine's child process, which loads one model and answers requests until it is idle or its parent is gone.

mod branch;
mod cache;
mod chat;
mod chat_format;
mod decoder;
mod disk_cache;
mod distribution;
mod draft;
mod embed;
mod errors;
mod generate;
mod grammar;
mod healing;
mod llama;
mod parent;
mod prompt;
mod sample;
mod sampler;
mod score;
mod stream;
mod template;
mod vocabulary;

use kinglet_model::ModelError;
use std::process::ExitCode;

use crate::wire::{WorkerResponse, WorkerSettings};
use llama::Weights;
use parent::RequestQueue;

/// Runs this process as the engine's worker, which takes requests on standard input and answers on standard output.
///
/// It returns once no request has come for a while, or if the model cannot be loaded. When standard input closes, it
/// ends the process.
pub fn serve() -> ExitCode {
    let Some(settings) = parent::read_settings() else { return ExitCode::FAILURE };
    let requests = parent::listen();
    match load_and_serve(&settings, &requests) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            parent::respond(&WorkerResponse::Failed(error));
            ExitCode::FAILURE
        }
    }
}

fn load_and_serve(settings: &WorkerSettings, requests: &RequestQueue) -> Result<(), ModelError> {
    let weights = Weights::load(settings)?;
    if settings.embeds { embed::serve(&weights, settings, requests) } else { chat::serve(&weights, settings, requests) }
}
