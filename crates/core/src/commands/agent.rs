//! Commands about who steers, and what the model may do.

use super::words::{first_word, words};
use super::{Command, Outcome, Takes, usage};
use crate::chat::Chat;
use crate::conversation::Entry;
use crate::jobs::{develop, plan};
use crate::settings::table::Key;
use crate::tools;

pub const COMMANDS: &[Command] = &[
    Command {
        name: "mode",
        aliases: &[],
        forms: &[("[auto|chat|guided|agent]", "Show or choose who steers")],
        takes: Takes::Keyword(&["auto", "chat", "guided", "agent"]),
        run: |chat, mode| {
            if !mode.is_empty() {
                chat.session.set(&Key::known("mode"), mode)?;
            }
            Ok(format!("The mode is {}.", chat.session.shown("mode")))
        },
    },
    Command {
        name: "permissions",
        aliases: &[],
        forms: &[
            ("", "Show what the model may do unasked"),
            ("shell ask|smart|allow", "Ask before each command, before those that do more than read or test, or never"),
            ("files ask|auto|allow", "Ask before each edit, show it and apply it, or only apply it"),
        ],
        takes: Takes::Keyword(&["shell", "files"]),
        run: permissions,
    },
    Command {
        name: "plan",
        aliases: &[],
        forms: &[
            ("", "Turn planning on or off, in which the model reads and changes nothing"),
            ("GOAL", "Break a goal into tasks, save them as plan.txt, and do them one at a time"),
        ],
        takes: Takes::Text(&[]),
        run: plan,
    },
    Command {
        name: "develop",
        aliases: &[],
        forms: &[("[--fast] IDEA", "Design a program phase by phase; with `--fast`, the roles decide without you")],
        takes: Takes::Text(&["--fast"]),
        run: |chat, arguments| match first_word(arguments) {
            ("--fast" | "-f", idea) => develop::start(chat, idea, true),
            _ if let Some(idea) = arguments.strip_suffix(" --fast") => develop::start(chat, idea, true),
            _ => develop::start(chat, arguments, false),
        },
    },
    Command {
        name: "dev",
        aliases: &[],
        forms: &[
            ("", "Go on with the design"),
            ("status", "Show how far the design and the build have got"),
            ("build", "Write the files that the design calls for, then test and repair them"),
            ("revisit PHASE", "Change a decision, and carry that into the code"),
            ("resolve", "Find decisions that contradict each other, and settle them"),
        ],
        takes: Takes::Keyword(&["status", "build", "revisit", "resolve"]),
        run: |chat, arguments| match first_word(arguments) {
            ("", _) => develop::start(chat, "", false),
            ("status", "") => develop::status(chat),
            ("build", "") => develop::build(chat),
            ("revisit", phase) => develop::revisit(chat, phase),
            ("resolve", "") => develop::resolve(chat),
            _ => Err(usage("dev")),
        },
    },
    Command {
        name: "todo",
        aliases: &["t"],
        forms: &[("[clear]", "Show the model's task list, or empty it")],
        takes: Takes::Keyword(&["clear"]),
        run: |chat, action| {
            if action == "clear" {
                chat.conversation.set_todos(&chat.session.user, Vec::new());
            }
            chat.session.user.output(tools::todo_list(chat.conversation.todos()));
            Ok(String::new())
        },
    },
    Command {
        name: "tools",
        aliases: &[],
        forms: &[("", "List the model's tools")],
        takes: Takes::Nothing,
        run: |chat, _| {
            let rows = tools::listed().map(|tool| [tool.signature(), tool.description.to_owned()]);
            chat.mcp.list_tools(&chat.session);
            let borrowed = chat.mcp.tools.iter().map(|tool| [tool.signature(), tool.gist()]);
            chat.session.user.table(["TOOL", "PURPOSE"], rows.chain(borrowed));
            Ok(String::new())
        },
    },
];

fn permissions(chat: &mut Chat, arguments: &str) -> Outcome {
    let session = &mut chat.session;
    match words(arguments)[..] {
        [] | [_] => {}
        [what @ ("shell" | "files"), mode] => {
            let key = Key::known(&format!("{what}.confirmation"));
            session.set(&key, key.setting.kind.read(mode))?;
            session.approves &= what != "files";
            session.settle()?;
        }
        _ => return Err(usage("permissions")),
    }
    let [shell, files] = ["shell.confirmation", "files.confirmation"].map(|name| session.shown(name));
    let approved = if session.approves { " (approved by --yes)" } else { "" };
    session.user.output(format!(
        "shell {shell}, files {files}{approved}{}",
        if session.gate.read_only { ", planning" } else { "" }
    ));
    Ok(String::new())
}

fn plan(chat: &mut Chat, goal: &str) -> Outcome {
    if !goal.is_empty() {
        return plan::make(chat, goal);
    }
    chat.session.refuse_remote("planning is turned on and off")?;
    set_planning(chat, !chat.session.gate.read_only);
    Ok(match chat.session.gate.read_only {
        true => "Planning is on: the model reads, and changes nothing. /plan turns it off.".to_owned(),
        false => "Planning is off.".to_owned(),
    })
}

pub fn set_planning(chat: &mut Chat, is_on: bool) {
    let was_on = std::mem::replace(&mut chat.session.gate.read_only, is_on);
    if was_on && !is_on && !chat.conversation.entries().is_empty() {
        chat.add(Entry::note("(Planning is over: you may change files again.)"));
    }
}
