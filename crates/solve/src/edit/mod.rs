//! Changes to a text, and the differences between two texts, by lines or by words.

pub mod imports;
pub mod names;
mod patch;

pub use patch::{Patch, patched_sources, to_change_set};

use kinglet_lang::{Span, Word, words};
use similar::{DiffOp, DiffTag};
use std::collections::BTreeMap;
use std::ops::Range;

/// The replacement of one span of a text.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

impl Edit {
    /// Replaces what is at `span` with `text`.
    pub fn new(span: Span, text: impl Into<String>) -> Self {
        Self { span, text: text.into() }
    }

    /// Adds `text` at `offset`, and takes nothing away.
    pub fn insert(offset: usize, text: impl Into<String>) -> Self {
        Self::new(offset..offset, text)
    }

    /// Combines edits to `text` into one, leaving out any that overlaps an earlier one. Returns `None` for no edits.
    pub fn joined<'e>(text: &str, edits: impl IntoIterator<Item = &'e Self>) -> Option<Self> {
        let mut edits: Vec<_> = edits.into_iter().collect();
        edits.sort_by_key(|edit| edit.span.start);
        let mut joined = Self::insert(edits.first()?.span.start, "");
        for edit in edits {
            if let Some(between) = text.get(joined.span.end..edit.span.start) {
                joined.text.extend([between, &edit.text]);
                joined.span.end = edit.span.end;
            }
        }
        Some(joined)
    }

    /// Moves the edit so that it applies to a text with `offset` more bytes in front.
    pub fn shifted(self, offset: usize) -> Self {
        Self::new(self.span.start + offset..self.span.end + offset, self.text)
    }

    /// Returns `text` after the edit, or `None` if the span cuts a character, as a model's tokens may.
    pub fn apply(&self, text: &str) -> Option<String> {
        Some([text.get(..self.span.start)?, &self.text, text.get(self.span.end..)?].concat())
    }
}

/// Diffs two sequences, and leaves out the runs that are equal.
fn differences(old: &[&str], new: &[&str]) -> impl Iterator<Item = DiffOp> + use<> {
    kinglet_base::differences(old, new).into_iter().filter(|op| op.tag() != DiffTag::Equal)
}

fn texts<'t>(words: &[Word<'t>]) -> Vec<&'t str> {
    words.iter().map(|word| word.text).collect()
}

/// Returns the edits that turn `old` into `new`, one for each run of changed lines.
pub fn hunks(old: &str, new: &str) -> Vec<Edit> {
    let old_lines: Vec<_> = old.split_inclusive('\n').collect();
    let new_lines: Vec<_> = new.split_inclusive('\n').collect();
    let offset_of = |index: usize| -> usize { old_lines[..index].iter().map(|line| line.len()).sum() };
    let edits = differences(&old_lines, &new_lines).map(|op| {
        let span = offset_of(op.old_range().start)..offset_of(op.old_range().end);
        Edit::new(span, new_lines[op.new_range()].concat())
    });
    edits.collect()
}

/// Returns the one edit of whole lines that turns `old` into `new`, or `None` if they are equal.
pub fn difference(old: &str, new: &str) -> Option<Edit> {
    Edit::joined(old, &hunks(old, new))
}

/// Maps each line of `new` to the line of `old` that it equals or replaces. Both count from 1.
pub fn line_origins(old: &str, new: &str) -> BTreeMap<usize, usize> {
    let old: Vec<_> = old.lines().collect();
    let new: Vec<_> = new.lines().collect();
    let mut origins = BTreeMap::new();
    for op in kinglet_base::differences(&old, &new) {
        let last = op.old_range().len().saturating_sub(1);
        for (index, line) in op.new_range().enumerate() {
            origins.insert(line + 1, op.old_range().start + index.min(last) + 1);
        }
    }
    origins
}

/// Returns the words that `new` takes out of `old`, and then those that it puts in.
pub fn changed_words<'a>(old: &'a str, new: &'a str) -> (Vec<&'a str>, Vec<&'a str>) {
    let old: Vec<_> = words(old).map(|word| word.text).collect();
    let new: Vec<_> = words(new).map(|word| word.text).collect();
    let mut removed = Vec::new();
    let mut added = Vec::new();
    for op in differences(&old, &new) {
        removed.extend(&old[op.old_range()]);
        added.extend(&new[op.new_range()]);
    }
    (removed, added)
}

/// Returns the edits that turn `old` into `new` apart from its spacing, one for each run of changed words.
pub fn word_hunks(old: &str, new: &str) -> Vec<Edit> {
    let old_words: Vec<_> = words(old).collect();
    let new_words: Vec<_> = words(new).collect();
    let edit = |op: DiffOp| {
        Edit::new(with_leading_space(&old_words, op.old_range()), &new[with_leading_space(&new_words, op.new_range())])
    };
    differences(&texts(&old_words), &texts(&new_words)).map(edit).collect()
}

/// Returns the span of a range of words, including the space before the first.
fn with_leading_space(words: &[Word], range: Range<usize>) -> Span {
    let end_before = |index: usize| index.checked_sub(1).map_or(0, |previous| words[previous].span.end);
    end_before(range.start)..end_before(range.end)
}

/// Returns the edit to `old` that makes only the first of the word changes in `new`.
pub fn first_difference(old: &str, new: &str) -> Option<Edit> {
    let old_words: Vec<_> = words(old).collect();
    let new_words: Vec<_> = words(new).collect();
    let first = differences(&texts(&old_words), &texts(&new_words)).next()?;
    let old_end = old_words.get(first.old_range().end)?.span.start;
    let new_end = new_words.get(first.new_range().end)?.span.start;
    Some(Edit::new(0..old_end, &new[..new_end]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_are_joined_in_order_and_an_overlap_is_left_out() {
        let edits = [Edit::new(4..5, "E"), Edit::new(0..2, "AB"), Edit::new(1..3, "x")];
        assert_eq!(Edit::joined("abcdef", &edits), Some(Edit::new(0..5, "ABcdE")));
    }

    #[test]
    fn a_new_line_comes_from_the_one_that_it_precedes() {
        let origins: Vec<_> = line_origins("a\nb\nc\n", "a\nx\nb\nC\n").into_values().collect();
        assert_eq!(origins, [1, 2, 2, 3]);
    }
}
