//! Sends requests in parallel to models other than the conversation's.
//!
//! Each request to a server runs on its own thread, and goes through [`Models::send`] like any other. Only the calling
//! thread uses the front end, so the others send it their warnings and questions over a channel.

use kinglet_base::wording::list;
use kinglet_base::{Cancel, Error, Result};
use kinglet_model::routing::Purpose;
use kinglet_model::{
    ChatEvent, ChatRequest, Host, Message, Model, ModelError, ModelInfo, Reply, Scorer, estimate_request,
};
use kinglet_protocol::{Answer, Ask, Event, Frontend};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};

use super::Models;
use super::send::ModelCall;
use super::side::SideModel;
use crate::env::{Env, PortableEnv};
use crate::profiles::Worker;
use crate::user::User;

/// Each worker's seed is this much higher than that of the one before.
const SEED_STRIDE: u32 = 1000;

/// Does `work` with the same project, settings and user, but with the worker's model set.
///
/// `work` must create its own [`Models`]. The conversation's would see the changed settings and discard its routes.
pub fn with_worker<T>(env: &Env, worker: &Worker, work: impl FnOnce(&Env) -> Result<T>) -> Result<T> {
    env.portable().with_model(&worker.host, &worker.model, env.user.afresh(&env.user.cancel), env.store, work)
}

/// A message from a request's thread to the calling thread.
enum WorkerMessage {
    Warning(String),
    Question(Ask, SyncSender<Answer>),
    Ended(usize, Result<Reply>),
}

/// The front end of a request's thread. It passes on warnings and questions, and drops all else.
struct ChannelFrontend(Sender<WorkerMessage>);

impl ChannelFrontend {
    fn send(&self, message: WorkerMessage) {
        // The calling thread stops listening only once it has every reply, so a failed send loses nothing.
        let _ = self.0.send(message);
    }
}

impl Frontend for ChannelFrontend {
    fn show(&self, event: Event) {
        if let Event::Warning(text) = event {
            self.send(WorkerMessage::Warning(text));
        }
    }

    fn ask(&self, ask: Ask, _: &Cancel) -> Answer {
        let (sender, answer) = mpsc::sync_channel(1);
        self.send(WorkerMessage::Question(ask, sender));
        answer.recv().unwrap_or(Answer::Nobody)
    }
}

/// One request for several models.
pub struct ParallelRequest<'a> {
    /// The models to ask.
    pub workers: &'a [Worker],
    /// What each is asked, with a seed of its own.
    pub request: &'a ChatRequest,
    /// The files in it that may hold secrets.
    pub key_files: &'a [String],
    /// Stops all of the requests.
    pub cancel: &'a Cancel,
}

impl ParallelRequest<'_> {
    /// Returns the replies in the workers' order. Servers are asked in parallel, and local models one after another.
    ///
    /// `own` is the conversation's [`Models`]. Its embedded model is reused for a worker with the same model, and is
    /// closed to free memory for a different local one.
    pub fn replies(&self, env: &Env, own: &mut Models) -> Vec<Result<Reply>> {
        let portable = &env.portable();
        let (sender, messages) = mpsc::channel();
        let mut replies: Vec<_> = self.workers.iter().map(|_| None).collect();
        let (local, on_servers): (Vec<usize>, Vec<usize>) =
            (0..self.workers.len()).partition(|&index| self.workers[index].host == Host::Local);
        std::thread::scope(|scope| {
            for index in on_servers {
                let frontend = ChannelFrontend(sender.clone());
                scope.spawn(move || self.ask_server(index, portable, &frontend));
            }
            drop(sender);
            for index in local {
                replies[index] = Some(self.ask_local(index, env, own));
            }
            self.wait_for_servers(&env.user, &messages, &mut replies);
        });
        replies.into_iter().map(|reply| reply.unwrap_or_else(|| Err(Error::interrupted()))).collect()
    }

    fn ask_server(&self, index: usize, portable: &PortableEnv, frontend: &ChannelFrontend) {
        let Worker { host, model, .. } = &self.workers[index];
        let user = User::new(frontend, self.cancel);
        let reply = portable.with_model(host, model, user, None, |env| self.send(index, env, &mut Models::default()));
        frontend.send(WorkerMessage::Ended(index, reply));
    }

    fn ask_local(&self, index: usize, env: &Env, own: &mut Models) -> Result<Reply> {
        let Worker { host, model, .. } = &self.workers[index];
        if matches!(own.routes(env), Ok([only]) if only.host == Host::Local && only.model == *model) {
            return self.send(index, env, own);
        }
        own.close_local_models();
        let user = env.user.afresh(self.cancel);
        env.portable().with_model(host, model, user, env.store, |env| self.send(index, env, &mut Models::default()))
    }

    fn send(&self, index: usize, env: &Env, models: &mut Models) -> Result<Reply> {
        let seed = self.request.seed.wrapping_add(index as u32 * SEED_STRIDE);
        let request = ChatRequest { seed, ..self.request.clone() };
        let build = |_| (request.clone(), estimate_request(&request));
        let call = ModelCall {
            purpose: Purpose::Fast,
            build: &build,
            key_files: self.key_files,
            unmasked: "",
            cancel: self.cancel,
        };
        Ok(models.send(env, &call, &mut |_| {})?.reply)
    }

    /// Fills in the missing replies, and meanwhile puts the threads' warnings and questions to the user.
    fn wait_for_servers(&self, user: &User, messages: &Receiver<WorkerMessage>, replies: &mut [Option<Result<Reply>>]) {
        while replies.iter().any(Option::is_none) {
            let awaited = self.workers.iter().zip(replies.iter()).filter(|(_, reply)| reply.is_none());
            user.waiting(format!("Waiting for {}", list(awaited.map(|(worker, _)| &worker.model))));
            match messages.recv() {
                Ok(WorkerMessage::Warning(text)) => user.warn(text),
                Ok(WorkerMessage::Question(ask, answer)) => {
                    // A request's only questions are for consent to send data off this machine, which a remote user may
                    // not give.
                    let _ = answer.send(user.ask_in_person(ask));
                }
                Ok(WorkerMessage::Ended(index, reply)) => replies[index] = Some(reply),
                Err(_) => return,
            }
        }
    }
}

