//! Connects Telegram to the plain REPL, or serves it with no terminal at all.

use kinglet_app::{App, Opening};
use kinglet_base::Status;
use kinglet_protocol::{Event, Frontend};
use kinglet_session::Setup;
use rustyline::error::ReadlineError;
use std::sync::mpsc;

use super::{LocalHandle, Relay};
use crate::interrupt::Interrupt;
use crate::print;

/// What the backend's thread waits for when there is no full screen.
pub enum PlainEvent {
    /// The line editor has read a line, or failed to.
    Line(Result<String, ReadlineError>),
    /// The phone has sent a request.
    PhoneRequest,
    /// The user has pressed Ctrl+C.
    Interrupt,
}

/// The handle through which the Telegram threads reach a front end that only prints.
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
pub fn serve(setup: Setup, opening: Opening, interrupt: &Interrupt) -> Status {
    let printer = setup.frontend;
    let (sender, events) = mpsc::channel();
    let shutdown = interrupt.new_token();
    let relay = Relay::new(printer, PlainHandle(sender.clone()), setup.workspace);
    interrupt.set_listener(move || {
        let _ = sender.send(PlainEvent::Interrupt);
    });
    let mut app = match App::open(&Setup { frontend: &relay, ..setup }, opening, &shutdown) {
        Ok(app) => app,
        Err(status) => return status,
    };
    let phone = app.phone();
    relay.update_connection(phone.as_ref());
    if !relay.is_connected() {
        return report_no_connection(printer, phone.is_some());
    }
    printer.show(Event::Note("Listening to Telegram. Ctrl+C ends that.".to_owned()));
    while !shutdown.is_cancelled() && matches!(events.recv(), Ok(PlainEvent::PhoneRequest)) {
        relay.run_next_request(&mut app, &shutdown.child_token());
    }
    Status::Interrupted
}

/// Tells the user how to get a connection. If a phone is paired, the relay has already warned of the cause.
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
