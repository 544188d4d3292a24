//! Renders one block of Markdown that is not fenced code.
//!
//! Unlike in standard Markdown, single line breaks are kept, since models use them deliberately.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::Span;
use std::mem::take;

use super::text::leading_spaces;
use super::{ACCENT, BOLD, DIM, Element, PLAIN, Paragraph, Spans, Table, printable};

/// Deeper nesting would leave no room for the text.
const MAX_NESTING: usize = 6;
/// Markdown treats a block that is indented by this many spaces as code.
const CODE_INDENT: usize = 4;
const RULE_WIDTH: usize = 20;

/// The result of rendering one block.
pub struct RenderedProse {
    /// The block's paragraphs and tables, in order.
    pub elements: Vec<Element>,
    /// Whether the block is part of a list. If so, an indented block after it continues the list and is not code.
    pub is_in_list: bool,
}

/// Renders `block`. `follows_list` is the previous block's [`RenderedProse::is_in_list`].
pub fn render(block: &str, follows_list: bool) -> RenderedProse {
    let spaces = leading_spaces(block);
    let indent = if follows_list || spaces < CODE_INDENT { spaces } else { 0 };
    let source = escape_link_definitions(dedent(block, indent));
    let mut renderer = ProseRenderer { indent, ..ProseRenderer::default() };
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    for (event, range) in Parser::new_ext(&source, options).into_offset_iter() {
        let spaces_after = leading_spaces(&source[range.end..]);
        renderer.handle(event, &source[range], spaces_after);
    }
    renderer.end_line();
    RenderedProse { elements: renderer.elements, is_in_list: renderer.has_list || (follows_list && indent > 0) }
}

/// Removes up to `indent` spaces from the start of each line.
fn dedent(block: &str, indent: usize) -> String {
    block.split_inclusive('\n').map(|line| &line[leading_spaces(line).min(indent)..]).collect()
}

/// Escapes link definitions such as `[1]: ADDRESS`, so that they are shown as text.
///
/// The parser normally hides a definition and puts its address into the links that refer to it. Here each block is
/// parsed separately, so the address would be lost to links in other blocks.
fn escape_link_definitions(mut source: String) -> String {
    if !source.contains("]:") {
        return source;
    }
    let mut starts: Vec<usize> =
        Parser::new(&source).reference_definitions().iter().map(|(_, definition)| definition.span.start).collect();
    starts.sort_unstable();
    for start in starts.into_iter().rev() {
        source.insert(start, '\\');
    }
    source
}

struct OpenList {
    /// This is `None` in a list with bullets.
    next_number: Option<u64>,
    /// How far the current item's text is indented, which is the width of its bullet or number.
    item_indent: usize,
}

/// Turns the parser's events into elements.
#[derive(Default)]
struct ProseRenderer {
    elements: Vec<Element>,
    indent: usize,
    /// The line that has not ended.
    spans: Spans,
    /// The styles of the open tags, innermost last.
    styles: Vec<Style>,
    /// The open lists, innermost last.
    lists: Vec<OpenList>,
    /// The bullet or number that goes before the next line.
    bullet: Option<String>,
    quote_depth: usize,
    /// The table that has not ended.
    table: Table,
    /// The address of the link or image that has not ended.
    link_address: String,
    has_list: bool,
}

