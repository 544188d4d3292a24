//! Results as a terminal shows them, with the full screen's rendering.

use crossterm::cursor::{MoveToColumn, MoveUp};
use crossterm::terminal::{self, Clear, ClearType};
use kinglet_tui::render::{self, Element, Markdown};
use std::io::{self, IsTerminal, Write};

use super::streams::to_stdout;

/// The columns and rows that are assumed of a terminal which does not tell its size.
const DEFAULT_TERMINAL_SIZE: (u16, u16) = (80, 24);

/// Returns whether standard output is a terminal on which the user wants colour.
pub fn is_enabled() -> bool {
    io::stdout().is_terminal() && anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
}

/// Prints `elements`, wrapped to the terminal's width.
pub fn print(elements: &[Element]) {
    print_lines(ansi_rows(elements));
}

/// Prints a coloured diff. Its lines are left for the terminal to wrap, so that they can be copied.
pub fn print_diff(diff: &str) {
    print_lines(render::diff(diff).into_iter().map(|line| render::to_ansi(&line)));
}

fn print_lines(lines: impl IntoIterator<Item = String>) {
    let text: String = lines.into_iter().map(|line| line + "\n").collect();
    let _ = write!(anstream::stdout(), "{text}");
}

/// Lays `elements` out for the terminal, with the escape sequences for their styles.
fn ansi_rows(elements: &[Element]) -> Vec<String> {
    let (columns, _) = terminal_size();
    // The last column is left empty, since terminals differ in how they wrap after a completely full row.
    let width = usize::from(columns) - 1;
    elements.iter().flat_map(|element| element.rows(width)).map(|row| render::to_ansi(&row.line.spans)).collect()
}

/// Breaks `text` between words to fit the terminal.
pub fn wrapped(text: &str) -> String {
    let (columns, _) = terminal_size();
    let rows =
        render::lines_with_gutter("", text, render::PLAIN).into_iter().flat_map(|line| line.rows(columns.into()));
    rows.map(|row| row.line.to_string().trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

/// Returns the terminal's columns, of which there is at least one, and its rows.
fn terminal_size() -> (u16, u16) {
    terminal::size().ok().filter(|(columns, _)| *columns > 0).unwrap_or(DEFAULT_TERMINAL_SIZE)
}

/// A reply that is being streamed. Its unfinished block is redrawn as it grows, except for rows that have scrolled off
/// the screen, which the cursor cannot reach.
#[derive(Default)]
pub struct StyledReply {
    markdown: Markdown,
    /// The rows of the unfinished block. The cursor is at the start of the row below these.
    open_rows: Vec<String>,
}

impl StyledReply {
    /// Takes the next part of the reply, and rewrites only the rows that it changes.
    pub fn push(&mut self, text: &str) {
        let mut new_rows = ansi_rows(&self.markdown.push(text));
        let open_rows = ansi_rows(&self.markdown.open());
        new_rows.extend_from_slice(&open_rows);
        let kept = self.count_rows_to_keep(&new_rows);
        let mut update = erase_rows_above(self.open_rows.len() - kept);
        for row in new_rows.iter().skip(kept) {
            update.push_str(row);
            update.push('\n');
        }
        to_stdout(update.as_bytes());
        self.open_rows = open_rows;
    }

    /// Counts the open rows that stay, because `new_rows` start with them or because they have scrolled out of reach.
    fn count_rows_to_keep(&self, new_rows: &[String]) -> usize {
        let unchanged = self.open_rows.iter().zip(new_rows).take_while(|(old, new)| old == new).count();
        let (_, height) = terminal_size();
        let reachable = usize::from(height).saturating_sub(1);
        unchanged.max(self.open_rows.len().saturating_sub(reachable))
    }
}

/// Returns the escape sequences that move the cursor up by `count` rows, and erase everything from there on.
fn erase_rows_above(count: usize) -> String {
    if count == 0 {
        return String::new();
    }
    format!("{}{}{}", MoveToColumn(0), MoveUp(count as u16), Clear(ClearType::FromCursorDown))
}
