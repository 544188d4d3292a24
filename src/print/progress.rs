//! Progress: one live line on a terminal, and a line now and then in a log.

use indicatif::{DecimalBytes, ProgressBar, ProgressStyle};
use kinglet_core::Progress;
use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use super::render::printable;

const LOG_EVERY: Duration = Duration::from_secs(10);
const TICK: Duration = Duration::from_millis(120);

#[derive(Default)]
pub struct ProgressLine {
    /// What is going on, which stays the same while its numbers change.
    activity: String,
    bar: Option<ProgressBar>,
    logged: Option<Instant>,
}

impl ProgressLine {
    pub fn update(&mut self, progress: Progress) {
        let activity = match &progress {
            Progress::Waiting(label) | Progress::Bytes { label, .. } => label,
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
        if self.logged.is_some_and(|logged| logged.elapsed() < LOG_EVERY) {
            return;
        }
        self.logged = Some(Instant::now());
        let detail = match progress {
            Progress::Waiting(_) => String::new(),
            Progress::Bytes { done, total, .. } => format!(": {} of {}", DecimalBytes(done), DecimalBytes(total)),
            Progress::Searching { suspect, tried, left } => {
                format!(" {suspect}: {tried} tried, {} s left", left.as_secs_f32().round())
            }
        };
        super::say(anstyle::Style::new(), "", &format!("{}{detail}", self.activity));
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
            Progress::Searching { suspect, tried, .. } => {
                bar.set_position(tried as u64);
                bar.set_message(printable(&suspect).replace('\n', " "));
            }
        }
    }
}

fn style(progress: &Progress) -> ProgressStyle {
    let styled = |template| ProgressStyle::with_template(template).expect("the template is valid");
    match progress {
        Progress::Waiting(_) => styled("{spinner} {elapsed:>3} {wide_msg}"),
        Progress::Bytes { .. } => styled("{msg} {wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left"),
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
