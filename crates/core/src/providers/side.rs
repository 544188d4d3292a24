//! The routes as one model, for the small requests of repair and guided mode.

use kinglet_model::routing::Purpose;
use kinglet_model::{
    Cancel, ChatEvent, ChatRequest, Model, ModelError, ModelInfo, Reply, Scorer, estimate_prompt, estimate_tokens,
};

use super::{Call, Providers, Unsent};
use crate::session::Session;
use crate::stop::Stop;

pub struct SideModel<'s, 'a> {
    session: &'s Session<'a>,
    providers: &'s mut Providers,
    purpose: Purpose,
    index: usize,
    info: ModelInfo,
}

impl<'s, 'a> SideModel<'s, 'a> {
    pub fn open(session: &'s Session<'a>, providers: &'s mut Providers, purpose: Purpose) -> Result<Self, Stop> {
        let mut failure = Stop::not_achieved("no model may be asked");
        for index in purpose.order(providers.routes(session)?) {
            match providers.open(session, index, &session.user.cancel).map(|model| model.info().clone()) {
                Ok(info) => return Ok(Self { session, providers, purpose, index, info }),
                Err(error) => failure = error.into(),
            }
        }
        Err(failure)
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
        let tokens = estimate_prompt(&request.messages) + estimate_tokens(&request.prefill);
        let call = Call { purpose: self.purpose, build: &|_| (request.clone(), tokens), key_files: &[], cancel };
        match self.providers.send(self.session, &call, on_event) {
            Ok(sent) => Ok(sent.reply),
            Err(_) if cancel.is_cancelled() => Err(ModelError::Cancelled),
            Err(Unsent::Overflow { tokens, window }) => Err(ModelError::Overflow { tokens, window }),
            Err(other) => Err(ModelError::Unavailable(Stop::from(other).message)),
        }
    }

    fn scorer(&mut self) -> Option<&mut dyn Scorer> {
        self.providers.open.get_mut(&self.index)?.scorer()
    }
}
