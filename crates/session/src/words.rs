//! Splits a command's arguments. Unlike in a shell, a backslash is not an escape, so that Windows paths work.

const QUOTES: [char; 2] = ['"', '\''];

/// Whether `line` is a slash command or a shell command. A message may begin with a path, as in `/usr/bin/env fails`.
pub fn is_command(line: &str) -> bool {
    let names_command = |rest: &str| !first_word(rest).0.contains(['/', '*', '.']);
    line.starts_with('!') || line.strip_prefix('/').is_some_and(names_command)
}

/// Whether `name` will do for a variable or the like: letters, digits, `_` and `-`.
pub fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|character| character.is_alphanumeric() || "_-".contains(character))
}

/// Returns the first word and the rest, both trimmed.
pub fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_once(char::is_whitespace).map_or((text, ""), |(first, rest)| (first, rest.trim_start()))
}

/// Splits `text` into words. A quote counts only at the start of a word, and only if it is closed.
pub fn words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let (word, after) = split_quoted(rest).unwrap_or_else(|| first_word(rest));
        words.push(word);
        rest = after.trim_start();
    }
    words
}

/// Returns the first word, which may be quoted, and the rest as it was typed.
pub fn split_path(text: &str) -> (&str, &str) {
    split_quoted(text).or(text.split_once(' ')).unwrap_or((text, ""))
}

/// Returns what is between the quotes that `text` begins with, and what follows them.
fn split_quoted(text: &str) -> Option<(&str, &str)> {
    QUOTES.into_iter().find_map(|quote| text.strip_prefix(quote)?.split_once(quote))
}

/// Returns `text` without the quotes around it, if it has them.
pub fn unquoted(text: &str) -> &str {
    QUOTES.into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

/// Takes `flag` out of `words`, and says whether it was there.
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

    #[test]
    fn a_path_is_not_a_command() {
        for (line, expected) in
            [("/read a/b.py", true), ("!ls", true), ("/", true), ("/usr/bin/env fails", false), ("/* x */", false)]
        {
            assert_eq!(is_command(line), expected, "{line}");
        }
    }
}
