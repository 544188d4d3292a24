//! The map file by file, as 1bcoder's `map.txt` has it, and the questions that its commands ask.

mod build;
mod diff;
mod find;
mod keywords;
mod text;
mod trace;

pub use find::Filter;
pub use keywords::{Extraction, Keywords};
pub use trace::TraceEndpoint;

use kinglet_lang::NameUsage;
use std::collections::{BTreeMap, BTreeSet};

/// A summary of each file of a project, by the file's path.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Chart(pub BTreeMap<String, FileSummary>);

/// What one file defines, and what it uses from other files.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct FileSummary {
    /// The symbols and routes that the file defines, in order.
    pub defines: Vec<NameAtLine>,
    /// The names that the file uses from other files, by the path of the file that defines them.
    pub links: BTreeMap<String, UsedNames>,
    /// The file's variables and parameters, each where it is first bound.
    pub variables: Vec<NameAtLine>,
}

/// A name, and where in its file it is introduced.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NameAtLine {
    /// The name, without its owner.
    pub name: String,
    /// The line, counted from 1. It is 0 if a stored chart gave no valid number.
    pub line: usize,
}

/// The names that one file uses from another, each with the ways in which it is used.
type UsedNames = BTreeMap<String, BTreeSet<NameUsage>>;

/// Joins the names with commas, leaving out how they are used.
fn join_names<'n>(names: impl IntoIterator<Item = &'n String>) -> String {
    names.into_iter().map(String::as_str).collect::<Vec<_>>().join(", ")
}
