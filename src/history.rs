//! Earlier inputs, which both front ends share. They are a convenience, so a file that cannot be used is passed over.

use kinglet_core::Chat;
use kinglet_workspace::Places;
use kinglet_workspace::platform::create_private_folder;
use rustyline::Config;
use rustyline::history::{FileHistory, History as _};
use std::path::PathBuf;

pub const LENGTH: usize = 1000;
const LONGEST_ENTRY: usize = 10_000;

pub struct History {
    file: PathBuf,
    entries: FileHistory,
}

impl History {
    pub fn load(places: &Places) -> Self {
        let (file, mut entries) = (places.data.join("history"), FileHistory::with_config(&Config::default()));
        entries.ignore_space(true);
        let _ = (create_private_folder(&places.data), entries.set_max_len(LENGTH), entries.load(&file));
        Self { file, entries }
    }

    /// Oldest first.
    pub fn entries(&self) -> Vec<String> {
        self.entries.iter().cloned().collect()
    }

    /// To be called after `text` has run, when a key that it set is known as one. Returns whether it was kept.
    pub fn remember(&mut self, text: &str, chat: &Chat) -> bool {
        let lower = text.to_lowercase();
        let may_set_key =
            text.starts_with('/') && ((lower.contains(" set ") && lower.contains("key")) || lower.contains(" setup "));
        let is_fit = text.len() <= LONGEST_ENTRY && !may_set_key && chat.without_keys(text) == text;
        let is_kept = is_fit && self.entries.add(text).unwrap_or(false);
        let _ = self.entries.append(&self.file);
        is_kept
    }
}
