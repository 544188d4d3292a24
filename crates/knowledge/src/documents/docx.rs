//! Reads a Word document's paragraphs, tables and footnotes.

use roxmltree::{Document, Node};
use std::collections::HashMap;
use std::io::{Cursor, Read};
use zip::ZipArchive;

use super::builder::DocumentBuilder;
use crate::error::BYTES_PER_MEGABYTE;

/// One file in the archive may unpack to this size, which stops a zip bomb.
const MAX_PART_BYTES: usize = 50_000_000;
/// An encrypted document, or one of the old format, is in a container that begins with these bytes.
const COMPOUND_FILE_SIGNATURE: &[u8] = b"\xD0\xCF\x11\xE0";
/// Word gives this outline level to text that is no heading.
const BODY_LEVEL: usize = 9;

/// The outline level of each style that has one, by the style's id.
type StyleLevels = HashMap<String, usize>;

/// Reads the `.docx` file in `bytes`. Its styles and footnotes may be missing or damaged.
pub fn read(bytes: &[u8], builder: &mut DocumentBuilder) -> Result<(), String> {
    if bytes.starts_with(COMPOUND_FILE_SIGNATURE) {
        return Err("is encrypted, or in Word's old format; save a copy as .docx without a password".to_owned());
    }
    let body_xml = read_part(bytes, "word/document.xml")?;
    let style_levels = read_style_levels(bytes);
    let body = Document::parse(&body_xml).map_err(damaged)?;
    for block in outermost(body.root(), &["p", "tbl"]) {
        if has_tag(block, "tbl") {
            builder.add_paragraph(&table_text(block));
        } else {
            read_paragraph(block, &style_levels, builder);
        }
    }
    read_footnotes(bytes, builder);
    Ok(())
}

fn damaged(cause: impl std::fmt::Display) -> String {
    format!("is damaged or is no Word document ({cause}); get a new copy of it")
}

/// Unpacks the file `name` from the archive in `bytes`.
fn read_part(bytes: &[u8], name: &str) -> Result<String, String> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let part = archive.by_name(name).map_err(damaged)?;
    let mut text = String::new();
    part.take(MAX_PART_BYTES as u64 + 1).read_to_string(&mut text).map_err(damaged)?;
    if text.len() > MAX_PART_BYTES {
        return Err(format!("unpacks to over {} MB; split it", MAX_PART_BYTES / BYTES_PER_MEGABYTE));
    }
    Ok(text)
}

/// Adds a paragraph as a heading, a list item or plain text.
fn read_paragraph(paragraph: Node, style_levels: &StyleLevels, builder: &mut DocumentBuilder) {
    let properties = child(paragraph, "pPr");
    let text = text_of(paragraph);
    if let Some(level) = properties.and_then(|properties| heading_level(properties, style_levels)) {
        builder.add_heading(level, &text);
    } else if properties.is_some_and(|properties| child(properties, "numPr").is_some()) {
        builder.add_paragraph(&format!("- {text}"));
    } else {
        builder.add_paragraph(&text);
    }
}

/// Adds the footnotes under a heading of their own, since a footnote's section is not known.
fn read_footnotes(bytes: &[u8], builder: &mut DocumentBuilder) {
    let xml = read_part(bytes, "word/footnotes.xml").unwrap_or_default();
    let Ok(footnotes) = Document::parse(&xml) else { return };
    builder.add_heading(0, "Footnotes");
    for paragraph in outermost(footnotes.root(), &["p"]) {
        builder.add_paragraph(text_of(paragraph).trim());
    }
}

fn read_style_levels(bytes: &[u8]) -> StyleLevels {
    let xml = read_part(bytes, "word/styles.xml").unwrap_or_default();
    let mut levels = StyleLevels::new();
    let Ok(styles) = Document::parse(&xml) else { return levels };
    for style in outermost(styles.root(), &["style"]) {
        if let Some(id) = attribute(style, "styleId")
            && let Some(level) = style_level(style)
        {
            levels.insert(id.to_owned(), level);
        }
    }
    levels
}

/// Returns a style's outline level, counted from 0. A built-in heading is known by its name, because its id differs
/// with Word's language and its name does not.
fn style_level(style: Node) -> Option<usize> {
    let name = child_value(style, "name")?.to_lowercase();
    let by_name = name.strip_prefix("heading ").and_then(|number| number.parse::<usize>().ok()?.checked_sub(1));
    by_name.or_else(|| outline_level(child(style, "pPr")?))
}

/// Returns the level of a paragraph with these `properties`, if they or their style make it a heading.
fn heading_level(properties: Node, style_levels: &StyleLevels) -> Option<usize> {
    let from_style = || style_levels.get(child_value(properties, "pStyle")?).copied();
    outline_level(properties).or_else(from_style).filter(|level| *level < BODY_LEVEL)
}

fn outline_level(properties: Node) -> Option<usize> {
    child_value(properties, "outlineLvl")?.parse().ok()
}

fn text_of(paragraph: Node) -> String {
    let mut text = String::new();
    // `pPr` and `moveFrom` are listed only so that the tab stops and the moved text inside them are skipped.
    for element in outermost(paragraph, &["t", "tab", "br", "noBreakHyphen", "pPr", "moveFrom"]) {
        text += match element.tag_name().name() {
            "t" => element.text().unwrap_or_default(),
            "tab" => " ",
            "br" => "\n",
            "noBreakHyphen" => "-",
            _ => "",
        };
    }
    text
}

/// Writes a table as a line for each row, with bars between its cells.
fn table_text(table: Node) -> String {
    outermost(table, &["tr"]).into_iter().map(row_text).collect::<Vec<_>>().join("\n")
}

fn row_text(row: Node) -> String {
    outermost(row, &["tc"]).into_iter().map(cell_text).collect::<Vec<_>>().join(" | ")
}

fn cell_text(cell: Node) -> String {
    outermost(cell, &["p"]).into_iter().map(text_of).collect::<Vec<_>>().join(" ")
}

/// Finds the descendants of `node` that have one of these `tags`, without looking inside those that it finds.
fn outermost<'d, 't>(node: Node<'d, 't>, tags: &[&str]) -> Vec<Node<'d, 't>> {
    let mut found = Vec::new();
    // A fallback holds the same text again, for older readers.
    for child in node.children().filter(|child| !has_tag(*child, "Fallback")) {
        if tags.contains(&child.tag_name().name()) {
            found.push(child);
        } else {
            found.extend(outermost(child, tags));
        }
    }
    found
}

fn has_tag(node: Node, tag: &str) -> bool {
    node.tag_name().name() == tag
}

fn child<'d, 't>(node: Node<'d, 't>, tag: &str) -> Option<Node<'d, 't>> {
    node.children().find(|child| has_tag(*child, tag))
}

/// Returns a property of `node`, which Word writes as the `val` attribute of a child with this `tag`.
fn child_value<'d>(node: Node<'d, '_>, tag: &str) -> Option<&'d str> {
    attribute(child(node, tag)?, "val")
}

/// Returns the value of the attribute `name`, in any namespace.
fn attribute<'d>(node: Node<'d, '_>, name: &str) -> Option<&'d str> {
    node.attributes().find(|attribute| attribute.name() == name).map(|attribute| attribute.value())
}
