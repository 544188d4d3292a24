//! What a front end shows about the conversation at all times.

use serde::{Deserialize, Serialize};

/// The name of the mode in which the model may change nothing.
pub const PLANNING: &str = "plan";

/// The modes that a front end can offer, each with its meaning.
pub const MODES: [(&str, &str); 5] = [
    ("auto", "Guided for a small model, agent for a large one"),
    ("guided", "Kinglet finds the place, and the model fills it in"),
    ("agent", "The model steers, with tools"),
    ("chat", "The model only talks"),
    (PLANNING, "The model reads, and changes nothing"),
];

/// The state of a conversation at one moment.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct StatusSnapshot {
    /// The model, such as `llama3.2:1b [1.3G Q4_K 128K]`, or why there is none.
    pub model: String,
    /// The tokens in use and the size of the context window, once a model is connected.
    pub fill: Option<(usize, usize)>,
    /// The speed of the last reply that was long enough to tell.
    pub tokens_per_second: Option<f64>,
    /// Short labels for the mode and for notable settings, such as `auto-edit`.
    pub badges: Vec<&'static str>,
    /// The task list that the model or a plan keeps.
    pub todos: Vec<Todo>,
    /// The name of one of [`MODES`].
    pub mode: String,
    /// Whether a phone is paired and Telegram is on.
    pub uses_phone: bool,
}

/// One item of the task list. Conversations store it in this form.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Todo {
    /// What is to be done, on one line.
    pub text: String,
    /// How far the work on it has come.
    pub state: TodoState,
}

/// How far the work on a [`Todo`] has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TodoState {
    /// Nobody has begun it.
    Open,
    /// It is being worked on.
    Started,
    /// It is finished.
    Done,
}
