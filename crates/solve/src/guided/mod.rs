//! Guided mode: the program decides what is asked and where, the model fills a small blank, and
//! the parser, the checks and the tests decide what is offered.
//!
//! Invariant: an [`Offer`] has been verified, and says what that did not cover.

mod addition;
mod answer;
mod asking;
mod change;
mod exact;
mod files;
mod fit;
pub(crate) mod insertion;
mod intent;
mod names;
mod new_file;
mod new_tests;
mod outdated;
mod places;
mod remarks;
mod rename;
mod request;
mod rewrite;
mod spread;
mod stub;
mod trials;
mod values;

pub use asking::after_examples;
pub use change::Extent;
pub use intent::Intent;
pub use places::{Place, language_name};
pub use request::{Earlier, Request};
pub use trials::Trials;

use kinglet_index::{Map, MapError};
use kinglet_model::{Cancel, Model, ModelError};
use kinglet_workspace::{ChangeSet, Workspace, WorkspaceError};
use std::time::{Duration, Instant};

use crate::verify::Verdict;
use files::Files;

#[derive(Debug, thiserror::Error)]
pub enum GuideError {
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    #[error(transparent)]
    Map(#[from] MapError),
    #[error(transparent)]
    Model(#[from] ModelError),
    /// Why there is nothing to offer, or what was tried.
    #[error("{0}")]
    Nothing(String),
}

type Guided<T> = Result<T, GuideError>;

fn nothing<T>(why: impl Into<String>) -> Guided<T> {
    Err(GuideError::Nothing(why.into()))
}

#[derive(Debug)]
pub struct Offer {
    pub changes: ChangeSet,
    pub verdict: Verdict,
    /// What the request may mean, and the change does not do.
    pub caveats: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    /// Holds until the next step.
    Doing(String),
    Decided(String),
}

pub struct Means<'g, 'w> {
    pub map: &'g Map,
    pub model: &'g mut dyn Model,
    pub trials: Trials<'g, 'w>,
    /// Whether a text must be kept from the model.
    pub is_secret: fn(&str) -> bool,
    /// No round of sampling begins that would mostly come after this.
    pub time: Duration,
    pub cancel: &'g Cancel,
    pub on_step: &'g dyn Fn(Step),
}

pub struct Guide<'g, 'w> {
    means: Means<'g, 'w>,
    request: Request,
    files: Files<'w>,
    started: Instant,
}

impl<'g, 'w> Guide<'g, 'w> {
    pub fn new(workspace: &'w Workspace, means: Means<'g, 'w>, request: Request) -> Self {
        Self { means, request, files: Files::new(workspace), started: Instant::now() }
    }

    /// For an intent that changes the project. `places` are the likeliest, best first.
    pub fn work(&mut self, intent: &Intent, places: &[Place]) -> Guided<Offer> {
        self.started = Instant::now();
        match (intent, places.first()) {
            (Intent::Rename { old, new }, _) => self.rename(old, new, places),
            (Intent::Delete(symbol), _) => self.delete(symbol),
            (Intent::NewFile(path), _) => self.new_file(path),
            (_, None) => nothing("nothing in the project matches those words; name the file or the function"),
            (Intent::Constant { name, value }, _) => self.extract_constant(name, value, places),
            (Intent::Tests(file), _) => self.new_tests(file.as_ref(), places),
            (_, Some(place)) if place.is_stub_for(&self.request) => self.fill_stub(place),
            (Intent::Definition(name), _) => self.add_definition(name.as_deref(), places),
            (Intent::Addition, Some(place)) if place.is_route() => self.add_definition(None, places),
            _ => self.change(places, Extent::Any),
        }
    }

    fn doing(&self, what: impl Into<String>) {
        (self.means.on_step)(Step::Doing(what.into()));
    }

    fn decided(&self, what: impl Into<String>) {
        (self.means.on_step)(Step::Decided(what.into()));
    }

    /// Calls `round`, with its number from 0, until it finds something or there is no time for another.
    fn rounds<T>(
        &mut self,
        most: u32,
        mut round: impl FnMut(&mut Self, u32) -> Guided<Option<T>>,
    ) -> Guided<Option<T>> {
        for number in 0..most {
            let began = Instant::now();
            let found = round(self, number)?;
            if found.is_some() || self.started.elapsed() + began.elapsed() / 2 > self.means.time {
                return Ok(found);
            }
        }
        Ok(None)
    }

    fn gave_up<T>(&self, place: impl std::fmt::Display) -> Guided<T> {
        nothing(format!(
            "nothing was changed, as no candidate for {place} held up ({}); \
             name the function and say exactly what it should do, or use a larger model",
            self.means.trials.rejections()
        ))
    }
}
