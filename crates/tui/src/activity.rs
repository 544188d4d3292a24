//! The row that says what the backend is doing, with a spinner, its progress and a clock.

use bytesize::ByteSize;
use kinglet_protocol::{Event, Progress};
use ratatui::text::{Line, Span};
use std::time::Instant;
use unicode_width::UnicodeWidthStr;

use crate::render::{ACCENT, DIM, one_line, truncate};

const SPINNER_FRAMES: [&str; 4] = ["◐", "◓", "◑", "◒"];
const SPINNER_FRAME_MILLIS: u128 = 250;
/// The spinner and the space after it take up this many columns.
const SPINNER_WIDTH: usize = 2;
const PROGRESS_BAR_WIDTH: u64 = 10;

/// What the backend is doing in the present turn.
pub struct Activity {
    started_at: Instant,
    progress: Progress,
    /// When `progress` was reported.
    updated_at: Instant,
    is_stopping: bool,
}

impl Activity {
    /// Starts the clock of a new turn.
    pub fn new() -> Self {
        let now = Instant::now();
        Self { started_at: now, progress: Progress::Waiting("Working".to_owned()), updated_at: now, is_stopping: false }
    }

    /// Makes the row say "Stopping" from now on, whatever the backend still reports.
    pub fn mark_stopping(&mut self) {
        self.is_stopping = true;
    }

    /// Infers from the backend's latest `event` what it is doing.
    pub fn update(&mut self, event: &Event) {
        self.progress = match event {
            Event::Status(_) | Event::Applied => return,
            Event::Progress(progress) => progress.clone(),
            Event::Text(_) => Progress::Waiting("Writing".to_owned()),
            Event::Thinking(_) => Progress::Waiting("Thinking".to_owned()),
            Event::Tool { name, .. } => Progress::Waiting(format!("Running {name}")),
            _ => Progress::Waiting("Working".to_owned()),
        };
        self.updated_at = Instant::now();
    }

    /// Lays the row out. If it is wider than `width`, the label is shortened rather than the numbers.
    pub fn line(&self, width: usize) -> Line<'static> {
        let elapsed = self.started_at.elapsed();
        let frame = (elapsed.as_millis() / SPINNER_FRAME_MILLIS) as usize % SPINNER_FRAMES.len();
        let spinner = Span::styled(format!("{} ", SPINNER_FRAMES[frame]), ACCENT);
        let (label, numbers) = self.label_and_numbers();
        let clock = format!("  {} s", elapsed.as_secs());
        let label_width = width.saturating_sub(SPINNER_WIDTH + numbers.width() + clock.width());
        let label = truncate(&one_line(&label), label_width);
        Line::from(vec![spinner, Span::raw(label + &numbers), Span::styled(clock, DIM)])
    }

    fn label_and_numbers(&self) -> (String, String) {
        if self.is_stopping {
            return ("Stopping".to_owned(), String::new());
        }
        match &self.progress {
            Progress::Waiting(label) => (label.clone(), String::new()),
            Progress::Bytes { label, done, total } => {
                let size = |bytes: u64| ByteSize(bytes).display().si();
                (label.clone(), format!(" {} {} of {}", progress_bar(*done, *total), size(*done), size(*total)))
            }
            Progress::Reading { done, total } => {
                let bar = progress_bar(*done as u64, *total as u64);
                ("Reading the prompt".to_owned(), format!(" {bar} {done}/{total}"))
            }
            Progress::Searching { suspect, tried, left } => {
                let seconds_left = left.saturating_sub(self.updated_at.elapsed()).as_secs();
                (format!("Searching {suspect}"), format!(", {tried} tried, {seconds_left} s left"))
            }
        }
    }
}

fn progress_bar(done: u64, total: u64) -> String {
    let filled = (done.saturating_mul(PROGRESS_BAR_WIDTH) / total.max(1)).min(PROGRESS_BAR_WIDTH);
    "█".repeat(filled as usize) + &"░".repeat((PROGRESS_BAR_WIDTH - filled) as usize)
}
