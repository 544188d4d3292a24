//! The form in which every way of changing a place hands its candidates over for ranking.

/// A new text for a place, which has not been checked in any way.
#[derive(Debug, Clone)]
pub struct CodeDraft {
    /// The code that would replace the whole of the place.
    pub code: String,
    /// How far the draft is believed in, in nats, going only by how it was made.
    pub prior: f32,
}
