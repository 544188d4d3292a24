//! Finds scripts, agents and the like: in the project, then among the user's own, then built in.
//!
//! Invariant: [`LibraryFile::trusted_text`] gives a project's file only once the user has trusted that very text.

mod built_in;
mod file;
mod folder;
mod search;

pub use file::{LibraryFile, lines};
pub use folder::{AGENTS, LibraryFolder, PROCESSORS, PROMPTS, SCRIPTS, TEAMS, of_project};
pub use search::{every, in_project};

/// The folder in which 1bcoder keeps its files, in a project and in the home folder.
pub const LEGACY_FOLDER: &str = ".1bcoder";
