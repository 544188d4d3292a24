//! Ranges of bytes, by which every other module points into a text.

/// A range of bytes in a text.
pub type Span = std::ops::Range<usize>;

/// Whether each span starts before the other ends.
pub(crate) fn overlaps(first: &Span, second: &Span) -> bool {
    first.start < second.end && second.start < first.end
}
