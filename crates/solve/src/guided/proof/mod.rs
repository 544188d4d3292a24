//! The ways to show that a candidate does what was asked.

mod jury;
mod mutants;
mod subject;
mod suggestions;
mod witnesses;

pub use jury::Jury;
pub use mutants::{Mutants, values_to_test};
pub use subject::Subject;
pub use witnesses::Witnesses;

use super::tools::Tools;
use crate::draft::Draft;
use crate::error::RequestResult;
use crate::witness::Witness;

/// Examines the candidates of one search.
pub trait Proof {
    /// Whether some candidate could be proven. If not, the search ends with its first guess.
    fn is_possible(&self) -> bool {
        true
    }

    /// Whether the user's own examples or tests decide, so that it would not help to ask for an example.
    fn has_examples(&self) -> bool {
        false
    }

    fn examine(&mut self, candidate: &Draft, tools: &mut Tools) -> RequestResult<Finding>;
}

/// What came of examining a candidate.
pub enum Finding {
    Proven(Evidence),
    /// It may do what was asked. The text says why that is only a guess.
    Unproven(String),
    /// It does not. The text says how it fails, in words that follow "it".
    Refuted(String),
}

/// What shows that a candidate does what was asked.
#[derive(Default)]
pub struct Evidence {
    /// The lines for the user.
    pub lines: Vec<String>,
    /// The test that fails without the candidate and passes with it.
    pub witness: Option<Box<Witness>>,
}

/// Accepts every candidate, for a request whose postconditions say all that there is to say.
pub struct ByStructure;

impl Proof for ByStructure {
    fn examine(&mut self, _: &Draft, _: &mut Tools) -> RequestResult<Finding> {
        Ok(Finding::Proven(Evidence::default()))
    }
}

/// Takes every candidate for a guess, for the reason that it holds.
pub struct Unprovable(pub &'static str);

impl Proof for Unprovable {
    fn is_possible(&self) -> bool {
        false
    }

    fn examine(&mut self, _: &Draft, _: &mut Tools) -> RequestResult<Finding> {
        Ok(Finding::Unproven(self.0.to_owned()))
    }
}
