//! The conversation as the model sees it.
//!
//! Invariant: unless entries are removed or summarised, each request begins with the whole of the previous one. A local
//! server reuses its cache only for an unchanged prefix, and rereading a prompt on a CPU is slow.

mod entry;
pub mod log;
mod messages;
pub mod transcript;

pub use entry::{Entry, EntryKind, Subject, UnappliedEdit, ids, key_files, without_keys};
pub use messages::{as_text, messages};

use kinglet_base::{Error, Result};
use kinglet_protocol::Todo;
use kinglet_workspace::Workspace;
use std::collections::BTreeMap;

use crate::user::User;
use log::{ConversationLog, LogRecord, RecordedChange};

/// Below this many estimated tokens, a higher count from the server is put down to the chat template's fixed overhead,
/// so the difference is added to later estimates instead of scaling them.
const SHORT_PROMPT: usize = 500;
/// Some servers count only the tokens that missed their cache. A count below `estimate / PARTIAL_COUNT_RATIO` is taken
/// to be such a count, and is ignored.
const PARTIAL_COUNT_RATIO: usize = 4;

/// The length of one request in tokens, as Kinglet estimated it and as the server counted it.
#[derive(Clone, Copy)]
struct Measurement {
    estimated: usize,
    counted: usize,
}

/// A conversation's entries, custom system prompt (its "role") and task list. Every change is also appended to its log.
pub struct Conversation {
    entries: Vec<Entry>,
    role: Option<String>,
    todos: Vec<Todo>,
    /// Entries from this id on came after the savepoint.
    savepoint: Option<u32>,
    next_id: u32,
    /// For the id of each summary, that of the latest entry which has gone into it.
    summarised_to: BTreeMap<u32, u32>,
    last_request: Option<Measurement>,
    log: Option<ConversationLog>,
}

impl Conversation {
    /// Begins a conversation, which is saved from its first entry on.
    pub fn new(workspace: &Workspace) -> Self {
        Self { log: Some(ConversationLog::new(workspace)), ..Self::ephemeral() }
    }

    /// Begins a conversation that is never saved.
    pub fn ephemeral() -> Self {
        Self {
            entries: Vec::new(),
            role: None,
            todos: Vec::new(),
            savepoint: None,
            next_id: 0,
            summarised_to: BTreeMap::new(),
            last_request: None,
            log: None,
        }
    }

    /// Resumes the saved conversation called `id`.
    pub fn resume(workspace: &Workspace, id: &str, user: &User) -> Result<Self> {
        let mut conversation = Self::ephemeral();
        let log = ConversationLog::resume(workspace, id, user, |record| conversation.apply(record))?;
        Ok(Self { log: Some(log), ..conversation })
    }

    /// Goes on under a new id, and leaves the saved conversation as it is now.
    pub fn fork(&mut self, workspace: &Workspace) -> Result<()> {
        let Some(log) = self.log.as_ref().filter(|_| self.next_id > 0) else {
            return Err(Error::not_achieved("there is no saved conversation to fork; send a message first"));
        };
        self.log = Some(log.copy(workspace)?);
        Ok(())
    }

    /// Returns the id that the conversation is saved under, or an empty string if it is ephemeral.
    pub fn id(&self) -> &str {
        self.log.as_ref().map_or("", ConversationLog::id)
    }

    /// Passes every record of the log to `each`, oldest first. This includes the entries that were later removed or
    /// summarised.
    ///
    /// Returns the number of damaged lines that were skipped. Returns `None` if the conversation is ephemeral, if some
    /// records have not been written to disk, or if the log cannot be read.
    pub fn replay(&self, each: impl FnMut(LogRecord)) -> Option<usize> {
        self.log.as_ref()?.replay(each)
    }

    /// Returns the entries that are sent to the model, oldest first.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Returns the system prompt that the user has set, if they have.
    pub fn role(&self) -> Option<&str> {
        self.role.as_deref()
    }

    /// Returns the model's list of tasks.
    pub fn todos(&self) -> &[Todo] {
        &self.todos
    }

    /// Returns the entries after the last reply, which the model has not answered.
    pub fn unanswered(&self) -> &[Entry] {
        let last_reply = self.entries.iter().rposition(|entry| entry.kind == EntryKind::Reply);
        &self.entries[last_reply.map_or(0, |last| last + 1)..]
    }

    /// Returns the entries that came after the savepoint, if there is one.
    pub fn since_savepoint(&self) -> Option<&[Entry]> {
        Some(&self.entries[self.position_of(self.savepoint?)..])
    }

