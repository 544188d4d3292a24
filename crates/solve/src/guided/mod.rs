//! Guided mode, for small models. Kinglet works out what is requested and where, the model writes only a small piece of
//! code, and the program decides whether that does what was asked.
//!
//! A green suite cannot show that a request was met, since no test describes it yet. So each step of a request is either
//! an exact operation, or a `task` whose candidates must meet its `postconditions` and have a `proof`.
//!
//! Invariant: a [`ProposedChange`] breaks no check or test, and has a doubt unless every step was shown to be done.

mod answer;
mod arguments;
mod conversation;
mod direct;
mod excerpt;
mod locate;

mod place;
mod postconditions;
mod proof;
mod propose;
mod search;
mod steps;
mod task;
mod tools;
mod verification;
mod wanted;

pub use crate::error::RequestError;
pub use crate::prompting::few_shot_messages;
pub use crate::request::{FindingsMeant, Request, RequestKind};
pub use crate::trials::Trials;
pub use answer::AnswerPart;
pub use conversation::{Earlier, Hunk};
pub use direct::{evaluate, operate};
pub use place::{Place, language_name};
pub use propose::Extent;
pub use steps::{PickPlace, ProposedChange};
pub use tools::{GuideProgress, GuideResources};

use kinglet_base::ProjectPath;
use kinglet_index::Map;
use kinglet_workspace::Workspace;
use std::ops::RangeInclusive;

use crate::draft::Draft;
use crate::error::RequestResult;
use tools::Tools;

/// Turns one request into an answer or a [`ProposedChange`]. It never changes the user's files.
pub struct Guide<'g, 'w> {
    request: Request,
    /// The exchange that the request may follow on from.
    earlier: Option<Earlier>,
    project: Draft<'g>,
    tools: Tools<'g, 'w>,
}

impl<'g, 'w> Guide<'g, 'w> {
    /// Prepares to serve `request`, without reading a file or asking the model yet.
    pub fn new(workspace: &'g Workspace, map: &'g Map, resources: GuideResources<'g, 'w>, request: Request) -> Self {
        Self { request, earlier: None, project: Draft::new(workspace, map), tools: Tools::new(resources) }
    }

    /// Lets the request follow on from the `earlier` exchange, if its words say that it does.
    pub fn follow(&mut self, earlier: Option<Earlier>) {
        match earlier {
            Some(failed) if failed.lines.is_empty() => self.request = conversation::retried(&self.request, &failed),
            earlier => self.earlier = earlier,
        }
    }

    /// Decides what the request is for.
    pub fn kind(&mut self) -> RequestResult<RequestKind> {
        self.tools.doing("Reading the request");
        let resources = &mut self.tools.resources;
        Ok(self.request.kind(resources.model, resources.cancel)?)
    }

    /// Finds the places that the request is likeliest to be about, best first.
    pub fn places(&mut self) -> RequestResult<Vec<Place>> {
        let subject = conversation::subject(&self.request, self.earlier.as_ref(), &self.project)?;
        if subject.is_empty() { locate::places(&mut self.request, &self.project, &mut self.tools) } else { Ok(subject) }
    }

    /// Whether the question is for the model alone. Either nothing matches it and the conversation `has_history` that
    /// it may be about, or `places` match it only by chance and the model takes it for a general one.
    pub fn is_general(&mut self, places: &[Place], has_history: bool) -> RequestResult<bool> {
        if self.request.is_about_project() || locate::is_convincing(&self.request, places) {
            return Ok(false);
        }
        let resources = &mut self.tools.resources;
        Ok((places.is_empty() && has_history) || self.request.is_general(resources.model, resources.cancel)?)
    }

    /// Lists the users of a name from the map, if that is all that the request asks.
    pub fn uses(&self) -> RequestResult<Option<String>> {
        answer::uses(&self.request, &self.project)
    }

    /// Answers the request from the code at `places`, and passes each part of the answer to `on_part` once it is known.
    pub fn answer(&mut self, places: &[Place], on_part: &mut dyn FnMut(AnswerPart)) -> RequestResult<()> {
        answer::answer(&self.request, places, &self.project, &mut self.tools, on_part)
    }

    /// Carries out every step of the request. `pick` may narrow a list of likely places to one.
    pub fn edit(&mut self, pick: PickPlace) -> RequestResult<ProposedChange> {
        steps::carry_out(&self.request, self.earlier.as_ref(), &self.project, &mut self.tools, pick)
    }

    /// Has the model change `lines` of the file at `path`, or else the part of it that the request describes.
    pub fn rewrite(
        &mut self,
        path: &ProjectPath,
        lines: Option<RangeInclusive<usize>>,
        extent: Extent,
    ) -> RequestResult<ProposedChange> {
        let place = locate::place_in(&self.request, path, lines, &self.project)?;
        let task = task::rewrite(&self.request, &place, extent);
        let found = search::search(task, &self.request, &self.project, &mut self.tools)?;
        Ok(ProposedChange::of(found.verified))
    }
}
