//! A conversation on disk: one JSON record a line, only ever appended to.
//!
//! Records refer to entries by id and not by position, so a damaged line does not affect the other records.

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use kinglet_base::wording::{count, excerpt};
use kinglet_base::{ChangeSet, Error, Result, fingerprint, random};
use kinglet_protocol::Todo;
use kinglet_workspace::{StatePath, Workspace, WorkspaceError};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fs::{self, DirEntry, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use super::entry::{Entry, EntryKind, without_keys};
use crate::user::User;

const FORMAT_VERSION: u32 = 1;
/// A conversation's id begins with the time at which it began, in this form.
const ID_TIME_FORMAT: &str = "%Y%m%d-%H%M%S";
/// An imported conversation's id ends with this many digits of its fingerprint.
const ID_FINGERPRINT_DIGITS: usize = 8;
/// The first prompt, which gives the title, is looked for in this many lines.
const TITLE_LINES: usize = 20;
const MAX_TITLE_LENGTH: usize = 60;
const MAX_DIFF_BYTES: usize = 100_000;

/// One line of a saved conversation.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum LogRecord {
    /// The first line of each file.
    Start {
        /// The version of the file's format.
        version: u32,
    },
    /// An entry was appended.
    Add(Entry),
    /// Entries were taken out.
    Remove {
        /// The entries that were taken out.
        ids: Vec<u32>,
    },
    /// Entries were compacted.
    Summarise {
        /// The entries that were taken out.
        ids: Vec<u32>,
        /// The summary that replaces them.
        summary: Entry,
    },
    /// The user changed the system prompt.
    Role {
        /// The user's own prompt, or `None` for Kinglet's.
        text: Option<String>,
    },
    /// The user set a savepoint.
    Savepoint {
        /// The id of the first entry after it.
        from: u32,
    },
    /// The model's list of tasks was replaced.
    Todos {
        /// The whole new list.
        todos: Vec<Todo>,
    },
    /// A model changed files.
    Change(RecordedChange),
}

impl LogRecord {
    fn to_line(&self) -> Vec<u8> {
        let mut line = serde_json::to_vec(self).unwrap_or_default();
        line.push(b'\n');
        line
    }
}

/// A record of a model's file edits. It is kept for `/history`, and is never sent to a model.
#[derive(Debug, Serialize, Deserialize)]
pub struct RecordedChange {
    /// The paths of the files, from the project's root.
    pub files: Vec<String>,
    /// The unified diff, with API keys redacted, and truncated if it is very long.
    pub diff: String,
}

impl RecordedChange {
    pub(crate) fn of(changes: &ChangeSet, user: &User) -> Self {
        let mut diff = user.hide_keys(String::from_utf8_lossy(&changes.patch()));
        if diff.len() > MAX_DIFF_BYTES {
            diff.truncate(diff.floor_char_boundary(MAX_DIFF_BYTES));
            diff += "\n… and more\n";
        }
        Self { files: changes.paths().map(ToString::to_string).collect(), diff }
    }
}

/// A conversation on disk, which has not been read yet.
pub struct SavedConversation {
    /// The name by which it is resumed.
    pub id: String,
    /// When it was last written to.
    pub changed: Timestamp,
    path: PathBuf,
}

impl SavedConversation {
    fn of_file(file: &DirEntry) -> Option<Self> {
        let id = file.file_name().to_str()?.strip_suffix(".jsonl")?.to_owned();
        let changed = file.metadata().ok()?.modified().ok()?.try_into().ok()?;
        Some(Self { id, changed, path: file.path() })
    }

    /// Returns the start of its first prompt.
    pub fn title(&self) -> String {
        let Ok(lines) = read_records(&self.path) else { return String::new() };
        let prompt = lines.take(TITLE_LINES).find_map(|line| match line {
            Ok(Some(LogRecord::Add(Entry { kind: EntryKind::Prompt, text, .. }))) => Some(text),
            _ => None,
        });
        excerpt(&prompt.unwrap_or_default(), MAX_TITLE_LENGTH)
    }

