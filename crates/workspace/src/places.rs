//! Where Kinglet keeps its own files. None of them is inside a project.

use etcetera::BaseStrategy;
use kinglet_base::fingerprint;
use std::path::{Path, PathBuf};

use crate::{WorkspaceError, lock};

/// How many hex digits of its path's fingerprint name a project's folders.
const PROJECT_KEY_DIGITS: usize = 16;

/// The user's home folder, and the folders in which Kinglet keeps its own files.
#[derive(Debug, Clone)]
pub struct Places {
    /// The user's home folder, most of which a sandbox hides.
    pub home: PathBuf,
    /// Holds the user's settings. Sandboxed programs cannot read it.
    pub config: PathBuf,
    /// Holds what the user would miss, such as journals and trust.
    pub data: PathBuf,
    /// Holds what is safe to delete, such as scratch copies and build output.
    pub cache: PathBuf,
    /// Files outside `config` that hold keys, which sandboxed programs must not read.
    pub secrets: Vec<PathBuf>,
}

impl Places {
    /// Finds the folders by the platform's conventions, such as the XDG variables.
    pub fn from_environment() -> Result<Self, WorkspaceError> {
        let base = etcetera::choose_base_strategy().map_err(|_| WorkspaceError::NoHome)?;
        Ok(Self {
            home: dunce::canonicalize(base.home_dir()).unwrap_or_else(|_| base.home_dir().to_owned()),
            config: base.config_dir().join("kinglet"),
            data: base.data_dir().join("kinglet"),
            cache: base.cache_dir().join("kinglet"),
            secrets: Vec::new(),
        })
    }

    /// Puts every folder directly inside `home`, whatever the environment says.
    pub fn inside(home: &Path) -> Self {
        Self {
            home: home.to_owned(),
            config: home.join("config"),
            data: home.join("data"),
            cache: home.join("cache"),
            secrets: Vec::new(),
        }
    }

    /// Keeps other Kinglets from changing what all projects share, until the result is dropped.
    pub fn lock_own_files(&self) -> Result<impl Sized + use<>, WorkspaceError> {
        lock::retry_while_busy(|| lock::try_lock(&self.data))
    }

    /// Returns the folder for the lasting data of the project at `root`, without creating it.
    pub fn project_data(&self, root: &Path) -> PathBuf {
        self.data.join("projects").join(project_key(root))
    }

    pub(crate) fn project_cache(&self, root: &Path) -> PathBuf {
        self.cache.join("projects").join(project_key(root))
    }

    /// Whether `folder` is the home folder, the temporary folder or one above them. These hold projects but are none.
    pub(crate) fn is_above_projects(&self, folder: &Path) -> bool {
        self.home.starts_with(folder) || std::env::temp_dir().starts_with(folder)
    }
}

fn project_key(root: &Path) -> String {
    fingerprint(root.as_os_str().as_encoded_bytes())[..PROJECT_KEY_DIGITS].to_owned()
}
