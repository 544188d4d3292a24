//! Turns text into styled rows. Only the terminal's own colours are used, so any theme stays readable.

mod diff;
mod highlight;
mod markdown;
mod prose;
mod table;
mod wrap;

pub use diff::diff;
pub use markdown::Markdown;
pub use table::Table;
pub use wrap::{Paragraph, Row};

use crossterm::style::ContentStyle;
use ratatui::backend::IntoCrossterm;
use ratatui::style::{Color, Style};
use ratatui::text::Span;
use std::time::Duration;

pub const PLAIN: Style = Style::new();
pub const DIM: Style = Style::new().dim();
pub const BOLD: Style = Style::new().bold();
pub const ACCENT: Style = Style::new().fg(Color::Cyan);
const LONGEST_GIST_LINE: usize = 160;

pub type Spans = Vec<Span<'static>>;

/// What can be laid out at any width.
#[derive(Debug, Clone)]
pub enum Piece {
    Paragraph(Paragraph),
    Table(Table),
}

impl Piece {
    pub fn blank() -> Self {
        Paragraph::default().into()
    }

    pub fn rows(&self, width: usize) -> Vec<Row> {
        match self {
            Self::Paragraph(paragraph) => paragraph.rows(width),
            Self::Table(table) => table.rows(width),
        }
    }
}

impl From<Paragraph> for Piece {
    fn from(paragraph: Paragraph) -> Self {
        Self::Paragraph(paragraph)
    }
}

/// One piece a line, each behind `gutter`.
pub fn lines(gutter: &'static str, text: &str, style: Style) -> Vec<Piece> {
    let line =
        |line: &str| Paragraph::new(vec![Span::styled(line.to_owned(), style)]).behind(Span::styled(gutter, DIM));
    printable(text).lines().map(|text| line(text).into()).collect()
}

/// Control characters could move the cursor, and bidirectional ones reorder what the user approves.
pub fn is_active(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// With active characters spelled out.
pub fn printable(text: &str) -> String {
    let mut shown = String::new();
    for character in text.replace("\r\n", "\n").chars() {
        match character {
            '\n' | '\t' => shown.push(character),
            _ if is_active(character) => shown.extend(character.escape_unicode()),
            _ => shown.push(character),
        }
    }
    shown
}

pub fn one_line(text: &str) -> String {
    printable(text).replace(['\n', '\t'], " ")
}

/// The little of a tool's result that is worth a user's look.
pub fn gist<'t>(tool: &str, is_error: bool, text: &'t str) -> Vec<&'t str> {
    let lines = text.trim_end().lines().map(|line| &line[..line.floor_char_boundary(LONGEST_GIST_LINE)]);
    match tool {
        "bash" | "run_tests" | "run_checks" => Vec::from_iter(lines.rev().take(4)).into_iter().rev().collect(),
        "todo_update" => lines.collect(),
        _ => lines.take(usize::from(is_error || tool == "git_commit")).collect(),
    }
}

pub fn seconds(time: Duration) -> String {
    match time.as_secs() {
        0..10 => format!("{:.1} s", time.as_secs_f32()),
        whole @ 10..120 => format!("{whole} s"),
        whole => format!("{} min {} s", whole / 60, whole % 60),
    }
}

/// With the escape sequences for their styles.
pub fn ansi(spans: &[Span]) -> String {
    let styled = spans.iter().map(|span| {
        let style: ContentStyle = span.style.into_crossterm();
        style.apply(&span.content).to_string()
    });
    styled.collect()
}

#[cfg(test)]
pub fn shown(pieces: &[Piece], width: usize) -> String {
    let rows = pieces.iter().flat_map(|piece| piece.rows(width));
    Vec::from_iter(rows.map(|row| row.line.to_string().trim_end().to_owned())).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_drive_the_terminal() {
        assert_eq!(printable("a\x1b[2J\u{9b}\u{202E}\rb\r\n\té"), "a\\u{1b}[2J\\u{9b}\\u{202e}\\u{d}b\n\té");
    }
}
