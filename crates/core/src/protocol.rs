//! What passes between core and a front end. Any text in it may come from a file, a program or a
//! model, so a front end must show it as text.

use kinglet_model::{Cancel, Finish, Usage};
use std::time::Duration;

pub trait Frontend {
    fn show(&self, event: Event);

    /// Returns [`Answer::Nobody`] at once if there is no one to ask. Fires `cancel` if the user interrupts.
    fn ask(&self, ask: Ask, cancel: &Cancel) -> Answer;

    /// The next line that the user has entered while a turn was running. It does not wait.
    fn typed(&self) -> Option<String> {
        None
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    /// The next piece of a model's reply.
    Text(String),
    Thinking(String),
    /// The reply is whole.
    Replied {
        model: String,
        finish: Finish,
        usage: Usage,
    },
    /// The model is using a tool, on a path, a pattern or a command.
    Tool {
        name: String,
        subject: String,
    },
    /// What the model is told.
    ToolResult {
        name: String,
        is_error: bool,
        text: String,
    },
    /// What a command was asked to show.
    Output(String),
    Note(String),
    Warning(String),
    /// Part of a file, or of what a program printed.
    Excerpt(String),
    /// Holds until the next event.
    Progress(Progress),
    /// A unified diff of exact bytes.
    Patch(Vec<u8>),
    /// A unified diff to read.
    Diff(String),
    /// The first row is the heading.
    Table(Vec<Vec<String>>),
    /// Ends each command or input. The message may be empty.
    Done {
        status: Status,
        message: String,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Progress {
    Waiting(String),
    Bytes { label: String, done: u64, total: u64 },
    Reading { done: usize, total: usize },
    Searching { suspect: String, tried: usize, left: Duration },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ask {
    Confirm {
        question: String,
        default: bool,
    },
    /// Yes, no, or [`Answer::All`].
    Approve {
        question: String,
    },
    /// A line of text, which begins as `initial`.
    Line {
        question: String,
        initial: String,
    },
    /// One of `options`, or none.
    Choose {
        question: String,
        options: Vec<String>,
    },
    /// Any number of `options`, by default all.
    Pick {
        question: String,
        options: Vec<String>,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Answer {
    Yes,
    /// Yes, and to the like from now on.
    All,
    No,
    Picked(Vec<usize>),
    Typed(String),
    Nobody,
}

/// The numbers are exit statuses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Done = 0,
    NotAchieved = 1,
    BadUsage = 2,
    NeededApproval = 3,
    Interrupted = 130,
}
