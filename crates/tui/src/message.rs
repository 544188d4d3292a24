//! The messages that other threads send to the drawing thread, and its replies.

use kinglet_base::Cancel;
use kinglet_protocol::{Answer, Ask, Event};
use std::sync::mpsc::SyncSender;

/// A message to the drawing thread.
///
/// Some variants carry a channel for the reply. Dropping its sender without replying means "no answer" or "no input".
pub enum ScreenMessage {
    /// The user has pressed a key, pasted, used the mouse or resized the window.
    Terminal(crossterm::event::Event),
    /// The backend has something to show.
    Show(Event),
    /// The backend has a question, and waits for the answer.
    Ask(Ask, SyncSender<Answer>),
    /// The backend is idle, and waits for an input.
    Ready(SyncSender<NextInput>),
    /// A request has arrived from outside the terminal, such as from Telegram, so the backend should stop waiting.
    Wake,
    /// The open question has been answered from outside the terminal.
    Answered(Answer),
    /// The backend is in a turn, and takes the first queued input now if there is one.
    TakeQueued(SyncSender<String>),
    /// The files that `@` can complete have been listed.
    FilesListed(Vec<String>),
    /// Kinglet has been resumed after a suspension, so the screen's contents are lost.
    #[cfg(unix)]
    Repaint,
    /// The terminal can no longer be read, or a thread has panicked, so Kinglet should exit.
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
