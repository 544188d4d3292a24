//! What a search tells its caller as it works.

use std::time::Duration;

/// What a search is doing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RepairProgress {
    /// Candidates are being made for a suspect, or tried there.
    Searching {
        /// The suspect definition, written as `file:line name`.
        suspect: String,
        /// How many candidates the whole search has tested so far.
        tried: usize,
        /// How much of the search's time remains.
        left: Duration,
    },
    /// The whole suite is running on a patch, which it may finish after time is up.
    Confirming,
}
