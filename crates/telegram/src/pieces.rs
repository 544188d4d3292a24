//! Packs text into messages of a size that Telegram takes.

use serde_json::{Value, json};

/// In UTF-16 units, which is how Telegram counts.
const LONGEST_MESSAGE: usize = 4096;
const MOST_ENTITIES: usize = 100;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Piece {
    Prose(String),
    /// With its language, or an empty one.
    Code(String, String),
}

/// One message. Its code is marked by position, so nothing needs escaping.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Post {
    pub(crate) text: String,
    pub(crate) entities: Vec<Value>,
}

fn units(text: &str) -> usize {
    text.encode_utf16().count()
}

/// Cuts after a line where it can.
fn parts(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut length = 0;
        let overflow = rest.char_indices().find(|(_, character)| {
            length += character.len_utf16();
            length > LONGEST_MESSAGE
        });
        let part;
        (part, rest) =
            rest.split_at(overflow.map_or(rest.len(), |(at, _)| rest[..at].rfind('\n').map_or(at, |end| end + 1)));
        Some(part).filter(|part| !part.is_empty())
    })
}

pub fn posts(pieces: &[Piece]) -> Vec<Post> {
    let mut posts: Vec<Post> = Vec::new();
    for piece in pieces {
        let (Piece::Prose(text) | Piece::Code(text, _)) = piece;
        for part in parts(text).map(|part| part.trim_end().trim_start_matches('\n')).filter(|part| !part.is_empty()) {
            let has_room = |last: &mut Post| {
                units(&last.text) + 1 + units(part) <= LONGEST_MESSAGE && last.entities.len() < MOST_ENTITIES
            };
            let mut post = posts.pop_if(has_room).unwrap_or_default();
            post.text += if post.text.is_empty() { "" } else { "\n" };
            if let Piece::Code(_, language) = piece {
                post.entities.push(
                    json!({"type": "pre", "offset": units(&post.text), "length": units(part), "language": language}),
                );
            }
            post.text += part;
            posts.push(post);
        }
    }
    posts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_fit_and_code_is_marked_in_utf16_units() {
        let short = posts(&[
            Piece::Prose("😀 <b>_a*".into()),
            Piece::Prose(" \n".into()),
            Piece::Code("é\n".into(), "diff".into()),
        ]);
        let entities = vec![json!({"type": "pre", "offset": 10, "length": 1, "language": "diff"})];
        assert_eq!(short, [Post { text: "😀 <b>_a*\né".into(), entities }]);

        let text = format!("{}\n{}", "a line\n".repeat(900), "😀".repeat(5000));
        let long = posts(&[Piece::Code(text.clone(), String::new())]);
        assert!(long.iter().all(|post| units(&post.text) <= LONGEST_MESSAGE && post.entities.len() == 1));
        assert!(long[0].text.ends_with("a line"));
        assert_eq!(String::from_iter(long.iter().map(|post| &*post.text)).replace('\n', ""), text.replace('\n', ""));
    }
}
