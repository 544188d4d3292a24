//! Gets the model's reply to the conversation as it stands, and shows it as it arrives.
//!
//! Invariant: entries that cannot be sent are removed from the conversation. Otherwise every later request would fail
//! too.

use kinglet_base::{Cancel, Error, Finish, Result};
use kinglet_model::reading::{loop_start, possible_call};
use kinglet_model::routing::Purpose;
use kinglet_model::{ChatEvent, ChatRequest, Reply};
use kinglet_protocol::{Event, Progress};
use kinglet_session::Env;
use kinglet_session::conversation::{Entry, EntryKind, ids, key_files};
use kinglet_session::models::{Fit, ModelCall, SendError, Sent};
use serde_json::Value;

use crate::compact::{self, Severity};
use crate::context::TurnContext;
use crate::prompt::PromptBuilder;
use crate::status;

const MAX_COMPACTIONS: usize = 3;
/// A reply is checked for a loop each time that it has grown by this many bytes.
const LOOP_CHECK_BYTES: usize = 200;
/// Once more bytes than this are held back, the user is told that the model is writing.
const MAX_SILENT_BYTES: usize = 40;

/// How much of a reply the user sees while it is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Showing {
    Everything,
    /// Only the text before anything that may be a tool call.
    Prose,
    Nothing,
}

pub(crate) struct ReplyOptions {
    pub purpose: Purpose,
    pub showing: Showing,
    /// Demands a call. A model whose calls are text is held to this schema for it.
    pub schema: Option<Value>,
    pub may_be_empty: bool,
}

/// A reply that is not yet in the conversation.
#[derive(Default)]
pub(crate) struct PendingReply {
    pub reply: Reply,
    /// How many bytes of its text the user has seen.
    pub shown: usize,
    /// Whether the reply was stopped for repeating itself. The repeated text is then cut off.
    has_looped: bool,
    thinking: String,
    model: String,
}

/// Runs a turn in which the model only talks.
pub fn answer_plainly(turn: &mut TurnContext, purpose: Purpose) -> Result<String> {
    let options = ReplyOptions { purpose, showing: Showing::Everything, schema: None, may_be_empty: false };
    let pending = request_reply(turn, &options)?;
    keep_answer(turn, pending)?;
    Ok(String::new())
}

/// Requests a reply. It retries once after an empty reply, and also after making room in an overflowing window or
/// removing content that the user refuses to send.
pub(crate) fn request_reply(turn: &mut TurnContext, options: &ReplyOptions) -> Result<PendingReply> {
    let mut compactions = 0;
    let mut was_empty = false;
    turn.models.forget_overflows();
    let window = turn.models.known_fit(turn.env).window;
    turn.thread.add_folder_instructions(turn.env, window);
    loop {
        let mut pending = PendingReply::default();
        let fit = turn.models.known_fit(turn.env);
        let sent = send(turn, options, &mut pending);
        if pending.has_looped && !turn.is_cancelled() {
            return Ok(pending);
        }
        match sent {
            Ok(Sent { reply, route, estimate }) => {
                turn.thread.conversation.measure(estimate, reply.usage.prompt_tokens);
                let may_be_empty = options.may_be_empty && fit == turn.models.known_fit(turn.env);
                if has_content(&reply, options.showing) || (may_be_empty && reply.finish == Finish::Stop) {
                    // The start of what was streamed may have turned out to be a thought.
                    let thought_bytes = pending.reply.text.len().saturating_sub(reply.text.len());
                    let shown = pending.shown.saturating_sub(thought_bytes);
                    return Ok(PendingReply { reply, shown, model: route.model, ..pending });
                }
                require_worth_retrying(&reply, was_empty)?;
                was_empty = true;
            }
            Err(SendError::Overflow { tokens, window }) => make_room(turn, tokens, window, &mut compactions)?,
            Err(SendError::Withheld(file)) => withhold(turn, &file),
            Err(SendError::Stopped(error)) => {
                let seen = &pending.reply.text[..pending.shown];
                if !seen.trim().is_empty() {
                    turn.add(Entry::new(EntryKind::Reply, seen));
                }
                return Err(error);
            }
        }
    }
}

