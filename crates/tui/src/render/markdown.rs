//! Renders Markdown as it streams in.
//!
//! Each finished block or line of code is rendered once, and only the unfinished rest is rendered again.

use ratatui::text::Span;

use super::highlight::Highlighter;
use super::text::leading_spaces;
use super::{DIM, Element, Paragraph, printable, prose};

/// A longer block of prose is cut in two, which bounds the work for each frame.
const MAX_BLOCK_BYTES: usize = 16_000;
const MIN_FENCE_LENGTH: usize = 3;
/// A fenced block is shown with its fence's indentation, up to this many columns.
const MAX_CODE_INDENT: usize = 8;

/// An incremental Markdown renderer. The result does not depend on where the stream is split.
#[derive(Default)]
pub struct Markdown {
    /// The line that has not ended, as it came.
    partial_line: String,
    /// The whole lines of the block of prose that has not ended.
    prose_block: String,
    /// The fenced block that has not been closed.
    code_block: Option<FencedCode>,
    /// Whether the last block of prose was part of a list.
    follows_list: bool,
    /// Whether a blank row must be inserted before the next element.
    owes_gap: bool,
    /// Whether any element has been finished yet.
    has_output: bool,
}

impl Markdown {
    /// Renders a document that is already complete.
    pub fn whole(text: &str) -> Vec<Element> {
        let mut markdown = Self::default();
        let mut elements = markdown.push(text);
        elements.extend(markdown.open());
        elements
    }

    /// Takes the next part of the stream, and returns the elements that it has finished.
    pub fn push(&mut self, text: &str) -> Vec<Element> {
        let mut finished = Vec::new();
        for part in text.split_inclusive('\n') {
            self.partial_line += part;
            if part.ends_with('\n') {
                let line = printable(&std::mem::take(&mut self.partial_line));
                self.push_line(line.trim_end_matches('\n'), &mut finished);
            }
        }
        finished
    }

    /// Renders what is still unfinished, as it would look if the stream ended here.
    pub fn open(&self) -> Vec<Element> {
        // A trailing CR may be the first half of a CRLF, so it is dropped rather than shown escaped.
        let line = printable(self.partial_line.trim_end_matches('\r'));
        let mut elements = match &self.code_block {
            Some(code) if code.could_become_fence(&line) => Vec::new(),
            Some(code) => vec![code.clone().render_line(&line)],
            None if line.trim_start().starts_with("```") => {
                prose::render(&self.prose_block, self.follows_list).elements
            }
            None => prose::render(&format!("{}{line}", self.prose_block), self.follows_list).elements,
        };
        if self.owes_gap && !elements.is_empty() {
            elements.insert(0, Element::blank());
        }
        elements
    }

    fn push_line(&mut self, line: &str, finished: &mut Vec<Element>) {
        match &mut self.code_block {
            Some(code) if code.is_closed_by(line) => {
                self.code_block = None;
                self.owes_gap = self.has_output;
            }
            Some(code) => {
                let element = code.render_line(line);
                self.finish(vec![element], finished);
            }
            None => self.push_prose_line(line, finished),
        }
    }

    fn push_prose_line(&mut self, line: &str, finished: &mut Vec<Element>) {
        self.code_block = FencedCode::opened_by(line);
        let ends_block = self.code_block.is_some() || line.trim().is_empty();
        if !ends_block {
            self.prose_block.push_str(line);
            self.prose_block.push('\n');
        }
        if !self.prose_block.is_empty() && (ends_block || self.prose_block.len() > MAX_BLOCK_BYTES) {
            let rendered = prose::render(&std::mem::take(&mut self.prose_block), self.follows_list);
            self.follows_list = rendered.is_in_list;
            self.finish(rendered.elements, finished);
        }
        if ends_block && self.has_output {
            self.owes_gap = true;
        }
    }

    /// Adds `elements` to `finished`, preceded by a blank row if `owes_gap` is set.
    fn finish(&mut self, elements: Vec<Element>, finished: &mut Vec<Element>) {
        if elements.is_empty() {
            return;
        }
        if std::mem::take(&mut self.owes_gap) {
            finished.push(Element::blank());
        }
        finished.extend(elements);
        self.has_output = true;
    }
}

/// A fenced block of code whose closing fence has not come yet.
#[derive(Clone)]
struct FencedCode {
    /// The backticks or tildes that opened it.
    fence: String,
    /// How many spaces stood before the fence.
    indent: usize,
    highlighter: Highlighter,
}

impl FencedCode {
    /// Starts a block if `line` is an opening fence.
    fn opened_by(line: &str) -> Option<Self> {
        let text = line.trim_start_matches(' ');
        let fence_character = text.chars().next().filter(|first| matches!(first, '`' | '~'))?;
        let info = text.trim_start_matches(fence_character);
        let fence = &text[..text.len() - info.len()];
        if fence.len() < MIN_FENCE_LENGTH || info.contains('`') {
            return None;
        }
        let language = info.split_whitespace().next().unwrap_or("");
        Some(Self { fence: fence.to_owned(), indent: leading_spaces(line), highlighter: Highlighter::new(language) })
    }

    fn is_closed_by(&self, line: &str) -> bool {
        line.trim().starts_with(&self.fence) && self.could_become_fence(line)
    }

    /// Returns whether `line` holds nothing so far but the fence's character.
    fn could_become_fence(&self, line: &str) -> bool {
        line.trim().chars().all(|character| self.fence.starts_with(character))
    }

    fn render_line(&mut self, line: &str) -> Element {
        let code = &line[leading_spaces(line).min(self.indent)..];
        let gutter = format!("{}  ", " ".repeat(self.indent.min(MAX_CODE_INDENT)));
        Paragraph::new(self.highlighter.highlight_line(code)).with_gutter(Span::styled(gutter, DIM)).into()
    }
}

#[cfg(test)]
mod tests {
    use super::super::plain_text;
    use super::*;

    const TEXT: &str = "# Title\r\n\r\nCall **`go`** in __init__.py with Vec<T>, see [it](http://x).\n  a.py:3 x\n\n\
        1. first of the items here\n   - inner\n\n2. second\n\n    more\n```python\ndef f():\n\n    return '日本'\n```\n\
        > quoted\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\nend\x1b[2J";

    #[test]
    fn markdown_is_laid_out_and_code_in_prose_survives() {
        let expected = "Title\n\nCall go in __init__.py\nwith Vec<T>, see it\n(http://x).\n  a.py:3 x\n\n\
            1. first of the items\n   here\n   • inner\n\n2. second\n\n    more\n\n  def f():\n\n      return '日本'\n\n\
            │ quoted\n\na  b\n─  ─\n1  2\n\nend\\u{1b}[2J";
        assert_eq!(plain_text(&Markdown::whole(TEXT), 24), expected);
    }

    #[test]
    fn a_list_of_sources_is_shown() {
        let text = "See [1].\n\n[1]: http://a\n[2]: http://b";
        assert_eq!(plain_text(&Markdown::whole(text), 24), text);
    }

    #[test]
    fn any_split_of_the_stream_looks_the_same() {
        let mut markdown = Markdown::default();
        let mut elements = Vec::new();
        for character in TEXT.chars() {
            elements.extend(markdown.push(&character.to_string()));
            assert!(!plain_text(&markdown.open(), 24).contains("```"));
        }
        elements.extend(markdown.open());
        assert_eq!(format!("{elements:?}"), format!("{:?}", Markdown::whole(TEXT)));
    }
}
