//! Commands that decide what the model sees.

use kinglet_model::estimate_tokens;
use kinglet_model::routing::Purpose;

use super::words::{first_word, words};
use super::writing::write_named;
use super::{Command, Outcome, Takes, keyword, usage};
use crate::Event;
use crate::automation::agents::Definition;
use crate::automation::library::AGENTS;
use crate::chat::attach::{locate, read_exact};
use crate::chat::compact::{self, tail_start, weight};
use crate::chat::{Chat, Instructions, secrets};
use crate::conversation::{Entry, Kind, ids, transcript};
use crate::settings::layers::{Source, path_of};
use crate::settings::table::Key;
use crate::stop::Stop;
use crate::wording::count;

pub const COMMANDS: &[Command] = &[
    Command {
        name: "ctx",
        aliases: &["context", "compact compact"],
        forms: &[
            ("", "Show how full the window is"),
            ("TOKENS", "Set the window"),
            ("clear [N]", "Forget everything, or the last N messages"),
            ("cut", "Forget the oldest messages, down to half of the window"),
            ("compact", "Put a summary in place of the conversation; also `/compact`"),
            ("save|load FILE", "Write the conversation as text, or add one from such a file"),
            ("savepoint set|rollback|compact|show", "Mark a place; forget, summarise or count what came after it"),
        ],
        takes: Takes::Keyword(&["clear", "cut", "compact", "save", "load", "savepoint"]),
        run: ctx,
    },
    Command {
        name: "clear",
        aliases: &[],
        forms: &[(
            "[all]",
            "Forget the conversation, and empty the full screen; `all` also resets the role, parameters and variables",
        )],
        takes: Takes::Keyword(&["all"]),
        run: clear,
    },
    Command {
        name: "role",
        aliases: &[],
        forms: &[("TEXT|show|clear", "Give the model a persona in place of Kinglet's")],
        takes: Takes::Text(&["show", "clear"]),
        run: role,
    },
    Command {
        name: "format",
        aliases: &[],
        forms: &[("TEXT|clear", "Ask for replies in a format, starting with the last one again")],
        takes: Takes::Text(&["clear"]),
        run: format,
    },
    Command {
        name: "agents",
        aliases: &[],
        forms: &[("", "Read the instruction files again, and list them and the named agents")],
        takes: Takes::Nothing,
        run: agents,
    },
];

fn ctx(chat: &mut Chat, arguments: &str) -> Outcome {
    let entries = chat.conversation.entries();
    match words(arguments)[..] {
        [] => Ok(show(chat)),
        ["clear"] => Ok(forget(chat, ids(entries))),
        ["clear", number] => {
            let number: usize = number.parse().map_err(|_| usage("ctx"))?;
            Ok(forget(chat, ids(entries.iter().rev().take(number))))
        }
        ["cut"] => {
            let window = chat.fill().1;
            let entries = chat.conversation.entries();
            let start = tail_start(entries, window / 2).min(entries.len() - chat.conversation.unanswered().len());
            Ok(forget(chat, ids(entries[..start].iter().filter(|entry| entry.kind != Kind::Format))))
        }
        ["compact"] => summarise(chat, entries.to_vec()),
        ["save", name] => {
            write_named(&chat.session, name, &transcript::sections(entries), "ctx save")?;
            Ok(format!("Saved {} to {name}.", count(entries.len(), "message")))
        }
        ["load", name] => load(chat, name),
        ["savepoint"] => savepoint(chat, "show"),
        ["savepoint", action] => savepoint(chat, action),
        [tokens] if tokens.starts_with(|c: char| c.is_ascii_digit()) => {
            let key = Key::known("context.window");
            chat.session.set(&key, key.setting.kind.read(tokens))?;
            let window = chat.fill().1;
            if Some(window) < chat.session.settings.context.window {
                chat.session.user.warn(format!("the model, its server or the free memory allows only {window} tokens"));
            }
            Ok(show(chat))
        }
        _ => Err(usage("ctx")),
    }
}

fn show(chat: &mut Chat) -> String {
    let ((tokens, window), messages) = (chat.fill(), count(chat.conversation.entries().len(), "message"));
    let percent = tokens * 100 / window.max(1);
    chat.session
        .user
        .output(format!("ctx {tokens} / {window} tokens ({percent}%), {messages}; compacts from {}", window * 3 / 4));
    String::new()
}

fn forget(chat: &mut Chat, ids: Vec<u32>) -> String {
    let message = format!("Forgot {}.", count(ids.len(), "message"));
    chat.remove(ids);
    message
}

fn summarise(chat: &mut Chat, entries: Vec<Entry>) -> Outcome {
    if entries.iter().all(|entry| entry.kind != Kind::Reply) {
        return Ok("There is nothing to compact.".to_owned());
    }
    let window = chat.fill().1;
    compact::replace(chat, &entries, window, true)
}

