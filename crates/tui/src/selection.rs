//! Text selected with the mouse. It is held by place in the transcript, so it survives scrolling.

use std::ops::Range;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::render::Row;
use crate::viewport::Place;

/// A row, and a column in it.
pub type Point = (Place, usize);

#[derive(Clone, Copy)]
pub struct Selection {
    pub anchor: Point,
    pub head: Point,
}

impl Selection {
    pub fn start(&self) -> Place {
        self.anchor.min(self.head).0
    }

    /// The selected columns of the row at `place`.
    pub fn columns(&self, place: Place, row: &Row) -> Option<Range<usize>> {
        let (first, last) = (self.anchor.min(self.head), self.anchor.max(self.head));
        let start = if place == first.0 { first.1 } else { 0 };
        let end = if place == last.0 { last.1 + 1 } else { usize::MAX };
        (first != last && (first.0..=last.0).contains(&place)).then(|| start.max(row.margin)..end.min(row.line.width()))
    }

    /// `rows` begin at its start. Wrapped lines are joined again, and gutters left out.
    pub fn text(&self, rows: impl Iterator<Item = (Place, Row)>) -> String {
        let mut text = String::new();
        for (place, row) in rows {
            let Some(columns) = self.columns(place, &row) else { break };
            if !row.continues && place != self.start() {
                text.push('\n');
            }
            let mut column = 0;
            for glyph in row.line.to_string().graphemes(true) {
                let start = column;
                column += glyph.width();
                if start < columns.end && column > columns.start {
                    text += glyph;
                }
            }
        }
        text
    }
}
