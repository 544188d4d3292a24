//! Work that is too big for one turn: plans, and Developer Mode.
//!
//! Invariant: what is decided or done is on disk before the next step begins, and a step that fails is never marked done.

mod asking;
pub mod develop;
pub mod plan;

use kinglet_workspace::ChangeSet;
use std::time::Instant;

use crate::automation::Outcome;
use crate::chat::Chat;
use crate::conversation::{Conversation, Entry, Kind};
use crate::session::{Manner, Session};
use crate::settings::Mode;
use crate::stop::Stop;
use crate::{guided, map};

/// Labels a run's steps, with an estimate once one has been timed.
struct Pace {
    started: Instant,
    taken: u32,
}

impl Pace {
    fn new() -> Self {
        Self { started: Instant::now(), taken: 0 }
    }

    /// For the step that comes after `done` of `total`.
    fn label(&mut self, done: usize, total: usize) -> String {
        let each = self.started.elapsed().checked_div(self.taken);
        self.taken += 1;
        match each.map(|each| (each.as_secs_f32() * total.saturating_sub(done) as f32 / 60.0).round() as u32) {
            Some(minutes @ 1..) => format!("[{}/{total}, about {minutes} min left]", done + 1),
            _ => format!("[{}/{total}]", done + 1),
        }
    }
}

fn require_writing(session: &Session) -> Result<(), Stop> {
    session.require_user("start that")?;
    match session.gate.read_only {
        true => Err(Stop::not_achieved("planning is on, so nothing may be changed; bare /plan turns it off")),
        false => Ok(()),
    }
}

/// Does `work` in guided or agent mode, in a conversation of its own.
fn apart<T>(chat: &mut Chat, work: impl FnOnce(&mut Chat) -> Result<T, Stop>) -> Result<T, Stop> {
    let mut fresh = Conversation::passing();
    fresh.set_todos(&chat.session.user, chat.conversation.todos().to_vec());
    let (outer, seen) = (std::mem::replace(&mut chat.conversation, fresh), std::mem::take(&mut chat.seen));
    let manner = Manner { is_task: true, is_scripted: false, only_talks: false, ..chat.session.manner };
    let result = chat.in_manner(manner, |chat| guided::choose_mode(chat).and_then(|()| work(chat)));
    (chat.conversation, chat.seen) = (outer, seen);
    result
}

/// `background` is for a model that steers. What the user wants in place of a change is tried next.
fn do_task(chat: &mut Chat, task: &str, background: &str) -> Outcome {
    let mut request = task.to_owned();
    loop {
        let outcome = apart(chat, |chat| {
            let note = Entry::note(background);
            chat.ask(
                Entry::new(Kind::Prompt, &request),
                Vec::from_iter((chat.session.mode() == Mode::Agent).then_some(note)),
            )
        });
        match chat.session.feedback.take() {
            Some(feedback) => request = format!("{request}\n{feedback}"),
            None => return outcome,
        }
    }
}

/// Of the turn in hand. Only the user can count a task that changed nothing as done.
fn require_changes(session: &Session) -> Result<ChangeSet, Stop> {
    let changes = session.workspace.turn_changes()?;
    match changes.0.is_empty() && !session.user.agrees("That changed nothing. Count it as done?", false) {
        true => Err(Stop::not_achieved("it changed nothing")),
        false => Ok(changes),
    }
}

fn overview(session: &Session, tokens: usize) -> String {
    map::if_possible(session, |map| map.overview(tokens))
}
