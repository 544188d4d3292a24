//! What Kinglet tells a front end as it works.

use kinglet_base::{ChangeSet, Finish, Status, Usage};
use std::time::Duration;

use crate::{PastMessage, StatusSnapshot};

/// Something for the front end to show.
#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    /// The next piece of a model's reply.
    Text(String),
    /// The next piece of the thoughts that come before a reply.
    Thinking(String),
    /// The reply is complete.
    Replied {
        /// The name of the model that wrote it.
        model: String,
        /// Why it ended.
        finish: Finish,
        /// The tokens and the time that it took.
        usage: Usage,
    },
    /// The model has begun to use a tool.
    Tool {
        /// The tool's name, for display only.
        name: String,
        /// What sort of work the tool does.
        kind: ToolKind,
        /// The path, pattern or command that it works on.
        subject: String,
    },
    /// The tool has ended.
    ToolResult {
        /// The tool's name, for display only.
        name: String,
        /// What sort of work the tool does.
        kind: ToolKind,
        /// Whether the call failed.
        is_error: bool,
        /// What the model is told.
        text: String,
    },
    /// Plain text that a command was asked to show.
    Output(String),
    /// Markdown that a command was asked to show.
    Document(String),
    /// Text for the user's clipboard. The front end says where it went.
    Copy(String),
    /// A remark about the work, which is no part of its result.
    Note(String),
    /// Something that went wrong without ending the work.
    Warning(String),
    /// Part of a file, or of what a program printed.
    Excerpt(String),
    /// What Kinglet is busy with. It applies until the next event.
    Progress(Progress),
    /// A change to files, in exact bytes.
    Patch(ChangeSet),
    /// The last patch is now on disk.
    Applied,
    /// The user has cleared the conversation, so a full-screen front end should clear its display.
    Cleared,
    /// What was said in a conversation that has just been resumed.
    Transcript(Vec<PastMessage>),
    /// A unified diff to read.
    Diff(String),
    /// Rows of cells, of which the first is the heading.
    Table(Vec<Vec<String>>),
    /// The conversation's state, sent whenever it may have changed.
    Status(StatusSnapshot),
    /// The end of a command or an input.
    Done {
        /// How it ended.
        status: Status,
        /// The closing message, which may be empty.
        message: String,
    },
}

/// What sort of work a tool does, from which a front end chooses how to show it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolKind {
    /// It reads a file or lists a folder.
    Read,
    /// It looks for text, files or symbols.
    Search,
    /// It changes files.
    Edit,
    /// It runs a program, whose last lines matter most.
    Execute,
    /// It gets something from the web.
    Fetch,
    /// It has another model look into something.
    Think,
    /// It keeps the task list, which is worth showing whole.
    Tasks,
    /// It makes a commit, which the first line of its result names.
    Commit,
    /// It does anything else, as an MCP server's tool may.
    Other,
}

/// What Kinglet is busy with.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Progress {
    /// Work of unknown length is going on, which the text names.
    Waiting(String),
    /// A model's file is being fetched, checked or converted.
    Bytes {
        /// What is being done, and to which model.
        label: String,
        /// The bytes dealt with so far.
        done: u64,
        /// The bytes in all.
        total: u64,
    },
    /// The model is reading its prompt.
    Reading {
        /// The tokens read so far.
        done: usize,
        /// The tokens in all.
        total: usize,
    },
    /// A repair is trying candidate fixes.
    Searching {
        /// The definition that the current candidates change.
        suspect: String,
        /// How many candidates have been tested so far, across all suspects.
        tried: usize,
        /// The time until the search gives up.
        left: Duration,
    },
}
