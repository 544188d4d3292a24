//! Named agents: a model that works through slash commands, in a conversation of its own.
//!
//! Invariant: an agent's commands run with a model's rights, not the user's. Only commands on its tool list run, even
//! if an alias expands to another.

mod assignment;
mod definition;
mod turns;

pub use definition::AgentDefinition;

use std::mem;

use kinglet_agent::{TurnContext, agent, guided};
use kinglet_base::wording::excerpt;
use kinglet_base::{Error, Result};
use kinglet_protocol::Answer;
use kinglet_session::Env;
use kinglet_session::conversation::{Conversation, Entry, EntryKind, key_files};
use kinglet_session::library::{AGENTS, LibraryFile};
use kinglet_session::settings::SettingKey;
use kinglet_session::undo::new_turn;
use kinglet_session::words::first_word;

use crate::expand::Named;
use crate::interpreter::Interpreter;
use assignment::Assignment;

/// Refuses a model's command that is not among its agent's tools.
pub fn permit(interpreter: &Interpreter, command: &str, arguments: &str) -> Result<()> {
    if !interpreter.turn.authority.is_model() {
        return Ok(());
    }
    let tools = interpreter.agent_tools();
    let (action, _) = first_word(arguments);
    let is_listed = tools.iter().any(|tool| {
        let (name, only_action) = first_word(tool);
        name == command && (only_action.is_empty() || only_action.eq_ignore_ascii_case(action))
    });
    // Check `grantable` again here. Tools listed in an agent's file were checked on reading, but tools from the
    // settings were not.
    if is_listed && interpreter.commands.grantable().contains(&command) {
        return Ok(());
    }
    Err(Error::not_achieved(format!("that is not one of your tools, which are: /{}", tools.join(", /"))))
}

/// Runs `/agent` with its `arguments`, which are `[NAME] [-t TURNS] [-y] TASK [plan ...]`.
pub fn run(interpreter: &mut Interpreter, arguments: &str) -> Result<String> {
    let call = AgentCall::read(interpreter, arguments)?;
    let turn = &mut interpreter.turn;
    turn.models.connect(turn.env)?;
    // A small model cannot be relied on to use tools, so `/ask` uses guided mode, where Kinglet does the searching.
    let is_small = turn.models.current().and_then(|(_, info)| info).is_some_and(|info| info.is_small());
    if call.name == "ask" && is_small {
        return guided::answer(turn, &call.assignment.task);
    }
    let (result, entries) = run_in_own_thread(interpreter, &call);
    let message = keep(&mut interpreter.turn, &call.assignment.task, &entries);
    result.map(|()| message)
}

/// An agent, with what it is to do.
struct AgentCall {
    /// The agent's name in lower case, which is `agent` for the default agent.
    name: String,
    definition: AgentDefinition,
    assignment: Assignment,
}

impl AgentCall {
    fn read(interpreter: &Interpreter, arguments: &str) -> Result<Self> {
        let env = &*interpreter.turn.env;
        let mut assignment = Assignment::default();
        // Options may stand before the name, or after it.
        let after_options = assignment.take_options(arguments)?;
        let (word, after_word) = first_word(after_options);
        let file = AGENTS.get(env, word);
        let name = if file.is_some() { word.to_lowercase() } else { "agent".to_owned() };
        let written = assignment.take_options(if file.is_some() { after_word } else { after_options })?;
        assignment.read(env, interpreter.turn.authority, &interpreter.values(), written)?;

        let definition = read_definition(interpreter, &name, file.as_ref())?;
        if assignment.task.is_empty() && assignment.plan.is_empty() {
            // An agent whose job is to set variables needs no task. Its description serves as one.
            if !definition.tools.iter().any(|tool| tool.starts_with("var")) {
                return Err(Error::bad_usage(format!("say what /{name} is to do")));
            }
            assignment.task = definition.description.clone();
        }
        Ok(Self { name, definition, assignment })
    }

    /// Returns the agent's variables with `{{task}}` substituted, and `task` itself as a variable.
    fn bound_variables(&self, env: &Env) -> Named {
        let task = &self.assignment.task;
        let mut variables = self.definition.variables.clone();
        for value in variables.values_mut() {
            *value = value.replace("{{task}}", task);
        }
        // Do not shadow the user's own variable `task`, which `/fill` may have been asked to set.
        if !env.settings().vars.contains_key("task") {
            variables.insert("task".to_owned(), task.clone());
        }
        variables
    }

    /// Returns each setting that the agent changes, with its value as it is written.
    fn settings(&self) -> Vec<(SettingKey, &str)> {
        let key = |name: &str| SettingKey::of_parameter(&name.replace("agent_ctx", "ctx"));
        self.definition.parameters.iter().map(|(name, value)| (key(name), value.as_str())).collect()
    }
}

