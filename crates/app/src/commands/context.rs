//! Commands that decide which messages the model sees.

use std::path::Path;

use kinglet_agent::entries::{tail_start, weight};
use kinglet_agent::{TurnContext, compact, prompt};
use kinglet_automation::Interpreter;
use kinglet_base::wording::count;
use kinglet_base::{Error, Result};
use kinglet_protocol::Event;
use kinglet_session::conversation::{Conversation, Entry, EntryKind, ids, transcript};
use kinglet_session::files::{locate, read_exact};
use kinglet_session::settings::{SettingKey, SettingSource, path_of};
use kinglet_session::words::words;
use kinglet_session::writing::write_named;
use kinglet_session::{Env, Thread, secrets};
use kinglet_workspace::{Authority, is_key_file};

use super::correction::keyword;
use super::requests::reset_parameters;
use super::row::{SlashCommand, Takes};
use super::table::usage;

pub const COMMANDS: &[SlashCommand] = &[
    SlashCommand {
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
        run: |interpreter, arguments| ctx(&mut interpreter.turn, arguments),
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "clear",
        forms: &[(
            "[all]",
            "Forget the conversation, and empty the full screen; `all` also resets the role, parameters and variables",
        )],
        takes: Takes::Keyword(&["all"]),
        works_from_phone: true,
        run: clear,
        ..SlashCommand::DEFAULT
    },
];

fn ctx(turn: &mut TurnContext, arguments: &str) -> Result<String> {
    let entries = turn.thread.conversation.entries();
    match words(arguments)[..] {
        [] => Ok(show_fill(turn)),
        ["clear"] => Ok(forget_all(turn.env, turn.thread)),
        ["clear", number] => {
            let number = number.parse().map_err(|_| usage("ctx"))?;
            let latest = ids(entries.iter().rev().take(number));
            Ok(forget(turn.env, turn.thread, latest))
        }
        ["cut"] => Ok(cut(turn)),
        ["compact"] => {
            let entries = entries.to_vec();
            summarise(turn, &entries)
        }
        ["save", name] => {
            write_named(turn.env, turn.authority, name, &transcript::sections(entries), "ctx save")?;
            Ok(format!("Saved {} to {name}.", count(entries.len(), "message")))
        }
        ["load", name] => load(turn.env, turn.authority, turn.thread, name),
        ["savepoint"] => savepoint(turn, "show"),
        ["savepoint", action] => savepoint(turn, action),
        [tokens] if tokens.starts_with(|first: char| first.is_ascii_digit()) => set_window(turn, tokens),
        _ => Err(usage("ctx")),
    }
}

fn show_fill(turn: &mut TurnContext) -> String {
    let (tokens, window) = prompt::fill(turn);
    let messages = count(turn.thread.conversation.entries().len(), "message");
    let percent = tokens * 100 / window.max(1);
    let threshold = window * 3 / 4;
    turn.env.user.output(format!("ctx {tokens} / {window} tokens ({percent}%), {messages}; compacts from {threshold}"));
    String::new()
}

fn set_window(turn: &mut TurnContext, tokens: &str) -> Result<String> {
    let key = SettingKey::known("context.window");
    turn.env.set(turn.authority, &key, key.setting.kind.read(tokens))?;
    let (_, window) = prompt::fill(turn);
    if turn.env.settings().context.window.is_some_and(|wanted| window < wanted) {
        turn.env.user.warn(format!("the model, its server or the free memory allows only {window} tokens"));
    }
    Ok(show_fill(turn))
}

fn forget(env: &Env, thread: &mut Thread, ids: Vec<u32>) -> String {
    let message = format!("Forgot {}.", count(ids.len(), "message"));
    thread.remove(env, ids);
    message
}

fn forget_all(env: &Env, thread: &mut Thread) -> String {
    let all = ids(thread.conversation.entries());
    thread.seen.clear();
    forget(env, thread, all)
}

/// Forgets the oldest messages until the rest take about half of the context window. A `/format` instruction and
/// messages that the model has not yet answered are always kept.
fn cut(turn: &mut TurnContext) -> String {
    let (_, window) = prompt::fill(turn);
    let conversation = &turn.thread.conversation;
    let entries = conversation.entries();
    let answered = entries.len() - conversation.unanswered().len();
    let first_kept = tail_start(entries, window / 2).min(answered);
    let oldest = ids(entries[..first_kept].iter().filter(|entry| entry.kind != EntryKind::Format));
    forget(turn.env, turn.thread, oldest)
}

fn summarise(turn: &mut TurnContext, entries: &[Entry]) -> Result<String> {
    if entries.iter().all(|entry| entry.kind != EntryKind::Reply) {
        return Ok("There is nothing to compact.".to_owned());
    }
    let (_, window) = prompt::fill(turn);
    compact::replace(turn, entries, window)
}

fn load(env: &Env, authority: Authority, thread: &mut Thread, name: &str) -> Result<String> {
    // 1bcoder, a tool that Kinglet replaces, saves conversations in its own folder, so that is searched too.
    let stored = format!(".1bcoder/ctx/{name}");
    let is_stored = !locate(env, name).exists() && locate(env, &stored).exists();
    let text = read_exact(env, authority, if is_stored { &stored } else { name })?;
    let entries = transcript::from_sections(text.view());
    let message = format!("Loaded {} (about {} tokens).", count(entries.len(), "message"), weight(&entries));
    for entry in entries {
        let heading = entry.text.split([':', ',']).next().unwrap_or_default();
        let is_secret = secrets::are_in(&entry.text) || is_key_file(Path::new(heading));
        let key_files = if is_secret { vec![name.to_owned()] } else { Vec::new() };
        thread.add(env, Entry { key_files, ..entry });
    }
    Ok(message)
}

fn savepoint(turn: &mut TurnContext, typed: &str) -> Result<String> {
    let user = &turn.env.user;
    let conversation = &mut turn.thread.conversation;
    let action = keyword(user, turn.authority, "/ctx savepoint ", typed, &["set", "rollback", "compact", "show"])?;
    if action == "set" {
        conversation.set_savepoint(user);
        return Ok(format!("Savepoint set after {}.", count(conversation.entries().len(), "message")));
    }
    let Some(since) = conversation.since_savepoint().map(<[Entry]>::to_vec) else {
        return Err(Error::not_achieved("there is no savepoint; `/ctx savepoint set` makes one"));
    };
    match action {
        "rollback" => Ok(forget(turn.env, turn.thread, ids(&since))),
        "compact" => summarise(turn, &since),
        _ => {
            let messages = count(since.len(), "message");
            user.output(format!("{messages} since the savepoint, about {} tokens", weight(&since)));
            Ok(String::new())
        }
    }
}

fn clear(interpreter: &mut Interpreter, arguments: &str) -> Result<String> {
    let is_outermost = interpreter.is_outermost();
    let turn = &mut interpreter.turn;
    match arguments {
        "" => {}
        "all" => reset_typed_state(turn.env, turn.authority, &mut turn.thread.conversation)?,
        _ => return Err(usage("clear")),
    }
    if is_outermost {
        turn.env.user.show(Event::Cleared);
    }
    Ok(forget_all(turn.env, turn.thread))
}

/// Resets the parameters, the variables and the role.
fn reset_typed_state(env: &mut Env, authority: Authority, conversation: &mut Conversation) -> Result<()> {
    authority.refuse_remote("settings change")?;
    reset_parameters(env)?;
    env.edit_layers(|layers| layers.unset(SettingSource::Typed, &path_of("vars")))?;
    if conversation.role().is_some() {
        conversation.set_role(&env.user, None);
    }
    Ok(())
}
