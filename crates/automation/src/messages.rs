//! Sends a message to the model as the mode requires: as chat, as an agent turn, as a guided turn, or as a plan.

use kinglet_agent::{TurnContext, TurnEnd, agent, attach, chat, grounding, guided};
use kinglet_base::{Error, Result};
use kinglet_model::routing::Purpose;
use kinglet_session::Handling;
use kinglet_session::conversation::{Entry, EntryKind, ids};
use kinglet_session::settings::Mode;
use kinglet_workspace::WorkspaceError;

use crate::interpreter::Interpreter;

/// Sends `message` as it is written, with the files that it mentions. No processor or hook follows the reply.
pub fn send(interpreter: &mut Interpreter, message: &str) -> Result<String> {
    let files = attach::mentioned(&mut interpreter.turn, message)?;
    ask(interpreter, Entry::new(EntryKind::Prompt, message), files)
}

/// Adds `files` and `prompt` to the conversation, and gets the reply. An interrupted prompt is taken out again.
pub fn ask(interpreter: &mut Interpreter, prompt: Entry, files: Vec<Entry>) -> Result<String> {
    if prompt.text.is_empty() {
        return Err(Error::bad_usage("the prompt is empty; give one after -p, or pipe it in"));
    }
    let purpose = Purpose::of(&prompt.text);
    add_prompt(&mut interpreter.turn, prompt, files)?;
    let result = reply(interpreter, purpose);
    if interpreter.user().cancel.is_cancelled() {
        let unanswered = interpreter.turn.thread.conversation.unanswered();
        let withdrawn = ids(unanswered.last().filter(|entry| entry.kind == EntryKind::Prompt));
        interpreter.turn.remove(withdrawn);
    }
    result
}

/// Adds `prompt` to the conversation, after `files` and whatever else the mode shows the model first.
fn add_prompt(turn: &mut TurnContext, prompt: Entry, files: Vec<Entry>) -> Result<()> {
    turn.models.choose_mode(turn.env, turn.handling)?;
    if turn.mode() != Mode::Chat
        && let Err(error @ WorkspaceError::PrivacyFile { .. }) = turn.env.workspace.files()
    {
        return Err(error.into());
    }
    let attachments = match turn.mode() {
        Mode::Agent => agent::briefing(turn, &prompt.text, files),
        Mode::Guided => [grounding::of_named_documents(turn, &prompt.text)?, files].concat(),
        Mode::Chat | Mode::Auto => files,
    };
    for attachment in attachments {
        turn.add(attachment);
    }
    turn.add(prompt);
    Ok(())
}

/// Gets the model's reply to the conversation as it stands. `guess` selects the model tier, such as fast or smart. A
/// tier that the user has asked for overrides it, and planning mode otherwise uses the smart tier.
pub fn reply(interpreter: &mut Interpreter, guess: Purpose) -> Result<String> {
    let turn = &mut interpreter.turn;
    let usual_purpose = if turn.is_read_only() { Purpose::Smart } else { guess };
    let purpose = turn.models.take_next_purpose().unwrap_or(usual_purpose);
    turn.models.choose_mode(turn.env, turn.handling)?;
    let result = match turn.mode() {
        Mode::Agent => agent_turn(interpreter, purpose),
        Mode::Guided => guided_turn(interpreter, purpose),
        Mode::Chat | Mode::Auto => chat::answer_plainly(turn, purpose),
    };
    let turn = &mut interpreter.turn;
    grounding::cite(turn.env, turn.thread, &mut turn.tools.knowledge);
    result
}

/// Runs an agent-mode turn, and falls back on guided mode if the model's tool calls cannot be parsed.
fn agent_turn(interpreter: &mut Interpreter, purpose: Purpose) -> Result<String> {
    match agent::turn(&mut interpreter.turn, purpose)? {
        TurnEnd::Done(message) => Ok(message),
        TurnEnd::NeedsGuided => guided_turn(interpreter, purpose),
    }
}

/// Makes one change, or offers a plan if the message asks for several. A task that is already part of a plan is never
/// split into another plan.
fn guided_turn(interpreter: &mut Interpreter, purpose: Purpose) -> Result<String> {
    if interpreter.turn.handling != Handling::Task
        && let Some(result) = interpreter.commands.offer_plan(interpreter)
    {
        return result;
    }
    guided::turn(&mut interpreter.turn, purpose)
}
