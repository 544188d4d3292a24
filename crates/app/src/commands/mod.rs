//! The slash commands.
//!
//! Invariant: each command is declared once, as a [`row::SlashCommand`] beside its handler. Dispatch, help, completion,
//! correction and permissions all read those declarations, so they cannot disagree.

mod agent;
mod aliases;
mod backups;
mod changes;
mod completion;
mod config;
mod context;
mod conversations;
mod correction;
mod diff;
mod dispatch;
mod editing;
mod general;
mod git;
mod help;
mod hooks;
mod init;
mod instructions;
mod knowledge;
mod mcp;
mod memory;
mod navigation;
mod overview;
mod parallel;
mod phrases;
mod picking;
mod processors;
mod prompts;
mod reading;
mod requests;
mod rewind;
mod row;
mod saving;
mod scripts;
mod shell;
mod skills;
mod switching;
mod table;
mod teams;
mod telegram;
mod trust;
mod variables;
mod vision;

pub use agent::set_planning;
pub use config::show_all_settings;
pub use conversations::{recap, resume};
pub use help::help_on;
pub use init::create_project_settings;
pub use phrases::act_on_phrase;
pub use scripts::start_script;
pub use switching::connect;

use std::path::Path;

use kinglet_automation::{CommandLookup, Dispatch, Interpreter, develop, plan, reactions};
use kinglet_base::Result;
use kinglet_protocol::{Catalogue, CommandSummary};

/// The table of slash commands, which runs them for the interpreter and describes them to front ends.
#[derive(Debug, Clone, Copy)]
pub struct Commands;

impl CommandLookup for Commands {
    fn exists(&self, name: &str) -> bool {
        table::find(name).is_some()
    }

    fn name_in(&self, line: &str) -> Option<&'static str> {
        table::name_in(line)
    }

    fn forms_of(&self, tool: &str) -> String {
        table::forms_of(tool)
    }

    fn is_repeatable(&self, name: &str) -> bool {
        table::commands().any(|command| command.is_repeatable && command.name == name)
    }

    fn grantable(&self) -> Vec<&'static str> {
        table::grantable()
    }
}

impl Dispatch for Commands {
    fn run(&self, interpreter: &mut Interpreter, line: &str) -> Result<String> {
        dispatch::run(interpreter, line)
    }

    fn offer_plan(&self, interpreter: &mut Interpreter) -> Option<Result<String>> {
        plan::offer(interpreter)
    }

    fn hear_discussion(&self, interpreter: &mut Interpreter, message: &str) -> Result<String> {
        develop::hear(interpreter, message)
    }

    fn after_reply(&self, interpreter: &mut Interpreter, reply: &str) {
        reactions::after_reply(interpreter, reply);
    }
}

impl Catalogue for Commands {
    fn commands(&self) -> Vec<CommandSummary> {
        table::commands().map(completion::summary).collect()
    }

    fn meaning(&self, word: &str) -> Option<&'static str> {
        completion::meaning(word)
    }

    fn complete(&self, directory: &Path, line: &str) -> (usize, Vec<String>) {
        completion::complete(directory, line)
    }
}
