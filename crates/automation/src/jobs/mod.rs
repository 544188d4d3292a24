//! What plans and Developer Mode share, since both do work that is too big for one turn.
//!
//! Invariant: what is decided or done is on disk before the next step begins, and a step that fails is never marked
//! done, so that a job can go on after any interruption.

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

/// Fails unless the user is the one who starts the job, and planning is off.
pub fn require_writing(env: &Env, authority: Authority) -> Result<()> {
    authority.require_user("start that")?;
    if env.is_read_only(authority) {
        return Err(Error::not_achieved("planning is on, so nothing may be changed; bare /plan turns it off"));
    }
    Ok(())
}

/// Does `work` in guided or agent mode, in a conversation of its own that shares only the list of tasks.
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

/// Has `task` carried out [`apart`]. Only agent mode, where the model steers, is given the `background`. What the user
/// wants in place of a change is added to the task, which is then tried again.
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

/// Returns what the open step of undo has changed. Only the user can count a task that changed nothing as done.
pub fn require_changes(env: &Env) -> Result<ChangeSet> {
    let changes = env.workspace.turn_changes()?;
    if changes.0.is_empty() && !env.user.agrees("That changed nothing. Count it as done?", false) {
        return Err(Error::not_achieved("it changed nothing"));
    }
    Ok(changes)
}

/// An outline of the project in about `tokens`, which is empty if the map cannot be opened.
pub fn overview(env: &Env, tokens: usize) -> String {
    map::if_possible(env, |map| map.overview(tokens))
}
