//! Answers the requests for a chat model, by handing each to the module for its kind.

use kinglet_model::{ChatRequest, ModelError, Sampling, Thinking};

use super::cache::KvCache;
use super::disk_cache::{DiskCache, PromptParts};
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
    let plan = weights.plan_cache(settings);
    let (context, mut info) = weights.chat_context(settings, &plan)?;
    info.calls_tools = prompter.format.calls.is_some();
    let mut cache = KvCache::new(context, &info);
    let disk_cache = DiskCache::new(settings, &info, plan.cache_type);
    respond(&WorkerResponse::Loaded(info));

    while let Ok((request, cancel)) = requests.recv_timeout(settings.unload_after) {
        let on_event = &mut |event| respond(&WorkerResponse::Event(event));
        // What goes wrong here goes wrong again in the request, which reports it.
        let _ = disk_cache.prepare_fixed_prompt(&mut cache, &prompter, prompt_parts(&request), &cancel, on_event);
        let result = match request {
            WorkerRequest::Chat(request) => {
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

/// Returns what the model has to read in order to answer `request`, if a saved cache could serve for that.
fn prompt_parts(request: &WorkerRequest) -> PromptParts<'_> {
    match request {
        // Some templates say in their first lines whether the model is to think, and caches are saved for when it is not.
        WorkerRequest::Chat(ChatRequest { thinking: Thinking::Budget(_), .. }) => PromptParts::default(),
        WorkerRequest::Chat(request) | WorkerRequest::Sample(Sampling { request, .. }) => {
            PromptParts { messages: &request.messages, tools: &request.tools }
        }
        WorkerRequest::Score(passage) | WorkerRequest::Branch(passage, _) => {
            PromptParts { messages: &passage.messages, tools: &[] }
        }
        WorkerRequest::Count(_) | WorkerRequest::Embed(_) | WorkerRequest::Cancel => PromptParts::default(),
    }
}
