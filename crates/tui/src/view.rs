//! Lays the screen out: header, transcript, what is going on, the input or a dialog, and the footer.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Color;
use ratatui::text::{Line, Span, Text};
use std::sync::LazyLock;

use crate::app::{App, Core};
use crate::input::Input;
use crate::popup::Popup;
use crate::render::{ACCENT, BOLD, DIM, PLAIN, one_line};
use crate::status;

const MOST_QUEUED_SHOWN: usize = 3;
const PROMPT: &str = "> ";

static IS_MONOCHROME: LazyLock<bool> = LazyLock::new(|| std::env::var_os("NO_COLOR").is_some_and(|it| !it.is_empty()));

pub fn draw(app: &mut App, frame: &mut Frame) {
    let area = frame.area();
    let (width, room) = (usize::from(area.width), usize::from(area.height / 2));
    let going_on = going_on(app, width);
    let panel = match (&app.dialog, &app.popup) {
        (Some(dialog), _) => dialog.lines(width, room),
        (None, Some(popup)) => popup.lines(&app.standing, width, room),
        (None, None) => Vec::new(),
    };
    let field_width = area.width.saturating_sub(PROMPT.len() as u16 + 1);
    let typed = field(app).map_or(0, |field| field.height(field_width).min(room * 2 / 3).max(1));
    let [header, top_rule, talk, activity, rule, above, input, footer] = area.layout(&Layout::vertical([
        Constraint::Length(1),
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(going_on.len() as u16),
        Constraint::Length(1),
        Constraint::Length(panel.len() as u16),
        Constraint::Length(typed as u16),
        Constraint::Length(1),
    ]));

    let (state, placeholder) = match (&app.dialog, &app.core) {
        (Some(_), _) => ("Asking", ""),
        (None, Core::Busy(..)) => ("Working", "Type ahead"),
        (None, Core::Waiting(_)) => ("Ready", "Ask, or say what to change"),
    };
    frame.render_widget(status::header(state, &app.standing, width), header);
    frame.render_widget(Line::styled("─".repeat(width), DIM), top_rule);
    draw_transcript(app, frame, talk);
    frame.render_widget(Text::from(going_on), activity);
    let more = if app.viewport.is_following() { "" } else { "── ↓ more below: Ctrl+End " };
    frame
        .render_widget(Line::styled(format!("{more:─<width$}"), if app.dialog.is_some() { ACCENT } else { DIM }), rule);
    frame.render_widget(Text::from(panel), above);
    if let Some(field) = field(app) {
        frame.render_widget(Span::styled(PROMPT, ACCENT.bold()), input);
        let inside = Rect { x: PROMPT.len() as u16, width: field_width, ..input };
        field.draw(frame, inside.intersection(input), placeholder);
    }
    let (hints, style) = app.notice.clone().map_or_else(|| (hints(app), DIM), |notice| (vec![notice], BOLD));
    frame.render_widget(status::footer(&hints, style, &app.standing, width), footer);
    if *IS_MONOCHROME {
        frame.buffer_mut().set_style(area, PLAIN.fg(Color::Reset));
    }
}

/// Where typing goes.
fn field(app: &mut App) -> Option<&mut Input> {
    match &mut app.dialog {
        Some(dialog) => dialog.field().or(Some(&mut app.input).filter(|input| !input.is_empty())),
        None => Some(&mut app.input),
    }
}

fn going_on(app: &App, width: usize) -> Vec<Line<'static>> {
    let Core::Busy(_, activity) = &app.core else { return Vec::new() };
    let queued = app.queue.iter().take(MOST_QUEUED_SHOWN);
    let queued =
        queued.map(|draft| Line::styled(status::cut(&format!("  next: {}", one_line(&draft.shown)), width), DIM));
    app.dialog.is_none().then(|| activity.line(width)).into_iter().chain(queued).collect()
}

fn hints(app: &App) -> Vec<String> {
    let hints = match (&app.dialog, &app.popup, &app.core) {
        (Some(dialog), ..) => dialog.hints(),
        (_, Some(Popup::Completion(_)), _) => &["Tab completes", "Esc closes"],
        (_, Some(Popup::Tasks), _) => &["Ctrl+T closes"],
        (_, Some(_), _) => &["Enter picks", "type to narrow", "Esc closes"],
        (.., Core::Busy(..)) => &["Esc stops", "Ctrl+O unfolds"],
        (.., Core::Waiting(_)) => &["/help", "@file", "!command", "Ctrl+P commands", "Ctrl+N new line"],
    };
    let has_tasks = !app.standing.todos.is_empty() && app.dialog.is_none() && app.popup.is_none();
    let mut hints = Vec::from_iter(hints.iter().map(|&hint| hint.to_owned()));
    if has_tasks {
        hints.insert(1, "Ctrl+T tasks".to_owned());
    }
    hints
}

fn draw_transcript(app: &mut App, frame: &mut Frame, area: Rect) {
    app.viewport.area = area;
    for (line, (place, row)) in area.rows().zip(app.viewport.rows(app.transcript.items())) {
        frame.render_widget(&row.line, line);
        if let Some(columns) = app.selection.and_then(|selection| selection.columns(place, &row)) {
            let marked = Rect { x: line.x + columns.start as u16, width: columns.len() as u16, ..line };
            frame.buffer_mut().set_style(marked.intersection(line), PLAIN.reversed());
        }
    }
}
