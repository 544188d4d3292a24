//! Makes room by putting a summary in place of older entries.

use kinglet_model::routing::Purpose;
use kinglet_model::{ChatEvent, ChatRequest, IMAGE_TOKENS, estimate_tokens};

use super::Chat;
use super::prompt::Prompter;
use crate::conversation::{Entry, Kind, as_text, ids, key_files};
use crate::providers::{Call, Fit};
use crate::stop::Stop;
use crate::wording::{count, opening};
use crate::{Event, Progress};

/// The shares of the window, as divisors, for the recent entries that stay and for the summary.
const KEPT_SHARE: usize = 4;
const SUMMARY_SHARE: usize = 12;
/// A small CPU takes half a minute to write this much.
const LONGEST_SUMMARY: usize = 400;
const HEADING: &str = "Summary of the earlier conversation:";

pub fn weight(entries: &[Entry]) -> usize {
    entries.iter().map(|entry| estimate_tokens(&as_text(entry)) + 6 + IMAGE_TOKENS * entry.images.len()).sum()
}

/// Where the longest run of whole exchanges begins that ends `entries` and fits in `tokens`.
pub fn tail_start(entries: &[Entry], tokens: usize) -> usize {
    let (mut start, mut total) = (entries.len(), 0);
    let is_answer = |index: usize| matches!(entries[index].kind, Kind::Reply | Kind::Result);
    for index in (0..entries.len()).rev() {
        total += weight(&entries[index..=index]);
        if total > tokens {
            break;
        } else if !is_answer(index) && (index == 0 || is_answer(index - 1)) {
            start = index;
        }
    }
    start
}

/// False if nothing can go. What is unanswered always stays; `is_harsh` keeps nothing else, and asks no model.
pub fn to_fit(chat: &mut Chat, tokens: usize, window: usize, is_harsh: bool) -> Result<bool, Stop> {
    let entries = chat.conversation.entries();
    let answered = entries.len() - chat.conversation.unanswered().len();
    // Its share of the real count, since the estimate may be off by half.
    let staying = tokens * weight(&entries[answered..])
        / (weight(entries) + chat.tokens(&[], chat.providers.known_fit(&chat.session))).max(1);
    if staying > window * 3 / 4 {
        return Ok(false);
    } else if answered == 0 {
        let summaries = ids(entries.iter().filter(|entry| entry.kind == Kind::Summary && weight(entries) < window));
        let can_go = !summaries.is_empty();
        if can_go {
            chat.session.user.warn("dropped the summary of earlier messages, for lack of room");
        }
        chat.remove(summaries);
        return Ok(can_go);
    }
    let kept = tail_start(entries, window / KEPT_SHARE).min(answered);
    // The request that the model is still working on.
    let request = entries.iter().rfind(|entry| entry.kind == Kind::Prompt).map(|entry| entry.id);
    let mut old = entries[..if is_harsh || kept == 0 { answered } else { kept }].to_vec();
    old.retain(|entry| Some(entry.id) != request);
    let message = replace(chat, &old, window, !is_harsh)?;
    chat.session.user.note(message);
    Ok(true)
}

/// Puts one summary in place of `old`, and says so.
pub fn replace(chat: &mut Chat, old: &[Entry], window: usize, asks_model: bool) -> Result<String, Stop> {
    let old = Vec::from_iter(old.iter().filter(|entry| entry.kind != Kind::Format).cloned());
    let budget = (window / SUMMARY_SHARE).min(LONGEST_SUMMARY);
    let notes = match asks_model.then(|| notes(chat, &old, budget)) {
        _ if chat.session.user.cancel.is_cancelled() => return Err(Stop::interrupted()),
        Some(Ok(notes)) => notes,
        Some(Err(stop)) => {
            chat.session.user.warn(format!("summarising without the model: {}", stop.message));
            String::new()
        }
        None => String::new(),
    };
    let summary = Entry::new(Kind::Summary, format!("{HEADING}\n{}", [digest(&old, budget), notes].join("\n").trim()));
    let (before, after) = (weight(&old), weight(std::slice::from_ref(&summary)));
    chat.conversation.summarise(&chat.session.user, ids(&old), Entry { key_files: key_files(&old), ..summary });
    Ok(format!(
        "Compacted {} from about {before} tokens to {after}; /history has them in full.",
        count(old.len(), "message")
    ))
}

/// The request is the conversation's own start and one more message, so a local model has most of it in its cache.
fn notes(chat: &mut Chat, old: &[Entry], budget: usize) -> Result<String, Stop> {
    let Chat { session, conversation, instructions, providers, mcp, .. } = chat;
    let question = [Entry::new(Kind::Prompt, include_str!("../../prompts/summarise.txt").trim_end())];
    let prompter = Prompter { session, conversation, instructions, mcp };
    let starts = Vec::from_iter(0..old.len().saturating_sub(1));
    let build = |fit: Fit| {
        let request =
            |from: usize| prompter.request(&[&old[from..], &question].concat(), Fit { takes_tools: false, ..fit });
        let first = starts.partition_point(|&from| request(from).1 + budget * 3 / 2 > fit.window);
        let (request, tokens) = request(starts.get(first).map_or(0, |from| *from));
        let temperature = session.settings.sampling.precise_temperature;
        (ChatRequest { temperature, max_tokens: budget, ..ChatRequest::new(request.messages) }, tokens)
    };
    let call = Call {
        purpose: Purpose::Side,
        build: &build,
        key_files: &key_files(old),
        unmasked: "",
        cancel: &session.user.cancel,
    };
    let summarising = || session.user.waiting("Summarising earlier messages");
    summarising();
    let sent = providers.send(session, &call, &mut |event| match event {
        ChatEvent::Reading { done, total } => session.user.show(Event::Progress(Progress::Reading { done, total })),
        _ => summarising(),
    })?;
    // In a summary, a secret has lost the line that showed it to be one.
    let notes = session.user.masks.borrow().conceal_reply(&sent.reply.text);
    Ok(notes[..notes.floor_char_boundary(budget * 6)].to_owned())
}

/// What needs no model, and what a small one would lose: the first and latest requests, and the files seen.
fn digest(old: &[Entry], tokens: usize) -> String {
    let mut lines = Vec::new();
    for entry in old {
        match entry.kind {
            Kind::Summary => {
                lines.extend(entry.text.lines().filter(|line| line.starts_with("* I ")).map(str::to_owned))
            }
            Kind::Prompt => lines.push(format!("* I asked: {}", opening(&entry.text, tokens.min(200)))),
            Kind::Attachment => lines.push(format!("* I showed: {}", opening(&entry.label, 80))),
            Kind::Result => lines.push(format!("* I gave the result of: {}", opening(&entry.label, 80))),
            Kind::Reply | Kind::Format => {}
        }
    }
    let mut total = lines.first().map_or(0, |first| estimate_tokens(first));
    let fitting = lines.iter().skip(1).rev().take_while(|line| {
        total += estimate_tokens(line);
        total <= tokens
    });
    let latest = lines.len() - fitting.count();
    lines.drain(latest.min(1)..latest);
    lines.join("\n")
}
