//! The phone beside the plain REPL, or with no terminal at all.

use kinglet_core::{Chat, Event, Frontend, Opening, Status, Surroundings};
use rustyline::error::ReadlineError;
use std::sync::mpsc;

use super::{LocalHandle, Relay};
use crate::interrupt::Interrupt;
use crate::print;

/// What core's thread waits for when there is no full screen.
pub enum PlainEvent {
    /// The line editor has read a line, or failed to.
    Line(Result<String, ReadlineError>),
    /// The phone has sent a request.
    PhoneRequest,
    /// The user has pressed Ctrl+C.
    Interrupt,
}

/// The way from the phone's threads to a front end that only prints.
pub struct PlainHandle(pub mpsc::Sender<PlainEvent>);

impl LocalHandle for PlainHandle {
    fn wake(&self) {
        let _ = self.0.send(PlainEvent::PhoneRequest);
    }

    fn warn(&self, text: String) {
        print::warning(&text);
    }
}

/// Runs `kinglet telegram`, which carries out the phone's requests until Ctrl+C.
pub fn serve(surroundings: Surroundings, opening: Opening, interrupt: &Interrupt) -> Status {
    let printer = surroundings.frontend;
    let (sender, events) = mpsc::channel();
    let shutdown = interrupt.new_token();
    let relay = Relay::new(printer, PlainHandle(sender.clone()), surroundings.workspace);
    interrupt.set_listener(move || {
        let _ = sender.send(PlainEvent::Interrupt);
    });
    let mut chat = match Chat::open(&Surroundings { frontend: &relay, ..surroundings }, opening, &shutdown) {
        Ok(chat) => chat,
        Err(status) => return status,
    };
    let standing = chat.standing();
    let has_phone = standing.phone.is_some();
    // The relay connects when it is shown that there is a phone.
    relay.show(Event::Standing(standing));
    if !relay.is_connected() {
        return report_no_connection(printer, has_phone);
    }
    printer.show(Event::Note("Listening to Telegram. Ctrl+C ends that.".to_owned()));
    while !shutdown.is_cancelled() && matches!(events.recv(), Ok(PlainEvent::PhoneRequest)) {
        relay.run_next_request(&mut chat, &shutdown.child_token());
    }
    Status::Interrupted
}

/// Ends with the remedy. If there is a phone, the relay has already warned of the cause.
fn report_no_connection(printer: &dyn Frontend, has_phone: bool) -> Status {
    let status = if has_phone { Status::NotAchieved } else { Status::BadUsage };
    let message = if has_phone {
        "end it, and try again"
    } else {
        "no phone is paired, or Telegram is off; in `kinglet`, use `/telegram setup TOKEN` or `/telegram on`"
    };
    printer.show(Event::Done { status, message: message.to_owned() });
    status
}
