//! Agent mode: the model calls tools in a loop until it gives a final answer.
//!
//! Invariant: every turn ends, and says why if it ends early. All of a turn's writes form a single undo step.

mod briefing;
mod calls;
mod ending;
mod fallout;
mod running;

pub use briefing::briefing;
pub use fallout::judge_turn;

use kinglet_base::wording::excerpt;
use kinglet_base::{ChangeSet, Error, Result};
use kinglet_model::ModelInfo;
use kinglet_model::routing::Purpose;
use kinglet_protocol::Event;
use kinglet_session::conversation::{Conversation, Entry, EntryKind, ids, key_files};
use kinglet_session::settings::Mode;
use kinglet_session::undo::new_turn;
use kinglet_session::words::is_command;
use serde_json::Value;

use crate::chat::{self, PendingReply, ReplyOptions, Showing};
use crate::context::TurnContext;
use crate::entries::key_files_if;
use crate::tools::{self, Arguments, ToolContext, ToolError, ToolOutput};
use calls::{ReplyCalls, RequestedCall};
use ending::EndingChecks;
use running::CallHistory;

const MAX_FAILED_STEPS: usize = 5;
const MAX_UNUSABLE_STEPS: usize = 2;
/// A small model often keeps looking around instead of saying that it has finished. Once it has changed a file, this
/// many steps without a further change count as finishing.
const MAX_IDLE_STEPS: usize = 2;
const MAX_DELEGATED_STEPS: usize = 10;
/// A step of undo is labelled with this many bytes of its request.
const MAX_LABEL_BYTES: usize = 60;

/// How an agent's turn has ended, if not with an error.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TurnEnd {
    /// The turn is over. The sentence, which may be empty, says what it changed.
    Done(String),
    /// The model's calls cannot be read, so the same prompt is to go to guided mode. The user has been told, and the
    /// failed steps are out of the conversation.
    NeedsGuided,
}

/// The loop of one turn, in which a step is one reply and the calls that it makes.
struct Agent<'t, 'a> {
    context: ToolContext<'t, 'a>,
    /// Steps in a row in which no call succeeded.
    failed_steps: usize,
    /// Steps in a row with no call that could be read.
    unusable_steps: usize,
    /// Steps since the last one that changed a file.
    idle_steps: usize,
    /// Constrains the next reply, and only that one.
    next_schema: Option<Value>,
    history: CallHistory,
    checks: EndingChecks,
}

/// Lets the model work on the conversation's last prompt, and verifies what it changes.
pub fn turn(turn: &mut TurnContext, purpose: Purpose) -> Result<TurnEnd> {
    let workspace = turn.env.workspace;
    let most_steps = turn.env.settings().agent.max_turns;
    let mut agent = Agent::new(tool_context(turn.reborrow(), false));
    let step_of_undo = workspace.begin_turn(new_turn(), &excerpt(&agent.context.request, MAX_LABEL_BYTES));
    let ended = agent.run(purpose, most_steps);
    // Text that the user typed instead of approving becomes the next message, so it must survive any later error.
    let feedback = ended.as_ref().err().and_then(|error| error.feedback.clone());
    let result = agent.conclude(ended).map_err(|error| error.with_feedback(feedback));
    let is_hopeless = agent.is_hopeless()?;
    drop(step_of_undo);
    if is_hopeless && !turn.is_cancelled() {
        give_up_on_calls(turn);
        return Ok(TurnEnd::NeedsGuided);
    }
    result.map(TurnEnd::Done)
}

fn give_up_on_calls(turn: &mut TurnContext) {
    turn.env.user.note("The model's calls cannot be read, so Kinglet steers from here on (guided mode).");
    turn.models.mark_calls_unusable();
    let failed_steps = ids(turn.entries().iter().rev().take_while(|entry| entry.kind != EntryKind::Prompt));
    turn.remove(failed_steps);
}

fn tool_context<'t, 'a>(turn: TurnContext<'t, 'a>, is_delegated: bool) -> ToolContext<'t, 'a> {
    ToolContext::new(turn, is_delegated, delegate)
}

