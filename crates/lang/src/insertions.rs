//! Adds text to a file at several places at once, so that every offset refers to the original text.

/// Pieces of text to add to a file. Those at one offset keep the order in which they were added.
#[derive(Debug, Default)]
pub struct Insertions(Vec<(usize, String)>);

impl Insertions {
    /// Records that `text` is to go in at `offset` of the original.
    pub(crate) fn add(&mut self, offset: usize, text: impl Into<String>) {
        self.0.push((offset, text.into()));
    }

    /// Returns `text` with every piece in its place.
    pub(crate) fn apply(mut self, text: &str) -> String {
        self.0.sort_by_key(|(offset, _)| *offset);
        let mut result = String::new();
        let mut copied = 0;
        for (offset, inserted) in &self.0 {
            result.push_str(&text[copied..*offset]);
            result.push_str(inserted);
            copied = *offset;
        }
        result + &text[copied..]
    }
}
