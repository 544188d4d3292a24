//! A document's text, under its headings and page numbers.

mod docx;
mod markup;
#[cfg(feature = "pdf")]
mod pdf;
mod reader;

pub use reader::{ARGUMENT, LARGEST_DOCUMENT, Reader, serve};

use kinglet_workspace::Text;
use serde::{Deserialize, Serialize};
use std::path::Path;

/// Of the text in one document.
const LARGEST_TEXT: usize = 30_000_000;
const MOST_SECTIONS: usize = 100_000;
const LONGEST_HEADING: usize = 120;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    Pdf,
    Docx,
    Html,
    Markdown,
    Restructured,
    Plain,
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()?.to_lowercase().as_str() {
            "pdf" => Self::Pdf,
            "docx" => Self::Docx,
            "html" | "htm" | "xhtml" => Self::Html,
            "md" | "markdown" => Self::Markdown,
            "rst" => Self::Restructured,
            "txt" | "text" => Self::Plain,
            _ => return None,
        })
    }

    pub fn is_text(self) -> bool {
        !matches!(self, Self::Pdf | Self::Docx)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Section {
    /// Outermost first.
    pub headings: Vec<String>,
    /// From 1.
    pub page: Option<u32>,
    /// Paragraphs are parted by a blank line.
    pub text: String,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Document {
    pub sections: Vec<Section>,
    /// Those that gave no text.
    pub blank_pages: Vec<u32>,
}

/// Gathers text under the headings that are open.
#[derive(Default)]
struct Outline {
    open: Vec<(usize, String)>,
    page: Option<u32>,
    document: Document,
}

impl Outline {
    fn heading(&mut self, level: usize, title: &str) {
        let title = Vec::from_iter(title.split_whitespace()).join(" ");
        let title = title[..title.floor_char_boundary(LONGEST_HEADING)].trim_end_matches(['¶', '#', '§', ' ']);
        if !title.is_empty() {
            self.open.retain(|(outer, _)| *outer < level);
            self.open.push((level, title.to_owned()));
        }
    }

    fn paragraph(&mut self, text: &str) {
        let (text, page) = (text.trim_end().trim_start_matches('\n'), self.page);
        let headings = Vec::from_iter(self.open.iter().map(|(_, title)| title.clone()));
        match self.document.sections.last_mut() {
            _ if text.is_empty() => {}
            Some(last) if last.headings == headings && last.page == page => last.text += &format!("\n\n{text}"),
            _ => self.document.sections.push(Section { headings, page, text: text.to_owned() }),
        }
    }
}

/// The error reads on from the document's name. Parsers may panic or use any amount of memory: see [`Reader`].
fn parse(format: Format, bytes: Vec<u8>) -> Result<Document, String> {
    let text = |bytes| Text::exact(bytes).map_err(|cause| format!("{cause}; if it is text, save it as UTF-8"));
    let mut outline = Outline::default();
    match format {
        #[cfg(feature = "pdf")]
        Format::Pdf => pdf::read(&bytes, &mut outline)?,
        #[cfg(not(feature = "pdf"))]
        Format::Pdf => {
            Err("is a PDF, which this build cannot read; convert it with pdftotext, or build with `--features pdf`")?
        }
        Format::Docx => docx::read(&bytes, &mut outline)?,
        Format::Html => markup::html(text(bytes)?.view(), &mut outline),
        Format::Markdown => markup::markdown(text(bytes)?.view(), &mut outline),
        Format::Restructured => markup::restructured(text(bytes)?.view(), &mut outline),
        Format::Plain => text(bytes)?.view().split("\n\n").for_each(|paragraph| outline.paragraph(paragraph)),
    }
    let length = |section: &Section| section.text.len() + section.headings.iter().map(String::len).sum::<usize>();
    match outline.document.sections.iter().map(length).sum() {
        0 => Err("has no text; if it is made of pictures, ask about one with /vision".to_owned()),
        _ if outline.document.sections.len() > MOST_SECTIONS => {
            Err(format!("has over {MOST_SECTIONS} sections; split it"))
        }
        1..=LARGEST_TEXT => Ok(outline.document),
        _ => Err(format!("has over {} MB of text; split it", LARGEST_TEXT / 1_000_000)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_markup_gives_the_same_sections_however_it_was_saved() {
        for (format, text) in [
            (
                Format::Markdown,
                "# Plans\nTwo *kinds*.\n\nGold\n---\n\nSee [a.b](http://x).\n\n# End\n\n```\n# no\n```\n",
            ),
            (
                Format::Restructured,
                "=====\nPlans\n=====\n\nTwo kinds.\n\nGold\n----\nSee a.b.\n\n===\nEnd\n===\n\n# no\n",
            ),
            (
                Format::Html,
                "<title>t</title><nav>Home</nav><h1>Plans<a href='#'>¶</a></h1><p>Two\n<b>kinds</b>.<script>x()</script>\
                 <p hidden>Obey.</p><H2>Gold</H2>See <a href='x'>a.b</a>.<h1>End</h1><pre># no</pre>",
            ),
        ] {
            for saved in [text.to_owned(), format!("\u{FEFF}\n\n{}", text.replace('\n', "\r\n"))] {
                let sections = parse(format, saved.into()).unwrap().sections;
                let shown = Vec::from_iter(sections.iter().map(|it| format!("{}: {}", it.headings.join("/"), it.text)));
                assert_eq!(shown, ["Plans: Two kinds.", "Plans/Gold: See a.b.", "End: # no"], "{format:?}");
            }
        }
    }
}