/// Reads the agent `name` from `file`, or the default agent if there is no file.
fn read_definition(interpreter: &Interpreter, name: &str, file: Option<&LibraryFile>) -> Result<AgentDefinition> {
    let env = &*interpreter.turn.env;
    let commands = interpreter.commands;
    let usual = AgentDefinition::usual(env, commands, interpreter.aliases())?;
    let Some(file) = file else { return Ok(usual) };
    match (usual.clone().named(env, commands, file), AGENTS.built_in(name)) {
        // 1bcoder, a tool that Kinglet replaces, installs agent files whose newer versions use features that Kinglet
        // lacks. If such a file cannot be read, use the built-in agent of the same name.
        (Err(error), Some(built_in)) if file.may_be_stock(env) => {
            env.user.note(format!("Using the built-in agent, because of {}", error.message));
            usual.named(env, commands, &built_in)
        }
        (named, _) => named,
    }
}

/// Runs the agent in a copy of the conversation, and returns the entries that it added, also if it failed.
fn run_in_own_thread(interpreter: &mut Interpreter, call: &AgentCall) -> (Result<()>, Vec<Entry>) {
    let outer = &mut *interpreter.turn.thread;
    let mut inner = outer.nested(Conversation::ephemeral());
    inner.seen = mem::take(&mut outer.seen);
    for entry in outer.conversation.entries() {
        inner.add(interpreter.turn.env, entry.clone());
    }
    let copied = outer.conversation.entries().len() as u32;

    let result = run_as_one_undo_step(&mut interpreter.in_thread(&mut inner), call);

    interpreter.turn.thread.seen = inner.seen;
    interpreter.turn.thread.instructions = inner.instructions;
    let entries = inner.conversation.entries();
    let first_added = entries.partition_point(|entry| entry.id < copied);
    (result, entries[first_added..].to_vec())
}

/// Runs the agent, checks the changes that it made, and then restores the settings that it overrode.
fn run_as_one_undo_step(interpreter: &mut Interpreter, call: &AgentCall) -> Result<()> {
    let task = &call.assignment.task;
    let layers_before = interpreter.turn.env.layers().clone();
    let workspace = interpreter.turn.env.workspace;
    let undo_step = workspace.begin_turn(new_turn(), &excerpt(task, 60));

    let result = run_in_own_scope(interpreter, call);
    // A nested agent shares the outer agent's undo step, so only the outermost agent checks the changes.
    let is_judged = undo_step.is_outermost() && !interpreter.user().cancel.is_cancelled();
    let judged =
        if is_judged { agent::judge_turn(interpreter.turn.env, interpreter.turn.authority, task) } else { Ok(()) };
    drop(undo_step);

    let restored = interpreter.turn.env.edit_layers(|layers| {
        for (key, _) in call.settings() {
            layers.restore(&layers_before, &key.path);
        }
    });
    match restored.and(judged) {
        Ok(()) => result,
        Err(error) => Err(error.with_feedback(result.err().and_then(|hidden| hidden.feedback))),
    }
}

/// Runs the agent with its own aliases, variables, tools and settings.
fn run_in_own_scope(interpreter: &mut Interpreter, call: &AgentCall) -> Result<()> {
    let variables = call.bound_variables(interpreter.turn.env);
    let mut aliases = call.definition.aliases.clone();
    let mut nested = interpreter.within(&format!("the agent {}", call.name), variables)?;
    let mut scoped = nested.for_agent(&call.definition.tools, &mut aliases);
    for (key, value) in call.settings() {
        scoped.turn.env.set(scoped.turn.authority, &key, key.setting.kind.read(value))?;
    }
    turns::run(&mut scoped, &call.definition, &call.assignment)
}

/// Asks the user which of the agent's `entries` to keep in the main conversation: the last reply, all or none. Returns
/// a message that says what was kept.
fn keep(turn: &mut TurnContext, task: &str, entries: &[Entry]) -> String {
    const SUMMARY: usize = 0;
    const ALL: usize = 1;

    let Some(answer) = entries.iter().rfind(|entry| entry.kind == EntryKind::Reply) else { return String::new() };
    // `-> name` should capture only the agent's final answer, not the output of its intermediate steps.
    turn.env.user.replace_recording(&answer.text);
    let choice = if turn.authority.is_unattended() || turn.env.approves {
        Ok(SUMMARY)
    } else {
        let options = ["summary: its last reply", "all", "none"].map(str::to_owned).into();
        turn.env.user.choose("What of the agent's work stays in the conversation?", options)
    };
    let kept = match choice {
        Ok(SUMMARY) | Err(Answer::Nobody) => {
            let journal_step = entries.iter().find_map(|entry| entry.journal_step);
            turn.add(Entry { journal_step, ..Entry::new(EntryKind::Prompt, task) });
            turn.add(Entry { key_files: key_files(entries), ..answer.clone() });
            "its last reply"
        }
        Ok(ALL) => {
            for entry in entries {
                turn.add(entry.clone());
            }
            "all of it"
        }
        _ => "none of it",
    };
    format!("The agent has ended; the conversation keeps {kept}.")
}
