//! Ways of coming up with an edit to a site.

pub mod forks;
pub mod mutations;
pub mod rewrites;

use crate::patch::Edit;

#[derive(Debug, Clone, PartialEq)]
pub struct Candidate {
    pub edit: Edit,
    /// A rough chance that this is the fix, given that the fault is in its site.
    pub chance: f32,
}
