use std::io;
use std::path::{Path, PathBuf};

use crate::ProjectPath;

#[derive(Debug, thiserror::Error)]
pub enum WorkspaceError {
    #[error("cancelled")]
    Cancelled,
    #[error("{0} is not a folder; give the project's folder with --workspace")]
    NoSuchFolder(PathBuf),
    #[error("there is no home folder to keep Kinglet's state in; set HOME")]
    NoHome,
    #[error("{0} is not a project; run Kinglet in the project's own folder, or give it with --workspace")]
    NotAProject(PathBuf),
    #[error(
        "the project has more than {0}; give a smaller part of it with --workspace, or ignore what is not source in .gitignore"
    )]
    TooLarge(String),
    #[error("{0} leads out of the project, so Kinglet will not touch it; widen --workspace to include it")]
    Outside(ProjectPath),
    #[error("{0} changed while Kinglet was working, so nothing was written; run the command again")]
    Stale(ProjectPath),
    #[error("{0} is read-only, so nothing was written; make it writable and run the command again")]
    ReadOnly(ProjectPath),
    #[error(
        "{path} {cause}, so Kinglet cannot tell which files to keep from the model; save it as UTF-8, and readable"
    )]
    PrivacyFile { path: ProjectPath, cause: String },
    #[error("another Kinglet is working in this project; wait for it to finish")]
    Busy,
    #[error("the undo record {path} cannot be read ({cause}); upgrade Kinglet, or move that folder away to skip it")]
    Journal { path: PathBuf, cause: String },
    #[error("the disk holding {0} is full; free some space and run the command again")]
    DiskFull(PathBuf),
    #[error("cannot use {path} ({cause}); check that it exists and that you have permission")]
    Io { path: PathBuf, cause: io::Error },
    #[error("cannot start `{command}` ({cause}); check that it is installed, or try --no-sandbox")]
    Spawn { command: String, cause: io::Error },
}

impl WorkspaceError {
    pub fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::DiskFull(path.to_owned()),
            _ => Self::Io { path: path.to_owned(), cause },
        }
    }
}
