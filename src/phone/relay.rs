//! The [`Frontend`] that the backend talks to. It passes every event to the local front end, and some to the phone.

use kinglet_agent::Phone;
use kinglet_app::App;
use kinglet_base::wording::table_as_text;
use kinglet_base::{Cancel, Status};
use kinglet_protocol::{Answer, Ask, Backend, Event, Extra, Frontend, Op, Sender};
use kinglet_telegram::{Button, MessagePart};
use kinglet_workspace::{StatePath, Workspace};
use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use super::connection::PhoneConnection;
use super::outbox::{Outbox, Outgoing};
use super::shared::{LocalHandle, OpenQuestion, PhoneRequest, Shared};

const CANCEL_POLL_INTERVAL: Duration = Duration::from_millis(200);
/// A question gets at most this many buttons, besides "No". Telegram refuses a keyboard that is much larger.
const MAX_BUTTONS: usize = 50;

/// A question as the phone shows it.
struct PhoneQuestion<'q> {
    text: &'q str,
    /// The label and the answer of each button before "No".
    options: Vec<(String, Answer)>,
    /// Whether a typed message counts as an answer.
    takes_text: bool,
}

impl PhoneQuestion<'_> {
    /// Returns the question, and says so if some options get no button.
    fn full_text(&self) -> String {
        match self.options.len() {
            0..=MAX_BUTTONS => self.text.to_owned(),
            count => format!("{}\n(Only {MAX_BUTTONS} of the {count} options fit here.)", self.text),
        }
    }
}

/// Wraps a local front end, and stays connected to the phone while Telegram is on.
pub struct Relay<'a> {
    local: &'a dyn Frontend,
    shared: Arc<Shared>,
    lock_file: StatePath,
    project: String,
    connection: RefCell<Option<PhoneConnection>>,
    /// Why connecting last failed, so that the same reason is shown only once.
    last_connection_error: RefCell<Option<String>>,
    /// The model's reply so far. It is buffered until it is complete, rather than streamed to the phone.
    pending_reply: RefCell<String>,
    /// What the backend has taken of the user's typing in the middle of a turn.
    typed_mid_turn: RefCell<Vec<String>>,
    /// Who has asked for the work in progress.
    requester: Cell<Sender>,
}

impl<'a> Relay<'a> {
    /// Wraps `local`, which other threads reach through `handle`.
    pub fn new(local: &'a dyn Frontend, handle: impl LocalHandle + 'static, workspace: &Workspace) -> Self {
        Self {
            local,
            shared: Arc::new(Shared::new(handle)),
            lock_file: workspace.places.data_path("telegram.lock"),
            project: workspace.root().display().to_string(),
            connection: RefCell::default(),
            last_connection_error: RefCell::default(),
            pending_reply: RefCell::default(),
            typed_mid_turn: RefCell::default(),
            requester: Cell::new(Sender::AtHand),
        }
    }

    /// Returns the inputs that turns have taken since the last call, for the history.
    pub fn take_typed_mid_turn(&self) -> Vec<String> {
        self.typed_mid_turn.take()
    }

    pub fn is_connected(&self) -> bool {
        self.connection.borrow().is_some()
    }

    /// Does `op`, during which the phone's `/stop` fires `cancel`. Then connects if Telegram is on, as `op` may have
    /// paired a phone.
    pub fn submit(&self, app: &mut App, op: Op, cancel: &Cancel) {
        self.shared.state().running = Some(cancel.clone());
        app.submit(op, cancel);
        self.shared.state().running = None;
        self.update_connection(app.phone().as_ref());
    }

    /// Carries out the phone's oldest request, if one is waiting.
    pub fn run_next_request(&self, app: &mut App, cancel: &Cancel) {
        let Some(PhoneRequest { text, materials }) = self.shared.state().requests.pop_front() else { return };
        self.local.show(Event::Note(format!("From Telegram: {}", app.without_keys(&text))));
        self.requester.set(Sender::Remote);
        self.submit(app, Op::Input { sender: Sender::Remote, text, materials }, cancel);
        self.requester.set(Sender::AtHand);
    }

    fn is_serving_phone(&self) -> bool {
        self.requester.get() == Sender::Remote
    }

