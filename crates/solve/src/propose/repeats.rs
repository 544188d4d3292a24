//! One mistake made in several places: like edits made all at once, and an edit that helped made again.

use kinglet_lang::{Span, Word, line_start, words};
use std::collections::BTreeMap;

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
}

/// For edits that make one change after the same word, or in the same statement, one that makes them all.
pub(super) fn together(site: &Site, found: &[Candidate]) -> Vec<Candidate> {
    let text = site.text();
    let mut groups: BTreeMap<_, Vec<&Candidate>> = BTreeMap::new();
    for candidate in found.iter().filter(|it| it.purpose == Purpose::Guess && !it.edit.text.contains('\n')) {
        let Edit { span, text: new } = &candidate.edit;
        let old = site.code(span);
        // To wrap two different values in one call is the same change.
        let change = new.split_once(old).map_or((old, new.as_str(), false), |(left, right)| (left, right, true));
        let before = words(&text[line_start(text, span.start)..span.start]).last().map(|word| word.text);
        let statement = site.anatomy.statement_at(span.start).map(|statement| Likeness::InStatement(statement.start));
        for likeness in before.map(Likeness::AfterWord).into_iter().chain(statement) {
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
    joined.collect()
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
