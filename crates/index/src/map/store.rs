//! The SQLite database in which the map is kept between runs.

use kinglet_base::ProjectPath;
use kinglet_lang::{DefinitionKind, Import};
use kinglet_workspace::{StatePath, Workspace};
use rusqlite::{Connection, OptionalExtension, Result, Row, Transaction, TransactionBehavior, params};
use std::collections::HashMap;
use std::time::Duration;

use super::scan::{RegionRow, ScannedFile, SearchColumns, Skipped};
use crate::Region;

/// The number in this name rises with any change to the tables or to how files are scanned.
const FILE_NAME: &str = "map-2.sqlite";
/// How long to wait for another Kinglet that is writing.
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);
/// Lists the kinds of region in the order of the numbers under which they are stored.
const KINDS: [DefinitionKind; 6] = [
    DefinitionKind::Function,
    DefinitionKind::Type,
    DefinitionKind::Value,
    DefinitionKind::Entry,
    DefinitionKind::Prose,
    DefinitionKind::Other,
];
const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS files (id INTEGER PRIMARY KEY, path TEXT UNIQUE, stamp TEXT, skipped INTEGER, imports TEXT);
    CREATE TABLE IF NOT EXISTS regions (id INTEGER PRIMARY KEY, file INTEGER, kind INTEGER, name TEXT COLLATE NOCASE,
        owner TEXT, first INTEGER, last INTEGER, heading INTEGER, is_test INTEGER, refs TEXT, variables TEXT);
    CREATE INDEX IF NOT EXISTS by_file ON regions (file);
    CREATE INDEX IF NOT EXISTS by_name ON regions (name);
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(name, place, text, content='', contentless_delete=1, tokenize='porter ascii');
    INSERT INTO words (words, rank) VALUES ('hashsize', 8000000);";
/// Selects the columns that [`read_region`] and [`read_region_row`] expect.
const SELECT_REGIONS: &str = "SELECT path, kind, name, owner, first, last, heading, is_test, refs, variables \
    FROM regions JOIN files ON files.id = regions.file";

/// A connection to the map's tables of files, regions and words.
pub struct MapStore(Connection);

/// A region's number, which holds while the map is open.
pub type RegionId = i64;

impl MapStore {
    /// Opens or creates the database in the workspace's cache folder.
    pub fn open(workspace: &Workspace) -> Result<Self> {
        let file = database_file(workspace).ok_or(rusqlite::Error::InvalidPath(FILE_NAME.into()))?;
        let connection = Connection::open(file)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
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

    /// Removes the database and SQLite's files beside it, as far as it can.
    pub fn delete(workspace: &Workspace) {
        for suffix in ["", "-wal", "-shm"] {
            let _ = workspace.cache_path(&format!("{FILE_NAME}{suffix}")).and_then(|file| file.remove());
        }
    }

    /// Begins a read transaction that never ends, so that what another Kinglet writes from now on is not seen.
    pub fn begin_snapshot(&self) -> Result<()> {
        self.0.execute_batch("BEGIN; SELECT id FROM files LIMIT 1")
    }

    /// Begins a transaction that holds the write lock from its start.
    pub fn begin_write(&self) -> Result<Transaction<'_>> {
        Transaction::new_unchecked(&self.0, TransactionBehavior::Immediate)
    }

    /// Removes all that is stored about the file at `path`.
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

    /// Stores a file with its regions, or with the reason why it was skipped.
    pub fn add_file(
        &self,
        path: &ProjectPath,
        stamp: &str,
        scanned: std::result::Result<ScannedFile, Skipped>,
    ) -> Result<()> {
        let imports = scanned.as_ref().map(|file| encode_imports(&file.imports)).unwrap_or_default();
        let skipped = scanned.as_ref().err().map(|reason| *reason as u8);
        let mut insert_file = self.0.prepare_cached("INSERT INTO files VALUES (NULL, ?, ?, ?, ?)")?;
        let file_id = insert_file.insert(params![path.as_str(), stamp, skipped, imports])?;
        match scanned {
            Ok(file) => self.add_regions(file_id, &file.regions),
            Err(_) => Ok(()),
        }
    }

