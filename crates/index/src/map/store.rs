//! The map's tables.

use kinglet_workspace::{ProjectPath, Workspace};
use rusqlite::{Connection, OptionalExtension, Result, Transaction, TransactionBehavior, params};
use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use super::scan::{Row, Scanned, Skipped};
use crate::Region;
use kinglet_lang::{Import, Kind};

/// Its number rises with any change to the tables or to how files are scanned.
const FILE: &str = "map-1.sqlite";
const LONGEST_WAIT: Duration = Duration::from_secs(2);
const KINDS: [Kind; 6] = [Kind::Function, Kind::Type, Kind::Value, Kind::Entry, Kind::Prose, Kind::Other];
const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS files (id INTEGER PRIMARY KEY, path TEXT UNIQUE, stamp TEXT, skipped INTEGER, imports TEXT);
    CREATE TABLE IF NOT EXISTS regions (id INTEGER PRIMARY KEY, file INTEGER, kind INTEGER, name TEXT COLLATE NOCASE,
        owner TEXT, first INTEGER, last INTEGER, heading INTEGER, is_test INTEGER, refs TEXT, variables TEXT);
    CREATE INDEX IF NOT EXISTS by_file ON regions (file);
    CREATE INDEX IF NOT EXISTS by_name ON regions (name);
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(name, place, text, content='', contentless_delete=1, tokenize='porter ascii');
    INSERT INTO words (words, rank) VALUES ('hashsize', 8000000);";
const REGION: &str = "SELECT path, kind, name, owner, first, last, heading, is_test, refs, variables \
    FROM regions JOIN files ON files.id = regions.file";

pub struct Store(Connection);

/// A region's number, which holds while the map is open.
pub type RegionId = i64;

impl Store {
    fn file(workspace: &Workspace) -> Option<PathBuf> {
        Some(workspace.cache_folder().ok()?.join(FILE))
    }

    pub fn open(workspace: &Workspace) -> Result<Self> {
        let connection = Connection::open(Self::file(workspace).ok_or(rusqlite::Error::InvalidPath(FILE.into()))?)?;
        connection.busy_timeout(LONGEST_WAIT)?;
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; PRAGMA cache_size = -16000")?;
        Self::with_tables(connection)
    }

    pub fn in_memory() -> Result<Self> {
        Self::with_tables(Connection::open_in_memory()?)
    }

    fn with_tables(connection: Connection) -> Result<Self> {
        if !connection.table_exists(None, "words")? {
            connection.execute_batch(&format!("BEGIN IMMEDIATE; {TABLES} COMMIT"))?;
        }
        Ok(Self(connection))
    }

    pub fn delete(workspace: &Workspace) {
        for suffix in ["", "-wal", "-shm"] {
            let _ =
                Self::file(workspace).map(|file| std::fs::remove_file(file.with_file_name(format!("{FILE}{suffix}"))));
        }
    }

    /// From now on, what another Kinglet writes is not seen.
    pub fn hold_still(&self) -> Result<()> {
        self.0.execute_batch("BEGIN; SELECT id FROM files LIMIT 1")
    }

