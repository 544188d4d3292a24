//! Reads a value as models write them: JSON, Python literals or Gemma's syntax, with the usual slips.
//!
//! Invariant: nothing is ever completed. A value that the text ends inside is [`Unreadable::CutOff`].

use serde_json::{Map, Value};

const DEEPEST: usize = 32;
/// Gemma's quotes, between which nothing is escaped.
const RAW_QUOTES: [&str; 2] = ["<|\"|>", "<escape>"];
const QUOTES: [&str; 4] = ["\"\"\"", "'''", "\"", "'"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unreadable {
    CutOff,
    Malformed,
}

/// What was read, and the text after it.
pub type Parsed<'t, T> = Result<(T, &'t str), Unreadable>;

pub fn value(text: &str) -> Parsed<'_, Value> {
    nested(text, 0)
}

/// Python's `a=1, b="x")`, from after the opening parenthesis.
pub fn keywords(text: &str) -> Parsed<'_, Value> {
    members(text, ')', 0)
}

fn stuck(text: &str) -> Unreadable {
    if text.trim().is_empty() { Unreadable::CutOff } else { Unreadable::Malformed }
}

fn nested(text: &str, depth: usize) -> Parsed<'_, Value> {
    let text = text.trim_start();
    if depth > DEEPEST {
        return Err(Unreadable::Malformed);
    } else if let Some(rest) = text.strip_prefix('{') {
        return members(rest, '}', depth);
    } else if let Some(mut rest) = text.strip_prefix('[') {
        let mut items = Vec::new();
        loop {
            if let Some(after) = rest.trim_start().strip_prefix(']') {
                return Ok((items.into(), after));
            }
            let (item, after) = nested(rest, depth + 1)?;
            items.push(item);
            rest = separator(after, ']')?;
        }
    } else if let Some(string) = string(text) {
        return string.map(|(string, rest)| (string.into(), rest));
    }
    let (word, rest) = bare(text)?;
    match word {
        "true" | "True" => Ok((true.into(), rest)),
        "false" | "False" => Ok((false.into(), rest)),
        "null" | "None" => Ok((Value::Null, rest)),
        _ => word.parse().map(|number| (Value::Number(number), rest)).map_err(|_| stuck(rest)),
    }
}

fn members(mut text: &str, closer: char, depth: usize) -> Parsed<'_, Value> {
    let mut members = Map::new();
    loop {
        text = text.trim_start();
        if let Some(after) = text.strip_prefix(closer) {
            return Ok((members.into(), after));
        }
        let (key, rest) = string(text).unwrap_or_else(|| bare(text).map(|(key, rest)| (key.to_owned(), rest)))?;
        let (value, rest) = nested(rest.trim_start().strip_prefix([':', '=']).ok_or(stuck(rest))?, depth + 1)?;
        // Two values for one key leave no way to tell which was meant.
        if members.get(&key).is_some_and(|earlier| *earlier != value) {
            return Err(Unreadable::Malformed);
        }
        members.insert(key, value);
        text = separator(rest, closer)?;
    }
}

/// A comma may be missing at the end of a line. Elsewhere, that is a string with a quote left unescaped.
fn separator(text: &str, closer: char) -> Result<&str, Unreadable> {
    let rest = text.trim_start();
    let is_new_line = text[..text.len() - rest.len()].contains('\n') && rest.starts_with(['"', '\'', '{']);
    rest.strip_prefix(',').or((rest.starts_with(closer) || is_new_line).then_some(rest)).ok_or(stuck(rest))
}

fn bare(text: &str) -> Parsed<'_, &str> {
    let end = text.find(|c: char| !c.is_alphanumeric() && !"_-+.".contains(c)).unwrap_or(text.len());
    if end == 0 { Err(stuck(text)) } else { Ok(text.split_at(end)) }
}

fn string(text: &str) -> Option<Parsed<'_, String>> {
    let is_raw = text.starts_with("r\"") || text.starts_with("r'");
    let text = &text[usize::from(is_raw)..];
    let quote = RAW_QUOTES.into_iter().chain(QUOTES).find(|quote| text.starts_with(quote))?;
    let (body, is_raw) = (&text[quote.len()..], is_raw || RAW_QUOTES.contains(&quote));
    let mut is_escaped = false;
    let end = body.char_indices().find(|&(at, character)| {
        let closes = !is_escaped && body[at..].starts_with(quote);
        is_escaped = !is_raw && !is_escaped && character == '\\';
        closes
    });
    let Some((end, _)) = end else { return Some(Err(Unreadable::CutOff)) };
    Some(Ok((if is_raw { body[..end].to_owned() } else { unescaped(&body[..end]) }, &body[end + quote.len()..])))
}

/// An escape that JSON lacks, such as `\d`, stays as it is. So does `\b`: in code it is never a backspace.
fn unescaped(mut text: &str) -> String {
    let mut units: Vec<u16> = Vec::new();
    while let Some((before, after)) = text.split_once('\\') {
        units.extend(before.encode_utf16());
        let hex = after.strip_prefix('u').and_then(|rest| u16::from_str_radix(rest.get(..4)?, 16).ok());
        let (unit, length) = match (after.bytes().next(), hex) {
            (_, Some(unit)) => (unit, 5),
            (Some(b'n'), _) => (0x0A, 1),
            (Some(b't'), _) => (0x09, 1),
            (Some(b'r'), _) => (0x0D, 1),
            (Some(b'f'), _) => (0x0C, 1),
            (Some(same @ (b'"' | b'\'' | b'\\' | b'/')), _) => (same.into(), 1),
            _ => (b'\\'.into(), 0),
        };
        units.push(unit);
        text = &after[length..];
    }
    units.extend(text.encode_utf16());
    String::from_utf16_lossy(&units)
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
