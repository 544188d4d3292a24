//! The parent's side of the engine: a [`Model`] that forwards each request to the worker process, and starts another
//! worker when the last one was unloaded or died.

mod process;

use kinglet_base::Cancel;
use kinglet_model::{
    Branch, ChatEvent, ChatRequest, Embedder, Fork, Loading, Model, ModelError, ModelInfo, Reply, Sample, Sampling,
    ScoredToken, Scorer, ScoringInput, sample_by_chat,
};

use crate::launcher::WorkerLauncher;
use crate::wire::{WorkerRequest, WorkerResponse, WorkerSettings};
use process::{WorkerProcess, unexpected_response};

/// A model that runs in a worker process.
pub struct EngineClient {
    launcher: WorkerLauncher,
    settings: WorkerSettings,
    info: ModelInfo,
    worker: Option<WorkerProcess>,
}

impl EngineClient {
    /// Starts a worker now, and returns a function that waits until it has loaded the model.
    pub fn start(launcher: WorkerLauncher, settings: WorkerSettings) -> Result<Loading, ModelError> {
        let mut worker = WorkerProcess::start(&launcher, &settings)?;
        Ok(Box::new(move |cancel| {
            let info = worker.wait_until_loaded(&settings, cancel)?;
            Ok(Box::new(Self { launcher, settings, info, worker: Some(worker) }))
        }))
    }

    /// Makes a client whose worker starts with the first request.
    pub fn lazy(launcher: WorkerLauncher, settings: WorkerSettings) -> Self {
        Self { launcher, settings, info: ModelInfo::default(), worker: None }
    }

    /// Sends a request that has no events, and waits for its response.
    fn call(&mut self, request: &WorkerRequest, cancel: &Cancel) -> Result<WorkerResponse, ModelError> {
        self.call_with_events(request, cancel, &mut |_| {})
    }

    /// Sends a request to the running worker, or to a new one if none runs, and waits for its response.
    fn call_with_events(
        &mut self,
        request: &WorkerRequest,
        cancel: &Cancel,
        on_event: &mut dyn FnMut(ChatEvent),
    ) -> Result<WorkerResponse, ModelError> {
        if let Some(mut worker) = self.worker.take()
            && worker.is_alive()
        {
            if let Some(result) = worker.call(request, cancel, on_event) {
                self.worker = Some(worker);
                return result;
            }
            // A clean exit means that it went idle and unloaded just as the request was sent.
            if !worker.exited_cleanly() {
                return Err(ModelError::crashed(worker.exit_reason()));
            }
        }
        let mut worker = self.start_worker(cancel)?;
        let Some(result) = worker.call(request, cancel, on_event) else {
            return Err(ModelError::crashed(worker.exit_reason()));
        };
        self.worker = Some(worker);
        result
    }

    /// Loads the model in a new worker, sized for the memory that is free now.
    fn start_worker(&mut self, cancel: &Cancel) -> Result<WorkerProcess, ModelError> {
        self.settings.free_memory = (self.launcher.free_memory)();
        let mut worker = WorkerProcess::start(&self.launcher, &self.settings)?;
        self.info = worker.wait_until_loaded(&self.settings, cancel)?;
        Ok(worker)
    }
}

impl Model for EngineClient {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn chat(
        &mut self,
        request: &ChatRequest,
        cancel: &Cancel,
        on_event: &mut dyn FnMut(ChatEvent),
    ) -> Result<Reply, ModelError> {
        match self.call_with_events(&WorkerRequest::Chat(request.clone()), cancel, on_event)? {
            WorkerResponse::Replied(reply) => Ok(reply),
            _ => Err(unexpected_response()),
        }
    }

    fn sample(&mut self, sampling: &Sampling, cancel: &Cancel) -> Result<Vec<Sample>, ModelError> {
        if !self.info.can_branch {
            return sample_by_chat(self, sampling, cancel);
        }
        match self.call(&WorkerRequest::Sample(sampling.clone()), cancel)? {
            WorkerResponse::Sampled(samples) => Ok(samples),
            _ => Err(unexpected_response()),
        }
    }

    fn scorer(&mut self) -> Option<&mut dyn Scorer> {
        Some(self)
    }

    fn count(&mut self, request: &ChatRequest, cancel: &Cancel) -> Option<usize> {
        match self.call(&WorkerRequest::Count(request.clone()), cancel) {
            Ok(WorkerResponse::Counted(tokens)) => Some(tokens),
            _ => None,
        }
    }

    fn unload(&mut self, _: &Cancel) -> Result<(), ModelError> {
        self.worker = None;
        Ok(())
    }
}

impl Embedder for EngineClient {
    fn embed(&mut self, texts: &[String], cancel: &Cancel) -> Result<Vec<Vec<f32>>, ModelError> {
        match self.call(&WorkerRequest::Embed(texts.to_vec()), cancel)? {
            WorkerResponse::Embedded(vectors) => Ok(vectors),
            _ => Err(unexpected_response()),
        }
    }
}

impl Scorer for EngineClient {
    fn score(&mut self, passage: &ScoringInput, cancel: &Cancel) -> Result<Vec<ScoredToken>, ModelError> {
        match self.call(&WorkerRequest::Score(passage.clone()), cancel)? {
            WorkerResponse::Scored(tokens) => Ok(tokens),
            _ => Err(unexpected_response()),
        }
    }

    fn branch(
        &mut self,
        passage: &ScoringInput,
        forks: &[Fork],
        cancel: &Cancel,
    ) -> Result<Vec<Option<Branch>>, ModelError> {
        match self.call(&WorkerRequest::Branch(passage.clone(), forks.to_vec()), cancel)? {
            WorkerResponse::Branched(branches) => Ok(branches),
            _ => Err(unexpected_response()),
        }
    }
}
