//! Matches the values in a request to the settings that it describes. This produces drafts without using the model, and
//! detects edits that only replace one value.

use kinglet_lang::{Span, WordKind, line_start, words};
use lazy_regex::{Lazy, Regex, lazy_regex};

use super::comments::{is_comment, without_comments};
use super::draft::CodeDraft;
use super::request::{Request, numbers_in};
use super::terms::shared_terms;
use crate::edit::names::contains_word;
use crate::edit::{Edit, changed_words};

/// At most this many settings of one place each get a draft with the request's value.
const MAX_SUBSTITUTIONS: usize = 6;
/// The prior, in nats, of a draft in which the program has put the value.
const SUBSTITUTION_PRIOR: f32 = -1.5;

/// Matches the text before a setting's value, such as `name = ` or `"name": `, and captures the name.
static SETTING: Lazy<Regex> = lazy_regex!(r#"([\w-]+)["']?(?:: ?[\w&]+ ?= ?|: ?| ?= ?)["']?$"#);

/// The replacement of one number or string by another. Strings are without their quotation marks.
pub struct ValueChange {
    /// The value that the code had.
    pub old: String,
    /// The value that the request gives.
    pub new: String,
}

impl Request {
    /// Whether the request gives a number, and describes a setting in `code` that has one.
    pub(super) fn resets_a_number_in(&self, code: &str) -> bool {
        self.gives_new_number() && numbers_in(code).any(|span| self.terms_in_setting_name(code, &span) > 0)
    }

    /// Returns the terms that `code` has on a line with a number, if the request gives a new one.
    pub(super) fn subject_in(&self, code: &str) -> Vec<String> {
        if !self.gives_new_number() {
            return Vec::new();
        }
        let code = without_comments(code);
        let lines: Vec<_> = code.lines().filter(|line| numbers_in(line).next().is_some()).collect();
        shared_terms(&self.terms_without_numbers(), &lines.join("\n")).into_iter().cloned().collect()
    }

    /// Whether `new` gives the request's number only to something other than its subject.
    pub(super) fn misplaces_a_number(&self, old: &str, new: &str) -> bool {
        if self.subject.is_empty() {
            return false;
        }
        let numbers = self.numbers();
        let has_number = |line: &str| numbers.iter().any(|number| contains_word(line, number));
        let is_new = |line: &str| old.lines().all(|old_line| old_line != line);
        let lines: Vec<_> = new.lines().filter(|line| has_number(line) && is_new(line)).collect();
        !lines.is_empty() && shared_terms(&self.subject, &lines.join("\n")).is_empty()
    }

    /// Drafts `code` with the request's value in each of the settings that the request describes best.
    pub(super) fn substitutions(&self, code: &str) -> Vec<CodeDraft> {
        let numbers = self.numbers();
        let quoted = self.quoted();
        let number_edits = numbers_in(code).filter_map(|span| substitution(code, span, &numbers));
        let string_edits = string_contents(code).filter_map(|span| substitution(code, span, &quoted));
        let edits: Vec<_> = number_edits.chain(string_edits).collect();

        let relevance = |edit: &Edit| self.terms_in_setting_name(code, &edit.span);
        let highest = edits.iter().map(relevance).max().unwrap_or(0);
        if highest == 0 {
            return Vec::new();
        }
        let best = edits.iter().filter(|edit| relevance(edit) == highest).take(MAX_SUBSTITUTIONS);
        best.filter_map(|edit| edit.apply(code)).map(|code| CodeDraft { code, prior: SUBSTITUTION_PRIOR }).collect()
    }

    /// Returns the change if `old` and `new` differ in only one value, and the new value appears in the request.
    pub(super) fn value_change(&self, old: &str, new: &str) -> Option<ValueChange> {
        let change = changed_number(old, new).or_else(|| changed_string(old, new))?;
        self.has_word(&change.new).then_some(change)
    }

    fn gives_new_number(&self) -> bool {
        !self.is_addition && !self.numbers().is_empty()
    }

    /// Counts the request's terms in the name that `code` gives to the value at `span`.
    fn terms_in_setting_name(&self, code: &str, span: &Span) -> usize {
        let Some(before) = code.get(line_start(code, span.start)..span.start) else { return 0 };
        if is_comment(before) {
            return 0;
        }
        SETTING.captures(before).map_or(0, |setting| shared_terms(&self.terms, &setting[1]).len())
    }
}

/// Returns the span inside the quotation marks of each string in `code`.
fn string_contents(code: &str) -> impl Iterator<Item = Span> {
    words(code).filter(|word| word.kind == WordKind::Quoted).map(|word| word.span.start + 1..word.span.end - 1)
}

/// Returns the edit that replaces the value at `span`, if exactly one of `values` differs from it.
fn substitution(code: &str, span: Span, values: &[&str]) -> Option<Edit> {
    let current = code.get(span.clone());
    let others: Vec<&str> = values.iter().copied().filter(|value| Some(*value) != current).collect();
    match others[..] {
        [value] if !span.is_empty() => Some(Edit::new(span, value)),
        _ => None,
    }
}

/// Returns the change if `old` and `new` differ in one number and in nothing else.
fn changed_number(old: &str, new: &str) -> Option<ValueChange> {
    let mut pairs = numbers_in(old).zip(numbers_in(new));
    let (in_old, in_new) = pairs.find(|(in_old, in_new)| old[in_old.clone()] != new[in_new.clone()])?;
    let is_only_change = old[..in_old.start] == new[..in_new.start] && old[in_old.end..] == new[in_new.end..];
    is_only_change.then(|| ValueChange { old: old[in_old].to_owned(), new: new[in_new].to_owned() })
}

/// Returns the change if `new` has a string in place of one word of `old`, and no other word differs.
fn changed_string(old: &str, new: &str) -> Option<ValueChange> {
    let (removed, added) = changed_words(old, new);
    let ([removed], [added]) = (&removed[..], &added[..]) else { return None };
    let is_string = words(added).all(|word| word.kind == WordKind::Quoted);
    is_string.then(|| ValueChange { old: unquoted(removed).to_owned(), new: unquoted(added).to_owned() })
}

/// Returns a literal without its quotation marks, if it has any.
pub fn unquoted(literal: &str) -> &str {
    literal.trim_matches(['"', '\''])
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
            let drafted: Vec<_> = request.substitutions(code).into_iter().map(|draft| draft.code).collect();
            assert_eq!(drafted, expected);
        }
    }
}
