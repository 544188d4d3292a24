//! The routes as one model, for the small requests of repair and guided mode.

use kinglet_model::routing::{Purpose, Route};
use kinglet_model::{
    Cancel, ChatEvent, ChatRequest, Host, Model, ModelError, ModelInfo, Reply, Scorer, estimate_prompt, estimate_tokens,
};

use super::{Call, Providers, Unsent};
use crate::session::Session;
use crate::stop::Stop;

pub struct SideModel<'s, 'a> {
    session: &'s Session<'a>,
    providers: &'s mut Providers,
    purpose: Purpose,
    index: usize,
    /// Known once the model is open.
    info: ModelInfo,
    failure: Option<ModelError>,
}

impl<'s, 'a> SideModel<'s, 'a> {
    pub fn open(session: &'s Session<'a>, providers: &'s mut Providers, purpose: Purpose) -> Result<Self, Stop> {
        let mut failure = Stop::not_achieved("no model may be asked");
        for index in purpose.order(providers.routes(session)?) {
            match providers.open(session, index, &session.user.cancel).map(|model| model.info().clone()) {
                Ok(info) => return Ok(Self { session, providers, purpose, index, info, failure: None }),
                Err(error) => failure = error.into(),
            }
        }
        Err(failure)
    }

    /// The same, but a local model loads in the background until it is first used.
    pub fn open_soon(session: &'s Session<'a>, providers: &'s mut Providers, purpose: Purpose) -> Result<Self, Stop> {
        providers.routes(session)?;
        match &providers.routes[..] {
            [Route { host: Host::Local, .. }] if providers.open.is_empty() => {
                providers.loading = Some((0, providers.load(session, 0)?));
                Ok(Self { session, providers, purpose, index: 0, info: ModelInfo::default(), failure: None })
            }
            _ => Self::open(session, providers, purpose),
        }
    }

    pub fn is_local(&self) -> bool {
        self.providers.routes[self.index].host == Host::Local
    }

    fn wait_for_it(&mut self) -> Result<(), ModelError> {
        if self.providers.loading.as_ref().is_some_and(|(index, _)| *index == self.index) {
            match self.providers.open(self.session, self.index, &self.session.user.cancel) {
                Ok(model) => self.info = model.info().clone(),
                Err(error) => self.failure = Some(error),
            }
        }
        self.failure.clone().map_or(Ok(()), Err)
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
        self.wait_for_it()?;
        let tokens = estimate_prompt(&request.messages) + estimate_tokens(&request.prefill);
        let call =
            Call { purpose: self.purpose, build: &|_| (request.clone(), tokens), key_files: &[], unmasked: "", cancel };
        match self.providers.send(self.session, &call, on_event) {
            Ok(sent) => Ok(sent.reply),
            Err(_) if cancel.is_cancelled() => Err(ModelError::Cancelled),
            Err(Unsent::Overflow { tokens, window }) => Err(ModelError::Overflow { tokens, window }),
            Err(other) => Err(ModelError::Unavailable(Stop::from(other).message)),
        }
    }

    fn scorer(&mut self) -> Option<&mut dyn Scorer> {
        self.wait_for_it().ok()?;
        self.providers.open.get_mut(&self.index)?.scorer()
    }
}
