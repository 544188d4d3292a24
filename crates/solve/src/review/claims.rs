//! Picks out the parts of a model's sentence that a diff can confirm or refute.

use kinglet_index::looks_like_code;
use lazy_regex::regex;

/// Returns the words of `sentence` that are written as code: in backticks, in snake or camel case, called, or dotted.
pub fn code_names(sentence: &str) -> Vec<&str> {
    let identifier = regex!(r"[A-Za-z_][A-Za-z0-9_]*");
    let marked = regex!(r"`[^`]+`|[A-Za-z_][A-Za-z0-9_]*\(|[A-Za-z0-9_]{2,}(?:(?:\.|::)[A-Za-z0-9_]{2,})+");
    let in_marks = marked.find_iter(sentence).flat_map(|code| identifier.find_iter(code.as_str()));
    let by_spelling = identifier.find_iter(sentence).filter(|word| looks_like_code(word.as_str()));
    in_marks.chain(by_spelling).map(|word| word.as_str()).collect()
}

/// Returns the numbers in `text`. A version such as `1.2.0` is one number.
pub fn numbers(text: &str) -> Vec<&str> {
    regex!(r"[0-9]+(?:\.[0-9]+)*").find_iter(text).map(|number| number.as_str()).collect()
}

/// Returns the whole words of `text`.
pub fn whole_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Whether `word` is one of the whole words of `text`.
pub fn has_word(text: &str, word: &str) -> bool {
    whole_words(text).any(|found| found == word)
}