    fn add_regions(&self, file_id: i64, regions: &[(RegionRow, SearchColumns)]) -> Result<()> {
        let mut insert_region =
            self.0.prepare_cached("INSERT INTO regions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        let mut insert_words =
            self.0.prepare_cached("INSERT INTO words (rowid, name, place, text) VALUES (?, ?, ?, ?)")?;
        for (row, columns) in regions {
            let region = &row.region;
            let id = insert_region.insert(params![
                file_id,
                region.kind as u8,
                region.name,
                region.owner,
                *region.lines.start() as u32,
                *region.lines.end() as u32,
                region.heading as u32,
                region.is_test,
                row.encoded_references,
                row.encoded_variables,
            ])?;
            insert_words.execute(params![id, columns.name, columns.place, columns.text])?;
        }
        Ok(())
    }

    /// Returns the stamp of each stored file, by its path.
    pub fn stamps(&self) -> Result<HashMap<String, String>> {
        self.query_all("SELECT path, stamp FROM files", [], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn skipped(&self) -> Result<Vec<(ProjectPath, Skipped)>> {
        let sql = "SELECT path, skipped FROM files WHERE skipped IS NOT NULL ORDER BY path";
        self.query_all(sql, [], |row| Ok((read_path(row)?, read_variant(row, 1, &Skipped::ALL)?)))
    }

    /// Returns what the file at `path` imports, which is nothing if the file is not stored.
    pub fn imports(&self, path: &ProjectPath) -> Result<Vec<Import>> {
        let mut select = self.0.prepare_cached("SELECT imports FROM files WHERE path = ?")?;
        let stored: Option<String> = select.query_row([path.as_str()], |row| row.get(0)).optional()?;
        let stored = stored.unwrap_or_default();
        Ok(stored.lines().filter_map(decode_import).collect())
    }

    /// Returns the regions of the file at `path`, in order.
    pub fn rows_in(&self, path: &ProjectPath) -> Result<Vec<RegionRow>> {
        self.query_all(&format!("{SELECT_REGIONS} WHERE path = ? ORDER BY first"), [path.as_str()], read_region_row)
    }

    /// Finds the regions that have this `name`, in any letter case.
    pub fn regions_named(&self, name: &str) -> Result<Vec<Region>> {
        self.query_all(&format!("{SELECT_REGIONS} WHERE name = ?"), [name], read_region)
    }

    pub fn region(&self, id: RegionId) -> Result<Region> {
        self.0.prepare_cached(&format!("{SELECT_REGIONS} WHERE regions.id = ?"))?.query_row([id], read_region)
    }

    /// Finds the regions that may refer to `name`, among those that the full-text `query` matches, or among all if it
    /// is empty.
    pub fn rows_mentioning(&self, name: &str, query: &str) -> Result<Vec<RegionRow>> {
        if query.is_empty() {
            return self.query_all(&format!("{SELECT_REGIONS} WHERE instr(refs, ?)"), [name], read_region_row);
        }
        let sql = format!("{SELECT_REGIONS} WHERE regions.id IN (SELECT rowid FROM words(?)) AND instr(refs, ?)");
        self.query_all(&sql, [query, name], read_region_row)
    }

    /// Finds the files that import `name` by name.
    pub fn files_importing(&self, name: &str) -> Result<Vec<ProjectPath>> {
        self.query_all("SELECT path FROM files WHERE instr(imports, char(9) || ?1 || char(9))", [name], read_path)
    }

    pub fn count_regions(&self) -> Result<u32> {
        self.0.query_row("SELECT count(*) FROM regions INDEXED BY by_file", [], |row| row.get(0))
    }

    /// Finds the regions that the full-text `query` matches.
    pub fn matching(&self, query: &str) -> Result<Vec<RegionId>> {
        self.query_all("SELECT rowid FROM words(?)", [query], |row| row.get(0))
    }

    /// Finds the regions that the full-text `query` matches, each with the BM25 score of its text.
    pub fn matching_with_bm25(&self, query: &str) -> Result<Vec<(RegionId, f32)>> {
        let sql = "SELECT rowid, -bm25(words, 0, 0, 1) FROM words(?)";
        self.query_all(sql, [query], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    fn query_all<T, C: FromIterator<T>>(
        &self,
        sql: &str,
        values: impl rusqlite::Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<C> {
        self.0.prepare_cached(sql)?.query_map(values, read)?.collect()
    }
}

fn database_file(workspace: &Workspace) -> Option<StatePath> {
    workspace.cache_path(FILE_NAME).ok()
}

/// Writes one line for each import, with tabs between its fields.
fn encode_imports(imports: &[Import]) -> String {
    let mut encoded = String::new();
    for import in imports {
        encoded += &format!("{}\t{}\t{}\n", import.module, import.name, import.local);
    }
    encoded
}

fn decode_import(line: &str) -> Option<Import> {
    let mut fields = line.split('\t').map(str::to_owned);
    Some(Import { module: fields.next()?, name: fields.next()?, local: fields.next()? })
}

/// Reads the path in a row's first column.
fn read_path(row: &Row) -> Result<ProjectPath> {
    ProjectPath::new(row.get::<_, String>(0)?).ok_or(rusqlite::Error::InvalidColumnIndex(0))
}

/// Reads a value of an enum that is stored as its index in `variants`.
fn read_variant<T: Copy>(row: &Row, column: usize, variants: &[T]) -> Result<T> {
    let index = usize::from(row.get::<_, u8>(column)?);
    variants.get(index).copied().ok_or(rusqlite::Error::InvalidColumnIndex(column))
}

fn read_region(row: &Row) -> Result<Region> {
    let line = |column: usize| row.get::<_, u32>(column).map(|line| line as usize);
    Ok(Region {
        path: read_path(row)?,
        kind: read_variant(row, 1, &KINDS)?,
        name: row.get(2)?,
        owner: row.get(3)?,
        lines: line(4)?..=line(5)?,
        heading: line(6)?,
        is_test: row.get(7)?,
    })
}

fn read_region_row(row: &Row) -> Result<RegionRow> {
    Ok(RegionRow { region: read_region(row)?, encoded_references: row.get(8)?, encoded_variables: row.get(9)? })
}
