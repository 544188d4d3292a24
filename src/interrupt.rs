use kinglet_model::Cancel;
use std::sync::{Arc, Mutex, PoisonError};

/// Makes Ctrl+C cancel the work in hand.
#[derive(Clone, Default)]
pub struct Interrupt(Arc<Mutex<Cancel>>);

impl Interrupt {
    pub fn catch() -> Self {
        let interrupt = Self::default();
        let current = interrupt.0.clone();
        // Without a handler Ctrl+C kills Kinglet outright, which its files and children also survive.
        let _ = ctrlc::set_handler(move || current.lock().unwrap_or_else(PoisonError::into_inner).cancel());
        interrupt
    }

    /// For the next piece of work.
    pub fn next(&self) -> Cancel {
        let cancel = Cancel::new();
        self.follow(&cancel);
        cancel
    }

    pub fn follow(&self, cancel: &Cancel) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = cancel.clone();
    }
}
