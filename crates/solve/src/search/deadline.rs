//! A cancellation that also fires when time is up.

use kinglet_base::Cancel;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

/// The time that a search has.
pub struct Deadline {
    /// Fires when the user cancels, or when time is up.
    pub cancel: Cancel,
    started: Instant,
    time: Duration,
    /// Dropping this sender ends the timer's thread.
    _timer: Sender<()>,
}

impl Deadline {
    /// Starts the clock.
    pub fn new(parent: &Cancel, time: Duration) -> Self {
        let cancel = parent.child_token();
        let (timer, dropped) = mpsc::channel();
        let expiry = cancel.clone();
        std::thread::spawn(move || {
            if dropped.recv_timeout(time) == Err(RecvTimeoutError::Timeout) {
                expiry.cancel();
            }
        });
        Self { cancel, started: Instant::now(), time, _timer: timer }
    }

    pub fn left(&self) -> Duration {
        self.time.saturating_sub(self.started.elapsed())
    }
}
