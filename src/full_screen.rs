//! Wires a conversation to the full-screen front end.

use kinglet_core::{Answer, Chat, Event, Opening, Status, Surroundings};
use kinglet_tui::{Next, Remote, Screen, Setup};
use kinglet_workspace::Workspace;
use std::io::{self, IsTerminal};
use std::sync::Arc;

use crate::history::History;
use crate::interrupt::Interrupt;
use crate::phone::{Desk, Relay};

impl Desk for Remote {
    fn wake(&self) {
        self.wake();
    }

    fn warn(&self, text: String) {
        self.show(Event::Warning(text));
    }

    fn shares_questions(&self) -> bool {
        true
    }

    fn answer(&self, answer: Answer) {
        self.answer(answer);
    }
}

pub fn is_possible() -> bool {
    io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|kind| kind != "dumb")
}

/// The front end in `surroundings` gets what must still be read once the screen has gone.
pub fn converse(surroundings: Surroundings, opening: Opening, interrupt: &Interrupt) -> Status {
    let plain = surroundings.frontend;
    let (status, last_words) = on_screen(surroundings, opening, interrupt).unwrap_or_else(|error| {
        let (status, message) = (Status::NotAchieved, format!("cannot use the terminal ({error}); try --plain"));
        (status, Some(Event::Done { status, message }))
    });
    last_words.into_iter().for_each(|event| plain.show(event));
    status
}

fn on_screen(
    surroundings: Surroundings,
    opening: Opening,
    interrupt: &Interrupt,
) -> io::Result<(Status, Option<Event>)> {
    let (directory, places) = (surroundings.directory.clone(), surroundings.workspace.places.clone());
    let (mut history, cancel) = (History::load(&places), interrupt.next());
    let files = Arc::new(move || {
        let files = Workspace::open(&directory, places.clone()).and_then(|here| here.files());
        files.iter().flatten().map(ToString::to_string).collect()
    });
    let directory = surroundings.directory.clone();
    let screen = Screen::open(Setup { directory, files, history: history.entries(), cancel: cancel.clone() })?;
    let relay = Relay::new(&screen, screen.remote(), surroundings.workspace);
    let opened = Chat::open(&Surroundings { frontend: &relay, ..surroundings }, opening, &cancel);
    let ended = opened.map(|mut chat| {
        chat.greet(&cancel);
        while let Some(Next { typed, cancel }) = (!chat.has_ended()).then(|| screen.next_input()).flatten() {
            interrupt.follow(&cancel);
            match typed {
                Some(text) => {
                    relay.attend(&cancel, || chat.input(&text, &cancel));
                    history.remember(&text, &chat);
                }
                None => relay.serve(&mut chat, &cancel),
            }
        }
        chat.has_messages().then(|| Event::Note("`kinglet -c` goes on with this conversation.".to_owned()))
    });
    drop(relay);
    let last_done = screen.close()?;
    Ok(ended.map_or_else(|status| (status, last_done), |farewell| (Status::Done, farewell)))
}
