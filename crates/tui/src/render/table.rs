//! Lays a table out in columns, or as lists where the window is too narrow for columns.

use ratatui::text::{Line, Span};

use super::wrap::total_width;
use super::{BOLD, DIM, DisplayRow, Paragraph, Spans, one_line};

const COLUMN_GAP: usize = 2;
/// If columns would have to shrink below this, each row is shown as a list instead.
const MIN_COLUMN_WIDTH: usize = 10;

/// A table of styled text, which can be laid out at any width.
#[derive(Debug, Clone, Default)]
pub struct Table {
    /// The cells, row by row. The first row is the heading.
    pub cells: Vec<Vec<Spans>>,
}

impl Table {
    /// Makes a table of unstyled text, with each cell made safe to show and put on one line.
    pub fn from_text(rows: &[Vec<String>]) -> Self {
        let mut cells = Vec::new();
        for row in rows {
            let row: Vec<Spans> = row.iter().map(|text| vec![Span::raw(one_line(text))]).collect();
            cells.push(row);
        }
        Self { cells }
    }

    /// Lays the table out in a window that is `width` columns wide.
    pub fn rows(&self, width: usize) -> Vec<DisplayRow> {
        match self.column_widths(width) {
            Some(column_widths) => self.rows_as_grid(&column_widths),
            None => self.rows_as_lists(width),
        }
    }

    /// Shrinks the widest columns until the table fits `width`. Returns `None` if they would get too narrow.
    fn column_widths(&self, width: usize) -> Option<Vec<usize>> {
        let column_count = self.cells.iter().map(Vec::len).max().unwrap_or(0);
        let natural_widths: Vec<usize> = (0..column_count).map(|column| self.widest_cell(column)).collect();
        let fits = |limit: usize| {
            let needed: usize = natural_widths.iter().map(|&natural| natural.min(limit) + COLUMN_GAP).sum();
            needed <= width + COLUMN_GAP
        };
        let limit = (MIN_COLUMN_WIDTH..=width).rev().find(|&limit| fits(limit))?;
        Some(natural_widths.iter().map(|&natural| natural.min(limit)).collect())
    }

    fn widest_cell(&self, column: usize) -> usize {
        self.cells.iter().filter_map(|row| row.get(column)).map(|cell: &Spans| total_width(cell)).max().unwrap_or(0)
    }

    fn rows_as_grid(&self, column_widths: &[usize]) -> Vec<DisplayRow> {
        let Some((heading, body)) = self.cells.split_first() else { return Vec::new() };
        let mut rows = grid_rows(heading, column_widths, |span| span.patch_style(BOLD));
        rows.push(rule(column_widths));
        for cells in body {
            rows.extend(grid_rows(cells, column_widths, |span| span));
        }
        rows
    }

    /// Shows each cell that is not empty as `heading: text`, with a blank row after each row of the table.
    fn rows_as_lists(&self, width: usize) -> Vec<DisplayRow> {
        let Some((heading, body)) = self.cells.split_first() else { return Vec::new() };
        let mut rows = Vec::new();
        for cells in body {
            for (name, cell) in heading.iter().zip(cells).filter(|(_, cell)| total_width(cell) > 0) {
                let label = Span::styled(format!("{}: ", Line::from(name.clone())), BOLD);
                rows.extend(Paragraph::new([vec![label], cell.clone()].concat()).rows(width));
            }
            rows.push(DisplayRow::default());
        }
        rows
    }
}

/// Wraps the `cells` of one row of a table, and sets them side by side. Their text goes through `restyle`.
fn grid_rows(cells: &[Spans], column_widths: &[usize], restyle: fn(Span<'static>) -> Span<'static>) -> Vec<DisplayRow> {
    let wrapped_cells: Vec<Vec<DisplayRow>> =
        cells.iter().zip(column_widths).map(|(cell, &width)| Paragraph::new(cell.clone()).rows(width)).collect();
    let height = wrapped_cells.iter().map(Vec::len).max().unwrap_or(0);
    let mut rows = Vec::new();
    for level in 0..height {
        let mut spans = Spans::new();
        for (cell, &width) in wrapped_cells.iter().zip(column_widths) {
            let text = cell.get(level).map(|row| row.line.spans.as_slice()).unwrap_or_default();
            let padding = (width + COLUMN_GAP).saturating_sub(total_width(text));
            spans.extend(text.iter().cloned().map(restyle));
            spans.push(Span::raw(" ".repeat(padding)));
        }
        // The last column needs no padding.
        spans.pop();
        rows.push(DisplayRow { line: spans.into(), ..DisplayRow::default() });
    }
    rows
}

/// Draws the line under the heading.
fn rule(column_widths: &[usize]) -> DisplayRow {
    let segments: Vec<String> = column_widths.iter().map(|&width| "─".repeat(width)).collect();
    let text = segments.join(&" ".repeat(COLUMN_GAP));
    DisplayRow { line: Line::from(Span::styled(text, DIM)), ..DisplayRow::default() }
}

#[cfg(test)]
mod tests {
    use super::super::{Element, plain_text};
    use super::*;

    #[test]
    fn a_table_wraps_and_then_becomes_a_list() {
        let rows =
            [["名前", "Meaning"], ["/undo", "Take back the last change"]].map(|row| row.map(String::from).into());
        let table = [Element::Table(Table::from_text(&rows))];
        assert_eq!(
            plain_text(&table, 22),
            "名前   Meaning\n─────  ───────────────\n/undo  Take back the\n       last change"
        );
        assert_eq!(plain_text(&table, 16), "名前: /undo\nMeaning: Take\nback the last\nchange\n");
    }
}
