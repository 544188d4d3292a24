//! The modes that the editor offers, and the user's pick among them.
//!
//! The protocol lets the user pick during a turn, when the backend is busy. So a pick is accepted at once, and waits
//! here for the next prompt. Only planning binds the running turn too, since the user then expects no more changes.

use agent_client_protocol::v1::schema::{SessionMode, SessionModeState};
use kinglet_protocol::MODES;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The user's latest pick, until the backend is told of it. Clones share it.
#[derive(Clone, Default)]
pub struct PendingMode(Arc<Mutex<Option<&'static str>>>);

impl PendingMode {
    /// Replaces any earlier pick. An error is a message for the user.
    pub fn pick(&self, name: &str) -> Result<(), String> {
        let names = MODES.map(|(mode, _)| mode);
        let Some(mode) = names.into_iter().find(|mode| *mode == name) else {
            return Err(format!("the mode must be one of {}", names.join(", ")));
        };
        *self.lock() = Some(mode);
        Ok(())
    }

    /// Returns the pick, and leaves it pending.
    pub fn get(&self) -> Option<&'static str> {
        *self.lock()
    }

    /// Returns the pick, which the caller must pass on to the backend.
    pub fn take(&self) -> Option<&'static str> {
        self.lock().take()
    }

    fn lock(&self) -> MutexGuard<'_, Option<&'static str>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Lists the modes from which the user can pick, with `current` selected.
pub fn mode_state(current: String) -> SessionModeState {
    let modes = MODES.map(|(mode, meaning)| SessionMode::new(mode, mode).description(meaning));
    SessionModeState::new(current, modes.into())
}
