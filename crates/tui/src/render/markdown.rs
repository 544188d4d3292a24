//! Markdown as it streams in. Each finished block or line of code is rendered once; only the rest is rendered again.

use ratatui::text::Span;

use super::highlight::Highlighter;
use super::{DIM, Paragraph, Piece, printable, prose};

/// A block is cut here, which bounds the work for each frame.
const LONGEST_BLOCK: usize = 16_000;

#[derive(Default)]
pub struct Markdown {
    /// The line that has not ended, as it came.
    line: String,
    /// The whole lines of the block of prose that has not ended.
    block: String,
    code: Option<Code>,
    follows_list: bool,
    /// A blank row is owed before whatever comes next.
    owes_gap: bool,
    has_begun: bool,
}

#[derive(Clone)]
struct Code {
    fence: String,
    indent: usize,
    highlighter: Highlighter,
}

impl Code {
    fn opened_by(line: &str) -> Option<Self> {
        let text = line.trim_start_matches(' ');
        let mark = text.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
        let info = text.trim_start_matches(mark);
        let (fence, language) = (&text[..text.len() - info.len()], info.split_whitespace().next().unwrap_or(""));
        (fence.len() >= 3 && !info.contains('`')).then(|| Self {
            fence: fence.to_owned(),
            indent: line.len() - text.len(),
            highlighter: Highlighter::new(language),
        })
    }

    fn is_closed_by(&self, line: &str) -> bool {
        line.trim().starts_with(&self.fence) && line.trim().chars().all(|mark| self.fence.starts_with(mark))
    }

    fn piece(&mut self, line: &str) -> Piece {
        let spaces = line.len() - line.trim_start_matches(' ').len();
        let paragraph = Paragraph::new(self.highlighter.line(&line[spaces.min(self.indent)..]));
        paragraph.behind(Span::styled(format!("{}  ", " ".repeat(self.indent.min(8))), DIM)).into()
    }
}

impl Markdown {
    pub fn whole(text: &str) -> Vec<Piece> {
        let mut markdown = Self::default();
        [markdown.push(text), markdown.open()].concat()
    }

    /// Returns what `text` has finished.
    pub fn push(&mut self, text: &str) -> Vec<Piece> {
        let mut finished = Vec::new();
        for part in text.split_inclusive('\n') {
            self.line += part;
            if part.ends_with('\n') {
                let line = printable(&std::mem::take(&mut self.line));
                self.take(line.trim_end_matches('\n'), &mut finished);
            }
        }
        finished
    }

    /// How the rest looks if the text ends here.
    pub fn open(&self) -> Vec<Piece> {
        // A CRLF may be cut in two.
        let line = printable(self.line.trim_end_matches('\r'));
        let pieces = match &self.code {
            Some(code) if line.trim().chars().all(|mark| code.fence.starts_with(mark)) => Vec::new(),
            Some(code) => vec![code.clone().piece(&line)],
            None if line.trim_start().starts_with("```") => prose::render(&self.block, self.follows_list).0,
            None => prose::render(&format!("{}{line}", self.block), self.follows_list).0,
        };
        let gap = (self.owes_gap && !pieces.is_empty()).then(Piece::blank);
        gap.into_iter().chain(pieces).collect()
    }

    fn take(&mut self, line: &str, finished: &mut Vec<Piece>) {
        if let Some(mut code) = self.code.take() {
            if code.is_closed_by(line) {
                self.owes_gap = self.has_begun;
            } else {
                self.add(vec![code.piece(line)], finished);
                self.code = Some(code);
            }
            return;
        }
        self.code = Code::opened_by(line);
        let ends_block = self.code.is_some() || line.trim().is_empty();
        if !ends_block {
            self.block.extend([line, "\n"]);
        }
        if !self.block.is_empty() && (ends_block || self.block.len() > LONGEST_BLOCK) {
            let (pieces, is_list) = prose::render(&std::mem::take(&mut self.block), self.follows_list);
            self.follows_list = is_list;
            self.add(pieces, finished);
        }
        self.owes_gap |= ends_block && self.has_begun;
    }

    fn add(&mut self, pieces: Vec<Piece>, finished: &mut Vec<Piece>) {
        if !pieces.is_empty() {
            finished.extend(std::mem::take(&mut self.owes_gap).then(Piece::blank));
            finished.extend(pieces);
            self.has_begun = true;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::shown;
    use super::*;

    const TEXT: &str = "# Title\r\n\r\nCall **`go`** in __init__.py with Vec<T>, see [it](http://x).\n  a.py:3 x\n\n\
        1. first of the items here\n   - inner\n\n2. second\n\n    more\n```python\ndef f():\n\n    return '日本'\n```\n\
        > quoted\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\nend\x1b[2J";

    #[test]
    fn markdown_is_laid_out_and_code_in_prose_survives() {
        let expected = "Title\n\nCall go in __init__.py\nwith Vec<T>, see it\n(http://x).\n  a.py:3 x\n\n\
            1. first of the items\n   here\n   • inner\n\n2. second\n\n    more\n\n  def f():\n\n      return '日本'\n\n\
            │ quoted\n\na  b\n─  ─\n1  2\n\nend\\u{1b}[2J";
        assert_eq!(shown(&Markdown::whole(TEXT), 24), expected);
    }

    #[test]
    fn a_list_of_sources_is_shown() {
        let text = "See [1].\n\n[1]: http://a\n[2]: http://b";
        assert_eq!(shown(&Markdown::whole(text), 24), text);
    }

    #[test]
    fn any_split_of_the_stream_looks_the_same() {
        let (mut markdown, mut pieces) = (Markdown::default(), Vec::new());
        for character in TEXT.chars() {
            pieces.extend(markdown.push(&character.to_string()));
            assert!(!shown(&markdown.open(), 24).contains("```"));
        }
        pieces.extend(markdown.open());
        assert_eq!(format!("{pieces:?}"), format!("{:?}", Markdown::whole(TEXT)));
    }
}
