//! Word wrapping: breaks a styled line into rows that fit the window.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::Spans;

const EXPANDED_TAB: &str = "    ";
/// However narrow the window, a row has room for one wide glyph.
const MIN_TEXT_WIDTH: usize = 2;

/// One line of styled text, before it is wrapped.
#[derive(Debug, Clone, Default)]
pub struct Paragraph {
    /// The prefix of the first row, such as a bullet. It is included when the user copies the text.
    pub marker: Spans,
    /// The prefix of every row, such as a quote's bar. It is decoration, and is left out when the user copies the text.
    pub gutter: Spans,
    /// The text that is wrapped.
    pub spans: Spans,
}

/// One row of the terminal, after wrapping.
#[derive(Debug, Clone, Default)]
pub struct DisplayRow {
    /// Everything that is drawn on the row, with its gutter and marker.
    pub line: Line<'static>,
    /// How many columns at the start of the row are not text, and so cannot be selected.
    pub margin: usize,
    /// Whether the row continues a line that was wrapped.
    pub is_continuation: bool,
}

/// A grapheme cluster, which is never split across rows.
struct Glyph<'t> {
    text: &'t str,
    style: Style,
}

/// A place where a row could end.
struct BreakPoint {
    glyphs_before: usize,
    width_before: usize,
}

/// Returns how many columns `spans` take up.
pub fn total_width(spans: &[Span]) -> usize {
    spans.iter().map(Span::width).sum()
}

impl Paragraph {
    /// Makes a paragraph with no marker and no gutter.
    pub fn new(spans: Spans) -> Self {
        Self { spans, ..Self::default() }
    }

    /// Puts `gutter` before every row, to the left of any gutter that is there already.
    pub fn with_gutter(mut self, gutter: Span<'static>) -> Self {
        self.gutter.insert(0, gutter);
        self
    }

    /// Wraps the paragraph in a window that is `width` columns wide. There is always at least one row.
    pub fn rows(&self, width: usize) -> Vec<DisplayRow> {
        let gutter_width = total_width(&self.gutter);
        let hanging_indent = total_width(&self.marker).min(width / 2);
        let glyphs = self.glyphs();
        let mut rest = &glyphs[..];
        let mut rows = Vec::new();
        while rows.is_empty() || !rest.is_empty() {
            let is_continuation = !rows.is_empty();
            let prefix =
                if is_continuation { vec![Span::raw(" ".repeat(hanging_indent))] } else { self.marker.clone() };
            let margin = if is_continuation { gutter_width + hanging_indent } else { gutter_width };
            let room = width.saturating_sub(gutter_width + total_width(&prefix)).max(MIN_TEXT_WIDTH);
            let (taken, later) = rest.split_at(row_length(rest, room));
            let line = Line::from([self.gutter.clone(), prefix, merge_into_spans(taken)].concat());
            rows.push(DisplayRow { line, margin, is_continuation });
            rest = later;
        }
        rows
    }

    fn glyphs(&self) -> Vec<Glyph<'_>> {
        let mut glyphs = Vec::new();
        for span in &self.spans {
            for grapheme in span.content.graphemes(true) {
                let text = if grapheme == "\t" { EXPANDED_TAB } else { grapheme };
                glyphs.push(Glyph { text, style: span.style });
            }
        }
        glyphs
    }
}

/// Returns how many of `glyphs` go on a row of `room` columns. A row ends after a space or a wide glyph if it can.
fn row_length(glyphs: &[Glyph], room: usize) -> usize {
    let mut used = 0;
    let mut last_break: Option<BreakPoint> = None;
    for (index, glyph) in glyphs.iter().enumerate() {
        used += glyph.text.width();
        if used > room {
            return match last_break {
                Some(point) if point.is_worthwhile(glyphs, room) => point.glyphs_before,
                _ => index.max(1),
            };
        }
        if glyph.text == " " || glyph.text.width() > 1 {
            last_break = Some(BreakPoint { glyphs_before: index + 1, width_before: used });
        }
    }
    glyphs.len()
}

impl BreakPoint {
    /// Returns whether to end the row here. The answer is no if the row would be at least half empty and the next word
    /// is too long for a whole row, since that word must be split anyway.
    fn is_worthwhile(&self, glyphs: &[Glyph], room: usize) -> bool {
        let next_word = glyphs[self.glyphs_before..].iter().take_while(|glyph| glyph.text != " ");
        self.width_before > room / 2 || next_word.take(room + 1).count() <= room
    }
}

/// Makes one span of each run of glyphs that have the same style.
fn merge_into_spans(glyphs: &[Glyph]) -> Spans {
    let mut spans = Spans::new();
    for run in glyphs.chunk_by(|left, right| left.style == right.style) {
        let text: String = run.iter().map(|glyph| glyph.text).collect();
        spans.push(Span::styled(text, run[0].style));
    }
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrapped(paragraph: &Paragraph, width: usize) -> Vec<String> {
        paragraph.rows(width).iter().map(|row| row.line.to_string()).collect()
    }

    #[test]
    fn a_word_that_fits_a_row_is_not_cut() {
        let paragraph = Paragraph::new(vec![Span::raw("a 123456789")]);
        assert_eq!(wrapped(&paragraph, 10), ["a ", "123456789"]);
    }

    #[test]
    fn a_wide_marker_pushes_no_text_off_the_row() {
        let paragraph = Paragraph { marker: vec![Span::raw("marker: ")], ..Paragraph::new(vec![Span::raw("abc def")]) };
        assert_eq!(wrapped(&paragraph, 12), ["marker: abc ", "      def"]);
    }

    #[test]
    fn rows_fit_and_lose_nothing() {
        let text = "plain words 日本語のテキスト 👨‍👩‍👧 e\u{301} and_a_very_long_identifier_without_spaces end";
        let paragraph = Paragraph::new(vec![Span::raw(text)]);
        for width in 2..50 {
            assert!(paragraph.rows(width).iter().all(|row| row.line.width() <= width), "{width}");
            assert_eq!(wrapped(&paragraph, width).concat(), text);
        }
    }
}
