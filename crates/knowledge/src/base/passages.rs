//! Reads stored chunks back as passages, which say where they are from.

use super::{ChunkId, KnowledgeBase, KnowledgeSource};
use crate::KnowledgeResult;

/// A few paragraphs of a document or a web page, with what is needed to cite them.
#[derive(Debug, Clone, PartialEq)]
pub struct Passage {
    /// The path or the address of the passage's source.
    pub source: String,
    /// The two innermost headings that the passage is under, joined by ` > `. It may be empty.
    pub heading: String,
    /// The page that the passage is on, counted from 1, if its source has pages.
    pub page: Option<u32>,
    /// The passage itself, without its heading.
    pub text: String,
    /// How well the passage fits the search that found it, which is about 1 if it has all that was asked for. It is 0
    /// if no search found it.
    pub relevance: f32,
}

impl Passage {
    /// Names the source, and the page or else the heading. A PDF's page is certain, and its heading only a guess.
    pub fn citation(&self) -> String {
        match (self.page, self.heading.as_str()) {
            (Some(page), _) => format!("{}, page {page}", self.source),
            (None, "") => self.source.clone(),
            (None, heading) => format!("{}, \"{heading}\"", self.source),
        }
    }

    /// Returns the text, under its heading if the citation lacks that, as a PDF's does.
    pub fn headed(&self) -> String {
        if self.page.is_some() && !self.heading.is_empty() {
            format!("{}\n{}", self.heading, self.text)
        } else {
            self.text.clone()
        }
    }
}

impl KnowledgeBase {
    /// Returns at most `count` passages of `source` in order, after the first `skipped`.
    pub fn passages(&self, source: &KnowledgeSource, skipped: usize, count: usize) -> KnowledgeResult<Vec<Passage>> {
        let ids = (source.first_chunk..=source.last_chunk).skip(skipped).take(count);
        ids.map(|id| self.passage(source, id, 0.0)).collect()
    }

    pub(super) fn passage(&self, source: &KnowledgeSource, id: ChunkId, relevance: f32) -> KnowledgeResult<Passage> {
        let mut select = self.connection.prepare_cached("SELECT heading, page, text FROM chunks WHERE id = ?")?;
        let passage = select.query_row([id], |row| {
            Ok(Passage {
                source: source.name.clone(),
                heading: row.get(0)?,
                page: row.get(1)?,
                text: row.get(2)?,
                relevance,
            })
        })?;
        Ok(passage)
    }
}
