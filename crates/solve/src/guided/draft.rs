//! The draft type, which every strategy for changing a place produces for ranking.

/// A new text for a place, which has not been checked in any way.
#[derive(Debug, Clone)]
pub struct CodeDraft {
    /// The code that would replace the whole of the place.
    pub code: String,
    /// The draft's initial score, in nats, based only on how it was generated.
    pub prior: f32,
}
