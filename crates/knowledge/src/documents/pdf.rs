//! Reads a PDF's text, page by page, under its numbered or bookmarked headings.

use pdf_extract::{Document, PlainTextOutput, output_doc_page};
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use unicode_normalization::UnicodeNormalization;

use super::builder::{DocumentBuilder, collapse_whitespace};

/// A page is a table of contents if this many of its lines end in dots and a page's number. Fewer may be a price list.
const MIN_CONTENTS_ENTRIES: usize = 8;
/// A running header is the first line of at least this many pages.
const MIN_HEADER_PAGES: usize = 4;
/// A running header is also the first line of more than one page in this many.
const HEADER_SHARE_DIVISOR: usize = 3;
/// A numbered line is a heading only if its title is shorter than this.
const TITLE_BYTE_LIMIT: usize = 70;
/// A line whose letters take more bytes than this may be just the start of a title that wraps.
const WRAPPED_TITLE_BYTES: usize = 20;

const ENCRYPTED: &str = "is encrypted; save a copy without the password, as with `qpdf --decrypt`";
const SCANNED: &str = "has no text, so it is probably scanned; add text to it with a program such as ocrmypdf";

struct PdfPage {
    number: u32,
    /// The page's lines of text, or `None` if the library failed on it.
    lines: Option<Vec<String>>,
}

struct Bookmark {
    page: usize,
    level: usize,
    title: String,
}

/// Reads the PDF in `bytes`, leaving out its running headers and its table of contents.
pub fn read(bytes: &[u8], builder: &mut DocumentBuilder) -> Result<(), String> {
    let pdf = Document::load_mem(bytes).map_err(damaged)?;
    if pdf.is_encrypted() {
        return Err(ENCRYPTED.to_owned());
    }
    let bookmarks = read_bookmarks(&pdf);
    let pages: Vec<PdfPage> =
        pdf.get_pages().into_keys().map(|number| PdfPage { number, lines: page_lines(&pdf, number) }).collect();
    let headers = running_headers(&pages);
    for page in &pages {
        let lines = page.lines.as_deref().unwrap_or_default();
        builder.page = Some(page.number);
        if lines.is_empty() {
            builder.document.blank_pages.push(page.number);
        }
        let lines = body_lines(lines, &headers, pages.len());
        let own_bookmarks = bookmarks.iter().filter(|bookmark| bookmark.page == page.number as usize);
        add_page(&lines, find_headings(&lines, own_bookmarks), builder);
    }
    if !builder.document.sections.is_empty() {
        Ok(())
    } else if pages.iter().all(|page| page.lines.is_none()) {
        Err(damaged("none of its pages can be read"))
    } else {
        Err(SCANNED.to_owned())
    }
}

fn damaged(cause: impl std::fmt::Display) -> String {
    format!("is damaged or is no PDF ({cause}); get a new copy of it")
}

/// Returns the PDF's bookmarks, or none if the library fails or panics on them.
fn read_bookmarks(pdf: &Document) -> Vec<Bookmark> {
    let contents = catch_unwind(AssertUnwindSafe(|| pdf.get_toc().ok())).ok().flatten().unwrap_or_default();
    contents
        .toc
        .into_iter()
        .map(|entry| Bookmark { page: entry.page, level: entry.level, title: entry.title })
        .collect()
}

/// Extracts the lines of one page. The library panics on some fonts, which should cost only their page.
fn page_lines(pdf: &Document, page: u32) -> Option<Vec<String>> {
    let mut text = String::new();
    let extract = || output_doc_page(pdf, &mut PlainTextOutput::new(&mut text), page);
    catch_unwind(AssertUnwindSafe(extract)).ok()?.ok()?;
    // Normalising turns ligatures into their letters.
    let text: String = text.nfkc().filter(|c| !c.is_control() || c.is_whitespace()).collect();
    Some(text.trim().lines().map(collapse_whitespace).collect())
}

/// Finds the lines that head many of the pages.
fn running_headers(pages: &[PdfPage]) -> Vec<&str> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for first_line in pages.iter().filter_map(|page| page.lines.as_ref()?.first()) {
        *counts.entry(first_line.as_str()).or_default() += 1;
    }
    let pages_with_text: usize = counts.values().sum();
    let is_frequent = |count: usize| count >= MIN_HEADER_PAGES && count * HEADER_SHARE_DIVISOR > pages_with_text;
    counts.into_iter().filter(|&(_, count)| is_frequent(count)).map(|(line, _)| line).collect()
}

