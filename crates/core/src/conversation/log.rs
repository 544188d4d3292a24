//! A conversation on disk: one JSON record a line, only ever appended to.
//!
//! Records name entries by id, so a damaged line costs only itself.

use jiff::{Timestamp, ZonedDateTime};
use kinglet_workspace::platform::create_private_folder;
use kinglet_workspace::{ChangeSet, Workspace, WorkspaceError, fingerprint, write_private_file};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use super::{Entry, Kind, Todo};
use crate::settings::random;
use crate::stop::Stop;
use crate::user::User;
use crate::wording::{count, opening};

const FORMAT_VERSION: u32 = 1;
/// How far into a file to look for its first prompt.
const TITLE_LINES: usize = 20;
const LONGEST_DIFF: usize = 100_000;

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Record {
    Start { version: u32 },
    Add(Entry),
    Remove { ids: Vec<u32> },
    Summarise { ids: Vec<u32>, summary: Entry },
    Role { text: Option<String> },
    Savepoint { from: u32 },
    Todos { todos: Vec<Todo> },
    Change(Change),
}

/// What a model has written. It is kept for `/history`, and is no part of any request.
#[derive(Debug, Serialize, Deserialize)]
pub struct Change {
    pub files: Vec<String>,
    pub diff: String,
}

impl Change {
    pub fn of(changes: &ChangeSet, user: &User) -> Self {
        let diff = user.keys.hide(String::from_utf8_lossy(&changes.patch()));
        let diff = match diff.len() > LONGEST_DIFF {
            true => format!("{}\n… and more\n", &diff[..diff.floor_char_boundary(LONGEST_DIFF)]),
            false => diff,
        };
        Self { files: changes.paths().map(ToString::to_string).collect(), diff }
    }
}

pub struct Log {
    pub id: String,
    path: PathBuf,
    /// Locked while it is open. Created with the first record.
    file: Option<File>,
    /// Lines that could not be written yet.
    unwritten: Vec<u8>,
}

pub struct Saved {
    pub id: String,
    pub changed: Timestamp,
    path: PathBuf,
}

fn folder(workspace: &Workspace) -> PathBuf {
    workspace.places.project_data(workspace.root()).join("conversations")
}

/// The latest first.
pub fn saved(workspace: &Workspace) -> Vec<Saved> {
    let files = fs::read_dir(folder(workspace)).into_iter().flatten().flatten();
    let mut saved = Vec::from_iter(files.filter_map(|file| {
        let id = file.file_name().to_str()?.strip_suffix(".jsonl")?.to_owned();
        Some(Saved { id, changed: file.metadata().ok()?.modified().ok()?.try_into().ok()?, path: file.path() })
    }));
    saved.sort_by(|a, b| (b.changed, &b.id).cmp(&(a.changed, &a.id)));
    saved
}

/// Stores another program's conversation, dated as its `file` is. False if that has been done before.
pub fn adopt(workspace: &Workspace, user: &User, file: &Path, entries: Vec<Entry>) -> Result<bool, Stop> {
    let records = (0..).zip(entries).map(|(id, entry)| Record::Add(super::without_keys(user, Entry { id, ..entry })));
    let lines =
        Vec::from_iter([Record::Start { version: FORMAT_VERSION }].into_iter().chain(records).flat_map(|it| line(&it)));
    let mark = format!("-{}", &fingerprint(&lines)[..8]);
    if saved(workspace).iter().any(|saved| saved.id.ends_with(&mark)) {
        return Ok(false);
    }
    let changed = file.metadata().and_then(|file| file.modified()).map_err(WorkspaceError::io(file))?;
    let day = Timestamp::try_from(changed).unwrap_or_default().to_zoned_datetime(jiff::tz::TimeZone::system());
    let path = Log::named(workspace, format!("{}{mark}", day.strftime("%Y%m%d-%H%M%S"))).path;
    create_private_folder(&folder(workspace)).map_err(WorkspaceError::io(&path))?;
    write_private_file(&path, &lines)?;
    // So that it takes its place among the others.
    let _ = File::options().append(true).open(&path).and_then(|file| file.set_modified(changed));
    Ok(true)
}

impl Saved {
    pub fn title(&self) -> String {
        let mut records = lines(&self.path).into_iter().flatten().take(TITLE_LINES).flatten().flatten();
        let prompt = records.find_map(|record| match record {
            Record::Add(Entry { kind: Kind::Prompt, text, .. }) => Some(text),
            _ => None,
        });
        opening(&prompt.unwrap_or_default(), 60)
    }

