//! A file as text to work on, and the way back to its bytes.
//!
//! Invariant: bytes outside an edit are never re-encoded, so a BOM, line endings and text in
//! other encodings survive. No encoding is guessed, so an edit may add only ASCII to a file that is not UTF-8.

use regex::Regex;
use similar::DiffTag;
use std::sync::LazyLock;

const BOM: &[u8] = b"\xEF\xBB\xBF";

/// As Python, Ruby and XML declare an encoding at the top of a file.
static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\A(?:.*\n)?[ \t]*(?:#|<\?xml).*coding[:=][ \t"']*([-A-Za-z0-9_.]+)"#).expect("the pattern is valid")
});

/// Why bytes cannot be read exactly. The message reads on from a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum NotText {
    #[error("is binary or UTF-16")]
    Binary,
    #[error("is not UTF-8 (line {0})")]
    OtherEncoding(usize),
}

#[derive(Debug, Clone)]
pub struct Text {
    bytes: Vec<u8>,
    view: String,
}

impl Text {
    /// For code that is searched or edited around its other characters. `None` for binary files, among which UTF-16 counts.
    pub fn new(bytes: Vec<u8>) -> Option<Self> {
        let body = bytes.strip_prefix(BOM).unwrap_or(&bytes);
        let view = String::from_utf8_lossy(body).replace("\r\n", "\n");
        (!bytes.contains(&0)).then_some(Self { bytes, view })
    }

    /// For text that is taken as it is, and so must lose nothing.
    pub fn exact(bytes: Vec<u8>) -> Result<Self, NotText> {
        Self::new(bytes).ok_or(NotText::Binary)?.into_exact()
    }

    /// The same text, if its view has lost nothing.
    pub fn into_exact(self) -> Result<Self, NotText> {
        let Err(error) = str::from_utf8(&self.bytes) else { return Ok(self) };
        let line_breaks = self.bytes[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count();
        Err(NotText::OtherEncoding(line_breaks + 1))
    }

    /// Whether its bytes are UTF-8, and it does not say that they are something else.
    pub fn is_utf8(&self) -> bool {
        let declared = DECLARATION.captures(&self.view).map(|found| found[1].to_lowercase().replace(['-', '_'], ""));
        str::from_utf8(&self.bytes).is_ok() && declared.is_none_or(|name| name.starts_with("utf8"))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Without a BOM, with `\n` ending each line, and U+FFFD for bytes that are not UTF-8.
    pub fn view(&self) -> &str {
        &self.view
    }

    /// The file's bytes once its view is `edited`; `None` if that cannot be written in the file's own encoding.
    pub fn edited(&self, edited: &str) -> Option<Vec<u8>> {
        // What the view has already is written as the bytes that it was read from.
        if !self.is_utf8() && edited.chars().any(|character| !character.is_ascii() && !self.view.contains(character)) {
            return None;
        }
        let body = self.bytes.strip_prefix(BOM).unwrap_or(&self.bytes);
        let lines: Vec<_> = body.split_inclusive(|&byte| byte == b'\n').collect();
        let (old, new): (Vec<_>, Vec<_>) =
            (self.view.split_inclusive('\n').collect(), edited.split_inclusive('\n').collect());
        let mut bytes = self.bytes[..self.bytes.len() - body.len()].to_vec();
        for operation in crate::differences(&old, &new) {
            let (tag, from, to) = operation.as_tag_tuple();
            let replaced = lines[from.clone()].concat();
            if tag == DiffTag::Equal {
                bytes.extend(replaced);
                continue;
            }
            let neighbour = lines.iter().take(from.start + 1).rfind(|line| line.ends_with(b"\n"));
            let ending = if neighbour.is_some_and(|line| line.ends_with(b"\r\n")) { "\r\n" } else { "\n" };
            bytes.extend(with_lost_bytes(&new[to].concat().replace('\n', ending), &replaced)?);
        }
        Some(bytes)
    }
}

/// Encodes `text`, putting back in order the bytes that `original` showed as U+FFFD.
fn with_lost_bytes(text: &str, original: &[u8]) -> Option<Vec<u8>> {
    let lost: Vec<_> = original.utf8_chunks().map(|chunk| chunk.invalid()).filter(|b| !b.is_empty()).collect();
    let parts: Vec<_> = text.split(char::REPLACEMENT_CHARACTER).collect();
    let shown = String::from_utf8_lossy(original).matches(char::REPLACEMENT_CHARACTER).count();
    if parts.len() == 1 || (lost.is_empty() && shown > 0) {
        return Some(text.into());
    }
    let fillers = lost.iter().copied().chain([&[][..]]);
    (parts.len() == lost.len() + 1).then(|| {
        parts.iter().zip(fillers).flat_map(|(part, lost)| [part.as_bytes(), lost]).flatten().copied().collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_outside_the_edit_survive() {
        type Case = (&'static str, &'static [u8], &'static str, Option<&'static [u8]>);
        let cases: [Case; 12] = [
            ("plain", b"a\nx\nb\n", "y", Some(b"a\ny\nb\n")),
            ("CRLF", b"a\r\nx\r\nb\r\n", "y\nz", Some(b"a\r\ny\r\nz\r\nb\r\n")),
            ("mixed endings", b"a\nx\r\nb\n", "y", Some(b"a\ny\r\nb\n")),
            ("BOM", b"\xEF\xBB\xBFx\n", "y", Some(b"\xEF\xBB\xBFy\n")),
            ("no final newline", b"a\r\nx", "y\nz", Some(b"a\r\ny\r\nz")),
            ("lone CR", b"a\rb\nx\n", "y", Some(b"a\rb\ny\n")),
            ("Latin-1 elsewhere", b"caf\xE9\nx\n", "y", Some(b"caf\xE9\ny\n")),
            ("Latin-1 on the line", b"\xE0 x caf\xE9\n", "y", Some(b"\xE0 y caf\xE9\n")),
            ("an accent added to Latin-1", b"caf\xE9\nx\n", "thé", None),
            ("an accent added to declared Latin-1", b"# coding: latin-1\nx\n", "thé", None),
            ("an accent added to declared UTF-8", b"# coding: UTF-8\nx\n", "é", Some(b"# coding: UTF-8\n\xC3\xA9\n")),
            ("a lost byte copied", b"caf\xE9\nx\n", "\u{FFFD}", None),
        ];
        for (case, bytes, replacement, expected) in cases {
            let text = Text::new(bytes.to_vec()).unwrap();
            assert_eq!(text.edited(text.view()).unwrap(), bytes, "{case}");
            assert_eq!(text.edited(&text.view().replace('x', replacement)).as_deref(), expected, "{case}");
        }
    }
}
