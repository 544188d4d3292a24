//! The errors that end a repair or a request.

use kinglet_index::MapError;
use kinglet_model::ModelError;
use kinglet_runner::TestId;
use kinglet_workspace::WorkspaceError;

/// Why a repair cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum RepairError {
    /// Reading the project or running its tests failed, or was cancelled.
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    /// This test gives different results for the same code.
    #[error(
        "{0} is flaky: it passes on one run and fails on another, so it cannot judge a fix; make it repeatable, or name other tests"
    )]
    Flaky(TestId),
    /// No definition outside the tests could hold the fault.
    #[error(
        "there is no source code to repair, only tests; check the PATH that you gave and the project's ignore files"
    )]
    NoSuspects,
    /// The tests do not notice when suspect files are corrupted in the trial copy of the project.
    #[error(
        "the tests do not load the code in Kinglet's copy of the project, perhaps because it is installed or built elsewhere; `kinglet fix --in-place` tries candidates in the project itself, under the journal"
    )]
    CopyNotLoaded,
    /// The tests do not notice when suspect files are corrupted in the project itself.
    #[error(
        "the failing tests load none of the suspect files; if the code is built or installed first, put that step in --test"
    )]
    CodeNotLoaded,
    /// The whole suite does not finish on the unchanged project, so there is no baseline to confirm a patch against.
    #[error(
        "a patch makes the chosen tests pass, but the whole suite hangs or runs out of memory even without it, so nothing could be verified; give the part that works with --test"
    )]
    SuiteUnfinished,
}

impl From<RepairError> for kinglet_base::Error {
    fn from(error: RepairError) -> Self {
        match error {
            RepairError::Workspace(error) => error.into(),
            _ => Self::not_achieved(error),
        }
    }
}

/// Why a request ended without an answer or an offer.
#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    /// A file could not be read, or a command could not be run.
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    /// The project map could not be searched.
    #[error(transparent)]
    Map(#[from] MapError),
    /// A request to the model failed.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// There is nothing to offer. The message tells the user why, and what they can do.
    #[error("{0}")]
    Declined(String),
}

impl From<RequestError> for kinglet_base::Error {
    fn from(error: RequestError) -> Self {
        match error {
            RequestError::Workspace(error) => error.into(),
            RequestError::Map(error) => error.into(),
            RequestError::Model(error) => error.into(),
            RequestError::Declined(why) => Self::not_achieved(why),
        }
    }
}

pub type RequestResult<T> = Result<T, RequestError>;

/// Ends a request with nothing changed.
pub fn decline<T>(why: impl Into<String>) -> RequestResult<T> {
    Err(RequestError::Declined(why.into()))
}
