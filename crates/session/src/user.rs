//! The person at the front end: what they are shown, what they are asked, and what they type meanwhile.
//!
//! Invariant: no event holds an API key, except a patch, whose bytes must be exact. The front end is private to this
//! module so that no code can bypass the redaction.

use kinglet_base::{Cancel, Result, Status};
use kinglet_protocol::{Answer, Ask, Event, Extra, Frontend, PastMessage, Progress};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::path::Path;

use crate::masks::Masks;
use crate::redaction;
use crate::settings::Keys;

/// The only way to show the user something or to ask them a question.
pub struct User<'a> {
    frontend: &'a dyn Frontend,
    /// Fires when the user interrupts the work in hand.
    pub cancel: Cancel,
    keys: Keys,
    /// The secrets other than API keys. They are masked in requests to models on other machines.
    pub(crate) masks: RefCell<Masks>,
    /// While this is `Some`, replies and output are appended to it.
    recording: RefCell<Option<String>>,
    last_output: RefCell<Option<String>>,
    /// The commands that were typed during a turn, and wait for its end.
    queued: RefCell<VecDeque<String>>,
}

impl<'a> User<'a> {
    pub(crate) fn new(frontend: &'a dyn Frontend, cancel: &Cancel) -> Self {
        Self {
            frontend,
            cancel: cancel.clone(),
            keys: Keys::default(),
            masks: RefCell::default(),
            recording: RefCell::default(),
            last_output: RefCell::default(),
            queued: RefCell::default(),
        }
    }

    /// Returns a `User` on the same front end for separate work, with nothing recorded, queued or masked yet.
    pub(crate) fn afresh(&self, cancel: &Cancel) -> Self {
        Self::new(self.frontend, cancel)
    }
}

/// API keys and other secrets.
impl User<'_> {
    pub(crate) fn set_keys(&mut self, keys: Keys) {
        redaction::learn_keys(&keys);
        self.keys = keys;
    }

    /// Returns `text` with `[key]` in place of each API key.
    pub fn hide_keys(&self, text: impl Into<String>) -> String {
        self.keys.hide(text)
    }

    /// Whether `text` holds an API key or another known secret, in which case a model must not send it anywhere.
    pub fn has_secret_in(&self, text: &str) -> bool {
        self.keys.hide(text) != text || self.masks.borrow().are_in(text)
    }

    /// Masks the known secrets in a model's reply again, after they were revealed while it streamed.
    pub fn conceal_reply(&self, text: &str) -> String {
        self.masks.borrow().conceal_reply(text)
    }
}

/// Showing.
impl User<'_> {
    /// Sends an event to the front end, with any API keys redacted.
    pub fn show(&self, event: Event) {
        self.record(&event);
        self.frontend.show(self.without_keys(event));
    }

    fn without_keys(&self, event: Event) -> Event {
        let hide = |text: String| self.keys.hide(text);
        match event {
            Event::Text(text) => Event::Text(hide(text)),
            Event::Thinking(text) => Event::Thinking(hide(text)),
            Event::Output(text) => Event::Output(hide(text)),
            Event::Document(text) => Event::Document(hide(text)),
            Event::Copy(text) => Event::Copy(hide(text)),
            Event::Note(text) => Event::Note(hide(text)),
            Event::Warning(text) => Event::Warning(hide(text)),
            Event::Excerpt(text) => Event::Excerpt(hide(text)),
            Event::Diff(text) => Event::Diff(hide(text)),
            Event::Tool { name, kind, subject } => Event::Tool { name, kind, subject: hide(subject) },
            Event::ToolResult { name, kind, is_error, text } => {
                Event::ToolResult { name, kind, is_error, text: hide(text) }
            }
            Event::Table(rows) => {
                Event::Table(rows.into_iter().map(|row| row.into_iter().map(hide).collect()).collect())
            }
            Event::Transcript(messages) => {
                let hide_in = |message| match message {
                    PastMessage::ByUser(text) => PastMessage::ByUser(hide(text)),
                    PastMessage::ByModel(text) => PastMessage::ByModel(hide(text)),
                };
                Event::Transcript(messages.into_iter().map(hide_in).collect())
            }
            Event::Done { status, message } => Event::Done { status, message: hide(message) },
            Event::Patch(_)
            | Event::Applied
            | Event::Cleared
            | Event::Progress(_)
            | Event::Replied { .. }
            | Event::Status(_) => event,
        }
    }

    /// Ends a command, and returns its status. `interrupted` is what to say if the user cut it short.
    pub fn done(&self, result: Result<String>, interrupted: &str) -> Status {
        let (status, message) = match result {
            Ok(message) => (Status::Done, message),
            Err(_) if self.cancel.is_cancelled() => (Status::Interrupted, interrupted.to_owned()),
            Err(error) => (error.status, error.message),
        };
        self.show(Event::Done { status, message });
        status
    }

    /// Shows a side note. Unlike output, a note is not recorded.
    pub fn note(&self, text: impl ToString) {
        self.show(Event::Note(text.to_string()));
    }

    /// Says that something is amiss, though the work goes on.
    pub fn warn(&self, text: impl ToString) {
        self.show(Event::Warning(text.to_string()));
    }

    /// Shows a command's output.
    pub fn output(&self, text: impl ToString) {
        self.show(Event::Output(text.to_string()));
    }

    /// Shows `rows` in columns, under `heading`.
    pub fn table<const N: usize>(&self, heading: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
        let mut table = vec![Vec::from(heading.map(str::to_owned))];
        table.extend(rows.into_iter().map(Vec::from));
        self.show(Event::Table(table));
    }

    /// Says what Kinglet is waiting for, until the next event.
    pub fn waiting(&self, label: impl ToString) {
        let label = label.to_string();
        tracing::debug!(label, "waiting");
        self.show(Event::Progress(Progress::Waiting(label)));
    }
}

