//! JSON files of Kinglet's own, each with the version of its format.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io;
use std::marker::PhantomData;

use crate::{StatePath, WorkspaceError};

/// A file that holds one JSON object: `version`, and then the fields of a `T`.
pub struct Store<T> {
    path: StatePath,
    version: u32,
    content: PhantomData<T>,
}

/// Why a [`Store`] could not be read. What to do about it depends on how much the file is worth.
#[derive(Debug)]
pub enum StoreError {
    /// A later Kinglet wrote the file, so it must be left as it is.
    Later,
    /// The file is not in the format that its version stands for.
    Damaged,
    /// The system refused to read the file.
    Unreadable(WorkspaceError),
}

#[derive(Serialize)]
struct Versioned<'c, T> {
    version: u32,
    #[serde(flatten)]
    content: &'c T,
}

/// The one field that every version of every format has.
#[derive(Deserialize)]
struct Header {
    version: u64,
}

impl<T: Serialize + DeserializeOwned> Store<T> {
    /// Names a file whose format is now at `version`. Nothing is read or created yet.
    pub fn new(path: StatePath, version: u32) -> Self {
        Self { path, version, content: PhantomData }
    }

    /// Returns where the file is, whether or not it exists.
    pub fn path(&self) -> &StatePath {
        &self.path
    }

    /// Reads the file, or returns `None` if there is none.
    pub fn load(&self) -> Result<Option<T>, StoreError> {
        let bytes = match std::fs::read(&self.path) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(StoreError::Unreadable(WorkspaceError::io(&self.path)(error))),
        };
        let json = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&bytes);
        let header: Header = serde_json::from_slice(json).map_err(|_| StoreError::Damaged)?;
        if header.version > u64::from(self.version) {
            return Err(StoreError::Later);
        }
        serde_json::from_slice(json).map(Some).map_err(|_| StoreError::Damaged)
    }

    fn refuse_later(&self) -> Result<(), WorkspaceError> {
        match self.load() {
            Err(StoreError::Later) => Err(WorkspaceError::LaterFormat(self.path.to_path_buf())),
            _ => Ok(()),
        }
    }

    /// Deletes the file, unless a later Kinglet wrote it.
    pub fn remove(&self) -> Result<(), WorkspaceError> {
        self.refuse_later()?;
        std::fs::remove_file(&self.path).map_err(WorkspaceError::io(&self.path))
    }

    /// Replaces the file atomically, so that only this user can read it. It refuses to replace a later Kinglet's.
    pub fn save(&self, content: &T) -> Result<(), WorkspaceError> {
        self.refuse_later()?;
        let json = serde_json::to_vec_pretty(&Versioned { version: self.version, content });
        self.path.write_private(&json.map_err(io::Error::from).map_err(WorkspaceError::io(&self.path))?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Places;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Tally {
        count: u8,
    }

    #[test]
    fn a_later_file_is_told_from_a_damaged_one() {
        let home = tempfile::tempdir().unwrap();
        let store = Store::new(Places::inside(home.path()).data_path("tally.json"), 1);
        assert_eq!(store.load().unwrap(), None);
        store.save(&Tally { count: 3 }).unwrap();
        assert_eq!(store.load().unwrap(), Some(Tally { count: 3 }));
        for (text, expected) in [
            ("\u{FEFF}{\"version\": 1, \"count\": 4}\r\n", "Ok(Some(Tally { count: 4 }))"),
            (r#"{"version": 2, "count": "many"}"#, "Err(Later)"),
            (r#"{"version": 1, "count": "many"}"#, "Err(Damaged)"),
            (r#"{"version": 1, "cou"#, "Err(Damaged)"),
        ] {
            store.path().write(text.as_bytes()).unwrap();
            assert_eq!(format!("{:?}", store.load()), expected, "{text}");
            let is_later = expected == "Err(Later)";
            assert_eq!(store.save(&Tally { count: 5 }).is_err(), is_later, "{text}");
            assert_eq!(store.remove().is_err(), is_later, "{text}");
            assert_eq!(store.path().exists(), is_later, "{text}");
        }
    }
}
