//! What source code is made of, and a map of a whole project.
//!
//! Broken input gives a value, never an error, and a language without a grammar gets a rougher
//! answer from its words and indentation.

mod anatomy;
pub mod chart;
mod definitions;
mod formats;
mod imports;
mod language;
mod lines;
mod map;
mod mentions;
mod regions;
mod shell;
mod syntax;
mod terms;
mod words;

pub use anatomy::Anatomy;
pub use definitions::{Definition, Kind};
pub use formats::nicknames;
pub use imports::Import;
pub use kinglet_workspace::edit::indentation;
pub use language::{Family, Language};
pub use lines::{line_end, line_number, line_offset, line_span, line_start};
pub use map::{Clues, Hit, Link, Map, MapError, MapOptions, Skipped};
pub use mentions::{Mention, Role, Usage};
pub use regions::{Region, regions};
pub use shell::plain_commands;
pub use syntax::Syntax;
pub use terms::{looks_like_code, name_parts, search_terms};
pub use words::{Word, WordKind, words};

/// A range of bytes in a text.
pub type Span = std::ops::Range<usize>;
