//! What the other threads send to the thread that draws, and what it sends back.

use kinglet_base::Cancel;
use kinglet_protocol::{Answer, Ask, Event};
use std::sync::mpsc::SyncSender;

/// A message to the thread that draws. Where it holds a sender for the reply, dropping that means "none".
pub enum ScreenMessage {
    /// The user has pressed a key, pasted, used the mouse or resized the window.
    Terminal(crossterm::event::Event),
    /// The backend has something to show.
    Show(Event),
    /// The backend has a question, and waits for the answer.
    Ask(Ask, SyncSender<Answer>),
    /// The backend is idle, and waits for an input.
    Ready(SyncSender<NextInput>),
    /// There is work from elsewhere, such as the phone.
    Wake,
    /// The open question has been answered elsewhere.
    Answered(Answer),
    /// The backend is in a turn, and takes the first queued input now if there is one.
    TakeQueued(SyncSender<String>),
    /// The files that `@` can complete have been listed.
    FilesListed(Vec<String>),
    /// Kinglet has been resumed after a suspension, so the screen's contents are lost.
    #[cfg(unix)]
    Repaint,
    /// The terminal has gone.
    Leave,
    /// The screen is being closed, so the thread should end.
    Close,
}

/// What the backend should do next, once it has waited for the user.
pub struct NextInput {
    /// What the user has entered. It is `None` if the wait was ended by [`crate::ScreenHandle::wake`].
    pub typed: Option<String>,
    /// Fires if the user interrupts this work.
    pub cancel: Cancel,
}
