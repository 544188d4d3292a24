//! Facts about the user's current message that guided mode needs.

use kinglet_runner::is_checker_output;
use kinglet_session::conversation::{Entry, EntryKind};
use kinglet_solve::guided::{FindingsMeant, Request};
use std::path::Path;

use crate::fix::Checks;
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
    /// The checkers whose findings it says to mend.
    pub checks: Option<Checks>,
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
        let outputs: Vec<_> =
            attached.iter().filter(|entry| is_harmless_output(entry)).map(|entry| entry.text.as_str()).collect();
        let output = outputs.join("\n");
        let text = prompt.map_or("", |prompt| &prompt.text);
        let message = Self {
            prompt: text.to_owned(),
            checks: checks_meant(text, &output),
            holds_keys: prompt.is_some_and(|prompt| !prompt.key_files.is_empty()),
            has_attachments: !attached.is_empty(),
            has_document: !knowledge.shown.is_empty(),
            has_history: before.iter().any(|entry| entry.kind == EntryKind::Reply),
        };
        let request = Request::new(text).with_output(&output);
        (message, request)
    }

    /// The words of the prompt's first line that are files or folders, as seen from `directory`. A folder's name counts
    /// only after "in", since it may be an ordinary word.
    pub fn paths(&self, directory: &Path) -> Vec<String> {
        let first_line = self.prompt.lines().next().unwrap_or_default();
        let words: Vec<_> =
            first_line.split_whitespace().map(|word| word.trim_matches(['`', '@', ',', '"', '\'', '?', '!'])).collect();
        let named = words.windows(2).map(|pair| (pair[0], pair[1].trim_end_matches('.')));
        let is_path = |(before, word): &(&str, &str)| {
            (*before == "in" || word.contains(['/', '.'])) && !word.is_empty() && directory.join(word).exists()
        };
        named.filter(is_path).map(|(_, word)| word.to_owned()).collect()
    }

    pub fn asks_about_document(&self) -> bool {
        self.has_document && self.prompt.contains(QUESTION_MARKS) && self.prompt.contains('@')
    }
}

/// A checker's output may have come with the prompt, or been pasted below its first line.
fn checks_meant(prompt: &str, output: &str) -> Option<Checks> {
    let (first_line, below) = prompt.split_once('\n').unwrap_or((prompt, ""));
    let findings = [output, below].into_iter().find(|text| is_checker_output(text));
    if let Some(findings) = findings.filter(|_| Request::new(first_line).orders_mending()) {
        return Some(Checks::Piped(findings.to_owned()));
    }
    Some(match Request::new(prompt).findings_to_clear()? {
        FindingsMeant::Named(names) => Checks::Named(names),
        FindingsMeant::OfKind(kind) => Checks::OfKind(kind),
        FindingsMeant::All => Checks::Configured,
    })
}

fn is_harmless_output(entry: &Entry) -> bool {
    entry.key_files.is_empty() && (entry.label == "Input" || entry.label.starts_with("Output"))
}
