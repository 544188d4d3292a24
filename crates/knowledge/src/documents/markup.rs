//! Markdown, reStructuredText and HTML, as plain text.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::Outline;

const NOT_CONTENT: &str = "head, script, style, template, noscript, svg, nav, footer, button, select, iframe, img, \
    [hidden], [aria-hidden=true], [role=navigation], [role=search]";

pub fn html(source: &str, outline: &mut Outline) {
    let page = dom_query::Document::from(source);
    page.select(NOT_CONTENT).remove();
    let main = page.select("main, [role=main]");
    let content = main.nodes().first().filter(|_| main.length() == 1);
    markdown(&content.map_or_else(|| page.md(None), |content| content.md(None)), outline);
}

pub fn markdown(source: &str, outline: &mut Outline) {
    let mut text = String::new();
    for event in Parser::new_ext(source, Options::ENABLE_TABLES) {
        match event {
            Event::Text(piece) | Event::Code(piece) | Event::InlineHtml(piece) | Event::Html(piece) => text += &piece,
            Event::SoftBreak => text.push(' '),
            Event::HardBreak => text.push('\n'),
            Event::Start(Tag::Heading { .. }) => outline.paragraph(&std::mem::take(&mut text)),
            Event::Start(Tag::Item) => text += "\n- ",
            Event::End(TagEnd::TableCell) => text += " | ",
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => {
                text.truncate(text.trim_end_matches([' ', '|']).len());
                text.push('\n');
            }
            Event::End(TagEnd::Heading(level)) => outline.heading(level as usize, &std::mem::take(&mut text)),
            Event::End(TagEnd::Paragraph | TagEnd::CodeBlock | TagEnd::Table | TagEnd::List(_) | TagEnd::HtmlBlock) => {
                outline.paragraph(&std::mem::take(&mut text));
            }
            _ => {}
        }
    }
}

/// A title is a line above a rule. Levels go by the order in which the styles of rule first appear.
pub fn restructured(source: &str, outline: &mut Outline) {
    let rule = |line: &str| {
        let mark = line.chars().next().filter(char::is_ascii_punctuation)?;
        (line.trim_end().len() > 2 && line.trim_end().chars().all(|it| it == mark)).then_some(mark)
    };
    let mut styles = Vec::new();
    for block in source.split("\n\n") {
        let lines = Vec::from_iter(block.trim_start_matches('\n').lines());
        let is_overlined = lines.first().is_some_and(|first| rule(first).is_some());
        match lines[usize::from(is_overlined)..] {
            [title, under, ref rest @ ..] if let Some(mark) = rule(under) => {
                let style = (mark, is_overlined);
                styles.extend((!styles.contains(&style)).then_some(style));
                outline.heading(styles.iter().position(|known| *known == style).unwrap_or(0), title);
                outline.paragraph(&rest.join("\n"));
            }
            _ => outline.paragraph(block),
        }
    }
}
