//! Questions for the user, and their answers.

/// A question for the user. The work blocks until it is answered.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ask {
    /// Asks for yes or no.
    Confirm {
        /// The question, with its question mark.
        question: String,
        /// Whether Enter alone means yes.
        default: bool,
    },
    /// Asks for yes, no, or one of some further answers. Enter alone means no.
    Approve {
        /// The question, about the change or step that has just been shown.
        question: String,
        /// The further answers.
        extras: Vec<Extra>,
    },
    /// Asks for a line of text.
    Line {
        /// The prompt before the line.
        question: String,
        /// The text that is there before the user types.
        initial: String,
    },
    /// Opens a text in the user's editor, and asks for the edited version.
    Edit {
        /// The name of the text's file.
        question: String,
        /// The text that the editor opens with.
        text: String,
    },
    /// Asks for one of several options, or none.
    Choose {
        /// The heading above the options.
        question: String,
        /// The options, to which [`Answer::Picked`] refers by index.
        options: Vec<String>,
    },
    /// Asks for any number of several options, by default all.
    Pick {
        /// The heading above the options.
        question: String,
        /// The options, to which [`Answer::Picked`] refers by index.
        options: Vec<String>,
    },
}

/// An answer to [`Ask::Approve`] other than yes and no.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extra {
    /// The user may answer [`Answer::All`].
    Always,
    /// The user may answer [`Answer::Edit`].
    Edit,
    /// The user may answer [`Answer::Hunks`].
    Hunks,
    /// The user may say what they want instead, as [`Answer::Typed`].
    Feedback,
}

impl Extra {
    /// Returns the word that gives this answer. Its first letter does too.
    pub fn name(self) -> &'static str {
        match self {
            Self::Always => "always",
            Self::Edit => "edit",
            Self::Hunks => "hunks",
            Self::Feedback => "feedback",
        }
    }
}

/// What the user says to an [`Ask`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Answer {
    /// The user agrees, this once.
    Yes,
    /// The user agrees, and approves similar requests from now on.
    All,
    /// The user wants to change the proposal first.
    Edit,
    /// The user wants to be asked about each hunk of the change.
    Hunks,
    /// The user refuses, or has dismissed the question.
    No,
    /// The user has chosen the options at these indices.
    Picked(Vec<usize>),
    /// The user has written this.
    Typed(String),
    /// There is no one to ask, as in a pipe or a script.
    Nobody,
}
