//! A blocking client for the Model Context Protocol, over stdio and streamable HTTP, in both its generations.
//!
//! Invariants: every wait has a timeout and watches for cancellation. A server that Kinglet started ends with its
//! client.

mod client;
mod definition;
mod error;
mod process;
mod tool;
mod transport;

pub use client::Client;
pub use definition::ServerDefinition;
pub use error::McpError;
pub use tool::{ServerReply, ServerTool};
