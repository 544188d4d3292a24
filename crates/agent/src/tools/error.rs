//! How a tool fails: with advice that the model can act on, or in a way that ends the turn.

use kinglet_base::{Error, Status};
use kinglet_workspace::WorkspaceError;

#[derive(Debug, PartialEq, Eq)]
pub enum ToolError {
    /// This tells the model what went wrong, and what to do next.
    Advice(String),
    EndsTurn(Error),
}

/// The text that the model gets as a call's result.
pub type ToolOutput = Result<String, ToolError>;

pub fn advice<T>(text: impl ToString) -> Result<T, ToolError> {
    Err(ToolError::Advice(text.to_string()))
}

impl From<Error> for ToolError {
    fn from(error: Error) -> Self {
        // Feedback must become the user's next message. `Advice` cannot carry it, so the turn has to end.
        if error.status == Status::Interrupted || error.feedback.is_some() {
            Self::EndsTurn(error)
        } else {
            Self::Advice(error.message)
        }
    }
}

impl From<WorkspaceError> for ToolError {
    fn from(error: WorkspaceError) -> Self {
        match error {
            WorkspaceError::DiskFull(_) | WorkspaceError::Busy | WorkspaceError::Cancelled => {
                Self::EndsTurn(error.into())
            }
            _ => Self::Advice(error.to_string()),
        }
    }
}
