//! What the backend's thread shares with the threads that receive from the phone and send to it.

use kinglet_base::Cancel;
use kinglet_protocol::{Answer, Material};
use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};

/// The local front end, as the phone's threads reach it.
pub trait LocalHandle: Send + Sync {
    /// Says that there is a request for [`super::Relay::run_next_request`].
    fn wake(&self);

    /// Shows a warning at the computer.
    fn warn(&self, text: String);

    /// Returns whether a question that is open at the computer can be closed by [`Self::answer`].
    fn shares_questions(&self) -> bool {
        false
    }

    /// Answers the question that is open at the computer, if there is one.
    fn answer(&self, _: Answer) {}
}

/// A message from the phone that waits for its turn.
pub struct PhoneRequest {
    pub text: String,
    pub materials: Vec<Material>,
}

/// A question that the phone can answer.
pub struct OpenQuestion {
    /// A random text in each button's data, so that a button of an earlier question does nothing.
    pub nonce: String,
    /// What each button answers, in their order.
    pub answers: Vec<Answer>,
    /// Whether a typed message counts as an answer.
    pub takes_text: bool,
    /// Where the backend waits for the answer. Without it, the answer goes to the local front end.
    pub reply: Option<mpsc::Sender<Answer>>,
}

impl OpenQuestion {
    /// Returns the data that Telegram sends back when the button at `index` is pressed.
    pub fn button_data(&self, index: usize) -> String {
        format!("{}:{index}", self.nonce)
    }

    /// Returns the answer of the button with `data`, if that is one of this question's.
    pub fn answer_for(&self, data: &str) -> Option<Answer> {
        let index: usize = data.strip_prefix(&self.nonce)?.strip_prefix(':')?.parse().ok()?;
        self.answers.get(index).cloned()
    }
}

/// A question that has reached the phone.
#[derive(Clone, Default)]
pub struct DeliveredQuestion {
    pub nonce: String,
    /// The id of its message. Later messages in the chat have higher ids.
    pub message_id: i64,
}

/// What the phone has asked for, and what it can answer or stop.
#[derive(Default)]
pub struct RelayState {
    /// The requests that have not been run yet, oldest first.
    pub requests: VecDeque<PhoneRequest>,
    pub question: Option<OpenQuestion>,
    /// Cancels the work in progress, if there is any.
    pub running: Option<Cancel>,
}

/// Everything that the three threads have in common.
pub struct Shared {
    pub local: Box<dyn LocalHandle>,
    state: Mutex<RelayState>,
    last_delivered: Mutex<DeliveredQuestion>,
}

impl Shared {
    pub fn new(local: impl LocalHandle + 'static) -> Self {
        Self { local: Box::new(local), state: Mutex::default(), last_delivered: Mutex::default() }
    }

    /// Locks the requests, the open question and the running work.
    pub fn state(&self) -> MutexGuard<'_, RelayState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Locks the last question that reached the phone. The outbox holds this lock while it sends the next.
    pub fn last_delivered(&self) -> MutexGuard<'_, DeliveredQuestion> {
        self.last_delivered.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
