//! What a request is served with: the model, the tests, a time limit and a way to tell the user what is going on.

use kinglet_base::Cancel;
use kinglet_model::{ChatRequest, Model, Reply};
use std::time::Duration;

use crate::error::RequestResult;
use crate::prompting::{Blank, fill_blank};
use crate::search::Deadline;
use crate::trials::Trials;

/// A report of progress, for the user to see.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum GuideProgress {
    /// The current activity, which the next report replaces.
    Doing(String),
    /// A decision that has been made, such as the place to change.
    Decided(String),
}

/// The resources that a [`super::Guide`] borrows from its caller.
pub struct GuideResources<'g, 'w> {
    /// The model that writes the candidates and the answers.
    pub model: &'g mut dyn Model,
    /// Runs the project's checks and tests.
    pub trials: Trials<'g, 'w>,
    /// Tells whether a text must be kept from the model.
    pub is_secret: fn(&str) -> bool,
    /// How long the model may work on one step of a request.
    pub time: Duration,
    /// Stops the model and the tests when the user interrupts.
    pub cancel: &'g Cancel,
    /// Receives each report of progress.
    pub on_step: &'g dyn Fn(GuideProgress),
}

/// The caller's resources, with the time that is left.
pub struct Tools<'g, 'w> {
    pub resources: GuideResources<'g, 'w>,
    pub deadline: Deadline,
}

impl<'g, 'w> Tools<'g, 'w> {
    pub fn new(resources: GuideResources<'g, 'w>) -> Self {
        Self { deadline: Deadline::new(resources.cancel, resources.time), resources }
    }

    /// Gives the next step the full time.
    pub fn restart_clock(&mut self) {
        self.deadline = Deadline::new(self.resources.cancel, self.resources.time);
    }

    pub fn trials(&mut self) -> &mut Trials<'g, 'w> {
        &mut self.resources.trials
    }

    pub fn doing(&self, what: impl Into<String>) {
        (self.resources.on_step)(GuideProgress::Doing(what.into()));
    }

    pub fn decided(&self, what: impl Into<String>) {
        (self.resources.on_step)(GuideProgress::Decided(what.into()));
    }

    pub fn is_secret(&self, code: &str) -> bool {
        (self.resources.is_secret)(code)
    }

    /// Sends `request` and waits for the whole reply, without showing it to the user.
    pub fn ask(&mut self, request: &ChatRequest) -> RequestResult<Reply> {
        Ok(self.resources.model.chat(request, &self.deadline.cancel, &mut |_| {})?)
    }

    /// Returns up to `count` completions of `blank`, likeliest first.
    pub fn fill(&mut self, blank: &Blank, count: usize, round: u32) -> RequestResult<Vec<String>> {
        let filled = fill_blank(self.resources.model, blank, count, round, &self.deadline.cancel)?;
        tracing::debug!(task = blank.task, context = blank.context, ?filled, "filled a blank");
        Ok(filled)
    }
}
