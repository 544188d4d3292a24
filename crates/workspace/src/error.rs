//! What can go wrong with the user's files and processes. Each message gives the cause and the remedy.

use kinglet_base::ProjectPath;
use std::io;
use std::path::{Path, PathBuf};

/// Why a file could not be read or changed, or a command could not be run.
#[derive(Debug, thiserror::Error)]
pub enum WorkspaceError {
    /// The work was cancelled before it finished.
    #[error("cancelled")]
    Cancelled,
    /// The path given as the project's folder is missing or is no folder.
    #[error("{0} is not a folder; give the project's folder with --workspace")]
    NoSuchFolder(PathBuf),
    /// The environment names no home folder.
    #[error("there is no home folder to keep Kinglet's state in; set HOME")]
    NoHome,
    /// The folder holds projects but is none itself, as is true of the home folder.
    #[error("{0} is not a project; run Kinglet in the project's own folder, or give it with --workspace")]
    NotAProject(PathBuf),
    /// The project exceeds the limit that the text describes, such as "100000 files".
    #[error(
        "the project has more than {0}; give a smaller part of it with --workspace, or ignore what is not source in .gitignore"
    )]
    TooLarge(String),
    /// A link on this path leads out of the project.
    #[error("{0} leads out of the project, so Kinglet will not touch it; widen --workspace to include it")]
    Outside(ProjectPath),
    /// The file no longer holds the bytes that a change was made from.
    #[error("{0} changed while Kinglet was working, so nothing was written; run the command again")]
    Stale(ProjectPath),
    /// The file's permissions forbid writing to it.
    #[error("{0} is read-only, so nothing was written; make it writable and run the command again")]
    ReadOnly(ProjectPath),
    /// A `.kingletignore` or `.aicoderignore` cannot be used, so it is unknown which files are private.
    #[error(
        "{path} {cause}, so Kinglet cannot tell which files to keep from the model; save it as UTF-8, and readable"
    )]
    PrivacyFile {
        /// The ignore file that cannot be used.
        path: ProjectPath,
        /// What is wrong with the file, worded to follow its name.
        cause: String,
    },
    /// Another Kinglet holds a lock that is needed.
    #[error("another Kinglet is working in this project; wait for it to finish")]
    Busy,
    /// A step of the journal is damaged, or is in another version of the format.
    #[error("the undo record {path} cannot be read ({cause}); upgrade Kinglet, or move that folder away to skip it")]
    Journal {
        /// The folder in which the step is stored.
        path: PathBuf,
        /// What is wrong with the step.
        cause: String,
    },
    /// One of Kinglet's own files is in a format that this release does not know.
    #[error("{0} is from a later Kinglet, so it is left as it is; upgrade, or move it away")]
    LaterFormat(PathBuf),
    /// There is no space or quota left for writing this path.
    #[error("the disk holding {0} is full; free some space and run the command again")]
    DiskFull(PathBuf),
    /// Reading or writing failed for a reason that has no variant of its own.
    #[error("cannot use {path} ({cause}); check that it exists and that you have permission")]
    Io {
        /// The file or folder that was being used.
        path: PathBuf,
        /// The error that the system reported.
        cause: io::Error,
    },
    /// A command's process could not be started.
    #[error("cannot start `{command}` ({cause}); check that it is installed, or try --no-sandbox")]
    Spawn {
        /// The command line that was to be run.
        command: String,
        /// The error that the system reported.
        cause: io::Error,
    },
}

impl WorkspaceError {
    /// Returns a function for `map_err` that reports an I/O error as having happened at `path`.
    pub fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::DiskFull(path.to_owned()),
            _ => Self::Io { path: path.to_owned(), cause },
        }
    }
}

impl From<WorkspaceError> for kinglet_base::Error {
    fn from(error: WorkspaceError) -> Self {
        match error {
            WorkspaceError::NoSuchFolder(_) | WorkspaceError::NotAProject(_) | WorkspaceError::PrivacyFile { .. } => {
                Self::bad_usage(error)
            }
            _ => Self::not_achieved(error),
        }
    }
}
