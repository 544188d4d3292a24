//! Scores how well an edit matches the request, from the words that it adds and removes.
//!
//! A request's *terms* are its search words. Its *code tokens* are the parts written as code: numbers, quoted text,
//! identifiers, flags and routes.
//!
//! Every bonus and penalty is in nats, so that it can be added to a draft's prior.

use kinglet_index::name_parts;
use kinglet_lang::DefinitionKind;
use std::collections::BTreeSet;

use super::comments::without_comments;
use super::place::Place;
use super::request::Request;
use super::terms::shared_terms;
use crate::edit::changed_words;
use crate::edit::names::word_starts;

/// Rewards each of the request's code tokens that an edit puts in.
const CODE_TOKEN_BONUS: f32 = 1.5;
/// The weight, relative to other code tokens, of one that may appear by chance or be only an example.
const WEAK_TOKEN_SHARE: f32 = 0.4;
/// Rewards each of the request's terms that an edit brings into the code.
const TERM_BONUS: f32 = 0.5;
/// At most this many terms of an edit are rewarded.
const MAX_REWARDED_TERMS: usize = 3;
/// New code earns this share of the bonuses that an edit would.
const NEW_CODE_SHARE: f32 = 0.5;

/// Penalises each flag, route or name that an addition needs and lacks.
const MISSING_TOKEN_PENALTY: f32 = 2.5;
/// Penalises each word that an edit removes.
const REMOVED_WORD_PENALTY: f32 = 0.15;
/// Penalises each word that an edit removes when the request asks only to add something.
const REMOVED_FOR_ADDITION_PENALTY: f32 = 0.8;
/// Penalises each word that an edit adds.
const ADDED_WORD_PENALTY: f32 = 0.02;
/// Penalises an edit that changes only comments. A small model likes to describe a change instead of making it.
const ONLY_COMMENTS_PENALTY: f32 = 8.0;
/// Penalises adding a setting when the request meant to change an existing one. Nothing would read the new setting.
const SECOND_SETTING_PENALTY: f32 = 5.0;
/// Penalises an edit that gives the request's number to something that the user's own words do not describe.
const MISPLACED_NUMBER_PENALTY: f32 = 5.0;
/// Penalises an edit that copies the request's wording into the code.
const ECHO_PENALTY: f32 = 1.5;
/// An edit echoes the request if it has this many of its words in a row.
const ECHOED_WORDS: usize = 6;

/// A request with a term that begins with one of these asks for comments or documentation.
const COMMENT_TERMS: [&str; 4] = ["docs", "docum", "jsdoc", "comment"];

impl Request {
    /// Scores the edit that gives `place` the code `new`. Comments count only in prose, or if they were asked for.
    pub(super) fn fit(&self, place: &Place, new: &str) -> f32 {
        if self.is_about_comments() || place.region.kind == DefinitionKind::Prose {
            self.score_edit(place, place.code(), new)
        } else {
            self.score_edit(place, &without_comments(place.code()), &without_comments(new))
        }
    }

    /// Scores new code by how many of the request's code tokens and terms it contains.
    pub(super) fn coverage(&self, code: &str) -> f32 {
        let code = without_comments(code);
        let terms = shared_terms(&self.terms, &code).len();
        (self.code_tokens_gained("", &code) * CODE_TOKEN_BONUS + terms as f32 * TERM_BONUS) * NEW_CODE_SHARE
    }

    /// Counts the request's code tokens that `new` has more of than `old`. Some count for less than one, since a 0 or
    /// a 1 may be there by chance, and a quotation may be only an example.
    pub(super) fn code_tokens_gained(&self, old: &str, new: &str) -> f32 {
        let is_gained = |token: &str| word_starts(new, token).count() > word_starts(old, token).count();
        let is_weak = |token: &str| matches!(token, "0" | "1") || (!self.is_addition && self.quoted().contains(&token));
        let gained = self.code_tokens().into_iter().filter(|token| is_gained(token));
        gained.map(|token| if is_weak(token) { WEAK_TOKEN_SHARE } else { 1.0 }).sum()
    }

    pub(super) fn is_about_comments(&self) -> bool {
        self.terms.iter().any(|term| COMMENT_TERMS.iter().any(|start| term.starts_with(start)))
    }

    fn score_edit(&self, place: &Place, old: &str, new: &str) -> f32 {
        let (removed, added) = changed_words(old, new);
        let added_text = added.join(" ");
        let removal_penalty = if self.is_addition { REMOVED_FOR_ADDITION_PENALTY } else { REMOVED_WORD_PENALTY };

        let mut score = self.code_tokens_gained(old, new) * CODE_TOKEN_BONUS;
        score += self.count_new_terms(old, &added_text).min(MAX_REWARDED_TERMS) as f32 * TERM_BONUS;
        score -= self.count_missing_tokens(place, new) as f32 * MISSING_TOKEN_PENALTY;
        score -= removed.len() as f32 * removal_penalty;
        score -= added.len() as f32 * ADDED_WORD_PENALTY;
        if removed.is_empty() && place.region.kind != DefinitionKind::Function && self.means_existing_setting(old, new)
        {
            score -= SECOND_SETTING_PENALTY;
        }
        if self.misplaces_a_number(old, new) {
            score -= MISPLACED_NUMBER_PENALTY;
        }
        if self.is_echoed_in(&added_text) {
            score -= ECHO_PENALTY;
        }
        if removed.is_empty() && added.is_empty() {
            score -= ONLY_COMMENTS_PENALTY;
        }
        score
    }

    /// Counts the request's terms that `added` has and `old` does not.
    fn count_new_terms(&self, old: &str, added: &str) -> usize {
        let in_old = shared_terms(&self.terms, old);
        shared_terms(&self.terms, added).iter().filter(|term| !in_old.contains(term)).count()
    }

    /// Counts the tokens that an addition needs and `new` lacks. A method need not name its own class.
    fn count_missing_tokens(&self, place: &Place, new: &str) -> usize {
        self.required_tokens().into_iter().filter(|token| !new.contains(*token) && *token != place.region.owner).count()
    }

    /// Whether the request probably means to change an existing setting in `old`. Either it describes that setting, or
    /// `new` only repeats a line of `old` with a different number.
    fn means_existing_setting(&self, old: &str, new: &str) -> bool {
        self.resets_a_number_in(old) || (!self.is_addition && line_shapes(new) == line_shapes(old))
    }

    fn is_echoed_in(&self, added: &str) -> bool {
        let requested = name_parts(&self.brief);
        let written = name_parts(added);
        requested.windows(ECHOED_WORDS).any(|phrase| written.windows(ECHOED_WORDS).any(|other| other == phrase))
    }
}

/// Returns the distinct lines of `code`, each reduced to its letters.
fn line_shapes(code: &str) -> BTreeSet<String> {
    code.lines().map(|line| line.chars().filter(|c| c.is_alphabetic()).collect()).collect()
}
