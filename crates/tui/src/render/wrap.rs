//! Breaks a styled line into rows.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::Spans;

const TAB: &str = "    ";

#[derive(Debug, Clone, Default)]
pub struct Paragraph {
    /// Before the first row, such as a bullet. It is part of the text.
    pub marker: Spans,
    /// Before every row. It is only decoration, so it is not copied.
    pub gutter: Spans,
    pub spans: Spans,
}

#[derive(Debug, Clone, Default)]
pub struct Row {
    pub line: Line<'static>,
    /// Columns at its start that are not text.
    pub margin: usize,
    /// It goes on from the row before.
    pub continues: bool,
}

pub fn width(spans: &[Span]) -> usize {
    spans.iter().map(Span::width).sum()
}

impl Paragraph {
    pub fn new(spans: Spans) -> Self {
        Self { spans, ..Self::default() }
    }

    pub fn behind(mut self, gutter: Span<'static>) -> Self {
        self.gutter.insert(0, gutter);
        self
    }

    /// At least one.
    pub fn rows(&self, columns: usize) -> Vec<Row> {
        let (gutter, hang) = (width(&self.gutter), width(&self.marker).min(columns / 2));
        let glyphs = self.spans.iter().flat_map(|span| {
            span.content.graphemes(true).map(|glyph| (if glyph == "\t" { TAB } else { glyph }, span.style))
        });
        let glyphs = Vec::from_iter(glyphs);
        let (mut rows, mut rest) = (Vec::new(), &glyphs[..]);
        while rows.is_empty() || !rest.is_empty() {
            let continues = !rows.is_empty();
            let lead = if continues { vec![Span::raw(" ".repeat(hang))] } else { self.marker.clone() };
            let room = columns.saturating_sub(gutter + width(&lead)).max(2);
            let (taken, later) = rest.split_at(fitting(rest, room));
            let line = Line::from([self.gutter.clone(), lead, joined(taken)].concat());
            rows.push(Row { line, margin: gutter + if continues { hang } else { 0 }, continues });
            rest = later;
        }
        rows
    }
}

/// How many glyphs go on a row. It ends after a space or a wide glyph, unless that would leave it half empty
/// for a word that must be cut anyway.
fn fitting(glyphs: &[(&str, Style)], room: usize) -> usize {
    let (mut used, mut last_break) = (0, None);
    for (index, (glyph, _)) in glyphs.iter().enumerate() {
        used += glyph.width();
        if used > room {
            let word = |at: usize| glyphs[at..].iter().take_while(|it| it.0 != " ").take(room + 1).count();
            let is_good = |&(at, used): &(usize, usize)| used > room / 2 || word(at) <= room;
            return last_break.filter(is_good).map_or(index.max(1), |(at, _)| at);
        } else if *glyph == " " || glyph.width() > 1 {
            last_break = Some((index + 1, used));
        }
    }
    glyphs.len()
}

fn joined(glyphs: &[(&str, Style)]) -> Spans {
    let runs = glyphs.chunk_by(|a, b| a.1 == b.1);
    runs.map(|run| Span::styled(String::from_iter(run.iter().map(|(glyph, _)| *glyph)), run[0].1)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_that_fits_a_row_is_not_cut() {
        let rows = Paragraph::new(vec![Span::raw("a 123456789")]).rows(10);
        assert_eq!(Vec::from_iter(rows.iter().map(|row| row.line.to_string())), ["a ", "123456789"]);
    }

    #[test]
    fn a_wide_marker_pushes_no_text_off_the_row() {
        let paragraph = Paragraph { marker: vec![Span::raw("marker: ")], ..Paragraph::new(vec![Span::raw("abc def")]) };
        assert_eq!(
            Vec::from_iter(paragraph.rows(12).iter().map(|row| row.line.to_string())),
            ["marker: abc ", "      def"]
        );
    }

    #[test]
    fn rows_fit_and_lose_nothing() {
        let text = "plain words 日本語のテキスト 👨‍👩‍👧 e\u{301} and_a_very_long_identifier_without_spaces end";
        for columns in 2..50 {
            let rows = Paragraph::new(vec![Span::raw(text)]).rows(columns);
            assert!(rows.iter().all(|row| row.line.width() <= columns), "{columns}");
            assert_eq!(String::from_iter(rows.iter().map(|row| row.line.to_string())), text);
        }
    }
}
