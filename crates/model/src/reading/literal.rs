//! Reads a value as models write them: JSON, Python literals or Gemma's syntax, with the usual slips.
//!
//! Invariant: nothing is ever completed, since a guessed end could change what a call does. A value that the text ends
//! inside is [`Unreadable::CutOff`].

use serde_json::{Map, Value};

/// Values that are nested deeper than this are refused, so that no text can overflow the stack.
const MAX_DEPTH: usize = 32;
/// Gemma's quotes, between which nothing is escaped.
const RAW_QUOTES: [&str; 2] = ["<|\"|>", "<escape>"];
/// The quotes of JSON and Python, with the longer ones first so that they are not mistaken for the shorter.
const QUOTES: [&str; 4] = ["\"\"\"", "'''", "\"", "'"];
/// The number of hexadecimal digits in a `\u` escape.
const UNICODE_ESCAPE_DIGITS: usize = 4;
const FORM_FEED: u8 = 0x0C;

/// Why something that began as a call or an edit could not be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unreadable {
    /// The text ends in the middle of it.
    CutOff,
    /// It breaks its syntax in a way that leaves its meaning in doubt.
    Malformed,
}

/// What was read, and the text after it.
pub type Parsed<'t, T> = Result<(T, &'t str), Unreadable>;

/// Reads the value that `text` starts with.
pub fn value(text: &str) -> Parsed<'_, Value> {
    nested_value(text, 0)
}

/// Reads Python's `a=1, b="x")` as an object, from after the opening parenthesis.
pub fn keyword_arguments(text: &str) -> Parsed<'_, Value> {
    object(text, ')', 0)
}

/// Returns the error for a parse that cannot go on at `rest`.
fn error_at(rest: &str) -> Unreadable {
    if rest.trim().is_empty() { Unreadable::CutOff } else { Unreadable::Malformed }
}

fn nested_value(text: &str, depth: usize) -> Parsed<'_, Value> {
    if depth > MAX_DEPTH {
        return Err(Unreadable::Malformed);
    }
    let text = text.trim_start();
    if let Some(rest) = text.strip_prefix('{') {
        object(rest, '}', depth)
    } else if let Some(rest) = text.strip_prefix('[') {
        array(rest, depth)
    } else if let Some(parsed) = quoted_string(text) {
        parsed.map(|(string, rest)| (Value::String(string), rest))
    } else {
        scalar(text)
    }
}

/// Reads the items of an array, from after its opening bracket.
fn array(mut text: &str, depth: usize) -> Parsed<'_, Value> {
    let mut items = Vec::new();
    loop {
        if let Some(after) = text.trim_start().strip_prefix(']') {
            return Ok((Value::Array(items), after));
        }
        let (item, rest) = nested_value(text, depth + 1)?;
        items.push(item);
        text = skip_separator(rest, ']')?;
    }
}

/// Reads the members of an object, from after its opening bracket up to and including `closer`.
fn object(mut text: &str, closer: char, depth: usize) -> Parsed<'_, Value> {
    let mut members = Map::new();
    loop {
        text = text.trim_start();
        if let Some(after) = text.strip_prefix(closer) {
            return Ok((Value::Object(members), after));
        }
        let (key, rest) = object_key(text)?;
        let rest = rest.trim_start().strip_prefix([':', '=']).ok_or_else(|| error_at(rest))?;
        let (value, rest) = nested_value(rest, depth + 1)?;
        // Two values for one key leave no way to tell which was meant.
        if members.get(&key).is_some_and(|earlier| *earlier != value) {
            return Err(Unreadable::Malformed);
        }
        members.insert(key, value);
        text = skip_separator(rest, closer)?;
    }
}

/// Reads a key, with or without quotes.
fn object_key(text: &str) -> Parsed<'_, String> {
    if let Some(parsed) = quoted_string(text) {
        return parsed;
    }
    let (word, rest) = bare_word(text)?;
    Ok((word.to_owned(), rest))
}

/// Steps over the comma after an item, unless `closer` comes first.
///
/// A comma may be missing at the end of a line. Elsewhere, a missing one means a string with a quote left unescaped.
fn skip_separator(text: &str, closer: char) -> Result<&str, Unreadable> {
    let rest = text.trim_start();
    if let Some(after_comma) = rest.strip_prefix(',') {
        return Ok(after_comma);
    }
    let whitespace = &text[..text.len() - rest.len()];
    let is_item_on_new_line = whitespace.contains('\n') && rest.starts_with(['"', '\'', '{']);
    if rest.starts_with(closer) || is_item_on_new_line { Ok(rest) } else { Err(error_at(rest)) }
}

