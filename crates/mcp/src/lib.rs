//! A blocking client for the Model Context Protocol, over stdio and streamable HTTP, in both its generations.
//!
//! Invariant: every wait has a limit and watches for cancellation. A server that Kinglet started ends with its client.

mod client;
mod definition;

pub use client::{Client, Reply, Tool};
pub use definition::Definition;

/// Each reads on from the server's name.
#[derive(Debug, thiserror::Error)]
pub enum McpError {
    #[error("did not start ({0}); check its command or address")]
    NotStarted(String),
    #[error("did not answer in {0} s; the setting mcp.seconds allows more")]
    Silent(u64),
    #[error("stopped ({0}); the next call starts it again")]
    Stopped(String),
    /// It is still running.
    #[error("refused that: {0}")]
    Refused(String),
    #[error("was interrupted")]
    Cancelled,
}
