//! Asks several models at once. Each server's request has a thread, and goes the same way as any other.

use kinglet_model::routing::Purpose;
use kinglet_model::{
    Cancel, ChatEvent, ChatRequest, Host, Model, ModelError, ModelInfo, Reply, Scorer, estimate_request,
};
use std::sync::mpsc::{self, Sender, SyncSender};

use super::{Call, Providers, SideModel};
use crate::automation::profiles::Worker;
use crate::session::Session;
use crate::stop::Stop;
use crate::{Answer, Ask, Event, Frontend};

/// From a request's thread to the user's.
enum Word {
    Warning(String),
    Ask(Ask, SyncSender<Answer>),
    Ended(usize, Result<Reply, Stop>),
}

struct Relay(Sender<Word>);

impl Frontend for Relay {
    fn show(&self, event: Event) {
        if let Event::Warning(text) = event {
            let _ = self.0.send(Word::Warning(text));
        }
    }

    fn ask(&self, ask: Ask, _: &Cancel) -> Answer {
        let (sender, answer) = mpsc::sync_channel(1);
        let _ = self.0.send(Word::Ask(ask, sender));
        answer.recv().unwrap_or(Answer::Nobody)
    }
}

pub struct Asked<'a> {
    pub workers: &'a [Worker],
    /// Each worker gets it with a seed of its own.
    pub request: &'a ChatRequest,
    pub key_files: &'a [String],
    pub cancel: &'a Cancel,
}

impl Asked<'_> {
    fn send(&self, index: usize, session: &Session, providers: &mut Providers) -> Result<Reply, Stop> {
        let request = ChatRequest { seed: self.request.seed.wrapping_add(index as u32 * 1000), ..self.request.clone() };
        let build = |_| (request.clone(), estimate_request(&request));
        let call = Call {
            purpose: Purpose::Fast,
            build: &build,
            key_files: self.key_files,
            unmasked: "",
            cancel: self.cancel,
        };
        Ok(providers.send(session, &call, &mut |_| {})?.reply)
    }

    /// In the workers' order. `own` is the conversation's, whose embedded model is used or makes room.
    pub fn replies(&self, session: &Session, own: &mut Providers) -> Vec<Result<Reply, Stop>> {
        let (portable, (sender, words)) = (&session.portable(), mpsc::channel());
        let mut replies = Vec::from_iter(self.workers.iter().map(|_| None));
        std::thread::scope(|scope| {
            for (index, worker) in self.workers.iter().enumerate().filter(|(_, it)| it.host != Host::Local) {
                let relay = Relay(sender.clone());
                scope.spawn(move || {
                    let ask = |session: &Session| self.send(index, session, &mut Providers::default());
                    let _ = relay.0.send(Word::Ended(index, portable.with(worker, &relay, None, self.cancel, ask)));
                });
            }
            drop(sender);
            for (index, worker) in self.workers.iter().enumerate().filter(|(_, it)| it.host == Host::Local) {
                replies[index] = Some(match own.routes(session) {
                    Ok([only]) if only.host == Host::Local && only.model == worker.model => {
                        self.send(index, session, own)
                    }
                    _ => {
                        own.open.retain(|&index, _| own.routes[index].host != Host::Local);
                        let ask = |session: &Session| self.send(index, session, &mut Providers::default());
                        portable.with(worker, session.user.frontend, session.store, self.cancel, ask)
                    }
                });
            }
            loop {
                let awaited = self.workers.iter().zip(&replies).filter(|(_, reply)| reply.is_none());
                let Some(awaited) =
                    Some(crate::wording::list(awaited.map(|it| &it.0.model))).filter(|it| !it.is_empty())
                else {
                    break;
                };
                session.user.waiting(format!("Waiting for {awaited}"));
                match words.recv() {
                    Ok(Word::Warning(text)) => session.user.warn(text),
                    Ok(Word::Ask(ask, answer)) => drop(answer.send(session.user.ask(ask))),
                    Ok(Word::Ended(index, reply)) => replies[index] = Some(reply),
                    Err(_) => break,
                }
            }
        });
        replies.into_iter().map(|reply| reply.unwrap_or_else(|| Err(Stop::interrupted()))).collect()
    }
}

/// A profile's models as one. Each writes a sample at once, and the spare ones answer the same question later.
pub struct Pool<'s, 'a> {
    session: &'s Session<'a>,
    workers: Vec<Worker>,
    /// Only scores.
    local: Option<SideModel<'s, 'a>>,
    info: ModelInfo,
    spare: Vec<(Vec<kinglet_model::Message>, Reply)>,
}

impl<'s, 'a> Pool<'s, 'a> {
    pub fn new(session: &'s Session<'a>, workers: Vec<Worker>, local: Option<SideModel<'s, 'a>>) -> Self {
        Self { session, workers, local, info: ModelInfo::default(), spare: Vec::new() }
    }
}

impl Model for Pool<'_, '_> {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn chat(
        &mut self,
        request: &ChatRequest,
        cancel: &Cancel,
        _: &mut dyn FnMut(ChatEvent),
    ) -> Result<Reply, ModelError> {
        if self.spare.iter().all(|(question, _)| *question != request.messages) {
            let asked = Asked { workers: &self.workers, request, key_files: &[], cancel };
            let replies = asked.replies(self.session, &mut Providers::default());
            ModelError::check(cancel)?;
            let mut working = Vec::new();
            for (worker, reply) in self.workers.drain(..).zip(replies) {
                match reply {
                    Ok(reply) => {
                        self.spare.push((request.messages.clone(), reply));
                        working.push(worker);
                    }
                    Err(stop) => self.session.user.warn(format!("going on without {}: {}", worker.model, stop.message)),
                }
            }
            self.workers = working;
        }
        let ready = self.spare.iter().position(|(question, _)| *question == request.messages);
        let none = || ModelError::Unavailable("none of the profile's models answers".to_owned());
        ready.map(|index| self.spare.remove(index).1).ok_or_else(none)
    }

    fn scorer(&mut self) -> Option<&mut dyn Scorer> {
        let local = self.local.as_mut()?;
        local.scorer()?;
        self.info.can_branch = local.info().can_branch;
        local.scorer()
    }
}
