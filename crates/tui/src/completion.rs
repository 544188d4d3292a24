//! Completes the word at the cursor: a command, one of its arguments, or a file.

use crossterm::event::KeyEvent;
use kinglet_protocol::Catalogue;
use std::path::PathBuf;
use std::sync::mpsc::Sender;

use crate::menu::{Menu, MenuItem, fuzzy_rank};
use crate::message::ScreenMessage;
use crate::render::is_terminal_control;
use crate::setup::FileLister;

const MAX_FUZZY_FILES: usize = 50;

/// Finds completions. It keeps a cache of the project's files, which it refreshes in the background.
pub struct Completer {
    catalogue: &'static dyn Catalogue,
    directory: PathBuf,
    list_files: FileLister,
    messages: Sender<ScreenMessage>,
    /// The cached paths, shortest first.
    files: Vec<String>,
    /// Whether the cache is up to date, or a refresh has at least been started.
    are_files_fresh: bool,
}

impl Completer {
    /// Makes a completer that sends each result of `list_files` to `messages`.
    pub fn new(
        catalogue: &'static dyn Catalogue,
        directory: PathBuf,
        list_files: FileLister,
        messages: Sender<ScreenMessage>,
    ) -> Self {
        Self { catalogue, directory, list_files, messages, files: Vec::new(), are_files_fresh: false }
    }

    /// Marks the cache as stale, since a turn may have created or removed files. It is refreshed on its next use.
    pub fn invalidate_files(&mut self) {
        self.are_files_fresh = false;
    }

    /// Caches the result of a listing, without the names that cannot be shown.
    pub fn set_files(&mut self, mut files: Vec<String>) {
        files.retain(|file| !file.contains(is_terminal_control));
        files.sort_by_key(String::len);
        self.files = files;
    }

    /// Returns the completions that open without Tab. Only a `/command` or an `@file` at the end of `line` has any.
    pub fn suggest(&mut self, line: &str) -> Option<Completion> {
        let word = last_word(line);
        let is_command = word == line && word.starts_with('/');
        if is_command || word.starts_with('@') { self.complete(line) } else { None }
    }

    /// Completes the last word of `line`, which ends at the cursor. Returns `None` if nothing matches.
    pub fn complete(&mut self, line: &str) -> Option<Completion> {
        let word = last_word(line);
        let (_, mut candidates) = self.catalogue.complete(&self.directory, line);
        if let Some(query) = word.strip_prefix('@')
            && !query.is_empty()
            && !query.contains('#')
        {
            self.refresh_files();
            let mut mentions = self.fuzzy_mentions(query);
            mentions.retain(|mention| !candidates.contains(mention));
            candidates.extend(mentions);
        }
        if candidates.is_empty() {
            return None;
        }
        let items = candidates.into_iter().map(|candidate| {
            let detail = self.catalogue.meaning(&candidate).unwrap_or("");
            MenuItem::new(candidate, detail)
        });
        let menu = Menu::new(items);
        let is_whole = self.catalogue.meaning(word).is_some() || menu.items.iter().any(|item| item.label == word);
        Some(Completion { word: word.to_owned(), menu, is_whole, has_cursor_moved: false })
    }

    /// Starts to list the files on another thread, unless the cache is fresh.
    fn refresh_files(&mut self) {
        if self.are_files_fresh {
            return;
        }
        self.are_files_fresh = true;
        let list_files = self.list_files.clone();
        let messages = self.messages.clone();
        std::thread::spawn(move || {
            let _ = messages.send(ScreenMessage::FilesListed(list_files()));
        });
    }

    /// Returns the cached files that match `query` best, each as `@path`.
    fn fuzzy_mentions(&self, query: &str) -> Vec<String> {
        let best = fuzzy_rank(query, self.files.iter()).into_iter().take(MAX_FUZZY_FILES);
        best.map(|index| format!("@{}", self.files[index])).collect()
    }
}

fn last_word(line: &str) -> &str {
    line.rsplit(char::is_whitespace).next().unwrap_or(line)
}

/// The candidates for one word.
pub struct Completion {
    /// The word as it is typed so far.
    pub word: String,
    pub menu: Menu,
    /// Whether the word is already a command, a setting or one of the candidates.
    is_whole: bool,
    has_cursor_moved: bool,
}

impl Completion {
    /// Returns the text to type for the selected candidate: quoted if need be, and then a space unless it is a folder.
    pub fn replacement(&self) -> String {
        let candidate = self.menu.selected_label().unwrap_or(&self.word);
        if candidate.contains(' ') {
            match candidate.strip_prefix('@') {
                Some(path) => format!("@\"{path}\" "),
                None => format!("\"{candidate}\" "),
            }
        } else if candidate.ends_with('/') {
            candidate.to_owned()
        } else {
            format!("{candidate} ")
        }
    }

    /// Moves through the candidates. Returns whether `key` is one that does so.
    pub fn move_cursor(&mut self, key: KeyEvent) -> bool {
        let has_moved = self.menu.move_cursor(key);
        self.has_cursor_moved |= has_moved;
        has_moved
    }

    /// Returns whether Enter should accept the selected candidate, rather than send what is typed.
    pub fn takes_enter(&self) -> bool {
        self.has_cursor_moved || (!self.is_whole && self.word.len() > 1)
    }
}
