//! Looks for a request's words in code by their stems, since code seldom has them in the same form.

use kinglet_index::name_parts;

/// Two words count as forms of the same word if they share a prefix of this many letters.
const STEM_LETTERS: usize = 5;

/// Returns those of `terms` that `text` has in some form, such as a plural or a part of a longer name.
pub fn shared_terms<'t>(terms: &'t [String], text: &str) -> Vec<&'t String> {
    let stems: Vec<_> = name_parts(text).iter().map(|part| stem(part)).collect();
    terms.iter().filter(|term| stems.contains(&stem(term))).collect()
}

fn stem(word: &str) -> String {
    word.trim_end_matches('s').chars().take(STEM_LETTERS).collect()
}
