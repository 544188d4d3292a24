//! The plain REPL: one input after another, from a line editor or from a pipe.

mod continuation;
mod line_editor;

use anstyle::Style;
use kinglet_app::{App, Opening};
use kinglet_base::{Cancel, MAX_INPUT_BYTES, Status};
use kinglet_protocol::{Backend, Event, Op};
use kinglet_session::Setup;
use rustyline::error::ReadlineError;
use std::sync::mpsc::{self, Receiver};

use crate::history::History;
use crate::interrupt::Interrupt;
use crate::phone::Relay;
use crate::phone::plain::{PlainEvent, PlainHandle};
use crate::{input, print};
use continuation::{is_continued, join_lines};
use line_editor::LineEditor;

/// Runs each line of standard input. It ends with the status of the last one, as a shell does.
pub fn on_pipe(backend: &mut dyn Backend, cancel: &Cancel) -> Status {
    let mut last_status = Status::Done;
    let mut lines = input::lines(cancel);
    while let Some(bytes) = next_piped_input(&mut lines) {
        let text = match String::from_utf8(bytes) {
            Ok(text) => text,
            // Submit the bytes for the backend to report, and stop: later lines may depend on this unreadable one.
            Err(error) => return backend.submit(Op::Prompt { text: String::new(), piped: error.into_bytes() }, cancel),
        };
        if text.trim().is_empty() {
            continue;
        }
        let status = backend.submit(Op::Line(join_lines(&text)), cancel);
        if backend.has_ended() {
            break;
        }
        last_status = status;
    }
    if cancel.is_cancelled() { Status::Interrupted } else { last_status }
}

/// Takes the next line, and those that continue it.
fn next_piped_input(lines: &mut impl Iterator<Item = Vec<u8>>) -> Option<Vec<u8>> {
    let mut bytes = lines.next()?;
    while str::from_utf8(&bytes).is_ok_and(is_continued)
        && bytes.len() <= MAX_INPUT_BYTES
        && let Some(more) = lines.next()
    {
        bytes.extend(more);
    }
    Some(bytes)
}

/// Runs a conversation with a line editor, and runs requests from Telegram between inputs.
pub fn on_terminal(setup: Setup, opening: Opening, interrupt: &Interrupt) -> Status {
    let printer = setup.frontend;
    let (sender, events) = mpsc::channel();
    let relay = Relay::new(printer, PlainHandle(sender.clone()), setup.workspace);
    #[cfg(unix)]
    let _ = kinglet_tui::restore_at_signals();
    let history = History::load(&setup.workspace.places);
    let editor = LineEditor::spawn(setup.directory.clone(), sender);
    let opened = App::open(&Setup { frontend: &relay, ..setup }, opening, &interrupt.new_token());
    let mut app = match opened {
        Ok(app) => app,
        Err(status) => return status,
    };
    relay.submit(&mut app, Op::Greet, &interrupt.new_token());
    let mut repl = TerminalRepl { relay: &relay, interrupt, editor, events, history };
    match repl.run(&mut app) {
        Ok(()) => Status::Done,
        Err(error) => {
            let message = format!("cannot read the terminal ({error}); pipe the input in, or use -p");
            printer.show(Event::Done { status: Status::NotAchieved, message });
            Status::NotAchieved
        }
    }
}

struct TerminalRepl<'r, 'a> {
    relay: &'r Relay<'a>,
    interrupt: &'r Interrupt,
    editor: LineEditor,
    events: Receiver<PlainEvent>,
    history: History,
}

impl TerminalRepl<'_, '_> {
    /// Runs inputs until the user leaves. An error means that the terminal cannot be read.
    fn run(&mut self, app: &mut App) -> Result<(), ReadlineError> {
        let mut was_interrupted = false;
        // The editor has a history of its own, which gets only the entries that are safe to keep.
        let mut new_history = self.history.entries();
        while !app.has_ended() {
            print::to_stderr(Style::new().dimmed(), &format!("\n {}", kinglet_tui::status::summary(&app.status())));
            self.editor.request_line(std::mem::take(&mut new_history));
            match self.wait_for_line(app) {
                Ok(text) => {
                    let cancel = self.interrupt.new_token();
                    self.relay.submit(app, Op::Line(join_lines(&text)), &cancel);
                    let inputs = std::iter::once(text).chain(self.relay.take_typed_mid_turn());
                    new_history.extend(inputs.filter(|input| self.history.remember(input, app)));
                    was_interrupted = false;
                }
                Err(ReadlineError::Interrupted) if !was_interrupted => {
                    print::to_stderr(Style::new(), "Ctrl+C again, or Ctrl+D, leaves.");
                    was_interrupted = true;
                }
                Err(ReadlineError::Interrupted | ReadlineError::Eof) => break,
                Err(ReadlineError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                    print::to_stderr(Style::new(), "That was not UTF-8; set your terminal's encoding to it.");
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Waits for the editor's line, and runs the phone's requests meanwhile.
    fn wait_for_line(&self, app: &mut App) -> Result<String, ReadlineError> {
        loop {
            match self.events.recv() {
                Ok(PlainEvent::Line(line)) => return line,
                Ok(_) => self.relay.run_next_request(app, &self.interrupt.new_token()),
                Err(_) => return Err(ReadlineError::Eof),
            }
        }
    }
}
