//! The library: scripts, agents, teams, prompts and processors. A file is looked for in the project, then among the
//! user's own, then among the built-in ones. "Nearest" means first in that order.
//!
//! Invariant: [`LibraryFile::trusted_text`] gives a project's file only once the user has trusted that very text.

mod built_in;
mod file;
mod folder;
mod search;

pub use file::{LibraryFile, lines};
pub use folder::{AGENTS, LibraryFolder, PROCESSORS, PROMPTS, SCRIPTS, TEAMS, of_project};
pub use search::{every, in_project};

/// The folder in which 1bcoder, a tool that Kinglet replaces, keeps its files, in a project and in the home folder.
pub const LEGACY_FOLDER: &str = ".1bcoder";
