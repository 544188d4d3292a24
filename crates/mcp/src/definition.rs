//! A server as the settings describe it.

use kinglet_base::quote;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Says how to start a server or where to reach it. Exactly one of `command` and `url` must be given.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, expecting = "struct Definition")]
pub struct ServerDefinition {
    /// The program to start, which speaks the protocol on its standard input and output.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub command: String,
    /// The arguments that the program is started with.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    /// The variables that are added to the program's environment.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    /// The address of a server that speaks streamable HTTP, which is given in place of a command.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub url: String,
    /// The HTTP headers that are sent with every request to that address.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    /// The names of the tools that a model may call without the user being asked.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<String>,
}

impl ServerDefinition {
    /// Makes a definition from a single URL, or from a program and its arguments. Returns `None` if there are no words.
    pub fn from_words(words: &[&str]) -> Option<Self> {
        let (&first, rest) = words.split_first()?;
        let is_url = first.starts_with("http://") || first.starts_with("https://");
        if is_url && rest.is_empty() {
            return Some(Self { url: first.to_owned(), ..Self::default() });
        }
        let args = rest.iter().map(|&arg| arg.to_owned()).collect();
        Some(Self { command: first.to_owned(), args, ..Self::default() })
    }

    /// Returns the command and its arguments as a line for the shell, quoted so that each word stays one word.
    pub fn line(&self) -> String {
        let mut words = vec![quote(&self.command)];
        words.extend(self.args.iter().map(|arg| quote(arg)));
        words.join(" ")
    }
}
