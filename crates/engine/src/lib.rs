//! The embedded engine: llama.cpp in a child process, and the store that its models come from.
//!
//! The child, called the worker, is this same binary started with [`WORKER_ARGUMENT`]. An abort inside llama.cpp or an
//! out-of-memory kill then costs one request, and unloading a model is a process exit.

mod client;
mod import;
mod instructions;
mod kernels;
mod launcher;
mod sizing;
mod split;
mod store;
mod throughput;
mod wire;
mod worker;

pub use launcher::{WORKER_ARGUMENT, WorkerLauncher};
pub use store::{HubSettings, LocalStore};
pub use throughput::memory_bandwidth;
pub use worker::serve;
