//! Repair and guided mode: locate the place, propose small edits, and let the tests decide.
//!
//! Nothing here asks the user or changes their files. A search returns a proposal, or what it tried.

mod agenda;
mod deadline;
mod guard;
pub mod guided;
mod judge;
mod listing;
mod locate;
mod merit;
mod misspelling;
mod patch;
mod placeholders;
mod project;
mod propose;
mod repair;
mod search;
mod site;
pub mod verify;

pub use listing::{code_in, indented};
pub use locate::Leads;
pub use placeholders::{Placeholder, placeholders};
pub use propose::hints::names_its_fix;
pub use propose::recent::RecentChange;
pub use repair::Repair;

use kinglet_model::ModelError;
use kinglet_runner::TestId;
use kinglet_workspace::{ChangeSet, WorkspaceError};
use std::time::Duration;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Progress {
    Searching {
        suspect: String,
        tried: usize,
        left: Duration,
    },
    /// The whole suite is running on a patch. The search's clock stands still meanwhile.
    Confirming,
}

#[derive(Debug)]
pub struct Outcome {
    pub proposal: Option<Proposal>,
    pub tried: usize,
    /// Where candidates were tried, likeliest first.
    pub suspects: Vec<String>,
    /// Why the search went on without the model, if it had to.
    pub model_failure: Option<ModelError>,
}

/// A change with which the whole suite was run and nothing newly failed.
#[derive(Debug)]
pub struct Proposal {
    pub changes: ChangeSet,
    pub fixed: Vec<TestId>,
    /// Chosen tests that the change does not fix.
    pub unfixed: Vec<TestId>,
    /// Tests that were not chosen, and fail with and without the change.
    pub old_failures: usize,
    pub passed: Option<usize>,
    /// Other patches that made the chosen tests pass.
    pub rivals: usize,
    /// It switches off code that no test needs, and nothing better was found.
    pub may_hide_the_fault: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum RepairError {
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    #[error(
        "{0} is flaky: it passes on one run and fails on another, so it cannot judge a fix; make it repeatable, or name other tests"
    )]
    Flaky(TestId),
    #[error(
        "there is no source code to repair, only tests; check the PATH that you gave and the project's ignore files"
    )]
    NoSuspects,
    #[error(
        "the tests do not load the code in Kinglet's copy of the project, perhaps because it is installed or built elsewhere; `kinglet fix --in-place` tries candidates in the project itself, under the journal"
    )]
    CopyNotLoaded,
    #[error(
        "the failing tests load none of the suspect files; if the code is built or installed first, put that step in --test"
    )]
    CodeNotLoaded,
    #[error(
        "a patch makes the chosen tests pass, but the whole suite hangs or runs out of memory even without it, so nothing could be verified; give the part that works with --test"
    )]
    SuiteUnfinished,
}
