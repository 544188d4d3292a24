//! Notes about a project, which every conversation in it begins with.
//!
//! Invariant: a store that cannot be read is set aside, never written over.

use jiff::Timestamp;
use kinglet_workspace::{WorkspaceError, set_aside, write_private_file};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

use crate::chat::attach::fitting_lines;
use crate::session::Session;
use crate::stop::Stop;

const FORMAT_VERSION: u64 = 1;
pub const LONGEST_NOTE: usize = 500;
const MOST_NOTES: usize = 2000;
/// The share of the window that notes may take, as a divisor.
const SHARE: usize = 12;

#[derive(Clone, Serialize, Deserialize)]
pub struct Note {
    pub text: String,
    #[serde(default)]
    pub category: String,
    #[serde(default)]
    pub created: String,
}

/// `memory.json`
#[derive(Serialize, Deserialize)]
struct Store {
    version: u64,
    notes: Vec<Note>,
}

impl Note {
    pub fn new(text: &str, category: &str) -> Result<Self, Stop> {
        let text = Vec::from_iter(text.split_whitespace()).join(" ");
        if !(1..=LONGEST_NOTE).contains(&text.chars().count()) {
            return Err(Stop::bad_usage(format!("a note has 1 to {LONGEST_NOTE} characters; give one fact at a time")));
        }
        let category = String::from_iter(category.to_lowercase().chars().filter(|it| it.is_alphanumeric()).take(20));
        let category = if category.is_empty() { "note".to_owned() } else { category };
        Ok(Self { text, category, created: format!("{:.0}", Timestamp::now()) })
    }

    pub fn line(&self) -> String {
        format!("- {}: {}\n", self.category, self.text)
    }
}

fn file(session: &Session) -> PathBuf {
    session.workspace.places.project_data(session.workspace.root()).join("memory.json")
}

/// Oldest first.
pub fn all(session: &Session) -> Result<Vec<Note>, Stop> {
    let file = file(session);
    let bytes = match std::fs::read(&file) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
        read => read.map_err(WorkspaceError::io(&file))?,
    };
    let json: serde_json::Value =
        serde_json::from_str(String::from_utf8_lossy(&bytes).trim_start_matches('\u{FEFF}')).unwrap_or_default();
    if json["version"].as_u64() > Some(FORMAT_VERSION) {
        return Err(Stop::not_achieved(format!("{} is from a later Kinglet; upgrade to open it", file.display())));
    }
    serde_json::from_value(json).map(|store: Store| store.notes).or_else(|_| {
        let aside = set_aside(&file)?;
        session
            .user
            .warn(format!("this project's memory was damaged, so it starts anew; the old one is {}", aside.display()));
        Ok(Vec::new())
    })
}

/// Those that the model is given.
pub fn latest(session: &Session) -> Vec<Note> {
    let memory = &session.settings.memory;
    let notes = memory.enabled.then(|| all(session).inspect_err(|stop| session.user.warn(&stop.message)).ok());
    let mut notes = notes.flatten().unwrap_or_default();
    notes.split_off(notes.len().saturating_sub(memory.max_history))
}

/// The newest that fit.
pub fn for_prompt(notes: &[Note], window: usize) -> String {
    let lines = Vec::from_iter(notes.iter().map(Note::line));
    let omitted = lines.len() - fitting_lines(lines.iter().rev().map(String::as_str), window / SHARE);
    let more = if omitted > 0 { format!("({omitted} older notes are left out.)") } else { String::new() };
    let text = format!("\n\nNotes on this project:\n{}{more}", lines[omitted..].concat());
    if notes.is_empty() { String::new() } else { text.trim_end().to_owned() }
}

pub fn change<T>(session: &Session, edit: impl FnOnce(&mut Vec<Note>) -> Result<T, Stop>) -> Result<T, Stop> {
    session.workspace.exclusively(|| {
        let mut store = Store { version: FORMAT_VERSION, notes: all(session)? };
        let result = edit(&mut store.notes)?;
        write_private_file(&file(session), &serde_json::to_vec_pretty(&store).map_err(Stop::not_achieved)?)?;
        Ok(result)
    })?
}

pub fn add(session: &Session, note: Note) -> Result<String, Stop> {
    change(session, |notes| {
        if notes.iter().any(|known| known.text.to_lowercase() == note.text.to_lowercase()) {
            return Ok("That is remembered already.".to_owned());
        } else if notes.len() >= MOST_NOTES {
            return Err(Stop::not_achieved(format!(
                "memory is full, at {MOST_NOTES} notes; `/memory forget` makes room"
            )));
        }
        notes.push(Note { text: session.user.keys.hide(note.text), ..note });
        Ok("Remembered.".to_owned())
    })
}
