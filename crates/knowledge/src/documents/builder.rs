//! Gathers the headings and paragraphs that a parser finds into the sections of a document.

use super::{Document, Section};

const MAX_HEADING_BYTES: usize = 120;
/// Generated documentation ends a heading with one of these, as a link to it.
const PERMALINK_MARKS: [char; 4] = ['¶', '#', '§', ' '];

/// Files each paragraph under the headings that are open, and on the current page.
#[derive(Default)]
pub struct DocumentBuilder {
    /// The document so far.
    pub document: Document,
    /// The page that is being read, in a format that has pages.
    pub page: Option<u32>,
    /// The headings that the next paragraph is under, outermost first.
    open_headings: Vec<OpenHeading>,
}

struct OpenHeading {
    level: usize,
    title: String,
}

impl DocumentBuilder {
    /// Opens a heading, and closes those of the same `level` or a greater one. An empty title is ignored.
    pub fn add_heading(&mut self, level: usize, title: &str) {
        let title = collapse_whitespace(title);
        let title = title[..title.floor_char_boundary(MAX_HEADING_BYTES)].trim_end_matches(PERMALINK_MARKS);
        if !title.is_empty() {
            self.open_headings.retain(|outer| outer.level < level);
            self.open_headings.push(OpenHeading { level, title: title.to_owned() });
        }
    }

    /// Adds `text` to the last section, or to a new one if the headings or the page have changed since.
    pub fn add_paragraph(&mut self, text: &str) {
        let text = text.trim_end().trim_start_matches('\n');
        if text.is_empty() {
            return;
        }
        let headings: Vec<String> = self.open_headings.iter().map(|heading| heading.title.clone()).collect();
        let page = self.page;
        match self.document.sections.last_mut() {
            Some(last) if last.headings == headings && last.page == page => {
                last.text += "\n\n";
                last.text += text;
            }
            _ => self.document.sections.push(Section { headings, page, text: text.to_owned() }),
        }
    }
}

/// Returns the words of `text` with one space between them.
pub fn collapse_whitespace(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
