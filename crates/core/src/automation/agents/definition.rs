//! An agent's file.

use crate::automation::aliases::Aliases;
use crate::automation::library::{self, File};
use crate::automation::{Named, variables};
use crate::commands::words::first_word;
use crate::session::Session;
use crate::stop::Stop;

/// Whatever a file says, a model gets no command that could widen its own rights.
pub const GRANTABLE: [&str; 15] = [
    "read", "readln", "tree", "find", "map", "diff", "run", "save", "edit", "insert", "patch", "fix", "bkup", "var",
    "help",
];
const BLOCKS: [&str; 9] =
    ["system", "tools", "advanced_tools", "aliases", "vars", "params", "procs", "before", "gates"];
const DEFAULT_FILE: &str = "agent.txt";

#[derive(Debug, Clone, Default)]
pub struct Definition {
    pub description: String,
    pub max_turns: usize,
    pub auto_exec: bool,
    pub auto_apply: bool,
    pub on_done: Option<String>,
    pub system: String,
    /// Each is a command, perhaps with its first word.
    pub tools: Vec<String>,
    pub advanced_tools: Option<Vec<String>>,
    pub aliases: Aliases,
    pub variables: Named,
    pub parameters: Named,
    /// Processors, run before each turn and after each reply.
    pub before: Vec<String>,
    pub after: Vec<String>,
}

impl Definition {
    /// The agent that has no name.
    pub fn usual(session: &Session, aliases: &Aliases) -> Result<Self, Stop> {
        let built_in = File::BuiltIn(DEFAULT_FILE);
        let start = Self { aliases: aliases.clone(), ..Self::default() };
        let mut usual = start.amended(&built_in, &built_in.text(session)?)?;
        let settings = &session.settings.agent;
        (usual.tools, usual.auto_apply) = (settings.tools.clone(), settings.auto_apply);
        match library::every(session, DEFAULT_FILE).into_iter().find(|file| *file != built_in) {
            Some(file) => usual.amended(&file, &file.trusted_text(session)?),
            None => Ok(usual),
        }
    }

    /// What a named agent's file leaves out, it has from the usual agent.
    pub fn named(self, session: &Session, file: &File) -> Result<Self, Stop> {
        let advanced = self.advanced_tools.clone().filter(|_| *file == File::BuiltIn("agents/advance.txt"));
        let named = Self { auto_apply: true, ..self }.amended(file, &file.trusted_text(session)?)?;
        Ok(Self { tools: advanced.unwrap_or(named.tools.clone()), ..named })
    }

    pub fn amended(mut self, file: &File, text: &str) -> Result<Self, Stop> {
        let mut block = String::new();
        for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim_start().starts_with('#')) {
            let set = match line.split_once('=') {
                _ if line.trim().is_empty() || line.starts_with([' ', '\t']) => self.add(&block, line.trim()),
                Some((key, value)) => {
                    block = key.trim().to_lowercase();
                    self.set(&block, value.trim())
                }
                None => Err("write `key = value`, and indent the lines of a block".to_owned()),
            };
            set.map_err(|fault| file.fault(number, fault))?;
        }
        Ok(self)
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        let flag = || match value.to_lowercase().as_str() {
            "true" | "yes" | "1" => Ok(true),
            "false" | "no" | "0" => Ok(false),
            _ => Err(format!("{key} must be true or false")),
        };
        match key {
            "description" => self.description = value.to_owned(),
            "max_turns" => {
                let turns = value.parse().ok().filter(|turns| (1..=10_000).contains(turns));
                self.max_turns = turns.ok_or("max_turns must be a whole number from 1 to 10000")?;
            }
            "auto_exec" => self.auto_exec = flag()?,
            "auto_apply" => self.auto_apply = flag()?,
            "on_done" => self.on_done = Some(value.to_owned()).filter(|command| !command.is_empty()),
            "system" => self.system.clear(),
            "tools" => self.tools.clear(),
            "advanced_tools" => self.advanced_tools = Some(Vec::new()),
            _ if BLOCKS.contains(&key) => {}
            _ => return Err(format!("there is no key {key}; `/doc automation` lists them")),
        }
        if BLOCKS.contains(&key) { self.add(key, value) } else { Ok(()) }
    }

    fn add(&mut self, block: &str, line: &str) -> Result<(), String> {
        let entry = || {
            let entry = line.split_once('=').map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned()));
            entry.filter(|(name, _)| variables::is_name(name)).ok_or("write `name = value`")
        };
        let tool = || {
            let tool = line.trim_start_matches('/').to_lowercase();
            let refusal = format!("an agent cannot have /{tool}; choose from {}", GRANTABLE.join(", "));
            GRANTABLE.contains(&first_word(&tool).0).then_some(tool).ok_or(refusal)
        };
        match block {
            "system" => self.system += &format!("{line}\n"),
            _ if line.is_empty() => {}
            "tools" => self.tools.push(tool()?),
            "advanced_tools" => self.advanced_tools.get_or_insert_default().push(tool()?),
            "aliases" => drop(self.aliases.define(line)?),
            "vars" => self.variables.extend([entry()?]),
            "params" => self.parameters.extend([entry()?]),
            "before" => self.before.push(line.to_owned()),
            "procs" | "gates" => self.after.push(line.to_owned()),
            _ => return Err("this line is indented, but follows no block; correct it".to_owned()),
        }
        Ok(())
    }
}
