//! How well an edit fits the request: by its words, and by how likely the model finds the request once it has seen the edit.

use kinglet_index::{Language, Syntax};
use kinglet_model::{Message, Role};
use similar::TextDiff;

use super::places::{Place, shared_terms};
use super::request::{Request, word_starts};
use super::{Guide, Guided};
use crate::patch::changed_words;

/// In nats.
const MARK: f32 = 2.0;
const TERM: f32 = 0.6;
const REMOVED_WORD: f32 = 0.35;
const ADDED_WORD: f32 = 0.08;
const ONLY_REMARKS: f32 = 3.0;
const MOST_TERMS: usize = 4;
const LONGEST_DESCRIBED: usize = 240;

impl Request {
    /// How many of the request's marks `new` has more of than `old`.
    pub(super) fn marks_gained(&self, old: &str, new: &str) -> usize {
        self.marks().iter().filter(|mark| word_starts(new, mark).count() > word_starts(old, mark).count()).count()
    }

    pub(super) fn fit(&self, language: Language, old: &str, new: &str) -> f32 {
        let (removed, added) = changed_words(old, new);
        let terms = |words: &[&str]| shared_terms(&self.terms, &words.join(" ")).len().min(MOST_TERMS) as f32;
        let is_remark = language.has_grammar()
            && Syntax::parse(language, old).fingerprint() == Syntax::parse(language, new).fingerprint();
        self.marks_gained(old, new) as f32 * MARK + terms(&added) * TERM
            - removed.len() as f32 * REMOVED_WORD
            - added.len() as f32 * ADDED_WORD
            - if is_remark { ONLY_REMARKS } else { 0.0 }
    }
}

impl Guide<'_, '_> {
    /// The log-probability of the request, given that `place` became `code`. `None` if the model cannot tell.
    pub(super) fn likelihood(&mut self, place: &Place, code: &str) -> Guided<Option<f32>> {
        let (old, new) = (format!("{}\n", place.code()), format!("{code}\n"));
        let diff = TextDiff::from_lines(&old, &new);
        let mut patch = String::new();
        for change in diff.grouped_ops(1).iter().flatten().flat_map(|op| diff.iter_changes(op)) {
            patch += &format!("{}{}", change.tag(), change.value());
        }
        let title = format!("{}, in {}", place.region.path, place.region.full_name());
        let examples = Message {
            is_fixed: true,
            ..Message::new(Role::System, include_str!("../../prompts/describe.txt").trim_end())
        };
        let messages =
            [examples, Message::new(Role::User, format!("{}\n{patch}Request:", title.trim_end_matches(", in ")))];
        let brief = self.request.brief.lines().next().unwrap_or_default();
        let ending = format!(" {}", &brief[..brief.floor_char_boundary(LONGEST_DESCRIBED)]);
        let Some(scorer) = self.means.model.scorer() else { return Ok(None) };
        Ok(Some(scorer.likelihood(&messages, &ending, self.means.cancel)?))
    }
}
