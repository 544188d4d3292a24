//! Presents the routes as a single [`Model`], for the small requests of repair and guided mode.

use kinglet_base::{Cancel, Error, Result, Usage, estimate_tokens};
use kinglet_model::routing::Purpose;
use kinglet_model::{
    Branch, ChatEvent, ChatRequest, Fork, Model, ModelError, ModelInfo, Reply, Sample, Sampling, ScoredToken, Scorer,
    ScoringInput, estimate_request, sample_by_chat,
};

use super::Models;
use super::send::{Exchange, ModelCall, SendError};
use super::stream::{self, Streamed};
use crate::env::Env;

/// A [`Model`] whose requests go through [`Models::send`], for code that knows nothing of routes.
pub struct SideModel<'s, 'a> {
    env: &'s Env<'a>,
    models: &'s mut Models,
    purpose: Purpose,
    /// The route that is used for scoring, and that `info` describes.
    index: usize,
    /// Until the model has loaded, this has only what its store can tell.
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
        models.routes(env)?;
        let Some(info) = models.info_before_loading(env) else { return Self::open(env, models, purpose) };
        let index = 0;
        models.loading = Some((index, models.start_loading(env, index)?));
        Ok(Self { env, models, purpose, index, info, load_failure: None })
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

    /// Sends `request` the way that every request goes, to the route `only` or else to any.
    fn send(
        &mut self,
        request: &ChatRequest,
        only: Option<usize>,
        cancel: &Cancel,
        exchange: &mut Exchange,
    ) -> Result<Reply, ModelError> {
        let build = |_| (request.clone(), estimate_request(request));
        let call = ModelCall { purpose: self.purpose, build: &build, key_files: &[], unmasked: "", cancel };
        match self.models.send_by(self.env, &call, only, exchange) {
            Ok(sent) => Ok(sent.reply),
            Err(_) if cancel.is_cancelled() => Err(ModelError::Cancelled),
            Err(SendError::Overflow { tokens, window }) => Err(ModelError::Overflow { tokens, window }),
            Err(other) => Err(ModelError::Unavailable(Error::from(other).message)),
        }
    }

    /// Has a server write samples, and puts back the secrets that were masked in the prompt.
    fn sample_on_server(&mut self, sampling: &Sampling, cancel: &Cancel) -> Result<Vec<Sample>, ModelError> {
        let mut samples = Vec::new();
        self.send(&sampling.request, None, cancel, &mut |model, route, request| {
            // Several samples can take several requests, and a budget has been charged for one.
            let count = if route.is_metered() { 1 } else { sampling.count };
            let written = model.sample(&Sampling { request: request.clone(), count, ..sampling.clone() }, cancel);
            Streamed::silent(written.map(|written| {
                samples = written;
                let reply_tokens = samples.iter().map(|sample| estimate_tokens(&sample.text)).sum();
                Reply { usage: Usage { reply_tokens, ..Usage::default() }, ..Reply::default() }
            }))
        })?;
        for sample in &mut samples {
            sample.text = self.env.user.masks.borrow_mut().reveal(&sample.text);
        }
        Ok(samples)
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
        let masks = &self.env.user.masks;
        self.send(request, None, cancel, &mut |model, _, request| stream::chat(model, request, masks, cancel, on_event))
    }

    fn sample(&mut self, sampling: &Sampling, cancel: &Cancel) -> Result<Vec<Sample>, ModelError> {
        self.finish_loading()?;
        if self.is_local() {
            return self.models.open(self.env, self.index, cancel)?.sample(sampling, cancel);
        }
        // A reply without a prefill may open with a thought, which only a chat takes off.
        if !self.info.can_prefill || sampling.request.prefill.is_empty() {
            return sample_by_chat(self, sampling, cancel);
        }
        self.sample_on_server(sampling, cancel)
    }

    fn scorer(&mut self) -> Option<&mut dyn Scorer> {
        self.finish_loading().ok()?;
        if self.is_local() {
            return self.models.open.get_mut(&self.index)?.scorer();
        }
        self.models.open.get_mut(&self.index)?.scorer()?;
        Some(self)
    }
}

/// Scoring on a server, which is counted, budgeted and masked like a chat.
impl Scorer for SideModel<'_, '_> {
    fn score(&mut self, passage: &ScoringInput, cancel: &Cancel) -> Result<Vec<ScoredToken>, ModelError> {
        let request = passage.as_request();
        let mut masked = request.clone();
        self.models.mask(self.env, self.index, &mut masked, "");
        // The tokens of a masked text would not be places in the real one.
        if masked.prefill != request.prefill {
            return Err(needs_embedded_engine("code that holds a secret is not scored on another machine"));
        }
        let mut scores = Err(needs_embedded_engine("this server cannot score a text"));
        self.send(&request, Some(self.index), cancel, &mut |model, _, request| {
            let passage = ScoringInput { messages: request.messages.clone(), ..passage.clone() };
            match model.scorer().map(|scorer| scorer.score(&passage, cancel)) {
                Some(result @ (Ok(_) | Err(ModelError::Unsupported { .. }))) => scores = result,
                Some(Err(error)) => return Streamed::silent(Err(error)),
                None => {}
            }
            Streamed::silent(Ok(Reply::default()))
        })?;
        scores
    }

    fn branch(&mut self, _: &ScoringInput, _: &[Fork], _: &Cancel) -> Result<Vec<Option<Branch>>, ModelError> {
        Err(needs_embedded_engine("a server cannot branch"))
    }
}

fn needs_embedded_engine(what: &str) -> ModelError {
    ModelError::unsupported(what, "use the embedded engine")
}

#[cfg(test)]
mod tests;
