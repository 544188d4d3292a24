//! The knowledge base: one SQLite file for all projects.
//!
//! Invariant: a project sees its own documents, and the web pages that have not expired. Text is the record;
//! words and vectors are derived from it.

mod search;
mod vectors;
mod words;

pub use search::Scope;
pub use vectors::Meaning;
pub use words::best_support;

use jiff::Timestamp;
use kinglet_workspace::WorkspaceError;
use kinglet_workspace::platform::create_private_folder;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Transaction, TransactionBehavior, params};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::chunks::chunks;
use crate::documents::Section;
use crate::{KnowledgeError, Known};

const FORMAT_VERSION: u32 = 1;
const PAGE_SECONDS: i64 = 48 * 3600;
const SEARCH_SECONDS: i64 = 12 * 3600;
/// A source's chunks have consecutive numbers, which are never used again. A page has no project.
const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS sources (id INTEGER PRIMARY KEY AUTOINCREMENT, project TEXT, name TEXT, stamp TEXT, expires INTEGER,
        first INTEGER, last INTEGER, embedder TEXT DEFAULT '', embedded INTEGER DEFAULT 0, UNIQUE (project, name));
    CREATE TABLE IF NOT EXISTS chunks (id INTEGER PRIMARY KEY AUTOINCREMENT, heading TEXT, page INTEGER, text TEXT);
    CREATE TABLE IF NOT EXISTS vectors (id INTEGER PRIMARY KEY, vector BLOB);
    CREATE TABLE IF NOT EXISTS embedders (name TEXT PRIMARY KEY, probe BLOB);
    CREATE TABLE IF NOT EXISTS searches (query TEXT PRIMARY KEY, pages TEXT, expires INTEGER);
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(heading, text, content='', contentless_delete=1,
        tokenize='porter unicode61 remove_diacritics 2');";

pub struct Base {
    connection: Connection,
    project: String,
}

/// A document or a page.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Source {
    /// A path or an address.
    pub name: String,
    /// Tells one version of it from another.
    pub stamp: String,
    pub is_page: bool,
    id: i64,
    first: i64,
    last: i64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Passage {
    pub source: String,
    /// The two innermost.
    pub heading: String,
    pub page: Option<u32>,
    pub text: String,
    /// Of a search: about 1 for a passage that has all that was asked for.
    pub relevance: f32,
}

pub struct Totals {
    pub all: usize,
    pub of_project: usize,
    pub of_pages: usize,
}

impl Source {
    pub fn passages(&self) -> usize {
        (self.last - self.first + 1) as usize
    }
}

impl Passage {
    /// A PDF's page is certain, and its heading a guess.
    pub fn citation(&self) -> String {
        match (self.page, self.heading.as_str()) {
            (Some(page), _) => format!("{}, page {page}", self.source),
            (None, "") => self.source.clone(),
            (None, heading) => format!("{}, \"{heading}\"", self.source),
        }
    }

    /// With the heading that a PDF's citation lacks.
    pub fn headed(&self) -> String {
        if self.page.is_some() && !self.heading.is_empty() {
            format!("{}\n{}", self.heading, self.text)
        } else {
            self.text.clone()
        }
    }
}

fn now() -> i64 {
    Timestamp::now().as_second()
}

