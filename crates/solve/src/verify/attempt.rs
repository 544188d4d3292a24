//! A candidate in the form in which it is run.

use std::rc::Rc;

use crate::edit::{Edit, Patch};
use crate::project::SourceFile;

/// A screened candidate, ready to run.
pub struct Attempt {
    /// The file before the edit, with the edits that this one builds on.
    pub source: Rc<SourceFile>,
    pub edit: Edit,
    /// This edit together with those that it builds on, and any import that it needs.
    pub patch: Patch,
    /// Whether the first test counts as progress when it fails at the same line but is nearer to passing.
    pub counts_any_change: bool,
    /// Multiplies the timeout of its runs.
    pub timeout_factor: u32,
}
