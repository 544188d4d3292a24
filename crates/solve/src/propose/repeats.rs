//! One mistake made in several places: like edits made all at once, and an edit that helped made again.

use kinglet_lang::{Span, Word, line_start, words};
use std::collections::{BTreeMap, HashSet};

use super::{Candidate, Candidates, Material, Purpose};
use crate::edit::{Edit, word_hunks};
use crate::site::Site;

/// The chance that a slip was copied to the places like it, beside that of its being made once.
const COPIED: f32 = 0.3;
/// More places than this are alike by chance.
const MOST_COPIES: usize = 6;

/// What edits are grouped by, besides the change that they make.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Likeness<'s> {
    AfterWord(&'s str),
    InStatement(usize),
    /// On the line with this number, or on the next.
    OnTwoLines(usize),
}

/// What an edit does, so that edits which do the same to different code are equal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Change<'s> {
    /// It puts these two texts around the old code.
    Wraps(&'s str, &'s str),
    /// It swaps the two sides of this operator.
    Swaps(&'s str),
    /// It writes one of these for the other. Two words are often confused in both directions at once.
    Exchanges(&'s str, &'s str),
}

impl<'s> Change<'s> {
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

/// For edits that make one change after the same word, in the same statement or on neighbouring lines, one that makes them all.
pub(super) fn together(site: &Site, found: &[Candidate]) -> Vec<Candidate> {
    let text = site.text();
    let mut groups: BTreeMap<_, Vec<&Candidate>> = BTreeMap::new();
    for candidate in found.iter().filter(|it| it.purpose == Purpose::Guess && !it.edit.text.contains('\n')) {
        let span = &candidate.edit.span;
        let change = Change::of(site, &candidate.edit);
        let before = words(&text[line_start(text, span.start)..span.start]).last().map(|word| word.text);
        let statement = site.anatomy.statement_at(span.start).map(|statement| Likeness::InStatement(statement.start));
        let line = text[site.span.start..span.start.max(site.span.start)].matches('\n').count() + 1;
        let lines = [line - 1, line].map(Likeness::OnTwoLines);
        for likeness in before.map(Likeness::AfterWord).into_iter().chain(statement).chain(lines) {
            groups.entry((likeness, change)).or_default().push(candidate);
        }
    }
    let joined = groups.into_values().filter_map(|mut group| {
        // Of nested places the innermost stay, as with the two sides of a sum.
        group.sort_by_key(|candidate| (candidate.edit.span.end, candidate.edit.span.len()));
        group.dedup_by(|later, earlier| later.edit.span.start < earlier.edit.span.end || later.edit == earlier.edit);
        let edit = Edit::joined(text, group.iter().map(|candidate| &candidate.edit))?;
        let chance = group.iter().map(|candidate| candidate.chance).fold(0.0, f32::max) * COPIED;
        (2..=MOST_COPIES).contains(&group.len()).then_some(Candidate { edit, chance, purpose: Purpose::Guess })
    });
    // One set of edits may be alike in several ways.
    let mut seen = HashSet::new();
    joined.filter(|candidate| seen.insert(candidate.edit.clone())).collect()
}

/// The change that has already helped, at each place where the site has the same words.
pub(super) fn repeats(site: &Site, material: &Material) -> Vec<Candidate> {
    let Some((old, new)) = material.last_change else { return Vec::new() };
    let own: Vec<_> = words(site.own_code()).collect();
    let mut found = Candidates::at(site);
    let mut all = Vec::new();
    for change in word_hunks(old, new) {
        let before = words(&old[..change.span.start]).last();
        let pattern: Vec<_> = before.iter().cloned().chain(words(&old[change.span.clone()])).collect();
        let places = own.windows(pattern.len().max(1)).filter(|place| spells(place, &pattern));
        for span in places.filter_map(|place| changed_part(place, before.is_some())) {
            let edit = Edit::new(span, &change.text).shifted(site.span.start);
            if !site.text()[edit.span.start..].starts_with(&edit.text) || edit.text.is_empty() {
                found.add_for(Purpose::Answer, 1.0, edit.clone());
                all.push(edit);
            }
        }
    }
    if let Some(edit) = Edit::joined(site.text(), &all) {
        found.add_for(Purpose::Answer, 1.0, edit);
    }
    found.sharing(1.0, 2.0)
}

fn spells(place: &[Word], pattern: &[Word]) -> bool {
    place.iter().map(|word| word.text).eq(pattern.iter().map(|word| word.text))
}

/// The span of a match, less the word that only leads up to the change.
fn changed_part(place: &[Word], has_lead: bool) -> Option<Span> {
    let first = &place.first()?.span;
    Some(if has_lead { first.end } else { first.start }..place.last()?.span.end)
}
