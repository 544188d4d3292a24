use kinglet_lang::{Span, Word, words};
use kinglet_workspace::ProjectPath;
use similar::{DiffOp, DiffTag};
use std::collections::BTreeMap;
use std::ops::Range;

/// The new text of each changed file.
pub type Patch = BTreeMap<ProjectPath, String>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

impl Edit {
    pub fn new(span: Span, text: impl Into<String>) -> Self {
        Self { span, text: text.into() }
    }

    /// `None` if the span cuts a character, as a model's tokens may.
    pub fn apply(&self, text: &str) -> Option<String> {
        Some([text.get(..self.span.start)?, &self.text, text.get(self.span.end..)?].concat())
    }
}

fn differences(old: &[&str], new: &[&str]) -> impl Iterator<Item = DiffOp> + use<> {
    kinglet_workspace::differences(old, new).into_iter().filter(|op| op.tag() != DiffTag::Equal)
}

/// The edits to `old`, one for each run of changed lines, that together give `new`.
pub fn hunks(old: &str, new: &str) -> Vec<Edit> {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let offset = |line: usize| old[..line].iter().map(|line| line.len()).sum();
    let edit =
        |op: DiffOp| Edit::new(offset(op.old_range().start)..offset(op.old_range().end), new[op.new_range()].concat());
    differences(&old, &new).map(edit).collect()
}

/// The edit to `old` that makes only the first run of changed words of `new`.
pub fn first_difference(old: &str, new: &str) -> Option<Edit> {
    let [old_words, new_words] = [old, new].map(|text| words(text).collect::<Vec<_>>());
    let [old_texts, new_texts] = [&old_words, &new_words].map(|words| words.iter().map(|w| w.text).collect::<Vec<_>>());
    let first = differences(&old_texts, &new_texts).next()?;
    let (old_end, new_end) = (old_words.get(first.old_range().end)?, new_words.get(first.new_range().end)?);
    Some(Edit::new(0..old_end.span.start, &new[..new_end.span.start]))
}

/// The words that `new` takes out of `old`, and those that it puts in.
pub fn changed_words<'a>(old: &'a str, new: &'a str) -> (Vec<&'a str>, Vec<&'a str>) {
    let [old, new] = [old, new].map(|text| words(text).map(|word| word.text).collect::<Vec<_>>());
    let (mut removed, mut added) = (Vec::new(), Vec::new());
    for op in differences(&old, &new) {
        removed.extend(&old[op.old_range()]);
        added.extend(&new[op.new_range()]);
    }
    (removed, added)
}

/// The one edit to `old` that gives `new`, in whole lines.
pub fn difference(old: &str, new: &str) -> Option<Edit> {
    let hunks = hunks(old, new);
    let span = hunks.first()?.span.start..hunks.last()?.span.end;
    Some(Edit::new(span.clone(), &new[span.start..new.len() - (old.len() - span.end)]))
}

/// The edits to `old`, one for each run of changed words, that together give `new` but for its spacing.
pub fn word_hunks(old: &str, new: &str) -> Vec<Edit> {
    let [old_words, new_words] = [old, new].map(|text| words(text).collect::<Vec<_>>());
    let [old_texts, new_texts] = [&old_words, &new_words].map(|words| words.iter().map(|w| w.text).collect::<Vec<_>>());
    // With the space before them.
    let covered = |words: &[Word], range: Range<usize>| {
        let end_before = |index: usize| index.checked_sub(1).map_or(0, |previous| words[previous].span.end);
        end_before(range.start)..end_before(range.end)
    };
    let edit = |op: DiffOp| Edit::new(covered(&old_words, op.old_range()), &new[covered(&new_words, op.new_range())]);
    differences(&old_texts, &new_texts).map(edit).collect()
}
