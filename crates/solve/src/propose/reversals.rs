//! Reverts a small part of the user's changes since the last commit.
//!
//! Invariant: an edit removes at most [`MAX_WORDS_LOST`] words. Reverting more would discard the user's work instead
//! of fixing it.

use super::{Candidate, EnumeratorInput};
use crate::edit::{Edit, changed_words, word_hunks};
use crate::site::Site;

/// The weight of reverting a whole hunk, relative to one of its parts. That is likelier to pass, but undoes the change
/// that the user intended.
const WHOLE_HUNK_WEIGHT: f32 = 0.2;
const MAX_WORDS_LOST: usize = 8;

/// Lists edits that revert a recent hunk in the site, whole and by each run of changed words.
pub(super) fn reversals(site: &Site, input: &EnumeratorInput) -> Vec<Candidate> {
    let text = site.text();
    let changes = input.clues.recent.iter().filter(|change| change.path == site.source.path);
    let mut edits = Vec::new();
    for change in changes.filter(|change| change.touches(text, &site.span)) {
        let span = change.span(text);
        let parts = if span.is_empty() { Vec::new() } else { word_hunks(&text[span.clone()], &change.removed) };
        let whole_weight = if parts.is_empty() { 1.0 } else { WHOLE_HUNK_WEIGHT };
        edits.push((Edit::new(span.clone(), &change.removed), whole_weight));
        edits.extend(parts.into_iter().map(|part| (part.shifted(span.start), 1.0)));
    }
    edits.retain(|(edit, _)| is_inside(site, edit) && words_lost(site, edit) <= MAX_WORDS_LOST);
    let total: f32 = edits.iter().map(|(_, weight)| weight).sum();
    edits.into_iter().map(|(edit, weight)| Candidate::guess(edit, weight / total)).collect()
}

/// Whether `edit` stays within the site and the line break that ends it.
fn is_inside(site: &Site, edit: &Edit) -> bool {
    edit.span.start >= site.span.start && edit.span.end <= site.span.end + 1
}

fn words_lost(site: &Site, edit: &Edit) -> usize {
    let (removed, _) = changed_words(site.code(&edit.span), &edit.text);
    removed.len()
}
