//! A document's text, under its headings and page numbers.

mod builder;
mod docx;
mod markup;
mod parse;
#[cfg(feature = "pdf")]
mod pdf;
mod reader;

pub use reader::{ARGUMENT, MAX_DOCUMENT_BYTES, Reader, serve};

use serde::{Deserialize, Serialize};
use std::path::Path;

/// A kind of file whose text can be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    /// A PDF, which only a build with the feature `pdf` can read.
    Pdf,
    /// A Word document in the zipped XML format.
    Docx,
    /// A web page, of which navigation, scripts and hidden text are left out.
    Html,
    /// CommonMark, with tables.
    Markdown,
    /// reStructuredText, of whose markup only the titles are understood.
    Restructured,
    /// Text without markup, whose paragraphs have blank lines between them.
    Plain,
}

impl Format {
    /// Recognises a format by the extension of `path`, in any letter case.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "pdf" => Some(Self::Pdf),
            "docx" => Some(Self::Docx),
            "html" | "htm" | "xhtml" => Some(Self::Html),
            "md" | "markdown" => Some(Self::Markdown),
            "rst" => Some(Self::Restructured),
            "txt" | "text" => Some(Self::Plain),
            _ => None,
        }
    }

    /// Tells whether a file in this format is text, and so can also be read without a parser.
    pub fn is_text(self) -> bool {
        !matches!(self, Self::Pdf | Self::Docx)
    }
}

/// A stretch of a document's text that is under the same headings and on the same page.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Section {
    /// The headings that the text is under, outermost first.
    pub headings: Vec<String>,
    /// The page that the text is on, counted from 1, if the document has pages.
    pub page: Option<u32>,
    /// The section's paragraphs, with a blank line between them.
    pub text: String,
}

/// The text that a parser has taken from a file or a web page.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Document {
    /// The sections that have any text, in reading order.
    pub sections: Vec<Section>,
    /// The numbers of the pages that gave no text, such as scanned ones.
    pub blank_pages: Vec<u32>,
}
