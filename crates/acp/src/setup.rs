//! What the binary hands to the server.

use kinglet_base::Cancel;
use kinglet_protocol::{Backend, Catalogue, Frontend};
use std::path::Path;

/// What the server needs in order to hold a session in whichever project the editor names.
pub struct ServerSetup {
    /// Knows the slash commands that the editor can offer.
    pub catalogue: &'static dyn Catalogue,
    /// Opens the backend of each session, on that session's thread.
    pub open_backend: BackendOpener,
}

/// Opens a backend in a folder, for a front end, and calls back with it or with the failure.
///
/// The backend is passed to a callback rather than returned, because it borrows from the opener's local variables.
pub type BackendOpener = Box<dyn Fn(&Path, &dyn Frontend, &Cancel, BackendCallback) + Send + Sync>;

/// Runs a whole session on the backend that it is given, or reports why none could be opened.
pub type BackendCallback<'c> = Box<dyn FnOnce(Result<OpenedBackend, OpenError>) + 'c>;

/// A backend with a new conversation, and the place in which it works.
pub struct OpenedBackend<'b> {
    /// The backend, which shows its events on the front end that it was opened for.
    pub backend: &'b mut dyn Backend,
    /// The root of the project that encloses the editor's folder.
    pub project_root: &'b Path,
    /// The editor's folder, from which relative paths start.
    pub directory: &'b Path,
}

/// Says why no backend could be opened.
pub enum OpenError {
    /// The folder cannot be used, for the reason that this message gives to the user.
    BadFolder(String),
    /// The reason has already been shown through the front end.
    Shown,
}
