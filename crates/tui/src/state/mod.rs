//! The screen's state, and what messages from other threads do to it.

mod keys;
mod mouse;

use crossterm::event::Event as TerminalEvent;
use kinglet_base::Cancel;
use kinglet_protocol::{Answer, Ask, Catalogue, Event, StatusSnapshot};
use std::collections::VecDeque;
use std::sync::mpsc::{Sender, SyncSender};

use crate::activity::Activity;
use crate::clipboard::{self, ImageStore};
use crate::completion::Completer;
use crate::dialog::Dialog;
use crate::input::{InputField, Submission};
use crate::message::{NextInput, ScreenMessage};
use crate::popup::Popup;
use crate::selection::MouseSelection;
use crate::setup::ScreenSetup;
use crate::transcript::Transcript;
use crate::viewport::Viewport;
use crate::{editor, terminal};

/// What the backend is doing, as far as the screen knows.
pub enum BackendState {
    /// The backend is at work, which the token cancels.
    Busy(Cancel, Activity),
    /// The backend waits for its next input to be sent here.
    Waiting(SyncSender<NextInput>),
}

impl BackendState {
    fn is_busy(&self) -> bool {
        matches!(self, Self::Busy(..))
    }

    fn is_cancelled(&self) -> bool {
        matches!(self, Self::Busy(cancel, _) if cancel.is_cancelled())
    }
}

/// Everything that the screen shows. The drawing thread owns it.
pub struct ScreenState {
    pub backend: BackendState,
    pub snapshot: StatusSnapshot,
    pub transcript: Transcript,
    pub viewport: Viewport,
    pub selection: Option<MouseSelection>,
    pub input: InputField,
    pub popup: Option<Popup>,
    pub dialog: Option<Dialog>,
    /// The inputs that were entered while the backend was busy, oldest first.
    pub queue: VecDeque<Submission>,
    /// A message that stands in the footer until the next key.
    pub notice: Option<String>,
    /// Whether the next frame must be drawn in full, since the terminal may no longer show the last one.
    pub needs_repaint: bool,
    catalogue: &'static dyn Catalogue,
    store_image: ImageStore,
    completer: Completer,
    is_leaving: bool,
    /// How many [`ScreenMessage::Wake`] messages have not yet been passed on to the backend.
    pending_wakes: usize,
}

impl ScreenState {
    /// Makes an empty screen, with the backend at work. Its background tasks report to `messages`.
    pub fn new(setup: ScreenSetup, messages: Sender<ScreenMessage>) -> Self {
        Self {
            backend: BackendState::Busy(setup.cancel, Activity::new()),
            snapshot: StatusSnapshot::default(),
            transcript: Transcript::default(),
            viewport: Viewport::default(),
            selection: None,
            input: InputField::new(setup.history),
            popup: None,
            dialog: None,
            queue: VecDeque::new(),
            notice: None,
            needs_repaint: false,
            catalogue: setup.catalogue,
            store_image: setup.store_image,
            completer: Completer::new(setup.catalogue, setup.directory, setup.list_files, messages),
            is_leaving: false,
            pending_wakes: 0,
        }
    }

    /// Returns whether the screen changes by itself, as it does while the spinner turns.
    pub fn is_animating(&self) -> bool {
        self.backend.is_busy() && self.dialog.is_none()
    }

    /// Applies one message to the state.
    pub fn receive(&mut self, message: ScreenMessage) {
        match message {
            ScreenMessage::Terminal(event) => self.handle_terminal_event(event),
            ScreenMessage::Show(event) => self.show(event),
            ScreenMessage::Ask(..) | ScreenMessage::Ready(_) if self.is_leaving => {}
            ScreenMessage::Ask(ask, reply) => self.ask(ask, reply),
            ScreenMessage::Ready(reply) => {
                self.backend = BackendState::Waiting(reply);
                self.completer.invalidate_files();
                self.start_next();
            }
            ScreenMessage::Wake => {
                self.pending_wakes += 1;
                self.start_next();
            }
            ScreenMessage::Answered(answer) => self.answer(answer),
            ScreenMessage::TakeQueued(reply) => self.send_queued(&reply),
            ScreenMessage::FilesListed(files) => {
                self.completer.set_files(files);
                self.refresh_completion();
            }
            #[cfg(unix)]
            ScreenMessage::Repaint => self.needs_repaint = true,
            ScreenMessage::Leave | ScreenMessage::Close => self.leave(),
        }
    }

    fn handle_terminal_event(&mut self, event: TerminalEvent) {
        match event {
            TerminalEvent::Key(key) => self.handle_key(key),
            TerminalEvent::Mouse(mouse) => self.handle_mouse(mouse),
            TerminalEvent::Paste(text) => self.paste(&text),
            TerminalEvent::Resize(..) => self.selection = None,
            TerminalEvent::FocusGained | TerminalEvent::FocusLost => {}
        }
    }

