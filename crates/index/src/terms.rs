//! Splits names and requests into the terms by which code is found.

use std::collections::HashSet;
use std::ops::Range;

/// The lengths, in bytes, of a term that is worth searching for.
const TERM_LENGTHS: Range<usize> = 2..40;

/// These words are too common in English or in code to tell one place from another.
const STOP_WORDS: &[&str] = &[
    "about", "after", "also", "an", "and", "any", "are", "as", "at", "be", "been", "being", "but", "by", "can",
    "could", "did", "do", "does", "for", "from", "get", "gets", "had", "has", "have", "how", "if", "in", "instead",
    "into", "is", "it", "its", "just", "like", "make", "me", "my", "need", "no", "not", "of", "on", "or", "our", "out",
    "please", "pls", "should", "so", "than", "that", "the", "their", "them", "then", "there", "these", "they", "this",
    "to", "too", "up", "us", "want", "was", "we", "were", "what", "when", "where", "which", "who", "why", "will",
    "with", "would", "you", "your",
];

/// Calls `visit` with the parts of `snake_case`, `camelCase` and `HTTPServer`, and with any other word of `text`.
pub(crate) fn for_each_part<'t>(text: &'t str, mut visit: impl FnMut(&'t str)) {
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        let bytes = word.as_bytes();
        let mut start = 0;
        for capital in (1..bytes.len()).filter(|&index| bytes[index].is_ascii_uppercase()) {
            let follows_capital = bytes[capital - 1].is_ascii_uppercase();
            let precedes_lowercase = bytes.get(capital + 1).is_some_and(u8::is_ascii_lowercase);
            let ends_acronym = precedes_lowercase && capital - start > 1;
            if !follows_capital || ends_acronym {
                visit(&word[start..capital]);
                start = capital;
            }
        }
        visit(&word[start..]);
    }
}

/// Splits `name` into its words, in lower case, whichever naming convention it follows.
pub fn name_parts(name: &str) -> Vec<String> {
    let mut parts = Vec::new();
    for_each_part(name, |part| parts.push(part.to_lowercase()));
    parts
}

/// Returns the parts of `text` that are worth searching for, once each and in lower case.
pub fn search_terms(text: &str) -> Vec<String> {
    let mut seen = HashSet::new();
    name_parts(text)
        .into_iter()
        .filter(|part| TERM_LENGTHS.contains(&part.len()) && !STOP_WORDS.contains(&part.as_str()))
        .filter(|part| seen.insert(part.clone()))
        .collect()
}

/// Tells whether `word` is written in snake case or camel case, and so cannot be an ordinary word of any language.
pub fn looks_like_code(word: &str) -> bool {
    let has_inner_capital = word.chars().skip(1).any(|c| c.is_ascii_uppercase());
    word.contains('_') || (has_inner_capital && word.contains(|c: char| c.is_ascii_lowercase()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_naming_convention_gives_the_same_parts() {
        for name in ["http_server_port", "HTTPServerPort", "httpServerPort", "HTTP_SERVER_PORT", "http-server-port"] {
            assert_eq!(super::name_parts(name), ["http", "server", "port"], "{name}");
        }
    }
}
