//! The basic text styles. Only the terminal's own colours are used, so any theme stays readable.

use crossterm::style::ContentStyle;
use ratatui::backend::IntoCrossterm;
use ratatui::style::{Color, Style};
use ratatui::text::Span;

/// The terminal's default style, which ordinary text has.
pub const PLAIN: Style = Style::new();
/// The style of secondary text, such as hints, notes and gutters.
pub const DIM: Style = Style::new().dim();
/// The style of titles, and of what the user has typed.
pub const BOLD: Style = Style::new().bold();
/// The style of what should catch the eye, such as the prompt, inline code and a tool's name.
pub const ACCENT: Style = Style::new().fg(Color::Cyan);

/// One line of text, as runs that each have a style.
pub type Spans = Vec<Span<'static>>;

/// Returns the text of `spans` with the ANSI escape sequences for their styles.
pub fn to_ansi(spans: &[Span]) -> String {
    let styled = spans.iter().map(|span| {
        let style: ContentStyle = span.style.into_crossterm();
        style.apply(&span.content).to_string()
    });
    styled.collect()
}
