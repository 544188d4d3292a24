//! Commands for the model's standing instructions: its role, the format of its replies, and the instruction files.

use kinglet_automation::agents::AgentDefinition;
use kinglet_automation::{CommandLookup, Interpreter, messages};
use kinglet_base::{Result, estimate_tokens};
use kinglet_model::routing::Purpose;
use kinglet_session::conversation::{Conversation, Entry, EntryKind, ids};
use kinglet_session::library::AGENTS;
use kinglet_session::words::first_word;
use kinglet_session::{Env, Instructions, User};

use super::row::{SlashCommand, Takes};
use super::table::usage;

pub const COMMANDS: &[SlashCommand] = &[
    SlashCommand {
        name: "role",
        forms: &[("TEXT|show|clear", "Give the model a persona in place of Kinglet's")],
        takes: Takes::Text(&["show", "clear"]),
        run: |interpreter, text| Ok(role(&interpreter.turn.env.user, &mut interpreter.turn.thread.conversation, text)),
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "format",
        forms: &[("TEXT|clear", "Ask for replies in a format, starting with the last one again")],
        takes: Takes::Text(&["clear"]),
        run: set_format,
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "agents",
        forms: &[("", "Read the instruction files again, and list them and the named agents")],
        run: |interpreter, _| {
            let turn = &mut interpreter.turn;
            turn.thread.instructions = Instructions::read(turn.env);
            list_instructions(&turn.env.user, &turn.thread.instructions);
            list_agents(turn.env, interpreter.commands);
            Ok(String::new())
        },
        ..SlashCommand::DEFAULT
    },
];

fn role(user: &User, conversation: &mut Conversation, text: &str) -> String {
    match text.to_lowercase().as_str() {
        "" | "show" => {
            user.output(conversation.role().unwrap_or("no role is set"));
            return String::new();
        }
        "clear" => conversation.set_role(user, None),
        _ => conversation.set_role(user, Some(text)),
    }
    if conversation.role().is_some() { "Role set.".to_owned() } else { "Role cleared.".to_owned() }
}

fn set_format(interpreter: &mut Interpreter, text: &str) -> Result<String> {
    if text.is_empty() {
        return Err(usage("format"));
    }
    let turn = &mut interpreter.turn;
    let earlier = ids(turn.thread.conversation.entries().iter().filter(|entry| entry.kind == EntryKind::Format));
    turn.remove(earlier);
    if first_word(&text.to_lowercase()) == ("clear", "") {
        return Ok("Format cleared.".to_owned());
    }
    let is_empty = turn.thread.conversation.entries().is_empty();
    let is_answered = turn.thread.conversation.unanswered().is_empty();
    let instruction = format!(include_str!("../../prompts/format.txt"), format = text);
    turn.add(Entry::new(EntryKind::Format, instruction.trim_end()));
    if is_empty {
        return Ok("Format set, from the next reply on.".to_owned());
    }
    if is_answered {
        turn.add(Entry::new(EntryKind::Prompt, "Give your last answer again in that format."));
    }
    messages::reply(interpreter, Purpose::Fast)
}

fn list_instructions(user: &User, instructions: &Instructions) {
    if instructions.files.is_empty() {
        user.note("There are no instruction files. AGENTS.md, in the project or beside your settings, would be one.");
    } else {
        let rows = instructions.files.iter().map(|file| [file.name.clone(), estimate_tokens(&file.text).to_string()]);
        user.table(["INSTRUCTIONS", "TOKENS"], rows);
    }
}

fn list_agents(env: &Env, commands: &dyn CommandLookup) {
    let rows = AGENTS.list(env).into_iter().map(|(name, file)| {
        let agent = file.text(env).and_then(|text| AgentDefinition::default().amended(commands, &file, &text));
        [name, agent.map_or_else(|error| error.message, |agent| agent.description)]
    });
    env.user.table(["AGENT", "WHAT IT DOES"], rows);
}
