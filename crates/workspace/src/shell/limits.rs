//! The limits on a command's time, silence, output and memory, and noticing when one is broken.

use std::time::{Duration, Instant};

use crate::platform;

/// How much any command may print.
const MAX_OUTPUT_BYTES: u64 = 256 << 20;
/// How often memory is measured, which takes a look at every process on the machine.
const MEMORY_POLL_INTERVAL: Duration = Duration::from_millis(100);

/// How much time and memory a command may take before it is stopped.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// How long the command may run in all.
    pub time: Duration,
    /// How long the command may go without printing anything.
    pub silence: Duration,
    /// How much resident memory the command and its descendants may use together.
    pub memory_bytes: u64,
}

/// Why a command's run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExitReason {
    /// The command exited with this status. Death by a signal counts as 128 plus its number, as in a shell.
    Exited(i32),
    /// The command ran for longer than [`Limits::time`].
    TimedOut,
    /// The command printed nothing for longer than [`Limits::silence`].
    Silent,
    /// The command used more than [`Limits::memory_bytes`].
    OutOfMemory,
    /// The command printed more than 256 MiB.
    TooMuchOutput,
}

/// Measures one running command against its limits.
pub(super) struct LimitMonitor {
    limits: Limits,
    process_id: u32,
    started: Instant,
    last_output: Instant,
    last_memory_check: Instant,
}

impl LimitMonitor {
    pub fn start(limits: Limits, process_id: u32) -> Self {
        let now = Instant::now();
        Self { limits, process_id, started: now, last_output: now, last_memory_check: now }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// Restarts the clock that measures silence.
    pub fn note_output(&mut self) {
        self.last_output = Instant::now();
    }

    /// Returns the ending for the first limit that is broken, given how much the command has printed.
    pub fn broken_limit(&mut self, output_bytes: u64) -> Option<ExitReason> {
        if self.elapsed() > self.limits.time {
            return Some(ExitReason::TimedOut);
        }
        if self.last_output.elapsed() > self.limits.silence {
            return Some(ExitReason::Silent);
        }
        if output_bytes > MAX_OUTPUT_BYTES {
            return Some(ExitReason::TooMuchOutput);
        }
        if self.last_memory_check.elapsed() > MEMORY_POLL_INTERVAL {
            if platform::tree_memory(self.process_id) > self.limits.memory_bytes {
                return Some(ExitReason::OutOfMemory);
            }
            self.last_memory_check = Instant::now();
        }
        None
    }
}
