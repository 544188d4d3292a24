//! Candidates that need no model: a value from the request, in the setting that it describes.

use kinglet_lang::{Span, WordKind, line_start, words};
use regex::Regex;
use std::sync::LazyLock;

use super::places::shared_terms;
use super::remarks::{is_remark, without_remarks};
use super::request::{Request, numbers_in};
use super::rewrite::Draft;
use crate::edit::Edit;
use crate::edit::names::word_starts;

const MOST_VALUES: usize = 6;
/// In nats.
const SUBSTITUTED: f32 = -1.5;

/// What comes before a value that is given a name.
static SETTING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"([\w-]+)["']?(?:: ?[\w&]+ ?= ?|: ?| ?= ?)["']?$"#).expect("the pattern is valid"));

impl Request {
    /// How many of the request's words are in the name that the value at `span` is given.
    fn describes(&self, code: &str, span: &Span) -> usize {
        let before = code.get(line_start(code, span.start)..span.start).filter(|before| !is_remark(before));
        before.and_then(|before| SETTING.captures(before)).map_or(0, |name| shared_terms(&self.terms, &name[1]).len())
    }

    pub(super) fn resets_a_number_in(&self, code: &str) -> bool {
        !self.is_addition && !self.numbers().is_empty() && numbers_in(code).any(|span| self.describes(code, &span) > 0)
    }

    /// The terms that `code` has on a line with a number, if the request gives a new one.
    pub(super) fn subject_in(&self, code: &str) -> Vec<String> {
        if self.is_addition || self.numbers().is_empty() {
            return Vec::new();
        }
        let code = without_remarks(code);
        let lines = Vec::from_iter(code.lines().filter(|line| numbers_in(line).next().is_some()));
        shared_terms(&self.terms_without_numbers(), &lines.join("\n")).into_iter().cloned().collect()
    }

    /// Whether `new` gives the request's number only to something other than its subject.
    pub(super) fn misplaces_a_number(&self, old: &str, new: &str) -> bool {
        if self.subject.is_empty() {
            return false;
        }
        let numbers = self.numbers();
        let has_number = |line: &str| numbers.iter().any(|number| word_starts(line, number).next().is_some());
        let lines = Vec::from_iter(new.lines().filter(|line| has_number(line) && !old.lines().any(|it| it == *line)));
        !lines.is_empty() && shared_terms(&self.subject, &lines.join("\n")).is_empty()
    }

    pub(super) fn substitutions(&self, code: &str) -> Vec<Draft> {
        let texts =
            words(code).filter(|word| word.kind == WordKind::Quoted).map(|it| it.span.start + 1..it.span.end - 1);
        let (quoted, numbers) = (self.quoted(), self.numbers());
        let slots = numbers_in(code).map(|span| (span, &numbers)).chain(texts.map(|span| (span, &quoted)));
        let mut edits = Vec::new();
        for (span, values) in slots.filter(|(span, _)| span.start < span.end) {
            let reasons = self.describes(code, &span);
            if let [value] = Vec::from_iter(values.iter().filter(|it| Some(**it) != code.get(span.clone())))[..] {
                edits.extend((reasons > 0).then(|| (reasons, Edit::new(span, *value))));
            }
        }
        let most = edits.iter().map(|(reasons, _)| *reasons).max();
        let best = edits.iter().filter(|(reasons, _)| Some(*reasons) == most).take(MOST_VALUES);
        best.filter_map(|(_, edit)| Some(Draft { code: edit.apply(code)?, prior: SUBSTITUTED })).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_goes_only_where_its_name_is_given_one() {
        let request = Request::new("show 50 rows on a page", None);
        for (code, expected) in [
            ("{ port: 80, pageSize: 20 }", &["{ port: 80, pageSize: 50 }"][..]),
            ("def f(rows: int = 9, n=1):", &["def f(rows: int = 50, n=1):"]),
            ("start = (page - 1) * size", &[]),
        ] {
            assert_eq!(Vec::from_iter(request.substitutions(code).into_iter().map(|draft| draft.code)), expected);
        }
    }
}
