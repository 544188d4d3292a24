//! Makes room in the window by putting a summary in place of older entries.
//!
//! Invariant: unanswered entries are never compacted, and neither is the request that the model is working on.

use kinglet_base::wording::{count, excerpt};
use kinglet_base::{Error, Result, estimate_tokens};
use kinglet_model::routing::Purpose;
use kinglet_model::{ChatEvent, ChatRequest};
use kinglet_protocol::{Event, Progress};
use kinglet_session::conversation::{Entry, EntryKind, ids, key_files};
use kinglet_session::models::{Fit, ModelCall};

use crate::context::TurnContext;
use crate::entries::{tail_start, weight, weight_of};
use crate::prompt::{self, PromptBuilder};

/// The recent entries that are kept verbatim may take `1 / KEPT_SHARE` of the context window.
const KEPT_SHARE: usize = 4;
/// The summary's budget is `1 / SUMMARY_SHARE` of the context window.
const SUMMARY_SHARE: usize = 12;
/// Caps the summary's budget, since a small CPU takes half a minute to write this many tokens.
const MAX_SUMMARY_TOKENS: usize = 400;
/// The model's notes are cut off at this many bytes for each token of their budget.
const MAX_BYTES_PER_TOKEN: usize = 6;
const MAX_QUOTED_PROMPT_BYTES: usize = 200;
const MAX_QUOTED_LABEL_BYTES: usize = 80;
const HEADING: &str = "Summary of the earlier conversation:";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Severity {
    /// Recent exchanges stay, and the model writes notes on the rest.
    Gentle,
    /// All answered entries are replaced by a digest, without asking a model.
    Harsh,
}

/// Shortens a conversation of `tokens` that has overflowed `window`. Returns false if nothing can go.
pub(crate) fn to_fit(turn: &mut TurnContext, tokens: usize, window: usize, severity: Severity) -> Result<bool> {
    let entries = turn.entries();
    let answered = entries.len() - turn.thread.conversation.unanswered().len();
    // Compacting is pointless if the unanswered entries alone nearly fill the window. Estimates may be off by half, so
    // the size of those entries is worked out as their proportion of the real count, `tokens`.
    let estimate = weight(entries) + prompt::tokens(turn, &[], turn.models.known_fit(turn.env));
    let staying = tokens * weight(&entries[answered..]) / estimate.max(1);
    if staying > window * 3 / 4 {
        return Ok(false);
    }
    if answered == 0 {
        return Ok(drop_summaries(turn, window));
    }

    let recent = tail_start(entries, window / KEPT_SHARE).min(answered);
    let end = if severity == Severity::Harsh || recent == 0 { answered } else { recent };
    let request = entries.iter().rfind(|entry| entry.kind == EntryKind::Prompt).map(|entry| entry.id);
    let old: Vec<_> = entries[..end].iter().filter(|entry| Some(entry.id) != request).cloned().collect();
    let message = summarise(turn, &old, window, severity)?;
    turn.env.user.note(message);
    Ok(true)
}

/// Drops the summaries, if there are any and the rest has a chance to fit.
fn drop_summaries(turn: &mut TurnContext, window: usize) -> bool {
    let entries = turn.entries();
    let summaries = ids(entries.iter().filter(|entry| entry.kind == EntryKind::Summary && weight(entries) < window));
    let has_any = !summaries.is_empty();
    if has_any {
        turn.env.user.warn("dropped the summary of earlier messages, for lack of room");
    }
    turn.remove(summaries);
    has_any
}

/// Puts one summary in place of `old`, and returns a sentence that says so.
pub fn replace(turn: &mut TurnContext, old: &[Entry], window: usize) -> Result<String> {
    summarise(turn, old, window, Severity::Gentle)
}

fn summarise(turn: &mut TurnContext, old: &[Entry], window: usize, severity: Severity) -> Result<String> {
    let old: Vec<_> = old.iter().filter(|entry| entry.kind != EntryKind::Format).cloned().collect();
    let budget = (window / SUMMARY_SHARE).min(MAX_SUMMARY_TOKENS);
    let notes = match severity {
        Severity::Gentle => ask_for_notes(turn, &old, budget),
        Severity::Harsh => Ok(String::new()),
    };
    if turn.is_cancelled() {
        return Err(Error::interrupted());
    }
    let notes = notes.unwrap_or_else(|error| {
        turn.env.user.warn(format!("summarising without the model: {}", error.message));
        String::new()
    });

    let body = format!("{}\n{notes}", digest(&old, budget));
    let summary = Entry::new(EntryKind::Summary, format!("{HEADING}\n{}", body.trim()));
    let before = weight(&old);
    let after = weight_of(&summary);
    turn.thread.conversation.summarise(&turn.env.user, ids(&old), Entry { key_files: key_files(&old), ..summary });
    Ok(format!(
        "Compacted {} from about {before} tokens to {after}; /history has them in full.",
        count(old.len(), "message")
    ))
}

