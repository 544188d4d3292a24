//! Named agents: a model that works through slash commands, in a conversation of its own.
//!
//! Invariant: its commands run with a model's rights, and only those on its list, whatever its aliases say.

pub mod definition;
mod task;
mod turns;

pub use definition::Definition;

use kinglet_workspace::Origin;

use super::Outcome;
use super::library::AGENTS;
use crate::Answer;
use crate::chat::Chat;
use crate::commands::words::first_word;
use crate::conversation::{Conversation, Entry, Kind, key_files};
use crate::settings::table::Key;
use crate::stop::Stop;
use crate::undo::new_turn;
use crate::wording::opening;
use task::Task;

/// Refuses a model's command that is not on its agent's list.
pub fn permit(chat: &Chat, command: &str, arguments: &str) -> Result<(), Stop> {
    let (tools, action) = (&chat.automation.tools, first_word(arguments).0);
    let is_listed = |tool: &String| {
        let (name, only) = first_word(tool);
        name == command
            && definition::GRANTABLE.contains(&name)
            && (only.is_empty() || only.eq_ignore_ascii_case(action))
    };
    match chat.session.manner.origin == Origin::User || tools.iter().any(is_listed) {
        true => Ok(()),
        false => Err(Stop::not_achieved(format!("that is not one of your tools, which are: /{}", tools.join(", /")))),
    }
}

pub fn run(chat: &mut Chat, arguments: &str) -> Outcome {
    let mut task = Task::default();
    let rest = task.options(arguments)?;
    let file = AGENTS.get(&chat.session, first_word(rest).0);
    let name = if file.is_some() { first_word(rest).0.to_lowercase() } else { "agent".to_owned() };
    let rest = task.options(if file.is_some() { first_word(rest).1 } else { rest })?;
    task.read(chat, rest)?;
    let mut agent = Definition::usual(&chat.session, &chat.automation.aliases)?;
    if let Some(file) = &file {
        agent = match (agent.clone().named(&chat.session, file), AGENTS.built_in(&name)) {
            // The stock agents of later 1bcoders use what Kinglet does not have.
            (Err(stop), Some(own)) if file.may_be_stock(&chat.session) => {
                chat.session.user.note(format!("Using the built-in agent, because of {}", stop.message));
                agent.named(&chat.session, &own)?
            }
            (named, _) => named?,
        };
    }
    if task.text.is_empty() && task.plan.is_empty() {
        let needs_none = agent.tools.iter().any(|tool| tool.starts_with("var"));
        task.text = needs_none
            .then(|| agent.description.clone())
            .ok_or_else(|| Stop::bad_usage(format!("say what /{name} is to do")))?;
    }
    chat.providers.connect(&chat.session)?;
    if name == "ask" && chat.providers.current().and_then(|(_, info)| info).is_some_and(|info| info.is_small()) {
        return crate::guided::answer(chat, &task.text);
    }

    let inner = Conversation::passing();
    let outer = std::mem::replace(&mut chat.conversation, inner);
    outer.entries().iter().for_each(|entry| chat.add(entry.clone()));
    let ended = apart(chat, &name, &agent, &task);
    let inner = std::mem::replace(&mut chat.conversation, outer);
    let known = chat.conversation.entries().len() as u32;
    let kept = keep(chat, &task, &inner.entries()[inner.entries().partition_point(|entry| entry.id < known)..]);
    ended.map(|()| kept)
}

/// With the agent's own aliases, variables, parameters and tools, which go when it ends.
fn apart(chat: &mut Chat, name: &str, agent: &Definition, task: &Task) -> Result<(), Stop> {
    let mut bound = agent.variables.clone();
    bound.values_mut().for_each(|value| *value = value.replace("{{task}}", &task.text));
    // `/fill` may be asked for a variable of that name.
    bound.extend((!chat.session.settings.vars.contains_key("task")).then(|| ("task".to_owned(), task.text.clone())));
    let aliases = std::mem::replace(&mut chat.automation.aliases, agent.aliases.clone());
    let tools = std::mem::replace(&mut chat.automation.tools, agent.tools.clone());
    let layers = chat.session.layers.clone();
    let keys = Vec::from_iter(agent.parameters.keys().map(|name| Key::of_parameter(&name.replace("agent_ctx", "ctx"))));
    let step_of_undo = chat.session.workspace.begin_turn(new_turn(), &opening(&task.text, 60));
    let ended = chat.within(&format!("the agent {name}"), bound, |chat| {
        for (key, value) in keys.iter().zip(agent.parameters.values()) {
            chat.session.set(key, key.setting.kind.read(value))?;
        }
        turns::run(chat, agent, task)
    });
    // An agent that another has called leaves that to the outer one, whose turn it shares.
    let is_judged = step_of_undo.is_outermost() && !chat.session.user.cancel.is_cancelled();
    let judged = if is_judged { crate::agent::judge_turn(&chat.session, &task.text) } else { Ok(()) };
    drop(step_of_undo);
    (chat.automation.aliases, chat.automation.tools) = (aliases, tools);
    keys.iter().for_each(|key| chat.session.layers.restore(&layers, &key.path));
    chat.session.settle().and(judged).and(ended)
}

/// Brings as much of the agent's conversation into the user's as they want.
fn keep(chat: &mut Chat, task: &Task, entries: &[Entry]) -> String {
    let Some(answer) = entries.iter().rfind(|entry| entry.kind == Kind::Reply) else { return String::new() };
    chat.session.user.recording.borrow_mut().iter_mut().for_each(|recorded| recorded.clone_from(&answer.text));
    let options = ["summary: its last reply", "all", "none"].map(str::to_owned).into();
    let chosen = match chat.session.manner.is_unattended || chat.session.approves {
        true => Ok(0),
        false => chat.session.user.choose("What of the agent's work stays in the conversation?", options),
    };
    let summary = [Entry::new(Kind::Prompt, &task.text), Entry { key_files: key_files(entries), ..answer.clone() }];
    let (kept, what) = match chosen {
        Ok(0) | Err(Answer::Nobody) => (&summary[..], "its last reply"),
        Ok(1) => (entries, "all of it"),
        _ => (&[][..], "none of it"),
    };
    kept.iter().for_each(|entry| chat.add(entry.clone()));
    format!("The agent has ended; the conversation keeps {what}.")
}
