//! The history of earlier inputs, which the full screen and the plain REPL share. It is only a convenience, so errors
//! in reading or writing its file are ignored.

use kinglet_protocol::Backend;
use kinglet_workspace::{Places, StatePath};
use rustyline::Config;
use rustyline::history::{FileHistory, History as _};

/// Beyond this many entries, the oldest are forgotten.
pub const MAX_ENTRIES: usize = 1000;
const MAX_ENTRY_BYTES: usize = 10_000;

/// The user's earlier inputs, and the file in which they are kept.
pub struct History {
    file: StatePath,
    entries: FileHistory,
}

impl History {
    /// Reads the history from the user's data folder, or starts an empty one.
    pub fn load(places: &Places) -> Self {
        let file = places.data_path("history");
        let mut entries = FileHistory::with_config(&Config::default());
        entries.ignore_space(true);
        let _ = file.create_parent();
        let _ = entries.set_max_len(MAX_ENTRIES);
        let _ = entries.load(&file);
        Self { file, entries }
    }

    /// Returns the entries, oldest first.
    pub fn entries(&self) -> Vec<String> {
        self.entries.iter().cloned().collect()
    }

    /// Saves `text` unless it is very long or may hold an API key. Returns whether it was kept.
    ///
    /// Call this after `text` has run. If `text` sets an API key, `backend` can recognise that key only afterwards.
    pub fn remember(&mut self, text: &str, backend: &dyn Backend) -> bool {
        let may_be_kept = text.len() <= MAX_ENTRY_BYTES && !may_set_key(text) && backend.without_keys(text) == text;
        let is_kept = may_be_kept && self.entries.add(text).unwrap_or(false);
        let _ = self.entries.append(&self.file);
        is_kept
    }
}

/// Returns whether `text` looks like a command that sets an API key or a Telegram token.
fn may_set_key(text: &str) -> bool {
    let lowercase = text.to_lowercase();
    let sets_key = lowercase.contains(" set ") && lowercase.contains("key");
    text.starts_with('/') && (sets_key || lowercase.contains(" setup "))
}