/// Has a subagent work on `prompt` in a conversation of its own, and returns its answer.
fn delegate(parent: &mut ToolContext, prompt: &str, may_write: bool) -> ToolOutput {
    if parent.is_delegated {
        return tools::advice("a helper has no helpers; do it yourself");
    }
    let authority = if may_write { parent.turn.authority } else { parent.turn.authority.read_only() };
    let mut thread = parent.turn.thread.nested(Conversation::ephemeral());
    // A file must be read before it is overwritten. The parent and the subagent share one record of the files read.
    thread.seen = std::mem::take(&mut parent.turn.thread.seen);
    thread.add(parent.turn.env, Entry::new(EntryKind::Prompt, prompt));

    let mut subagent = Agent::new(tool_context(TurnContext { authority, ..parent.turn.in_thread(&mut thread) }, true));
    let ended = subagent.run(Purpose::Fast, MAX_DELEGATED_STEPS);
    let activity = subagent.context.activity;
    parent.activity.unapproved.extend(activity.unapproved);
    parent.activity.refused.extend(activity.refused);
    parent.turn.thread.seen = thread.seen;

    let entries = thread.conversation.entries();
    parent.is_secret |= !key_files(entries).is_empty() || !key_files(parent.turn.entries()).is_empty();
    ended?;
    Ok(entries.last().map_or(String::new(), |answer| answer.text.clone()))
}

/// Has a subagent that only reads answer `question`.
pub fn look_into(turn: &mut TurnContext, question: &str) -> Result<String> {
    delegate(&mut tool_context(turn.reborrow(), false), question, false).map_err(|error| match error {
        ToolError::Advice(text) => Error::not_achieved(text),
        ToolError::EndsTurn(error) => error,
    })
}

/// Runs the `/run` command of a user-defined agent through the `bash` tool, and attaches its output.
pub fn run_command(turn: &mut TurnContext, line: &str) -> Result<String> {
    let mut context = tool_context(turn.reborrow(), true);
    let arguments = Arguments([("command".to_owned(), line.into())].into_iter().collect());
    let output = tools::BASH.call(&mut context, &arguments);
    let has_failed = output.is_err();
    let text = match output {
        Err(ToolError::EndsTurn(error)) => return Err(error),
        Err(ToolError::Advice(text)) if !context.activity.unapproved.is_empty() => {
            return Err(Error::needed_approval(text));
        }
        Ok(text) | Err(ToolError::Advice(text)) => text,
    };
    let key_files = key_files_if(context.is_secret, &format!("The output of `{}`", excerpt(line, 80)));
    turn.env.user.output(&text);
    turn.add(Entry { key_files, ..Entry::new(EntryKind::Attachment, text) });
    if has_failed { Err(Error::not_achieved("the command failed")) } else { Ok(String::new()) }
}

impl<'t, 'a> Agent<'t, 'a> {
    fn new(context: ToolContext<'t, 'a>) -> Self {
        Self {
            context,
            failed_steps: 0,
            unusable_steps: 0,
            idle_steps: 0,
            next_schema: None,
            history: CallHistory::default(),
            checks: EndingChecks::default(),
        }
    }

    fn run(&mut self, purpose: Purpose, most_steps: usize) -> Result<()> {
        for step in 0..most_steps {
            let (pending, parsed) = self.next_reply(purpose, step == 0)?;
            let answer = pending.reply.text.clone();
            let has_finished = if parsed.calls.is_empty() {
                chat::keep_answer(&mut self.context.turn, pending)?;
                true
            } else {
                chat::keep(&mut self.context.turn, pending);
                self.act(parsed.calls)?
            };
            if self.is_hopeless()? {
                return Ok(());
            }
            if self.failed_steps >= MAX_FAILED_STEPS {
                return Err(Error::not_achieved(format!(
                    "stopped, as the model's last {} steps all failed; say more exactly what to change, or use a larger model",
                    self.failed_steps
                )));
            }
            let is_steered = self.take_typed_messages();
            if !is_steered && has_finished && !self.send_back(&answer, parsed.has_examples)? {
                return Ok(());
            }
        }
        Err(Error::not_achieved(format!(
            "stopped at the limit of {most_steps} steps (the setting agent.max_turns); say \"go on\" for more"
        )))
    }

