//! How a command ends. Each crate has errors of its own, and converts them to this one for the user.

/// The result of anything that the user can ask for.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// How a command ended. The numbers are the program's exit statuses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// It did what was asked, or there was nothing to do.
    Done = 0,
    /// It ran, but did not reach its goal.
    NotAchieved = 1,
    /// Its arguments or the settings are wrong.
    BadUsage = 2,
    /// It needed an approval that nobody gave.
    NeededApproval = 3,
    /// The user stopped it.
    Interrupted = 130,
}

/// Why a command ended short of its goal.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The kind of failure, which is never [`Status::Done`].
    pub status: Status,
    /// The cause and the remedy, beginning in lower case.
    pub message: String,
    /// What the user asked for when they turned a change down. It becomes the next message.
    pub feedback: Option<String>,
}

impl Error {
    fn new(status: Status, message: impl ToString) -> Self {
        Self { status, message: message.to_string(), feedback: None }
    }

    /// Makes the error of a command that ran, but did not reach its goal.
    pub fn not_achieved(message: impl ToString) -> Self {
        Self::new(Status::NotAchieved, message)
    }

    /// Makes the error of a command whose arguments or settings are wrong.
    pub fn bad_usage(message: impl ToString) -> Self {
        Self::new(Status::BadUsage, message)
    }

    /// Makes the error of a command that needed an approval and got none.
    pub fn needed_approval(message: impl ToString) -> Self {
        Self::new(Status::NeededApproval, message)
    }

    /// Makes the error of a command that the user stopped.
    pub fn interrupted() -> Self {
        Self::new(Status::Interrupted, "interrupted")
    }

    /// Attaches what the user asked for instead, so that it reaches whoever can act on it.
    pub fn with_feedback(self, feedback: Option<String>) -> Self {
        Self { feedback, ..self }
    }
}
