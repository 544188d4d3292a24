//! Packs prose and code into messages of a size that Telegram takes.

use serde_json::{Value, json};

use crate::limits::{MAX_ENTITIES, MAX_MESSAGE_LENGTH};

/// A stretch of text to send, of any length.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum MessagePart {
    /// Text that is shown as it is.
    Prose(String),
    /// A block of code, followed by the name of its language, which may be empty.
    Code(String, String),
}

/// One message that is ready to send. Its code is marked by position, so nothing needs escaping.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Post {
    pub(crate) text: String,
    /// Telegram's `MessageEntity` objects, which mark the blocks of code in `text`.
    pub(crate) entities: Vec<Value>,
}

impl Post {
    /// Returns whether a line break and `text` still fit in the message.
    fn has_room_for(&self, text: &str) -> bool {
        utf16_length(&self.text) + 1 + utf16_length(text) <= MAX_MESSAGE_LENGTH && self.entities.len() < MAX_ENTITIES
    }

    /// Adds `text` on a line of its own, and marks it as code if it has a language.
    fn append(&mut self, text: &str, language: Option<&str>) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        if let Some(language) = language {
            let offset = utf16_length(&self.text);
            let length = utf16_length(text);
            self.entities.push(json!({"type": "pre", "offset": offset, "length": length, "language": language}));
        }
        self.text.push_str(text);
    }
}

/// Packs `pieces` into messages in their order, joining short ones, splitting long ones and leaving out blank ones.
pub fn posts(pieces: &[MessagePart]) -> Vec<Post> {
    let mut posts: Vec<Post> = Vec::new();
    for piece in pieces {
        let (text, language) = match piece {
            MessagePart::Prose(text) => (text, None),
            MessagePart::Code(text, language) => (text, Some(language.as_str())),
        };
        for part in split_to_fit(text) {
            let part = part.trim_end().trim_start_matches('\n');
            if part.is_empty() {
                continue;
            }
            let mut post = posts.pop_if(|last| last.has_room_for(part)).unwrap_or_default();
            post.append(part, language);
            posts.push(post);
        }
    }
    posts
}

/// Splits `text` into parts that each fit in a message, cutting after a line where it can.
fn split_to_fit(text: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut rest = text;
    while let Some(overflow) = first_overflowing_byte(rest) {
        let end = rest[..overflow].rfind('\n').map_or(overflow, |line_break| line_break + 1);
        parts.push(&rest[..end]);
        rest = &rest[end..];
    }
    parts.push(rest);
    parts
}

/// Returns where the first character starts that would not fit in a message, or `None` if all of `text` fits.
fn first_overflowing_byte(text: &str) -> Option<usize> {
    let mut length = 0;
    for (offset, character) in text.char_indices() {
        length += character.len_utf16();
        if length > MAX_MESSAGE_LENGTH {
            return Some(offset);
        }
    }
    None
}

fn utf16_length(text: &str) -> usize {
    text.encode_utf16().count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_pieces_share_a_message_and_code_is_marked_in_utf16_units() {
        let messages = posts(&[
            MessagePart::Prose("😀 <b>_a*".into()),
            MessagePart::Prose(" \n".into()),
            MessagePart::Code("é\n".into(), "diff".into()),
        ]);
        let entities = vec![json!({"type": "pre", "offset": 10, "length": 1, "language": "diff"})];
        assert_eq!(messages, [Post { text: "😀 <b>_a*\né".into(), entities }]);
    }

    #[test]
    fn a_long_piece_is_split_into_messages_that_fit() {
        let text = format!("{}\n{}", "a line\n".repeat(900), "😀".repeat(5000));
        let messages = posts(&[MessagePart::Code(text.clone(), String::new())]);
        assert!(messages.iter().all(|post| utf16_length(&post.text) <= MAX_MESSAGE_LENGTH && post.entities.len() == 1));
        assert!(messages[0].text.ends_with("a line"));
        let joined: String = messages.iter().map(|post| post.text.as_str()).collect();
        assert_eq!(joined.replace('\n', ""), text.replace('\n', ""));
    }
}