    /// Connects, reconnects or disconnects, so as to match the `phone` that is now paired and on.
    pub fn update_connection(&self, phone: Option<&Phone>) {
        let mut connection = self.connection.borrow_mut();
        if connection.as_ref().map(|connection| &connection.phone) == phone {
            return;
        }
        *connection = None;
        self.shared.state().requests.clear();
        let Some(phone) = phone else { return };
        match PhoneConnection::open(phone, &self.lock_file, &self.project, &self.shared) {
            Ok(opened) => *connection = Some(opened),
            Err(message) => self.warn_of_connection_error(message),
        }
    }

    fn warn_of_connection_error(&self, message: String) {
        let previous = self.last_connection_error.replace(Some(message.clone()));
        if previous.as_ref() != Some(&message) {
            self.local.show(Event::Warning(message));
        }
    }

    /// Forwards `event` to the phone, if it belongs there. An event that ends the model's reply sends that reply first.
    fn forward(&self, event: &Event) {
        let Some(connection) = &*self.connection.borrow() else { return };
        match event {
            Event::Text(text) => self.pending_reply.borrow_mut().push_str(text),
            Event::Progress(_) | Event::Thinking(_) | Event::Status(_) => {}
            _ => {
                let piece = self.piece_for(event, connection);
                connection.send_reply(&self.pending_reply.take());
                if let Some(piece) = piece {
                    connection.outbox.send_output(piece);
                }
                if let Event::Done { .. } = event {
                    // Reset the flag for the next turn.
                    connection.outbox.take_has_output();
                }
            }
        }
    }

    fn piece_for(&self, event: &Event, connection: &PhoneConnection) -> Option<MessagePart> {
        match event {
            Event::Tool { name, subject, .. } => Some(connection.prose(&format!("▸ {name} {subject}"))),
            Event::Patch(changes) => Some(connection.code(&connection.phone.diff(changes), "diff")),
            Event::Warning(text) => Some(connection.prose(&format!("Warning: {text}"))),
            Event::Note(text) => Some(connection.prose(text)),
            Event::Excerpt(text) => Some(connection.code(text, "")),
            Event::Done { status, message } => {
                self.closing_message(*status, message, &connection.outbox).map(|text| connection.prose(text))
            }
            // The remaining kinds of output are forwarded only if the request came from the phone.
            _ if !self.is_serving_phone() => None,
            Event::Output(text) | Event::Copy(text) => Some(connection.code(text, "")),
            Event::Diff(text) => Some(connection.code(text, "diff")),
            Event::Table(rows) => Some(connection.code(&table_as_text(rows), "")),
            Event::Document(text) => Some(connection.prose(text)),
            _ => None,
        }
    }

    /// Chooses what the phone is told at the end of a turn.
    fn closing_message<'m>(&self, status: Status, message: &'m str, outbox: &Outbox) -> Option<&'m str> {
        let has_output = outbox.take_has_output();
        if status == Status::Done && !self.is_serving_phone() {
            // A success at the computer is reported only if the phone has seen some of the work.
            return has_output.then_some(message);
        }
        let would_be_silent = message.is_empty() && !has_output && self.pending_reply.borrow().is_empty();
        Some(if would_be_silent { "Done." } else { message })
    }

    /// Asks at the computer, on the phone, or on both at once if the local front end allows that.
    fn route_question(&self, question: PhoneQuestion, cancel: &Cancel, ask_locally: impl FnOnce() -> Answer) -> Answer {
        let is_shared = self.shared.local.shares_questions();
        let outbox = self.connection.borrow().as_ref().map(|connection| connection.outbox.clone());
        let Some(outbox) = outbox.filter(|_| is_shared || self.is_serving_phone()) else { return ask_locally() };
        self.flush_reply();
        let answer = if is_shared {
            self.post_question(question, None, &outbox);
            ask_locally()
        } else {
            let note = format!("Asking on Telegram: {}", question.text);
            let (reply, answers) = mpsc::channel();
            self.post_question(question, Some(reply), &outbox);
            self.local.show(Event::Note(note));
            wait_for_answer(&answers, cancel)
        };
        self.shared.state().question = None;
        outbox.post(Outgoing::RemoveButtons);
        answer
    }

    fn flush_reply(&self) {
        if let Some(connection) = &*self.connection.borrow() {
            connection.send_reply(&self.pending_reply.take());
        }
    }

    /// Makes `question` the open one, and sends it with its buttons and "No".
    fn post_question(&self, question: PhoneQuestion, reply: Option<mpsc::Sender<Answer>>, outbox: &Outbox) {
        let text = question.full_text();
        let PhoneQuestion { mut options, takes_text, .. } = question;
        options.truncate(MAX_BUTTONS);
        options.push(("No".to_owned(), Answer::No));
        let (labels, answers): (Vec<String>, Vec<Answer>) = options.into_iter().unzip();
        let nonce = format!("{:x}", RandomState::new().hash_one(0));
        let open = OpenQuestion { nonce: nonce.clone(), answers, takes_text, reply };
        let buttons: Vec<Button> = labels
            .into_iter()
            .enumerate()
            .map(|(index, label)| Button { label, data: open.button_data(index) })
            .collect();
        self.shared.state().question = Some(open);
        outbox.post(Outgoing::Question { text, nonce, buttons });
    }
}

