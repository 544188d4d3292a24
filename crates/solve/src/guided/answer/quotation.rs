//! Finds the real words behind the model's quotation of the code, which is often not exact.

use lazy_regex::{regex, regex_is_match};
use std::cmp::Reverse;

use crate::edit::names::contains_word;
use crate::request::shared_terms;

/// A comment with fewer of the question's terms may have them by chance.
const MIN_ECHOED_TERMS: usize = 3;

/// Words of the project that an answer can rest on.
#[derive(Debug, PartialEq, Eq)]
pub enum Quotation<'e> {
    Code(&'e str),
    Comment(&'e str),
}

impl<'e> Quotation<'e> {
    /// Returns the line that has what the model `quoted`, or else one that has its number, or else the sentence of a
    /// comment that has all of its words. If there is none, the model has made its evidence up.
    pub fn nearest(quoted: &str, lines: &[&'e str], comments: &[&'e str]) -> Option<Self> {
        let words: Vec<_> = regex!(r"\d+(?:\.\d+)?|\w+").find_iter(quoted).map(|word| word.as_str()).collect();
        let likeness = |text: &str| words.iter().filter(|word| contains_word(text, word)).count();
        let has_all = |text: &&str| !words.is_empty() && likeness(text) == words.len();
        let squeezed = |text: &str| text.replace(char::is_whitespace, "");
        let exact = lines.iter().copied().find(|line| has_all(line) && squeezed(line).contains(&squeezed(quoted)));
        let has_number =
            |line: &&str| words.iter().any(|word| word.starts_with(char::is_numeric) && contains_word(line, word));
        let numbered = lines.iter().copied().filter(has_number).min_by_key(|line| Reverse(likeness(line)));
        exact.or(numbered).map(Self::Code).or_else(|| sentences(comments).find(has_all).map(Self::Comment))
    }

    /// Returns the sentence of a comment that has so many of the question's `terms` that it speaks of the same thing.
    pub fn echoing(terms: &[String], comments: &[&'e str]) -> Option<Self> {
        let shared = |sentence: &&str| shared_terms(terms, sentence).len();
        let best = sentences(comments).min_by_key(|sentence| Reverse(shared(sentence)))?;
        (shared(&best) >= MIN_ECHOED_TERMS).then_some(Self::Comment(best))
    }

    /// Whether it has a value, or one of the question's `terms`. Anything else is quoted for want of better, and so is
    /// the mere opening of a statement.
    pub fn bears_on(&self, terms: &[String]) -> bool {
        match self {
            Self::Code(line) if line.ends_with(['(', '[']) => false,
            Self::Code(line) => regex_is_match!(r#"\b\d|["']"#, line) || !shared_terms(terms, line).is_empty(),
            Self::Comment(comment) => !shared_terms(terms, comment).is_empty(),
        }
    }

    /// Returns it as the opening of an answer. Without `is_english`, that has no words of its own.
    pub fn opening(&self, is_english: bool) -> String {
        let (introduction, quotation) = match self {
            Self::Code(line) => ("The code has ", format!("`{}`", line.trim_end_matches([':', ',', ';', '{', ' ']))),
            Self::Comment(comment) => ("A comment says ", format!("`{}`", comment.trim_end_matches('.'))),
        };
        if is_english { format!("{introduction}{quotation}") } else { quotation }
    }
}

fn sentences<'e>(comments: &[&'e str]) -> impl Iterator<Item = &'e str> {
    comments.iter().flat_map(|comment| comment.split(". "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_stands_in_for_a_quotation_only_if_it_has_several_of_the_questions_terms() {
        let comments = ["Packs the items. An empty folder gives an empty archive."];
        let echoing = |question| Quotation::echoing(&kinglet_index::search_terms(question), &comments);
        let expected = Quotation::Comment("An empty folder gives an empty archive.");
        assert_eq!(echoing("is there an archive for an empty folder?"), Some(expected));
        assert_eq!(echoing("how large may an archive be?"), None);
    }

    #[test]
    fn a_misquotation_is_put_right_only_by_its_number_or_by_a_comment() {
        let lines = ["def pack(items, level=6):", "if size > 512:", "self.done = True"];
        let comments = ["strict is True by default.", "Whether to force it. It returns False if it fails."];
        for (quoted, expected) in [
            ("level = 6", Some(Quotation::Code(lines[0]))),
            ("MAX_SIZE = 512", Some(Quotation::Code(lines[1]))),
            ("strict=True", Some(Quotation::Comment(comments[0]))),
            ("True = self.done", None),
            ("level=9", None),
            ("force=False", None),
            ("", None),
        ] {
            assert_eq!(Quotation::nearest(quoted, &lines, &comments), expected, "{quoted}");
        }
    }
}
