//! One item of a conversation: a prompt, a reply, an attachment or a tool's result.

use kinglet_base::ProjectPath;
use kinglet_model::{Image, SignedReply, ToolCall};
use kinglet_protocol::PastMessage;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

use crate::user::User;

const NOTE_LABEL: &str = "a note";

/// What part an entry plays in its conversation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EntryKind {
    /// A message of the user's.
    #[default]
    Prompt,
    /// A message of the model's.
    Reply,
    /// A file's content, or a command's output.
    Attachment,
    /// A summary that replaces compacted entries.
    Summary,
    /// A rule for the shape of replies.
    Format,
    /// The response of a tool, or of Kinglet's own checks, to the preceding reply.
    Result,
}

/// One item of a conversation, as it is stored.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Ids increase through the conversation. A summary takes the id of the first entry that it replaces.
    pub id: u32,
    /// What part it plays.
    pub kind: EntryKind,
    /// What the model is sent.
    pub text: String,
    /// An attachment's source, a reply's model, or a result's call.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub label: String,
    /// The key files (files such as `.env`, which may hold secrets) whose content appears in this entry.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub key_files: Vec<String>,
    /// The reply in the signed form that its server expects back. Valid only while `text` and `calls` are unchanged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signed: Option<SignedReply>,
    /// For a reply, its native tool calls. For a result, the call that it answers, without the arguments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// An attachment's images. A model without vision gets only the text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// The code that a reply in guided mode was about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<Subject>,
    /// For a prompt, the number of the journal's latest step when it was sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub journal_step: Option<u64>,
}

/// The code that a reply was about, from which the next request may follow on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Subject {
    /// Each line as a file and a number from 1, counted with the edits that were not applied.
    pub lines: Vec<(ProjectPath, usize)>,
    /// The edits that were shown and not applied.
    pub unapplied: Vec<UnappliedEdit>,
    /// Whether those edits were only a guess.
    pub is_guess: bool,
}

/// The replacement of some lines of a file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UnappliedEdit {
    /// The file that it would change.
    pub path: ProjectPath,
    /// The lines that the file has.
    pub old: String,
    /// The lines that it would get.
    pub new: String,
}

impl Entry {
    /// Makes an entry of text alone. It gets its id when it is added to a conversation.
    pub fn new(kind: EntryKind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into(), ..Self::default() }
    }

    /// Makes an attachment that holds a message from Kinglet itself to the model.
    pub fn note(text: impl Into<String>) -> Self {
        Self { label: NOTE_LABEL.to_owned(), ..Self::new(EntryKind::Attachment, text) }
    }

    /// Whether [`Self::note`] made it.
    pub fn is_note(&self) -> bool {
        self.label == NOTE_LABEL
    }

    /// Returns it as a front end shows it later, if it is something that the user or the model said.
    pub fn as_past_message(&self) -> Option<PastMessage> {
        match self.kind {
            EntryKind::Prompt => Some(PastMessage::ByUser(self.text.clone())),
            EntryKind::Reply if !self.spoken().is_empty() => Some(PastMessage::ByModel(self.spoken().to_owned())),
            _ => None,
        }
    }

    /// Returns a reply's text, without its thinking.
    pub fn spoken(&self) -> &str {
        let thought = self.text.strip_prefix("<think>").and_then(|rest| rest.split_once("</think>\n\n"));
        thought.map_or(&self.text, |(_, text)| text)
    }
}

/// Returns `entry` with API keys redacted from all of its texts.
pub fn without_keys(user: &User, entry: Entry) -> Entry {
    let text = user.hide_keys(&entry.text);
    let hide_in_call = |call: &ToolCall| ToolCall { arguments: user.hide_keys(&call.arguments), ..call.clone() };
    let calls: Vec<_> = entry.calls.iter().map(hide_in_call).collect();
    // If anything was redacted, the signed form would still hold the API key.
    let signed = entry.signed.filter(|_| text == entry.text && calls == entry.calls);
    let key_files = entry.key_files.iter().map(|name| user.hide_keys(name)).collect();
    let has_key = |edit: &UnappliedEdit| [&edit.old, &edit.new].into_iter().any(|code| user.hide_keys(code) != *code);
    let subject = entry.subject.filter(|subject| !subject.unapplied.iter().any(has_key));
    Entry { text, label: user.hide_keys(entry.label), key_files, signed, calls, subject, ..entry }
}

/// Returns the ids of `entries`, in their order.
pub fn ids<'e>(entries: impl IntoIterator<Item = &'e Entry>) -> Vec<u32> {
    entries.into_iter().map(|entry| entry.id).collect()
}

/// Returns the files that may hold secrets and have content in `entries`, sorted and each once.
pub fn key_files(entries: &[Entry]) -> Vec<String> {
    let files: BTreeSet<_> = entries.iter().flat_map(|entry| &entry.key_files).collect();
    files.into_iter().cloned().collect()
}
