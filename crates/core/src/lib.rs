//! Everything that Kinglet can be asked to do, whichever front end asks.
//!
//! Invariant: nothing here prints or reads a terminal. It sends [`Event`]s and [`Ask`]s to a
//! [`Frontend`], which shows them and decides nothing.

mod fix;
mod models;
mod protocol;
mod session;
mod settings;
mod stop;
mod trust;
mod undo;
mod wording;

pub use fix::FixRequest;
pub use protocol::{Answer, Ask, Event, Frontend, Progress, Status};
pub use settings::Flags;

use kinglet_model::{Cancel, ModelStore};
use kinglet_workspace::Workspace;

use session::{Session, User};

#[derive(Debug)]
pub enum Command {
    Fix(FixRequest),
    Undo,
    ListModels,
    PullModel(Option<String>),
    RemoveModel(String),
}

/// Runs `command` to its end, which is always an [`Event::Done`]. A build without the embedded
/// engine has no `store`.
pub fn run(
    command: Command,
    flags: Flags,
    workspace: &Workspace,
    store: Option<&dyn ModelStore>,
    frontend: &dyn Frontend,
    cancel: &Cancel,
) -> Status {
    let user = User { frontend, cancel };
    let result = Session::start(workspace, flags, store, user).and_then(|session| match command {
        Command::Fix(request) => fix::run(&session, &request),
        Command::Undo => undo::run(&session),
        Command::ListModels => models::list(&session),
        Command::PullModel(name) => models::pull(&session, name.as_deref()),
        Command::RemoveModel(name) => models::remove(&session, &name),
    });
    let (status, message) = match result {
        Ok(message) => (Status::Done, message),
        Err(_) if cancel.is_cancelled() => {
            (Status::Interrupted, "Interrupted. Your files are as they were.".to_owned())
        }
        Err(stop) => (stop.status, stop.message),
    };
    frontend.show(Event::Done { status, message });
    status
}
