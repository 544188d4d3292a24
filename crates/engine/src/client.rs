//! The parent's side of the engine: a [`Model`] that forwards to the child, and starts another
//! when the last one was unloaded or died.

use kinglet_model::{
    Branch, Cancel, ChatEvent, ChatRequest, Embedder, Fork, Loading, Model, ModelError, ModelInfo, Passage, Reply,
    Sample, Sampling, ScoredToken, Scorer,
};
use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStderr, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::store::Launcher;
use crate::wire::{self, Load, Request, Response};

const CANCEL_POLL: Duration = Duration::from_millis(20);

pub struct Engine {
    launcher: Launcher,
    load: Load,
    info: ModelInfo,
    worker: Option<Worker>,
}

impl Engine {
    pub fn start(launcher: Launcher, load: Load) -> Result<Loading, ModelError> {
        let worker = Worker::start(&launcher, &load)?;
        Ok(Box::new(move |cancel| {
            let (worker, info) = worker.loaded(&load, cancel)?;
            Ok(Box::new(Self { launcher, load, info, worker: Some(worker) }))
        }))
    }

    /// Its child starts with the first request.
    pub fn idle(launcher: Launcher, load: Load) -> Self {
        Self { launcher, load, info: ModelInfo::default(), worker: None }
    }

    fn call(
        &mut self,
        request: &Request,
        cancel: &Cancel,
        on_event: &mut dyn FnMut(ChatEvent),
    ) -> Result<Response, ModelError> {
        if let Some(mut worker) = self.worker.take()
            && worker.is_alive()
        {
            match worker.call(request, cancel, on_event) {
                Some(result) => {
                    self.worker = Some(worker);
                    return result;
                }
                // It went idle and unloaded just as the request was sent.
                None if worker.child.wait().is_ok_and(|status| status.success()) => {}
                None => return Err(ModelError::crashed(worker.cause_of_death())),
            }
        }
        self.load.free_memory = (self.launcher.free_memory)();
        let (mut worker, info) = Worker::start(&self.launcher, &self.load)?.loaded(&self.load, cancel)?;
        self.info = info;
        match worker.call(request, cancel, on_event) {
            Some(result) => {
                self.worker = Some(worker);
                result
            }
            None => Err(ModelError::crashed(worker.cause_of_death())),
        }
    }
}

fn out_of_turn() -> ModelError {
    ModelError::crashed("it answered out of turn")
}

impl Model for Engine {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn chat(
        &mut self,
        request: &ChatRequest,
        cancel: &Cancel,
        on_event: &mut dyn FnMut(ChatEvent),
    ) -> Result<Reply, ModelError> {
        match self.call(&Request::Chat(request.clone()), cancel, on_event)? {
            Response::Replied(reply) => Ok(reply),
            _ => Err(out_of_turn()),
        }
    }

    fn scorer(&mut self) -> Option<&mut dyn Scorer> {
        Some(self)
    }

    fn count(&mut self, request: &ChatRequest, cancel: &Cancel) -> Option<usize> {
        match self.call(&Request::Count(request.clone()), cancel, &mut |_| {}) {
            Ok(Response::Counted(tokens)) => Some(tokens),
            _ => None,
        }
    }

    fn unload(&mut self, _: &Cancel) -> Result<(), ModelError> {
        self.worker = None;
        Ok(())
    }
}

impl Embedder for Engine {
    fn embed(&mut self, texts: &[String], cancel: &Cancel) -> Result<Vec<Vec<f32>>, ModelError> {
        match self.call(&Request::Embed(texts.to_vec()), cancel, &mut |_| {})? {
            Response::Embedded(vectors) => Ok(vectors),
            _ => Err(out_of_turn()),
        }
    }
}

impl Scorer for Engine {
    fn sample(&mut self, sampling: &Sampling, cancel: &Cancel) -> Result<Vec<Sample>, ModelError> {
        match self.call(&Request::Sample(sampling.clone()), cancel, &mut |_| {})? {
            Response::Sampled(samples) => Ok(samples),
            _ => Err(out_of_turn()),
        }
    }

    fn score(&mut self, passage: &Passage, cancel: &Cancel) -> Result<Vec<ScoredToken>, ModelError> {
        match self.call(&Request::Score(passage.clone()), cancel, &mut |_| {})? {
            Response::Scored(tokens) => Ok(tokens),
            _ => Err(out_of_turn()),
        }
    }

