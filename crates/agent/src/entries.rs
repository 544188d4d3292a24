//! Makes attachments, and estimates how much of the window a conversation's entries take.

use kinglet_base::estimate_tokens;
use kinglet_base::wording::fenced;
use kinglet_model::IMAGE_TOKENS;
use kinglet_session::conversation::{Entry, EntryKind, as_text};

/// The tokens that a chat template puts around each message.
const FRAMING_TOKENS: usize = 6;

/// Makes an entry that shows `text` to the model under `label`. A secret one needs consent to leave the machine.
pub fn attachment(label: &str, text: &str, is_secret: bool) -> Entry {
    let key_files = key_files_if(is_secret || text.contains("PRIVATE KEY-----"), label);
    let text = format!("{label}:\n{}", fenced(text, ""));
    Entry { label: label.to_owned(), key_files, ..Entry::new(EntryKind::Attachment, text) }
}

/// Returns an entry's `key_files`, the sources of any secrets in it: `source` if `is_secret`, and otherwise none.
pub(crate) fn key_files_if(is_secret: bool, source: &str) -> Vec<String> {
    if is_secret { vec![source.to_owned()] } else { Vec::new() }
}

/// Estimates the tokens that `entries` take in a request.
pub fn weight(entries: &[Entry]) -> usize {
    entries.iter().map(weight_of).sum()
}

pub(crate) fn weight_of(entry: &Entry) -> usize {
    estimate_tokens(&as_text(entry)) + FRAMING_TOKENS + IMAGE_TOKENS * entry.images.len()
}

/// Returns the start index of the longest suffix of `entries` that consists of whole exchanges and fits in `tokens`.
pub fn tail_start(entries: &[Entry], tokens: usize) -> usize {
    let is_answer = |index: usize| matches!(entries[index].kind, EntryKind::Reply | EntryKind::Result);
    let mut start = entries.len();
    let mut total = 0;
    for (index, entry) in entries.iter().enumerate().rev() {
        total += weight_of(entry);
        if total > tokens {
            break;
        }
        let opens_exchange = !is_answer(index) && (index == 0 || is_answer(index - 1));
        if opens_exchange {
            start = index;
        }
    }
    start
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tail_begins_only_where_an_exchange_does() {
        let kinds = [EntryKind::Prompt, EntryKind::Reply, EntryKind::Attachment, EntryKind::Prompt, EntryKind::Reply];
        let entries = kinds.map(|kind| Entry::new(kind, "some words"));
        for (room_from, expected) in [(0, 0), (1, 2), (2, 2), (3, 5), (5, 5)] {
            assert_eq!(tail_start(&entries, weight(&entries[room_from..])), expected, "room from {room_from}");
        }
    }

    #[test]
    fn a_private_key_makes_any_attachment_secret() {
        assert_eq!(attachment("a.txt", "-----BEGIN PRIVATE KEY-----", false).key_files, ["a.txt"]);
        assert!(attachment("a.txt", "plain", false).key_files.is_empty());
    }
}
