//! Results as a terminal shows them, with the full screen's rendering.

use crossterm::cursor::{MoveToColumn, MoveUp};
use crossterm::terminal::{self, Clear, ClearType};
use kinglet_tui::render::{self, Markdown, Piece};
use std::io::{self, IsTerminal, Write};

pub fn is_wanted() -> bool {
    io::stdout().is_terminal() && anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
}

/// Columns and rows. The last column stays free, since terminals differ on what follows it.
fn size() -> (usize, usize) {
    let (columns, rows) = terminal::size().ok().filter(|(columns, _)| *columns > 0).unwrap_or((80, 24));
    (usize::from(columns) - 1, rows.into())
}

fn rows(pieces: &[Piece]) -> Vec<String> {
    let width = size().0;
    pieces.iter().flat_map(|piece| piece.rows(width)).map(|row| render::ansi(&row.line.spans)).collect()
}

pub fn print(pieces: &[Piece]) {
    let _ = write!(anstream::stdout(), "{}", String::from_iter(rows(pieces).into_iter().map(|row| row + "\n")));
}

/// Its lines are left for the terminal to wrap, so that they can be copied.
pub fn print_diff(diff: &str) {
    let lines = render::diff(diff).into_iter().map(|line| render::ansi(&line) + "\n");
    let _ = write!(anstream::stdout(), "{}", String::from_iter(lines));
}

/// A reply as it streams. Its unfinished block is written again as it grows, as far up as the cursor can reach.
#[derive(Default)]
pub struct Reply {
    markdown: Markdown,
    /// The cursor is at the start of the row below these.
    open_rows: Vec<String>,
}

impl Reply {
    pub fn push(&mut self, text: &str) {
        let (finished, open) = (rows(&self.markdown.push(text)), rows(&self.markdown.open()));
        let (old, new) = (&self.open_rows, Vec::from_iter(finished.iter().chain(&open)));
        let same = old.iter().zip(&new).take_while(|(old, new)| old == *new).count();
        let kept = same.max(old.len().saturating_sub(size().1.saturating_sub(1)));
        let mut update = match old.len() - kept {
            0 => String::new(),
            stale => format!("{}{}{}", MoveToColumn(0), MoveUp(stale as u16), Clear(ClearType::FromCursorDown)),
        };
        update.extend(new.iter().skip(kept).map(|row| format!("{row}\n")));
        super::result(update.as_bytes());
        self.open_rows = open;
    }
}
