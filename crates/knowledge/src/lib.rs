//! Facts from outside the code: documents, web pages and images, and the base in which passages are found.
//!
//! Invariant: whatever is read here is untrusted. Parsers run in a child process within limits, a query stays
//! text, and a fetch reaches a private address only if the user has named its host.

mod base;
mod chunks;
pub mod documents;
pub mod images;
pub mod web;

pub use base::{Base, Meaning, Passage, Scope, Source, Totals, best_support};

use kinglet_model::ModelError;
use kinglet_workspace::WorkspaceError;

#[derive(Debug, thiserror::Error)]
pub enum KnowledgeError {
    /// Reads on from the name of a file or page.
    #[error("{0} {1}")]
    Unreadable(String, String),
    #[error("{0}")]
    Web(String),
    #[error("the knowledge base cannot be used ({0}); try again, or empty it with `/knowledge clear all`")]
    Base(#[from] rusqlite::Error),
    #[error("{0} is from a later Kinglet; upgrade to open it")]
    Later(String),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
}

pub type Known<T> = Result<T, KnowledgeError>;
