//! Wires a conversation to the full-screen front end.

use kinglet_app::{App, Commands, Opening};
use kinglet_base::Status;
use kinglet_protocol::{Answer, Backend, Event, Op};
use kinglet_session::Setup;
use kinglet_tui::{FileLister, FullScreen, NextInput, ScreenHandle, ScreenSetup};
use kinglet_workspace::Workspace;
use std::io::{self, IsTerminal};
use std::iter;
use std::sync::Arc;

use crate::history::History;
use crate::interrupt::Interrupt;
use crate::pasted_images;
use crate::phone::{LocalHandle, Relay};

/// How a conversation on the full screen has ended.
struct ScreenExit {
    status: Status,
    /// The event to print after the full screen has closed, since closing it erases everything that it showed.
    last_event: Option<Event>,
}

/// Returns whether standard output is a terminal that can show a full screen.
pub fn is_supported() -> bool {
    io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|kind| kind != "dumb")
}

/// Holds a conversation on the full screen.
///
/// The front end in `setup` is used only to print a final message after the full screen has closed.
pub fn converse(setup: Setup, opening: Opening, interrupt: &Interrupt) -> Status {
    let printer = setup.frontend;
    let exit = run_screen(setup, opening, interrupt).unwrap_or_else(|error| {
        let status = Status::NotAchieved;
        let message = format!("cannot use the terminal ({error}); try --plain");
        ScreenExit { status, last_event: Some(Event::Done { status, message }) }
    });
    if let Some(event) = exit.last_event {
        printer.show(event);
    }
    exit.status
}

fn run_screen(setup: Setup, opening: Opening, interrupt: &Interrupt) -> io::Result<ScreenExit> {
    let mut history = History::load(&setup.workspace.places);
    let cancel = interrupt.new_token();
    let screen = FullScreen::open(ScreenSetup {
        directory: setup.directory.clone(),
        list_files: file_lister(&setup),
        catalogue: &Commands,
        store_image: pasted_images::store,
        history: history.entries(),
        cancel: cancel.clone(),
    })?;
    let relay = Relay::new(&screen, screen.handle(), setup.workspace);
    let opened = App::open(&Setup { frontend: &relay, ..setup }, opening, &cancel);
    let ended = opened.map(|mut app| {
        relay.submit(&mut app, Op::Greet, &cancel);
        run_inputs(&mut app, &screen, &relay, &mut history, interrupt);
        app.has_messages().then(|| Event::Note("`kinglet -c` goes on with this conversation.".to_owned()))
    });
    drop(relay);
    let last_done = screen.close()?;
    Ok(match ended {
        Ok(farewell) => ScreenExit { status: Status::Done, last_event: farewell },
        Err(status) => ScreenExit { status, last_event: last_done },
    })
}

/// Runs what the user types and what the phone sends, until the user leaves.
fn run_inputs(app: &mut App, screen: &FullScreen, relay: &Relay, history: &mut History, interrupt: &Interrupt) {
    while !app.has_ended() {
        let Some(NextInput { typed, cancel }) = screen.next_input() else { return };
        interrupt.set_token(&cancel);
        match typed {
            Some(text) => {
                relay.submit(app, Op::Line(text.clone()), &cancel);
                for input in iter::once(text).chain(relay.take_typed_mid_turn()) {
                    history.remember(&input, app);
                }
            }
            None => relay.run_next_request(app, &cancel),
        }
    }
}

/// Makes a function that lists the files under the user's directory, or none if that cannot be read.
fn file_lister(setup: &Setup) -> FileLister {
    let directory = setup.directory.clone();
    let places = setup.workspace.places.clone();
    Arc::new(move || -> Vec<String> {
        let files = Workspace::open(&directory, places.clone()).and_then(|workspace| workspace.files());
        files.unwrap_or_default().iter().map(ToString::to_string).collect()
    })
}

impl LocalHandle for ScreenHandle {
    fn wake(&self) {
        ScreenHandle::wake(self);
    }

    fn warn(&self, text: String) {
        self.show(Event::Warning(text));
    }

    fn shares_questions(&self) -> bool {
        true
    }

    fn answer(&self, answer: Answer) {
        ScreenHandle::answer(self, answer);
    }
}
