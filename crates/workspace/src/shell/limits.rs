//! The limits on a command's time, silence, output and memory, and noticing when one is broken.

use std::time::{Duration, Instant};

use crate::platform::{self, TreeUsage};

/// How much any command may print.
const MAX_OUTPUT_BYTES: u64 = 256 << 20;
/// How often a command's usage is measured, which takes a look at every process on the machine.
const USAGE_POLL_INTERVAL: Duration = Duration::from_millis(100);
/// The most time that a command is given back for being held up. There must be a bound, because a loop that starts
/// short-lived programs also seems to have work and to get none done.
const MAX_HELD_UP: Duration = Duration::from_secs(5);

/// How much time and memory a command may take before it is stopped.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// How long the command may run in all. On Linux, up to a few seconds for which a busy machine holds it up do not
    /// count, so that even a tight limit tells a command that never ends from one that had to wait its turn.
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
    last_measured: Instant,
    last_usage: TreeUsage,
    /// For how long the command has had work to do, and has not been running.
    held_up: Duration,
}

impl LimitMonitor {
    pub fn start(limits: Limits, process_id: u32) -> Self {
        let now = Instant::now();
        Self {
            limits,
            process_id,
            started: now,
            last_output: now,
            last_measured: now,
            last_usage: TreeUsage::default(),
            held_up: Duration::ZERO,
        }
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
        let should_measure = self.last_measured.elapsed() > USAGE_POLL_INTERVAL || self.is_out_of_time();
        if should_measure {
            let usage = platform::tree_usage(self.process_id);
            if usage.resident_bytes > self.limits.memory_bytes {
                return Some(ExitReason::OutOfMemory);
            }
            self.note_usage(usage);
            if self.is_out_of_time() {
                return Some(ExitReason::TimedOut);
            }
        }
        if self.last_output.elapsed() > self.limits.silence {
            return Some(ExitReason::Silent);
        }
        (output_bytes > MAX_OUTPUT_BYTES).then_some(ExitReason::TooMuchOutput)
    }

    fn is_out_of_time(&self) -> bool {
        self.elapsed().saturating_sub(self.held_up.min(MAX_HELD_UP)) > self.limits.time
    }

    /// Works out for how much of the time since the last measurement the command was held up.
    fn note_usage(&mut self, usage: TreeUsage) {
        // A server has worked before this run began, so its total may be far more than fits between two measurements.
        let worked = usage.processor_time.saturating_sub(self.last_usage.processor_time).min(USAGE_POLL_INTERVAL);
        // A command that has only just finished has no work left, but may have been held up until then.
        if self.last_usage.has_work || usage.has_work {
            self.held_up += self.last_measured.elapsed().saturating_sub(worked);
        }
        self.last_usage = usage;
        self.last_measured = Instant::now();
    }
}
