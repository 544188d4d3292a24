//! The header, the last row, and the row that says what core is doing.

use bytesize::ByteSize;
use kinglet_core::{Event, Progress, Standing};
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use std::time::Instant;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::render::{ACCENT, BOLD, DIM, Spans, one_line};

const SPINNER: [&str; 4] = ["◐", "◓", "◑", "◒"];
const BAR: u64 = 10;

pub(crate) struct Activity {
    began: Instant,
    step: Progress,
    /// When `step` was reported.
    heard: Instant,
    is_stopping: bool,
}

impl Activity {
    pub fn new() -> Self {
        let now = Instant::now();
        Self { began: now, step: Progress::Waiting("Working".to_owned()), heard: now, is_stopping: false }
    }

    pub fn stop(&mut self) {
        self.is_stopping = true;
    }

    pub fn follow(&mut self, event: &Event) {
        self.step = match event {
            Event::Standing(_) | Event::Applied => return,
            Event::Progress(progress) => progress.clone(),
            Event::Text(_) => Progress::Waiting("Writing".to_owned()),
            Event::Thinking(_) => Progress::Waiting("Thinking".to_owned()),
            Event::Tool { name, .. } => Progress::Waiting(format!("Running {name}")),
            _ => Progress::Waiting("Working".to_owned()),
        };
        self.heard = Instant::now();
    }

    pub fn line(&self, width: usize) -> Line<'static> {
        let time = self.began.elapsed();
        let spinner = Span::styled(format!("{} ", SPINNER[(time.as_millis() / 250) as usize % SPINNER.len()]), ACCENT);
        let size = |bytes: u64| ByteSize(bytes).display().si();
        let (what, measure) = match &self.step {
            _ if self.is_stopping => ("Stopping".to_owned(), String::new()),
            Progress::Waiting(label) => (label.clone(), String::new()),
            Progress::Bytes { label, done, total } => {
                (label.clone(), format!(" {} {} of {}", bar(*done, *total), size(*done), size(*total)))
            }
            Progress::Reading { done, total } => {
                ("Reading the prompt".to_owned(), format!(" {} {done}/{total}", bar(*done as u64, *total as u64)))
            }
            Progress::Searching { suspect, tried, left } => {
                let left = left.saturating_sub(self.heard.elapsed()).as_secs();
                (format!("Searching {suspect}"), format!(", {tried} tried, {left} s left"))
            }
        };
        let clock = format!("  {} s", time.as_secs());
        let what = cut(&one_line(&what), width.saturating_sub(2 + measure.width() + clock.width()));
        Line::from(vec![spinner, Span::raw(what + &measure), Span::styled(clock, DIM)])
    }
}

fn bar(done: u64, total: u64) -> String {
    let full = (done.saturating_mul(BAR) / total.max(1)).min(BAR);
    "█".repeat(full as usize) + &"░".repeat((BAR - full) as usize)
}

/// With an ellipsis if it is wider than `width`.
pub(crate) fn cut(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut used = 0;
    let kept = text.graphemes(true).take_while(|glyph| {
        used += glyph.width();
        used < width
    });
    kept.chain((width > 0).then_some("…")).collect()
}

/// The state, the title with its badges, and the model. In a narrow window the title goes first.
pub(crate) fn header(state: &'static str, standing: &Standing, width: usize) -> Line<'static> {
    let model = one_line(&standing.model);
    let model = model
        .split_once(" [")
        .map_or(model.clone(), |(name, facts)| format!("{} [{facts}", name.rsplit(['/', '\\']).next().unwrap_or(name)));
    let badges = String::from_iter(standing.badges.iter().map(|badge| format!(" [{badge}]")));
    let state = format!("{state:8}");
    let title = if state.width() + badges.width() + model.width() + 10 <= width { " Kinglet" } else { "" };
    let middle = title.width() + badges.width();
    let model = cut(&model, width.saturating_sub(state.width() + middle + 1));
    let spare = width.saturating_sub(state.width() + middle + model.width());
    let before = (width.saturating_sub(middle) / 2).saturating_sub(state.width()).min(spare.saturating_sub(1));
    Line::from(vec![
        Span::styled(state, BOLD),
        Span::raw(" ".repeat(before)),
        Span::styled(title, BOLD),
        Span::styled(badges, ACCENT),
        Span::raw(" ".repeat(spare - before)),
        Span::raw(model),
    ])
}

fn figures(standing: &Standing) -> Vec<String> {
    let fill = standing.fill.map(|(tokens, window)| format!("ctx {tokens} / {window} ({}%)", percent(standing)));
    fill.into_iter().chain(standing.tokens_a_second.map(|pace| format!("{pace:.1} tok/s"))).collect()
}

fn percent(standing: &Standing) -> usize {
    standing.fill.map_or(0, |(tokens, window)| tokens * 100 / window.max(1))
}

/// As many of `hints` as fit, and the figures.
pub(crate) fn footer(hints: &[String], style: Style, standing: &Standing, width: usize) -> Line<'static> {
    let first = hints.first().map_or(0, |hint| hint.width() + 2);
    let short = standing.fill.map_or(String::new(), |_| format!("ctx {}%", percent(standing)));
    let figures = [figures(standing).join(" · "), short].into_iter().find(|it| first + it.width() <= width);
    let figures = figures.unwrap_or_default();
    let room = width.saturating_sub(figures.width());
    let joined = (1..=hints.len()).rev().map(|count| hints[..count].join(" · ")).find(|it| it.width() + 2 <= room);
    let hints = joined.unwrap_or_else(|| cut(&hints.join(" · "), room));
    let gap = Span::raw(" ".repeat(room - hints.width()));
    let tone = if percent(standing) >= 70 { BOLD.fg(Color::Red) } else { DIM };
    let spans: Spans = vec![Span::styled(hints, style), gap, Span::styled(figures, tone)];
    spans.into()
}

/// The same facts for the plain REPL.
pub fn summary(standing: &Standing) -> String {
    let badges = (!standing.badges.is_empty()).then(|| standing.badges.join(", "));
    Vec::from_iter([standing.model.clone()].into_iter().chain(figures(standing)).chain(badges)).join("  │  ")
}
