//! Reads an agent's file, which has `key = value` lines and indented blocks.
//!
//! Invariant: whatever a file says, a model gets no command that could widen its own rights.

use std::ops::RangeInclusive;

use kinglet_base::Result;
use kinglet_session::Env;
use kinglet_session::library::{self, LibraryFile};
use kinglet_session::words::{first_word, is_name};

use crate::aliases::Aliases;
use crate::expand::Named;
use crate::lookup::CommandLookup;

/// The keys that indented lines may follow.
const BLOCKS: [&str; 9] =
    ["system", "tools", "advanced_tools", "aliases", "vars", "params", "procs", "before", "gates"];
/// The file of the default ("usual") agent, which runs when `/agent` is given no name.
const USUAL_FILE: &str = "agent.txt";
/// The file of the built-in agent `advance`, whose tools are the default agent's `advanced_tools`.
const ADVANCED_FILE: &str = "agents/advance.txt";
const ALLOWED_TURNS: RangeInclusive<usize> = 1..=10_000;

/// Says how an agent works, and what it may do.
#[derive(Debug, Clone, Default)]
pub struct AgentDefinition {
    /// What the agent is for, as lists of agents show it.
    pub description: String,
    /// How many replies the model may give, unless `-t` or a long plan allows more.
    pub max_turns: usize,
    /// Whether its actions (the commands in its replies) run without asking the user.
    pub auto_exec: bool,
    /// Whether its edits are applied without asking.
    pub auto_apply: bool,
    /// A line that is run when the agent has finished.
    pub on_done: Option<String>,
    /// The system prompt, in which `{tool_list}` stands for the usage lines of the tools.
    pub system: String,
    /// The commands that the model may use. An entry such as `map find` allows only that subcommand.
    pub tools: Vec<String>,
    /// The tools of the built-in agent `advance`, if the default agent's file sets them.
    pub advanced_tools: Option<Vec<String>>,
    /// The aliases while the agent runs, which are the user's and its own.
    pub aliases: Aliases,
    /// The names of its own aliases. The model may use these although their commands are not among its tools.
    pub own_aliases: Vec<String>,
    /// The variables that are bound while the agent runs.
    pub variables: Named,
    /// The model's parameters, such as the temperature, that are set while the agent runs.
    pub parameters: Named,
    /// The processors that run before each turn.
    pub before: Vec<String>,
    /// The processors that run after each reply, and may reject it.
    pub after: Vec<String>,
}

impl AgentDefinition {
    /// Reads the default agent: the built-in definition, overridden by the settings and then by the nearest
    /// `agent.txt`.
    pub fn usual(env: &Env, commands: &dyn CommandLookup, aliases: &Aliases) -> Result<Self> {
        let built_in = LibraryFile::BuiltIn(USUAL_FILE);
        let blank = Self { aliases: aliases.clone(), ..Self::default() };
        let mut usual = blank.amended(commands, &built_in, &built_in.text(env)?)?;
        usual.tools = env.settings().agent.tools.clone();
        usual.auto_apply = env.settings().agent.auto_apply;
        match library::every(env, USUAL_FILE).into_iter().find(|file| *file != built_in) {
            Some(file) => usual.amended(commands, &file, &file.trusted_text(env)?),
            None => Ok(usual),
        }
    }

    /// Reads the named agent in `file`. Keys that the file omits are inherited from `self`, the default agent, except
    /// that `auto_apply` starts as true.
    pub fn named(self, env: &Env, commands: &dyn CommandLookup, file: &LibraryFile) -> Result<Self> {
        let advanced_tools = self.advanced_tools.clone();
        let mut named = Self { auto_apply: true, ..self }.amended(commands, file, &file.trusted_text(env)?)?;
        if *file == LibraryFile::BuiltIn(ADVANCED_FILE)
            && let Some(tools) = advanced_tools
        {
            named.tools = tools;
        }
        Ok(named)
    }

