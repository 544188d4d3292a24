//! What passes between core and a front end. Any text in it may come from a file, a program or a
//! model, so a front end must show it as text.

use kinglet_model::{Cancel, Finish, Usage};
use kinglet_workspace::ChangeSet;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::conversation::Todo;
use crate::phone::Phone;

pub trait Frontend {
    fn show(&self, event: Event);

    /// Returns [`Answer::Nobody`] at once if there is no one to ask. Fires `cancel` if the user interrupts.
    fn ask(&self, ask: Ask, cancel: &Cancel) -> Answer;

    /// For a question about trust, permissions or settings, which may not be answered from afar.
    fn ask_in_person(&self, ask: Ask, cancel: &Cancel) -> Answer {
        self.ask(ask, cancel)
    }

    /// Yes, no, or [`Answer::All`], which grants what `always` describes.
    fn permit(&self, question: String, always: String, cancel: &Cancel) -> Answer {
        match self.ask(Ask::Choose { question, options: vec!["Yes".to_owned(), always, "No".to_owned()] }, cancel) {
            Answer::Picked(picked) if picked == [0] => Answer::Yes,
            Answer::Picked(picked) if picked == [1] => Answer::All,
            Answer::Nobody => Answer::Nobody,
            _ => Answer::No,
        }
    }

    /// The next line that the user has entered while a turn was running. It does not wait.
    fn typed(&self) -> Option<String> {
        None
    }

    /// A file's text as the user's editor holds it.
    fn buffer(&self, _: &Path, _: &Cancel) -> Option<String> {
        None
    }

    /// Has that editor save it. False if it cannot.
    fn save_buffer(&self, _: &Path, _text: String, _: &Cancel) -> bool {
        false
    }
}

/// What comes with a message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Material {
    File {
        path: PathBuf,
        lines: Option<RangeInclusive<usize>>,
    },
    Text {
        name: String,
        text: String,
    },
    /// Text, an image or a document, as its name says.
    Bytes {
        name: String,
        bytes: Vec<u8>,
    },
}

/// Where the user is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sender {
    AtHand,
    /// They can ask for work and approve it, but change no permission, setting or trust.
    Remote,
}

/// A message of an earlier conversation.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Said {
    ByUser(String),
    ByModel(String),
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
    /// The same, in Markdown.
    Document(String),
    /// For the user's clipboard. The front end says where it went.
    Copy(String),
    Note(String),
    Warning(String),
    /// Part of a file, or of what a program printed.
    Excerpt(String),
    /// Holds until the next event.
    Progress(Progress),
    /// A change to files, in exact bytes.
    Patch(ChangeSet),
    /// The last one is now on disk.
    Applied,
    /// The user has had the conversation forgotten, so a full screen empties.
    Cleared,
    /// A unified diff to read.
    Diff(String),
    /// The first row is the heading.
    Table(Vec<Vec<String>>),
    /// Sent whenever it may have changed.
    Standing(Standing),
    /// Ends each command or input. The message may be empty.
    Done {
        status: Status,
        message: String,
    },
}

/// How a conversation stands.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Standing {
    /// Such as `llama3.2:1b [1.3G Q4_K 128K]`, or why there is none.
    pub model: String,
    /// The conversation's tokens, and the window.
    pub fill: Option<(usize, usize)>,
    /// Of the last reply that was long enough to tell.
    pub tokens_a_second: Option<f64>,
    /// The mode, and whatever changes what is asked first.
    pub badges: Vec<&'static str>,
    pub todos: Vec<Todo>,
    /// One of [`crate::MODES`].
    pub mode: String,
    /// While Telegram is on.
    pub phone: Option<Phone>,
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
    /// Yes, no, [`Answer::All`], [`Answer::Edit`], or what the user wants instead as [`Answer::Typed`].
    Approve {
        question: String,
    },
    /// A line of text, which begins as `initial`.
    Line {
        question: String,
        initial: String,
    },
    /// `text` as the user leaves it in their editor. `question` is the name of its file.
    Edit {
        question: String,
        text: String,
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
    /// The user wants to change it first.
    Edit,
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
