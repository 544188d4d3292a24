//! The engine's child process: loads one model and answers requests until it is idle or orphaned.

mod branch;
mod cache;
mod draft;
mod embed;
mod fixed;
mod generate;
mod llama;
mod prompt;
mod sample;
mod score;
mod stream;

use kinglet_model::{Cancel, ModelError, Sampling};
use std::io::{self, BufRead};
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use crate::wire::{self, Load, Request, Response};
use cache::Cache;
use prompt::Prompter;

pub fn serve() -> ExitCode {
    let mut line = String::new();
    let load = io::stdin().read_line(&mut line).ok().and_then(|_| serde_json::from_str(&line).ok());
    let Some(load) = load else { return ExitCode::FAILURE };
    match answer_requests(&load, &listen()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            respond(&Response::Failed(error));
            ExitCode::FAILURE
        }
    }
}

/// Reads requests on a thread of its own, so that a cancellation or the parent's death is seen
/// in the middle of a request.
fn listen() -> Receiver<(Request, Cancel)> {
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        let mut latest = Cancel::new();
        for line in io::stdin().lock().lines().map_while(Result::ok) {
            match serde_json::from_str(&line) {
                Ok(Request::Cancel) => latest.cancel(),
                Ok(request) => {
                    latest = Cancel::new();
                    let _ = sender.send((request, latest.clone()));
                }
                Err(error) => respond(&Response::Failed(ModelError::crashed(error))),
            }
        }
        std::process::exit(0)
    });
    requests
}

fn respond(response: &Response) {
    // If the parent is gone, the listening thread is about to end the process.
    let _ = wire::send(&mut io::stdout().lock(), response);
}

fn answer_requests(load: &Load, requests: &Receiver<(Request, Cancel)>) -> Result<(), ModelError> {
    let weights = llama::Weights::load(load)?;
    match (load.embeds, weights.pools()) {
        (true, true) => return embed::serve(&weights, load, requests),
        (false, false) => {}
        (true, false) => return Err(embed::wrong_kind(load, "is no embedding model")),
        (false, true) => return Err(embed::wrong_kind(load, "is an embedding model, which cannot chat")),
    }
    let (context, info) = weights.context(load)?;
    let prompter = Prompter::new(&weights.model)?;
    let mut cache = Cache::new(context, &info);
    let shelf = fixed::Shelf::new(load, &info);
    respond(&Response::Loaded(info));

    while let Ok((request, cancel)) = requests.recv_timeout(load.unload_after) {
        let messages = match &request {
            Request::Chat(chat) | Request::Sample(Sampling { request: chat, .. }) => &chat.messages[..],
            Request::Score(passage) | Request::Branch(passage, _) => &passage.messages,
            Request::Count(_) | Request::Embed(_) | Request::Cancel => &[],
        };
        // What goes wrong here goes wrong again in the request, which reports it.
        let _ = shelf.bring(&mut cache, &prompter, messages, &cancel);
        let response = match request {
            Request::Sample(sampling) => {
                sample::sample(&mut cache, &prompter, &sampling, &cancel).map(Response::Sampled)
            }
            Request::Chat(request) => {
                let on_event = &mut |event| respond(&Response::Event(event));
                generate::reply(&mut cache, &prompter, &request, &cancel, on_event).map(Response::Replied)
            }
            Request::Count(request) => prompter.request(&request).map(|tokens| Response::Counted(tokens.len())),
            Request::Score(passage) => score::score(&mut cache, &prompter, &passage, &cancel).map(Response::Scored),
            Request::Branch(passage, forks) => {
                branch::branch(&mut cache, &prompter, &passage, &forks, &cancel).map(Response::Branched)
            }
            Request::Embed(_) => Err(embed::wrong_kind(load, "is no embedding model")),
            Request::Cancel => continue,
        };
        respond(&response.unwrap_or_else(Response::Failed));
    }
    Ok(())
}