    fn paste(&mut self, text: &str) {
        match self.dialog.as_mut().and_then(Dialog::text_field) {
            Some(field) => field.paste(text),
            None => self.input.paste(text),
        }
        if !matches!(self.popup, Some(Popup::Tasks)) {
            self.popup = None;
        }
    }

    fn show(&mut self, event: Event) {
        if let BackendState::Busy(_, activity) = &mut self.backend {
            activity.update(&event);
        }
        match event {
            Event::Status(snapshot) => self.snapshot = snapshot,
            Event::Copy(text) => {
                let note = clipboard::copy(&text, &mut std::io::stdout());
                self.transcript.show(Event::Note(note));
            }
            other => self.transcript.show(other),
        }
    }

    fn ask(&mut self, ask: Ask, reply: SyncSender<Answer>) {
        match ask {
            Ask::Edit { question: file_name, text } => {
                let edited = self.edit_externally(&file_name, &text);
                let _ = reply.send(edited.map_or(Answer::No, Answer::Typed));
            }
            // The user cancelled the turn just as the question was sent. Dropping `reply` answers it with no.
            _ if self.backend.is_cancelled() => {}
            ask => {
                let mut dialog = Dialog::new(ask, reply);
                if let Some(question) = dialog.take_long_question() {
                    self.transcript.show(Event::Output(question));
                }
                self.dialog = Some(dialog);
                self.popup = None;
                self.viewport.follow();
            }
        }
    }

    /// Closes the open dialog with `answer`, which goes to the backend and into the transcript.
    fn answer(&mut self, answer: Answer) {
        let Some(dialog) = self.dialog.take() else { return };
        self.transcript.exclude_from_tool_time(dialog.opened_at.elapsed());
        match &answer {
            Answer::Typed(text) if !text.trim().is_empty() => self.transcript.add_input(text),
            _ => self.transcript.show(Event::Note(dialog.summary(&answer))),
        }
        let _ = dialog.reply.send(answer);
        self.viewport.follow();
    }

    fn submit(&mut self, submission: Submission) {
        self.queue.push_back(submission);
        self.viewport.follow();
        self.start_next();
    }

    /// Gives the backend the first queued input in the middle of a turn.
    fn send_queued(&mut self, reply: &SyncSender<String>) {
        if let Some(submission) = self.queue.pop_front() {
            self.transcript.add_input(&submission.displayed);
            let _ = reply.send(submission.expanded);
        }
    }

    /// If the backend is waiting, gives it the first queued input, or else a pending wake.
    fn start_next(&mut self) {
        let BackendState::Waiting(reply) = &self.backend else { return };
        let cancel = Cancel::new();
        if let Some(submission) = self.queue.pop_front() {
            let _ = reply.send(NextInput { typed: Some(submission.expanded), cancel: cancel.clone() });
            self.transcript.add_input(&submission.displayed);
        } else if self.pending_wakes > 0 {
            self.pending_wakes -= 1;
            let _ = reply.send(NextInput { typed: None, cancel: cancel.clone() });
        } else {
            return;
        }
        self.backend = BackendState::Busy(cancel, Activity::new());
    }

    /// Cancels the current turn. Queued inputs go back into the input field rather than being run, since the user wrote
    /// them expecting the turn to finish.
    fn interrupt(&mut self) {
        let BackendState::Busy(cancel, activity) = &mut self.backend else { return };
        cancel.cancel();
        activity.mark_stopping();
        self.dialog = None;
        for submission in self.queue.drain(..).rev() {
            self.input.prepend_line(&submission.displayed);
        }
    }

    fn leave(&mut self) {
        self.interrupt();
        // If the backend is waiting, this drops its sender, which tells it that no input will come.
        self.backend = BackendState::Busy(Cancel::new(), Activity::new());
        self.is_leaving = true;
    }

    /// Opens `text` in the user's editor, and returns what they saved. A failure is shown as a warning.
    fn edit_externally(&mut self, file_name: &str, text: &str) -> Option<String> {
        self.needs_repaint = true;
        match terminal::lend(|| editor::edit(file_name, text)) {
            Ok(edited) => Some(edited),
            Err(message) => {
                self.transcript.show(Event::Warning(message));
                None
            }
        }
    }

    /// Opens, updates or closes the completions after the input has changed.
    ///
    /// A command that was recalled from the history opens nothing, so that Up goes on through the history.
    fn refresh_completion(&mut self) {
        let is_panel_free = matches!(self.popup, None | Some(Popup::Completion(_))) && self.dialog.is_none();
        if is_panel_free && !self.input.is_showing_history() {
            self.popup = self.completer.suggest(&self.input.before_cursor()).map(Popup::Completion);
        }
    }

    fn scroll(&mut self, rows: isize) {
        self.viewport.scroll(self.transcript.items(), rows);
    }
}