/// Asks the model for notes on `old`. The request is the start of the conversation plus one message, so a local model
/// already has most of it in its cache.
fn ask_for_notes(turn: &mut TurnContext, old: &[Entry], budget: usize) -> Result<String> {
    let env = &*turn.env;
    let builder = PromptBuilder { env, mode: turn.mode(), thread: turn.thread, tools: turn.tools };
    let call = ModelCall {
        purpose: Purpose::Side,
        build: &|fit| request_for_notes(&builder, old, budget, fit),
        key_files: &key_files(old),
        unmasked: "",
        cancel: &env.user.cancel,
    };
    let show_waiting = || env.user.waiting("Summarising earlier messages");
    show_waiting();
    let sent = turn.models.send(env, &call, &mut |event| match event {
        ChatEvent::Reading { done, total } => env.user.show(Event::Progress(Progress::Reading { done, total })),
        _ => show_waiting(),
    })?;
    // Conceal secrets now. A summary may quote one without the surrounding line by which it would be recognised later.
    let mut notes = env.user.conceal_reply(&sent.reply.text);
    notes.truncate(notes.floor_char_boundary(budget * MAX_BYTES_PER_TOKEN));
    Ok(notes)
}

/// Builds the request for notes, dropping just enough of the oldest entries to leave room for the reply.
fn request_for_notes(builder: &PromptBuilder, old: &[Entry], budget: usize, fit: Fit) -> (ChatRequest, usize) {
    let question = [Entry::new(EntryKind::Prompt, include_str!("../prompts/summarise.txt").trim_end())];
    let request_from =
        |start: usize| builder.request(&[&old[start..], &question].concat(), Fit { takes_tools: false, ..fit });
    let starts: Vec<_> = (0..old.len().saturating_sub(1)).collect();
    let first_fitting = starts.partition_point(|&start| request_from(start).1 + budget * 3 / 2 > fit.window);
    let (request, tokens) = request_from(starts.get(first_fitting).copied().unwrap_or(0));
    let temperature = builder.env.settings().sampling.precise_temperature;
    (ChatRequest { temperature, max_tokens: budget, ..ChatRequest::new(request.messages) }, tokens)
}

/// Lists the first and the latest requests, attachments and tool calls, within `tokens`. This needs no model, and
/// preserves facts that a small model's summary would lose.
fn digest(old: &[Entry], tokens: usize) -> String {
    let mut lines: Vec<_> = old.iter().flat_map(|entry| digest_lines(entry, tokens)).collect();
    let mut total = lines.first().map_or(0, |first| estimate_tokens(first));
    let fitting = lines.iter().skip(1).rev().take_while(|line| {
        total += estimate_tokens(line);
        total <= tokens
    });
    let first_recent = lines.len() - fitting.count();
    lines.drain(first_recent.min(1)..first_recent);
    lines.join("\n")
}

fn digest_lines(entry: &Entry, tokens: usize) -> Vec<String> {
    let label = excerpt(&entry.label, MAX_QUOTED_LABEL_BYTES);
    match entry.kind {
        EntryKind::Summary => entry.text.lines().filter(|line| line.starts_with("* I ")).map(str::to_owned).collect(),
        EntryKind::Prompt => vec![format!("* I asked: {}", excerpt(&entry.text, tokens.min(MAX_QUOTED_PROMPT_BYTES)))],
        EntryKind::Attachment => vec![format!("* I showed: {label}")],
        EntryKind::Result => vec![format!("* I gave the result of: {label}")],
        EntryKind::Reply | EntryKind::Format => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_keeps_the_first_request_and_the_latest_that_fit() {
        let prompts = ["one", "two", "six"].map(|text| Entry::new(EntryKind::Prompt, text));
        assert_eq!(digest(&prompts, 100), "* I asked: one\n* I asked: two\n* I asked: six");
        let room_for_two = estimate_tokens("* I asked: one") + estimate_tokens("* I asked: six");
        assert_eq!(digest(&prompts, room_for_two), "* I asked: one\n* I asked: six");
        assert_eq!(digest(&[], 100), "");
    }
}
