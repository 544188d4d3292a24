//! Makes Ctrl+C cancel the work in progress, rather than kill Kinglet.

use kinglet_base::Cancel;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// Holds the token that Ctrl+C cancels. The default one has no signal handler, so it never fires.
#[derive(Clone, Default)]
pub struct Interrupt {
    token: Arc<Mutex<Cancel>>,
    listener: Arc<OnceLock<Box<dyn Fn() + Send + Sync>>>,
}

impl Interrupt {
    /// Installs the handler for Ctrl+C.
    pub fn install() -> Self {
        let interrupt = Self::default();
        let for_handler = interrupt.clone();
        // A failure is ignored. Ctrl+C then kills Kinglet outright, and its handling of files and child processes is
        // designed to cope with that.
        let _ = ctrlc::set_handler(move || for_handler.fire());
        interrupt
    }

    /// Has `listener` called at each Ctrl+C, after the token has been cancelled. Only the first listener is kept.
    pub fn set_listener(&self, listener: impl Fn() + Send + Sync + 'static) {
        self.listener.get_or_init(|| Box::new(listener));
    }

    /// Makes a token for the next piece of work, which Ctrl+C cancels from now on.
    pub fn new_token(&self) -> Cancel {
        let cancel = Cancel::new();
        self.set_token(&cancel);
        cancel
    }

    /// Makes Ctrl+C fire `cancel` from now on, in place of the token before.
    pub fn set_token(&self, cancel: &Cancel) {
        *self.token.lock().unwrap_or_else(PoisonError::into_inner) = cancel.clone();
    }

    fn fire(&self) {
        self.token.lock().unwrap_or_else(PoisonError::into_inner).cancel();
        if let Some(listener) = self.listener.get() {
            listener();
        }
    }
}
