//! Presents the routes as a single [`Model`], for the small requests of repair and guided mode.

use kinglet_base::{Cancel, Error, Result, estimate_tokens};
use kinglet_model::routing::{Purpose, Route};
use kinglet_model::{
    ChatEvent, ChatRequest, Host, Model, ModelError, ModelInfo, Reply, Sample, Sampling, Scorer, estimate_prompt,
    sample_by_chat,
};

use super::Models;
use super::send::{ModelCall, SendError};
use crate::env::Env;

/// A [`Model`] whose requests go through [`Models::send`], for code that knows nothing of routes.
pub struct SideModel<'s, 'a> {
    env: &'s Env<'a>,
    models: &'s mut Models,
    purpose: Purpose,
    /// The route that is used for scoring, and that `info` describes.
    index: usize,
    /// Holds default values until the model has loaded.
    info: ModelInfo,
    load_failure: Option<ModelError>,
}

impl<'s, 'a> SideModel<'s, 'a> {
    /// Opens the first route for `purpose` that can be reached.
    pub fn open(env: &'s Env<'a>, models: &'s mut Models, purpose: Purpose) -> Result<Self> {
        let mut failure = Error::not_achieved("no model may be asked");
        for index in purpose.order(models.routes(env)?) {
            match models.open(env, index, &env.user.cancel).map(|model| model.info().clone()) {
                Ok(info) => return Ok(Self { env, models, purpose, index, info, load_failure: None }),
                Err(error) => failure = error.into(),
            }
        }
        Err(failure)
    }

    /// Does as [`Self::open`], but a local model loads in the background until it is first used.
    pub fn open_soon(env: &'s Env<'a>, models: &'s mut Models, purpose: Purpose) -> Result<Self> {
        let has_one_local_route = matches!(models.routes(env)?, [Route { host: Host::Local, .. }]);
        if !has_one_local_route || !models.open.is_empty() {
            return Self::open(env, models, purpose);
        }
        let index = 0;
        models.loading = Some((index, models.start_loading(env, index)?));
        Ok(Self { env, models, purpose, index, info: ModelInfo::default(), load_failure: None })
    }

    /// Whether it runs in the embedded engine.
    pub fn is_local(&self) -> bool {
        self.models.is_local(self.index)
    }

    /// Returns the time that `work` may take with this model, without waiting for it to load.
    pub fn time_limit(&self, work: super::TimedWork) -> std::time::Duration {
        self.models.time_limit(self.env, self.index, work)
    }

    fn finish_loading(&mut self) -> Result<(), ModelError> {
        if self.models.loading.as_ref().is_some_and(|(index, _)| *index == self.index) {
            match self.models.open(self.env, self.index, &self.env.user.cancel) {
                Ok(model) => self.info = model.info().clone(),
                Err(error) => self.load_failure = Some(error),
            }
        }
        self.load_failure.clone().map_or(Ok(()), Err)
    }
}

impl Model for SideModel<'_, '_> {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn chat(
        &mut self,
        request: &ChatRequest,
        cancel: &Cancel,
        on_event: &mut dyn FnMut(ChatEvent),
    ) -> Result<Reply, ModelError> {
        self.finish_loading()?;
        let tokens = estimate_prompt(&request.messages) + estimate_tokens(&request.prefill);
        let build = |_| (request.clone(), tokens);
        let call = ModelCall { purpose: self.purpose, build: &build, key_files: &[], unmasked: "", cancel };
        match self.models.send(self.env, &call, on_event) {
            Ok(sent) => Ok(sent.reply),
            Err(_) if cancel.is_cancelled() => Err(ModelError::Cancelled),
            Err(SendError::Overflow { tokens, window }) => Err(ModelError::Overflow { tokens, window }),
            Err(other) => Err(ModelError::Unavailable(Error::from(other).message)),
        }
    }

    fn sample(&mut self, sampling: &Sampling, cancel: &Cancel) -> Result<Vec<Sample>, ModelError> {
        self.finish_loading()?;
        if !self.is_local() {
            return sample_by_chat(self, sampling, cancel);
        }
        self.models.open(self.env, self.index, cancel)?.sample(sampling, cancel)
    }

    fn scorer(&mut self) -> Option<&mut dyn Scorer> {
        self.finish_loading().ok()?;
        self.models.open.get_mut(&self.index)?.scorer()
    }
}
