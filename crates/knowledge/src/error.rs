//! The errors of this crate. Each message gives the cause and the remedy, since a person or a model reads it.

use kinglet_model::ModelError;
use kinglet_workspace::WorkspaceError;

/// Sizes in messages are given in decimal megabytes.
pub(crate) const BYTES_PER_MEGABYTE: usize = 1_000_000;

/// Why a document, a page or the knowledge base could not be used.
#[derive(Debug, thiserror::Error)]
pub enum KnowledgeError {
    /// A document, a page or an image could not be parsed.
    #[error("{name} {reason}")]
    Unreadable {
        /// The path or the address of what was being read.
        name: String,
        /// What is wrong, in words that read on from the name, such as "is encrypted".
        reason: String,
    },
    /// An address was refused, or a fetch or a search failed. It holds the whole message.
    #[error("{0}")]
    Web(String),
    /// The database that holds the knowledge base failed.
    #[error("the knowledge base cannot be used ({0}); try again, or empty it with `/knowledge clear all`")]
    Base(#[from] rusqlite::Error),
    /// The knowledge base at this path is in a format that only a later Kinglet knows.
    #[error("{0} is from a later Kinglet; upgrade to open it")]
    NewerFormat(String),
    /// The embedding model failed, or a request to it or to the web was cancelled.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// A file or a child process failed, or the reading of a document was cancelled.
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
}

/// The result of anything that can fail with a [`KnowledgeError`].
pub type KnowledgeResult<T> = Result<T, KnowledgeError>;

impl From<KnowledgeError> for kinglet_base::Error {
    fn from(error: KnowledgeError) -> Self {
        match error {
            KnowledgeError::Model(ModelError::Cancelled) | KnowledgeError::Workspace(WorkspaceError::Cancelled) => {
                Self::interrupted()
            }
            _ => Self::not_achieved(error),
        }
    }
}