    pub fn changed_files(&self) -> BTreeSet<String> {
        let records = lines(&self.path).into_iter().flatten().map_while(Result::ok).flatten();
        records.flat_map(|record| if let Record::Change(change) = record { change.files } else { Vec::new() }).collect()
    }

    pub fn replay(&self, each: impl FnMut(Record)) -> Result<usize, Stop> {
        replay(&self.path, each)
    }
}

/// `None` for a damaged line.
fn lines(path: &Path) -> io::Result<impl Iterator<Item = io::Result<Option<Record>>>> {
    let lines = BufReader::new(File::open(path)?).split(b'\n');
    let lines = lines.filter(|line| !line.as_ref().is_ok_and(|line| line.trim_ascii().is_empty()));
    Ok(lines.map(|line| Ok(serde_json::from_str(String::from_utf8_lossy(&line?).trim_start_matches('\u{FEFF}')).ok())))
}

/// Returns the number of damaged lines.
fn replay(path: &Path, mut each: impl FnMut(Record)) -> Result<usize, Stop> {
    let mut damaged = 0;
    for record in lines(path).map_err(WorkspaceError::io(path))? {
        match record.map_err(WorkspaceError::io(path))? {
            Some(Record::Start { version }) if version > FORMAT_VERSION => {
                return Err(Stop::not_achieved(format!(
                    "{} is from a later Kinglet; upgrade to open it",
                    path.display()
                )));
            }
            Some(record) => each(record),
            None => damaged += 1,
        }
    }
    Ok(damaged)
}

impl Log {
    pub fn new(workspace: &Workspace) -> Self {
        let id = format!("{}-{:04x}", ZonedDateTime::now().strftime("%Y%m%d-%H%M%S"), random() as u16);
        Self::named(workspace, id)
    }

    pub fn nowhere() -> Self {
        Self { id: String::new(), path: PathBuf::new(), file: None, unwritten: Vec::new() }
    }

    fn named(workspace: &Workspace, id: String) -> Self {
        Self { path: folder(workspace).join(format!("{id}.jsonl")), id, file: None, unwritten: Vec::new() }
    }

    /// One that another Kinglet has open goes on in a copy.
    pub fn resume(workspace: &Workspace, id: &str, user: &User, each: impl FnMut(Record)) -> Result<Self, Stop> {
        let mut log = Self::named(workspace, id.to_owned());
        if let damaged @ 1.. = replay(&log.path, each)? {
            let (lines, path) = (count(damaged, "damaged line"), log.path.display());
            user.warn(format!("skipped {lines} of {path}; the rest of the conversation is here, and the file is kept"));
        }
        if log.open().is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock) {
            let copy = Self::new(workspace);
            fs::copy(&log.path, &copy.path).map_err(WorkspaceError::io(&copy.path))?;
            user.note(format!("Another Kinglet has that conversation open, so this one goes on as {}.", copy.id));
            log = copy;
        }
        Ok(log)
    }

    fn open(&mut self) -> io::Result<&mut File> {
        let file = match self.file.take() {
            Some(file) => file,
            None => {
                create_private_folder(self.path.parent().unwrap_or(&self.path))?;
                let mut file = File::options().create(true).append(true).open(&self.path)?;
                file.try_lock()?;
                match file.metadata()?.len() {
                    0 => file.write_all(&line(&Record::Start { version: FORMAT_VERSION }))?,
                    // The last line may have been cut short.
                    _ => file.write_all(b"\n")?,
                }
                file
            }
        };
        Ok(self.file.insert(file))
    }

    /// What cannot be written is kept, and tried again with the next record.
    pub fn append(&mut self, record: &Record, user: &User) {
        if self.id.is_empty() {
            return;
        }
        let (was_behind, mut lines) = (!self.unwritten.is_empty(), std::mem::take(&mut self.unwritten));
        lines.extend(line(record));
        let written = self.open().and_then(|file| {
            let whole = file.metadata()?.len();
            file.write_all(&lines).inspect_err(|_| drop(file.set_len(whole)))
        });
        if let Err(error) = written {
            self.unwritten = lines;
            if !was_behind {
                user.warn(format!(
                    "the conversation goes on, but is not being saved: {}",
                    WorkspaceError::io(&self.path)(error)
                ));
            }
        }
    }

    /// Nothing, if some of it is not on disk.
    pub fn replay(&self, each: impl FnMut(Record)) -> Option<usize> {
        self.unwritten.is_empty().then(|| replay(&self.path, each).ok())?
    }
}

fn line(record: &Record) -> Vec<u8> {
    let mut line = serde_json::to_vec(record).unwrap_or_default();
    line.push(b'\n');
    line
}
