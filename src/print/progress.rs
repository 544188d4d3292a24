//! Shows progress on standard error.
//!
//! On a terminal, one line is redrawn in place. A file or a pipe cannot be redrawn, so it gets a new line periodically.

use indicatif::{DecimalBytes, ProgressBar, ProgressStyle};
use kinglet_protocol::Progress;
use kinglet_tui::render::printable;
use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::streams::to_stderr;

/// The delay before an activity's first log line, so that a quick activity logs nothing.
const FIRST_LOG_DELAY: Duration = Duration::from_secs(1);
const LOG_INTERVAL: Duration = Duration::from_secs(10);
const SPINNER_INTERVAL: Duration = Duration::from_millis(120);

/// Shows the progress of one activity at a time, on standard error.
#[derive(Default)]
pub struct ProgressLine {
    /// The name of the current activity, such as "Searching", without its counters. A new name starts a new line.
    activity: String,
    /// The line that is redrawn in place, if standard error is a terminal.
    bar: Option<ProgressBar>,
    /// Sends lines to the logging thread, if standard error is not a terminal. Dropping the sender ends the thread.
    log: Option<Sender<String>>,
}

impl ProgressLine {
    /// Shows `progress`. If it belongs to a new activity, the previous activity is cleared first.
    pub fn update(&mut self, progress: Progress) {
        let activity = match &progress {
            Progress::Waiting(label) | Progress::Bytes { label, .. } => label,
            Progress::Reading { .. } => "Reading the prompt",
            Progress::Searching { .. } => "Searching",
        };
        let activity = printable_line(activity);
        if activity != self.activity {
            self.clear();
            self.activity = activity;
        }
        if io::stderr().is_terminal() { self.draw(progress) } else { self.log(progress) }
    }

    /// Ends the activity, and erases its line from a terminal.
    pub fn clear(&mut self) {
        if let Some(bar) = std::mem::take(self).bar {
            bar.finish_and_clear();
        }
    }

    /// Sends `progress` as a line of text to the logging thread, which is started on first use.
    fn log(&mut self, progress: Progress) {
        let detail = match progress {
            Progress::Waiting(_) => String::new(),
            Progress::Bytes { done, total, .. } => format!(": {} of {}", DecimalBytes(done), DecimalBytes(total)),
            Progress::Reading { done, total } => format!(": {done} of {total} tokens"),
            Progress::Searching { suspect, tried, left } => {
                format!(" {suspect}: {tried} tried, {} s left", left.as_secs_f32().round())
            }
        };
        let line = format!("{}{detail}", self.activity);
        let log = self.log.get_or_insert_with(|| {
            let (sender, lines) = mpsc::channel();
            std::thread::spawn(move || log_periodically(&lines));
            sender
        });
        let _ = log.send(line);
    }

    /// Updates the progress bar, which is created on first use.
    fn draw(&mut self, progress: Progress) {
        let bar = self.bar.get_or_insert_with(|| {
            let bar = ProgressBar::no_length().with_style(bar_style(&progress)).with_message(self.activity.clone());
            bar.enable_steady_tick(SPINNER_INTERVAL);
            bar
        });
        match progress {
            Progress::Waiting(_) => {}
            Progress::Bytes { done, total, .. } => bar.update(|state| {
                state.set_len(total);
                state.set_pos(done);
            }),
            Progress::Reading { done, total } => bar.update(|state| {
                state.set_len(total as u64);
                state.set_pos(done as u64);
            }),
            Progress::Searching { suspect, tried, .. } => {
                bar.set_position(tried as u64);
                bar.set_message(printable_line(&suspect));
            }
        }
    }
}

/// Makes `text` safe to show, and joins its lines with spaces.
fn printable_line(text: &str) -> String {
    printable(text).replace('\n', " ")
}

/// Prints the most recent of `lines` after [`FIRST_LOG_DELAY`] and then every [`LOG_INTERVAL`], even if no new line has
/// arrived. Returns when the sender is dropped.
fn log_periodically(lines: &Receiver<String>) {
    let mut latest = String::new();
    let mut due = Instant::now() + FIRST_LOG_DELAY;
    loop {
        match lines.recv_timeout(due.saturating_duration_since(Instant::now())) {
            Ok(line) => latest = line,
            Err(RecvTimeoutError::Timeout) => {
                to_stderr(anstyle::Style::new(), &latest);
                due += LOG_INTERVAL;
            }
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

fn bar_style(progress: &Progress) -> ProgressStyle {
    let styled = |template| ProgressStyle::with_template(template).expect("the template is valid");
    match progress {
        Progress::Waiting(_) => styled("{spinner} {elapsed:>3} {wide_msg}"),
        Progress::Bytes { .. } => styled("{msg} {wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left"),
        Progress::Reading { .. } => styled("{spinner} {elapsed:>3} {msg}: {pos} of {len} tokens"),
        Progress::Searching { left, .. } => {
            // The model may be busy for seconds between two updates, so the time left is computed from the clock at
            // each redraw.
            let started = Instant::now();
            let left = *left;
            let countdown = move |_: &indicatif::ProgressState, out: &mut dyn std::fmt::Write| {
                let _ = write!(out, "{}", left.saturating_sub(started.elapsed()).as_secs());
            };
            styled("{spinner} {left} s left, {pos} tried, suspect {wide_msg}").with_key("left", countdown)
        }
    }
}