/// Drops the running `headers` from a page's `lines`, and the entries of a table of contents, which would match every
/// question and answer none.
fn body_lines<'l>(lines: &'l [String], headers: &[&str], page_count: usize) -> Vec<&'l str> {
    let entry_count = lines.iter().filter(|line| is_contents_entry(line, page_count)).count();
    let mut body: Vec<&str> = lines.iter().map(String::as_str).filter(|line| !headers.contains(line)).collect();
    if entry_count >= MIN_CONTENTS_ENTRIES {
        body.retain(|line| !is_contents_entry(line, page_count));
    }
    body
}

/// Tells whether `line` ends in a row of dots and the number of a page.
fn is_contents_entry(line: &str, page_count: usize) -> bool {
    let before_number = line.trim_end_matches(|c: char| c.is_ascii_digit());
    let number = &line[before_number.len()..];
    before_number.replace(' ', "").ends_with("....") && number.parse::<usize>().is_ok_and(|page| page <= page_count)
}

struct PageHeading<'t> {
    level: usize,
    title: &'t str,
}

/// Finds a page's headings, by the index of the line at which each stands. A bookmark whose title is on no line stands
/// at the top.
fn find_headings<'t>(
    lines: &[&'t str],
    bookmarks: impl Iterator<Item = &'t Bookmark>,
) -> BTreeMap<usize, PageHeading<'t>> {
    let mut headings = BTreeMap::new();
    for (index, &line) in lines.iter().enumerate() {
        let starts_paragraph = index == 0 || lines[index - 1].is_empty();
        if starts_paragraph && let Some(level) = numbered_level(line) {
            headings.insert(index, PageHeading { level, title: line });
        }
    }
    for bookmark in bookmarks {
        let index = lines.iter().position(|line| is_title(line, &bookmark.title)).unwrap_or(0);
        headings.entry(index).or_insert(PageHeading { level: bookmark.level, title: &bookmark.title });
    }
    headings
}

/// Returns the level of a numbered title, which is 3 for `3.5.1 Purpose`. Numbers are needed because bookmarks are
/// often missing, and the library drops those that share a title.
fn numbered_level(line: &str) -> Option<usize> {
    let (number, title) = line.split_once(' ')?;
    let parts: Vec<&str> = number.trim_end_matches('.').split('.').collect();
    let is_numbered = parts.len() > 1 && parts.iter().all(|part| part.parse::<u8>().is_ok());
    let is_worded = title.starts_with(|c: char| c.is_uppercase() || c == '/') && !title.contains(char::is_numeric);
    let is_sentence = title.len() >= TITLE_BYTE_LIMIT || title.ends_with(['.', ',']);
    (is_numbered && is_worded && !is_sentence).then_some(parts.len())
}

/// Tells whether `line` is `title`. Only letters are compared, because the page may number a title that the bookmark
/// does not, or the other way round.
fn is_title(line: &str, title: &str) -> bool {
    let line = lowercase_letters(line);
    let title = lowercase_letters(title);
    !line.is_empty() && (line == title || (line.len() > WRAPPED_TITLE_BYTES && title.starts_with(&line)))
}

fn lowercase_letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphabetic()).collect::<String>().to_lowercase()
}

/// Adds a page's `lines` under its `headings`. A line that is a heading's title is not also added as text.
fn add_page(lines: &[&str], headings: BTreeMap<usize, PageHeading>, builder: &mut DocumentBuilder) {
    let mut start = 0;
    for (index, heading) in headings {
        add_paragraphs(&lines[start..index], builder);
        builder.add_heading(heading.level, heading.title);
        let is_on_line = lines.get(index).is_some_and(|line| is_title(line, heading.title));
        start = if is_on_line { index + 1 } else { index };
    }
    add_paragraphs(&lines[start..], builder);
}

fn add_paragraphs(lines: &[&str], builder: &mut DocumentBuilder) {
    for paragraph in lines.split(|line| line.is_empty()) {
        builder.add_paragraph(&paragraph.join("\n"));
    }
}
