//! A plan as a source of steps.

use kinglet_workspace::Direction;

use super::list::{FILE, List, MOST};
use crate::Answer;
use crate::automation::Outcome;
use crate::automation::steps::{self, Approval, Ending, Step, Steps};
use crate::chat::Chat;
use crate::conversation::{Entry, Kind, TodoState};
use crate::jobs::{Pace, do_task, require_changes, require_writing};
use crate::session::Session;
use crate::stop::Stop;
use crate::undo::new_turn;
use crate::wording::{count, list, opening};

struct Run {
    pace: Pace,
    /// As it was read before the step in hand.
    list: List,
    done: Vec<String>,
}

/// `None` if there is no unfinished plan.
pub fn resume(chat: &mut Chat) -> Option<Outcome> {
    match List::read(&chat.session) {
        Ok(list) => list?.next().map(|_| run(chat)),
        Err(stop) => Some(Err(stop)),
    }
}

fn read(session: &Session) -> Result<List, Stop> {
    List::read(session)?.ok_or_else(|| Stop::not_achieved(format!("{FILE} is gone; /plan GOAL makes another")))
}

pub fn run(chat: &mut Chat) -> Outcome {
    require_writing(&chat.session)?;
    let mut run = Run { pace: Pace::new(), list: read(&chat.session)?, done: Vec::new() };
    take_back_attempt(&chat.session, &run.list)?;
    let ended = steps::run(chat, &mut run);
    chat.conversation.set_todos(&chat.session.user, run.list.tasks.clone());
    if !run.done.is_empty() {
        chat.add(Entry::new(Kind::Prompt, &run.list.record.goal));
        chat.add(Entry::new(Kind::Reply, format!("Done:\n- {}", run.done.join("\n- "))));
    }
    ended.map(|()| format!("The plan is done, in {}; each is one /undo.", count(run.list.tasks.len(), "task")))
}

/// A task that failed or was cut short may have left changes, on top of which it would be done twice.
fn take_back_attempt(session: &Session, plan: &List) -> Result<(), Stop> {
    let Some(turn) = plan.record.open_turn else { return Ok(()) };
    let changes = {
        let _turn = session.workspace.begin_turn(turn, "");
        session.workspace.turn_changes()?
    };
    let question = format!("The last attempt left changes in {}. Take them back first?", list(changes.paths()));
    if !changes.0.is_empty() && (session.approves || session.user.confirm(question, true) != Answer::No) {
        session.user.note(crate::undo::run(session, Direction::Undo)?);
    }
    Ok(())
}

impl Steps for Run {
    fn next(&mut self, chat: &mut Chat) -> Result<Option<Step>, Stop> {
        self.list = read(&chat.session)?;
        let Some(index) = self.list.next() else { return Ok(None) };
        if self.done.len() >= MOST {
            return Err(Stop::not_achieved(format!("{FILE} still has tasks after {MOST}; look it over, then /resume")));
        }
        let mut todos = self.list.tasks.clone();
        todos[index].state = TodoState::Started;
        chat.conversation.set_todos(&chat.session.user, todos);
        let needs_approval = self.pace.taken > 0 && !chat.session.approves && !chat.session.manner.is_unattended;
        let label = self.pace.label(index, self.list.tasks.len());
        Ok(Some(Step { text: self.list.tasks[index].text.clone(), label, needs_approval }))
    }

    fn take(&mut self, chat: &mut Chat, text: &str, _: Approval) -> Outcome {
        let (index, turn, workspace) = (self.list.next().unwrap_or(0), new_turn(), chat.session.workspace);
        let List { record, tasks } = &mut self.list;
        record.open_turn = Some(turn);
        record.save(&chat.session)?;
        let earlier = String::from_iter(
            tasks[..index].iter().map(|task| format!("\nDone already: {}", opening(&task.text, 120))),
        );
        let background =
            format!("(This is one step toward: {}{earlier}\nDo only this step.)", opening(&record.goal, 600));
        let _turn = workspace.begin_turn(turn, &opening(text, 60));
        let (message, changes) = (do_task(chat, text, &background)?, require_changes(&chat.session)?);
        record.finish(&tasks[index].text, &changes);
        record.save(&chat.session)?;
        self.done.push(text.to_owned());
        Ok(message)
    }

    fn ended(&mut self, chat: &mut Chat, ending: Ending) -> Result<(), Stop> {
        let number = self.list.next().unwrap_or(0) + 1;
        match ending {
            Ending::Done => Ok(()),
            Ending::Skipped(feedback) => {
                chat.session.feedback = feedback;
                Err(Stop::not_achieved(format!("paused before task {number}; /resume goes on")))
            }
            Ending::Failed(stop) => {
                let remedy = format!("Reword it in {FILE}, or put `[v] ` before it to skip it; /resume goes on");
                Err(Stop { message: format!("task {number} is not done: {}. {remedy}", stop.message), ..stop })
            }
        }
    }
}
