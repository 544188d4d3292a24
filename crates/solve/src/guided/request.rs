//! Extracts names, values and flags from a request by pattern, so that it can be in any human language.

use kinglet_base::ProjectPath;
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
static QUOTED: Lazy<Regex> = lazy_regex!(r#""([^"\n]+)"|`([^`\n]+)`|(?:^|\s)'([^'\n]+)'|[“„«]([^”“»\n]+)[”“»]"#);
/// Matches a number or a version.
static NUMBER: Lazy<Regex> = lazy_regex!(r"(?-u:\b)[0-9]+(?:\.[0-9]+)*(?-u:\b)");
/// Matches a path, a flag or a name, with the bracket that shows a call.
static TOKEN: Lazy<Regex> = lazy_regex!(r"[A-Za-z0-9_./-]*[A-Za-z0-9_]\(?|\[\]|\{\}");

/// The last request that changed something, which the present one may follow on from.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PreviousRequest {
    /// What the user asked for then.
    pub text: String,
    /// The lines that it added, each as a file and a line number from 1.
    pub lines: Vec<(ProjectPath, usize)>,
}

/// What the user has asked for, with the words and values that can be picked out of it.
#[derive(Debug, Clone, Default)]
pub struct Request {
    /// The request in full, as it was given.
    pub(super) text: String,
    /// The text that the model is shown: the request without traceback frames, truncated to [`MAX_BRIEF_BYTES`].
    pub(super) brief: String,
    /// The words to search the code for.
    pub(super) terms: Vec<String>,
    /// The user's own words for the value to change. Set only when a translation has added other words to `terms`.
    pub(super) subject: Vec<String>,
    /// The request that this one follows on from. It is dropped if this one finds places of its own.
    pub(super) earlier: Option<PreviousRequest>,
    /// Whether it asks for one more of something, such as a flag or a route.
    pub(super) is_addition: bool,
}

/// A word, a path or a flag in a request.
pub struct RequestToken<'r> {
    /// The token itself, without a bracket after it.
    pub text: &'r str,
    /// Whether a bracket follows it, as in a call.
    pub is_called: bool,
}

impl Request {
    /// Reads `text`, which may be in any language and may hold a traceback.
    pub fn new(text: &str, earlier: Option<PreviousRequest>) -> Self {
        let brief = brief_of(text);
        Self { text: text.to_owned(), terms: search_terms(&brief), brief, earlier, ..Self::default() }
    }

    pub(super) fn tokens(&self) -> impl Iterator<Item = RequestToken<'_>> {
        TOKEN.find_iter(&self.brief).map(|found| {
            let written = found.as_str();
            RequestToken { text: written.trim_end_matches('('), is_called: written.ends_with('(') }
        })
    }

    pub(super) fn terms_without_numbers(&self) -> Vec<String> {
        self.terms.iter().filter(|term| !term.starts_with(char::is_numeric)).cloned().collect()
    }

    pub(super) fn numbers(&self) -> Vec<&str> {
        NUMBER.find_iter(&self.brief).map(|found| found.as_str()).collect()
    }

    /// Returns the text inside each pair of quotation marks.
    pub(super) fn quoted(&self) -> Vec<&str> {
        let quotations = QUOTED.captures_iter(&self.brief);
        let insides = quotations.filter_map(|groups| groups.iter().skip(1).flatten().next());
        insides.map(|inside| inside.as_str()).collect()
    }

    /// Returns the words that can only be names in code, once each.
    pub(super) fn names(&self) -> Vec<&str> {
        let quoted = self.quoted();
        let mut names = Vec::new();
        for RequestToken { text, is_called } in self.tokens().filter(|token| !token.text.contains(['/', '-'])) {
            let name = if is_called { text.rsplit('.').next().unwrap_or(text) } else { text };
            let is_code = is_called || looks_like_code(name) || quoted.contains(&name);
            if is_code && is_identifier(name) && !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// Returns the parts of the request that are written as code (values, names, flags and routes), sorted and
    /// distinct.
    pub(super) fn code_tokens(&self) -> Vec<&str> {
        let punctuated: Vec<_> =
            self.tokens().map(|token| token.text).filter(|text| has_code_punctuation(text)).collect();
        let mut tokens = [self.numbers(), self.quoted(), self.names(), punctuated].concat();
        tokens.sort();
        tokens.dedup();
        tokens
    }

    /// Returns the flag or the route that an addition asks for.
    pub(super) fn new_flag_or_route(&self) -> Option<&str> {
        if !self.is_addition {
            return None;
        }
        self.code_tokens().into_iter().find(|token| token.starts_with(['-', '/']) && !token.contains([' ', '.']))
    }

    /// Returns the tokens that an addition must contain: its flag or route, and the unquoted names in the request.
    pub(super) fn required_tokens(&self) -> Vec<&str> {
        if !self.is_addition {
            return Vec::new();
        }
        let quoted = self.quoted();
        let mut required = Vec::new();
        if let Some(flag_or_route) = self.new_flag_or_route() {
            required.push(flag_or_route);
        }
        required.extend(self.names().into_iter().filter(|name| !quoted.contains(name)));
        required
    }

    pub(super) fn has_word(&self, word: &str) -> bool {
        contains_word(&self.brief, word)
    }
}

/// Shortens a request for the model, by dropping traceback frames and blank lines and cutting off the rest.
fn brief_of(text: &str) -> String {
    let without_frames = TRACEBACK_FRAME.replace_all(text, "");
    let lines: Vec<_> = without_frames.lines().filter(|line| !line.trim().is_empty()).collect();
    let brief = lines.join("\n");
    brief[..brief.floor_char_boundary(MAX_BRIEF_BYTES)].to_owned()
}

/// Whether `token` is a route, an empty collection, a long flag or a dotted name.
fn has_code_punctuation(token: &str) -> bool {
    let is_dotted_name = token.contains('.') && !token.contains('/');
    token.starts_with(['/', '[', '{']) || token.starts_with("--") || is_dotted_name
}

/// Whether `word` could be the name of something in code.
pub fn is_identifier(word: &str) -> bool {
    word.starts_with(|c: char| !c.is_ascii_digit()) && word.chars().all(|c| c == '_' || c.is_alphanumeric())
}

/// Returns the span of each number and version in `text`.
pub fn numbers_in(text: &str) -> impl Iterator<Item = Span> {
    NUMBER.find_iter(text).map(|found| found.range())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_tokens_are_found_in_any_language() {
        for (text, expected) in [
            ("haz que total() devuelva [] con --quiet", vec!["--quiet", "[]", "total"]),
            ("把max_size改成3.12", vec!["3.12", "max_size"]),
            ("it's the user's \"big day\" at GET /days.", vec!["/days", "big day"]),
        ] {
            assert_eq!(Request::new(text, None).code_tokens(), expected);
        }
    }

    #[test]
    fn the_model_sees_a_traceback_without_its_frames() {
        let text =
            "it crashes\n\nTraceback (most recent call last):\n  File \"a.py\", line 3, in f\n    g()\nKeyError: 1";
        assert_eq!(Request::new(text, None).brief, "it crashes\nKeyError: 1");
    }
}