impl ProseRenderer {
    /// Handles one parser event. `source` is the event's Markdown text, and `spaces_after` counts the spaces after it.
    fn handle(&mut self, event: Event, source: &str, spaces_after: usize) {
        match event {
            // Double underscores are more often part of a name, such as `__init__`, than emphasis.
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) if source.starts_with('_') => {
                self.push_text("__", PLAIN)
            }
            Event::Start(tag) => self.start_tag(tag),
            Event::End(tag) => self.end_tag(tag),
            Event::Code(text) => self.push_text(&text, ACCENT),
            Event::Html(text) if text.starts_with("<!--") && text.trim_end().ends_with("-->") => {}
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.push_text(&text, PLAIN),
            Event::SoftBreak | Event::HardBreak => self.break_line(spaces_after),
            Event::Rule => {
                self.push_text(&"─".repeat(RULE_WIDTH), DIM);
                self.end_line();
            }
            _ => self.push_text(source, PLAIN),
        }
    }

    fn start_tag(&mut self, tag: Tag) {
        match tag {
            Tag::Heading { .. } => self.styles.push(BOLD.underlined()),
            Tag::Strong => self.styles.push(BOLD),
            Tag::Emphasis => self.styles.push(PLAIN.italic()),
            Tag::Strikethrough => self.styles.push(PLAIN.crossed_out()),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => self.link_address = dest_url.into_string(),
            Tag::CodeBlock(_) => self.indent += CODE_INDENT,
            Tag::BlockQuote(_) => {
                self.end_line();
                self.quote_depth += 1;
            }
            Tag::List(first_number) => {
                self.end_line();
                self.lists.push(OpenList { next_number: first_number, item_indent: 0 });
                self.has_list = true;
            }
            Tag::Item => self.start_list_item(),
            Tag::TableHead | Tag::TableRow => self.table.cells.push(Vec::new()),
            _ => {}
        }
    }

    fn start_list_item(&mut self) {
        let Some(list) = self.lists.last_mut() else { return };
        let bullet = match list.next_number {
            Some(number) => format!("{number}. "),
            None => "• ".to_owned(),
        };
        list.next_number = list.next_number.map(|number| number + 1);
        list.item_indent = bullet.chars().count();
        self.bullet = Some(bullet);
    }

    fn end_tag(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong | TagEnd::Emphasis | TagEnd::Strikethrough => {
                self.styles.pop();
            }
            TagEnd::Link | TagEnd::Image => self.end_link(),
            TagEnd::TableCell => self.end_table_cell(),
            TagEnd::Table => self.elements.push(Element::Table(take(&mut self.table))),
            _ => self.end_block(tag),
        }
    }

    /// Shows the address after the link's text, unless the text is the address.
    fn end_link(&mut self) {
        let address = take(&mut self.link_address);
        if self.spans.last().is_none_or(|text| text.content != address) {
            self.push_text(&format!(" ({address})"), DIM);
        }
    }

    fn end_table_cell(&mut self) {
        if let Some(row) = self.table.cells.last_mut() {
            row.push(take(&mut self.spans));
        }
    }

    fn end_block(&mut self, tag: TagEnd) {
        self.end_line();
        match tag {
            TagEnd::Heading(_) => {
                self.styles.pop();
            }
            TagEnd::CodeBlock => self.indent -= CODE_INDENT,
            TagEnd::BlockQuote(_) => self.quote_depth -= 1,
            TagEnd::List(_) => {
                self.lists.pop();
            }
            _ => {}
        }
    }

    /// Ends the line. Outside lists and quotes, the next one keeps the indentation that the parser drops.
    fn break_line(&mut self, next_indent: usize) {
        self.end_line();
        if self.lists.is_empty() && self.quote_depth == 0 && next_indent > 0 {
            self.push_text(&" ".repeat(next_indent), PLAIN);
        }
    }

    fn push_text(&mut self, text: &str, base_style: Style) {
        let style = self.styles.iter().rev().take(MAX_NESTING).fold(base_style, |all, style| all.patch(*style));
        // A character reference, such as `&#27;`, may have become a control character.
        for part in printable(text).split_inclusive('\n') {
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
        let list_indent: usize = self.lists.iter().take(MAX_NESTING).map(|list| list.item_indent).sum();
        let padding = Span::raw(" ".repeat((self.indent + list_indent).saturating_sub(bullet.width())));
        let gutter = vec![Span::styled("│ ".repeat(self.quote_depth.min(MAX_NESTING)), DIM)];
        let paragraph = Paragraph { marker: vec![padding, bullet], gutter, spans: take(&mut self.spans) };
        self.elements.push(paragraph.into());
    }
}
