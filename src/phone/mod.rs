//! The front end for Telegram. It stands in front of a local one, and passes on to the phone what that is shown.
//!
//! Invariant: core never waits for the network. Only a question waits for the phone.

mod inbox;
mod outbox;
pub mod plain;

use kinglet_core::{Answer, Ask, Chat, Event, Frontend, Material, Phone, Sender, Status, table_as_text};
use kinglet_model::Cancel;
use kinglet_telegram::{Button, Piece};
use kinglet_workspace::Workspace;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

use outbox::{Letter, Outbox};

const POLL: Duration = Duration::from_millis(200);
const MOST_BUTTONS: usize = 12;

/// The local front end, as the phone's threads reach it.
pub trait Desk: Send + Sync {
    /// There is a request for [`Relay::serve`].
    fn wake(&self);

    fn warn(&self, text: String);

    /// Whether a question that is open there can be closed from here.
    fn shares_questions(&self) -> bool {
        false
    }

    fn answer(&self, _: Answer) {}
}

struct Request {
    text: String,
    materials: Vec<Material>,
}

struct Question {
    /// In each button's data, so that an old button does nothing.
    mark: String,
    answers: Vec<Answer>,
    takes_text: bool,
    /// Without it, the answer goes to the desk.
    reply: Option<mpsc::Sender<Answer>>,
}

#[derive(Default)]
struct State {
    requests: VecDeque<Request>,
    question: Option<Question>,
    /// Of the work in hand.
    work: Option<Cancel>,
}

struct Shared {
    desk: Box<dyn Desk>,
    state: Mutex<State>,
    /// The last question that reached the phone, by its mark, with its message's id. Locked while one is being sent.
    delivered: Mutex<(String, i64)>,
}

impl Shared {
    fn delivered(&self) -> MutexGuard<'_, (String, i64)> {
        self.delivered.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Link {
    phone: Phone,
    outbox: Outbox,
    ended: Cancel,
    _lock: File,
}

impl Drop for Link {
    fn drop(&mut self) {
        self.outbox.flush();
        self.ended.cancel();
    }
}

pub struct Relay<'a> {
    local: &'a dyn Frontend,
    shared: Arc<Shared>,
    lock_file: PathBuf,
    project: String,
    link: RefCell<Option<Link>>,
    /// Why there is none, which is said once.
    obstacle: RefCell<Option<String>>,
    /// A reply goes out whole.
    reply: RefCell<String>,
    sender: Cell<Sender>,
}

impl<'a> Relay<'a> {
    pub fn new(local: &'a dyn Frontend, desk: impl Desk + 'static, workspace: &Workspace) -> Self {
        Self {
            local,
            shared: Arc::new(Shared { desk: Box::new(desk), state: Mutex::default(), delivered: Mutex::default() }),
            lock_file: workspace.places.data.join("telegram.lock"),
            project: workspace.root().display().to_string(),
            link: RefCell::default(),
            obstacle: RefCell::default(),
            reply: RefCell::default(),
            sender: Cell::new(Sender::AtHand),
        }
    }

    pub fn is_linked(&self) -> bool {
        self.link.borrow().is_some()
    }

    /// Does `work`, which the phone's `/stop` cancels.
    pub fn attend<T>(&self, cancel: &Cancel, work: impl FnOnce() -> T) -> T {
        self.shared.state().work = Some(cancel.clone());
        let result = work();
        self.shared.state().work = None;
        result
    }

    /// Carries out the phone's next request.
    pub fn serve(&self, chat: &mut Chat, cancel: &Cancel) {
        let Some(Request { text, materials }) = self.shared.state().requests.pop_front() else { return };
        self.local.show(Event::Note(format!("From Telegram: {}", chat.without_keys(&text))));
        self.sender.set(Sender::Remote);
        self.attend(cancel, || chat.input_from(Sender::Remote, &text, materials, cancel));
        self.sender.set(Sender::AtHand);
    }

    fn follow(&self, phone: Option<&Phone>) {
        let mut link = self.link.borrow_mut();
        if link.as_ref().map(|link| &link.phone) == phone {
            return;
        }
        *link = None;
        self.shared.state().requests.clear();
        match phone.map(|phone| self.open(phone)).transpose() {
            Ok(opened) => *link = opened,
            Err(why) if self.obstacle.replace(Some(why.clone())).as_ref() != Some(&why) => {
                self.local.show(Event::Warning(why))
            }
            Err(_) => {}
        }
    }

    fn open(&self, phone: &Phone) -> Result<Link, String> {
        let folder =
            kinglet_workspace::platform::create_private_folder(self.lock_file.parent().unwrap_or(&self.lock_file));
        let lock = folder.and_then(|()| File::create(&self.lock_file));
        let lock = lock.map_err(|error| {
            format!("Telegram is not in use, since {} cannot be written: {error}", self.lock_file.display())
        })?;
        lock.try_lock().map_err(|_| "another Kinglet on this machine is using Telegram, so this one does not")?;
        let (bot, ended) = (Arc::new(phone.bot().map_err(|error| error.to_string())?), Cancel::new());
        let outbox = Outbox::open(bot.clone(), phone.chat, self.shared.clone(), ended.clone());
        let greeting = format!("Kinglet is listening in {}. /stop interrupts it.", self.project);
        inbox::open(bot, phone.clone(), greeting, outbox.clone(), self.shared.clone(), ended.clone());
        Ok(Link { phone: phone.clone(), outbox, ended, _lock: lock })
    }

