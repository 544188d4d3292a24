//! Decodes a file into editable text, and encodes the edited text back into bytes.
//!
//! Invariant: bytes outside an edit are never re-encoded, so a BOM, line endings and text in
//! other encodings survive. No encoding is guessed, so an edit may add only ASCII to a file that is not UTF-8.

use lazy_regex::{Lazy, Regex, lazy_regex};
use similar::DiffTag;

use crate::differences::differences;

/// The most bytes that one message, or piped input, may have.
pub const MAX_INPUT_BYTES: usize = 10_000_000;

const BOM: &[u8] = b"\xEF\xBB\xBF";

/// Matches how Python, Ruby and XML declare an encoding at the top of a file, and captures its name.
static ENCODING_DECLARATION: Lazy<Regex> =
    lazy_regex!(r#"\A(?:.*\n)?[ \t]*(?:#|<\?xml).*coding[:=][ \t"']*([-A-Za-z0-9_.]+)"#);

/// Why bytes cannot be decoded without loss. The message is worded to follow a file's name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum NotText {
    /// The bytes include a NUL, as those of binary and UTF-16 files do.
    #[error("is binary or UTF-16")]
    Binary,
    /// The bytes stop being UTF-8 on this line, counted from 1.
    #[error("is not UTF-8 (line {0})")]
    OtherEncoding(usize),
}

/// A file's exact bytes, together with a normalised view of them in which edits are made.
#[derive(Debug, Clone)]
pub struct Text {
    bytes: Vec<u8>,
    view: String,
}

impl Text {
    /// Decodes a file for searching or editing. Bytes that are not UTF-8 are tolerated, and preserved by edits.
    ///
    /// Returns `None` if there is a NUL byte, as in binary and UTF-16 files.
    pub fn new(bytes: Vec<u8>) -> Option<Self> {
        if bytes.contains(&0) {
            return None;
        }
        let view = String::from_utf8_lossy(without_bom(&bytes)).replace("\r\n", "\n");
        Some(Self { bytes, view })
    }

    /// Decodes text that will be used verbatim, and so must lose nothing. Fails unless the bytes are UTF-8.
    pub fn exact(bytes: Vec<u8>) -> Result<Self, NotText> {
        Self::new(bytes).ok_or(NotText::Binary)?.into_exact()
    }

    /// Returns this text unchanged if its view has lost nothing, and fails if its bytes are not UTF-8.
    pub fn into_exact(self) -> Result<Self, NotText> {
        let Err(error) = str::from_utf8(&self.bytes) else { return Ok(self) };
        let line_breaks = self.bytes[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count();
        Err(NotText::OtherEncoding(line_breaks + 1))
    }

    /// Whether the bytes are UTF-8, and the file does not declare that they are something else.
    pub fn is_utf8(&self) -> bool {
        str::from_utf8(&self.bytes).is_ok() && self.declared_encoding().is_none_or(|name| name.starts_with("utf8"))
    }

    /// Returns the encoding that the file names at its top, in lower case and without dashes or underscores.
    fn declared_encoding(&self) -> Option<String> {
        let captures = ENCODING_DECLARATION.captures(&self.view)?;
        Some(captures[1].to_lowercase().replace(['-', '_'], ""))
    }

    /// Returns the bytes exactly as they were read.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Returns the text without a BOM, with `\n` ending each line, and with U+FFFD for bytes that are not UTF-8.
    pub fn view(&self) -> &str {
        &self.view
    }

    /// Encodes `edited`, a changed version of the view, keeping the original bytes of unchanged lines. Returns `None`
    /// if the result cannot be written in the file's encoding.
    pub fn edited(&self, edited: &str) -> Option<Vec<u8>> {
        if !self.can_encode(edited) {
            return None;
        }
        let body = without_bom(&self.bytes);
        let raw_lines: Vec<&[u8]> = body.split_inclusive(|&byte| byte == b'\n').collect();
        let old_lines: Vec<&str> = self.view.split_inclusive('\n').collect();
        let new_lines: Vec<&str> = edited.split_inclusive('\n').collect();

        let bom_length = self.bytes.len() - body.len();
        let mut bytes = self.bytes[..bom_length].to_vec();
        for operation in differences(&old_lines, &new_lines) {
            let (tag, old_range, new_range) = operation.as_tag_tuple();
            let original = raw_lines[old_range.clone()].concat();
            if tag == DiffTag::Equal {
                bytes.extend(original);
            } else {
                let line_ending = line_ending_at(&raw_lines, old_range.start);
                let replacement = new_lines[new_range].concat().replace('\n', line_ending);
                bytes.extend(with_lost_bytes(&replacement, &original)?);
            }
        }
        Some(bytes)
    }

    /// Whether every character of `edited` has known bytes in this file's encoding.
    fn can_encode(&self, edited: &str) -> bool {
        // A character that is already in the view is safe, since it is written as the bytes that it was read from.
        self.is_utf8() || edited.chars().all(|character| character.is_ascii() || self.view.contains(character))
    }
}

fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BOM).unwrap_or(bytes)
}

/// Returns the ending of the line at `index`, or of the nearest line above it that has one.
fn line_ending_at(lines: &[&[u8]], index: usize) -> &'static str {
    let nearest = lines.iter().take(index + 1).rfind(|line| line.ends_with(b"\n"));
    if nearest.is_some_and(|line| line.ends_with(b"\r\n")) { "\r\n" } else { "\n" }
}

/// Encodes `text`, putting back in order the bytes that `original` showed as U+FFFD.
///
/// Returns `None` if `text` has some U+FFFD but not as many as `original`, since they cannot then be paired up.
fn with_lost_bytes(text: &str, original: &[u8]) -> Option<Vec<u8>> {
    let lost: Vec<&[u8]> =
        original.utf8_chunks().map(|chunk| chunk.invalid()).filter(|invalid| !invalid.is_empty()).collect();
    let parts: Vec<&str> = text.split(char::REPLACEMENT_CHARACTER).collect();
    let really_holds_fffd = lost.is_empty() && String::from_utf8_lossy(original).contains(char::REPLACEMENT_CHARACTER);
    if parts.len() == 1 || really_holds_fffd {
        return Some(text.into());
    }
    if parts.len() != lost.len() + 1 {
        return None;
    }
    let mut bytes = parts[0].as_bytes().to_vec();
    for (invalid, part) in lost.iter().zip(&parts[1..]) {
        bytes.extend_from_slice(invalid);
        bytes.extend_from_slice(part.as_bytes());
    }
    Some(bytes)
}

/// Returns the spaces and tabs with which `line` begins.
pub fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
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
