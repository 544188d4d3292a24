//! Reads the formats that are text: HTML, Markdown, reStructuredText and plain text.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use std::mem::take;

use super::builder::DocumentBuilder;

/// Selects the elements of a web page that are not its content.
const NOT_CONTENT: &str = "head, script, style, template, noscript, svg, nav, footer, button, select, iframe, img, \
    [hidden], [aria-hidden=true], [role=navigation], [role=search]";
/// A shorter run of punctuation than this does not underline a title in reStructuredText.
const MIN_RULE_LENGTH: usize = 3;

/// Reads a page by way of Markdown. If the page marks one element as its main content, only that is read.
pub fn read_html(source: &str, builder: &mut DocumentBuilder) {
    let page = dom_query::Document::from(source);
    page.select(NOT_CONTENT).remove();
    let main = page.select("main, [role=main]");
    let markdown = match main.nodes() {
        [content] => content.md(None),
        _ => page.md(None),
    };
    read_markdown(&markdown, builder);
}

/// Reads Markdown as plain text, in which only list items and the cells of tables are still marked.
pub fn read_markdown(source: &str, builder: &mut DocumentBuilder) {
    let mut text = String::new();
    for event in Parser::new_ext(source, Options::ENABLE_TABLES) {
        match event {
            Event::Text(piece) | Event::Code(piece) | Event::InlineHtml(piece) | Event::Html(piece) => text += &piece,
            Event::SoftBreak => text.push(' '),
            Event::HardBreak => text.push('\n'),
            Event::Start(Tag::Heading { .. }) => builder.add_paragraph(&take(&mut text)),
            Event::Start(Tag::Item) => text += "\n- ",
            Event::End(TagEnd::TableCell) => text += " | ",
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => {
                text.truncate(text.trim_end_matches([' ', '|']).len());
                text.push('\n');
            }
            Event::End(TagEnd::Heading(level)) => builder.add_heading(level as usize, &take(&mut text)),
            Event::End(TagEnd::Paragraph | TagEnd::CodeBlock | TagEnd::Table | TagEnd::List(_) | TagEnd::HtmlBlock) => {
                builder.add_paragraph(&take(&mut text));
            }
            _ => {}
        }
    }
}

/// How a title is ruled in reStructuredText.
#[derive(Clone, Copy, PartialEq, Eq)]
struct TitleStyle {
    mark: char,
    is_overlined: bool,
}

/// Reads reStructuredText, in which a title is a line above a rule. Levels go by the order in which the styles of rule
/// first appear.
pub fn read_restructured(source: &str, builder: &mut DocumentBuilder) {
    let mut styles = Vec::new();
    for block in source.split("\n\n") {
        let lines: Vec<&str> = block.trim_start_matches('\n').lines().collect();
        let is_overlined = lines.first().is_some_and(|first| rule_mark(first).is_some());
        let after_overline = if is_overlined { &lines[1..] } else { &lines[..] };
        if let [title, underline, rest @ ..] = after_overline
            && let Some(mark) = rule_mark(underline)
        {
            builder.add_heading(level_of(TitleStyle { mark, is_overlined }, &mut styles), title);
            builder.add_paragraph(&rest.join("\n"));
        } else {
            builder.add_paragraph(block);
        }
    }
}

/// If `line` is one punctuation mark repeated, returns that mark.
fn rule_mark(line: &str) -> Option<char> {
    let line = line.trim_end();
    let mark = line.chars().next().filter(char::is_ascii_punctuation)?;
    (line.len() >= MIN_RULE_LENGTH && line.chars().all(|c| c == mark)).then_some(mark)
}

/// Returns the index of `style` among those `seen` so far, and adds it if it is new.
fn level_of(style: TitleStyle, seen: &mut Vec<TitleStyle>) -> usize {
    if let Some(level) = seen.iter().position(|known| *known == style) {
        return level;
    }
    seen.push(style);
    seen.len() - 1
}

/// Reads text that has no headings, and blank lines between its paragraphs.
pub fn read_plain(source: &str, builder: &mut DocumentBuilder) {
    for paragraph in source.split("\n\n") {
        builder.add_paragraph(paragraph);
    }
}
