//! What Developer Mode remembers from one input to the next.

use serde::{Deserialize, Serialize};

/// The state of Developer Mode, which lasts until Kinglet ends.
#[derive(Default)]
pub struct DevelopState {
    /// The phase that is being talked over, if any.
    pub(crate) discussion: Option<Discussion>,
    /// Whether web research has failed or been refused, after which it is not tried again.
    pub(crate) is_offline: bool,
}

impl DevelopState {
    /// Whether a phase is open, in which case the user's messages go to its role.
    pub fn is_discussing(&self) -> bool {
        self.discussion.is_some()
    }
}

/// A phase that is being talked over. It is also stored, as `drafts/PHASE.json`.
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
