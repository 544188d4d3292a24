//! One worker process, as its parent sees it: its pipes, its responses and the reason why it ended.

use kinglet_base::Cancel;
use kinglet_model::{ChatEvent, ModelError, ModelInfo};
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::instructions;
use crate::launcher::WorkerLauncher;
use crate::wire::{self, WorkerRequest, WorkerResponse, WorkerSettings};

/// A wait for a response looks this often whether it has been cancelled.
const CANCEL_POLL_INTERVAL: Duration = Duration::from_millis(20);

/// A running worker, which is killed when this is dropped.
pub struct WorkerProcess {
    child: Child,
    stdin: ChildStdin,
    responses: Receiver<WorkerResponse>,
    /// The thread that reads the worker's standard error, and returns its first line.
    log_reader: Option<JoinHandle<Option<String>>>,
    /// Counts the cancelled requests whose closing response is still to come. Not waiting for that response is what
    /// makes cancelling immediate.
    abandoned_requests: usize,
}

impl WorkerProcess {
    /// Starts a worker and tells it to load a model, without waiting for that.
    pub fn start(launcher: &WorkerLauncher, settings: &WorkerSettings) -> Result<Self, ModelError> {
        instructions::require()?;
        let mut child = launcher.spawn()?;
        let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(ModelError::crashed("its pipes could not be opened"));
        };
        let (sender, responses) = mpsc::channel();
        thread::spawn(move || forward_responses(stdout, sender));
        let log_reader = thread::spawn(move || first_logged_error(stderr));
        let mut worker = Self { child, stdin, responses, log_reader: Some(log_reader), abandoned_requests: 0 };
        // If the worker is already gone, waiting for its response will show that.
        let _ = wire::send(&mut worker.stdin, settings);
        Ok(worker)
    }

    /// Waits for the worker's first response, which describes the model that it has loaded.
    pub fn wait_until_loaded(&mut self, settings: &WorkerSettings, cancel: &Cancel) -> Result<ModelInfo, ModelError> {
        let Some(result) = self.wait_for_response(cancel, &mut |_| {}) else {
            let reason = self.exit_reason();
            return Err(ModelError::crashed(format!("{reason}, while loading {}", settings.path.display())));
        };
        match result {
            Ok(WorkerResponse::Loaded(info)) => Ok(info),
            Ok(_) => Err(unexpected_response()),
            Err(ModelError::Corrupt { path, cause }) => {
                // Only llama.cpp's log says what is wrong with the file.
                let cause = self.kill_and_read_log().unwrap_or(cause);
                Err(ModelError::Corrupt { path, cause })
            }
            Err(error) => Err(error),
        }
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Sends a request and waits for its closing response. Returns `None` if the worker is gone.
    pub fn call(
        &mut self,
        request: &WorkerRequest,
        cancel: &Cancel,
        on_event: &mut dyn FnMut(ChatEvent),
    ) -> Option<Result<WorkerResponse, ModelError>> {
        let started = Instant::now();
        wire::send(&mut self.stdin, request).ok()?;
        let response = self.wait_for_response(cancel, on_event);
        tracing::debug!(job = request.name(), time = ?started.elapsed(), "the engine has answered");
        response
    }

    /// Waits for the worker to exit, and returns whether it reported success.
    pub fn exited_cleanly(&mut self) -> bool {
        self.child.wait().is_ok_and(|status| status.success())
    }

    /// Waits for the worker to exit, and returns its exit status with the first error that it logged.
    pub fn exit_reason(&mut self) -> String {
        let status = match self.child.wait() {
            Ok(status) => status.to_string(),
            Err(error) => error.to_string(),
        };
        match self.kill_and_read_log() {
            Some(logged) => format!("{status}: {logged}"),
            None => status,
        }
    }

    /// Waits for the latest request's closing response, and skips all that belongs to abandoned requests. Returns
    /// `None` if the worker is gone.
    fn wait_for_response(
        &mut self,
        cancel: &Cancel,
        on_event: &mut dyn FnMut(ChatEvent),
    ) -> Option<Result<WorkerResponse, ModelError>> {
        loop {
            if cancel.is_cancelled() {
                self.abandoned_requests += 1;
                // A worker that is gone has nothing to cancel.
                let _ = wire::send(&mut self.stdin, &WorkerRequest::Cancel);
                return Some(Err(ModelError::Cancelled));
            }
            let response = match self.responses.recv_timeout(CANCEL_POLL_INTERVAL) {
                Ok(response) => response,
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => return None,
            };
            let is_stale = self.abandoned_requests > 0;
            match response {
                WorkerResponse::Event(_) if is_stale => {}
                WorkerResponse::Event(event) => on_event(event),
                _ if is_stale => self.abandoned_requests -= 1,
                WorkerResponse::Failed(error) => return Some(Err(error)),
                response => return Some(Ok(response)),
            }
        }
    }

    /// Ends the worker, and returns the first error that it logged.
    fn kill_and_read_log(&mut self) -> Option<String> {
        let _ = self.child.kill();
        self.log_reader.take()?.join().ok()?
    }
}

impl Drop for WorkerProcess {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Makes the error for a response that does not belong to the request that was sent.
pub fn unexpected_response() -> ModelError {
    ModelError::crashed("it answered out of turn")
}

/// Passes on the worker's responses until either end closes.
fn forward_responses(stdout: ChildStdout, sender: Sender<WorkerResponse>) {
    for line in byte_lines(stdout) {
        // GPU back ends may print to standard output, and such lines are not responses.
        let Ok(response) = serde_json::from_slice::<WorkerResponse>(&line) else { continue };
        if sender.send(response).is_err() {
            return;
        }
    }
}

/// Reads the worker's log to its end, and returns the first line that is not blank.
///
/// The worker logs only errors. The first names the cause, and the rest report it up the stack.
fn first_logged_error(stderr: ChildStderr) -> Option<String> {
    let mut first = None;
    for line in byte_lines(stderr) {
        let line = String::from_utf8_lossy(&line);
        if first.is_none() && !line.trim().is_empty() {
            first = Some(line.trim().to_owned());
        }
    }
    first
}

/// Splits what comes through a pipe into lines, which need not be UTF-8.
fn byte_lines(pipe: impl Read) -> impl Iterator<Item = Vec<u8>> {
    BufReader::new(pipe).split(b'\n').map_while(Result::ok)
}
