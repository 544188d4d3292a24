//! The front end for editors: the Agent Client Protocol, on standard input and output.
//!
//! Invariant: the thread that reads the editor never waits for the backend. Each conversation has a thread of its own.

mod editor;
mod mode;
mod prompt;
mod server;
mod session;
mod setup;
mod transport;

pub use server::serve;
pub use setup::{BackendCallback, BackendOpener, OpenError, OpenedBackend, ServerSetup};
