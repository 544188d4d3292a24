//! Adds, lists and removes the documents and web pages in the base.

use rusqlite::{Params, Row, params};

use super::{ChunkId, KnowledgeBase, SECONDS_PER_HOUR, now, words};
use crate::KnowledgeResult;
use crate::chunks::chunks;
use crate::documents::Section;

const PAGE_LIFETIME_SECONDS: i64 = 48 * SECONDS_PER_HOUR;
/// A chunk is stored with this many of its headings, from the innermost.
const HEADINGS_KEPT: usize = 2;

/// A document or a web page that is stored in the base.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KnowledgeSource {
    /// The document's path, or the page's address.
    pub name: String,
    /// What the caller stored with the source, to tell one version of it from another.
    pub stamp: String,
    /// Whether this is a web page, which every project sees until it expires.
    pub is_page: bool,
    pub(super) id: i64,
    pub(super) first_chunk: ChunkId,
    /// This is one less than `first_chunk` if the source has no text.
    pub(super) last_chunk: ChunkId,
}

impl KnowledgeSource {
    /// Returns the number of passages that the source was cut into.
    pub fn passages(&self) -> usize {
        (self.last_chunk - self.first_chunk + 1) as usize
    }
}

/// How many passages the base holds. Pages that have expired are not counted.
pub struct Totals {
    /// The passages of every project's documents, and of web pages.
    pub all: usize,
    /// The passages of this project's documents.
    pub of_project: usize,
    /// The passages of web pages.
    pub of_pages: usize,
}

impl KnowledgeBase {
    /// Lists the sources that this project sees, oldest first.
    pub fn sources(&self) -> KnowledgeResult<Vec<KnowledgeSource>> {
        self.sources_where("project = ? OR expires > ?", params![self.project, now()])
    }

    /// Finds the source with this path or address, among those that this project sees.
    pub fn source(&self, name: &str) -> KnowledgeResult<Option<KnowledgeSource>> {
        Ok(self.sources_where("name = ? AND (project = ? OR expires > ?)", params![name, self.project, now()])?.pop())
    }

    /// Counts the passages in the whole base, in this project and in web pages.
    pub fn totals(&self) -> KnowledgeResult<Totals> {
        let count = |sources: Vec<KnowledgeSource>| sources.iter().map(KnowledgeSource::passages).sum::<usize>();
        Ok(Totals {
            all: count(self.sources_where("expires IS NULL OR expires > ?", [now()])?),
            of_project: count(self.sources_where("project = ?", [&self.project])?),
            of_pages: count(self.sources_where("expires > ?", [now()])?),
        })
    }

    /// Stores a document for this project, in place of any earlier one with the same `name`.
    pub fn put_document(&self, name: &str, stamp: &str, sections: &[Section]) -> KnowledgeResult<KnowledgeSource> {
        self.put(name, stamp, sections, None)
    }

    /// Stores a web page for all projects, in place of any earlier copy. It expires after two days.
    pub fn put_page(&self, address: &str, stamp: &str, sections: &[Section]) -> KnowledgeResult<KnowledgeSource> {
        self.put(address, stamp, sections, Some(now() + PAGE_LIFETIME_SECONDS))
    }

    /// Removes `source` from the base, with its passages and their vectors.
    pub fn forget(&self, source: &KnowledgeSource) -> KnowledgeResult<()> {
        let transaction = self.begin_write()?;
        self.delete_where("id = ?", [source.id])?;
        transaction.commit()?;
        Ok(())
    }

    /// Removes all of this project's documents, and returns how many there were.
    pub fn forget_documents(&self) -> KnowledgeResult<usize> {
        let transaction = self.begin_write()?;
        let count = self.delete_where("project = ?", [&self.project])?;
        transaction.commit()?;
        Ok(count)
    }

    /// Stores a source, which is a web page if it `expires`. The pages that have expired are removed on the way.
    pub(super) fn put(
        &self,
        name: &str,
        stamp: &str,
        sections: &[Section],
        expires: Option<i64>,
    ) -> KnowledgeResult<KnowledgeSource> {
        let is_page = expires.is_some();
        let project = if is_page { "" } else { self.project.as_str() };
        let transaction = self.begin_write()?;
        self.delete_where("(project = ? AND name = ?) OR expires <= ?", params![project, name, now()])?;
        let mut last_chunk = 0;
        let mut chunk_count = 0;
        for section in sections {
            let heading = section.headings[section.headings.len().saturating_sub(HEADINGS_KEPT)..].join(" > ");
            for text in chunks(&section.text) {
                last_chunk = self.insert_chunk(&heading, section.page, text)?;
                chunk_count += 1;
            }
        }
        let first_chunk = last_chunk - chunk_count + 1;
        let sql = "INSERT INTO sources (project, name, stamp, expires, first, last) VALUES (?, ?, ?, ?, ?, ?)";
        let id =
            transaction.prepare_cached(sql)?.insert(params![project, name, stamp, expires, first_chunk, last_chunk])?;
        transaction.commit()?;
        Ok(KnowledgeSource { name: name.to_owned(), stamp: stamp.to_owned(), is_page, id, first_chunk, last_chunk })
    }

    /// Stores one chunk, and indexes its words.
    fn insert_chunk(&self, heading: &str, page: Option<u32>, text: &str) -> KnowledgeResult<ChunkId> {
        let mut insert_chunk = self.connection.prepare_cached("INSERT INTO chunks VALUES (NULL, ?, ?, ?)")?;
        let id = insert_chunk.insert(params![heading, page, text])?;
        let mut insert_words =
            self.connection.prepare_cached("INSERT INTO words (rowid, heading, text) VALUES (?, ?, ?)")?;
        insert_words.execute(params![id, words::indexed_text(heading), words::indexed_text(text)])?;
        Ok(id)
    }

    /// Deletes the sources that meet an SQL `condition`, with all that belongs to them, and returns how many they were.
    fn delete_where(&self, condition: &str, values: impl Params) -> KnowledgeResult<usize> {
        let sources = self.sources_where(condition, values)?;
        for source in &sources {
            for table in ["words", "vectors", "chunks"] {
                let sql = format!("DELETE FROM {table} WHERE rowid BETWEEN ? AND ?");
                self.connection.execute(&sql, [source.first_chunk, source.last_chunk])?;
            }
            self.connection.execute("DELETE FROM sources WHERE id = ?", [source.id])?;
        }
        Ok(sources.len())
    }

    /// Lists the sources that meet an SQL `condition`, oldest first.
    fn sources_where(&self, condition: &str, values: impl Params) -> KnowledgeResult<Vec<KnowledgeSource>> {
        let sql =
            format!("SELECT name, stamp, project = '', id, first, last FROM sources WHERE {condition} ORDER BY first");
        let mut select = self.connection.prepare_cached(&sql)?;
        let sources = select.query_map(values, read_source)?.collect::<rusqlite::Result<Vec<KnowledgeSource>>>()?;
        Ok(sources)
    }
}

fn read_source(row: &Row) -> rusqlite::Result<KnowledgeSource> {
    Ok(KnowledgeSource {
        name: row.get(0)?,
        stamp: row.get(1)?,
        is_page: row.get(2)?,
        id: row.get(3)?,
        first_chunk: row.get(4)?,
        last_chunk: row.get(5)?,
    })
}
