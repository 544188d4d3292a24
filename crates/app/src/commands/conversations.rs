//! Commands about whole conversations, this one and earlier ones.

use std::mem;

use kinglet_automation::{Interpreter, messages, plan};
use kinglet_base::wording::{count, excerpt, list, time};
use kinglet_base::{Error, Result};
use kinglet_model::routing::Purpose;
use kinglet_protocol::{Answer, Event};
use kinglet_session::conversation::log::{self, LogRecord, SavedConversation};
use kinglet_session::conversation::{Conversation, Entry, EntryKind, ids, transcript};
use kinglet_session::words::words;
use kinglet_session::writing::write_named;
use kinglet_session::{Env, Instructions, Thread, User};
use kinglet_workspace::Authority;

use super::row::{SlashCommand, Takes};
use super::table::usage;

const MAX_LISTED: usize = 30;
/// A prefix of an id must have at least this many bytes to select a conversation.
const MIN_ID_PREFIX_BYTES: usize = 8;
/// A message quotes at most this many bytes of an unknown name.
const MAX_QUOTED_BYTES: usize = 40;
/// A resumed conversation is shown with at most this many of its last messages.
const RECAP_MESSAGES: usize = 100;

pub const COMMANDS: &[SlashCommand] = &[
    SlashCommand {
        name: "retry",
        aliases: &["r"],
        forms: &[("", "Send the last message again, in place of its reply")],
        works_from_phone: true,
        run: |interpreter, _| retry(interpreter),
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "new",
        aliases: &["n"],
        forms: &[("", "Start another conversation")],
        works_from_phone: true,
        run: |interpreter, _| Ok(start_anew(interpreter.turn.env, interpreter.turn.thread)),
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "resume",
        forms: &[(
            "[NUMBER|ID]",
            "Go on with an earlier conversation of this project; bare, with an unfinished plan first",
        )],
        takes: Takes::Text(&[]),
        works_from_phone: true,
        run: |interpreter, name| {
            if name.is_empty()
                && let Some(outcome) = plan::resume(interpreter)
            {
                return outcome;
            }
            resume(interpreter.turn.env, &mut interpreter.turn.thread.conversation, name)
        },
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "fork",
        forms: &[("", "Go on in a copy of this conversation, and keep this one as it is")],
        run: |interpreter, _| fork(interpreter.turn.env, &mut interpreter.turn.thread.conversation),
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "history",
        forms: &[(
            "[NUMBER|ID]",
            "List this project's conversations, or show one with all that it ever held and changed",
        )],
        takes: Takes::Text(&[]),
        works_from_phone: true,
        run: |interpreter, name| history(interpreter.turn.env, interpreter.turn.thread.conversation.id(), name),
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "export",
        forms: &[("[FILE]", "Write this conversation as Markdown")],
        takes: Takes::Paths,
        run: |interpreter, arguments| {
            let turn = &interpreter.turn;
            export(turn.env, turn.authority, &turn.thread.conversation, arguments)
        },
        ..SlashCommand::DEFAULT
    },
];

fn retry(interpreter: &mut Interpreter) -> Result<String> {
    let conversation = &interpreter.turn.thread.conversation;
    let entries = conversation.entries();
    let Some(last) = entries.iter().rposition(|entry| entry.kind == EntryKind::Prompt) else {
        let compacted = in_full(conversation).into_iter().rfind(|entry| entry.kind == EntryKind::Prompt);
        let prompt = compacted.ok_or_else(|| Error::not_achieved("there is no message to send again"))?;
        return messages::ask(interpreter, prompt, Vec::new());
    };
    let prompt = entries[last].clone();
    let mut answer = entries[last + 1..].to_vec();
    answer.retain(|entry| matches!(entry.kind, EntryKind::Reply | EntryKind::Result));
    interpreter.turn.remove(ids(&answer));

    let result = messages::reply(interpreter, Purpose::of(&prompt.text));
    // If the retry produced no reply, restore the old one.
    if interpreter.turn.thread.conversation.unanswered().contains(&prompt) {
        for entry in answer {
            interpreter.turn.add(entry);
        }
    }
    result
}

/// Starts another conversation with the same role, and returns the message that says so.
pub fn start_anew(env: &Env, thread: &mut Thread) -> String {
    let old = mem::replace(&mut thread.conversation, Conversation::new(env.workspace));
    thread.seen.clear();
    thread.instructions = Instructions::read(env);
    if old.role().is_some() {
        thread.conversation.set_role(&env.user, old.role());
    }
    if old.entries().is_empty() {
        "Started a new conversation.".to_owned()
    } else {
        format!("Started a new conversation; `/resume {}` returns to the last.", old.id())
    }
}

fn fork(env: &Env, conversation: &mut Conversation) -> Result<String> {
    let original = conversation.id().to_owned();
    conversation.fork(env.workspace)?;
    Ok(format!("This is now a copy; `/resume {original}` returns to the original. Both have the same files."))
}

fn all_saved(env: &Env) -> Result<Vec<SavedConversation>> {
    let saved = log::saved(env.workspace);
    if saved.is_empty() {
        return Err(Error::not_achieved("this project has no saved conversations"));
    }
    Ok(saved)
}

