//! Exact operations: the steps of a request that the program carries out by itself, with no model.
//!
//! Invariant: an operation acts only if the step leaves no doubt about what to do, and then does all of it. Its result
//! may be applied unasked, so in doubt it passes the step on or declines.

mod code;
mod reason;
mod settings;
#[cfg(test)]
pub mod testing;

pub use code::{
    Callable, List, MissingHints, Parameter, RESULT, Style, export_like_peer, is_constant, is_generated, outermost,
};

use kinglet_index::Region;
use kinglet_lang::Probe;
use kinglet_runner::Observation;

use crate::draft::Draft;
use crate::edit::Patch;
use crate::error::RequestResult;
use crate::project::SourceFile;
use crate::request::Request;

/// Carries out a step in the draft. It returns `None`, and leaves the draft alone, if the step is not of its kind.
type Operation = fn(&Step, &mut Draft, &mut dyn Sandbox) -> RequestResult<Option<Done>>;

/// One thing that a request asks for.
pub struct Step<'s> {
    /// The clause that gives the order, such as "hoist it to module level as TABLE".
    pub order: &'s Request,
    /// The whole request, whose other sentences give reasons, exceptions and what "it" is.
    pub whole: &'s Request,
    /// The definition that the conversation was last about, for a request that names none.
    pub subject: Option<&'s Region>,
}

/// What an operation has done.
#[derive(Debug, Default)]
pub struct Done {
    /// A sentence for the user, without its full stop, such as "Renamed load to read in 3 files".
    pub summary: String,
    /// What was left alone, although the step may mean it too.
    pub caveats: Vec<String>,
    /// The value that was replaced. Tests that expect the old one may be updated.
    pub replaced: Option<ValueChange>,
    /// A function that has gained a parameter which nothing uses yet, and that parameter. The model has to finish it.
    pub unused_parameter: Option<(Region, String)>,
}

/// The replacement of one number or string by another. Strings are without their quotation marks.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ValueChange {
    pub old: String,
    pub new: String,
}

/// Runs the project for an operation that cannot tell something from the text. All patches are on top of the draft.
pub trait Sandbox {
    /// Whether the project builds with `patch`, and no test that it affects newly fails.
    fn holds(&mut self, draft: &Draft, patch: &Patch) -> RequestResult<bool>;

    /// Runs the tests with `probes` in `source`. Each observation has the index of its probe.
    fn observe(&mut self, draft: &Draft, source: &SourceFile, probes: &[Probe]) -> RequestResult<Vec<Observation>>;
}

/// Carries out `step` with the first operation that recognises it. Returns `None` if none does.
pub fn perform(step: &Step, draft: &mut Draft, sandbox: &mut dyn Sandbox) -> RequestResult<Option<Done>> {
    for operation in code::OPERATIONS.iter().chain(settings::OPERATIONS) {
        if let Some(done) = operation(step, draft, sandbox)? {
            return Ok(Some(done));
        }
    }
    Ok(None)
}
