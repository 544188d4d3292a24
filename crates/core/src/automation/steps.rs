//! The one runner of steps. Scripts, hooks, agents and loops differ in where their steps come from.

use super::Outcome;
use super::line::{self, Voice};
use crate::chat::Chat;
use crate::stop::Stop;
use crate::{Answer, Ask, Event};

pub struct Step {
    pub text: String,
    /// Shown before it, such as `[2/5]`.
    pub label: String,
    pub needs_approval: bool,
}

pub enum Ending {
    Done,
    Failed(Stop),
    /// With what the user wants instead, if they said.
    Skipped(Option<String>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Approval {
    /// The user has read this very step and agreed.
    Given,
    NotAsked,
}

pub trait Steps {
    fn next(&mut self, chat: &mut Chat) -> Result<Option<Step>, Stop>;

    fn take(&mut self, chat: &mut Chat, text: &str, _: Approval) -> Outcome {
        line::perform(chat, text, Voice::Scripted)
    }

    /// An error ends the run.
    fn ended(&mut self, chat: &mut Chat, ending: Ending) -> Result<(), Stop>;
}

pub fn run(chat: &mut Chat, steps: &mut dyn Steps) -> Result<(), Stop> {
    let mut approves_all = false;
    while let Some(Step { mut text, label, needs_approval }) = steps.next(chat)? {
        let user = &chat.session.user;
        user.note(format!("{label} {text}"));
        let approval = if needs_approval && !approves_all { Approval::Given } else { Approval::NotAsked };
        let answer = match approval == Approval::Given {
            true => user.ask(Ask::Approve { question: "Do this step?".to_owned() }),
            false => Answer::Yes,
        };
        approves_all |= answer == Answer::All;
        let ending = match answer {
            _ if user.cancel.is_cancelled() => return Err(Stop::interrupted()),
            Answer::Nobody => return Err(Stop::needed_approval("nobody is there to approve each step; add -y")),
            Answer::No | Answer::Picked(_) => Ending::Skipped(None),
            Answer::Typed(feedback) => Ending::Skipped(Some(feedback)),
            Answer::Edit if !edit(chat, &mut text) => Ending::Skipped(None),
            Answer::Yes | Answer::All | Answer::Edit => match steps.take(chat, &text, approval) {
                _ if chat.session.user.cancel.is_cancelled() => return Err(Stop::interrupted()),
                Ok(message) if message.is_empty() => Ending::Done,
                Ok(message) => {
                    chat.session.user.show(Event::Note(message));
                    Ending::Done
                }
                Err(stop) => Ending::Failed(stop),
            },
        };
        steps.ended(chat, ending)?;
        chat.providers.follow(&chat.session.settings);
        chat.show_standing();
        if chat.has_ended {
            break;
        }
    }
    Ok(())
}

/// False if the user gave up.
fn edit(chat: &Chat, text: &mut String) -> bool {
    let answer = chat.session.user.ask(Ask::Line { question: "Step:".to_owned(), initial: text.clone() });
    let Answer::Typed(edited) = answer else { return false };
    *text = edited.trim().to_owned();
    !text.is_empty()
}
