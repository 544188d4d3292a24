//! The knowledge base: one SQLite file for all projects.
//!
//! Invariant: a project sees its own documents, and the web pages that have not expired. Text is the record;
//! words and vectors are derived from it.

mod embedding;
mod passages;
mod search;
mod sources;
mod support;
mod vector;
mod web_searches;
mod words;

pub use embedding::EmbeddingModel;
pub use passages::Passage;
pub use search::SearchScope;
pub use sources::{KnowledgeSource, Totals};
pub use support::best_support;

use jiff::Timestamp;
use kinglet_workspace::StatePath;
use kinglet_workspace::WorkspaceError;
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::{KnowledgeError, KnowledgeResult};

const FORMAT_VERSION: u32 = 1;
/// How long to wait for another Kinglet that is writing.
const BUSY_TIMEOUT: Duration = Duration::from_secs(20);
const SECONDS_PER_HOUR: i64 = 3600;
/// A source's chunks have consecutive numbers, which are never used again. A web page has an empty project.
const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS sources (id INTEGER PRIMARY KEY AUTOINCREMENT, project TEXT, name TEXT, stamp TEXT, expires INTEGER,
        first INTEGER, last INTEGER, embedder TEXT DEFAULT '', embedded INTEGER DEFAULT 0, UNIQUE (project, name));
    CREATE TABLE IF NOT EXISTS chunks (id INTEGER PRIMARY KEY AUTOINCREMENT, heading TEXT, page INTEGER, text TEXT);
    CREATE TABLE IF NOT EXISTS vectors (id INTEGER PRIMARY KEY, vector BLOB);
    CREATE TABLE IF NOT EXISTS embedders (name TEXT PRIMARY KEY, probe BLOB);
    CREATE TABLE IF NOT EXISTS searches (query TEXT PRIMARY KEY, pages TEXT, expires INTEGER);
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(heading, text, content='', contentless_delete=1,
        tokenize='porter unicode61 remove_diacritics 2');";

/// A chunk's number, which is the same in the tables of chunks, words and vectors.
type ChunkId = i64;

/// One project's view of the knowledge base, in which documents and web pages are stored and searched.
pub struct KnowledgeBase {
    connection: Connection,
    project: String,
}

impl KnowledgeBase {
    /// Opens or creates the base in `file`, for the project in the folder `project`. A file that is no database is set
    /// aside, and then its new name is returned too.
    pub fn open(file: &StatePath, project: &Path) -> KnowledgeResult<(Self, Option<PathBuf>)> {
        file.create_parent().map_err(WorkspaceError::io(file))?;
        match Self::connect(file, project) {
            Ok(base) => Ok((base, None)),
            Err(KnowledgeError::Base(error)) if is_corruption(&error) => {
                let set_aside = file.set_aside()?;
                Ok((Self::connect(file, project)?, Some(set_aside)))
            }
            Err(error) => Err(error),
        }
    }

    fn connect(file: &Path, project: &Path) -> KnowledgeResult<Self> {
        let connection = Connection::open(file)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        match version {
            0 => create_tables(&connection)?,
            FORMAT_VERSION => {}
            _ => return Err(KnowledgeError::NewerFormat(file.display().to_string())),
        }
        // Reading a table brings damage to light now, while the file can still be set aside.
        connection.prepare_cached("SELECT 1 FROM sources")?.exists([])?;
        Ok(Self { connection, project: project.to_string_lossy().into_owned() })
    }

    /// Begins a transaction that holds the write lock from its start.
    fn begin_write(&self) -> rusqlite::Result<Transaction<'_>> {
        Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)
    }
}

fn create_tables(connection: &Connection) -> rusqlite::Result<()> {
    // A search reads every vector, which large pages make quicker.
    connection.execute_batch(&format!(
        "PRAGMA page_size = 32768; PRAGMA auto_vacuum = FULL; BEGIN IMMEDIATE; {TABLES} PRAGMA user_version = {FORMAT_VERSION}; COMMIT"
    ))
}

fn is_corruption(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt))
}

/// Returns the time in seconds since 1970, which is how times of expiry are stored.
fn now() -> i64 {
    Timestamp::now().as_second()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::documents::Section;
    use kinglet_base::Cancel;

    fn open(folder: &Path, project: &str) -> KnowledgeBase {
        KnowledgeBase::open(&kinglet_workspace::Places::inside(folder).data_path("base"), Path::new(project)).unwrap().0
    }

    fn sections(text: &str) -> [Section; 1] {
        [Section { text: text.into(), ..Section::default() }]
    }

    fn sources_found(base: &KnowledgeBase, query: &str) -> Vec<String> {
        let passages = base.search(query, SearchScope::Everything, None, 3, &Cancel::new()).unwrap();
        passages.into_iter().map(|passage| passage.source).collect()
    }

    #[test]
    fn documents_belong_to_their_project_and_pages_to_all_until_they_expire() {
        let folder = tempfile::tempdir().unwrap();
        let one = open(folder.path(), "one");
        let two = open(folder.path(), "two");
        let text = sections("Otters float.");
        one.put_document("a.md", "", &text).unwrap();
        one.put_page("http://fresh", "", &text).unwrap();
        one.put("http://stale", "", &text, Some(now() - 1)).unwrap();
        assert_eq!(sources_found(&one, "do otters float?"), ["a.md"], "the same text counts once");
        assert_eq!(sources_found(&two, "do otters float?"), ["http://fresh"]);
        assert_eq!(two.forget_documents().unwrap(), 0);
        assert_eq!(one.forget_documents().unwrap(), 1);
        assert_eq!(sources_found(&one, "otter"), ["http://fresh"]);
    }

    #[test]
    fn a_query_stays_text_in_any_script() {
        let folder = tempfile::tempdir().unwrap();
        let base = open(folder.path(), "p");
        base.put_document("code", "", &sections("Call fetchUser near the café.")).unwrap();
        base.put_document("japanese", "", &sections("返金は十四日以内に行われます。")).unwrap();
        for query in ["\"fetchUser", "NEAR(cafe user)", "-cafe* ^user", "fetch user'); --", "CAFÉ\0"] {
            assert_eq!(sources_found(&base, query), ["code"], "{query}");
        }
        assert_eq!(sources_found(&base, "返金は十四日"), ["japanese"]);
        for query in ["", "\"", "*", "heading:x", "how do I bake rye bread in a cafe oven"] {
            assert!(sources_found(&base, query).is_empty(), "{query}");
        }
    }
}