    /// Applies each line of `text`, which is the content of `file`.
    pub fn amended(mut self, commands: &dyn CommandLookup, file: &LibraryFile, text: &str) -> Result<Self> {
        let mut block = String::new();
        for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim_start().starts_with('#')) {
            let applied = if line.trim().is_empty() || line.starts_with([' ', '\t']) {
                self.add_to_block(commands, &block, line.trim())
            } else if let Some((key, value)) = line.split_once('=') {
                block = key.trim().to_lowercase();
                self.set(commands, &block, value.trim())
            } else {
                Err("write `key = value`, and indent the lines of a block".to_owned())
            };
            applied.map_err(|fault| file.fault(number, fault))?;
        }
        Ok(self)
    }

    fn set(&mut self, commands: &dyn CommandLookup, key: &str, value: &str) -> Result<(), String> {
        match key {
            "description" => self.description = value.to_owned(),
            "max_turns" => {
                let turns = value.parse().ok().filter(|turns| ALLOWED_TURNS.contains(turns));
                self.max_turns = turns.ok_or("max_turns must be a whole number from 1 to 10000")?;
            }
            "auto_exec" => self.auto_exec = parse_flag(key, value)?,
            "auto_apply" => self.auto_apply = parse_flag(key, value)?,
            "on_done" => self.on_done = (!value.is_empty()).then(|| value.to_owned()),
            block if BLOCKS.contains(&block) => {
                self.open_block(block);
                self.add_to_block(commands, block, value)?;
            }
            _ => return Err(format!("there is no key {key}; `/doc automation` lists them")),
        }
        Ok(())
    }

    /// Clears the inherited value if `block` is one that replaces it. The other blocks add to the inherited value.
    fn open_block(&mut self, block: &str) {
        match block {
            "system" => self.system.clear(),
            "tools" => self.tools.clear(),
            "advanced_tools" => self.advanced_tools = Some(Vec::new()),
            _ => {}
        }
    }

    fn add_to_block(&mut self, commands: &dyn CommandLookup, block: &str, line: &str) -> Result<(), String> {
        match block {
            "system" => self.system += &format!("{line}\n"),
            _ if line.is_empty() => {}
            "tools" => self.tools.push(parse_tool(commands, line)?),
            "advanced_tools" => self.advanced_tools.get_or_insert_default().push(parse_tool(commands, line)?),
            "aliases" => self.own_aliases.push(self.aliases.define(commands, line)?),
            "vars" => assign(&mut self.variables, line)?,
            "params" => assign(&mut self.parameters, line)?,
            "before" => self.before.push(line.to_owned()),
            "procs" | "gates" => self.after.push(line.to_owned()),
            _ => return Err("this line is indented, but follows no block; correct it".to_owned()),
        }
        Ok(())
    }
}

fn parse_flag(key: &str, value: &str) -> Result<bool, String> {
    match value.to_lowercase().as_str() {
        "true" | "yes" | "1" => Ok(true),
        "false" | "no" | "0" => Ok(false),
        _ => Err(format!("{key} must be true or false")),
    }
}

fn parse_tool(commands: &dyn CommandLookup, line: &str) -> Result<String, String> {
    let tool = line.trim_start_matches('/').to_lowercase();
    let grantable = commands.grantable();
    if !grantable.contains(&first_word(&tool).0) {
        return Err(format!("an agent cannot have /{tool}; choose from {}", grantable.join(", ")));
    }
    Ok(tool)
}

/// Adds the `name = value` of `line` to `values`.
fn assign(values: &mut Named, line: &str) -> Result<(), String> {
    let (name, value) = line.split_once('=').filter(|(name, _)| is_name(name.trim())).ok_or("write `name = value`")?;
    values.insert(name.trim().to_owned(), value.trim().to_owned());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn amend(definition: AgentDefinition, text: &str) -> Result<AgentDefinition> {
        definition.amended(&["read", "map"], &LibraryFile::BuiltIn("agent"), text)
    }

    #[test]
    fn tools_and_the_prompt_are_replaced_and_variables_are_added() {
        let usual = amend(AgentDefinition::default(), "system = old\ntools = read\nvars = a = 1").unwrap();
        let named = amend(usual, "system = one\n\n  two\ntools =\n  # none\n  /Map find\nvars =\n  b = 2").unwrap();
        assert_eq!(named.system, "one\n\ntwo\n");
        assert_eq!(named.tools, ["map find"]);
        assert_eq!(named.variables.keys().collect::<Vec<_>>(), ["a", "b"]);
    }

    #[test]
    fn a_faulty_line_is_named() {
        for (text, fault) in [
            ("tools = read\n  config", "line 2: an agent cannot have /config; choose from read, map"),
            ("max_turns = 0", "from 1 to 10000"),
            ("auto_exec = perhaps", "true or false"),
            ("colour = red", "there is no key colour"),
            ("description = a\n  b", "follows no block"),
            ("vars = a b = c", "write `name = value`"),
        ] {
            assert!(amend(AgentDefinition::default(), text).unwrap_err().message.contains(fault), "{text}");
        }
    }
}
