//! Styled text that has not been wrapped yet, so that it can be laid out again when the window is resized.

use ratatui::style::Style;
use ratatui::text::Span;

use super::{DIM, DisplayRow, Paragraph, Table, printable};

/// A part of a document that can be laid out at any width.
#[derive(Debug, Clone)]
pub enum Element {
    /// One line of text, which wraps onto as many rows as it needs.
    Paragraph(Paragraph),
    /// A table, whose columns shrink to fit.
    Table(Table),
}

impl Element {
    /// Makes an element that takes up one empty row.
    pub fn blank() -> Self {
        Paragraph::default().into()
    }

    /// Lays the element out in a window that is `width` columns wide.
    pub fn rows(&self, width: usize) -> Vec<DisplayRow> {
        match self {
            Self::Paragraph(paragraph) => paragraph.rows(width),
            Self::Table(table) => table.rows(width),
        }
    }
}

impl From<Paragraph> for Element {
    fn from(paragraph: Paragraph) -> Self {
        Self::Paragraph(paragraph)
    }
}

/// Makes one element of each line of `text`, with `gutter` dimmed before each row.
pub fn lines_with_gutter(gutter: &'static str, text: &str, style: Style) -> Vec<Element> {
    let element = |line: &str| {
        let paragraph = Paragraph::new(vec![Span::styled(line.to_owned(), style)]);
        Element::Paragraph(paragraph.with_gutter(Span::styled(gutter, DIM)))
    };
    printable(text).lines().map(element).collect()
}