/// Presents a profile's workers as a single [`Model`].
///
/// A request goes to all workers in parallel. One reply is returned, and the rest are kept to answer later requests
/// with the same messages.
pub struct WorkerPool<'s, 'a> {
    env: &'s Env<'a>,
    workers: Vec<Worker>,
    /// This model only scores.
    local: Option<SideModel<'s, 'a>>,
    info: ModelInfo,
    /// The replies that have not been handed out, each with its question.
    spare: Vec<(Vec<Message>, Reply)>,
}

impl<'s, 'a> WorkerPool<'s, 'a> {
    /// Makes a pool in which `workers` write, and `local`, if there is one, scores.
    pub fn new(env: &'s Env<'a>, workers: Vec<Worker>, local: Option<SideModel<'s, 'a>>) -> Self {
        Self { env, workers, local, info: ModelInfo::default(), spare: Vec::new() }
    }

    fn take_spare(&mut self, request: &ChatRequest) -> Option<Reply> {
        let index = self.spare.iter().position(|(question, _)| *question == request.messages)?;
        let (_, reply) = self.spare.remove(index);
        Some(reply)
    }

    /// Gets a spare reply from each worker, and goes on without those that fail.
    fn ask_all(&mut self, request: &ChatRequest, cancel: &Cancel) -> Result<(), ModelError> {
        let parallel = ParallelRequest { workers: &self.workers, request, key_files: &[], cancel };
        let replies = parallel.replies(self.env, &mut Models::default());
        ModelError::check(cancel)?;
        for (worker, reply) in std::mem::take(&mut self.workers).into_iter().zip(replies) {
            match reply {
                Ok(reply) => {
                    self.spare.push((request.messages.clone(), reply));
                    self.workers.push(worker);
                }
                Err(error) => self.env.user.warn(format!("going on without {}: {}", worker.model, error.message)),
            }
        }
        Ok(())
    }
}

impl Model for WorkerPool<'_, '_> {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn chat(
        &mut self,
        request: &ChatRequest,
        cancel: &Cancel,
        _: &mut dyn FnMut(ChatEvent),
    ) -> Result<Reply, ModelError> {
        if let Some(reply) = self.take_spare(request) {
            return Ok(reply);
        }
        self.ask_all(request, cancel)?;
        self.take_spare(request)
            .ok_or_else(|| ModelError::Unavailable("none of the profile's models answers".to_owned()))
    }

    fn scorer(&mut self) -> Option<&mut dyn Scorer> {
        let local = self.local.as_mut()?;
        // The local model's `info` is known only once it has loaded, and `scorer` waits for that.
        local.scorer()?;
        self.info.can_branch = local.info().can_branch;
        local.scorer()
    }
}