fn has_content(reply: &Reply, showing: Showing) -> bool {
    let has_calls = !reply.calls.is_empty() && showing != Showing::Everything;
    has_calls || !reply.text.trim().is_empty()
}

fn require_worth_retrying(empty: &Reply, was_empty_before: bool) -> Result<()> {
    if empty.finish == Finish::Length {
        return Err(Error::not_achieved(
            "the model reached its length limit before it answered; \
             raise it with `/param max_tokens N`, or try `/think off`",
        ));
    }
    if was_empty_before {
        return Err(Error::not_achieved("the model's reply was empty; /retry, or reword it"));
    }
    Ok(())
}

/// Recovers from a window overflow. It tries compacting the conversation, then a model with a wider window. If neither
/// helps, it removes the unanswered entries and fails.
fn make_room(turn: &mut TurnContext, tokens: usize, window: usize, compactions: &mut usize) -> Result<()> {
    *compactions += 1;
    let severity = if *compactions > 1 { Severity::Harsh } else { Severity::Gentle };
    if *compactions <= MAX_COMPACTIONS && compact::to_fit(turn, tokens, window, severity)? {
        return Ok(());
    }
    if turn.models.try_wider() {
        *compactions = 0;
        return Ok(());
    }
    let unanswered = turn.thread.conversation.unanswered();
    let unsendable = ids(unanswered.iter().filter(|entry| entry.kind != EntryKind::Summary));
    turn.remove(unsendable);
    Err(Error::not_achieved(format!(
        "that message and its attachments need about {tokens} tokens, too many for a window of {window} with room for \
         a reply, so they were taken out again; send less, or widen the window with /ctx N. /history still has them"
    )))
}

/// Removes the entries with content from `file`. If one is the latest tool result, a notice takes its place, since
/// every call needs a result.
fn withhold(turn: &mut TurnContext, file: &str) {
    let is_withheld = |entry: &&Entry| entry.key_files.iter().any(|key_file| key_file == file);
    let entries = turn.entries();
    let awaited = entries.last().filter(|last| last.kind == EntryKind::Result).filter(is_withheld).cloned();
    let withheld = ids(entries.iter().filter(is_withheld));
    turn.remove(withheld);
    if let Some(result) = awaited {
        let text = "The user keeps this private; go on without it.".to_owned();
        turn.add(Entry { text, key_files: Vec::new(), ..result });
    }
    turn.env.user.note(format!("Took {file} out of the conversation."));
}

fn send(turn: &mut TurnContext, options: &ReplyOptions, pending: &mut PendingReply) -> Result<Sent, SendError> {
    let env = &*turn.env;
    let thread = &*turn.thread;
    let entries = thread.conversation.entries();
    let builder = PromptBuilder { env, mode: turn.mode(), thread, tools: turn.tools };
    let build = |fit: Fit| {
        thread.instructions.warn_if_cut(&env.user, fit.window);
        let (request, tokens) = builder.request(entries, fit);
        let must_call = !request.tools.is_empty() && options.schema.is_some();
        let schema = options.schema.clone().filter(|_| !fit.takes_tools);
        (ChatRequest { schema, must_call, ..request }, tokens)
    };
    let from_key_files = entries.iter().filter(|entry| !entry.key_files.is_empty());
    let unmasked: String = from_key_files.map(|entry| entry.text.as_str()).collect();
    // A child token lets a looping reply be cancelled without interrupting the whole turn.
    let cancel = &env.user.cancel.child_token();
    let call = ModelCall {
        purpose: options.purpose,
        build: &build,
        key_files: &key_files(entries),
        unmasked: &unmasked,
        cancel,
    };
    let sent = turn.models.send(env, &call, &mut |event| match event {
        ChatEvent::Reading { done, total } => env.user.show(Event::Progress(Progress::Reading { done, total })),
        ChatEvent::Text(piece) => pending.add_text(env, &piece, options.showing, cancel),
        ChatEvent::Thinking(piece) => pending.add_thinking(env, piece, options.showing),
    });
    pending.cut_back_loop();
    sent
}

