use kinglet_model::Cancel;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// Makes Ctrl+C cancel the work in hand.
#[derive(Clone, Default)]
pub struct Interrupt {
    current: Arc<Mutex<Cancel>>,
    listener: Arc<OnceLock<Box<dyn Fn() + Send + Sync>>>,
}

impl Interrupt {
    pub fn catch() -> Self {
        let interrupt = Self::default();
        let Self { current, listener } = interrupt.clone();
        // Without a handler Ctrl+C kills Kinglet outright, which its files and children also survive.
        let _ = ctrlc::set_handler(move || {
            current.lock().unwrap_or_else(PoisonError::into_inner).cancel();
            listener.get().into_iter().for_each(|listener| listener());
        });
        interrupt
    }

    pub fn on_each(&self, listener: impl Fn() + Send + Sync + 'static) {
        self.listener.get_or_init(|| Box::new(listener));
    }

    /// For the next piece of work.
    pub fn next(&self) -> Cancel {
        let cancel = Cancel::new();
        self.follow(&cancel);
        cancel
    }

    pub fn follow(&self, cancel: &Cancel) {
        *self.current.lock().unwrap_or_else(PoisonError::into_inner) = cancel.clone();
    }
}
