//! The conversation as the model sees it.
//!
//! Invariant: unless something is taken out, each request extends the one before. A local server
//! reuses its cache only for an unchanged prefix, and rereading a prompt on a CPU is slow.

pub mod log;
mod messages;
pub mod transcript;

pub use messages::{as_text, messages};

use kinglet_model::{Image, Signed, ToolCall};
use kinglet_workspace::Workspace;
use serde::{Deserialize, Serialize};

use crate::stop::Stop;
use crate::user::User;
use log::{Change, Log, Record};

const SHORT_PROMPT: usize = 500;
const NOTE: &str = "a note";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Prompt,
    Reply,
    /// A file, or what a command printed.
    Attachment,
    Summary,
    /// A rule for the shape of replies.
    Format,
    /// What a tool, or Kinglet's own checking, answered to the reply before.
    Result,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Rises through the conversation. A summary has that of the first entry that it stands for.
    pub id: u32,
    pub kind: Kind,
    pub text: String,
    /// An attachment's source, a reply's model, or a result's call.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub label: String,
    /// Files that may hold secrets, of which this has content.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub key_files: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signed: Option<Signed>,
    /// The calls that a reply made apart from its text, or the one, without its arguments, that a result answers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// An attachment's. A model that cannot see gets only the text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Todo {
    pub text: String,
    pub state: TodoState,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TodoState {
    Open,
    Started,
    Done,
}

impl Entry {
    pub fn new(kind: Kind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into(), ..Self::default() }
    }

    /// What Kinglet itself tells the model.
    pub fn note(text: impl Into<String>) -> Self {
        Self { label: NOTE.to_owned(), ..Self::new(Kind::Attachment, text) }
    }

    pub fn is_note(&self) -> bool {
        self.label == NOTE
    }

    /// A reply's text, without its thinking.
    pub fn spoken(&self) -> &str {
        let thought = self.text.strip_prefix("<think>").and_then(|rest| rest.split_once("</think>\n\n"));
        thought.map_or(&self.text, |(_, text)| text)
    }
}

pub struct Conversation {
    entries: Vec<Entry>,
    role: Option<String>,
    todos: Vec<Todo>,
    /// Entries from this id on came after the savepoint.
    savepoint: Option<u32>,
    next_id: u32,
    /// The last request's estimated and real lengths.
    measured: Option<(usize, usize)>,
    pub log: Log,
}

impl Conversation {
    pub fn new(workspace: &Workspace) -> Self {
        Self::with(Log::new(workspace))
    }

    /// One that is never saved.
    pub fn passing() -> Self {
        Self::with(Log::nowhere())
    }

    fn with(log: Log) -> Self {
        Self { entries: Vec::new(), role: None, todos: Vec::new(), savepoint: None, next_id: 0, measured: None, log }
    }

