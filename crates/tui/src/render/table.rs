use ratatui::text::{Line, Span};

use super::wrap::width;
use super::{BOLD, DIM, Paragraph, Row, Spans, one_line};

const GAP: usize = 2;
/// If columns would get less than this, each row is shown as a list instead.
const NARROWEST: usize = 10;

/// The first row is the heading.
#[derive(Debug, Clone, Default)]
pub struct Table(pub Vec<Vec<Spans>>);

impl Table {
    pub fn of_text(rows: &[Vec<String>]) -> Self {
        Self(rows.iter().map(|row| row.iter().map(|cell| vec![Span::raw(one_line(cell))]).collect()).collect())
    }

    pub fn rows(&self, columns: usize) -> Vec<Row> {
        let Some(widths) = self.widths(columns) else { return self.as_lists(columns) };
        let mut rows = Vec::new();
        for (index, cells) in self.0.iter().enumerate() {
            let wrapped = cells.iter().zip(&widths).map(|(cell, &room)| Paragraph::new(cell.clone()).rows(room));
            let wrapped = Vec::from_iter(wrapped);
            for level in 0..wrapped.iter().map(Vec::len).max().unwrap_or(0) {
                let mut spans = Spans::new();
                for (cell, room) in wrapped.iter().zip(&widths) {
                    let part = cell.get(level).map_or(&[][..], |row| &row.line.spans);
                    spans.extend(part.iter().cloned().map(|it| if index == 0 { it.patch_style(BOLD) } else { it }));
                    spans.push(Span::raw(" ".repeat((room + GAP).saturating_sub(width(part)))));
                }
                spans.pop();
                rows.push(Row { line: spans.into(), ..Row::default() });
            }
            if index == 0 {
                let rule = Vec::from_iter(widths.iter().map(|&room| "─".repeat(room))).join(&" ".repeat(GAP));
                rows.push(Row { line: Line::from(Span::styled(rule, DIM)), ..Row::default() });
            }
        }
        rows
    }

    /// The widest columns give way first.
    fn widths(&self, columns: usize) -> Option<Vec<usize>> {
        let count = self.0.iter().map(Vec::len).max().unwrap_or(0);
        let widest = |column| self.0.iter().filter_map(|row| row.get(column)).map(|cell: &Spans| width(cell)).max();
        let natural = Vec::from_iter((0..count).map(|column| widest(column).unwrap_or(0)));
        let fits = |most: &usize| natural.iter().map(|it| it.min(most) + GAP).sum::<usize>() <= columns + GAP;
        let most = (NARROWEST..=columns).rev().find(fits)?;
        Some(natural.iter().map(|&it| it.min(most)).collect())
    }

    fn as_lists(&self, columns: usize) -> Vec<Row> {
        let Some((heading, body)) = self.0.split_first() else { return Vec::new() };
        let mut rows = Vec::new();
        for cells in body {
            for (name, cell) in heading.iter().zip(cells).filter(|(_, cell)| width(cell) > 0) {
                let name = Span::styled(format!("{}: ", Line::from(name.clone())), BOLD);
                rows.extend(Paragraph::new([vec![name], cell.clone()].concat()).rows(columns));
            }
            rows.push(Row::default());
        }
        rows
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Piece, shown};
    use super::*;

    #[test]
    fn a_table_wraps_and_then_becomes_a_list() {
        let rows =
            [["名前", "Meaning"], ["/undo", "Take back the last change"]].map(|row| row.map(String::from).into());
        let table = [Piece::Table(Table::of_text(&rows))];
        assert_eq!(
            shown(&table, 22),
            "名前   Meaning\n─────  ───────────────\n/undo  Take back the\n       last change"
        );
        assert_eq!(shown(&table, 16), "名前: /undo\nMeaning: Take\nback the last\nchange\n");
    }
}
