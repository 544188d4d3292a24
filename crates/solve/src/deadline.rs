use kinglet_model::Cancel;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

/// A cancellation that also fires when time is up.
pub struct Deadline {
    pub cancel: Cancel,
    started: Instant,
    time: Duration,
    /// Dropping it ends the timer's thread.
    _timer: Sender<()>,
}

impl Deadline {
    pub fn new(parent: &Cancel, time: Duration) -> Self {
        let cancel = parent.child_token();
        let (_timer, dropped) = mpsc::channel();
        let expiry = cancel.clone();
        std::thread::spawn(move || {
            if dropped.recv_timeout(time) == Err(RecvTimeoutError::Timeout) {
                expiry.cancel();
            }
        });
        Self { cancel, started: Instant::now(), time, _timer }
    }

    pub fn left(&self) -> Duration {
        self.time.saturating_sub(self.started.elapsed())
    }
}