/// Asking. Once the user has interrupted, every answer is no.
impl User<'_> {
    /// Asks a question that may also be answered remotely, from the user's phone over Telegram.
    pub fn ask(&self, ask: Ask) -> Answer {
        self.unless_interrupted(|| self.frontend.ask(self.hide_keys_in_question(ask), &self.cancel))
    }

    /// Asks about trust, permissions, settings or lasting consent, which only someone at the computer may answer.
    pub fn ask_in_person(&self, ask: Ask) -> Answer {
        self.unless_interrupted(|| self.frontend.ask_in_person(self.hide_keys_in_question(ask), &self.cancel))
    }

    /// Asks for permission. The answer is yes, no, or [`Answer::All`], which grants the standing permission that
    /// `always` describes.
    pub fn permit(&self, question: &str, always: String) -> Answer {
        self.unless_interrupted(|| self.frontend.permit(self.keys.hide(question), always, &self.cancel))
    }

    /// Asks for a yes, a no or one of `extras`.
    pub fn approve(&self, question: impl ToString, extras: &[Extra]) -> Answer {
        self.ask(Ask::Approve { question: question.to_string(), extras: extras.to_vec() })
    }

    /// Asks for a yes or a no. `default` is what Enter alone means.
    ///
    /// It may be yes only if nothing is written, run or fetched as a result.
    pub fn confirm(&self, question: impl ToString, default: bool) -> Answer {
        self.ask(Ask::Confirm { question: question.to_string(), default })
    }

    /// Whether the user says yes. Returns false if there is nobody to ask.
    pub fn agrees(&self, question: impl ToString, default: bool) -> bool {
        self.confirm(question, default) == Answer::Yes
    }

    /// Whether someone at the computer says yes. Enter alone means no.
    pub fn agrees_in_person(&self, question: impl ToString) -> bool {
        self.ask_in_person(Ask::Confirm { question: question.to_string(), default: false }) == Answer::Yes
    }

    /// Returns the index of the option that the user chooses, or else the answer that was given instead.
    pub fn choose(&self, question: &str, options: Vec<String>) -> Result<usize, Answer> {
        let count = options.len();
        chosen_index(self.ask(Ask::Choose { question: question.to_owned(), options }), count)
    }

    /// Does as [`Self::choose`], for a choice that only someone at the computer may make.
    pub fn choose_in_person(&self, question: &str, options: Vec<String>) -> Result<usize, Answer> {
        let count = options.len();
        chosen_index(self.ask_in_person(Ask::Choose { question: question.to_owned(), options }), count)
    }

    fn unless_interrupted(&self, ask: impl FnOnce() -> Answer) -> Answer {
        if self.cancel.is_cancelled() { Answer::No } else { ask() }
    }

    fn hide_keys_in_question(&self, mut ask: Ask) -> Ask {
        let (Ask::Confirm { question, .. }
        | Ask::Line { question, .. }
        | Ask::Approve { question, .. }
        | Ask::Edit { question, .. }
        | Ask::Choose { question, .. }
        | Ask::Pick { question, .. }) = &mut ask;
        *question = self.keys.hide(question.as_str());
        ask
    }
}

