//! The user's files and processes.
//!
//! Invariant: a user's file changes only through [`Workspace::apply`] or a trial in place, and a
//! program runs only through a [`Shell`]. Each needs a permit from the [`Gate`].

mod atomic;
mod change;
mod confinement;
mod differences;
pub mod edit;
pub mod elision;
mod error;
mod filesystem;
mod gate;
mod journal;
mod listing;
mod lock;
mod manifests;
mod path;
mod places;
pub mod platform;
mod privacy;
mod scratch;
mod secrets;
mod services;
mod shell;
mod snapshot;
mod text;
mod trial;
mod walk;
mod workspace;
mod writing;

pub use atomic::{replace as write_own_file, replace_privately as write_private_file, set_aside};
pub use change::{ChangeSet, FileChange};
pub use differences::differences;
pub use error::WorkspaceError;
pub use gate::{Gate, InPlacePermit, Origin, OutsidePermit, RunPermit, WritePermit};
pub use journal::{Direction, Recovery, Reversal};
pub use manifests::{PYTHON_MANIFESTS, is_manifest};
pub use path::ProjectPath;
pub use places::{Places, fingerprint};
pub use secrets::{is_key_file, secret_variables};
pub use services::configured_service;
pub use shell::{BoundedOutput, Ending, KEY_VARIABLES, Limits, Outcome, Running, Service, Shell};
pub use snapshot::{Aftermath, SNAPSHOT_LIMITS, Snapshot};
pub use text::{NotText, Text};
pub use trial::TrialTree;
pub use workspace::{Turn, Workspace};
