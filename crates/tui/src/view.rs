//! Lays the screen out: header, transcript, the backend's activity, a dialog or popup, the input, and the footer.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Color;
use ratatui::text::{Line, Span, Text};
use std::sync::LazyLock;

use crate::input::InputField;
use crate::popup::Popup;
use crate::render::{ACCENT, BOLD, DIM, PLAIN, one_line, truncate};
use crate::state::{BackendState, ScreenState};
use crate::status;

const MAX_QUEUED_INPUTS_SHOWN: usize = 3;
const PROMPT: &str = "> ";
const PROMPT_WIDTH: u16 = PROMPT.len() as u16;

static IS_MONOCHROME: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()));

/// Draws one whole frame.
pub fn draw(state: &mut ScreenState, frame: &mut Frame) {
    let area = frame.area();
    let width = usize::from(area.width);
    let max_panel_height = usize::from(area.height / 2);
    let max_input_height = max_panel_height * 2 / 3;
    let field_width = area.width.saturating_sub(PROMPT_WIDTH + 1);

    let activity_lines = activity_lines(state, width);
    let panel_lines = panel_lines(state, width, max_panel_height);
    let input_height = visible_field(state).map_or(0, |field| field.height(field_width).min(max_input_height).max(1));
    let [header, top_rule, transcript, activity, bottom_rule, panel, input, footer] = area.layout(&Layout::vertical([
        Constraint::Length(1),
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(activity_lines.len() as u16),
        Constraint::Length(1),
        Constraint::Length(panel_lines.len() as u16),
        Constraint::Length(input_height as u16),
        Constraint::Length(1),
    ]));

    frame.render_widget(status::header(state_label(state), &state.snapshot, width), header);
    frame.render_widget(Line::styled("─".repeat(width), DIM), top_rule);
    draw_transcript(state, frame, transcript);
    frame.render_widget(Text::from(activity_lines), activity);
    frame.render_widget(bottom_rule_line(state, width), bottom_rule);
    frame.render_widget(Text::from(panel_lines), panel);
    draw_input(state, frame, input, field_width);
    frame.render_widget(footer_line(state, width), footer);
    if *IS_MONOCHROME {
        frame.buffer_mut().set_style(area, PLAIN.fg(Color::Reset));
    }
}

fn state_label(state: &ScreenState) -> &'static str {
    match (&state.dialog, &state.backend) {
        (Some(_), _) => "Asking",
        (None, BackendState::Busy(..)) => "Working",
        (None, BackendState::Waiting(_)) => "Ready",
    }
}

fn draw_transcript(state: &mut ScreenState, frame: &mut Frame, area: Rect) {
    state.viewport.area = area;
    let rows = state.viewport.visible_rows(state.transcript.items());
    for (row_area, (position, row)) in area.rows().zip(rows) {
        frame.render_widget(&row.line, row_area);
        if let Some(columns) = state.selection.and_then(|selection| selection.columns(position, &row)) {
            let selected = Rect { x: row_area.x + columns.start as u16, width: columns.len() as u16, ..row_area };
            frame.buffer_mut().set_style(selected.intersection(row_area), PLAIN.reversed());
        }
    }
}

/// While the backend is busy, says what it is doing and which inputs are next.
fn activity_lines(state: &ScreenState, width: usize) -> Vec<Line<'static>> {
    let BackendState::Busy(_, activity) = &state.backend else { return Vec::new() };
    let mut lines = Vec::new();
    if state.dialog.is_none() {
        lines.push(activity.line(width));
    }
    for submission in state.queue.iter().take(MAX_QUEUED_INPUTS_SHOWN) {
        let text = format!("  next: {}", one_line(&submission.displayed));
        lines.push(Line::styled(truncate(&text, width), DIM));
    }
    lines
}

fn bottom_rule_line(state: &ScreenState, width: usize) -> Line<'static> {
    let label = if state.viewport.is_following() { "" } else { "── ↓ more below: Ctrl+End " };
    let style = if state.dialog.is_some() { ACCENT } else { DIM };
    Line::styled(format!("{label:─<width$}"), style)
}

/// Lays out what stands above the input: the dialog, or else the popup.
fn panel_lines(state: &ScreenState, width: usize, max_height: usize) -> Vec<Line<'static>> {
    match (&state.dialog, &state.popup) {
        (Some(dialog), _) => dialog.lines(width, max_height),
        (None, Some(popup)) => popup.lines(&state.snapshot, width, max_height),
        (None, None) => Vec::new(),
    }
}

/// Returns the field where typing goes. Under a dialog, the main input is shown only if it holds something.
fn visible_field(state: &mut ScreenState) -> Option<&mut InputField> {
    let Some(dialog) = &mut state.dialog else { return Some(&mut state.input) };
    match dialog.text_field() {
        Some(field) => Some(field),
        None if state.input.is_empty() => None,
        None => Some(&mut state.input),
    }
}

fn draw_input(state: &mut ScreenState, frame: &mut Frame, area: Rect, field_width: u16) {
    let placeholder = match (&state.dialog, &state.backend) {
        (Some(_), _) => "",
        (None, BackendState::Busy(..)) => "Type ahead",
        (None, BackendState::Waiting(_)) => "Ask, or say what to change",
    };
    let Some(field) = visible_field(state) else { return };
    frame.render_widget(Span::styled(PROMPT, ACCENT.bold()), area);
    let after_prompt = Rect { x: PROMPT_WIDTH, width: field_width, ..area };
    field.draw(frame, after_prompt.intersection(area), placeholder);
}

fn footer_line(state: &ScreenState, width: usize) -> Line<'static> {
    match &state.notice {
        Some(notice) => status::footer(&[notice.as_str()], BOLD, &state.snapshot, width),
        None => status::footer(&key_hints(state), DIM, &state.snapshot, width),
    }
}

/// Lists the keys that are of use now, the most important first.
fn key_hints(state: &ScreenState) -> Vec<&'static str> {
    if let Some(dialog) = &state.dialog {
        return dialog.key_hints().to_vec();
    }
    if let Some(popup) = &state.popup {
        return match popup {
            Popup::Completion(_) => vec!["Tab completes", "Esc closes"],
            Popup::Tasks => vec!["Ctrl+T closes"],
            Popup::Palette(_) | Popup::History(_) => vec!["Enter picks", "type to narrow", "Esc closes"],
        };
    }
    let mut hints = match &state.backend {
        BackendState::Busy(..) => vec!["Esc stops", "Ctrl+O unfolds"],
        BackendState::Waiting(_) => vec!["/help", "@file", "!command", "Ctrl+P commands", "Ctrl+N new line"],
    };
    if !state.snapshot.todos.is_empty() {
        hints.insert(1, "Ctrl+T tasks");
    }
    hints
}
