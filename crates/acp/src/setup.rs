//! What the binary hands to the server.

use kinglet_core::Flags;
use kinglet_model::ModelStore;
use kinglet_workspace::Places;

/// The settings that every session starts from, whichever project the editor opens it in.
pub struct ServerSetup {
    /// The folders in which Kinglet keeps the user's settings, data and cache.
    pub places: Places,
    /// The options that were given on the command line.
    pub flags: Flags,
    /// Opens the store of local models, if this build has one. It may add to the secrets that the places list.
    pub open_store: fn(&mut Places) -> Option<Box<dyn ModelStore>>,
}
