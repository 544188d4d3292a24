//! What passes between core and a front end. Any text in it may come from a file, a program or a
//! model, so a front end must show it as text.

use std::time::Duration;

pub trait Frontend {
    fn show(&self, event: Event);

    /// Returns [`Answer::Nobody`] at once if there is no one to ask.
    fn ask(&self, ask: Ask) -> Answer;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Event {
    Note(String),
    Warning(String),
    /// Part of a file, or of what a program printed.
    Excerpt(String),
    /// Holds until the next event.
    Progress(Progress),
    /// A unified diff of exact bytes.
    Diff(Vec<u8>),
    /// The first row is the heading.
    Table(Vec<Vec<String>>),
    Done {
        status: Status,
        message: String,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Progress {
    Waiting(String),
    Bytes { label: String, done: u64, total: u64 },
    Searching { suspect: String, tried: usize, left: Duration },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ask {
    Confirm {
        question: String,
        default: bool,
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
    No,
    Picked(Vec<usize>),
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
