//! Commands about Kinglet itself: its state, its version, the clipboard, and leaving.

use std::env::consts::{ARCH, OS};

use kinglet_agent::{TurnContext, prompt, status};
use kinglet_base::wording::{count, size};
use kinglet_base::{Error, Result};
use kinglet_model::reading::code_blocks;
use kinglet_protocol::{Event, StatusSnapshot};
use kinglet_session::{Env, Models, Thread, User};
use kinglet_workspace::platform::free_memory;

use super::requests;
use super::row::{SlashCommand, Takes};
use super::table::usage;

const VERSION: &str = concat!("kinglet ", env!("CARGO_PKG_VERSION"));

pub const COMMANDS: &[SlashCommand] = &[
    SlashCommand {
        name: "copy",
        aliases: &["cp"],
        forms: &[("[code]", "Put the last reply, or its last block of code, on the clipboard")],
        takes: Takes::Keyword(&["code"]),
        needs_terminal: true,
        run: |interpreter, arguments| copy(interpreter.user(), interpreter.turn.thread, arguments),
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "bug",
        forms: &[("", "Show the facts to put in a report of a fault")],
        run: |interpreter, _| {
            Ok(bug_report(interpreter.user(), interpreter.turn.models, status::of(&interpreter.turn)))
        },
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "status",
        forms: &[("", "Show the project, model, context, tokens and budgets")],
        works_from_phone: true,
        run: |interpreter, _| {
            show_status(&mut interpreter.turn);
            Ok(String::new())
        },
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "version",
        forms: &[("", "Show Kinglet's version")],
        works_from_phone: true,
        run: |interpreter, _| {
            interpreter.user().output(VERSION);
            Ok(String::new())
        },
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "exit",
        aliases: &["quit", "q"],
        forms: &[("", "Leave; the conversation is saved")],
        needs_terminal: true,
        run: |interpreter, _| {
            interpreter.state.has_ended = true;
            Ok(String::new())
        },
        ..SlashCommand::DEFAULT
    },
];

fn copy(user: &User, thread: &Thread, arguments: &str) -> Result<String> {
    let reply = thread.last_reply()?;
    let text = match arguments {
        "" => reply,
        "code" => code_blocks(reply)
            .pop()
            .ok_or_else(|| Error::not_achieved("the last reply has no block of code; /copy takes all of it"))?,
        _ => return Err(usage("copy")),
    };
    user.show(Event::Copy(text.to_owned()));
    Ok(String::new())
}

/// Shows the facts for a bug report. They include nothing from the project or the conversation, so that the report can
/// be made public.
fn bug_report(user: &User, models: &Models, snapshot: StatusSnapshot) -> String {
    let runner = models.current().and_then(|(_, info)| info).map_or("none", |info| &info.runner);
    user.output(aligned([
        ("version", VERSION.to_owned()),
        ("system", format!("{OS} {ARCH}")),
        ("free memory", size(free_memory())),
        ("model", snapshot.model),
        ("run by", runner.to_owned()),
        ("mode", snapshot.badges.join(", ")),
    ]));
    "Send these to the issue tracker where you got Kinglet, with what you typed, what you expected and what happened. \
     /export writes out the conversation; read it first, since it holds your code. Nothing has been sent."
        .to_owned()
}

fn show_status(turn: &mut TurnContext) {
    let (tokens, window) = prompt::fill(turn);
    let env = &*turn.env;
    let conversation = &turn.thread.conversation;
    let (model, host) = model_and_host(env, turn.models);
    let profile = env.shown("devmode.profile");
    env.user.output(aligned([
        ("workspace", env.workspace.root().display().to_string()),
        ("model", model),
        ("host", host),
        ("mode", env.shown("mode")),
        ("dev profile", if profile.is_empty() { "by the model's size".to_owned() } else { profile }),
        ("context", format!("{tokens} / {window} tokens, {}", count(conversation.entries().len(), "message"))),
        ("conversation", conversation.id().to_owned()),
    ]));
    requests::show_tokens(env, turn.models);
}

fn model_and_host(env: &Env, models: &Models) -> (String, String) {
    match models.current() {
        Some((route, Some(info))) => (status::describe_model(info), format!("{} ({})", route.host, info.runner)),
        Some((route, None)) => (route.model.clone(), route.host.to_string()),
        None => {
            let host = env.settings().host.as_ref().map_or("none yet".to_owned(), ToString::to_string);
            ("none yet".to_owned(), host)
        }
    }
}

fn aligned(facts: impl IntoIterator<Item = (&'static str, String)>) -> String {
    facts.into_iter().map(|(name, fact)| format!("{name:14}{fact}\n")).collect()
}