    pub fn begin(&self) -> Result<Transaction<'_>> {
        Transaction::new_unchecked(&self.0, TransactionBehavior::Immediate)
    }

    fn all<T, C: FromIterator<T>>(
        &self,
        sql: &str,
        values: impl rusqlite::Params,
        read: impl FnMut(&rusqlite::Row) -> Result<T>,
    ) -> Result<C> {
        self.0.prepare_cached(sql)?.query_map(values, read)?.collect()
    }

    pub fn stamps(&self) -> Result<HashMap<String, String>> {
        self.all("SELECT path, stamp FROM files", [], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn forget(&self, path: &str) -> Result<()> {
        for sql in [
            "DELETE FROM words WHERE rowid IN (SELECT regions.id FROM regions JOIN files ON files.id = file WHERE path = ?)",
            "DELETE FROM regions WHERE file = (SELECT id FROM files WHERE path = ?)",
            "DELETE FROM files WHERE path = ?",
        ] {
            self.0.prepare_cached(sql)?.execute([path])?;
        }
        Ok(())
    }

    pub fn add(&self, path: &ProjectPath, stamp: &str, scanned: std::result::Result<Scanned, Skipped>) -> Result<()> {
        let imports =
            scanned.iter().flat_map(|it| &it.imports).map(|it| format!("{}\t{}\t{}\n", it.module, it.name, it.local));
        let skipped = scanned.as_ref().err().map(|why| *why as u8);
        let mut add_file = self.0.prepare_cached("INSERT INTO files VALUES (NULL, ?, ?, ?, ?)")?;
        let file = add_file.insert(params![path.as_str(), stamp, skipped, String::from_iter(imports)])?;
        let mut add_region =
            self.0.prepare_cached("INSERT INTO regions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        let mut add_words =
            self.0.prepare_cached("INSERT INTO words (rowid, name, place, text) VALUES (?, ?, ?, ?)")?;
        for (Row { region, references, variables }, words) in scanned.into_iter().flat_map(|it| it.rows) {
            let Region { kind, name, owner, lines, heading, is_test, .. } = region;
            let [first, last, heading] = [*lines.start(), *lines.end(), heading].map(|line| line as u32);
            let id = add_region
                .insert(params![file, kind as u8, name, owner, first, last, heading, is_test, references, variables])?;
            add_words.execute(params![id, words.name, words.place, words.text])?;
        }
        Ok(())
    }

    pub fn skipped(&self) -> Result<Vec<(ProjectPath, Skipped)>> {
        let sql = "SELECT path, skipped FROM files WHERE skipped IS NOT NULL ORDER BY path";
        self.all(sql, [], |row| Ok((path(row)?, numbered(row, 1, &Skipped::ALL)?)))
    }

    pub fn imports(&self, of: &ProjectPath) -> Result<Vec<Import>> {
        let mut query = self.0.prepare_cached("SELECT imports FROM files WHERE path = ?")?;
        let stored: Option<String> = query.query_row([of.as_str()], |row| row.get(0)).optional()?;
        let imports = stored.iter().flat_map(|it| it.lines()).filter_map(|line| {
            let mut parts = line.split('\t').map(str::to_owned);
            Some(Import { module: parts.next()?, name: parts.next()?, local: parts.next()? })
        });
        Ok(imports.collect())
    }

    pub fn rows_in(&self, path: &ProjectPath) -> Result<Vec<Row>> {
        self.all(&format!("{REGION} WHERE path = ? ORDER BY first"), [path.as_str()], row)
    }

    /// In any letter case.
    pub fn named(&self, name: &str) -> Result<Vec<Region>> {
        self.all(&format!("{REGION} WHERE name = ?"), [name], region)
    }

    pub fn region(&self, id: RegionId) -> Result<Region> {
        self.0.prepare_cached(&format!("{REGION} WHERE regions.id = ?"))?.query_row([id], region)
    }

    /// Those that may refer to `name`, among those that `query` matches, or among all if it is empty.
    pub fn rows_mentioning(&self, name: &str, query: &str) -> Result<Vec<Row>> {
        match query {
            "" => self.all(&format!("{REGION} WHERE instr(refs, ?)"), [name], row),
            _ => self.all(
                &format!("{REGION} WHERE regions.id IN (SELECT rowid FROM words(?)) AND instr(refs, ?)"),
                [query, name],
                row,
            ),
        }
    }

    /// Those that import `name` by name.
    pub fn files_importing(&self, name: &str) -> Result<Vec<ProjectPath>> {
        self.all("SELECT path FROM files WHERE instr(imports, char(9) || ?1 || char(9))", [name], path)
    }

    pub fn count_regions(&self) -> Result<u32> {
        self.0.query_row("SELECT count(*) FROM regions INDEXED BY by_file", [], |row| row.get(0))
    }

    pub fn matching(&self, query: &str) -> Result<Vec<RegionId>> {
        self.all("SELECT rowid FROM words(?)", [query], |row| row.get(0))
    }

    /// With the BM25 of their text.
    pub fn weighed(&self, query: &str) -> Result<Vec<(RegionId, f32)>> {
        self.all("SELECT rowid, -bm25(words, 0, 0, 1) FROM words(?)", [query], |row| Ok((row.get(0)?, row.get(1)?)))
    }
}

fn path(row: &rusqlite::Row) -> Result<ProjectPath> {
    ProjectPath::new(row.get::<_, String>(0)?).ok_or(rusqlite::Error::InvalidColumnIndex(0))
}

fn numbered<T: Copy>(row: &rusqlite::Row, column: usize, values: &[T]) -> Result<T> {
    values.get(usize::from(row.get::<_, u8>(column)?)).copied().ok_or(rusqlite::Error::InvalidColumnIndex(column))
}

fn region(row: &rusqlite::Row) -> Result<Region> {
    let line = |column| row.get::<_, u32>(column).map(|line| line as usize);
    Ok(Region {
        path: path(row)?,
        kind: numbered(row, 1, &KINDS)?,
        name: row.get(2)?,
        owner: row.get(3)?,
        lines: line(4)?..=line(5)?,
        heading: line(6)?,
        is_test: row.get(7)?,
    })
}

fn row(row: &rusqlite::Row) -> Result<Row> {
    Ok(Row { region: region(row)?, references: row.get(8)?, variables: row.get(9)? })
}
