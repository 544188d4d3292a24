//! The words by which a passage is indexed and found, in scripts with and without spaces.

use kinglet_index::{looks_like_code, name_parts, search_terms};

const MAX_TERMS: usize = 24;
/// Pairs of unspaced letters are taken from this many characters at the start of a query.
const MAX_PAIRED_CHARACTERS: usize = MAX_TERMS * 20;

/// Tells whether `letter` is of a script that puts no space between words: Thai, Lao, Japanese or Chinese.
pub fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{0E00}'..='\u{0EFF}' | '\u{3041}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}')
}

/// Returns `text` as it is indexed: with each unspaced letter as a word, and with the parts of names such as
/// `fetchUser` added at the end.
pub fn indexed_text(text: &str) -> String {
    let mut indexed = String::with_capacity(text.len());
    for letter in text.chars() {
        if is_unspaced(letter) {
            indexed.extend([' ', letter, ' ']);
        } else {
            indexed.push(letter);
        }
    }
    let names = text.split(|c: char| !c.is_alphanumeric()).filter(|word| looks_like_code(word));
    for part in names.flat_map(name_parts) {
        indexed.push(' ');
        indexed += &part;
    }
    indexed
}

/// Splits `query` into words, and pairs of unspaced letters. No term holds anything but letters, digits and a space, so
/// none can be taken for the syntax of a full-text query.
pub fn query_terms(query: &str) -> Vec<String> {
    let mut terms = search_terms(&query.replace(is_unspaced, " ").to_lowercase());
    let letters: Vec<char> = query.chars().take(MAX_PAIRED_CHARACTERS).collect();
    let pairs = letters.windows(2).filter(|pair| pair.iter().copied().all(is_unspaced));
    terms.extend(pairs.map(|pair| format!("{} {}", pair[0], pair[1])));
    terms.truncate(MAX_TERMS);
    terms
}
