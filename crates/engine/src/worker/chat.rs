//! Answers the requests for a chat model, by handing each to the module for its kind.

use kinglet_model::{Message, ModelError};

use super::cache::KvCache;
use super::disk_cache::DiskCache;
use super::errors::wrong_model_kind;
use super::llama::Weights;
use super::parent::{RequestQueue, respond};
use super::prompt::Prompter;
use super::{branch, generate, sample, score};
use crate::wire::{WorkerRequest, WorkerResponse, WorkerSettings};

/// Reports that the model is loaded, and answers requests until none has come for a while.
pub fn serve(weights: &Weights, settings: &WorkerSettings, requests: &RequestQueue) -> Result<(), ModelError> {
    if weights.is_embedding_model() {
        return Err(wrong_model_kind(settings, "is an embedding model, which cannot chat"));
    }
    let prompter = Prompter::new(&weights.model)?;
    let (context, mut info) = weights.chat_context(settings)?;
    info.calls_tools = prompter.format.calls.is_some();
    let mut cache = KvCache::new(context, &info);
    let disk_cache = DiskCache::new(settings, &info);
    respond(&WorkerResponse::Loaded(info));

    while let Ok((request, cancel)) = requests.recv_timeout(settings.unload_after) {
        // What goes wrong here goes wrong again in the request, which reports it.
        let _ = disk_cache.prepare_fixed_prompt(&mut cache, &prompter, messages_to_read(&request), &cancel);
        let result = match request {
            WorkerRequest::Chat(request) => {
                let on_event = &mut |event| respond(&WorkerResponse::Event(event));
                generate::reply(&mut cache, &prompter, &request, &cancel, on_event).map(WorkerResponse::Replied)
            }
            WorkerRequest::Count(request) => {
                prompter.prompt(&request).map(|prompt| WorkerResponse::Counted(prompt.tokens.len()))
            }
            WorkerRequest::Sample(sampling) => {
                sample::sample(&mut cache, &prompter, &sampling, &cancel).map(WorkerResponse::Sampled)
            }
            WorkerRequest::Score(passage) => {
                score::score(&mut cache, &prompter, &passage, &cancel).map(WorkerResponse::Scored)
            }
            WorkerRequest::Branch(passage, forks) => {
                branch::branch(&mut cache, &prompter, &passage, &forks, &cancel).map(WorkerResponse::Branched)
            }
            WorkerRequest::Embed(_) => Err(wrong_model_kind(settings, "is no embedding model")),
            WorkerRequest::Cancel => continue,
        };
        respond(&result.unwrap_or_else(WorkerResponse::Failed));
    }
    Ok(())
}

/// Returns the messages that the model has to read in order to answer `request`.
fn messages_to_read(request: &WorkerRequest) -> &[Message] {
    match request {
        WorkerRequest::Chat(chat) => &chat.messages,
        WorkerRequest::Sample(sampling) => &sampling.request.messages,
        WorkerRequest::Score(passage) | WorkerRequest::Branch(passage, _) => &passage.messages,
        WorkerRequest::Count(_) | WorkerRequest::Embed(_) | WorkerRequest::Cancel => &[],
    }
}
