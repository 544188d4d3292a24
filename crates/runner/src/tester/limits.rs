//! How much time and memory a run of tests may take.

use kinglet_workspace::{Limits, platform};
use std::time::Duration;

/// The timeout of a run that is given none.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60 * 60);
/// The lower bound of the default memory limit, however little memory is free.
const MIN_MEMORY_BYTES: u64 = 256 << 20;

/// The limits that hold for every run of a suite.
#[derive(Debug, Clone, Copy)]
pub struct TestLimits {
    /// How long a run may print nothing before it counts as hung.
    pub silence: Duration,
    /// How much memory a run may take. `None` allows most of what is free when the run starts.
    pub memory_bytes: Option<u64>,
}

impl TestLimits {
    /// The limits for a run that starts now.
    pub(super) fn for_run(self, timeout: Option<Duration>) -> Limits {
        Limits {
            time: timeout.unwrap_or(DEFAULT_TIMEOUT),
            silence: self.silence,
            memory_bytes: self.memory_bytes.unwrap_or_else(most_of_free_memory),
        }
    }
}

fn most_of_free_memory() -> u64 {
    let four_fifths = platform::free_memory() / 5 * 4;
    four_fifths.max(MIN_MEMORY_BYTES)
}