    pub fn resume(workspace: &Workspace, id: &str, user: &User) -> Result<Self, Stop> {
        let mut conversation = Self::new(workspace);
        conversation.log = Log::resume(workspace, id, user, |record| conversation.apply(record))?;
        Ok(conversation)
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn role(&self) -> Option<&str> {
        self.role.as_deref()
    }

    /// The entries after the last reply, which the model has not answered.
    pub fn unanswered(&self) -> &[Entry] {
        &self.entries[self.entries.iter().rposition(|entry| entry.kind == Kind::Reply).map_or(0, |last| last + 1)..]
    }

    pub fn since_savepoint(&self) -> Option<&[Entry]> {
        let first = self.savepoint?;
        Some(&self.entries[self.entries.partition_point(|entry| entry.id < first)..])
    }

    pub fn add(&mut self, user: &User, entry: Entry) {
        self.record(user, Record::Add(without_keys(user, Entry { id: self.next_id, ..entry })));
    }

    pub fn remove(&mut self, user: &User, ids: Vec<u32>) {
        if !ids.is_empty() {
            self.record(user, Record::Remove { ids });
        }
    }

    pub fn summarise(&mut self, user: &User, ids: Vec<u32>, summary: Entry) {
        let summary = without_keys(user, Entry { id: ids.first().copied().unwrap_or(0), ..summary });
        self.record(user, Record::Summarise { ids, summary });
    }

    pub fn set_role(&mut self, user: &User, role: Option<&str>) {
        self.record(user, Record::Role { text: role.map(|text| user.keys.hide(text)) });
    }

    pub fn todos(&self) -> &[Todo] {
        &self.todos
    }

    pub fn set_todos(&mut self, user: &User, mut todos: Vec<Todo>) {
        todos.iter_mut().for_each(|todo| todo.text = user.keys.hide(&todo.text));
        self.record(user, Record::Todos { todos });
    }

    pub fn set_savepoint(&mut self, user: &User) {
        self.record(user, Record::Savepoint { from: self.next_id });
    }

    /// A change alone does not begin a conversation, since `--continue` would pick that one.
    pub fn note_changes(&mut self, user: &User, changes: Vec<Change>) {
        if self.next_id > 0 {
            changes.into_iter().for_each(|change| self.record(user, Record::Change(change)));
        }
    }

    fn record(&mut self, user: &User, record: Record) {
        self.log.append(&record, user);
        self.apply(record);
    }

    fn apply(&mut self, record: Record) {
        match record {
            Record::Start { .. } | Record::Change(_) => {}
            Record::Add(entry) => {
                self.next_id = self.next_id.max(entry.id.saturating_add(1));
                self.entries.push(entry);
            }
            Record::Remove { ids } => self.entries.retain(|entry| !ids.contains(&entry.id)),
            Record::Summarise { ids, summary } => {
                self.entries.retain(|entry| !ids.contains(&entry.id));
                self.entries.insert(self.entries.partition_point(|entry| entry.id < summary.id), summary);
            }
            Record::Role { text } => self.role = text,
            Record::Todos { todos } => self.todos = todos,
            Record::Savepoint { from } => self.savepoint = Some(from),
        }
    }

    /// Learns from a server's count how far off the estimate is for this model.
    pub fn measure(&mut self, estimate: usize, tokens: usize) {
        // Some servers count only what was not in their cache.
        self.measured = Some((estimate, tokens)).filter(|_| tokens * 4 >= estimate);
    }

    pub fn forget_measure(&mut self) {
        self.measured = None;
    }

    /// What has been measured counts as measured. What is new counts as no less than its estimate.
    pub fn tokens(&self, estimate: usize) -> usize {
        match self.measured {
            // What a short prompt has beyond its estimate is the template's own text, which does not grow.
            Some((then, real)) if then < SHORT_PROMPT && real > then => estimate + real - then,
            Some((then, real)) if estimate >= then && real < then => real + estimate - then,
            Some((then, real)) => (estimate as f64 * real as f64 / then as f64).round() as usize,
            None => estimate,
        }
    }
}

pub fn without_keys(user: &User, entry: Entry) -> Entry {
    let text = user.keys.hide(&entry.text);
    let calls = Vec::from_iter(
        entry.calls.iter().map(|call| ToolCall { arguments: user.keys.hide(&call.arguments), ..call.clone() }),
    );
    let signed = entry.signed.filter(|_| text == entry.text && calls == entry.calls);
    let key_files = entry.key_files.iter().map(|name| user.keys.hide(name)).collect();
    Entry { text, label: user.keys.hide(entry.label), key_files, signed, calls, ..entry }
}

pub fn ids<'e>(entries: impl IntoIterator<Item = &'e Entry>) -> Vec<u32> {
    entries.into_iter().map(|entry| entry.id).collect()
}

pub fn key_files(entries: &[Entry]) -> Vec<String> {
    let files = std::collections::BTreeSet::from_iter(entries.iter().flat_map(|entry| &entry.key_files));
    files.into_iter().cloned().collect()
}
