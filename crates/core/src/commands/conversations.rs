//! Commands about whole conversations, this one and earlier ones.

use kinglet_model::routing::Purpose;

use super::words::words;
use super::writing::write_named;
use super::{Command, Outcome, Takes, usage};
use crate::chat::Chat;
use crate::conversation::log::{self, Record, Saved};
use crate::conversation::{Conversation, Entry, Kind, ids, transcript};
use crate::stop::Stop;
use crate::wording::{self, count, opening, time};
use crate::{Answer, Event};

const MOST_LISTED: usize = 30;

pub const COMMANDS: &[Command] = &[
    Command {
        name: "retry",
        aliases: &["r"],
        forms: &[("", "Send the last message again, in place of its reply")],
        takes: Takes::Nothing,
        run: retry,
    },
    Command {
        name: "new",
        aliases: &["n"],
        forms: &[("", "Start another conversation")],
        takes: Takes::Nothing,
        run: |chat, _| Ok(start_anew(chat)),
    },
    Command {
        name: "resume",
        aliases: &[],
        forms: &[(
            "[NUMBER|ID]",
            "Go on with an earlier conversation of this project; bare, with an unfinished plan first",
        )],
        takes: Takes::Text(&[]),
        run: resume,
    },
    Command {
        name: "history",
        aliases: &[],
        forms: &[(
            "[NUMBER|ID]",
            "List this project's conversations, or show one with all that it ever held and changed",
        )],
        takes: Takes::Text(&[]),
        run: history,
    },
    Command {
        name: "export",
        aliases: &[],
        forms: &[("[FILE]", "Write this conversation as Markdown")],
        takes: Takes::Paths,
        run: export,
    },
];

fn retry(chat: &mut Chat, _: &str) -> Outcome {
    let entries = chat.conversation.entries();
    let Some(last) = entries.iter().rposition(|entry| entry.kind == Kind::Prompt) else {
        let compacted = in_full(chat).into_iter().rfind(|entry| entry.kind == Kind::Prompt);
        return chat.ask(compacted.ok_or_else(|| Stop::not_achieved("there is no message to send again"))?, Vec::new());
    };
    let (prompt, mut later) = (entries[last].clone(), entries[last + 1..].to_vec());
    let purpose = Purpose::of(&prompt.text);
    later.retain(|entry| matches!(entry.kind, Kind::Reply | Kind::Result));
    chat.remove(ids(&later));
    let result = chat.reply(purpose);
    // An old answer is better than none.
    if chat.conversation.unanswered().contains(&prompt) {
        later.into_iter().for_each(|reply| chat.add(reply));
    }
    result
}

pub fn start_anew(chat: &mut Chat) -> String {
    let old = std::mem::replace(&mut chat.conversation, Conversation::new(chat.session.workspace));
    chat.instructions = crate::chat::Instructions::read(&chat.session);
    if old.role().is_some() {
        chat.conversation.set_role(&chat.session.user, old.role());
    }
    match old.entries() {
        [] => "Started a new conversation.".to_owned(),
        _ => format!("Started a new conversation; `/resume {}` returns to the last.", old.log.id),
    }
}

fn saved(chat: &Chat) -> Result<Vec<Saved>, Stop> {
    Some(log::saved(chat.session.workspace))
        .filter(|saved| !saved.is_empty())
        .ok_or_else(|| Stop::not_achieved("this project has no saved conversations"))
}

/// By its number in `/history`, its id, or the start of that.
fn named<'s>(saved: &'s [Saved], name: &str) -> Result<&'s Saved, Stop> {
    let numbered = name.parse::<usize>().ok().and_then(|number| saved.get(number.checked_sub(1)?));
    let found = numbered.or_else(|| saved.iter().find(|it| name.len() >= 8 && it.id.starts_with(name)));
    found.ok_or_else(|| Stop::bad_usage(format!("there is no conversation {}; /history lists them", opening(name, 40))))
}

