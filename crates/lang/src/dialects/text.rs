//! Small pieces of reading and writing code that several dialects share.

use crate::{WordKind, words};

/// The part of `path` after its last slash.
pub fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Returns the code before the first string literal, and that string without its quotes.
pub fn split_at_first_string(code: &str) -> Option<(&str, &str)> {
    let string = words(code).find(|word| word.kind == WordKind::Quoted)?;
    Some((&code[..string.span.start], string.text.trim_matches(['"', '\''])))
}

/// The name and the local name of each item in a list such as `a, b as c, d: e`.
pub fn imported_names(list: &str) -> impl Iterator<Item = (&str, &str)> {
    list.split(',').filter_map(|item| {
        let is_separator = |character: char| character.is_whitespace() || "():\\".contains(character);
        let mut parts = item.split(is_separator).filter(|part| !part.is_empty() && *part != "type");
        let name = parts.next()?;
        let local = parts.next_back().unwrap_or(name);
        Some((name, local))
    })
}

/// Writes `text` as a string literal. JSON's escapes are valid in Python, JavaScript and Go.
pub fn string_literal(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
