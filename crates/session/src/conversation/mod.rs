//! The conversation as the model sees it.
//!
//! Invariant: unless something is taken out, each request extends the one before. A local server
//! reuses its cache only for an unchanged prefix, and rereading a prompt on a CPU is slow.

mod entry;
pub mod log;
mod messages;
pub mod transcript;

pub use entry::{Entry, EntryKind, ids, key_files, without_keys};
pub use messages::{as_text, messages};

use kinglet_base::Result;
use kinglet_protocol::Todo;
use kinglet_workspace::Workspace;

use crate::user::User;
use log::{ConversationLog, LogRecord, RecordedChange};

/// What a prompt of fewer tokens has beyond its estimate is the template's own text, which does not grow.
const SHORT_PROMPT: usize = 500;
/// A count that is this many times below the estimate is of only what the server did not have in its cache.
const PARTIAL_COUNT_RATIO: usize = 4;

/// The length of one request, in tokens.
#[derive(Clone, Copy)]
struct Measurement {
    estimated: usize,
    counted: usize,
}

/// The entries of a conversation, with its role and its tasks. Each change to it is also appended to its log.
pub struct Conversation {
    entries: Vec<Entry>,
    role: Option<String>,
    todos: Vec<Todo>,
    /// Entries from this id on came after the savepoint.
    savepoint: Option<u32>,
    next_id: u32,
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
            last_request: None,
            log: None,
        }
    }

    /// Goes on with the saved conversation called `id`.
    pub fn resume(workspace: &Workspace, id: &str, user: &User) -> Result<Self> {
        let mut conversation = Self::ephemeral();
        let log = ConversationLog::resume(workspace, id, user, |record| conversation.apply(record))?;
        Ok(Self { log: Some(log), ..conversation })
    }

    /// Returns the name that it is saved under, which is empty if it is never saved.
    pub fn id(&self) -> &str {
        self.log.as_ref().map_or("", ConversationLog::id)
    }

    /// Passes all that has ever been in it to `each`, and returns the number of damaged lines.
    ///
    /// Returns `None` if some of it is not on disk.
    pub fn replay(&self, each: impl FnMut(LogRecord)) -> Option<usize> {
        self.log.as_ref()?.replay(each)
    }

    /// Returns what the model is sent, oldest first.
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

    /// Appends an entry, with the next id and without any keys.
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

    /// Marks the present end as the savepoint.
    pub fn set_savepoint(&mut self, user: &User) {
        self.record(user, LogRecord::Savepoint { from: self.next_id });
    }

    /// Logs changes to files. A change alone does not begin a conversation, since `--continue` would pick that one.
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

    /// Learns from a server's count of `tokens` how far off the estimate is for this model.
    pub fn measure(&mut self, estimate: usize, tokens: usize) {
        let is_whole_count = tokens * PARTIAL_COUNT_RATIO >= estimate;
        self.last_request = is_whole_count.then_some(Measurement { estimated: estimate, counted: tokens });
    }

    /// Forgets what [`Self::measure`] learned, which does not hold for another model.
    pub fn forget_measure(&mut self) {
        self.last_request = None;
    }

    /// Corrects an estimate. What has been measured counts as measured, and what is new as no less than its estimate.
    pub fn tokens(&self, estimate: usize) -> usize {
        let Some(Measurement { estimated, counted }) = self.last_request else { return estimate };
        let has_fixed_overhead = estimated < SHORT_PROMPT && counted > estimated;
        let has_grown_from_overestimate = estimate >= estimated && counted < estimated;
        if has_fixed_overhead || has_grown_from_overestimate {
            estimate + counted - estimated
        } else {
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
