//! Guided mode, for small models. Kinglet works out what is requested and where, the model writes only a small piece of
//! code, and the parser, the checks and the tests decide which candidate is offered to the user.
//!
//! A [`Guide`] serves one request. It finds the request's [`Intent`] and the relevant [`Place`]s in the project map
//! (the index of the project's definitions), then passes the request to the module for that intent. Each module adds
//! its own methods to `Guide`.
//!
//! Candidates are ranked by *merit*, a score in nats (the unit of natural-log probability), so that bonuses and
//! penalties can be added to the model's log probabilities.
//!
//! Invariant: a [`ProposedChange`] has been verified, and its verdict says what the verification did not cover.

// Understanding the request.
mod intent;
mod locate;
mod place;
mod request;
mod terms;

// Serving each kind of request.
mod addition;
mod answer;
mod change;
mod constant;
mod delete;
mod new_file;
mod new_tests;
mod rename;
mod stub;
mod uses;

// Making candidates.
mod comments;
mod draft;
mod files;
mod insertion;
mod partial_rewrites;
mod peers;
mod prompting;
mod references;
mod rewrite;
mod spread;
mod test_file;
mod values;

// Judging candidates.
mod fit;
mod outdated_tests;
mod ranking;
mod static_checks;
mod trials;

pub use intent::Intent;
pub use place::{Place, language_name};
pub use prompting::few_shot_messages;
pub use ranking::Extent;
pub use request::{PreviousRequest, Request};
pub use trials::CandidateTester;

use kinglet_base::{Cancel, ChangeSet};
use kinglet_index::{Map, MapError};
use kinglet_model::{Model, ModelError};
use kinglet_workspace::{Workspace, WorkspaceError};
use std::time::{Duration, Instant};

use crate::verify::Verdict;
use files::FileCache;

/// Why a request ended without an answer or an offer.
#[derive(Debug, thiserror::Error)]
pub enum GuideError {
    /// A file could not be read, or a command could not be run.
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    /// The project map could not be searched.
    #[error(transparent)]
    Map(#[from] MapError),
    /// A request to the model failed.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// There is nothing to offer. The message tells the user why, or what was tried.
    #[error("{0}")]
    Nothing(String),
}

type GuideResult<T> = Result<T, GuideError>;

fn nothing_to_offer<T>(why: impl Into<String>) -> GuideResult<T> {
    Err(GuideError::Nothing(why.into()))
}

/// A verified change, which the user may accept. Nothing has been written yet.
#[derive(Debug)]
pub struct ProposedChange {
    /// The files as they are, and as they would be.
    pub changes: ChangeSet,
    /// What the checks and the tests showed, and what they did not cover.
    pub verdict: Verdict,
    /// Things that the request may also mean, and that the change does not do.
    pub caveats: Vec<String>,
}

/// A report of progress, for the user to see.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum GuideProgress {
    /// The current activity, which the next report replaces.
    Doing(String),
    /// A decision that has been made, such as the place to change.
    Decided(String),
}

/// The resources that a [`Guide`] borrows from its caller.
pub struct GuideResources<'g, 'w> {
    /// The project map, in which places and names are looked up.
    pub map: &'g Map,
    /// The model that labels the request and writes the candidates.
    pub model: &'g mut dyn Model,
    /// Runs the project's checks and tests on the candidates.
    pub trials: CandidateTester<'g, 'w>,
    /// Tells whether a text must be kept from the model.
    pub is_secret: fn(&str) -> bool,
    /// The time budget. A round of sampling is not started if most of it is expected to run past the budget.
    pub time: Duration,
    /// Stops the model and the tests when the user interrupts.
    pub cancel: &'g Cancel,
    /// Receives each report of progress.
    pub on_step: &'g dyn Fn(GuideProgress),
}

/// Turns one request into an answer or a [`ProposedChange`]. It never changes the user's files.
pub struct Guide<'g, 'w> {
    resources: GuideResources<'g, 'w>,
    request: Request,
    files: FileCache<'w>,
    /// When the time budget began to run.
    started: Instant,
}

impl<'g, 'w> Guide<'g, 'w> {
    /// Prepares to serve `request`, without reading a file or asking the model yet.
    pub fn new(workspace: &'w Workspace, resources: GuideResources<'g, 'w>, request: Request) -> Self {
        Self { resources, request, files: FileCache::new(workspace), started: Instant::now() }
    }

    /// Finds a verified change for an intent that changes the project. `places` are the likeliest, best first.
    pub fn work(&mut self, intent: &Intent, places: &[Place]) -> GuideResult<ProposedChange> {
        self.started = Instant::now();
        match (intent, places.first()) {
            (Intent::Rename { old, new }, _) => self.rename(old, new, places),
            (Intent::Delete(symbol), _) => self.delete(symbol),
            (Intent::NewFile(path), _) => self.new_file(path),
            (_, None) => nothing_to_offer("nothing in the project matches those words; name the file or the function"),
            (Intent::Constant { name, value }, _) => self.extract_constant(name, value, places),
            (Intent::Tests(file), _) => self.new_tests(file.as_ref(), places),
            (_, Some(place)) if place.is_stub_for(&self.request) => self.fill_stub(place),
            (Intent::Definition(name), _) => self.add_definition(name.as_deref(), places),
            (Intent::Addition, Some(place)) if place.is_route() => self.add_definition(None, places),
            _ => self.change(places, Extent::Any),
        }
    }

    fn report_doing(&self, what: impl Into<String>) {
        (self.resources.on_step)(GuideProgress::Doing(what.into()));
    }

    fn report_decided(&self, what: impl Into<String>) {
        (self.resources.on_step)(GuideProgress::Decided(what.into()));
    }

    fn is_secret(&self, code: &str) -> bool {
        (self.resources.is_secret)(code)
    }

    /// Calls `round`, with its number from 0, until it finds an offer or there is no time for another.
    fn run_rounds(
        &mut self,
        most_rounds: u32,
        mut round: impl FnMut(&mut Self, u32) -> GuideResult<Option<ProposedChange>>,
    ) -> GuideResult<Option<ProposedChange>> {
        for number in 0..most_rounds {
            let round_started = Instant::now();
            let offer = round(self, number)?;
            let middle_of_next_round = self.started.elapsed() + round_started.elapsed() / 2;
            if offer.is_some() || middle_of_next_round > self.resources.time {
                return Ok(offer);
            }
        }
        Ok(None)
    }

    /// Makes the error that says that every candidate for `place` was rejected, and why.
    fn all_rejected(&self, place: impl std::fmt::Display) -> GuideError {
        GuideError::Nothing(format!(
            "nothing was changed, as no candidate for {place} held up ({}); \
             name the function and say exactly what it should do, or use a larger model",
            self.resources.trials.rejection_summary()
        ))
    }
}
