//! Cancellation. Kinglet handles one input at a time, and every blocking operation watches that input's token.

pub use tokio_util::sync::CancellationToken as Cancel;

/// The error of a wait that its [`Cancel`] token ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("cancelled")]
pub struct Cancelled;
