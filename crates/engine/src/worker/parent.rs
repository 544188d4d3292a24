//! The worker's pipes to its parent.
//!
//! Invariant: the process exits as soon as its standard input closes, so it never outlives the parent.

use kinglet_base::Cancel;
use kinglet_model::ModelError;
use std::io::{self, BufRead};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use crate::wire::{self, WorkerRequest, WorkerResponse, WorkerSettings};

/// The requests that wait for an answer, each with the token that cancels it.
pub type RequestQueue = Receiver<(WorkerRequest, Cancel)>;

/// Reads the parent's first message. Returns `None` if it is missing or malformed.
pub fn read_settings() -> Option<WorkerSettings> {
    let mut line = String::new();
    io::stdin().read_line(&mut line).ok()?;
    serde_json::from_str(&line).ok()
}

/// Reads requests on a thread of its own, so that a cancellation or the parent's death is seen in the middle of a
/// request.
pub fn listen() -> RequestQueue {
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        let mut cancel_latest = Cancel::new();
        for line in io::stdin().lock().lines().map_while(Result::ok) {
            match serde_json::from_str(&line) {
                Ok(WorkerRequest::Cancel) => cancel_latest.cancel(),
                Ok(request) => {
                    cancel_latest = Cancel::new();
                    let _ = sender.send((request, cancel_latest.clone()));
                }
                Err(error) => respond(&WorkerResponse::Failed(ModelError::crashed(error))),
            }
        }
        std::process::exit(0)
    });
    requests
}

pub fn respond(response: &WorkerResponse) {
    // If the parent is gone, the listening thread is about to end the process.
    let _ = wire::send(&mut io::stdout().lock(), response);
}
