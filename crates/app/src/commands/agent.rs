//! Commands that choose the mode, set the model's permissions, and start planning or designing a program.

use std::mem;

use kinglet_agent::{Toolbox, tools};
use kinglet_automation::{Interpreter, develop, plan};
use kinglet_base::Result;
use kinglet_session::conversation::{Conversation, Entry};
use kinglet_session::settings::SettingKey;
use kinglet_session::words::{first_word, words};
use kinglet_session::{Env, Thread, User};
use kinglet_workspace::Authority;

use super::row::{SlashCommand, Takes};
use super::table::usage;

pub const COMMANDS: &[SlashCommand] = &[
    SlashCommand {
        name: "mode",
        forms: &[("[auto|chat|guided|agent]", "Show or choose who steers")],
        takes: Takes::Keyword(&["auto", "chat", "guided", "agent"]),
        run: |interpreter, name| mode(interpreter.turn.env, interpreter.turn.authority, name),
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "permissions",
        forms: &[
            ("", "Show what the model may do unasked"),
            ("shell ask|smart|allow", "Ask before each command, before those that do more than read or test, or never"),
            ("files ask|auto|allow", "Ask before each edit, show it and apply it, or only apply it"),
        ],
        takes: Takes::Keyword(&["shell", "files"]),
        run: |interpreter, arguments| permissions(interpreter.turn.env, interpreter.turn.authority, arguments),
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "plan",
        forms: &[
            ("", "Turn planning on or off, in which the model reads and changes nothing"),
            ("GOAL", "Break a goal into tasks, save them as plan.txt, and do them one at a time"),
        ],
        takes: Takes::Text(&[]),
        works_from_phone: true,
        run: |interpreter, goal| match goal {
            "" => toggle_planning(interpreter.turn.env, interpreter.turn.authority, interpreter.turn.thread),
            _ => plan::make(interpreter, goal),
        },
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "develop",
        forms: &[("[--fast] IDEA", "Design a program phase by phase; with `--fast`, the roles decide without you")],
        takes: Takes::Text(&["--fast"]),
        run: start_design,
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "dev",
        forms: &[
            ("", "Go on with the design"),
            ("status", "Show how far the design and the build have got"),
            ("build", "Write the files that the design calls for, then test and repair them"),
            ("revisit PHASE", "Change a decision, and carry that into the code"),
            ("resolve", "Find decisions that contradict each other, and settle them"),
        ],
        takes: Takes::Keyword(&["status", "build", "revisit", "resolve"]),
        run: continue_design,
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "todo",
        aliases: &["t"],
        forms: &[("[clear]", "Show the model's task list, or empty it")],
        takes: Takes::Keyword(&["clear"]),
        works_from_phone: true,
        run: |interpreter, action| todo(&interpreter.turn.env.user, &mut interpreter.turn.thread.conversation, action),
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "tools",
        forms: &[("", "List the model's tools")],
        works_from_phone: true,
        run: |interpreter, _| list_tools(interpreter.turn.env, interpreter.turn.authority, interpreter.turn.tools),
        ..SlashCommand::DEFAULT
    },
];

fn mode(env: &mut Env, authority: Authority, name: &str) -> Result<String> {
    if !name.is_empty() {
        env.set(authority, &SettingKey::known("mode"), name)?;
    }
    Ok(format!("The mode is {}.", env.shown("mode")))
}

fn permissions(env: &mut Env, authority: Authority, arguments: &str) -> Result<String> {
    match words(arguments)[..] {
        [] | [_] => {}
        [subject @ ("shell" | "files"), level] => {
            let key = SettingKey::known(&format!("{subject}.confirmation"));
            env.set(authority, &key, key.setting.kind.read(level))?;
            // Cancels `--yes`, which would otherwise keep approving edits whatever level was just chosen.
            if subject == "files" {
                env.approves = false;
            }
        }
        _ => return Err(usage("permissions")),
    }
    let shell = env.shown("shell.confirmation");
    let files = env.shown("files.confirmation");
    let approved = if env.approves { " (approved by --yes)" } else { "" };
    let planning = if env.is_read_only(authority) { ", planning" } else { "" };
    env.user.output(format!("shell {shell}, files {files}{approved}{planning}"));
    Ok(String::new())
}

fn toggle_planning(env: &mut Env, authority: Authority, thread: &mut Thread) -> Result<String> {
    authority.refuse_remote("planning is turned on and off")?;
    let is_on = !env.is_planning;
    set_planning(env, thread, is_on);
    if is_on {
        Ok("Planning is on: the model reads, and changes nothing. /plan turns it off.".to_owned())
    } else {
        Ok("Planning is off.".to_owned())
    }
}

/// Turns planning on or off. A model that has been planning is told when it may change files again.
pub fn set_planning(env: &mut Env, thread: &mut Thread, is_on: bool) {
    let was_on = mem::replace(&mut env.is_planning, is_on);
    if was_on && !is_on && !thread.conversation.entries().is_empty() {
        thread.add(env, Entry::note("(Planning is over: you may change files again.)"));
    }
}

fn start_design(interpreter: &mut Interpreter, arguments: &str) -> Result<String> {
    let hurried_idea = match first_word(arguments) {
        ("--fast" | "-f", idea) => Some(idea),
        _ => arguments.strip_suffix(" --fast"),
    };
    develop::start(interpreter, hurried_idea.unwrap_or(arguments), hurried_idea.is_some())
}

fn continue_design(interpreter: &mut Interpreter, arguments: &str) -> Result<String> {
    match first_word(arguments) {
        ("", _) => develop::start(interpreter, "", false),
        ("status", "") => develop::status(interpreter.turn.env, interpreter.turn.authority),
        ("build", "") => develop::build(interpreter),
        ("revisit", phase) => develop::revisit(interpreter, phase),
        ("resolve", "") => develop::resolve(interpreter),
        _ => Err(usage("dev")),
    }
}

fn todo(user: &User, conversation: &mut Conversation, action: &str) -> Result<String> {
    if action == "clear" {
        conversation.set_todos(user, Vec::new());
    }
    user.output(tools::todo_list(conversation.todos()));
    Ok(String::new())
}

fn list_tools(env: &Env, authority: Authority, toolbox: &mut Toolbox) -> Result<String> {
    toolbox.mcp.list_tools(env, authority);
    let mut rows = tools::rows();
    rows.extend(toolbox.mcp.tools().iter().map(|tool| [tool.signature(), tool.gist()]));
    env.user.table(["TOOL", "PURPOSE"], rows);
    Ok(String::new())
}