/// 1bcoder keeps these in a folder of its own.
fn load(chat: &mut Chat, name: &str) -> Outcome {
    let stored = format!(".1bcoder/ctx/{name}");
    let is_stored = !locate(&chat.session, name).exists() && locate(&chat.session, &stored).exists();
    let entries = transcript::from_sections(read_exact(&chat.session, if is_stored { &stored } else { name })?.view());
    let message = format!("Loaded {} (about {} tokens).", count(entries.len(), "message"), weight(&entries));
    for entry in entries {
        let source = entry.text.split([':', ',']).next().unwrap_or_default();
        let is_secret = secrets::are_in(&entry.text) || secrets::is_key_file(source.as_ref());
        chat.add(Entry { key_files: Vec::from_iter(is_secret.then(|| name.to_owned())), ..entry });
    }
    Ok(message)
}

fn savepoint(chat: &mut Chat, action: &str) -> Outcome {
    let action = keyword(&chat.session, "/ctx savepoint ", action, &["set", "rollback", "compact", "show"])?;
    if action == "set" {
        chat.conversation.set_savepoint(&chat.session.user);
        return Ok(format!("Savepoint set after {}.", count(chat.conversation.entries().len(), "message")));
    }
    let none = || Stop::not_achieved("there is no savepoint; `/ctx savepoint set` makes one");
    let since = chat.conversation.since_savepoint().ok_or_else(none)?.to_vec();
    match action {
        "rollback" => Ok(forget(chat, ids(&since))),
        "compact" => summarise(chat, since),
        _ => {
            chat.session.user.output(format!(
                "{} since the savepoint, about {} tokens",
                count(since.len(), "message"),
                weight(&since)
            ));
            Ok(String::new())
        }
    }
}

fn clear(chat: &mut Chat, arguments: &str) -> Outcome {
    match arguments {
        "" => {}
        "all" => {
            chat.session.refuse_remote("settings change")?;
            super::model::clear_params(&mut chat.session)?;
            chat.session.layers.unset(Source::Typed, &path_of("vars"));
            chat.session.settle()?;
            if chat.conversation.role().is_some() {
                chat.conversation.set_role(&chat.session.user, None);
            }
        }
        _ => return Err(usage("clear")),
    }
    if chat.automation.running.is_empty() {
        chat.session.user.show(Event::Cleared);
    }
    Ok(forget(chat, ids(chat.conversation.entries())))
}

fn role(chat: &mut Chat, text: &str) -> Outcome {
    let Chat { session, conversation, .. } = chat;
    match text.to_lowercase().as_str() {
        "" | "show" => {
            session.user.output(conversation.role().unwrap_or("no role is set"));
            return Ok(String::new());
        }
        "clear" => conversation.set_role(&session.user, None),
        _ => conversation.set_role(&session.user, Some(text)),
    }
    Ok(if conversation.role().is_some() { "Role set." } else { "Role cleared." }.to_owned())
}

fn format(chat: &mut Chat, text: &str) -> Outcome {
    if text.is_empty() {
        return Err(usage("format"));
    }
    chat.remove(ids(chat.conversation.entries().iter().filter(|entry| entry.kind == Kind::Format)));
    if first_word(&text.to_lowercase()) == ("clear", "") {
        return Ok("Format cleared.".to_owned());
    }
    let (is_empty, is_answered) = (chat.conversation.entries().is_empty(), chat.conversation.unanswered().is_empty());
    chat.add(Entry::new(Kind::Format, format!(include_str!("../../prompts/format.txt"), format = text).trim_end()));
    if is_empty {
        return Ok("Format set, from the next reply on.".to_owned());
    } else if is_answered {
        chat.add(Entry::new(Kind::Prompt, "Give your last answer again in that format."));
    }
    chat.reply(Purpose::Fast)
}

fn agents(chat: &mut Chat, _: &str) -> Outcome {
    chat.instructions = Instructions::read(&chat.session);
    let (session, files) = (&chat.session, &chat.instructions.files);
    match files.is_empty() {
        true => session
            .user
            .note("There are no instruction files. AGENTS.md, in the project or beside your settings, would be one."),
        false => {
            let rows = files.iter().map(|(name, text)| [name.clone(), estimate_tokens(text).to_string()]);
            session.user.table(["INSTRUCTIONS", "TOKENS"], rows);
        }
    }
    let rows = AGENTS.list(session).into_iter().map(|(name, file)| {
        let agent = file.text(session).and_then(|text| Definition::default().amended(&file, &text));
        [name, agent.map_or_else(|stop| stop.message, |agent| agent.description)]
    });
    session.user.table(["AGENT", "WHAT IT DOES"], rows);
    Ok(String::new())
}
