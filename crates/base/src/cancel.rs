//! Stopping work early. One input runs at a time, with a token that every wait watches.

pub use tokio_util::sync::CancellationToken as Cancel;

/// The error of a wait that its [`Cancel`] token ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("cancelled")]
pub struct Cancelled;
