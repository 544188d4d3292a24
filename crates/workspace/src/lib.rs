//! The user's files and processes.
//!
//! Invariant: a user's file changes only through [`Workspace::apply`] or a trial in place, and a
//! program runs only through a [`Shell`]. Each needs a permit from the [`Gate`], which makes none without an
//! [`Authority`]. Kinglet's own files are written only through a [`StatePath`].

mod atomic;
mod authority;
mod confinement;
pub mod edit;
pub mod elision;
mod error;
mod filesystem;
mod gate;
mod journal;
mod listing;
mod lock;
mod manifests;
mod places;
pub mod platform;
mod privacy;
mod scratch;
mod secrets;
mod services;
mod shell;
mod snapshot;
mod state;
mod store;
mod trial;
mod walk;
mod workspace;
mod writing;

pub use authority::Authority;
pub use error::WorkspaceError;
pub use gate::{Gate, InPlacePermit, OutsideFile, OutsidePermit, RunPermit, WritePermit};
pub use journal::{Direction, Recovery, Reversal};
pub use manifests::{PYTHON_MANIFESTS, has_manifest, is_manifest};
pub use places::Places;
pub use secrets::{is_key_file, secret_variables};
pub use services::configured_service;
pub use shell::{BoundedOutput, CommandOutput, ExitReason, KEY_VARIABLES, Limits, RunningCommand, Service, Shell};
pub use snapshot::{CommandChanges, FileSnapshot, SNAPSHOT_LIMITS};
pub use state::StatePath;
pub use store::{Store, StoreError};
pub use trial::TrialTree;
pub use workspace::{UndoGroup, Workspace};
