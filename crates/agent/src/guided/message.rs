//! Facts about the user's current message that guided mode needs.

use kinglet_session::conversation::{Entry, EntryKind};
use kinglet_solve::guided::Request;

use crate::knowledge::Knowledge;

const QUESTION_MARKS: [char; 2] = ['?', '？'];

pub struct GuidedMessage {
    pub prompt: String,
    pub holds_keys: bool,
    pub has_attachments: bool,
    /// Whether passages of a document came with it.
    pub has_document: bool,
    /// Whether anything was answered before it.
    pub has_history: bool,
}

impl GuidedMessage {
    /// Describes the last prompt in `entries`, and builds a [`Request`] from that prompt and any attached program
    /// output.
    pub fn last_of(entries: &[Entry], knowledge: &Knowledge) -> (Self, Request) {
        let position = entries.iter().rposition(|entry| entry.kind == EntryKind::Prompt).unwrap_or(0);
        let prompt = entries.get(position);
        let before = &entries[..position];
        let is_attached = |entry: &&Entry| entry.kind == EntryKind::Attachment && !entry.is_note();
        let attached: Vec<_> = before.iter().rev().take_while(is_attached).collect();
        let message = Self {
            prompt: prompt.map_or(String::new(), |prompt| prompt.text.clone()),
            holds_keys: prompt.is_some_and(|prompt| !prompt.key_files.is_empty()),
            has_attachments: !attached.is_empty(),
            has_document: !knowledge.shown.is_empty(),
            has_history: before.iter().any(|entry| entry.kind == EntryKind::Reply),
        };
        let outputs: Vec<_> =
            attached.iter().filter(|entry| is_harmless_output(entry)).map(|entry| entry.text.as_str()).collect();
        let request = Request::new(&message.prompt).with_output(&outputs.join("\n"));
        (message, request)
    }

    pub fn asks_about_document(&self) -> bool {
        self.has_document && self.prompt.contains(QUESTION_MARKS) && self.prompt.contains('@')
    }
}

fn is_harmless_output(entry: &Entry) -> bool {
    entry.key_files.is_empty() && (entry.label == "Input" || entry.label.starts_with("Output"))
}
