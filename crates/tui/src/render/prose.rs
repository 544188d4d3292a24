//! One block of Markdown that is not fenced code. Line breaks are kept, since models mean them.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::Span;
use std::mem::take;

use super::{ACCENT, BOLD, DIM, PLAIN, Paragraph, Piece, Spans, Table};

/// Deeper nesting would leave no room for the text.
const DEEPEST: usize = 6;

/// Also returns whether the block is part of a list, since the next may then be indented without being code.
pub fn render(block: &str, follows_list: bool) -> (Vec<Piece>, bool) {
    let spaces = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let indent = if follows_list || spaces(block) < 4 { spaces(block) } else { 0 };
    let source = String::from_iter(block.split_inclusive('\n').map(|line| &line[spaces(line).min(indent)..]));
    let source = with_definitions_as_text(source);
    let mut writer = Writer { indent, ..Writer::default() };
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    for (event, range) in Parser::new_ext(&source, options).into_offset_iter() {
        writer.take(event, &source[range.clone()], spaces(&source[range.end..]));
    }
    writer.end_line();
    (writer.pieces, writer.has_list || (follows_list && indent > 0))
}

/// The parser drops a line such as `[1]: ADDRESS`, and its links are in other blocks.
fn with_definitions_as_text(mut source: String) -> String {
    if source.contains("]:") {
        let mut starts =
            Vec::from_iter(Parser::new(&source).reference_definitions().iter().map(|(_, it)| it.span.start));
        starts.sort_unstable();
        starts.into_iter().rev().for_each(|start| source.insert(start, '\\'));
    }
    source
}

#[derive(Default)]
struct Writer {
    pieces: Vec<Piece>,
    indent: usize,
    spans: Spans,
    styles: Vec<Style>,
    /// For each open list, its next number, and how far its item's text is indented.
    lists: Vec<(Option<u64>, usize)>,
    bullet: Option<String>,
    quotes: usize,
    table: Table,
    address: String,
    has_list: bool,
}

impl Writer {
    fn take(&mut self, event: Event, source: &str, spaces_after: usize) {
        match event {
            // More often a name, such as `__init__`, than emphasis.
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) if source.starts_with('_') => self.text("__", PLAIN),
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Code(text) => self.text(&text, ACCENT),
            Event::Html(text) if text.starts_with("<!--") && text.trim_end().ends_with("-->") => {}
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.text(&text, PLAIN),
            Event::SoftBreak | Event::HardBreak => {
                self.end_line();
                if self.lists.is_empty() && self.quotes == 0 && spaces_after > 0 {
                    self.text(&" ".repeat(spaces_after), PLAIN);
                }
            }
            Event::Rule => {
                self.text(&"─".repeat(20), DIM);
                self.end_line();
            }
            _ => self.text(source, PLAIN),
        }
    }

    fn start(&mut self, tag: Tag) {
        match tag {
            Tag::Heading { .. } => self.styles.push(BOLD.underlined()),
            Tag::Strong => self.styles.push(BOLD),
            Tag::Emphasis => self.styles.push(PLAIN.italic()),
            Tag::Strikethrough => self.styles.push(PLAIN.crossed_out()),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => self.address = dest_url.into_string(),
            Tag::CodeBlock(_) => self.indent += 4,
            Tag::BlockQuote(_) => {
                self.end_line();
                self.quotes += 1;
            }
            Tag::List(first) => {
                self.end_line();
                self.lists.push((first, 0));
                self.has_list = true;
            }
            Tag::Item => {
                let Some((number, hang)) = self.lists.last_mut() else { return };
                let bullet = number.map_or("• ".to_owned(), |number| format!("{number}. "));
                (*number, *hang) = (number.map(|number| number + 1), bullet.chars().count());
                self.bullet = Some(bullet);
            }
            Tag::TableHead | Tag::TableRow => self.table.0.push(Vec::new()),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong | TagEnd::Emphasis | TagEnd::Strikethrough => drop(self.styles.pop()),
            TagEnd::Link | TagEnd::Image => {
                let address = take(&mut self.address);
                if self.spans.last().is_none_or(|text| text.content != address) {
                    self.text(&format!(" ({address})"), DIM);
                }
            }
            TagEnd::TableCell => self.table.0.last_mut().into_iter().for_each(|row| row.push(take(&mut self.spans))),
            TagEnd::Table => self.pieces.push(Piece::Table(take(&mut self.table))),
            _ => {
                self.end_line();
                match tag {
                    TagEnd::Heading(_) => drop(self.styles.pop()),
                    TagEnd::CodeBlock => self.indent -= 4,
                    TagEnd::BlockQuote(_) => self.quotes -= 1,
                    TagEnd::List(_) => drop(self.lists.pop()),
                    _ => {}
                }
            }
        }
    }

    /// A character reference, such as `&#27;`, may have become an active character.
    fn text(&mut self, text: &str, style: Style) {
        let style = self.styles.iter().rev().take(DEEPEST).fold(style, |all, style| all.patch(*style));
        for part in super::printable(text).split_inclusive('\n') {
            self.spans.push(Span::styled(part.trim_end_matches('\n').to_owned(), style));
            if part.ends_with('\n') {
                self.end_line();
            }
        }
    }

    fn end_line(&mut self) {
        if self.spans.is_empty() && self.bullet.is_none() {
            return;
        }
        let bullet = Span::raw(self.bullet.take().unwrap_or_default());
        let depth = self.indent + self.lists.iter().take(DEEPEST).map(|(_, hang)| hang).sum::<usize>();
        let padding = Span::raw(" ".repeat(depth.saturating_sub(bullet.width())));
        let gutter = vec![Span::styled("│ ".repeat(self.quotes.min(DEEPEST)), DIM)];
        self.pieces.push(Paragraph { marker: vec![padding, bullet], gutter, spans: take(&mut self.spans) }.into());
    }
}