impl Frontend for Relay<'_> {
    fn show(&self, event: Event) {
        // Disconnect as soon as Telegram is turned off, not when the operation ends. Pairing turns it off and then
        // polls the bot itself, and the inbox thread would compete for the same messages.
        if let Event::Status(snapshot) = &event
            && !snapshot.uses_phone
        {
            self.update_connection(None);
        }
        self.forward(&event);
        self.local.show(event);
    }

    fn ask(&self, ask: Ask, cancel: &Cancel) -> Answer {
        let yes = |label: &str| vec![(label.to_owned(), Answer::Yes)];
        let (text, options) = match &ask {
            Ask::Confirm { question, .. } | Ask::Approve { question, .. } => (question.as_str(), yes("Yes")),
            Ask::Choose { question, options } => (question.as_str(), picks(options)),
            Ask::Pick { question, options } => (question.as_str(), [yes("All"), picks(options)].concat()),
            Ask::Line { .. } | Ask::Edit { .. } => return self.ask_in_person(ask, cancel),
        };
        let takes_text = matches!(&ask, Ask::Approve { extras, .. } if extras.contains(&Extra::Feedback));
        let question = PhoneQuestion { text, options, takes_text };
        self.route_question(question, cancel, || self.local.ask(ask.clone(), cancel))
    }

    fn ask_in_person(&self, ask: Ask, cancel: &Cancel) -> Answer {
        if self.is_serving_phone() { Answer::Nobody } else { self.local.ask(ask, cancel) }
    }

    fn permit(&self, question: String, always: String, cancel: &Cancel) -> Answer {
        // If the question is shared, the phone's answer goes to the local dialog. That dialog is a list with "Yes"
        // first, so it expects an index.
        let yes = if self.shared.local.shares_questions() { Answer::Picked(vec![0]) } else { Answer::Yes };
        let on_phone = PhoneQuestion { text: &question, options: vec![("Yes".to_owned(), yes)], takes_text: false };
        self.route_question(on_phone, cancel, || self.local.permit(question.clone(), always, cancel))
    }

    fn typed(&self) -> Option<String> {
        // Input typed at the computer is held back during a request from the phone, or it would run as part of that
        // request.
        let typed = if self.is_serving_phone() { None } else { self.local.typed() };
        self.typed_mid_turn.borrow_mut().extend(typed.clone());
        typed
    }
}

/// Makes one option for each of `labels`, which picks that one alone.
fn picks(labels: &[String]) -> Vec<(String, Answer)> {
    labels.iter().enumerate().map(|(index, label)| (label.clone(), Answer::Picked(vec![index]))).collect()
}

/// Waits for the phone's answer. Cancellation counts as no.
fn wait_for_answer(answers: &mpsc::Receiver<Answer>, cancel: &Cancel) -> Answer {
    loop {
        let received = answers.recv_timeout(CANCEL_POLL_INTERVAL);
        if cancel.is_cancelled() {
            return Answer::No;
        }
        if let Ok(answer) = received {
            return answer;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_option_is_dropped_without_a_word() {
        for (count, expected) in [(13, "Which?"), (50, "Which?"), (51, "Which?\n(Only 50 of the 51 options fit here.)")]
        {
            let question =
                PhoneQuestion { text: "Which?", options: picks(&vec![String::new(); count]), takes_text: false };
            assert_eq!(question.full_text(), expected);
        }
    }
}
