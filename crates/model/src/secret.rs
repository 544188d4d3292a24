use std::fmt;

/// Anything shorter is a placeholder such as `none`, and hiding it would wreck ordinary text.
const SHORTEST_HIDDEN: usize = 8;

/// A key. It cannot be printed or serialised by accident.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    /// `None` for a blank.
    pub fn new(key: &str) -> Option<Self> {
        Some(key.trim()).filter(|key| !key.is_empty()).map(|key| Self(key.to_owned()))
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    pub fn hide_in(&self, text: String) -> String {
        if self.0.len() >= SHORTEST_HIDDEN && text.contains(&self.0) { text.replace(&self.0, "[key]") } else { text }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("[key]")
    }
}