impl Base {
    /// A file that is no database is set aside, and its new name comes back too.
    pub fn open(file: &Path, project: &Path) -> Known<(Self, Option<PathBuf>)> {
        let folder = file.parent().unwrap_or(file);
        create_private_folder(folder).map_err(WorkspaceError::io(folder))?;
        match Self::connect(file, project) {
            Err(KnowledgeError::Base(error))
                if matches!(error.sqlite_error_code(), Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt)) =>
            {
                let aside = kinglet_workspace::set_aside(file)?;
                Ok((Self::connect(file, project)?, Some(aside)))
            }
            opened => Ok((opened?, None)),
        }
    }

    fn connect(file: &Path, project: &Path) -> Known<Self> {
        let base = Self { connection: Connection::open(file)?, project: project.to_string_lossy().into_owned() };
        base.connection.busy_timeout(Duration::from_secs(20))?;
        match base.connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? {
            // A search reads every vector, which large pages make quicker.
            0 => base.connection.execute_batch(&format!(
                "PRAGMA page_size = 32768; PRAGMA auto_vacuum = FULL; BEGIN IMMEDIATE; {TABLES} PRAGMA user_version = {FORMAT_VERSION}; COMMIT"
            ))?,
            FORMAT_VERSION => {}
            _ => return Err(KnowledgeError::Later(file.display().to_string())),
        }
        base.connection.prepare_cached("SELECT 1 FROM sources")?.exists([])?;
        Ok(base)
    }

    fn begin(&self) -> rusqlite::Result<Transaction<'_>> {
        Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)
    }

    fn sources_where(&self, condition: &str, values: impl rusqlite::Params) -> Known<Vec<Source>> {
        let sql =
            format!("SELECT name, stamp, project = '', id, first, last FROM sources WHERE {condition} ORDER BY first");
        let source = |row: &rusqlite::Row| {
            let (name, stamp, is_page) = (row.get(0)?, row.get(1)?, row.get(2)?);
            Ok(Source { name, stamp, is_page, id: row.get(3)?, first: row.get(4)?, last: row.get(5)? })
        };
        Ok(self.connection.prepare_cached(&sql)?.query_map(values, source)?.collect::<Result<_, _>>()?)
    }

    /// Those that this project sees, oldest first.
    pub fn sources(&self) -> Known<Vec<Source>> {
        self.sources_where("project = ? OR expires > ?", params![self.project, now()])
    }

    pub fn source(&self, name: &str) -> Known<Option<Source>> {
        Ok(self.sources_where("name = ? AND (project = ? OR expires > ?)", params![name, self.project, now()])?.pop())
    }

    pub fn put_document(&self, name: &str, stamp: &str, sections: &[Section]) -> Known<Source> {
        self.put(name, stamp, sections, None)
    }

    pub fn put_page(&self, address: &str, stamp: &str, sections: &[Section]) -> Known<Source> {
        self.put(address, stamp, sections, Some(now() + PAGE_SECONDS))
    }

    fn put(&self, name: &str, stamp: &str, sections: &[Section], expires: Option<i64>) -> Known<Source> {
        let (transaction, project) = (self.begin()?, if expires.is_some() { "" } else { &self.project });
        self.delete("(project = ? AND name = ?) OR expires <= ?", params![project, name, now()])?;
        let (mut last, mut count) = (0, 0);
        for Section { headings, page, text } in sections {
            let heading = headings[headings.len().saturating_sub(2)..].join(" > ");
            for chunk in chunks(text) {
                let mut add = transaction.prepare_cached("INSERT INTO chunks VALUES (NULL, ?, ?, ?)")?;
                (last, count) = (add.insert(params![heading, page, chunk])?, count + 1);
                let mut add =
                    transaction.prepare_cached("INSERT INTO words (rowid, heading, text) VALUES (?, ?, ?)")?;
                add.execute(params![last, words::indexed(&heading), words::indexed(chunk)])?;
            }
        }
        let first = last - count + 1;
        let sql = "INSERT INTO sources (project, name, stamp, expires, first, last) VALUES (?, ?, ?, ?, ?, ?)";
        let id = transaction.prepare_cached(sql)?.insert(params![project, name, stamp, expires, first, last])?;
        transaction.commit()?;
        Ok(Source { name: name.to_owned(), stamp: stamp.to_owned(), is_page: expires.is_some(), id, first, last })
    }

    fn delete(&self, condition: &str, values: impl rusqlite::Params) -> Known<usize> {
        let sources = self.sources_where(condition, values)?;
        for Source { id, first, last, .. } in &sources {
            for table in ["words", "vectors", "chunks"] {
                self.connection.execute(&format!("DELETE FROM {table} WHERE rowid BETWEEN ? AND ?"), [first, last])?;
            }
            self.connection.execute("DELETE FROM sources WHERE id = ?", [id])?;
        }
        Ok(sources.len())
    }

    pub fn forget(&self, source: &Source) -> Known<()> {
        let transaction = self.begin()?;
        self.delete("id = ?", [source.id])?;
        Ok(transaction.commit()?)
    }

    /// Returns how many there were.
    pub fn forget_documents(&self) -> Known<usize> {
        let (transaction, count) = (self.begin()?, self.delete("project = ?", [&self.project])?);
        Ok(transaction.commit().map(|()| count)?)
    }

    pub fn totals(&self) -> Known<Totals> {
        let count = |sources: Vec<Source>| sources.iter().map(Source::passages).sum();
        Ok(Totals {
            all: count(self.sources_where("expires IS NULL OR expires > ?", [now()])?),
            of_project: count(self.sources_where("project = ?", [&self.project])?),
            of_pages: count(self.sources_where("expires > ?", [now()])?),
        })
    }

    /// At most `count`, in order, after the first `skipped`.
    pub fn passages(&self, source: &Source, skipped: usize, count: usize) -> Known<Vec<Passage>> {
        (source.first..=source.last).skip(skipped).take(count).map(|id| self.passage(source, id, 0.0)).collect()
    }

    fn passage(&self, source: &Source, id: i64, relevance: f32) -> Known<Passage> {
        let mut select = self.connection.prepare_cached("SELECT heading, page, text FROM chunks WHERE id = ?")?;
        Ok(select.query_row([id], |row| {
            Ok(Passage {
                source: source.name.clone(),
                heading: row.get(0)?,
                page: row.get(1)?,
                text: row.get(2)?,
                relevance,
            })
        })?)
    }

    /// The addresses that the same words found lately.
    pub fn earlier_search(&self, query: &str) -> Known<Option<Vec<String>>> {
        let mut select =
            self.connection.prepare_cached("SELECT pages FROM searches WHERE query = ? AND expires > ?")?;
        let pages: Option<String> =
            select.query_row(params![words::folded(query), now()], |row| row.get(0)).optional()?;
        Ok(pages.map(|pages| pages.lines().map(str::to_owned).collect()))
    }

    pub fn record_search(&self, query: &str, pages: &[String]) -> Known<()> {
        self.connection.execute("DELETE FROM searches WHERE expires <= ?", [now()])?;
        let values = params![words::folded(query), pages.join("\n"), now() + SEARCH_SECONDS];
        Ok(self.connection.execute("REPLACE INTO searches VALUES (?, ?, ?)", values).map(drop)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use kinglet_model::Cancel;

    fn found(base: &Base, query: &str) -> Vec<String> {
        let passages = base.search(query, Scope::Everything, None, 3, &Cancel::new()).unwrap();
        passages.into_iter().map(|passage| passage.source).collect()
    }

    #[test]
    fn documents_belong_to_their_project_and_pages_to_all_until_they_expire() {
        let folder = tempfile::tempdir().unwrap();
        let open = |project: &str| Base::open(&folder.path().join("base"), Path::new(project)).unwrap().0;
        let (one, two, text) =
            (open("one"), open("two"), [Section { text: "Otters float.".into(), ..Section::default() }]);
        one.put_document("a.md", "", &text).unwrap();
        one.put_page("http://fresh", "", &text).unwrap();
        one.put("http://stale", "", &text, Some(now() - 1)).unwrap();
        assert_eq!(found(&one, "do otters float?"), ["a.md"], "the same text counts once");
        assert_eq!(found(&two, "do otters float?"), ["http://fresh"]);
        assert_eq!((two.forget_documents().unwrap(), one.forget_documents().unwrap()), (0, 1));
        assert_eq!(found(&one, "otter"), ["http://fresh"]);
    }

    #[test]
    fn a_query_stays_text_in_any_script() {
        let folder = tempfile::tempdir().unwrap();
        let base = Base::open(&folder.path().join("base"), Path::new("p")).unwrap().0;
        for (name, text) in [("code", "Call fetchUser near the café."), ("japanese", "返金は十四日以内に行われます。")]
        {
            base.put_document(name, "", &[Section { text: text.into(), ..Section::default() }]).unwrap();
        }
        for query in ["\"fetchUser", "NEAR(cafe user)", "-cafe* ^user", "fetch user'); --", "CAFÉ\0"] {
            assert_eq!(found(&base, query), ["code"], "{query}");
        }
        assert_eq!(found(&base, "返金は十四日"), ["japanese"]);
        for query in ["", "\"", "*", "heading:x", "how do I bake rye bread in a cafe oven"] {
            assert!(found(&base, query).is_empty(), "{query}");
        }
    }
}
