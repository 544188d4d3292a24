//! Lays the screen out: header, transcript, core's activity, a dialog or popup, the input, and the footer.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Color;
use ratatui::text::{Line, Span, Text};
use std::sync::LazyLock;

use crate::app::{App, CoreState};
use crate::input::InputField;
use crate::popup::Popup;
use crate::render::{ACCENT, BOLD, DIM, PLAIN, one_line, truncate};
use crate::status;

const MAX_QUEUED_INPUTS_SHOWN: usize = 3;
const PROMPT: &str = "> ";
const PROMPT_WIDTH: u16 = PROMPT.len() as u16;

static IS_MONOCHROME: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()));

/// Draws one whole frame.
pub fn draw(app: &mut App, frame: &mut Frame) {
    let area = frame.area();
    let width = usize::from(area.width);
    let max_panel_height = usize::from(area.height / 2);
    let max_input_height = max_panel_height * 2 / 3;
    let field_width = area.width.saturating_sub(PROMPT_WIDTH + 1);

    let activity_lines = activity_lines(app, width);
    let panel_lines = panel_lines(app, width, max_panel_height);
    let input_height = visible_field(app).map_or(0, |field| field.height(field_width).min(max_input_height).max(1));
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

    frame.render_widget(status::header(state_label(app), &app.standing, width), header);
    frame.render_widget(Line::styled("─".repeat(width), DIM), top_rule);
    draw_transcript(app, frame, transcript);
    frame.render_widget(Text::from(activity_lines), activity);
    frame.render_widget(bottom_rule_line(app, width), bottom_rule);
    frame.render_widget(Text::from(panel_lines), panel);
    draw_input(app, frame, input, field_width);
    frame.render_widget(footer_line(app, width), footer);
    if *IS_MONOCHROME {
        frame.buffer_mut().set_style(area, PLAIN.fg(Color::Reset));
    }
}

fn state_label(app: &App) -> &'static str {
    match (&app.dialog, &app.core) {
        (Some(_), _) => "Asking",
        (None, CoreState::Busy(..)) => "Working",
        (None, CoreState::Waiting(_)) => "Ready",
    }
}

fn draw_transcript(app: &mut App, frame: &mut Frame, area: Rect) {
    app.viewport.area = area;
    let rows = app.viewport.visible_rows(app.transcript.items());
    for (row_area, (position, row)) in area.rows().zip(rows) {
        frame.render_widget(&row.line, row_area);
        if let Some(columns) = app.selection.and_then(|selection| selection.columns(position, &row)) {
            let selected = Rect { x: row_area.x + columns.start as u16, width: columns.len() as u16, ..row_area };
            frame.buffer_mut().set_style(selected.intersection(row_area), PLAIN.reversed());
        }
    }
}

/// While core is busy, says what it is doing and which inputs are next.
fn activity_lines(app: &App, width: usize) -> Vec<Line<'static>> {
    let CoreState::Busy(_, activity) = &app.core else { return Vec::new() };
    let mut lines = Vec::new();
    if app.dialog.is_none() {
        lines.push(activity.line(width));
    }
    for submission in app.queue.iter().take(MAX_QUEUED_INPUTS_SHOWN) {
        let text = format!("  next: {}", one_line(&submission.displayed));
        lines.push(Line::styled(truncate(&text, width), DIM));
    }
    lines
}

fn bottom_rule_line(app: &App, width: usize) -> Line<'static> {
    let label = if app.viewport.is_following() { "" } else { "── ↓ more below: Ctrl+End " };
    let style = if app.dialog.is_some() { ACCENT } else { DIM };
    Line::styled(format!("{label:─<width$}"), style)
}

/// Lays out what stands above the input: the dialog, or else the popup.
fn panel_lines(app: &App, width: usize, max_height: usize) -> Vec<Line<'static>> {
    match (&app.dialog, &app.popup) {
        (Some(dialog), _) => dialog.lines(width, max_height),
        (None, Some(popup)) => popup.lines(&app.standing, width, max_height),
        (None, None) => Vec::new(),
    }
}

/// Returns the field where typing goes. Under a dialog, the main input is shown only if it holds something.
fn visible_field(app: &mut App) -> Option<&mut InputField> {
    let Some(dialog) = &mut app.dialog else { return Some(&mut app.input) };
    match dialog.text_field() {
        Some(field) => Some(field),
        None if app.input.is_empty() => None,
        None => Some(&mut app.input),
    }
}

fn draw_input(app: &mut App, frame: &mut Frame, area: Rect, field_width: u16) {
    let placeholder = match (&app.dialog, &app.core) {
        (Some(_), _) => "",
        (None, CoreState::Busy(..)) => "Type ahead",
        (None, CoreState::Waiting(_)) => "Ask, or say what to change",
    };
    let Some(field) = visible_field(app) else { return };
    frame.render_widget(Span::styled(PROMPT, ACCENT.bold()), area);
    let after_prompt = Rect { x: PROMPT_WIDTH, width: field_width, ..area };
    field.draw(frame, after_prompt.intersection(area), placeholder);
}

fn footer_line(app: &App, width: usize) -> Line<'static> {
    match &app.notice {
        Some(notice) => status::footer(&[notice.as_str()], BOLD, &app.standing, width),
        None => status::footer(&key_hints(app), DIM, &app.standing, width),
    }
}

/// Lists the keys that are of use now, the most important first.
fn key_hints(app: &App) -> Vec<&'static str> {
    if let Some(dialog) = &app.dialog {
        return dialog.key_hints().to_vec();
    }
    if let Some(popup) = &app.popup {
        return match popup {
            Popup::Completion(_) => vec!["Tab completes", "Esc closes"],
            Popup::Tasks => vec!["Ctrl+T closes"],
            Popup::Palette(_) | Popup::History(_) => vec!["Enter picks", "type to narrow", "Esc closes"],
        };
    }
    let mut hints = match &app.core {
        CoreState::Busy(..) => vec!["Esc stops", "Ctrl+O unfolds"],
        CoreState::Waiting(_) => vec!["/help", "@file", "!command", "Ctrl+P commands", "Ctrl+N new line"],
    };
    if !app.standing.todos.is_empty() {
        hints.insert(1, "Ctrl+T tasks");
    }
    hints
}
