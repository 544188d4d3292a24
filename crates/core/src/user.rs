//! Core's side of a front end.
//!
//! Invariant: no event holds a key, except in a patch, whose bytes must be exact.

use kinglet_model::Cancel;
use std::cell::RefCell;

use crate::masks::Masks;
use crate::settings::Keys;
use crate::stop::Stop;
use crate::{Answer, Ask, Event, Frontend, Progress, Status};

pub struct User<'a> {
    pub frontend: &'a dyn Frontend,
    /// Of the work in hand.
    pub cancel: Cancel,
    pub keys: Keys,
    /// The other secrets, which are kept from models on other machines.
    pub masks: RefCell<Masks>,
    /// While it is set, replies and output are added to it.
    pub recording: RefCell<Option<String>>,
}

impl<'a> User<'a> {
    pub fn new(frontend: &'a dyn Frontend, cancel: &Cancel) -> Self {
        Self {
            frontend,
            cancel: cancel.clone(),
            keys: Keys::default(),
            masks: RefCell::default(),
            recording: RefCell::default(),
        }
    }

    /// Whether `text` holds a key or another known secret, so that a model must not send it anywhere.
    pub fn has_secret_in(&self, text: &str) -> bool {
        self.keys.hide(text) != text || self.masks.borrow().are_in(text)
    }

    fn record(&self, event: &Event) {
        let Some(recorded) = &mut *self.recording.borrow_mut() else { return };
        *recorded += &self.keys.hide(match event {
            Event::Text(text) => text.clone(),
            Event::Output(text) | Event::Document(text) | Event::Diff(text) => format!("{}\n", text.trim_end()),
            Event::Table(rows) => rows.iter().map(|row| format!("{}\n", row.join("  "))).collect(),
            Event::Replied { .. } => "\n".to_owned(),
            _ => return,
        });
    }

    pub fn show(&self, event: Event) {
        self.record(&event);
        let hide = |text: String| self.keys.hide(text);
        self.frontend.show(match event {
            Event::Text(text) => Event::Text(hide(text)),
            Event::Thinking(text) => Event::Thinking(hide(text)),
            Event::Output(text) => Event::Output(hide(text)),
            Event::Document(text) => Event::Document(hide(text)),
            Event::Copy(text) => Event::Copy(hide(text)),
            Event::Note(text) => Event::Note(hide(text)),
            Event::Warning(text) => Event::Warning(hide(text)),
            Event::Excerpt(text) => Event::Excerpt(hide(text)),
            Event::Diff(text) => Event::Diff(hide(text)),
            Event::Tool { name, subject } => Event::Tool { name, subject: hide(subject) },
            Event::ToolResult { name, is_error, text } => Event::ToolResult { name, is_error, text: hide(text) },
            Event::Table(rows) => {
                Event::Table(rows.into_iter().map(|row| row.into_iter().map(hide).collect()).collect())
            }
            Event::Done { status, message } => Event::Done { status, message: hide(message) },
            Event::Patch(_)
            | Event::Applied
            | Event::Cleared
            | Event::Progress(_)
            | Event::Replied { .. }
            | Event::Standing(_) => event,
        });
    }

    /// Ends a command. `interrupted` is what to say if the user cut it short.
    pub fn done(&self, result: Result<String, Stop>, interrupted: &str) -> Status {
        let (status, message) = match result {
            Ok(message) => (Status::Done, message),
            Err(_) if self.cancel.is_cancelled() => (Status::Interrupted, interrupted.to_owned()),
            Err(stop) => (stop.status, stop.message),
        };
        self.show(Event::Done { status, message });
        status
    }

    pub fn note(&self, text: impl ToString) {
        self.show(Event::Note(text.to_string()));
    }

    pub fn warn(&self, text: impl ToString) {
        self.show(Event::Warning(text.to_string()));
    }

    pub fn output(&self, text: impl ToString) {
        self.show(Event::Output(text.to_string()));
    }

    pub fn table<const N: usize>(&self, heading: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
        self.show(Event::Table([heading.map(str::to_owned)].into_iter().chain(rows).map(Vec::from).collect()));
    }

    pub fn waiting(&self, label: impl ToString) {
        self.show(Event::Progress(Progress::Waiting(label.to_string())));
    }

    pub fn ask(&self, ask: Ask) -> Answer {
        self.put(ask, |ask| self.frontend.ask(ask, &self.cancel))
    }

    /// For trust, permissions, settings and lasting consent.
    pub fn ask_in_person(&self, ask: Ask) -> Answer {
        self.put(ask, |ask| self.frontend.ask_in_person(ask, &self.cancel))
    }

    fn put(&self, mut ask: Ask, to: impl FnOnce(Ask) -> Answer) -> Answer {
        let (Ask::Confirm { question, .. }
        | Ask::Line { question, .. }
        | Ask::Approve { question }
        | Ask::Edit { question, .. }
        | Ask::Choose { question, .. }
        | Ask::Pick { question, .. }) = &mut ask;
        *question = self.keys.hide(&*question);
        if self.cancel.is_cancelled() { Answer::No } else { to(ask) }
    }

    pub fn agrees_in_person(&self, question: impl ToString) -> bool {
        self.ask_in_person(Ask::Confirm { question: question.to_string(), default: false }) == Answer::Yes
    }

    /// Yes, no, or [`Answer::All`] for `always`.
    pub fn permit(&self, question: &str, always: String) -> Answer {
        match self.cancel.is_cancelled() {
            true => Answer::No,
            false => self.frontend.permit(self.keys.hide(question), always, &self.cancel),
        }
    }

    pub fn confirm(&self, question: impl ToString, default: bool) -> Answer {
        self.ask(Ask::Confirm { question: question.to_string(), default })
    }

    pub fn agrees(&self, question: impl ToString, default: bool) -> bool {
        self.confirm(question, default) == Answer::Yes
    }

    /// The index of one of `options`, or else the answer that was given instead.
    pub fn choose(&self, question: &str, options: Vec<String>) -> Result<usize, Answer> {
        self.choose_by(question, options, |ask| self.ask(ask))
    }

    pub fn choose_in_person(&self, question: &str, options: Vec<String>) -> Result<usize, Answer> {
        self.choose_by(question, options, |ask| self.ask_in_person(ask))
    }

    fn choose_by(
        &self,
        question: &str,
        options: Vec<String>,
        ask: impl FnOnce(Ask) -> Answer,
    ) -> Result<usize, Answer> {
        let count = options.len();
        match ask(Ask::Choose { question: question.to_owned(), options }) {
            Answer::Picked(picked) => picked.first().copied().filter(|&index| index < count).ok_or(Answer::No),
            other => Err(other),
        }
    }
}
