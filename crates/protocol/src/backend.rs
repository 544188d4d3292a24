//! What a front end can ask of Kinglet.

use kinglet_base::{Cancel, Result, Status};
use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::StatusSnapshot;

/// One open conversation. It does one thing at a time, on the caller's thread.
pub trait Backend {
    /// Runs `op` to completion. Its last event is always an [`Event::Done`](crate::Event::Done).
    fn submit(&mut self, op: Op, cancel: &Cancel) -> Status;

    /// Describes the conversation as it is now, without asking any server.
    fn status(&self) -> StatusSnapshot;

    /// Whether the user has asked to leave.
    fn has_ended(&self) -> bool;

    /// Whether the conversation has any messages, and so can be resumed later.
    fn has_messages(&self) -> bool;

    /// Hides the user's API keys in a text that the front end stores or repeats.
    fn without_keys(&self, text: &str) -> String;

    /// Returns the name under which the conversation is stored.
    fn conversation_id(&self) -> &str;

    /// Resumes an earlier conversation, and returns all of its messages.
    fn load(&mut self, id: &str) -> Result<Vec<PastMessage>>;

    /// Switches to one of [`MODES`](crate::MODES).
    fn set_mode(&mut self, mode: &str) -> Result<()>;

    /// Adds a server until Kinglet ends. It starts when it is first needed.
    fn add_mcp_server(&mut self, server: McpServer) -> Result<()>;
}

/// One piece of work for a [`Backend`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Op {
    /// Connects to the model and announces it. This is for interactive front ends.
    Greet,
    /// Runs a message, a `/command` or a `!shell command` that was typed at the computer.
    Line(String),
    /// Runs a line that has attachments, or that comes from a remote user.
    Input {
        /// Where the user is, which limits what the line may do.
        sender: Sender,
        /// The line, which may be empty if there are attachments.
        text: String,
        /// What is attached before the line.
        materials: Vec<Material>,
    },
    /// Runs the prompt that follows `-p`.
    Prompt {
        /// The prompt. If it is empty, the piped text is the prompt.
        text: String,
        /// What was piped to Kinglet, which is attached first.
        piped: Vec<u8>,
    },
    /// Runs a script with nobody to ask.
    Script {
        /// The script's name or path.
        name: String,
        /// Its parameters, each as `key=value`.
        parameters: Vec<String>,
        /// Whether it goes on from where it last stopped.
        resumes: bool,
    },
}

/// Where the user is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sender {
    /// The user is at the computer.
    AtHand,
    /// The user is elsewhere, and can request and approve work, but cannot change permissions, settings or trust.
    Remote,
}

/// Something that comes with a message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Material {
    /// A file on this machine, which Kinglet reads.
    File {
        /// Where the file is.
        path: PathBuf,
        /// The lines that are meant, counted from 1, or `None` for all.
        lines: Option<RangeInclusive<usize>>,
    },
    /// Text that the front end has already, such as a selection.
    Text {
        /// The label under which the model sees the text.
        name: String,
        /// The text itself.
        text: String,
    },
    /// Text, an image or a document that was sent from elsewhere.
    Bytes {
        /// Its file name, whose extension says which of those it is.
        name: String,
        /// The file's content.
        bytes: Vec<u8>,
    },
}

/// A message of an earlier conversation.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PastMessage {
    /// The user wrote this.
    ByUser(String),
    /// The model replied with this.
    ByModel(String),
}

impl fmt::Display for PastMessage {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::ByUser(text) => write!(formatter, "> {text}"),
            Self::ByModel(text) => formatter.write_str(text),
        }
    }
}

/// An MCP server that an editor offers. It has either a command or a URL.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct McpServer {
    /// What the editor calls it, which begins the names of its tools.
    pub name: String,
    /// The program that serves on its standard input and output.
    pub command: String,
    /// That program's arguments.
    pub args: Vec<String>,
    /// The variables that are added to that program's environment.
    pub env: BTreeMap<String, String>,
    /// The address of a server that speaks HTTP.
    pub url: String,
    /// The headers that each request to that address has.
    pub headers: BTreeMap<String, String>,
}

/// The available commands and settings, for menus and completion. It can be queried while a [`Backend`] is busy.
pub trait Catalogue: Sync {
    /// Lists the commands in the manual's order.
    fn commands(&self) -> Vec<CommandSummary>;

    /// Explains a `/command` or a setting's key in a few words.
    fn meaning(&self, word: &str) -> Option<&'static str>;

    /// Finds where the last word of `line` starts, and what that word could be. Paths start from `directory`.
    fn complete(&self, directory: &Path, line: &str) -> (usize, Vec<String>);
}

/// A command, as a menu shows it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CommandSummary {
    /// Its name, without the slash.
    pub name: &'static str,
    /// What it does, in a few words.
    pub meaning: &'static str,
    /// Whether it cannot be run by its name alone.
    pub needs_arguments: bool,
    /// Whether it is of use only in a terminal, so that an editor should not offer it.
    pub needs_terminal: bool,
    /// The arguments in the first of the command's usage forms that takes any.
    pub arguments: Option<&'static str>,
}
