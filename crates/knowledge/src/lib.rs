//! Facts from outside the code: documents, web pages and images, and the base in which passages are found.
//!
//! Invariant: whatever is read here is untrusted. Parsers run in a child process within limits, a query stays
//! text, and a fetch reaches a private address only if the user has named its host.

mod base;
mod chunks;
pub mod documents;
mod error;
pub mod images;
mod search_results;
pub mod web;

pub use base::{EmbeddingModel, KnowledgeBase, KnowledgeSource, Passage, SearchScope, Totals, best_support};
pub use error::{KnowledgeError, KnowledgeResult};
