//! What can be read from a request without understanding its language.

use kinglet_index::{looks_like_code, search_terms};
use kinglet_workspace::ProjectPath;
use regex::Regex;
use std::sync::LazyLock;

use crate::edit::names::word_starts;

const LONGEST_BRIEF: usize = 1200;

/// A line of a traceback that says where, with the code that Python prints under it.
static FRAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^Traceback \(.*\n|^ +File ".*\n(?: {4}.*\n)*|^\s+at .*:\d+.*\n?"#).expect("the pattern is valid")
});
static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""([^"\n]+)"|`([^`\n]+)`|(?:^|\s)'([^'\n]+)'|[“„«]([^”“»\n]+)[”“»]"#).expect("the pattern is valid")
});
static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u:\b)[0-9]+(?:\.[0-9]+)*(?-u:\b)").expect("the pattern is valid"));
/// Paths, flags and names, with the bracket that shows a call.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[A-Za-z0-9_./-]*[A-Za-z0-9_]\(?|\[\]|\{\}").expect("the pattern is valid"));

/// The last request that changed something.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Earlier {
    pub text: String,
    /// The lines that it added, from 1.
    pub lines: Vec<(ProjectPath, usize)>,
}

#[derive(Debug, Clone, Default)]
pub struct Request {
    pub(super) text: String,
    /// What the model is shown: no frames of a traceback, and not much else of a long text.
    pub(super) brief: String,
    pub(super) terms: Vec<String>,
    /// The user's own words for the value to change, where the model has added others to `terms`.
    pub(super) subject: Vec<String>,
    pub(super) earlier: Option<Earlier>,
    pub(super) is_addition: bool,
}

impl Request {
    pub fn new(text: &str, earlier: Option<Earlier>) -> Self {
        let brief = FRAME.replace_all(text, "");
        let brief = Vec::from_iter(brief.lines().filter(|line| !line.trim().is_empty())).join("\n");
        let brief = brief[..brief.floor_char_boundary(LONGEST_BRIEF)].to_owned();
        Self { text: text.to_owned(), terms: search_terms(&brief), brief, earlier, ..Self::default() }
    }

    /// Each with whether a bracket follows it.
    pub(super) fn tokens(&self) -> impl Iterator<Item = (&str, bool)> {
        TOKEN.find_iter(&self.brief).map(|found| (found.as_str().trim_end_matches('('), found.as_str().ends_with('(')))
    }

    pub(super) fn terms_without_numbers(&self) -> Vec<String> {
        self.terms.iter().filter(|term| !term.starts_with(char::is_numeric)).cloned().collect()
    }

    pub(super) fn numbers(&self) -> Vec<&str> {
        NUMBER.find_iter(&self.brief).map(|found| found.as_str()).collect()
    }

    pub(super) fn quoted(&self) -> Vec<&str> {
        let found = QUOTED.captures_iter(&self.brief);
        found.filter_map(|groups| Some(groups.iter().skip(1).flatten().next()?.as_str())).collect()
    }

    /// The words that can only be names in code.
    pub(super) fn names(&self) -> Vec<&str> {
        let (quoted, mut names) = (self.quoted(), Vec::new());
        for (token, is_called) in self.tokens().filter(|(token, _)| !token.contains(['/', '-'])) {
            let name = if is_called { token.rsplit('.').next().unwrap_or(token) } else { token };
            if is_name(name) && (is_called || looks_like_code(name) || quoted.contains(&name)) && !names.contains(&name)
            {
                names.push(name);
            }
        }
        names
    }

    /// What is written as it would be in code: values, names, flags and routes.
    pub(super) fn marks(&self) -> Vec<&str> {
        let is_mark = |token: &&str| {
            token.starts_with(['/', '[', '{']) || token.starts_with("--") || token.contains('.') && !token.contains('/')
        };
        let others = self.tokens().map(|(token, _)| token).filter(is_mark).collect();
        let mut marks = [self.numbers(), self.quoted(), self.names(), others].concat();
        marks.sort();
        marks.dedup();
        marks
    }

    pub(super) fn new_flags_and_routes(&self) -> Vec<&str> {
        let is_one = |mark: &&str| self.is_addition && mark.starts_with(['-', '/']) && !mark.contains([' ', '.']);
        self.marks().into_iter().filter(is_one).take(1).collect()
    }

    /// What an addition is incomplete without: its flag or route, and the names that it is to use.
    pub(super) fn required_marks(&self) -> Vec<&str> {
        let names = self.names().into_iter().filter(|name| self.is_addition && !self.quoted().contains(name));
        self.new_flags_and_routes().into_iter().chain(names).collect()
    }

    pub(super) fn has_word(&self, word: &str) -> bool {
        word_starts(&self.brief, word).next().is_some()
    }
}

pub fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| !c.is_ascii_digit()) && word.chars().all(|c| c == '_' || c.is_alphanumeric())
}

/// The numbers and versions in `text`, by where they are.
pub fn numbers_in(text: &str) -> impl Iterator<Item = kinglet_lang::Span> {
    NUMBER.find_iter(text).map(|found| found.range())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_are_found_in_any_language() {
        for (text, expected) in [
            ("haz que total() devuelva [] con --quiet", vec!["--quiet", "[]", "total"]),
            ("把max_size改成3.12", vec!["3.12", "max_size"]),
            ("it's the user's \"big day\" at GET /days.", vec!["/days", "big day"]),
        ] {
            assert_eq!(Request::new(text, None).marks(), expected);
        }
    }

    #[test]
    fn the_model_sees_a_traceback_without_its_frames() {
        let text =
            "it crashes\n\nTraceback (most recent call last):\n  File \"a.py\", line 3, in f\n    g()\nKeyError: 1";
        assert_eq!(Request::new(text, None).brief, "it crashes\nKeyError: 1");
    }
}