    /// Gets a reply, finds its calls, and shows any prose that was held back in case it opened a call.
    fn next_reply(&mut self, purpose: Purpose, is_first: bool) -> Result<(PendingReply, ReplyCalls)> {
        let ToolContext { turn, request, is_delegated, .. } = &mut self.context;
        let options = ReplyOptions {
            // The smart tier has a small budget, so it is spent only on the first step, or on all steps of a read-only
            // turn.
            purpose: if is_first || turn.is_read_only() { purpose } else { Purpose::Fast },
            showing: if *is_delegated { Showing::Nothing } else { Showing::Prose },
            schema: self.next_schema.take(),
            may_be_empty: !is_first,
        };
        let mut pending = chat::request_reply(turn, &options)?;
        let parsed = calls::parse(turn.env, turn.authority, &turn.tools.mcp, &mut pending.reply, request);
        let held_back = pending.reply.text.get(pending.shown..parsed.prose_length).unwrap_or_default();
        if !held_back.trim().is_empty() && !*is_delegated {
            turn.env.user.show(Event::Text(held_back.to_owned()));
        }
        Ok((pending, parsed))
    }

    /// Runs one reply's calls, and returns whether the model seems to have finished although it has not said so.
    fn act(&mut self, requested: Vec<RequestedCall>) -> Result<bool> {
        let mcp = &self.context.turn.tools.mcp;
        let is_usable = requested.iter().any(|call| call.arguments.is_ok() && calls::is_tool(mcp, &call.name));
        self.unusable_steps = if is_usable { 0 } else { self.unusable_steps + 1 };
        let changes_before = self.changes()?;
        let report = self.run_calls(requested)?;
        for image in std::mem::take(&mut self.context.images) {
            self.context.turn.add(image);
        }
        self.failed_steps = if report.any_succeeded { 0 } else { self.failed_steps + 1 };
        Ok(report.only_repeats_edit || self.is_wandering(&changes_before)?)
    }

    /// What the turn has changed so far, without backups.
    fn changes(&self) -> Result<ChangeSet> {
        let mut changes = self.context.turn.env.workspace.turn_changes()?;
        changes.0.retain(|change| change.path.extension() != "bak");
        Ok(changes)
    }

    fn model_info(&self) -> Option<&ModelInfo> {
        self.context.turn.models.current().and_then(|(_, info)| info)
    }

    /// Whether `auto` mode should fall back to guided mode, as the model's calls are unusable and nothing has changed.
    fn is_hopeless(&self) -> Result<bool> {
        let may_give_up = self.context.turn.env.settings().mode == Mode::Auto && !self.context.is_delegated;
        Ok(may_give_up && self.unusable_steps >= MAX_UNUSABLE_STEPS && self.changes()?.0.is_empty())
    }

    /// Whether a small model has made its change and is now only looking around. `before` holds the turn's changes as
    /// they were before the last step.
    fn is_wandering(&mut self, before: &ChangeSet) -> Result<bool> {
        let was_idle = !before.0.is_empty() && self.changes()? == *before;
        self.idle_steps = if was_idle { self.idle_steps + 1 } else { 0 };
        Ok(self.model_info().is_some_and(ModelInfo::is_small) && self.idle_steps >= MAX_IDLE_STEPS)
    }

    /// Adds the messages that the user has typed meanwhile, and returns whether there were any. Commands wait for the
    /// end of the turn.
    fn take_typed_messages(&mut self) -> bool {
        let ToolContext { turn, request, is_delegated, .. } = &mut self.context;
        if *is_delegated {
            return false;
        }
        let mut has_messages = false;
        while let Some(line) = turn.env.user.typed() {
            match line.trim() {
                "" => {}
                command if is_command(command) => turn.env.user.queue_command(command.to_owned()),
                message => {
                    turn.env.user.note("The model gets your message now.");
                    turn.add(Entry::new(EntryKind::Prompt, message));
                    *request += &format!("\n{message}");
                    has_messages = true;
                }
            }
        }
        has_messages
    }
}
