//! Help, status and leaving.

use kinglet_model::reading::code_blocks;
use kinglet_workspace::platform::free_memory;

use super::writing::last_reply;
use super::{Command, Outcome, Takes, help, init, model, usage};
use crate::chat::{Chat, described};
use crate::stop::Stop;
use crate::wording::{count, size};
use crate::{Event, Standing};

const VERSION: &str = concat!("kinglet ", env!("CARGO_PKG_VERSION"));

pub const COMMANDS: &[Command] = &[
    Command {
        name: "help",
        aliases: &["h", "?"],
        forms: &[
            ("[COMMAND [ctx]]", "Show the main commands, or explain one; `ctx` also shows that to the model"),
            ("all", "List every command"),
        ],
        takes: Takes::Command,
        run: help::help,
    },
    Command {
        name: "doc",
        aliases: &["docs"],
        forms: &[("[PAGE [raw]]", "List the manual's pages, or read one; `raw` shows its Markdown")],
        takes: Takes::Text(&help::PAGE_NAMES),
        run: help::doc,
    },
    Command {
        name: "init",
        aliases: &[],
        forms: &[("", "Create `.kinglet/`, and offer an `AGENTS.md` drawn from the code")],
        takes: Takes::Nothing,
        run: init::init,
    },
    Command {
        name: "copy",
        aliases: &["cp"],
        forms: &[("[code]", "Put the last reply, or its last block of code, on the clipboard")],
        takes: Takes::Keyword(&["code"]),
        run: copy,
    },
    Command {
        name: "bug",
        aliases: &[],
        forms: &[("", "Show the facts to put in a report of a fault")],
        takes: Takes::Nothing,
        run: bug,
    },
    Command {
        name: "status",
        aliases: &[],
        forms: &[("", "Show the project, model, context, tokens and budgets")],
        takes: Takes::Nothing,
        run: status,
    },
    Command {
        name: "version",
        aliases: &[],
        forms: &[("", "Show Kinglet's version")],
        takes: Takes::Nothing,
        run: |chat, _| {
            chat.session.user.output(VERSION);
            Ok(String::new())
        },
    },
    Command {
        name: "exit",
        aliases: &["quit", "q"],
        forms: &[("", "Leave; the conversation is saved")],
        takes: Takes::Nothing,
        run: |chat, _| {
            chat.has_ended = true;
            Ok(String::new())
        },
    },
];

fn copy(chat: &mut Chat, arguments: &str) -> Outcome {
    let reply = last_reply(chat)?;
    let text = match arguments {
        "" => reply,
        "code" => code_blocks(reply)
            .pop()
            .ok_or_else(|| Stop::not_achieved("the last reply has no block of code; /copy takes all of it"))?,
        _ => return Err(usage("copy")),
    };
    chat.session.user.show(Event::Copy(text.to_owned()));
    Ok(String::new())
}

/// Nothing here is from the project or the conversation, so it can be made public.
fn bug(chat: &mut Chat, _: &str) -> Outcome {
    let runner = chat.providers.current().and_then(|(_, info)| info).map_or("none", |info| &info.runner);
    let Standing { model, badges, .. } = chat.standing();
    let facts = [
        ("version", VERSION.to_owned()),
        ("system", format!("{} {}", std::env::consts::OS, std::env::consts::ARCH)),
        ("free memory", size(free_memory())),
        ("model", model),
        ("run by", runner.to_owned()),
        ("mode", badges.join(", ")),
    ];
    chat.session.user.output(aligned(facts));
    Ok("Send these to the issue tracker where you got Kinglet, with what you typed, what you expected and what happened. \
        /export writes out the conversation; read it first, since it holds your code. Nothing has been sent."
        .to_owned())
}

fn aligned(facts: impl IntoIterator<Item = (&'static str, String)>) -> String {
    facts.into_iter().map(|(name, fact)| format!("{name:14}{fact}\n")).collect()
}

fn status(chat: &mut Chat, _: &str) -> Outcome {
    let (tokens, window) = chat.fill();
    let (model, host) = match chat.providers.current() {
        Some((route, Some(info))) => (described(info), format!("{} ({})", route.host, info.runner)),
        Some((route, None)) => (route.model.clone(), format!("{} (not connected)", route.host)),
        None => (
            "none yet".to_owned(),
            chat.session.settings.host.as_ref().map_or("none yet".to_owned(), |it| it.to_string()),
        ),
    };
    let facts = [
        ("workspace", chat.session.workspace.root().display().to_string()),
        ("model", model),
        ("host", host),
        ("mode", chat.session.shown("mode")),
        (
            "dev profile",
            Some(chat.session.shown("devmode.profile"))
                .filter(|it| !it.is_empty())
                .unwrap_or("by the model's size".to_owned()),
        ),
        ("context", format!("{tokens} / {window} tokens, {}", count(chat.conversation.entries().len(), "message"))),
        ("conversation", chat.conversation.log.id.clone()),
    ];
    chat.session.user.output(aligned(facts));
    Ok(model::tokens(chat))
}
