//! The phone beside the plain REPL, or with no terminal at all.

use anstyle::AnsiColor;
use kinglet_core::{Chat, Event, Frontend, Opening, Status, Surroundings};
use rustyline::error::ReadlineError;
use std::sync::mpsc;

use super::{Desk, Relay};
use crate::interrupt::Interrupt;
use crate::print;

pub enum Stimulus {
    Line(Result<String, ReadlineError>),
    Phone,
    Interrupt,
}

pub struct PlainDesk(pub mpsc::Sender<Stimulus>);

impl Desk for PlainDesk {
    fn wake(&self) {
        let _ = self.0.send(Stimulus::Phone);
    }

    fn warn(&self, text: String) {
        print::complain(AnsiColor::Yellow, "warning", &text);
    }
}

/// `kinglet telegram`
pub fn serve(surroundings: Surroundings, opening: Opening, interrupt: &Interrupt) -> Status {
    let ((sender, stimuli), local, ending) = (mpsc::channel(), surroundings.frontend, interrupt.next());
    let relay = Relay::new(local, PlainDesk(sender.clone()), surroundings.workspace);
    interrupt.on_each(move || drop(sender.send(Stimulus::Interrupt)));
    let mut chat = match Chat::open(&Surroundings { frontend: &relay, ..surroundings }, opening, &ending) {
        Ok(chat) => chat,
        Err(status) => return status,
    };
    let standing = chat.standing();
    let (status, message) = match standing.phone {
        Some(_) => (Status::NotAchieved, "end it, and try again"),
        None => (
            Status::BadUsage,
            "no phone is paired, or Telegram is off; in `kinglet`, use `/telegram setup TOKEN` or `/telegram on`",
        ),
    };
    relay.show(Event::Standing(standing));
    if !relay.is_linked() {
        local.show(Event::Done { status, message: message.to_owned() });
        return status;
    }
    local.show(Event::Note("Listening to Telegram. Ctrl+C ends that.".to_owned()));
    while !ending.is_cancelled() && matches!(stimuli.recv(), Ok(Stimulus::Phone)) {
        relay.serve(&mut chat, &ending.child_token());
    }
    Status::Interrupted
}
