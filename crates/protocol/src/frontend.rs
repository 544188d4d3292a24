//! The interface that a front end implements for Kinglet.

use kinglet_base::Cancel;
use std::path::Path;

use crate::{Answer, Ask, Event};

/// A terminal, an editor or a phone. It shows and asks, and decides nothing.
pub trait Frontend {
    /// Shows an event, without waiting for the user.
    fn show(&self, event: Event);

    /// Waits for an answer, or returns [`Answer::Nobody`] without waiting if there is no one to ask.
    ///
    /// It fires `cancel` if the user interrupts.
    fn ask(&self, ask: Ask, cancel: &Cancel) -> Answer;

    /// Asks a question about trust, permissions or settings, which a remote user must not answer.
    fn ask_in_person(&self, ask: Ask, cancel: &Cancel) -> Answer {
        self.ask(ask, cancel)
    }

    /// Asks for yes, no, or [`Answer::All`], which grants what `always` describes.
    fn permit(&self, question: String, always: String, cancel: &Cancel) -> Answer {
        let options = vec!["Yes".to_owned(), always, "No".to_owned()];
        match self.ask(Ask::Choose { question, options }, cancel) {
            Answer::Picked(picked) if picked == [0] => Answer::Yes,
            Answer::Picked(picked) if picked == [1] => Answer::All,
            Answer::Nobody => Answer::Nobody,
            _ => Answer::No,
        }
    }

    /// Takes the next line that the user has entered while a turn was running. It does not wait.
    fn typed(&self) -> Option<String> {
        None
    }

    /// Whether the user has turned planning on while a turn was running. That turn may then change nothing more.
    fn wants_planning(&self) -> bool {
        false
    }

    /// Returns a file's text as the user's editor holds it, saved or not.
    fn buffer(&self, _file: &Path, _cancel: &Cancel) -> Option<String> {
        None
    }

    /// Has the user's editor save `text` as a file, and returns whether it could.
    fn save_buffer(&self, _file: &Path, _text: String, _cancel: &Cancel) -> bool {
        false
    }
}