    fn forward(&self, event: &Event) {
        let Some(Link { phone, outbox, .. }) = &*self.link.borrow() else { return };
        let prose = |text: &str| Piece::Prose(phone.without_keys(text));
        let code = |text: &str, language: &str| Piece::Code(phone.without_keys(text), language.to_owned());
        // What the user looks up at the computer stays there.
        let is_asked_for = self.sender.get() == Sender::Remote;
        let piece = match event {
            Event::Text(text) => return *self.reply.borrow_mut() += text,
            Event::Progress(_) | Event::Thinking(_) | Event::Standing(_) => return,
            Event::Tool { name, subject } => Some(prose(&format!("▸ {name} {subject}"))),
            Event::Patch(changes) => Some(code(&phone.diff(changes), "diff")),
            Event::Warning(text) => Some(prose(&format!("Warning: {text}"))),
            Event::Note(text) => Some(prose(text)),
            Event::Excerpt(text) => Some(code(text, "")),
            Event::Done { status: Status::Done, message } if !is_asked_for => {
                Some(prose(message)).filter(|_| outbox.take_activity())
            }
            Event::Done { message, .. }
                if message.is_empty() && !outbox.take_activity() && self.reply.borrow().is_empty() =>
            {
                Some(prose("Done."))
            }
            Event::Done { message, .. } => Some(prose(message)),
            Event::Output(text) | Event::Copy(text) if is_asked_for => Some(code(text, "")),
            Event::Diff(text) if is_asked_for => Some(code(text, "diff")),
            Event::Table(rows) if is_asked_for => Some(code(&table_as_text(rows), "")),
            Event::Document(text) if is_asked_for => Some(prose(text)),
            _ => None,
        };
        outbox.say(outbox::pieces_of(&phone.without_keys(&self.reply.take())).into_iter().chain(piece));
        if let Event::Done { .. } = event {
            outbox.take_activity();
        }
    }

    /// Offers `options` and "No" on the phone. `locally` asks the same at the computer.
    fn offer(
        &self,
        text: &str,
        mut options: Vec<(String, Answer)>,
        takes_text: bool,
        cancel: &Cancel,
        locally: impl FnOnce() -> Answer,
    ) -> Answer {
        let is_remote = self.sender.get() == Sender::Remote;
        let outbox = self.link.borrow().as_ref().map(|link| link.outbox.clone());
        let shares = self.shared.desk.shares_questions();
        let Some(outbox) = outbox.filter(|_| is_remote || shares) else { return locally() };
        self.forward(&Event::Applied);
        options.truncate(MOST_BUTTONS);
        options.push(("No".to_owned(), Answer::No));
        let mark = format!("{:x}", std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0));
        let buttons = options
            .iter()
            .enumerate()
            .map(|(index, (label, _))| Button { label: label.clone(), data: format!("{mark}:{index}") });
        let (letter, (reply, answered)) = (
            Letter::Question { text: text.to_owned(), mark: mark.clone(), buttons: buttons.collect() },
            mpsc::channel(),
        );
        let answers = options.into_iter().map(|(_, answer)| answer).collect();
        self.shared.state().question = Some(Question { mark, answers, takes_text, reply: (!shares).then_some(reply) });
        outbox.post(letter);
        let answer = if shares {
            locally()
        } else {
            self.local.show(Event::Note(format!("Asking on Telegram: {text}")));
            let mut answers =
                std::iter::repeat_with(|| answered.recv_timeout(POLL).ok()).take_while(|_| !cancel.is_cancelled());
            answers.find_map(|answer| answer).unwrap_or(Answer::No)
        };
        self.shared.state().question = None;
        outbox.post(Letter::Settled);
        answer
    }
}

impl Frontend for Relay<'_> {
    fn show(&self, event: Event) {
        if let Event::Standing(standing) = &event {
            self.follow(standing.phone.as_ref());
        }
        self.forward(&event);
        self.local.show(event);
    }

    fn ask(&self, ask: Ask, cancel: &Cancel) -> Answer {
        let yes = |label: &str| vec![(label.to_owned(), Answer::Yes)];
        let each = |options: &[String]| {
            Vec::from_iter(options.iter().enumerate().map(|(index, it)| (it.clone(), Answer::Picked(vec![index]))))
        };
        let (question, options, takes_text) = match &ask {
            Ask::Confirm { question, .. } => (question, yes("Yes"), false),
            Ask::Approve { question } => (question, yes("Yes"), true),
            Ask::Choose { question, options } => (question, each(options), false),
            Ask::Pick { question, options } => (question, [yes("All"), each(options)].concat(), false),
            Ask::Line { .. } | Ask::Edit { .. } => return self.ask_in_person(ask, cancel),
        };
        self.offer(question, options, takes_text, cancel, || self.local.ask(ask.clone(), cancel))
    }

    fn ask_in_person(&self, ask: Ask, cancel: &Cancel) -> Answer {
        if self.sender.get() == Sender::Remote { Answer::Nobody } else { self.local.ask(ask, cancel) }
    }

    fn permit(&self, question: String, always: String, cancel: &Cancel) -> Answer {
        let yes = if self.shared.desk.shares_questions() { Answer::Picked(vec![0]) } else { Answer::Yes };
        self.offer(&question, vec![("Yes".to_owned(), yes)], false, cancel, || {
            self.local.permit(question.clone(), always, cancel)
        })
    }

    fn typed(&self) -> Option<String> {
        // During the phone's work it would run on the phone's behalf.
        (self.sender.get() == Sender::AtHand).then(|| self.local.typed())?
    }
}
