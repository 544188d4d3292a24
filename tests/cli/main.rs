//! The real binary, with real inference by SmolLM2-135M. The first run downloads that model.
#![cfg(all(unix, feature = "engine"))]
#![allow(clippy::unwrap_used, reason = "a helper that cannot do its job should fail its test")]

mod bad_input;
mod engine;
mod fix;
mod hub;
mod interruption;
mod models;
mod questions;
mod support;
mod terminal;
