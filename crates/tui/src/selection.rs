//! Text selected with the mouse. It is held by its position in the transcript, so it survives scrolling.

use std::ops::Range;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::render::DisplayRow;
use crate::viewport::RowPosition;

/// The position of one cell in the transcript. Positions compare in reading order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct CellPosition {
    pub row: RowPosition,
    pub column: usize,
}

/// The cells between two ends, both included. Either end may come first.
#[derive(Clone, Copy)]
pub struct MouseSelection {
    /// Where the button went down.
    pub anchor: CellPosition,
    /// Where the pointer has been dragged to.
    pub head: CellPosition,
}

impl MouseSelection {
    /// Returns the row of whichever end comes first.
    pub fn first_row(&self) -> RowPosition {
        self.anchor.min(self.head).row
    }

    /// Returns the selected columns of `row`, which is at `position`, or `None` if the selection does not reach it.
    pub fn columns(&self, position: RowPosition, row: &DisplayRow) -> Option<Range<usize>> {
        let first = self.anchor.min(self.head);
        let last = self.anchor.max(self.head);
        if first == last || !(first.row..=last.row).contains(&position) {
            return None;
        }
        let start = if position == first.row { first.column } else { 0 };
        let end = if position == last.row { last.column + 1 } else { usize::MAX };
        Some(start.max(row.margin)..end.min(row.line.width()))
    }

    /// Returns the selected text, with wrapped lines joined again and gutters left out.
    ///
    /// `rows` must begin at [`Self::first_row`].
    pub fn text(&self, rows: impl Iterator<Item = (RowPosition, DisplayRow)>) -> String {
        let mut text = String::new();
        for (position, row) in rows {
            let Some(columns) = self.columns(position, &row) else { break };
            if !row.is_continuation && position != self.first_row() {
                text.push('\n');
            }
            text += &text_in_columns(&row, columns);
        }
        text
    }
}

/// Returns the glyphs of `row` that overlap `columns`.
fn text_in_columns(row: &DisplayRow, columns: Range<usize>) -> String {
    let mut text = String::new();
    let mut start = 0;
    for glyph in row.line.to_string().graphemes(true) {
        let end = start + glyph.width();
        if start < columns.end && end > columns.start {
            text += glyph;
        }
        start = end;
    }
    text
}
