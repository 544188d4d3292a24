//! The workspace against real files, processes, sandboxes and test frameworks.
#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a helper that cannot do its job should fail its test")]

mod journal;
#[cfg(target_os = "linux")]
mod sandbox;
mod shell;
mod support;
mod trial;
