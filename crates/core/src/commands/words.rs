//! Splits a command's arguments. Unlike a shell, it leaves backslashes alone, for Windows paths.

/// The first word, and the rest.
pub fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_once(char::is_whitespace).map_or((text, ""), |(first, rest)| (first, rest.trim_start()))
}

/// A quote counts only at the start of a word, and only if it is closed.
pub fn words(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while !text.trim().is_empty() {
        text = text.trim_start();
        let quoted = ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.split_once(quote));
        let word;
        (word, text) = quoted.unwrap_or_else(|| first_word(text));
        words.push(word);
    }
    words
}

/// The first word, which may be quoted, and the rest as it was typed.
pub fn split_path(text: &str) -> (&str, &str) {
    let quoted = ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.split_once(quote));
    quoted.or(text.split_once(' ')).unwrap_or((text, ""))
}

/// Without the quotes around it, if it has them.
pub fn unquoted(text: &str) -> &str {
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

/// Whether `flag` was among `words`, which it no longer is.
pub fn take_flag(words: &mut Vec<&str>, flag: &str) -> bool {
    let before = words.len();
    words.retain(|word| !word.eq_ignore_ascii_case(flag));
    words.len() < before
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_join_words_and_nothing_else_is_special() {
        assert_eq!(words(r#" a\b.py  "my file" it's 'x y' "open "#), [r"a\b.py", "my file", "it's", "x y", "\"open"]);
    }
}
