//! Hands a file to the parser for its format, and refuses a result that is empty or huge.
//!
//! Every parser's error is in words that read on from the document's name.

use kinglet_base::Text;

use super::builder::DocumentBuilder;
use super::{Document, Format, Section, docx, markup};
use crate::error::BYTES_PER_MEGABYTE;

/// A document may have this much text, counting its headings once for each section.
const MAX_TEXT_BYTES: usize = 30_000_000;
const MAX_SECTIONS: usize = 100_000;

/// Parses `bytes` in this process. Parsers may panic or use any amount of memory, so only the child process of a
/// [`Reader`](super::Reader) should call this.
pub fn parse(format: Format, bytes: Vec<u8>) -> Result<Document, String> {
    let mut builder = DocumentBuilder::default();
    match format {
        #[cfg(feature = "pdf")]
        Format::Pdf => super::pdf::read(&bytes, &mut builder)?,
        #[cfg(not(feature = "pdf"))]
        Format::Pdf => {
            let problem =
                "is a PDF, which this build cannot read; convert it with pdftotext, or build with `--features pdf`";
            return Err(problem.to_owned());
        }
        Format::Docx => docx::read(&bytes, &mut builder)?,
        Format::Html => markup::read_html(decode(bytes)?.view(), &mut builder),
        Format::Markdown => markup::read_markdown(decode(bytes)?.view(), &mut builder),
        Format::Restructured => markup::read_restructured(decode(bytes)?.view(), &mut builder),
        Format::Plain => markup::read_plain(decode(bytes)?.view(), &mut builder),
    }
    check_size(&builder.document)?;
    Ok(builder.document)
}

fn decode(bytes: Vec<u8>) -> Result<Text, String> {
    Text::exact(bytes).map_err(|cause| format!("{cause}; if it is text, save it as UTF-8"))
}

fn check_size(document: &Document) -> Result<(), String> {
    let text_bytes: usize = document.sections.iter().map(section_bytes).sum();
    if text_bytes == 0 {
        return Err("has no text; if it is made of pictures, ask about one with /vision".to_owned());
    }
    if document.sections.len() > MAX_SECTIONS {
        return Err(format!("has over {MAX_SECTIONS} sections; split it"));
    }
    if text_bytes > MAX_TEXT_BYTES {
        return Err(format!("has over {} MB of text; split it", MAX_TEXT_BYTES / BYTES_PER_MEGABYTE));
    }
    Ok(())
}

fn section_bytes(section: &Section) -> usize {
    section.text.len() + section.headings.iter().map(String::len).sum::<usize>()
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
                let shown: Vec<String> = sections
                    .iter()
                    .map(|section| format!("{}: {}", section.headings.join("/"), section.text))
                    .collect();
                assert_eq!(shown, ["Plans: Two kinds.", "Plans/Gold: See a.b.", "End: # no"], "{format:?}");
            }
        }
    }
}
