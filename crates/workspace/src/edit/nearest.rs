//! Picks the lines to show a model whose old text is not in the file, so that it can copy them exactly.

use std::cmp::Reverse;

/// How many words of the old text's first line are looked for.
const MAX_WORDS: usize = 30;
/// How many bytes of those words a line must contain to be worth showing.
const MIN_SHARED_BYTES: usize = 3;
const MIN_SHOWN_LINES: usize = 2;
const MAX_SHOWN_LINES: usize = 12;
/// The length at which a shown line is cut.
const MAX_SHOWN_LINE_BYTES: usize = 200;

/// Returns about as many lines as `old` has, from the one most like its first. It is empty if none is like that.
pub(super) fn nearest_lines(text: &str, old: &str) -> String {
    let old = old.trim();
    let first_line = old.lines().next().unwrap_or_default();
    let Some(start) = most_similar_line(text, first_line) else { return String::new() };
    let count = old.lines().count().clamp(MIN_SHOWN_LINES, MAX_SHOWN_LINES);
    let lines = text.lines().skip(start).take(count);
    let shown: Vec<&str> = lines.map(|line| &line[..line.floor_char_boundary(MAX_SHOWN_LINE_BYTES)]).collect();
    shown.join("\n")
}

/// Returns the index of the first line of `text` that contains the most of `wanted`'s words, by their length.
fn most_similar_line(text: &str, wanted: &str) -> Option<usize> {
    let words: Vec<&str> = wanted
        .split(|character: char| !character.is_alphanumeric() && character != '_')
        .filter(|word| !word.is_empty())
        .take(MAX_WORDS)
        .collect();
    let scores = text.lines().enumerate().map(|(index, line)| (shared_bytes(line, &words), Reverse(index)));
    let (shared, Reverse(index)) = scores.max()?;
    (shared >= MIN_SHARED_BYTES).then_some(index)
}

fn shared_bytes(line: &str, words: &[&str]) -> usize {
    words.iter().filter(|word| line.contains(**word)).map(|word| word.len()).sum()
}