impl PendingReply {
    fn add_text(&mut self, env: &Env, piece: &str, showing: Showing, cancel: &Cancel) {
        if self.has_looped {
            return;
        }
        self.reply.text += piece;
        let text = &self.reply.text;
        let end = match showing {
            Showing::Everything => text.len(),
            Showing::Prose => prose_end(text, self.shown),
            Showing::Nothing => 0,
        };
        if end > self.shown {
            env.user.show(Event::Text(text[self.shown..end].to_owned()));
            self.shown = end;
        } else if text[self.shown..].trim().len() > MAX_SILENT_BYTES {
            env.user.waiting("Writing");
        }
        let is_check_due = text.len() % LOOP_CHECK_BYTES < piece.len();
        if is_check_due && loop_start(text).is_some() {
            self.has_looped = true;
            cancel.cancel();
        }
    }

    fn add_thinking(&mut self, env: &Env, piece: String, showing: Showing) {
        self.thinking += &piece;
        if env.settings().think.show && showing != Showing::Nothing {
            env.user.show(Event::Thinking(piece));
        } else {
            env.user.waiting("Thinking");
        }
    }

    fn cut_back_loop(&mut self) {
        if self.has_looped
            && let Some(start) = loop_start(&self.reply.text)
        {
            self.reply.text.truncate(start);
            self.reply.finish = Finish::Length;
            self.shown = self.shown.min(start);
        }
    }
}

/// Returns how many bytes of a partly received `text` can be shown without revealing a tool call. A line's first word
/// may open a call, so it is held back until a second word arrives.
fn prose_end(text: &str, shown: usize) -> usize {
    let start_of_last_line = |text: &str| text.rfind('\n').map_or(0, |end| end + 1);
    let open_line = start_of_last_line(&text[..shown]);
    let last_line = start_of_last_line(text);
    let settled = if text[last_line..].trim().contains(' ') { text.len() } else { last_line };
    let end = possible_call(&text[open_line..]).map_or(settled, |offset| settled.min(open_line + offset));
    if text[..end].trim().is_empty() { 0 } else { end }
}

/// Adds a reply to the conversation, and tells the front end that it is complete.
pub(crate) fn keep(turn: &mut TurnContext, pending: PendingReply) {
    let PendingReply { reply, thinking, model, .. } = pending;
    let Reply { mut text, calls, signed, finish, usage, .. } = reply;
    if !turn.env.settings().think.exclude && !thinking.trim().is_empty() {
        text = format!("<think>{thinking}</think>\n\n{text}");
    }
    if text.trim().is_empty() && calls.is_empty() {
        text = "Done.".to_owned();
    }
    turn.add(Entry { label: model.clone(), signed, calls, ..Entry::new(EntryKind::Reply, text) });
    turn.env.user.show(Event::Replied { model, finish, usage });
    status::show(turn);
}

/// Keeps a reply that ends its turn. Any calls in it are dropped, since nothing will answer them.
pub(crate) fn keep_answer(turn: &mut TurnContext, mut pending: PendingReply) -> Result<()> {
    let is_cut_off = pending.reply.finish == Finish::Length;
    let has_looped = pending.has_looped;
    if !pending.reply.calls.is_empty() {
        pending.reply.calls.clear();
        pending.reply.signed = None;
    }
    keep(turn, pending);
    if has_looped {
        return Err(Error::not_achieved(
            "the model began to repeat itself and was stopped; /retry, or try `/param repeat_penalty 1.1`",
        ));
    }
    if is_cut_off {
        let warning = "the reply was cut off at its length limit; ask the model to go on, or raise `/param max_tokens`";
        turn.env.user.warn(warning);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_is_shown_up_to_what_may_be_a_call() {
        for (text, shown) in [
            ("Hello", ""),
            ("Hello there", "Hello there"),
            ("Hello there\nNext", "Hello there\n"),
            ("<tool_call>{\"name\": \"read\"", ""),
        ] {
            assert_eq!(&text[..prose_end(text, 0)], shown, "{text}");
        }
    }
}
