//! A Word document's paragraphs and tables.

use roxmltree::{Document, Node};
use std::collections::HashMap;
use std::io::{Cursor, Read};
use zip::ZipArchive;

use super::Outline;

const LARGEST_PART: u64 = 50_000_000;
/// Of the container that holds an encrypted document, or one of the old format.
const COMPOUND_FILE: &[u8] = b"\xD0\xCF\x11\xE0";
/// Word's level for text that is no heading.
const BODY_LEVEL: usize = 9;

fn damaged(cause: impl std::fmt::Display) -> String {
    format!("is damaged or is no Word document ({cause}); get a new copy of it")
}

fn part(bytes: &[u8], name: &str) -> Result<String, String> {
    let (mut archive, mut text) = (ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?, String::new());
    archive.by_name(name).map_err(damaged)?.take(LARGEST_PART + 1).read_to_string(&mut text).map_err(damaged)?;
    match text.len() as u64 > LARGEST_PART {
        true => Err(format!("unpacks to over {} MB; split it", LARGEST_PART / 1_000_000)),
        false => Ok(text),
    }
}

pub fn read(bytes: &[u8], outline: &mut Outline) -> Result<(), String> {
    if bytes.starts_with(COMPOUND_FILE) {
        return Err("is encrypted, or in Word's old format; save a copy as .docx without a password".to_owned());
    }
    let (body, styles) = (part(bytes, "word/document.xml")?, part(bytes, "word/styles.xml").unwrap_or_default());
    let levels = Document::parse(&styles).map(|styles| heading_levels(&styles)).unwrap_or_default();
    for block in outermost(Document::parse(&body).map_err(damaged)?.root(), &["p", "tbl"]) {
        let (properties, text) = (child(block, "pPr"), text_of(block));
        let styled = || levels.get(value(child(properties?, "pStyle")?, "val")?).copied();
        match properties.and_then(own_level).or_else(styled).filter(|level| *level < BODY_LEVEL) {
            _ if is(block, "tbl") => outline.paragraph(&table(block)),
            Some(level) => outline.heading(level, &text),
            None if properties.and_then(|it| child(it, "numPr")).is_some() => outline.paragraph(&format!("- {text}")),
            None => outline.paragraph(&text),
        }
    }
    // A footnote's section is not known.
    let notes = part(bytes, "word/footnotes.xml").unwrap_or_default();
    outline.heading(0, "Footnotes");
    for note in Document::parse(&notes).iter().flat_map(|notes| outermost(notes.root(), &["p"])) {
        outline.paragraph(text_of(note).trim());
    }
    Ok(())
}

fn is(node: Node, name: &str) -> bool {
    node.tag_name().name() == name
}

fn child<'d, 't>(node: Node<'d, 't>, name: &str) -> Option<Node<'d, 't>> {
    node.children().find(|child| is(*child, name))
}

fn value<'d>(node: Node<'d, '_>, name: &str) -> Option<&'d str> {
    node.attributes().find(|attribute| attribute.name() == name).map(|attribute| attribute.value())
}

fn outermost<'d, 't>(node: Node<'d, 't>, names: &[&str]) -> Vec<Node<'d, 't>> {
    let found = |child: Node<'d, 't>| match names.contains(&child.tag_name().name()) {
        true => vec![child],
        // The same text again, for older readers.
        false if is(child, "Fallback") => Vec::new(),
        false => outermost(child, names),
    };
    node.children().flat_map(found).collect()
}

fn own_level(properties: Node) -> Option<usize> {
    value(child(properties, "outlineLvl")?, "val")?.parse().ok()
}

/// By each style's id, which differs with Word's language. Its name does not.
fn heading_levels(styles: &Document) -> HashMap<String, usize> {
    let level = |style: Node| {
        let name = value(child(style, "name")?, "val")?.to_lowercase();
        let named = name.strip_prefix("heading ").and_then(|number| number.parse::<usize>().ok()?.checked_sub(1));
        Some((value(style, "styleId")?.to_owned(), named.or_else(|| own_level(child(style, "pPr")?))?))
    };
    outermost(styles.root(), &["style"]).into_iter().filter_map(level).collect()
}

fn text_of(node: Node) -> String {
    let pieces = outermost(node, &["t", "tab", "br", "noBreakHyphen", "pPr", "moveFrom"]).into_iter();
    String::from_iter(pieces.map(|piece| match piece.tag_name().name() {
        "t" => piece.text().unwrap_or_default(),
        "tab" => " ",
        "br" => "\n",
        "noBreakHyphen" => "-",
        _ => "",
    }))
}

fn table(table: Node) -> String {
    let cell = |cell: Node| Vec::from_iter(outermost(cell, &["p"]).into_iter().map(text_of)).join(" ");
    let row = |row: Node| Vec::from_iter(outermost(row, &["tc"]).into_iter().map(cell)).join(" | ");
    Vec::from_iter(outermost(table, &["tr"]).into_iter().map(row)).join("\n")
}
