//! The ways in which talking to a server can fail.

use kinglet_base::http::root_cause;

/// A failure to start or use a server. Each message is worded to follow the server's name.
#[derive(Debug, thiserror::Error)]
pub enum McpError {
    /// The server could not be started or connected to, for the reason given.
    #[error("did not start ({0}); check its command or address")]
    NotStarted(String),
    /// The server gave no answer within this many seconds.
    #[error("did not answer in {0} s; the setting mcp.seconds allows more")]
    Silent(u64),
    /// The connection broke. The text is the end of the server's log, or else the cause that the client saw.
    #[error("stopped ({0}); the next call starts it again")]
    Stopped(String),
    /// The server answered with this error message, and is still running.
    #[error("refused that: {0}")]
    Refused(String),
    /// The wait for the server was cancelled.
    #[error("was interrupted")]
    Cancelled,
}

impl McpError {
    /// Reports that the server did not start, because of what lies at the root of `error`.
    pub(crate) fn failed_to_start(error: &dyn std::error::Error) -> Self {
        Self::NotStarted(root_cause(error))
    }
}
