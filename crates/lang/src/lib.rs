//! Parses source code and describes its structure in language-independent terms.
//!
//! Code with syntax errors still gives a result, never an error. A language without a tree-sitter grammar gets a
//! rougher result, based on its tokens and indentation.

mod anatomy;
mod definitions;
mod dialects;
mod imports;
mod insertions;
mod language;
mod lines;
mod mentions;
mod probes;
mod shell;
mod span;
mod syntax;
mod templates;
mod variants;
mod words;

pub use anatomy::{Anatomy, CallExpression, Function};
pub use definitions::{Definition, DefinitionKind};
pub use dialects::{Dialect, Import, Probe, Switch, VARIANT_VARIABLE};
pub use insertions::Insertions;
pub use language::{Family, Language};
pub use lines::{line_end, line_number, line_offset, line_span, line_start};
pub use mentions::{Mention, MentionRole, NameUsage};
pub use shell::plain_commands;
pub use span::Span;
pub use syntax::Syntax;
pub use templates::{Pattern, Rewrite, Templates, fill};
pub use variants::{Switched, Variant};
pub use words::{Word, WordKind, words};
