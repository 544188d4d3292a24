//! Finds where a value ends, and splits what is in brackets into items, in code and in configuration alike.

use kinglet_lang::{Span, line_end};
use lazy_regex::{regex_captures, regex_is_match};

/// A text, with what opens a comment in it.
#[derive(Clone, Copy)]
pub struct Scanner<'t> {
    pub text: &'t str,
    pub comment: &'static str,
}

impl Scanner<'_> {
    /// Returns the span of the value at `start`, which ends with its line unless a bracket or a string is open.
    pub fn value(&self, start: usize) -> Span {
        start..self.end(start, b",;\n")
    }

    /// Returns the items between the bracket at `opening` and its partner, and the offset of that partner.
    pub fn items(&self, opening: usize) -> Option<(Vec<Span>, usize)> {
        let mut items = Vec::new();
        let mut offset = self.skip_blanks(opening + 1);
        loop {
            match self.text.as_bytes().get(offset)? {
                b')' | b']' | b'}' => return Some((items, offset)),
                b',' => offset += 1,
                _ => {
                    let end = self.end(offset, b",");
                    items.push(offset..end);
                    offset = end;
                }
            }
            offset = self.skip_blanks(offset);
        }
    }

    /// Splits an item of the form `key: value` or `key = value` into the key's name and the value's span.
    pub fn pair(&self, item: &Span) -> Option<(&str, Span)> {
        let code = &self.text[item.clone()];
        let (head, key) = regex_captures!(r#"^("[^"\n]*"|'[^'\n]*'|[\w.$-]+)\s*[:=]\s*"#, code)?;
        Some((unquoted(key), item.start + head.len()..item.end))
    }

    /// Returns the end of the last piece of code before one of `stops`, or before a bracket that was not opened here.
    fn end(&self, start: usize, stops: &[u8]) -> usize {
        let mut depth = 0;
        let mut offset = start;
        let mut end = start;
        while let Some(character) = self.text[offset..].chars().next() {
            if let Some(after) = self.comment_end(offset) {
                offset = after;
                continue;
            }
            match character {
                '(' | '[' | '{' => depth += 1,
                ')' | ']' | '}' if depth == 0 => break,
                ')' | ']' | '}' => depth -= 1,
                _ if depth == 0 && stops.contains(&self.text.as_bytes()[offset]) => break,
                _ => {}
            }
            offset += string_length(&self.text[offset..]).unwrap_or(character.len_utf8());
            if !character.is_whitespace() {
                end = offset;
            }
        }
        end
    }

    fn skip_blanks(&self, mut offset: usize) -> usize {
        loop {
            offset = self.text.len() - self.text[offset..].trim_start().len();
            match self.comment_end(offset) {
                Some(after) => offset = after,
                None => return offset,
            }
        }
    }

    fn comment_end(&self, offset: usize) -> Option<usize> {
        let rest = &self.text[offset..];
        if self.comment == "//" && rest.starts_with("/*") {
            return Some(offset + rest.find("*/").map_or(rest.len(), |end| end + 2));
        }
        rest.starts_with(self.comment).then(|| line_end(self.text, offset))
    }
}

/// Returns the length of the string literal with which `text` starts.
fn string_length(text: &str) -> Option<usize> {
    let quote = ["\"\"\"", "'''", "\"", "'", "`"].into_iter().find(|quote| text.starts_with(quote))?;
    let may_span_lines = quote.len() > 1 || quote == "`";
    let mut characters = text.char_indices().skip(quote.len());
    while let Some((offset, character)) = characters.next() {
        match character {
            _ if text[offset..].starts_with(quote) => return Some(offset + quote.len()),
            '\n' if !may_span_lines => return None,
            '\\' => _ = characters.next(),
            _ => {}
        }
    }
    None
}

/// Returns the quotation mark of `literal`, if it is one plain string.
pub fn quote_of(literal: &str) -> Option<&str> {
    regex_is_match!(r#"^(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')$"#, literal).then(|| &literal[..1])
}

/// Returns what is inside a string literal, and any other text as it is.
pub fn unquoted(literal: &str) -> &str {
    if quote_of(literal).is_some() { &literal[1..literal.len() - 1] } else { literal }
}

/// Writes `text` with the quotation marks that `peer` has, if any.
pub fn quoted_like(peer: &str, text: &str) -> String {
    match quote_of(peer) {
        Some(quote) if text.contains(quote) || text.ends_with('\\') => double_quoted(text),
        Some(quote) => format!("{quote}{text}{quote}"),
        None => text.to_owned(),
    }
}

/// Writes `text` as a string that JSON, TOML, YAML and most languages read alike.
pub fn double_quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub fn is_number(text: &str) -> bool {
    regex_is_match!(r"^-?[0-9][0-9_]*(?:\.[0-9]+)?$", text)
}

pub fn is_boolean(text: &str) -> bool {
    matches!(text, "true" | "false" | "True" | "False")
}
