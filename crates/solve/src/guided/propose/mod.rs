//! Makes the candidates for a request. Each strategy is a [`Proposer`].

mod bodies;
mod definitions;
mod files;
mod guards;
mod insertions;
mod peers;
mod repairs;
mod rewrites;
mod swaps;
mod tests;

pub use bodies::Bodies;
pub use definitions::Definitions;
pub use files::Files;
pub use guards::Guards;
pub use insertions::Insertions;
pub use peers::find_peers;
pub use repairs::Repairs;
pub use rewrites::{Extent, Rewrites};
pub use swaps::Swaps;
pub use tests::{Tests, test_blank, up_to_first_assertion};

use kinglet_lang::Span;

use super::place::Place;
use super::tools::Tools;
use crate::draft::Draft;
use crate::edit::{Edit, Patch};
use crate::error::RequestResult;

/// A strategy for doing what a request asks. It takes several turns, and may keep state between them.
pub trait Proposer {
    /// Returns the next candidates, best first, as patches to `draft`. Returns `None` once it has no more.
    fn propose(&mut self, draft: &Draft, tools: &mut Tools) -> RequestResult<Option<Vec<Patch>>>;
}

/// Returns the patch that puts `code` at `span` of the file of `place`.
fn replacing(place: &Place, span: Span, code: &str) -> Patch {
    let text = Edit::new(span, code).apply(&place.source.text).unwrap_or_default();
    Patch::from([(place.region.path.clone(), text)])
}
