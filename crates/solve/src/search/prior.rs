//! A candidate's prior merit: the score that it gets from its chance, size and kind, before its behaviour is known.
//!
//! Merit and costs are in nats: a cost of 1 makes a patch `e` times less likely to be right.

use super::lead::Lead;
use crate::edit::{Edit, changed_words};
use crate::propose::{Candidate, EditPurpose};
use crate::site::Site;

/// Removing a word costs more than adding one, since the removed code may have behaviour that no test covers.
const REMOVED_WORD_COST: f32 = 0.4;
const ADDED_WORD_COST: f32 = 0.2;
/// No edit costs more than this for its size. A long one is judged by its behaviour, not its length.
const MAX_SIZE_COST: f32 = 2.0;
/// The cost of adding a branch, clause or handler. One can be tailored to any test, so its passing proves less.
const NEW_CASE_COST: f32 = 3.0;
/// Only this share of a new case's size counts, since a case cannot be written in a few words.
const NEW_CASE_SIZE_SHARE: f32 = 0.25;
/// The cost of editing a different definition than the previous edit did. Faults in two definitions are far rarer than
/// two wrong edits that each help a little.
const SECOND_FAULT_COST: f32 = 2.5;
/// The words with which code begins a new case.
const CASE_WORDS: [&str; 9] = ["if", "elif", "or", "and", "||", "&&", "?", "except", "catch"];

/// Returns the logarithm of a candidate's chance, less the costs of its size and kind.
pub fn prior_merit(lead: &Lead, candidate: &Candidate) -> f32 {
    let is_second_fault = !lead.is_continuation && candidate.purpose == EditPurpose::Guess;
    let second_fault_cost = if is_second_fault { SECOND_FAULT_COST } else { 0.0 };
    (candidate.chance * lead.chance).ln() - edit_cost(&lead.site, &candidate.edit) - second_fault_cost
}

fn edit_cost(site: &Site, edit: &Edit) -> f32 {
    let new = site.edited(edit);
    let (removed, added) = changed_words(site.own_code(), &new);
    // Only the net change in length counts, so replacing one word with another is free.
    let lost = removed.len().saturating_sub(added.len());
    let gained = added.len().saturating_sub(removed.len());
    let size_cost = (lost as f32 * REMOVED_WORD_COST + gained as f32 * ADDED_WORD_COST).min(MAX_SIZE_COST);
    if adds_a_case(site, edit) { NEW_CASE_COST + size_cost * NEW_CASE_SIZE_SHARE } else { size_cost }
}

/// Whether `edit` adds a branch, a clause or a handler.
pub fn adds_a_case(site: &Site, edit: &Edit) -> bool {
    let (removed, added) = changed_words(site.code(&edit.span), &edit.text);
    let cases = |words: &[&str]| words.iter().filter(|word| CASE_WORDS.contains(word)).count();
    cases(&added) > cases(&removed)
}