    fn branch(
        &mut self,
        passage: &Passage,
        forks: &[Fork],
        cancel: &Cancel,
    ) -> Result<Vec<Option<Branch>>, ModelError> {
        match self.call(&Request::Branch(passage.clone(), forks.to_vec()), cancel, &mut |_| {})? {
            Response::Branched(branches) => Ok(branches),
            _ => Err(out_of_turn()),
        }
    }
}

struct Worker {
    child: Child,
    input: ChildStdin,
    responses: Receiver<Response>,
    log: Option<JoinHandle<Option<String>>>,
    /// Cancelled requests whose closing response is still to come. Not waiting for it is what
    /// makes cancelling immediate.
    abandoned: usize,
}

impl Worker {
    fn start(launcher: &Launcher, load: &Load) -> Result<Self, ModelError> {
        crate::instructions::require()?;
        let mut command = Command::new(&launcher.program);
        command.arg(crate::WORKER_ARGUMENT);
        // Every token sweeps all the weights, so with small pages much of the time goes on finding them.
        if std::env::var_os("GLIBC_TUNABLES").is_none() {
            command.env("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1");
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        (launcher.detach)(&mut command);
        let mut child = command.spawn().map_err(ModelError::io(&launcher.program))?;
        let (Some(input), Some(output), Some(errors)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(ModelError::crashed("its pipes could not be opened"));
        };
        let (sender, responses) = mpsc::channel();
        thread::spawn(move || {
            // GPU back ends may print to stdout; such lines are not responses.
            let lines = BufReader::new(output).split(b'\n').map_while(Result::ok);
            lines.filter_map(|line| serde_json::from_slice(&line).ok()).try_for_each(|r| sender.send(r).ok())
        });
        let log = Some(thread::spawn(move || first_complaint(errors)));
        let mut worker = Self { child, input, responses, log, abandoned: 0 };
        // A child that is gone shows as that when it is waited for.
        let _ = wire::send(&mut worker.input, load);
        Ok(worker)
    }

    fn loaded(mut self, load: &Load, cancel: &Cancel) -> Result<(Self, ModelInfo), ModelError> {
        match self.response(cancel, &mut |_| {}) {
            Some(Ok(Response::Loaded(info))) => Ok((self, info)),
            Some(Ok(_)) => Err(out_of_turn()),
            Some(Err(ModelError::Corrupt { path, cause })) => {
                Err(ModelError::Corrupt { path, cause: self.complaint().unwrap_or(cause) })
            }
            Some(Err(error)) => Err(error),
            None => {
                Err(ModelError::crashed(format!("{}, while loading {}", self.cause_of_death(), load.path.display())))
            }
        }
    }

    fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// `None` when the child is gone.
    fn call(
        &mut self,
        request: &Request,
        cancel: &Cancel,
        on_event: &mut dyn FnMut(ChatEvent),
    ) -> Option<Result<Response, ModelError>> {
        wire::send(&mut self.input, request).ok()?;
        self.response(cancel, on_event)
    }

    fn response(
        &mut self,
        cancel: &Cancel,
        on_event: &mut dyn FnMut(ChatEvent),
    ) -> Option<Result<Response, ModelError>> {
        loop {
            if cancel.is_cancelled() {
                self.abandoned += 1;
                // A child that is gone has nothing to cancel.
                let _ = wire::send(&mut self.input, &Request::Cancel);
                return Some(Err(ModelError::Cancelled));
            }
            match self.responses.recv_timeout(CANCEL_POLL) {
                Ok(Response::Event(event)) if self.abandoned == 0 => on_event(event),
                Ok(Response::Event(_)) | Err(RecvTimeoutError::Timeout) => {}
                Ok(_) if self.abandoned > 0 => self.abandoned -= 1,
                Ok(Response::Failed(error)) => return Some(Err(error)),
                Ok(response) => return Some(Ok(response)),
                Err(RecvTimeoutError::Disconnected) => return None,
            }
        }
    }

    /// Ends the child and returns what it complained of.
    fn complaint(&mut self) -> Option<String> {
        let _ = self.child.kill();
        self.log.take()?.join().ok()?
    }

    fn cause_of_death(&mut self) -> String {
        let status = self.child.wait().map_or_else(|error| error.to_string(), |s| s.to_string());
        match self.complaint() {
            Some(complaint) => format!("{status}: {complaint}"),
            None => status,
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The child logs errors only. The first names the cause; the rest report it up the stack.
fn first_complaint(log: ChildStderr) -> Option<String> {
    let mut lines = BufReader::new(log)
        .split(b'\n')
        .map_while(Result::ok)
        .map(|line| String::from_utf8_lossy(&line).trim().to_owned());
    let first = lines.find(|line| !line.is_empty());
    lines.for_each(drop);
    first
}