fn chosen_index(answer: Answer, count: usize) -> Result<usize, Answer> {
    match answer {
        Answer::Picked(picked) => picked.first().copied().filter(|&index| index < count).ok_or(Answer::No),
        other => Err(other),
    }
}

/// Output that later lines can refer to.
impl User<'_> {
    /// Starts recording replies and output, as `->` does to capture them. Recordings nest: this returns the outer
    /// recording, if any, to be passed to [`Self::stop_recording`].
    pub fn start_recording(&self) -> Option<String> {
        self.recording.replace(Some(String::new()))
    }

    /// Returns the recorded text, and resumes the `outer` recording that [`Self::start_recording`] returned.
    pub fn stop_recording(&self, outer: Option<String>) -> String {
        self.recording.replace(outer).unwrap_or_default()
    }

    /// Puts `text` in place of all that has been recorded, if a recording is on.
    pub fn replace_recording(&self, text: &str) {
        if let Some(recorded) = &mut *self.recording.borrow_mut() {
            text.clone_into(recorded);
        }
    }

    fn record(&self, event: &Event) {
        let Some(recorded) = &mut *self.recording.borrow_mut() else { return };
        let text = match event {
            Event::Text(text) => text.clone(),
            Event::Output(text) | Event::Document(text) | Event::Diff(text) => format!("{}\n", text.trim_end()),
            Event::Table(rows) => rows.iter().map(|row| format!("{}\n", row.join("  "))).collect(),
            Event::Replied { .. } => "\n".to_owned(),
            _ => return,
        };
        *recorded += &self.keys.hide(text);
    }

    /// Returns what `$` stands for: the last reply, or the last command's output.
    pub fn last_output(&self) -> Option<String> {
        self.last_output.borrow().clone()
    }

    /// Makes `$` stand for `text`.
    pub fn set_last_output(&self, text: String) {
        self.last_output.replace(Some(text));
    }
}

/// What the user types while work is going on.
impl User<'_> {
    /// Returns the next line that the user has entered meanwhile. It does not wait.
    pub fn typed(&self) -> Option<String> {
        self.frontend.typed()
    }

    /// Whether the user has turned planning on meanwhile.
    pub(crate) fn wants_planning(&self) -> bool {
        self.frontend.wants_planning()
    }

    /// Keeps a command for when the turn has ended.
    pub fn queue_command(&self, line: String) {
        self.queued.borrow_mut().push_back(line);
    }

    /// Takes the command that has waited longest.
    pub fn next_queued(&self) -> Option<String> {
        self.queued.borrow_mut().pop_front()
    }

    /// Drops the commands that are waiting.
    pub fn clear_queue(&self) {
        self.queued.borrow_mut().clear();
    }
}

/// The user's editor, if the front end is one.
impl User<'_> {
    /// Returns a file's text as the editor holds it.
    pub(crate) fn buffer(&self, file: &Path) -> Option<String> {
        self.frontend.buffer(file, &self.cancel)
    }

    /// Has the editor save `text` as `file`, and says whether it did.
    pub(crate) fn save_buffer(&self, file: &Path, text: String) -> bool {
        self.frontend.save_buffer(file, text, &self.cancel)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Stands for a user who gives the same answer to everything.
    struct Answering(Answer);

    impl Frontend for Answering {
        fn show(&self, _: Event) {}

        fn ask(&self, _: Ask, _: &Cancel) -> Answer {
            self.0.clone()
        }
    }

    #[test]
    fn recordings_nest_and_leave_notes_out() {
        let user = User::new(&Answering(Answer::Nobody), &Cancel::new());
        let none = user.start_recording();
        user.output("before");
        let outer = user.start_recording();
        user.output("inner");
        user.note("aside");
        assert_eq!(user.stop_recording(outer), "inner\n");
        user.output("after");
        assert_eq!(user.stop_recording(none), "before\nafter\n");
    }

    #[test]
    fn nothing_is_agreed_after_an_interruption() {
        let user = User::new(&Answering(Answer::Yes), &Cancel::new());
        assert!(user.agrees("Go on?", true));
        user.cancel.cancel();
        assert!(!user.agrees("Go on?", true) && !user.agrees_in_person("Go on?"));
    }
}
