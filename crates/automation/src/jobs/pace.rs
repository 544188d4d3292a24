//! Labels the steps of a long run with their number and the time that is left.

use std::time::{Duration, Instant};

const SECONDS_A_MINUTE: f32 = 60.0;

/// Times the steps of a run, in order to estimate the rest.
pub struct Pace {
    started: Instant,
    steps_begun: u32,
}

impl Pace {
    /// Starts the clock.
    pub fn start() -> Self {
        Self { started: Instant::now(), steps_begun: 0 }
    }

    /// Whether any step has been labelled yet.
    pub fn has_begun(&self) -> bool {
        self.steps_begun > 0
    }

    /// Counts the step that comes after `done` of `total`, and returns its label.
    pub fn label(&mut self, done: usize, total: usize) -> String {
        let time_a_step = self.started.elapsed().checked_div(self.steps_begun).unwrap_or_default();
        self.steps_begun += 1;
        step_label(done, total, time_a_step)
    }
}

fn step_label(done: usize, total: usize, time_a_step: Duration) -> String {
    let number = done + 1;
    let seconds_left = time_a_step.as_secs_f32() * total.saturating_sub(done) as f32;
    match (seconds_left / SECONDS_A_MINUTE).round() as u32 {
        0 => format!("[{number}/{total}]"),
        minutes => format!("[{number}/{total}, about {minutes} min left]"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_estimate_is_shown_once_it_comes_to_a_minute() {
        for (done, seconds_a_step, expected) in [(0, 0, "[1/5]"), (1, 5, "[2/5]"), (1, 45, "[2/5, about 3 min left]")] {
            assert_eq!(step_label(done, 5, Duration::from_secs(seconds_a_step)), expected);
        }
    }
}