    /// Returns the summaries that may tell of what came after the entry with this id. In a long turn, the prompt stays
    /// while the steps after it are summarised together with earlier turns.
    pub fn summaries_reaching_past(&self, id: u32) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| self.summarised_to.get(&entry.id).is_some_and(|&last| last > id))
    }

    /// Appends an entry, giving it the next id and redacting any API keys in it.
    pub fn add(&mut self, user: &User, entry: Entry) {
        self.record(user, LogRecord::Add(without_keys(user, Entry { id: self.next_id, ..entry })));
    }

    /// Takes entries out of later requests. The log keeps them.
    pub fn remove(&mut self, user: &User, ids: Vec<u32>) {
        if !ids.is_empty() {
            self.record(user, LogRecord::Remove { ids });
        }
    }

    /// Puts `summary` in place of the entries with these ids.
    pub fn summarise(&mut self, user: &User, ids: Vec<u32>, summary: Entry) {
        let summary = without_keys(user, Entry { id: ids.first().copied().unwrap_or(0), ..summary });
        self.record(user, LogRecord::Summarise { ids, summary });
    }

    /// Sets the user's own system prompt, or goes back to Kinglet's.
    pub fn set_role(&mut self, user: &User, role: Option<&str>) {
        self.record(user, LogRecord::Role { text: role.map(|text| user.hide_keys(text)) });
    }

    /// Replaces the model's list of tasks.
    pub fn set_todos(&mut self, user: &User, mut todos: Vec<Todo>) {
        for todo in &mut todos {
            todo.text = user.hide_keys(&todo.text);
        }
        self.record(user, LogRecord::Todos { todos });
    }

    /// Sets the savepoint at the current end of the conversation. See [`Self::since_savepoint`].
    pub fn set_savepoint(&mut self, user: &User) {
        self.record(user, LogRecord::Savepoint { from: self.next_id });
    }

    /// Logs file changes, unless no entry has been added yet. Logging would create the log file, and `--continue` would
    /// then resume an empty conversation.
    pub(crate) fn note_changes(&mut self, user: &User, changes: Vec<RecordedChange>) {
        if self.next_id > 0 {
            for change in changes {
                self.record(user, LogRecord::Change(change));
            }
        }
    }

    fn record(&mut self, user: &User, record: LogRecord) {
        if let Some(log) = &mut self.log {
            log.append(&record, user);
        }
        self.apply(record);
    }

    fn apply(&mut self, record: LogRecord) {
        match record {
            LogRecord::Start { .. } | LogRecord::Change(_) => {}
            LogRecord::Add(entry) => {
                self.next_id = self.next_id.max(entry.id.saturating_add(1));
                self.entries.push(entry);
            }
            LogRecord::Remove { ids } => self.entries.retain(|entry| !ids.contains(&entry.id)),
            LogRecord::Summarise { ids, summary } => {
                let last = ids.iter().map(|id| self.summarised_to.get(id).unwrap_or(id)).max();
                self.summarised_to.insert(summary.id, *last.unwrap_or(&summary.id));
                self.entries.retain(|entry| !ids.contains(&entry.id));
                self.entries.insert(self.position_of(summary.id), summary);
            }
            LogRecord::Role { text } => self.role = text,
            LogRecord::Todos { todos } => self.todos = todos,
            LogRecord::Savepoint { from } => self.savepoint = Some(from),
        }
    }

    /// Returns where the entry with this id is, or would be.
    fn position_of(&self, id: u32) -> usize {
        self.entries.partition_point(|entry| entry.id < id)
    }

    /// Records that the server counted `tokens` in a prompt estimated at `estimate`, to calibrate [`Self::tokens`].
    pub fn measure(&mut self, estimate: usize, tokens: usize) {
        let is_whole_count = tokens * PARTIAL_COUNT_RATIO >= estimate;
        self.last_request = is_whole_count.then_some(Measurement { estimated: estimate, counted: tokens });
    }

    /// Discards the calibration from [`Self::measure`], which does not apply to another model's tokenizer.
    pub fn forget_measure(&mut self) {
        self.last_request = None;
    }

    /// Corrects the `estimate` of a prompt's tokens, using the server's count for the last request.
    pub fn tokens(&self, estimate: usize) -> usize {
        let Some(Measurement { estimated, counted }) = self.last_request else { return estimate };
        let has_fixed_overhead = estimated < SHORT_PROMPT && counted > estimated;
        let has_grown_from_overestimate = estimate >= estimated && counted < estimated;
        if has_fixed_overhead || has_grown_from_overestimate {
            // Shift by the measured difference. A chat template's overhead does not grow with the prompt, so it must
            // not be scaled up. After an overestimate, the text added since keeps its full estimate, because scaling it
            // down could undercount it and overflow the context window.
            estimate + counted - estimated
        } else {
            // Scale by the measured ratio. Either a long prompt was underestimated, so the error is put down to the
            // tokenizer and grows with the text, or an overestimated prompt has since shrunk.
            (estimate as f64 * counted as f64 / estimated as f64).round() as usize
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_corrects_later_estimates() {
        for (case, estimated, counted, expected) in [
            ("a template's own text", 100, 130, 2030),
            ("a denser tokenizer", 1000, 800, 1800),
            ("a sparser tokenizer", 1000, 1200, 2400),
            ("a conversation that has shrunk", 4000, 3000, 1500),
            ("a count of only what was not cached", 1000, 100, 2000),
        ] {
            let mut conversation = Conversation::ephemeral();
            conversation.measure(estimated, counted);
            assert_eq!(conversation.tokens(2000), expected, "{case}");
        }
    }
}
