//! What source code is made of: its syntax, its definitions and their parts.
//!
//! Broken input gives a value, never an error, and a language without a grammar gets a rougher
//! answer from its words and indentation.

mod anatomy;
mod definitions;
mod language;
mod lines;
mod shell;
mod syntax;
mod words;

pub use anatomy::Anatomy;
pub use definitions::Definition;
pub use language::Language;
pub use lines::{indentation, line_end, line_number, line_offset, line_start};
pub use shell::plain_commands;
pub use syntax::Syntax;
pub use words::{Word, WordKind, words};

/// A range of bytes in a text.
pub type Span = std::ops::Range<usize>;
