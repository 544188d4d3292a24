//! Reads a request into its parts: names, values, steps, examples and conditions.
//!
//! Names and values are found by their form, so they can be in a request in any human language. Everything else is
//! found by a [`Cue`].

mod conditions;
mod cue;
mod examples;
mod expectation;
mod findings;
mod kind;
mod orders;
mod terms;

pub use conditions::{Bound, Condition, Rule};
pub use cue::Cue;
pub(crate) use examples::NO_ARGUMENTS;
pub use examples::{Call, Example};
pub use expectation::{Expectation, is_literal};
pub use findings::FindingsMeant;
pub use kind::RequestKind;
pub(crate) use orders::{BEHAVIOUR, FINITE_VERB};
pub use terms::shared_terms;

use kinglet_index::{looks_like_code, search_terms};
use kinglet_lang::Span;
use lazy_regex::{Lazy, Regex, lazy_regex};

use crate::edit::names::contains_word;

/// The model is shown at most this many bytes of a request.
const MAX_BRIEF_BYTES: usize = 1200;

/// Matches a line of a traceback that says where, with the code that Python prints under it.
static TRACEBACK_FRAME: Lazy<Regex> =
    lazy_regex!(r#"(?m)^Traceback \(.*\n|^ +File ".*\n(?: {4}.*\n)*|^\s+at .*:\d+.*\n?"#);
/// Matches a quotation. Each kind of quotation mark has its own group for the text inside.
static QUOTED: Lazy<Regex> = lazy_regex!(r#""([^"\n]*)"|`([^`\n]+)`|\B'([^'\n]*)'\B|[“„«「]([^”“»」\n]+)[”“»」]"#);
/// Matches a number or a version.
static NUMBER: Lazy<Regex> = lazy_regex!(r"(?-u:\b)[0-9]+(?:\.[0-9]+)*(?-u:\b)");
/// Matches a path, a flag or a name, with the bracket that shows a call.
static TOKEN: Lazy<Regex> = lazy_regex!(r"[A-Za-z0-9_./-]*[A-Za-z0-9_]\(?|\[\]|\{\}");

/// What the user has asked for, or one step of that.
#[derive(Debug, Clone, Default)]
pub struct Request {
    /// The request in full, as it was given.
    pub(crate) text: String,
    /// The text that the model is shown: the request without traceback frames, truncated to [`MAX_BRIEF_BYTES`].
    pub(crate) brief: String,
    /// The brief with its quotations and the arguments of its calls blanked out, byte for byte. Cues are looked for here.
    pub(crate) prose: String,
    /// The words to search the code for.
    pub(crate) terms: Vec<String>,
}

/// A word, a path or a flag in a request.
pub struct RequestToken<'r> {
    /// The token itself, without a bracket after it.
    pub text: &'r str,
    /// Where it is in the request's brief.
    pub span: Span,
    /// Whether a bracket follows it, as in a call.
    pub is_called: bool,
}

impl Request {
    /// Reads `text`, which may be in any language and may hold a traceback.
    pub fn new(text: &str) -> Self {
        let brief = brief_of(text);
        Self { text: text.to_owned(), terms: search_terms(&brief), prose: prose_of(&brief), brief }
    }

    /// Adds a program's `output` that came with the request. Its tracebacks and errors count, and its other words are
    /// not taken for the user's.
    pub fn with_output(self, output: &str) -> Self {
        let errors = lazy_regex::regex!(r"(?m)^[\w.]*(?:Error|Exception): .*").find_iter(output);
        let last_error = errors.last().map_or("", |error| error.as_str());
        Self { text: format!("{}\n{output}", self.text), ..Self::new(&format!("{}\n{last_error}", self.text)) }
    }

    /// Whether the brief lacks the end of the request, so that an order there would be missed.
    pub(crate) fn is_cut(&self) -> bool {
        self.brief.len() + char::MAX.len_utf8() > MAX_BRIEF_BYTES
    }

    /// Whether the request has `cue` outside its quotations and calls.
    pub(crate) fn says(&self, cue: &Cue) -> bool {
        cue.is_in(&self.prose)
    }

    /// Returns the rest of the brief after the first `cue`.
    pub(crate) fn after(&self, cue: &Cue) -> Option<&str> {
        Some(&self.brief[cue.find(&self.prose)?.end..])
    }

    pub(crate) fn tokens(&self) -> impl Iterator<Item = RequestToken<'_>> {
        TOKEN.find_iter(&self.brief).map(|found| {
            let text = found.as_str().trim_end_matches('(');
            RequestToken { text, span: found.start()..found.start() + text.len(), is_called: text.len() < found.len() }
        })
    }

    /// Returns the terms that are not parts of `name`, and so say more than which definition is meant.
    pub(crate) fn terms_besides(&self, name: &str) -> Vec<String> {
        let parts = kinglet_index::name_parts(name);
        self.terms.iter().filter(|term| !parts.contains(term)).cloned().collect()
    }

    pub(crate) fn numbers(&self) -> Vec<&str> {
        numbers_in(&self.brief).map(|span| &self.brief[span]).collect()
    }

    /// Returns the text inside each pair of quotation marks, unless that is empty.
    pub(crate) fn quoted(&self) -> Vec<&str> {
        quotations_in(&self.brief).map(|span| &self.brief[span]).filter(|inside| !inside.is_empty()).collect()
    }

    /// Returns the words that can only be names in code, once each.
    pub(crate) fn names(&self) -> Vec<&str> {
        let quoted = self.quoted();
        let mut names = Vec::new();
        for RequestToken { text, is_called, .. } in self.tokens().filter(|token| !token.text.contains(['/', '-'])) {
            let name = if is_called { text.rsplit('.').next().unwrap_or(text) } else { text };
            let is_code = is_called || looks_like_code(name) || quoted.contains(&name);
            if is_code && is_identifier(name) && !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    pub(crate) fn is_english(&self) -> bool {
        static ENGLISH: Cue =
            Cue::new("the, is, to, it, of, for, and, that, should, what, how, does, with, when, which, add");
        self.says(&ENGLISH)
    }

    pub(crate) fn has_word(&self, word: &str) -> bool {
        contains_word(&self.brief, word)
    }
}

/// Shortens a request for the model, by dropping traceback frames and blank lines and cutting off the rest.
fn brief_of(text: &str) -> String {
    let text = text.replace("\r\n", "\n");
    let without_frames = TRACEBACK_FRAME.replace_all(&text, "");
    let lines: Vec<_> = without_frames.lines().filter(|line| !line.trim().is_empty()).collect();
    let brief = lines.join("\n");
    brief[..brief.floor_char_boundary(MAX_BRIEF_BYTES)].to_owned()
}

/// Puts underscores in place of what is quoted in `brief`, and of the arguments of its calls.
fn prose_of(brief: &str) -> String {
    let blank_out = |text: &mut String, span: Span| text.replace_range(span.clone(), &"_".repeat(span.len()));
    let mut prose = brief.to_owned();
    for quotation in quotations_in(brief) {
        blank_out(&mut prose, quotation);
    }
    let openings = TOKEN.find_iter(brief).filter(|token| token.as_str().ends_with('('));
    for opening in openings.map(|token| token.end() - 1) {
        if let Some(closing) = closing_bracket(&prose, opening) {
            blank_out(&mut prose, opening + 1..closing);
        }
    }
    prose
}

/// Returns the offset of the bracket that closes the one at `opening`. Brackets in strings must have been blanked out.
pub(crate) fn closing_bracket(text: &str, opening: usize) -> Option<usize> {
    let mut depth = 0;
    for (offset, byte) in text.bytes().enumerate().skip(opening) {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            _ if depth == 0 => return None,
            b')' | b']' | b'}' if depth == 1 => return Some(offset),
            b')' | b']' | b'}' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Whether `word` could be the name of something in code.
pub(crate) fn is_identifier(word: &str) -> bool {
    word.starts_with(|c: char| !c.is_ascii_digit()) && word.chars().all(|c| c == '_' || c.is_alphanumeric())
}

/// Iterates over the span of each number and version in `text`.
pub(crate) fn numbers_in(text: &str) -> impl Iterator<Item = Span> {
    NUMBER.find_iter(text).map(|found| found.range())
}

/// Iterates over the span inside each pair of quotation marks in `text`.
pub(crate) fn quotations_in(text: &str) -> impl Iterator<Item = Span> {
    QUOTED.captures_iter(text).filter_map(|groups| Some(groups.iter().skip(1).flatten().next()?.range()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_values_are_found_in_any_language() {
        let request = Request::new("把max_size改成3.12, it's the user's 'big day' para total()");
        assert_eq!(request.names(), ["max_size", "total"]);
        assert_eq!(request.numbers(), ["3.12"]);
        assert_eq!(request.quoted(), ["big day"]);
    }

    #[test]
    fn cues_are_not_looked_for_in_quotations_or_arguments() {
        assert_eq!(Request::new("say \"né\" in f(a, g(')')) (now)").prose, "say \"___\" in f(_________) (now)");
    }

    #[test]
    fn the_model_sees_a_traceback_without_its_frames() {
        let text =
            "it crashes\n\nTraceback (most recent call last):\n  File \"a.py\", line 3, in f\n    g()\nKeyError: 1";
        for line_ending in ["\n", "\r\n"] {
            assert_eq!(Request::new(&text.replace('\n', line_ending)).brief, "it crashes\nKeyError: 1");
        }
    }
}