    /// Returns the files that a model changed in it.
    pub fn changed_files(&self) -> BTreeSet<String> {
        let mut files = BTreeSet::new();
        let Ok(lines) = read_records(&self.path) else { return files };
        for record in lines.map_while(Result::ok).flatten() {
            if let LogRecord::Change(change) = record {
                files.extend(change.files);
            }
        }
        files
    }

    /// Passes each of its records to `each`, and returns the number of damaged lines.
    pub fn replay(&self, each: impl FnMut(LogRecord)) -> Result<usize> {
        replay(&self.path, each)
    }
}

fn folder(workspace: &Workspace) -> StatePath {
    workspace.data_path("conversations")
}

fn file_of(workspace: &Workspace, id: &str) -> StatePath {
    folder(workspace).child(&format!("{id}.jsonl"))
}

/// Lists the project's saved conversations, the latest first.
pub fn saved(workspace: &Workspace) -> Vec<SavedConversation> {
    let Ok(files) = fs::read_dir(folder(workspace)) else { return Vec::new() };
    let mut saved: Vec<_> = files.flatten().filter_map(|file| SavedConversation::of_file(&file)).collect();
    saved.sort_by(|first, second| (second.changed, &second.id).cmp(&(first.changed, &first.id)));
    saved
}

/// Imports another program's conversation, dated by the modification time of `file`. Returns false if the same
/// conversation was imported before.
pub fn adopt(workspace: &Workspace, user: &User, file: &Path, entries: Vec<Entry>) -> Result<bool> {
    let mut lines = LogRecord::Start { version: FORMAT_VERSION }.to_line();
    for (id, entry) in (0..).zip(entries) {
        lines.extend(LogRecord::Add(without_keys(user, Entry { id, ..entry })).to_line());
    }
    let id_ending = format!("-{}", &fingerprint(&lines)[..ID_FINGERPRINT_DIGITS]);
    if saved(workspace).iter().any(|saved| saved.id.ends_with(&id_ending)) {
        return Ok(false);
    }
    let changed = file.metadata().and_then(|file| file.modified()).map_err(WorkspaceError::io(file))?;
    let time = Timestamp::try_from(changed).unwrap_or_default().to_zoned_datetime(TimeZone::system());
    let path = file_of(workspace, &format!("{}{id_ending}", time.strftime(ID_TIME_FORMAT)));
    path.create_parent().map_err(WorkspaceError::io(&path))?;
    path.write_private(&lines)?;
    // Conversations are listed by modification time, so the copy keeps the original's.
    let _ = path.open_for_appending().and_then(|file| file.set_modified(changed));
    Ok(true)
}

/// Reads a file's records one by one. A damaged line gives `None`.
fn read_records(path: &Path) -> io::Result<impl Iterator<Item = io::Result<Option<LogRecord>>>> {
    let lines = BufReader::new(File::open(path)?).split(b'\n');
    let lines = lines.filter(|line| !line.as_ref().is_ok_and(|line| line.trim_ascii().is_empty()));
    Ok(lines.map(|line| Ok(parse_record(&line?))))
}

fn parse_record(line: &[u8]) -> Option<LogRecord> {
    serde_json::from_str(String::from_utf8_lossy(line).trim_start_matches('\u{FEFF}')).ok()
}

/// Passes each record of a file to `each`, and returns the number of damaged lines.
fn replay(path: &Path, mut each: impl FnMut(LogRecord)) -> Result<usize> {
    let mut damaged = 0;
    for record in read_records(path).map_err(WorkspaceError::io(path))? {
        match record.map_err(WorkspaceError::io(path))? {
            Some(LogRecord::Start { version }) if version > FORMAT_VERSION => {
                let path = path.display();
                return Err(Error::not_achieved(format!("{path} is from a later Kinglet; upgrade to open it")));
            }
            Some(record) => each(record),
            None => damaged += 1,
        }
    }
    Ok(damaged)
}

