//! The state that Developer Mode (see [`crate::develop`]) keeps from one input to the next.

use serde::{Deserialize, Serialize};

/// The state of Developer Mode, which lasts until Kinglet ends.
#[derive(Default)]
pub struct DevelopState {
    /// The discussion of a design phase that is open, if any.
    pub(crate) discussion: Option<Discussion>,
    /// Whether web research has failed or been refused, after which it is not tried again.
    pub(crate) is_offline: bool,
}

impl DevelopState {
    /// Whether a design phase is under discussion, in which case the user's messages go to that discussion.
    pub fn is_discussing(&self) -> bool {
        self.discussion.is_some()
    }
}

/// The user's discussion with the model about one phase of the design. It is also stored as `drafts/PHASE.json`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Discussion {
    /// The id of the phase.
    pub phase: String,
    /// The decision as it stands so far.
    pub draft: String,
    /// What the user and the role have said, in Markdown.
    pub transcript: String,
    /// The decision that the discussion began from, if the phase is being revisited.
    pub original: Option<String>,
}