/// Reads a number, a boolean or null.
fn scalar(text: &str) -> Parsed<'_, Value> {
    let (word, rest) = bare_word(text)?;
    let value = match word {
        "true" | "True" => Value::Bool(true),
        "false" | "False" => Value::Bool(false),
        "null" | "None" => Value::Null,
        _ => Value::Number(word.parse().map_err(|_| error_at(rest))?),
    };
    Ok((value, rest))
}

/// Reads a name or a number that has no quotes around it.
fn bare_word(text: &str) -> Parsed<'_, &str> {
    let is_part_of_word = |character: char| character.is_alphanumeric() || matches!(character, '_' | '-' | '+' | '.');
    let end = text.find(|character: char| !is_part_of_word(character)).unwrap_or(text.len());
    if end == 0 { Err(error_at(text)) } else { Ok(text.split_at(end)) }
}

/// Reads a string in any kind of quotes. Returns `None` if `text` does not start with one.
fn quoted_string(text: &str) -> Option<Parsed<'_, String>> {
    let has_raw_prefix = text.starts_with("r\"") || text.starts_with("r'");
    let text = if has_raw_prefix { &text[1..] } else { text };
    let quote = RAW_QUOTES.into_iter().chain(QUOTES).find(|quote| text.starts_with(quote))?;
    let is_raw = has_raw_prefix || RAW_QUOTES.contains(&quote);

    let body = &text[quote.len()..];
    let end = if is_raw { body.find(quote) } else { find_unescaped(body, quote) };
    let Some(end) = end else { return Some(Err(Unreadable::CutOff)) };
    let string = if is_raw { body[..end].to_owned() } else { unescape(&body[..end]) };
    Some(Ok((string, &body[end + quote.len()..])))
}

/// Returns the offset of the first `quote` in `text` that no backslash escapes.
fn find_unescaped(text: &str, quote: &str) -> Option<usize> {
    let mut is_escaped = false;
    for (at, character) in text.char_indices() {
        if !is_escaped && text[at..].starts_with(quote) {
            return Some(at);
        }
        is_escaped = !is_escaped && character == '\\';
    }
    None
}

/// Replaces the escapes in `text`. It works in UTF-16, because JSON writes some characters as a pair of `\u` escapes.
fn unescape(mut text: &str) -> String {
    let mut units: Vec<u16> = Vec::new();
    while let Some((before, after)) = text.split_once('\\') {
        units.extend(before.encode_utf16());
        let (unit, rest) = escape(after).unwrap_or((u16::from(b'\\'), after));
        units.push(unit);
        text = rest;
    }
    units.extend(text.encode_utf16());
    String::from_utf16_lossy(&units)
}

/// Reads an escape from after its backslash, and returns its UTF-16 code unit and the text after it.
///
/// Returns `None` for an escape that is to stay as it is: one that JSON lacks, such as `\d`, and also `\b`, which in
/// code is never a backspace.
fn escape(text: &str) -> Option<(u16, &str)> {
    if let Some(digits) = text.strip_prefix('u') {
        let (digits, rest) = digits.split_at_checked(UNICODE_ESCAPE_DIGITS)?;
        return Some((u16::from_str_radix(digits, 16).ok()?, rest));
    }
    let byte = match text.bytes().next()? {
        b'n' => b'\n',
        b't' => b'\t',
        b'r' => b'\r',
        b'f' => FORM_FEED,
        itself @ (b'"' | b'\'' | b'\\' | b'/') => itself,
        _ => return None,
    };
    Some((u16::from(byte), &text[1..]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn slips_are_forgiven_and_nothing_is_invented() {
        for (text, expected) in [
            (r#"{"a": [1, "x,]",],}"#, Ok(json!({"a": [1, "x,]"]}))),
            (r"{'a': True, b: None, c: 'it\'s'}", Ok(json!({"a": true, "b": null, "c": "it's"}))),
            ("{\"a\": \"1\n2\"\n \"b\": \"\"}", Ok(json!({"a": "1\n2", "b": ""}))),
            (r#""\b\d \ud83d\ude42 \\n""#, Ok(json!("\\b\\d 🙂 \\n"))),
            (r#"{a:<|"|>"\n<|"|>,b:r"\n",c:'''x'y'''}"#, Ok(json!({"a": "\"\\n", "b": "\\n", "c": "x'y"}))),
            (r#"{"a": "say "hi" now"}"#, Err(Unreadable::Malformed)),
            (r#"{"a": 1, "a": 2}"#, Err(Unreadable::Malformed)),
            (&"[".repeat(100_000), Err(Unreadable::Malformed)),
        ] {
            assert_eq!(value(text).map(|(value, _)| value), expected, "{text:.60}");
        }
        let whole = r#"{"a": ["é\"", true, -1.5], "b": {}}"#;
        for (cut, _) in whole.char_indices() {
            assert_eq!(value(&whole[..cut]), Err(Unreadable::CutOff), "{cut}");
        }
    }
}
