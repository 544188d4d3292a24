//! What the word at the cursor could be.

use kinglet_core::{complete, meaning};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use crate::app::Message;
use crate::menu::{Choice, Menu, ranked};
use crate::render::is_active;

const MOST_FILES: usize = 50;

pub struct Completer {
    directory: PathBuf,
    list_files: Arc<dyn Fn() -> Vec<String> + Send + Sync>,
    messages: Sender<Message>,
    files: Vec<String>,
    are_files_fresh: bool,
}

pub struct Completion {
    /// What is typed so far.
    pub word: String,
    pub menu: Menu,
    pub was_steered: bool,
}

impl Completer {
    pub fn new(
        directory: PathBuf,
        list_files: Arc<dyn Fn() -> Vec<String> + Send + Sync>,
        messages: Sender<Message>,
    ) -> Self {
        Self { directory, list_files, messages, files: Vec::new(), are_files_fresh: false }
    }

    /// A turn may have made or removed files.
    pub fn expire(&mut self) {
        self.are_files_fresh = false;
    }

    pub fn learn(&mut self, mut files: Vec<String>) {
        files.retain(|file| !file.contains(is_active));
        files.sort_by_key(String::len);
        self.files = files;
    }

    /// `line` ends at the cursor. Unless `is_asked_for`, only a `/command` or an `@file` is completed.
    pub fn complete(&mut self, line: &str, is_asked_for: bool) -> Option<Completion> {
        let word = line.rsplit(char::is_whitespace).next().unwrap_or(line);
        let is_command = word == line && word.starts_with('/');
        if !is_asked_for && !is_command && !word.starts_with('@') {
            return None;
        }
        let mut options = complete(&self.directory, line).1;
        if let Some(query) = word.strip_prefix('@').filter(|query| !query.is_empty() && !query.contains('#')) {
            let found = Vec::from_iter(self.files_like(query).filter(|file| !options.contains(file)));
            options.extend(found);
        }
        let choices = options
            .into_iter()
            .map(|option| Choice { detail: meaning(&option).unwrap_or(""), ..Choice::new(option, "") });
        let menu = Menu::new(choices);
        menu.chosen().map(|_| Completion { word: word.to_owned(), menu, was_steered: false })
    }

    fn files_like(&mut self, query: &str) -> impl Iterator<Item = String> {
        if !std::mem::replace(&mut self.are_files_fresh, true) {
            let (list_files, messages) = (self.list_files.clone(), self.messages.clone());
            std::thread::spawn(move || _ = messages.send(Message::Files(list_files())));
        }
        ranked(query, self.files.iter()).into_iter().take(MOST_FILES).map(|index| format!("@{}", self.files[index]))
    }
}

impl Completion {
    /// The chosen option as it is typed, with a space after it unless it is a folder.
    pub fn text(&self) -> String {
        let option = self.menu.label().unwrap_or(&self.word);
        let (mark, path) = option.strip_prefix('@').map_or(("", option), |path| ("@", path));
        match (option.ends_with('/'), option.contains(' ')) {
            (true, false) => option.to_owned(),
            (_, true) => format!("{mark}\"{path}\" "),
            (false, false) => format!("{option} "),
        }
    }

    /// Whether Enter should take the option, rather than send what is typed.
    pub fn is_wanted(&self) -> bool {
        let is_whole = meaning(&self.word).is_some() || self.menu.choices.iter().any(|it| it.label == self.word);
        self.was_steered || (!is_whole && self.word.len() > 1)
    }
}
