//! Shows a conversation's status: in the full screen's header and footer, or in one line for the plain REPL.

use kinglet_protocol::StatusSnapshot;
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::render::{ACCENT, BOLD, DIM, one_line, truncate};

/// The state is padded to this width, so that the rest of the header stays put when it changes.
const STATE_WIDTH: usize = 8;
const TITLE: &str = " Kinglet";
/// The title is shown only if this many columns are free for it.
const TITLE_ROOM: usize = 10;
/// This many columns separate the footer's hints from its metrics.
const FOOTER_GAP: usize = 2;
const FOOTER_SEPARATOR: &str = " · ";
/// Once the context window is this full, the metrics turn red.
const CONTEXT_WARNING_PERCENT: usize = 70;

/// Lays out the state, the title with its badges, and the model. In a narrow window the title is dropped first.
pub(crate) fn header(state: &'static str, snapshot: &StatusSnapshot, width: usize) -> Line<'static> {
    let state = format!("{state:STATE_WIDTH$}");
    let model = without_model_folder(&one_line(&snapshot.model));
    let mut badges = String::new();
    for badge in &snapshot.badges {
        badges += &format!(" [{badge}]");
    }
    let has_room_for_title = state.width() + badges.width() + model.width() + TITLE_ROOM <= width;
    let title = if has_room_for_title { TITLE } else { "" };

    let middle_width = title.width() + badges.width();
    let model = truncate(&model, width.saturating_sub(state.width() + middle_width + 1));
    let spare = width.saturating_sub(state.width() + middle_width + model.width());
    let gap_to_centre = (width.saturating_sub(middle_width) / 2).saturating_sub(state.width());
    let left_gap = gap_to_centre.min(spare.saturating_sub(1));
    Line::from(vec![
        Span::styled(state, BOLD),
        Span::raw(" ".repeat(left_gap)),
        Span::styled(title, BOLD),
        Span::styled(badges, ACCENT),
        Span::raw(" ".repeat(spare - left_gap)),
        Span::raw(model),
    ])
}

/// Shortens `folder/name [details]` to `name [details]`. Text without the brackets is not a model's name, and is
/// returned unchanged.
fn without_model_folder(model: &str) -> String {
    let Some((path, facts)) = model.split_once(" [") else { return model.to_owned() };
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    format!("{name} [{facts}")
}

/// Lays out as many of `hints` as fit on the left, and the metrics on the right.
pub(crate) fn footer(hints: &[&str], hint_style: Style, snapshot: &StatusSnapshot, width: usize) -> Line<'static> {
    let first_hint_width = hints.first().map_or(0, |hint| hint.width() + FOOTER_GAP);
    let metrics = fitting_metrics(snapshot, first_hint_width, width);
    let room = width.saturating_sub(metrics.width());
    let hints = fitting_hints(hints, room);
    let gap = Span::raw(" ".repeat(room - hints.width()));
    let is_nearly_full = context_percent(snapshot) >= CONTEXT_WARNING_PERCENT;
    let metrics_style = if is_nearly_full { BOLD.fg(Color::Red) } else { DIM };
    Line::from(vec![Span::styled(hints, hint_style), gap, Span::styled(metrics, metrics_style)])
}

/// Returns the longest form of the metrics that fits in `width` beside `reserved` columns, or an empty string.
fn fitting_metrics(snapshot: &StatusSnapshot, reserved: usize, width: usize) -> String {
    let long = metrics(snapshot).join(FOOTER_SEPARATOR);
    let short = if snapshot.fill.is_some() { format!("ctx {}%", context_percent(snapshot)) } else { String::new() };
    [long, short].into_iter().find(|form| reserved + form.width() <= width).unwrap_or_default()
}

/// Joins as many whole `hints` as fit in `room`. If not even the first does, the text is truncated.
fn fitting_hints(hints: &[&str], room: usize) -> String {
    for count in (1..=hints.len()).rev() {
        let joined = hints[..count].join(FOOTER_SEPARATOR);
        if joined.width() + FOOTER_GAP <= room {
            return joined;
        }
    }
    truncate(&hints.join(FOOTER_SEPARATOR), room)
}

/// Describes how full the context window is and how fast the model writes, as far as those are known.
fn metrics(snapshot: &StatusSnapshot) -> Vec<String> {
    let mut metrics = Vec::new();
    if let Some((tokens, window)) = snapshot.fill {
        metrics.push(format!("ctx {tokens} / {window} ({}%)", context_percent(snapshot)));
    }
    if let Some(speed) = snapshot.tokens_per_second {
        metrics.push(format!("{speed:.1} tok/s"));
    }
    metrics
}

fn context_percent(snapshot: &StatusSnapshot) -> usize {
    snapshot.fill.map_or(0, |(tokens, window)| tokens * 100 / window.max(1))
}

/// Puts the model, the metrics and the badges in one line, which the plain REPL prints above its prompt.
pub fn summary(snapshot: &StatusSnapshot) -> String {
    let mut parts = vec![snapshot.model.clone()];
    parts.extend(metrics(snapshot));
    if !snapshot.badges.is_empty() {
        parts.push(snapshot.badges.join(", "));
    }
    parts.join("  │  ")
}
