//! Progress: one live line on a terminal, and a line now and then in a log.

use indicatif::{DecimalBytes, ProgressBar, ProgressStyle};
use kinglet_core::Progress;
use kinglet_tui::render::printable;
use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

const LOG_AFTER: Duration = Duration::from_secs(1);
const LOG_EVERY: Duration = Duration::from_secs(10);
const TICK: Duration = Duration::from_millis(120);

#[derive(Default)]
pub struct ProgressLine {
    /// What is going on, which stays the same while its numbers change.
    activity: String,
    bar: Option<ProgressBar>,
    log: Option<Sender<String>>,
}

impl ProgressLine {
    pub fn update(&mut self, progress: Progress) {
        let activity = match &progress {
            Progress::Waiting(label) | Progress::Bytes { label, .. } => label,
            Progress::Reading { .. } => "Reading the prompt",
            Progress::Searching { .. } => "Searching",
        };
        let activity = printable(activity).replace('\n', " ");
        if activity != self.activity {
            self.clear();
            self.activity = activity;
        }
        if io::stderr().is_terminal() { self.draw(progress) } else { self.log(progress) }
    }

    pub fn clear(&mut self) {
        if let Some(bar) = std::mem::take(self).bar {
            bar.finish_and_clear();
        }
    }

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
        // What is over quickly is not worth a line.
        let log = self.log.get_or_insert_with(|| {
            let (sender, lines) = mpsc::channel();
            std::thread::spawn(move || log_now_and_then(&lines));
            sender
        });
        let _ = log.send(line);
    }

    fn draw(&mut self, progress: Progress) {
        let bar = self.bar.get_or_insert_with(|| {
            let bar = ProgressBar::no_length().with_style(style(&progress)).with_message(self.activity.clone());
            bar.enable_steady_tick(TICK);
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
                bar.set_message(printable(&suspect).replace('\n', " "));
            }
        }
    }
}

fn log_now_and_then(lines: &Receiver<String>) {
    let (mut latest, mut due) = (String::new(), Instant::now() + LOG_AFTER);
    loop {
        match lines.recv_timeout(due.saturating_duration_since(Instant::now())) {
            Ok(line) => latest = line,
            Err(RecvTimeoutError::Timeout) => {
                super::say(anstyle::Style::new(), &latest);
                due += LOG_EVERY;
            }
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

fn style(progress: &Progress) -> ProgressStyle {
    let styled = |template| ProgressStyle::with_template(template).expect("the template is valid");
    match progress {
        Progress::Waiting(_) => styled("{spinner} {elapsed:>3} {wide_msg}"),
        Progress::Bytes { .. } => styled("{msg} {wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left"),
        Progress::Reading { .. } => styled("{spinner} {elapsed:>3} {msg}: {pos} of {len} tokens"),
        Progress::Searching { left, .. } => {
            // Counts down by itself, since the model may be busy for seconds between two updates.
            let (started, left) = (Instant::now(), *left);
            let countdown = move |_: &indicatif::ProgressState, out: &mut dyn std::fmt::Write| {
                let _ = write!(out, "{}", left.saturating_sub(started.elapsed()).as_secs());
            };
            styled("{spinner} {left} s left, {pos} tried, suspect {wide_msg}").with_key("left", countdown)
        }
    }
}