/// The log file of an active conversation.
pub(super) struct ConversationLog {
    id: String,
    path: StatePath,
    /// The file is created with the first record, and is locked while it is open.
    file: Option<File>,
    /// The lines that could not be written yet.
    unwritten: Vec<u8>,
}

impl ConversationLog {
    pub(super) fn new(workspace: &Workspace) -> Self {
        Self::named(workspace, format!("{}-{:04x}", ZonedDateTime::now().strftime(ID_TIME_FORMAT), random() as u16))
    }

    fn named(workspace: &Workspace, id: String) -> Self {
        Self { path: file_of(workspace, &id), id, file: None, unwritten: Vec::new() }
    }

    /// Replays a saved conversation and opens its file for appending. If another Kinglet process has the file locked,
    /// the conversation continues in a copy with a new id.
    pub(super) fn resume(workspace: &Workspace, id: &str, user: &User, each: impl FnMut(LogRecord)) -> Result<Self> {
        let mut log = Self::named(workspace, id.to_owned());
        let damaged = replay(&log.path, each)?;
        if damaged > 0 {
            let lines = count(damaged, "damaged line");
            let path = log.path.display();
            user.warn(format!("skipped {lines} of {path}; the rest of the conversation is here, and the file is kept"));
        }
        let is_open_elsewhere = log.open().is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock);
        if !is_open_elsewhere {
            return Ok(log);
        }
        let copy = log.copy(workspace)?;
        user.note(format!("Another Kinglet has that conversation open, so this one goes on as {}.", copy.id));
        Ok(copy)
    }

    /// Makes a log with a new id, and the same records.
    pub(super) fn copy(&self, workspace: &Workspace) -> Result<Self> {
        let copy = Self { unwritten: self.unwritten.clone(), ..Self::new(workspace) };
        copy.path.write_private(&fs::read(&self.path).map_err(WorkspaceError::io(&self.path))?)?;
        Ok(copy)
    }

    pub(super) fn id(&self) -> &str {
        &self.id
    }

    fn open(&mut self) -> io::Result<&mut File> {
        let file = match self.file.take() {
            Some(file) => file,
            None => open_and_lock(&self.path)?,
        };
        Ok(self.file.insert(file))
    }

    /// Appends a record. If the write fails, the record is buffered and retried along with the next one.
    pub(super) fn append(&mut self, record: &LogRecord, user: &User) {
        let was_behind = !self.unwritten.is_empty();
        let mut lines = std::mem::take(&mut self.unwritten);
        lines.extend(record.to_line());
        let Err(error) = self.open().and_then(|file| append_all_or_nothing(file, &lines)) else { return };
        self.unwritten = lines;
        if !was_behind {
            let cause = WorkspaceError::io(&self.path)(error);
            user.warn(format!("the conversation goes on, but is not being saved: {cause}"));
        }
    }

    /// Replays the file, unless some of the conversation is not in it.
    pub(super) fn replay(&self, each: impl FnMut(LogRecord)) -> Option<usize> {
        if self.unwritten.is_empty() { replay(&self.path, each).ok() } else { None }
    }
}

fn open_and_lock(path: &StatePath) -> io::Result<File> {
    let mut file = path.open_for_appending()?;
    file.try_lock()?;
    if file.metadata()?.len() == 0 {
        file.write_all(&LogRecord::Start { version: FORMAT_VERSION }.to_line())?;
    } else {
        // A crash may have left the last line unfinished, so start a new one. Blank lines are skipped when reading.
        file.write_all(b"\n")?;
    }
    Ok(file)
}

fn append_all_or_nothing(file: &mut File, lines: &[u8]) -> io::Result<()> {
    let length = file.metadata()?.len();
    let written = file.write_all(lines);
    if written.is_err() {
        let _ = file.set_len(length);
    }
    written
}
