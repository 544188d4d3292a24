//! Finds a string literal that appears in a test's actual value, and rewrites it to match the expected value.

use kinglet_lang::Span;
use lazy_regex::regex;
use similar::DiffTag;

use super::contents;
use crate::edit::Edit;
use crate::propose::{CandidateSet, EditPurpose};
use crate::site::Site;

/// A string of at least this many bytes is unlikely to appear in a test's value by chance, and gets full weight.
const TELLING_LENGTH: f32 = 10.0;
/// A rewrite that adds more bytes than this is dropped, as it probably pastes in the test's whole expected value.
const MAX_GROWTH: usize = 200;
/// The weight of rewriting all strings at once.
const ALL_STRINGS_WEIGHT: f32 = 0.3;
/// Only rewrites with more weight than this are included in the edit that rewrites all strings at once.
const MIN_JOINED_WEIGHT: f32 = 0.1;
/// Multiplies the weight of rewriting one string without its copies.
const SINGLE_COPY_FACTOR: f32 = 0.25;

/// Adds edits that rewrite each string found in `actual` to the corresponding text of `expected`. Each string is
/// rewritten alone, together with its duplicates, and together with all the other strings.
pub fn add_rewrites(candidates: &mut CandidateSet, actual: &str, expected: &str) {
    let site = candidates.site;
    let alignment = Alignment::new(unquoted(actual), unquoted(expected));
    for takes_neighbours in [true, false] {
        let edits = rewrites(site, &alignment, takes_neighbours);
        let telling = edits.iter().filter(|edit| weight(edit) > MIN_JOINED_WEIGHT);
        if let Some(all) = Edit::joined(site.text(), telling) {
            candidates.add_edit(EditPurpose::Answer, ALL_STRINGS_WEIGHT, all);
        }
        for edit in &edits {
            candidates.add_edit(EditPurpose::Answer, weight(edit) * SINGLE_COPY_FACTOR, edit.clone());
            // The edit to all copies is added once, with the first of them.
            let copies = edits.iter().filter(|other| site.code(&other.span) == site.code(&edit.span));
            if let Some(everywhere) = Edit::joined(site.text(), copies)
                && everywhere.span.start == edit.span.start
            {
                candidates.add_edit(EditPurpose::Answer, weight(edit), everywhere);
            }
        }
    }
}

/// Lists an edit for each fixed part of a string that the two aligned values show differently.
fn rewrites(site: &Site, alignment: &Alignment, takes_neighbours: bool) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (inside, quote) in site.anatomy.strings.iter().filter_map(|string| contents(site, string)) {
        for part in fixed_parts(site, &inside) {
            let old = site.code(&part);
            if let Some(new) = alignment.replacement(old, takes_neighbours)
                && !new.is_empty()
                && new.len() <= old.len() + MAX_GROWTH
            {
                edits.push(Edit::new(part, escaped(new, quote)));
            }
        }
    }
    edits
}

/// Weighs a rewrite by the length of the old text, since one or two characters can appear in any value by chance.
fn weight(edit: &Edit) -> f32 {
    (edit.span.len() as f32 / TELLING_LENGTH).min(1.0).powi(2)
}

fn unquoted(value: &str) -> &str {
    let inside = regex!(r#"^b?(?:'(.*)'|"(.*)")$"#).captures(value).and_then(|found| found.get(1).or(found.get(2)));
    inside.map_or(value, |inside| inside.as_str())
}

/// Escapes each `quote` in `text` once, whether or not it was escaped before.
fn escaped(text: &str, quote: &str) -> String {
    text.replace(&format!("\\{quote}"), quote).replace(quote, &format!("\\{quote}"))
}

/// Returns the parts of a string between its placeholders.
fn fixed_parts(site: &Site, inside: &Span) -> Vec<Span> {
    let placeholders = regex!(r"\$?\{[^{}]*\}|%(?:\(\w+\))?[-0-9.]*[sdrfx]").find_iter(site.code(inside));
    let mut parts = Vec::new();
    let mut start = inside.start;
    for placeholder in placeholders {
        parts.push(start..inside.start + placeholder.start());
        start = inside.start + placeholder.end();
    }
    parts.push(start..inside.end);
    parts.retain(|part| !part.is_empty());
    parts
}

/// A token-level diff that maps spans of an old text to spans of a new one.
struct Alignment<'t> {
    old: &'t str,
    new: &'t str,
    pairs: Vec<AlignedSpans>,
}

/// A span of the old text, and the span of the new one that equals it or stands for it.
struct AlignedSpans {
    old: Span,
    new: Span,
    is_equal: bool,
}

impl<'t> Alignment<'t> {
    fn new(old: &'t str, new: &'t str) -> Self {
        let old_tokens = tokens(old);
        let new_tokens = tokens(new);
        let old_offsets = offsets(&old_tokens);
        let new_offsets = offsets(&new_tokens);
        let pairs = kinglet_base::differences(&old_tokens, &new_tokens).into_iter().map(|op| AlignedSpans {
            old: old_offsets[op.old_range().start]..old_offsets[op.old_range().end],
            new: new_offsets[op.new_range().start]..new_offsets[op.new_range().end],
            is_equal: op.tag() == DiffTag::Equal,
        });
        Self { old, new, pairs: pairs.collect() }
    }

    /// Finds the first occurrence of `part` in the old text that differs in the new text, and returns its replacement.
    fn replacement(&self, part: &str, takes_neighbours: bool) -> Option<&'t str> {
        let occurrences = self.old.match_indices(part).map(|(start, _)| start..start + part.len());
        occurrences.map(|span| self.counterpart(&span, takes_neighbours)).find(|new| *new != part)
    }

    /// Returns what the new text has for a span of the old. What was inserted at the span's very edge may belong
    /// to it or not, and is included if `takes_neighbours` is set.
    fn counterpart(&self, span: &Span, takes_neighbours: bool) -> &'t str {
        let mut taken = self.pairs.iter().filter_map(|pair| pair.part_for(span, takes_neighbours));
        let Some(first) = taken.next() else { return "" };
        let end = taken.next_back().map_or(first.end, |last| last.end);
        self.new.get(first.start..end).unwrap_or_default()
    }
}

impl AlignedSpans {
    /// Returns the part of the new span that belongs to `span` of the old text, if any does.
    fn part_for(&self, span: &Span, takes_neighbours: bool) -> Option<Span> {
        let Self { old, new, is_equal } = self;
        let overlaps = old.start < span.end && span.start < old.end;
        let is_inserted_at_edge = old.is_empty() && (old.start == span.start || old.start == span.end);
        let belongs = overlaps || (is_inserted_at_edge && takes_neighbours);
        if !belongs {
            return None;
        }
        let moved = |offset: usize| new.start + offset.clamp(old.start, old.end) - old.start;
        Some(if *is_equal { moved(span.start)..moved(span.end) } else { new.clone() })
    }
}

/// Cuts a text into words, escapes and single characters.
fn tokens(text: &str) -> Vec<&str> {
    regex!(r"\w+|\\.|(?s:.)").find_iter(text).map(|token| token.as_str()).collect()
}

/// Returns the offset at which each token starts, and then the end of the last.
fn offsets(tokens: &[&str]) -> Vec<usize> {
    let mut offsets = vec![0];
    let mut end = 0;
    for token in tokens {
        end += token.len();
        offsets.push(end);
    }
    offsets
}
