//! Notes about a project, which every conversation in it begins with.
//!
//! Invariant: a store that cannot be read is set aside, never written over.

use jiff::Timestamp;
use kinglet_base::{Error, Result};
use kinglet_workspace::{Store, StoreError};
use serde::{Deserialize, Serialize};

use crate::env::Env;
use crate::fitting::fitting_lines;

/// A note has at most this many characters.
pub const MAX_NOTE_LENGTH: usize = 500;

const FORMAT_VERSION: u32 = 1;
const MAX_CATEGORY_LEN: usize = 20;
const MAX_NOTES: usize = 2000;
/// Notes may take up to `window / WINDOW_DIVISOR` tokens of the context window.
const WINDOW_DIVISOR: usize = 12;

/// One fact about the project.
#[derive(Clone, Serialize, Deserialize)]
pub struct Note {
    /// The fact, on one line.
    pub text: String,
    /// One word for what kind of fact it is.
    #[serde(default)]
    pub category: String,
    /// When it was noted, in RFC 3339's form.
    #[serde(default)]
    pub created: String,
}

impl Note {
    /// Makes a note that is dated now. It fails for a text that is empty or too long.
    pub fn new(text: &str, category: &str) -> Result<Self> {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        if !(1..=MAX_NOTE_LENGTH).contains(&text.chars().count()) {
            return Err(Error::bad_usage(format!(
                "a note has 1 to {MAX_NOTE_LENGTH} characters; give one fact at a time"
            )));
        }
        let category: String =
            category.to_lowercase().chars().filter(|letter| letter.is_alphanumeric()).take(MAX_CATEGORY_LEN).collect();
        let category = if category.is_empty() { "note".to_owned() } else { category };
        Ok(Self { text, category, created: format!("{:.0}", Timestamp::now()) })
    }

    /// Writes it as an item of a list, as the model sees it.
    pub fn line(&self) -> String {
        format!("- {}: {}\n", self.category, self.text)
    }
}

/// The content of `memory.json`.
#[derive(Serialize, Deserialize)]
struct StoredNotes {
    notes: Vec<Note>,
}

fn store(env: &Env) -> Store<StoredNotes> {
    Store::new(env.workspace.data_path("memory.json"), FORMAT_VERSION)
}

/// Reads all of the project's notes, oldest first.
pub fn all(env: &Env) -> Result<Vec<Note>> {
    let store = store(env);
    match store.load() {
        Ok(stored) => Ok(stored.map_or_else(Vec::new, |stored| stored.notes)),
        Err(StoreError::Unreadable(error)) => Err(error.into()),
        Err(StoreError::Later) => {
            Err(Error::not_achieved(format!("{} is from a later Kinglet; upgrade to open it", store.path().display())))
        }
        Err(StoreError::Damaged) => {
            let aside = store.path().set_aside()?;
            let aside = aside.display();
            env.user.warn(format!("this project's memory was damaged, so it starts anew; the old one is {aside}"));
            Ok(Vec::new())
        }
    }
}

/// Reads the notes that the model is given. If they cannot be read, it warns and gives none.
pub fn latest(env: &Env) -> Vec<Note> {
    let memory = &env.settings().memory;
    if !memory.enabled {
        return Vec::new();
    }
    let mut notes = all(env).inspect_err(|error| env.user.warn(&error.message)).unwrap_or_default();
    notes.split_off(notes.len().saturating_sub(memory.max_history))
}

/// Writes the newest notes that fit in their share of the window, for the end of a system prompt.
pub fn for_prompt(notes: &[Note], window: usize) -> String {
    if notes.is_empty() {
        return String::new();
    }
    let lines: Vec<_> = notes.iter().map(Note::line).collect();
    let omitted = lines.len() - fitting_lines(lines.iter().rev().map(String::as_str), window / WINDOW_DIVISOR);
    let mut text = format!("\n\nNotes on this project:\n{}", lines[omitted..].concat());
    if omitted > 0 {
        text += &format!("({omitted} older notes are left out.)");
    }
    text.trim_end().to_owned()
}

/// Reads, edits and saves the notes, under a lock against other Kinglet processes. Nothing is saved if `edit` fails.
pub fn change<T>(env: &Env, edit: impl FnOnce(&mut Vec<Note>) -> Result<T>) -> Result<T> {
    env.workspace.exclusively(|| {
        let mut notes = all(env)?;
        let result = edit(&mut notes)?;
        store(env).save(&StoredNotes { notes })?;
        Ok(result)
    })?
}

/// Adds a note unless it is known already, and returns what to tell whoever gave it.
pub fn add(env: &Env, note: Note) -> Result<String> {
    change(env, |notes| {
        if notes.iter().any(|known| known.text.to_lowercase() == note.text.to_lowercase()) {
            return Ok("That is remembered already.".to_owned());
        }
        if notes.len() >= MAX_NOTES {
            return Err(Error::not_achieved(format!(
                "memory is full, at {MAX_NOTES} notes; `/memory forget` makes room"
            )));
        }
        notes.push(Note { text: env.user.hide_keys(note.text), ..note });
        Ok("Remembered.".to_owned())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_is_one_line_with_a_plain_category() {
        for (text, category, expected) in [
            ("uses\n  tabs", "Style!", Some("- style: uses tabs\n")),
            ("uses tabs", "?", Some("- note: uses tabs\n")),
            (" \n", "style", None),
        ] {
            assert_eq!(Note::new(text, category).ok().map(|note| note.line()).as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn the_oldest_notes_are_left_out_of_a_small_window() {
        let notes: Vec<_> = (0..100).map(|number| Note::new(&format!("fact {number}"), "").unwrap()).collect();
        let text = for_prompt(&notes, 512);
        assert!(text.contains("fact 99\n") && !text.contains("fact 0\n") && text.ends_with("left out.)"), "{text}");
        assert_eq!(for_prompt(&[], 512), "");
    }
}
