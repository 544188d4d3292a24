//! Wires the front end for editors to an [`App`] for each of its sessions.

use kinglet_acp::{BackendCallback, BackendOpener, OpenError, OpenedBackend, ServerSetup};
use kinglet_app::{App, Commands, Opening, Start};
use kinglet_base::{Cancel, Status};
use kinglet_protocol::Frontend;
use kinglet_session::Setup;
use kinglet_session::settings::Flags;
use kinglet_workspace::{Places, Workspace};
use std::path::Path;

use crate::{print, store};

/// Serves an editor until it disconnects. Every session gets the places and the flags of `setup`.
pub fn serve(setup: Setup) -> Status {
    let places = setup.workspace.places.clone();
    let flags = setup.flags;
    let open_backend: BackendOpener = Box::new(move |folder, frontend, cancel, callback| {
        lend_app(places.clone(), flags.clone(), folder, frontend, cancel, callback);
    });
    match kinglet_acp::serve(ServerSetup { catalogue: &Commands, open_backend }) {
        Ok(()) => Status::Done,
        Err(message) => {
            print::error(&message);
            Status::NotAchieved
        }
    }
}

/// Opens the project that encloses `folder`, and calls `callback` with a new conversation in it, or with the error.
fn lend_app(
    mut places: Places,
    flags: Flags,
    folder: &Path,
    frontend: &dyn Frontend,
    cancel: &Cancel,
    callback: BackendCallback,
) {
    let store = store::open(&mut places);
    let workspace = match Workspace::enclosing(folder, places) {
        Ok(workspace) => workspace,
        Err(error) => return callback(Err(OpenError::BadFolder(error.to_string()))),
    };
    let project_root = workspace.root();
    let directory = workspace.relative(folder).unwrap_or_default().under(project_root);
    let setup = Setup { workspace: &workspace, directory, store: store.as_deref(), frontend, flags };
    let Ok(mut app) = App::open(&setup, Opening { start: Start::New, is_one_turn: false }, cancel) else {
        return callback(Err(OpenError::Shown));
    };
    callback(Ok(OpenedBackend { backend: &mut app, project_root, directory: &setup.directory }));
}
