//! Cues: the words by which people, in several languages, say one thing.

use kinglet_lang::Span;
use regex::Regex;
use std::sync::OnceLock;

/// The scripts from this code point on, such as Chinese and Japanese, put no spaces between words.
const FIRST_UNSPACED_CHARACTER: char = '\u{2e80}';

/// A list of words and phrases that mean the same.
///
/// Entries are separated by commas, and match whole words in any letter case. An entry that ends in `*` matches any
/// word that it begins.
pub struct Cue {
    entries: &'static str,
    pattern: OnceLock<Regex>,
}

impl Cue {
    pub const fn new(entries: &'static str) -> Self {
        Self { entries, pattern: OnceLock::new() }
    }

    /// Iterates over the places where `text` has the cue.
    pub fn find_all<'t>(&'t self, text: &'t str) -> impl Iterator<Item = Span> + 't {
        self.pattern().find_iter(text).map(|found| found.range())
    }

    pub fn find(&self, text: &str) -> Option<Span> {
        self.find_all(text).next()
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.pattern().is_match(text)
    }

    /// Whether the first words of `text` are the cue.
    pub fn opens(&self, text: &str) -> bool {
        self.find(text.trim_start()).is_some_and(|found| found.start == 0)
    }

    fn pattern(&self) -> &Regex {
        self.pattern.get_or_init(|| {
            let mut entries: Vec<_> = self.entries.split(',').map(str::trim).collect();
            // Of two entries that match at one place, the regular expression takes the first.
            entries.sort_by_key(|entry| std::cmp::Reverse(entry.len()));
            let alternatives: Vec<_> = entries.into_iter().map(entry_pattern).collect();
            Regex::new(&format!("(?i){}", alternatives.join("|"))).expect("the entries are escaped")
        })
    }
}

fn entry_pattern(entry: &str) -> String {
    let is_spaced_letter = |character: char| character.is_alphanumeric() && character < FIRST_UNSPACED_CHARACTER;
    let words = entry.trim_end_matches('*');
    let before = if words.starts_with(is_spaced_letter) { r"\b" } else { "" };
    let after = if entry.ends_with('*') {
        // A class for the letters of every script would be slow to compile.
        r"[^\s,.:;?!]*"
    } else if words.ends_with(is_spaced_letter) {
        r"\b"
    } else {
        ""
    };
    format!("{before}{}{after}", regex::escape(words).replace('\'', "['’]?"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cue_matches_whole_words_stems_and_unspaced_scripts() {
        let cue = Cue::new("drop, get rid of, don't, удал*, 删除");
        for (text, found) in [
            ("Drop it", Some("Drop")),
            ("the dropdown", None),
            ("please get rid of it", Some("get rid of")),
            ("I dont need it", Some("dont")),
            ("Удалите это", Some("Удалите")),
            ("请删除它", Some("删除")),
        ] {
            assert_eq!(cue.find(text).map(|span| &text[span]), found, "{text}");
        }
    }
}