/// Finds a conversation by its number in `/history`, its id, or a prefix of its id.
fn find<'s>(saved: &'s [SavedConversation], name: &str) -> Result<&'s SavedConversation> {
    let by_number = name.parse::<usize>().ok().and_then(|number| saved.get(number.checked_sub(1)?));
    let by_id = || saved.iter().find(|saved| name.len() >= MIN_ID_PREFIX_BYTES && saved.id.starts_with(name));
    by_number.or_else(by_id).ok_or_else(|| {
        Error::bad_usage(format!("there is no conversation {}; /history lists them", excerpt(name, MAX_QUOTED_BYTES)))
    })
}

fn show_list(user: &User, saved: &[SavedConversation], current_id: &str) {
    let rows = saved.iter().take(MAX_LISTED).enumerate().map(|(index, saved)| {
        let number = format!("{}{}", index + 1, if saved.id == current_id { "*" } else { "" });
        [number, saved.id.clone(), time(saved.changed), saved.title(), list(saved.changed_files())]
    });
    user.table(["#", "ID", "LAST USED", "FIRST MESSAGE", "CHANGED"], rows);
}

fn history(env: &Env, current_id: &str, name: &str) -> Result<String> {
    let saved = all_saved(env)?;
    if name.is_empty() {
        show_list(&env.user, &saved, current_id);
        let is_cut = saved.len() > MAX_LISTED;
        return Ok(if is_cut { format!("The latest {MAX_LISTED} of {}.", saved.len()) } else { String::new() });
    }
    find(&saved, name)?.replay(|record| match record {
        LogRecord::Add(entry) | LogRecord::Summarise { summary: entry, .. } => {
            env.user.output(format!("{}\n", transcript::markdown(&[entry])));
        }
        LogRecord::Change(change) => env.user.show(Event::Diff(change.diff)),
        _ => {}
    })?;
    Ok(String::new())
}

/// Goes on with the conversation called `name`, or with one that the user picks if that is empty.
pub fn resume(env: &Env, conversation: &mut Conversation, name: &str) -> Result<String> {
    let saved = all_saved(env)?;
    let chosen = if name.is_empty() {
        let others: Vec<_> = saved.iter().filter(|other| other.id != conversation.id()).take(MAX_LISTED).collect();
        if others.is_empty() {
            return Err(Error::not_achieved("this project has no other conversation"));
        }
        // Only its id tells a fork from its original.
        let row = |other: &SavedConversation| format!("{}  {}  ({})", time(other.changed), other.title(), other.id);
        let options = others.iter().copied().map(row).collect();
        match env.user.choose("Which conversation?", options) {
            Ok(index) => others[index],
            Err(Answer::Nobody) => {
                show_list(&env.user, &saved, conversation.id());
                return Ok("`/resume NUMBER` goes on with one.".to_owned());
            }
            Err(_) => return Ok(String::new()),
        }
    } else {
        find(&saved, name)?
    };
    if chosen.id != conversation.id() {
        *conversation = Conversation::resume(env.workspace, &chosen.id, &env.user)?;
    }
    recap(&env.user, conversation);
    Ok(String::new())
}

/// Shows what was said in a resumed conversation.
pub fn recap(user: &User, conversation: &Conversation) {
    let entries = in_full(conversation);
    if entries.is_empty() {
        return;
    }
    let mut messages: Vec<_> = entries.iter().filter_map(Entry::as_past_message).collect();
    let left_out = messages.drain(..messages.len().saturating_sub(RECAP_MESSAGES)).count();
    let hint = if left_out > 0 { format!(" /export has the {left_out} before these.") } else { String::new() };
    user.note(format!("Resumed {}, with {}.{hint}", conversation.id(), count(entries.len(), "message")));
    user.show(Event::Transcript(messages));
}

/// Returns the conversation's entries, with summaries replaced by the original messages from the log. Messages that the
/// user had Kinglet forget stay out.
fn in_full(conversation: &Conversation) -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    let replayed = conversation.replay(|record| match record {
        LogRecord::Add(entry) => entries.push(entry),
        LogRecord::Remove { ids } => entries.retain(|entry| !ids.contains(&entry.id)),
        // The summarised entries take the summary's id, so that a later removal of the summary removes them too.
        LogRecord::Summarise { ids, summary } => {
            for entry in entries.iter_mut().filter(|entry| ids.contains(&entry.id)) {
                entry.id = summary.id;
            }
        }
        _ => {}
    });
    let held = conversation.entries();
    let is_compacted = held.iter().any(|entry| entry.kind == EntryKind::Summary);
    if replayed.is_some() && is_compacted { entries } else { held.to_vec() }
}

/// Writes the conversation as Markdown, to the file that `arguments` names or to one named after its id.
pub fn export(env: &Env, authority: Authority, conversation: &Conversation, arguments: &str) -> Result<String> {
    let name = match words(arguments)[..] {
        [] => format!("kinglet-{}.md", conversation.id()),
        [name] => name.to_owned(),
        _ => return Err(usage("export")),
    };
    let entries = in_full(conversation);
    if entries.is_empty() {
        return Err(Error::not_achieved("the conversation is empty, so nothing was written"));
    }
    write_named(env, authority, &name, &transcript::markdown(&entries), "export")?;
    Ok(format!("Wrote {} to {name}.", count(entries.len(), "message")))
}
