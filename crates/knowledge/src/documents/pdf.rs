//! A PDF's text, page by page, under its numbered or bookmarked headings.

use pdf_extract::{Document, PlainTextOutput, output_doc_page};
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use unicode_normalization::UnicodeNormalization;

use super::Outline;

/// Fewer lines with dots and a page's number may be a price list.
const LEAST_CONTENTS: usize = 8;
const ENCRYPTED: &str = "is encrypted; save a copy without the password, as with `qpdf --decrypt`";
const SCANNED: &str = "has no text, so it is probably scanned; add text to it with a program such as ocrmypdf";

pub fn read(bytes: &[u8], outline: &mut Outline) -> Result<(), String> {
    let damaged = |cause: &dyn std::fmt::Display| format!("is damaged or is no PDF ({cause}); get a new copy of it");
    let document = Document::load_mem(bytes).map_err(|error| damaged(&error))?;
    if document.is_encrypted() {
        return Err(ENCRYPTED.to_owned());
    }
    let bookmarks = catch_unwind(AssertUnwindSafe(|| document.get_toc().ok())).ok().flatten().unwrap_or_default().toc;
    let pages = Vec::from_iter(document.get_pages().into_keys().map(|number| (number, page_lines(&document, number))));
    let running = running_lines(pages.iter().filter_map(|(_, lines)| lines.as_deref()));
    for (page, lines) in &pages {
        let mut lines = lines.clone().unwrap_or_default();
        outline.page = Some(*page);
        outline.document.blank_pages.extend(lines.is_empty().then_some(*page));
        let lists_contents = lines.iter().filter(|line| is_contents(line, pages.len())).count() >= LEAST_CONTENTS;
        lines.retain(|line| !(running.contains(line) || (lists_contents && is_contents(line, pages.len()))));
        let mut titles = BTreeMap::from_iter(lines.iter().enumerate().filter_map(|(at, line)| {
            Some((at, (numbered_level(line).filter(|_| at == 0 || lines[at - 1].is_empty())?, line.as_str())))
        }));
        for bookmark in bookmarks.iter().filter(|bookmark| bookmark.page == *page as usize) {
            let at = lines.iter().position(|line| is_title(line, &bookmark.title));
            titles.entry(at.unwrap_or(0)).or_insert((bookmark.level, &bookmark.title));
        }
        let mut start = 0;
        for (at, (level, title)) in titles {
            paragraphs(&lines[start..at], outline);
            outline.heading(level, title);
            start = at + usize::from(lines.get(at).is_some_and(|line| is_title(line, title)));
        }
        paragraphs(&lines[start..], outline);
    }
    match outline.document.sections.is_empty() {
        true if pages.iter().all(|(_, lines)| lines.is_none()) => Err(damaged(&"none of its pages can be read")),
        true => Err(SCANNED.to_owned()),
        false => Ok(()),
    }
}

/// The library panics on some fonts, which should cost only their page.
fn page_lines(document: &Document, page: u32) -> Option<Vec<String>> {
    let mut text = String::new();
    let read = || output_doc_page(document, &mut PlainTextOutput::new(&mut text), page);
    catch_unwind(AssertUnwindSafe(read)).ok()?.ok()?;
    // Ligatures become their letters.
    let text = String::from_iter(text.nfkc().filter(|it| !it.is_control() || it.is_whitespace()));
    Some(text.trim().lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect())
}

/// Those that head most pages.
fn running_lines<'p>(pages: impl Iterator<Item = &'p [String]>) -> Vec<String> {
    let (mut counts, mut total) = (BTreeMap::<&String, usize>::new(), 0);
    for first in pages.filter_map(<[String]>::first) {
        *counts.entry(first).or_default() += 1;
        total += 1;
    }
    counts.into_iter().filter(|(_, count)| *count > 3 && count * 3 > total).map(|(line, _)| line.clone()).collect()
}

/// Lines of a table of contents would match every question, and answer none.
fn is_contents(line: &str, pages: usize) -> bool {
    let before = line.trim_end_matches(|it: char| it.is_ascii_digit());
    before.replace(' ', "").ends_with("....") && line[before.len()..].parse().is_ok_and(|page: usize| page <= pages)
}

/// Of a title such as `3.5.1 Purpose`. Bookmarks are often missing, and the library drops those that share a title.
fn numbered_level(line: &str) -> Option<usize> {
    let (number, title) = line.split_once(' ')?;
    let parts = Vec::from_iter(number.trim_end_matches('.').split('.'));
    let is_numbered = parts.len() > 1 && parts.iter().all(|part| part.parse::<u8>().is_ok());
    let is_worded = title.starts_with(|it: char| it.is_uppercase() || it == '/') && !title.contains(char::is_numeric);
    (is_numbered && is_worded && title.len() < 70 && !title.ends_with(['.', ','])).then_some(parts.len())
}

/// The page may number a title that the bookmark does not, or the other way round.
fn is_title(line: &str, title: &str) -> bool {
    let letters = |text: &str| String::from_iter(text.chars().filter(|it| it.is_alphabetic())).to_lowercase();
    let (line, title) = (letters(line), letters(title));
    !line.is_empty() && (line == title || (line.len() > 20 && title.starts_with(&line)))
}

fn paragraphs(lines: &[String], outline: &mut Outline) {
    lines.split(String::is_empty).for_each(|paragraph| outline.paragraph(&paragraph.join("\n")));
}
