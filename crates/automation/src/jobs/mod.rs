//! Code shared by *jobs*: plans and Developer Mode, which both do work that is too big for one turn.
//!
//! Invariant: progress is saved to disk before the next step begins, and a failed step is never marked done. A job can
//! therefore resume after any interruption.

mod pace;
mod question;
pub mod schema;

pub use pace::Pace;
pub use question::SideQuestion;

use kinglet_agent::map;
use kinglet_base::{ChangeSet, Error, Result};
use kinglet_session::conversation::{Conversation, Entry, EntryKind};
use kinglet_session::settings::Mode;
use kinglet_session::{Env, Handling};
use kinglet_workspace::Authority;

use crate::interpreter::Interpreter;
use crate::messages;

/// Fails if the job was not started by the user, or if read-only planning mode is on.
pub fn require_writing(env: &Env, authority: Authority) -> Result<()> {
    authority.require_user("start that")?;
    if env.is_read_only(authority) {
        return Err(Error::not_achieved("planning is on, so nothing may be changed; bare /plan turns it off"));
    }
    Ok(())
}

/// Does `work` in guided or agent mode, in a temporary conversation that starts with only a copy of the task list.
pub fn apart<T>(interpreter: &mut Interpreter, work: impl FnOnce(&mut Interpreter) -> Result<T>) -> Result<T> {
    let outer = &interpreter.turn;
    let mut conversation = Conversation::ephemeral();
    conversation.set_todos(&outer.env.user, outer.thread.conversation.todos().to_vec());
    let mut thread = outer.thread.nested(conversation);
    let authority = outer.authority.unscripted();

    let mut nested = interpreter.in_thread(&mut thread);
    nested.turn.authority = authority;
    nested.turn.handling = Handling::Task;
    nested.turn.models.choose_mode(nested.turn.env, Handling::Task)?;
    work(&mut nested)
}

/// Has the model do `task` in a temporary conversation (see [`apart`]). `background` is included only in agent mode. If
/// the user answers a proposed change with feedback, the feedback is appended to the task, which is tried again.
pub fn do_task(interpreter: &mut Interpreter, task: &str, background: &str) -> Result<String> {
    let mut request = task.to_owned();
    loop {
        let outcome = apart(interpreter, |nested| {
            let notes = if nested.mode() == Mode::Agent { vec![Entry::note(background)] } else { Vec::new() };
            messages::ask(nested, Entry::new(EntryKind::Prompt, &request), notes)
        });
        match interpreter.state.take_feedback(&outcome) {
            Some(feedback) => request = format!("{request}\n{feedback}"),
            None => return outcome,
        }
    }
}

/// Returns the changes made in the current undo step. If there are none, fails unless the user agrees to count the task
/// as done.
pub fn require_changes(env: &Env) -> Result<ChangeSet> {
    let changes = env.workspace.turn_changes()?;
    if changes.0.is_empty() && !env.user.agrees("That changed nothing. Count it as done?", false) {
        return Err(Error::not_achieved("it changed nothing"));
    }
    Ok(changes)
}

/// Returns an outline of the project in about `tokens`, or an empty string if the map (the code index) cannot be
/// opened.
pub fn overview(env: &Env, tokens: usize) -> String {
    map::if_possible(env, |map| map.overview(tokens))
}
