//! How well an edit fits the request, going by the words that it adds and removes.

use kinglet_index::name_parts;
use kinglet_lang::Kind;
use std::collections::BTreeSet;

use super::places::{Place, shared_terms};
use super::remarks::without_remarks;
use super::request::Request;
use crate::edit::changed_words;
use crate::edit::names::word_starts;

/// In nats.
const MARK: f32 = 1.5;
const MISSING_MARK: f32 = 2.5;
const TERM: f32 = 0.5;
const REMOVED_WORD: f32 = 0.15;
const REMOVED_FOR_ADDITION: f32 = 0.8;
const ADDED_WORD: f32 = 0.02;
const ONLY_REMARKS: f32 = 8.0;
/// For a new setting beside the one that was meant, which nothing would read.
const SECOND_SETTING: f32 = 5.0;
const MISPLACED_NUMBER: f32 = 5.0;
const ECHO: f32 = 1.5;
const MOST_TERMS: usize = 3;
const ECHOED_WORDS: usize = 6;

/// The lines of `code`, apart from their numbers and operators.
fn shapes(code: &str) -> BTreeSet<String> {
    code.lines().map(|line| line.chars().filter(|c| c.is_alphabetic()).collect()).collect()
}

impl Request {
    /// How many of the request's marks `new` has more of than `old`. A 0 or a 1 may be there by chance,
    /// and a quotation may be only an example.
    pub(super) fn marks_gained(&self, old: &str, new: &str) -> f32 {
        let gained =
            self.marks().into_iter().filter(|mark| word_starts(new, mark).count() > word_starts(old, mark).count());
        let is_weak = |mark: &str| ["0", "1"].contains(&mark) || (!self.is_addition && self.quoted().contains(&mark));
        gained.map(|mark| if is_weak(mark) { 0.4 } else { 1.0 }).sum()
    }

    /// For new code: how much of the request it has, in nats.
    pub(super) fn coverage(&self, code: &str) -> f32 {
        let code = without_remarks(code);
        (self.marks_gained("", &code) * MARK + shared_terms(&self.terms, &code).len() as f32 * TERM) / 2.0
    }

    pub(super) fn is_about_remarks(&self) -> bool {
        self.terms.iter().any(|term| ["docs", "docum", "jsdoc", "comment"].iter().any(|it| term.starts_with(it)))
    }

    /// A small model likes to say that it made a change, in a comment, instead of making it.
    pub(super) fn fit(&self, place: &Place, new: &str) -> f32 {
        let keeps_remarks = self.is_about_remarks() || place.region.kind == Kind::Prose;
        let [old, new] = [place.code(), new].map(|it| if keeps_remarks { it.to_owned() } else { without_remarks(it) });
        let (removed, added) = changed_words(&old, &new);
        let (words, is_missing) =
            (added.join(" "), |mark: &&&str| !new.contains(**mark) && **mark != place.region.owner);
        let fresh = Vec::from_iter(shared_terms(&self.terms, &words).into_iter().cloned());
        let fresh = fresh.len() - shared_terms(&fresh, &old).len();
        let (said, written) = (name_parts(&self.brief), name_parts(&words));
        let is_echo = said.windows(ECHOED_WORDS).any(|run| written.windows(ECHOED_WORDS).any(|it| it == run));
        let is_second_setting = self.resets_a_number_in(&old) || !self.is_addition && shapes(&new) == shapes(&old);
        self.marks_gained(&old, &new) * MARK + fresh.min(MOST_TERMS) as f32 * TERM
            - self.required_marks().iter().filter(is_missing).count() as f32 * MISSING_MARK
            - removed.len() as f32 * if self.is_addition { REMOVED_FOR_ADDITION } else { REMOVED_WORD }
            - added.len() as f32 * ADDED_WORD
            - f32::from(removed.is_empty() && place.region.kind != Kind::Function && is_second_setting) * SECOND_SETTING
            - f32::from(self.misplaces_a_number(&old, &new)) * MISPLACED_NUMBER
            - f32::from(is_echo) * ECHO
            - f32::from(removed.is_empty() && added.is_empty()) * ONLY_REMARKS
    }
}
