//! The embedded engine's model store, in builds that have one.

use kinglet_model::ModelStore;
use kinglet_workspace::Places;

/// Opens the store of local models.
///
/// It also adds the Hugging Face token files to the secrets that sandboxed programs must not read.
#[cfg(feature = "engine")]
pub fn open(places: &mut Places) -> Option<Box<dyn ModelStore>> {
    use kinglet_engine::{HubSettings, LocalStore, WorkerLauncher};
    use kinglet_workspace::platform::{detach, free_memory};

    let hub = HubSettings::from_environment();
    places.secrets.extend(["token", "stored_tokens"].map(|name| hub.home.join(name)));
    let program = std::env::current_exe().unwrap_or_else(|_| "kinglet".into());
    Some(Box::new(LocalStore { hub, launcher: WorkerLauncher { program, free_memory, detach } }))
}

/// Returns `None`, since this build has no engine.
#[cfg(not(feature = "engine"))]
pub fn open(_: &mut Places) -> Option<Box<dyn ModelStore>> {
    None
}
