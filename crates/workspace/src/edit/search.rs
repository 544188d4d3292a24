//! Searches a file for a replacement's old text, by ever more forgiving comparisons.

use std::ops::Range;

use super::Splice;
use super::indent::{is_blank, reindent, with_missing_indentation};

/// Finds every place that matches `old` by the strictest comparison that finds any, and fits `new` to each.
pub(super) fn find_matches(text: &str, old: &str, new: &str) -> Vec<Splice> {
    let mut found = exact_matches(text, old, new);
    if found.is_empty() {
        found = line_matches(text, old, new, |line| line.trim_end().to_owned());
    }
    if found.is_empty() {
        found = line_matches(text, old, new, |line| plain_typography(line.trim()));
    }
    if found.is_empty() {
        found = exact_matches(text, &plain_typography(old), new);
    }
    found
}

/// Finds `old` as it is. A match that splits a word counts only if there is no other, and one that splits a number
/// never does.
fn exact_matches(text: &str, old: &str, new: &str) -> Vec<Splice> {
    let splits_word = |range: &Range<usize>| splits_run(text, range, is_word_character);
    let splits_number = |range: &Range<usize>| splits_run(text, range, |character| character.is_ascii_digit());
    let mut found = occurrences(text, old);
    if found.iter().all(splits_word) {
        found.retain(|range| !splits_number(range) && !old.ends_with('\n'));
    } else {
        found.retain(|range| !splits_word(range));
    }
    found.into_iter().map(|range| with_missing_indentation(text, range, old, new)).collect()
}

fn occurrences(text: &str, old: &str) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = text.match_indices(old).map(|(start, _)| start..start + old.len()).collect();
    // `match_indices` skips a match that overlaps an earlier one, but those are two places as well.
    if found.len() == 1 {
        let next = text.ceil_char_boundary(found[0].start + 1);
        if let Some(offset) = text[next..].find(old) {
            let start = next + offset;
            found.push(start..start + old.len());
        }
    }
    found
}

/// Whether either end of `range` lies between two characters that both satisfy `is_in_run`.
fn splits_run(text: &str, range: &Range<usize>, is_in_run: fn(char) -> bool) -> bool {
    let splits_at = |offset: usize| text[..offset].ends_with(is_in_run) && text[offset..].starts_with(is_in_run);
    splits_at(range.start) || splits_at(range.end)
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// A line of the file that is not blank.
struct FileLine<'t> {
    /// The byte offset at which the line starts.
    start: usize,
    text: &'t str,
    /// The form in which the line is compared.
    normalized: String,
}

/// Finds `old` as whole lines, comparing them as `normalize` makes them and skipping blank ones.
fn line_matches(text: &str, old: &str, new: &str, normalize: fn(&str) -> String) -> Vec<Splice> {
    let lines = non_blank_lines(text, normalize);
    let quoted: Vec<&str> = old.lines().filter(|line| !is_blank(line)).collect();
    let wanted: Vec<String> = quoted.iter().copied().map(normalize).collect();
    let new = without_shared_newlines(new, old);
    lines
        .windows(wanted.len().max(1))
        .filter(|window| window.iter().map(|line| &line.normalized).eq(&wanted))
        .filter_map(|window| replace_lines(text, window, &quoted, new))
        .collect()
}

fn non_blank_lines(text: &str, normalize: fn(&str) -> String) -> Vec<FileLine<'_>> {
    let mut lines = Vec::new();
    let mut start = 0;
    for line in text.split('\n') {
        if !is_blank(line) {
            lines.push(FileLine { start, text: line, normalized: normalize(line) });
        }
        start += line.len() + 1;
    }
    lines
}

/// Strips the newlines that `old` has around it too from `new`, and a final one in any case.
///
/// A match by lines does not cover the newlines around it, so the file keeps its own.
fn without_shared_newlines<'n>(new: &'n str, old: &str) -> &'n str {
    let leading = |side: &str| side.len() - side.trim_start_matches('\n').len();
    let trailing = |side: &str| side.len() - side.trim_end_matches('\n').len();
    let new = &new[leading(new).min(leading(old))..];
    let excess = trailing(new).min(trailing(old).max(1));
    &new[..new.len() - excess]
}

/// Replaces the `matched` lines, or returns `None` if `new` cannot be given their indentation.
fn replace_lines(text: &str, matched: &[FileLine], quoted: &[&str], new: &str) -> Option<Splice> {
    let first = matched.first()?;
    let last = matched.last()?;
    let mut end = last.start + last.text.len();
    if new.is_empty() {
        // Deleted lines take their last newline with them.
        end = (end + 1).min(text.len());
    }
    let real: Vec<&str> = matched.iter().map(|line| line.text).collect();
    Some(Splice { range: first.start..end, new: reindent(new, quoted, &real)? })
}

/// Rewrites `text` with ASCII quotes and dashes, and single spaces between words.
fn plain_typography(text: &str) -> String {
    let mut plain = String::new();
    for character in text.chars() {
        let replacement = match character {
            '“' | '”' | '„' => '"',
            '‘' | '’' => '\'',
            '\u{2010}'..='\u{2015}' | '−' => '-',
            '\n' => '\n',
            _ if character.is_whitespace() => ' ',
            _ => character,
        };
        let repeats_space = replacement == ' ' && plain.ends_with(' ');
        if !repeats_space {
            plain.push(replacement);
        }
    }
    plain
}
