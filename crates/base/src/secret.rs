//! A wrapper that keeps API keys and tokens out of logs, errors and stored files.

use std::fmt;

/// What is shown in place of a key.
const REDACTED: &str = "[key]";
/// A key with fewer bytes than this is a placeholder such as `none`, and hiding it would wreck ordinary text.
const MIN_HIDDEN_BYTES: usize = 8;

/// An API key or token, which cannot be printed or serialised by accident.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    /// Wraps `key` without the whitespace around it. Returns `None` if it is blank.
    pub fn new(key: &str) -> Option<Self> {
        let key = key.trim();
        if key.is_empty() { None } else { Some(Self(key.to_owned())) }
    }

    /// Returns the key itself, for sending to the service that it belongs to.
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Replaces each occurrence of the key in `text` with `[key]`, unless the key is too short to be a real one.
    pub fn hide_in(&self, text: String) -> String {
        let key = self.expose();
        if key.len() >= MIN_HIDDEN_BYTES && text.contains(key) { text.replace(key, REDACTED) } else { text }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(REDACTED)
    }
}