fn list(chat: &Chat, saved: &[Saved]) {
    let rows = (1..).zip(saved).take(MOST_LISTED).map(|(number, it): (usize, _)| {
        let mark = if it.id == chat.conversation.log.id { "*" } else { "" };
        [format!("{number}{mark}"), it.id.clone(), time(it.changed), it.title(), wording::list(it.changed_files())]
    });
    chat.session.user.table(["#", "ID", "LAST USED", "FIRST MESSAGE", "CHANGED"], rows);
}

fn history(chat: &mut Chat, name: &str) -> Outcome {
    let saved = saved(chat)?;
    if name.is_empty() {
        list(chat, &saved);
        return Ok(if saved.len() > MOST_LISTED {
            format!("The latest {MOST_LISTED} of {}.", saved.len())
        } else {
            String::new()
        });
    }
    named(&saved, name)?.replay(|record| match record {
        Record::Add(entry) | Record::Summarise { summary: entry, .. } => {
            chat.session.user.output(format!("{}\n", transcript::markdown(&[entry])));
        }
        Record::Change(change) => chat.session.user.show(Event::Diff(change.diff)),
        _ => {}
    })?;
    Ok(String::new())
}

fn resume(chat: &mut Chat, name: &str) -> Outcome {
    if let Some(outcome) = name.is_empty().then(|| crate::jobs::plan::resume(chat)).flatten() {
        return outcome;
    }
    let saved = saved(chat)?;
    let id = if name.is_empty() {
        let others = Vec::from_iter(saved.iter().filter(|it| it.id != chat.conversation.log.id).take(MOST_LISTED));
        if others.is_empty() {
            return Err(Stop::not_achieved("this project has no other conversation"));
        }
        let options = others.iter().map(|it| format!("{}  {}", time(it.changed), it.title())).collect();
        match chat.session.user.choose("Which conversation?", options) {
            Ok(index) => &others[index].id,
            Err(Answer::Nobody) => {
                list(chat, &saved);
                return Ok("`/resume NUMBER` goes on with one.".to_owned());
            }
            Err(_) => return Ok(String::new()),
        }
    } else {
        &named(&saved, name)?.id
    };
    if *id != chat.conversation.log.id {
        chat.conversation = Conversation::resume(chat.session.workspace, id, &chat.session.user)?;
    }
    recap(chat);
    Ok(String::new())
}

/// Reminds the user where a resumed conversation stands.
pub fn recap(chat: &Chat) {
    let (user, entries) = (&chat.session.user, chat.conversation.entries());
    if !entries.is_empty() {
        user.note(format!("Resumed {}, with {}:", chat.conversation.log.id, count(entries.len(), "message")));
        let last = entries[entries.len().saturating_sub(2)..].iter().map(|entry| opening(&entry.text, 200));
        user.show(Event::Excerpt(Vec::from_iter(last).join("\n")));
    }
}

/// With what was compacted, and without what was forgotten.
fn in_full(chat: &Chat) -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    let replayed = chat.conversation.log.replay(|record| match record {
        Record::Add(entry) => entries.push(entry),
        Record::Remove { ids } => entries.retain(|entry| !ids.contains(&entry.id)),
        // They are forgotten when their summary is.
        Record::Summarise { ids, summary } => {
            entries.iter_mut().filter(|entry| ids.contains(&entry.id)).for_each(|entry| entry.id = summary.id);
        }
        _ => {}
    });
    let held = chat.conversation.entries();
    if replayed.is_some() && held.iter().any(|entry| entry.kind == Kind::Summary) { entries } else { held.to_vec() }
}

pub fn export(chat: &mut Chat, arguments: &str) -> Outcome {
    let own_name = format!("kinglet-{}.md", chat.conversation.log.id);
    let name = match words(arguments)[..] {
        [] => &own_name,
        [name] => name,
        _ => return Err(usage("export")),
    };
    let entries = in_full(chat);
    if entries.is_empty() {
        return Err(Stop::not_achieved("the conversation is empty, so nothing was written"));
    }
    write_named(&chat.session, name, &transcript::markdown(&entries), "export")?;
    Ok(format!("Wrote {} to {name}.", count(entries.len(), "message")))
}
