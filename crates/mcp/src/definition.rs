//! A server as the settings describe it.

use kinglet_workspace::platform::quote;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Definition {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub command: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    /// In place of a command.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub url: String,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    /// Tools that a model may call unasked.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<String>,
}

impl Definition {
    /// Of an address, or of a program and its arguments.
    pub fn of_words(words: &[&str]) -> Option<Self> {
        Some(match words {
            [url] if url.starts_with("http://") || url.starts_with("https://") => {
                Self { url: (*url).into(), ..Self::default() }
            }
            [command, args @ ..] => Self {
                command: (*command).into(),
                args: args.iter().map(|&arg| arg.into()).collect(),
                ..Self::default()
            },
            [] => return None,
        })
    }

    /// Each word stays one word.
    pub fn line(&self) -> String {
        Vec::from_iter([&self.command].into_iter().chain(&self.args).map(|word| quote(word))).join(" ")
    }
}
