//! Takes back one small part of what the user has changed since the last commit.
//!
//! Invariant: no more than a few words of the user's work are given up. More would discard it, not mend it.

use super::{Candidate, Material, Purpose};
use crate::edit::{Edit, changed_words, word_hunks};
use crate::site::Site;

/// The weight of a whole hunk beside one of its parts. It is likelier to pass, but loses what the user meant.
const WHOLE_HUNK: f32 = 0.2;
const MOST_WORDS_LOST: usize = 8;

pub(super) fn reversals(site: &Site, material: &Material) -> Vec<Candidate> {
    let text = site.text();
    let changes = material.clues.recent.iter().filter(|change| change.path == site.source.path);
    let mut edits = Vec::new();
    for change in changes.filter(|change| change.touches(text, &site.span)) {
        let span = change.span(text);
        let parts = if span.is_empty() { Vec::new() } else { word_hunks(&text[span.clone()], &change.removed) };
        edits.push((Edit::new(span.clone(), &change.removed), if parts.is_empty() { 1.0 } else { WHOLE_HUNK }));
        edits.extend(parts.into_iter().map(|part| (part.shifted(span.start), 1.0)));
    }
    edits.retain(|(edit, _)| {
        let is_inside = edit.span.start >= site.span.start && edit.span.end <= site.span.end + 1;
        is_inside && changed_words(site.code(&edit.span), &edit.text).0.len() <= MOST_WORDS_LOST
    });
    let total: f32 = edits.iter().map(|(_, weight)| weight).sum();
    edits
        .into_iter()
        .map(|(edit, weight)| Candidate { edit, chance: weight / total, purpose: Purpose::Guess })
        .collect()
}
