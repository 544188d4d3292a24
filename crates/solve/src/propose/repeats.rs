//! Handles one mistake made in several places, by combining similar edits and by repeating an edit that helped.

use kinglet_lang::{Span, Word, line_start, words};
use std::collections::{BTreeMap, HashSet};

use super::{Candidate, CandidateSet, EditPurpose, EnumeratorInput, LastEdit};
use crate::edit::{Edit, word_hunks};
use crate::site::Site;

/// The chance that a mistake was copied to similar places, relative to the chance that it was made only once.
const COPIED_FACTOR: f32 = 0.3;
/// A group of more similar places than this is taken to be a coincidence, and is not combined.
const MAX_COPIES: usize = 6;
const USUAL_TOTAL_WEIGHT: f32 = 2.0;

/// A way in which the places of several edits are alike.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Likeness<'s> {
    /// They follow this word.
    AfterWord(&'s str),
    /// They are in the statement that starts at this offset.
    InStatement(usize),
    /// They are on the site's line with this number, or on the next.
    OnTwoLines(usize),
}

/// What an edit does, so that edits which do the same to different code are equal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum EditShape<'s> {
    /// It puts these two texts around the old code.
    Wraps(&'s str, &'s str),
    /// It swaps the two sides of this operator.
    Swaps(&'s str),
    /// It writes one of these for the other. Two words are often confused in both directions at once.
    Exchanges(&'s str, &'s str),
}

impl<'s> EditShape<'s> {
    fn of(site: &'s Site, edit: &'s Edit) -> Self {
        let old = site.code(&edit.span);
        let new = edit.text.as_str();
        let is_swapped = |(left, right): &&(Span, Span)| {
            edit.span == (left.start..right.end) && new.starts_with(site.code(right)) && new.ends_with(site.code(left))
        };
        if let Some((before, after)) = new.split_once(old) {
            Self::Wraps(before, after)
        } else if let Some((left, right)) = site.anatomy.operands.iter().find(is_swapped) {
            Self::Swaps(site.code(&(left.end..right.start)))
        } else {
            Self::Exchanges(old.min(new), old.max(new))
        }
    }
}

/// Makes one candidate of each set of guesses that do the same thing after the same word, in the same statement, or
/// on neighbouring lines.
pub(super) fn combine_alike(site: &Site, candidates: &[Candidate]) -> Vec<Candidate> {
    let mut groups: BTreeMap<_, Vec<&Candidate>> = BTreeMap::new();
    for candidate in candidates {
        if candidate.purpose == EditPurpose::Guess && !candidate.edit.text.contains('\n') {
            let shape = EditShape::of(site, &candidate.edit);
            for likeness in likenesses(site, candidate.edit.span.start) {
                groups.entry((likeness, shape)).or_default().push(candidate);
            }
        }
    }
    // One set of edits may be alike in several ways.
    let mut seen = HashSet::new();
    let combined = groups.into_values().filter_map(|group| combine(site, group));
    combined.filter(|candidate| seen.insert(candidate.edit.clone())).collect()
}

/// Lists the ways in which other places can be like the one at `offset`.
fn likenesses(site: &Site, offset: usize) -> Vec<Likeness<'_>> {
    let text = site.text();
    let line = text[site.span.start..offset.max(site.span.start)].matches('\n').count() + 1;
    let mut likenesses = vec![Likeness::OnTwoLines(line - 1), Likeness::OnTwoLines(line)];
    if let Some(word) = words(&text[line_start(text, offset)..offset]).last() {
        likenesses.push(Likeness::AfterWord(word.text));
    }
    if let Some(statement) = site.anatomy.statement_at(offset) {
        likenesses.push(Likeness::InStatement(statement.start));
    }
    likenesses
}

/// Makes all of a group's edits at once, if there are several and not too many.
fn combine(site: &Site, mut group: Vec<&Candidate>) -> Option<Candidate> {
    // Where edits overlap, keep the one that ends first, or the shortest: the operands of a sum and not the whole sum.
    group.sort_by_key(|candidate| (candidate.edit.span.end, candidate.edit.span.len()));
    group.dedup_by(|later, earlier| later.edit.span.start < earlier.edit.span.end || later.edit == earlier.edit);
    if !(2..=MAX_COPIES).contains(&group.len()) {
        return None;
    }
    let edit = Edit::joined(site.text(), group.iter().map(|candidate| &candidate.edit))?;
    let best_chance = group.iter().map(|candidate| candidate.chance).fold(0.0, f32::max);
    Some(Candidate::guess(edit, best_chance * COPIED_FACTOR))
}

/// Lists edits that repeat the last helpful edit wherever the site has the same words: one for each place, and one for
/// all places together.
pub(super) fn repeats(site: &Site, input: &EnumeratorInput) -> Vec<Candidate> {
    let Some(last_edit) = input.last_edit else { return Vec::new() };
    let edits = repetitions(site, last_edit);
    let mut candidates = CandidateSet::new(site);
    for edit in &edits {
        candidates.add_edit(EditPurpose::Answer, 1.0, edit.clone());
    }
    if let Some(all) = Edit::joined(site.text(), &edits) {
        candidates.add_edit(EditPurpose::Answer, 1.0, all);
    }
    candidates.normalise(1.0, USUAL_TOTAL_WEIGHT)
}

/// Repeats each word change of `last_edit` wherever the site has the old words, after the same leading word.
fn repetitions(site: &Site, last_edit: &LastEdit) -> Vec<Edit> {
    let old = &last_edit.before;
    let site_words: Vec<_> = words(site.own_code()).collect();
    let mut edits = Vec::new();
    for hunk in word_hunks(old, &last_edit.after) {
        let leading_word = words(&old[..hunk.span.start]).last();
        let has_leading_word = leading_word.is_some();
        let pattern: Vec<_> = leading_word.into_iter().chain(words(&old[hunk.span.clone()])).collect();
        let places = site_words.windows(pattern.len().max(1)).filter(|place| have_same_text(place, &pattern));
        for span in places.filter_map(|place| changed_part(place, has_leading_word)) {
            let edit = Edit::new(span, &hunk.text).shifted(site.span.start);
            let is_already_made = !edit.text.is_empty() && site.text()[edit.span.start..].starts_with(&edit.text);
            if !is_already_made {
                edits.push(edit);
            }
        }
    }
    edits
}

fn have_same_text(first: &[Word], second: &[Word]) -> bool {
    first.iter().map(|word| word.text).eq(second.iter().map(|word| word.text))
}

/// Returns the span of a match, less the word that only leads up to the change.
fn changed_part(place: &[Word], has_leading_word: bool) -> Option<Span> {
    let first = &place.first()?.span;
    let start = if has_leading_word { first.end } else { first.start };
    Some(start..place.last()?.span.end)
}
