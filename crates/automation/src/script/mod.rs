//! Scripts: files with one command or message per line. A script may also have labels (`:name`) and *gates*. A gate
//! runs a processor on the last reply, and jumps to a label if the processor rejects that reply.

mod progress;
mod running;

pub use running::{ScriptMode, run};

use std::collections::BTreeSet;

use kinglet_base::Result;
use kinglet_session::Env;
use kinglet_session::library::{self, AGENTS, LibraryFile};
use kinglet_session::words::{first_word, is_command, is_name};
use kinglet_workspace::Authority;
use lazy_regex::regex;

use crate::aliases::Aliases;
use crate::expand::{placeholders, split_capture};
use crate::interpreter::Interpreter;
use crate::lookup::CommandLookup;
use crate::processors::Processor;

/// 1bcoder, a tool that Kinglet replaces, records progress in the script itself, by writing this before each finished
/// line.
const DONE_MARK: &str = "[v]";
/// 1bcoder may instead begin the file with this and the number of lines after it that are done.
const POSITION_MARK: &str = "#POS:";

/// A script that has been read, and can be run.
pub struct Script {
    /// Where the script comes from, which its errors name.
    pub file: LibraryFile,
    /// The steps and gates, without comments and labels.
    pub lines: Vec<ScriptLine>,
    /// Holds each label's name with the index of the line after it.
    labels: Vec<(String, usize)>,
}

/// A step or a gate of a script.
pub struct ScriptLine {
    /// The number of the line in its file, from 1.
    pub number: usize,
    /// The line without the mark that says it is done.
    pub text: String,
    /// Whether an earlier run has got past it.
    pub is_done: bool,
    gate: Option<ScriptGate>,
}

/// Makes a script go on at `label` if a processor objects to the last reply.
struct ScriptGate {
    /// The processor's name and its arguments.
    call: String,
    label: String,
}

impl ScriptGate {
    /// Reads `GATE: processor('argument') > :LABEL`.
    fn parse(text: &str) -> Option<Self> {
        let found = regex!(r"^GATE:\s*([\w.-]+)\s*(?:\((.*)\))?\s*>\s*:([\w-]+)$").captures(text)?;
        let arguments = found.get(2).map_or(String::new(), |arguments| arguments.as_str().replace("',", "'"));
        Some(Self { call: format!("{} {arguments}", &found[1]), label: found[3].to_owned() })
    }
}

impl Script {
    /// Reads a script, and marks the lines that a stopped run has done.
    pub fn read(env: &Env, file: &LibraryFile) -> Result<Self> {
        let mut script = Self::parse(file, &file.text(env)?)?;
        let done = progress::load(env, &script).done;
        for line in script.lines.iter_mut().take(done) {
            line.is_done = true;
        }
        Ok(script)
    }

    /// Reads `text` as the script in `file`. Only 1bcoder's marks in the text make a line done.
    pub fn parse(file: &LibraryFile, text: &str) -> Result<Self> {
        let position = saved_position(text);
        let mut script = Self { file: file.clone(), lines: Vec::new(), labels: Vec::new() };
        for (number, line) in library::lines(text) {
            let is_marked = line.trim().starts_with(DONE_MARK);
            let text = line.trim().strip_prefix(DONE_MARK).unwrap_or(line).trim();
            // The position counts from 0, at the second line of the file.
            let is_done = is_marked || position.is_some_and(|next| number - 2 < next);
            let gate = ScriptGate::parse(text);
            if gate.is_none() && text.starts_with("GATE:") {
                return Err(file.fault(number, "write a gate as `GATE: processor('argument') > :LABEL`"));
            }
            if let Some(label) = text.strip_prefix(':').filter(|label| is_name(label)) {
                script.labels.push((label.to_owned(), script.lines.len()));
            } else if !text.is_empty() && !text.starts_with('#') {
                script.lines.push(ScriptLine { number, text: text.to_owned(), is_done, gate });
            }
        }
        Ok(script)
    }

    /// Returns the script with none of its lines done.
    pub fn afresh(mut self) -> Self {
        self.unmark();
        self
    }

    fn unmark(&mut self) {
        for line in &mut self.lines {
            line.is_done = false;
        }
    }

    /// Returns the index of the line after the label `name`.
    fn label(&self, name: &str) -> Option<usize> {
        self.labels.iter().find(|(label, _)| label.eq_ignore_ascii_case(name)).map(|(_, index)| *index)
    }

    /// Checks for unknown commands, labels and processors, so that such a script fails before any line runs.
    pub(crate) fn check(&self, interpreter: &Interpreter) -> Result<()> {
        let env = &*interpreter.turn.env;
        let mut aliases = interpreter.aliases().clone();
        for line in &self.lines {
            let fault = |what: String| self.file.fault(line.number, what);
            if let Some(gate) = &line.gate {
                self.check_gate(env, gate).map_err(fault)?;
            }
            check_command(env, interpreter.commands, &mut aliases, &line.text).map_err(fault)?;
        }
        Ok(())
    }

    fn check_gate(&self, env: &Env, gate: &ScriptGate) -> Result<(), String> {
        if self.label(&gate.label).is_none() {
            return Err(format!("there is no line :{}; add it", gate.label));
        }
        Processor::find(env, first_word(&gate.call).0).map_err(|error| error.message)?;
        Ok(())
    }

    /// Returns the number of the first line that runs the command `name`, directly or through an alias.
    pub(crate) fn line_that_runs(&self, commands: &dyn CommandLookup, aliases: &Aliases, name: &str) -> Option<usize> {
        let runs_it =
            |text: &str| aliases.expand(commands, text).is_ok_and(|line| commands.name_in(&line) == Some(name));
        self.lines.iter().find(|line| runs_it(&line.text)).map(|line| line.number)
    }

    /// Lists the placeholders that need a value before the script starts: those in unfinished lines that no earlier
    /// line can set. Each comes with the number of the first line that uses it.
    pub fn needs(&self) -> Vec<(&str, usize)> {
        let mut needs = Vec::new();
        let mut known = BTreeSet::new();
        for line in self.lines.iter().filter(|line| !line.is_done) {
            let (command, arguments) = first_word(&line.text);
            let (action, rest) = first_word(arguments);
            match (command.to_lowercase().as_str(), action) {
                // These only store text, whose placeholders are filled when it is used.
                ("/alias" | "/hook" | "/prompt", _) | ("/script", "add") => continue,
                // These may set any variable.
                ("/fill", _) | ("/var", "load") | ("/agent", "fill") | ("/config", "load") => break,
                _ => {}
            }
            for name in placeholders(&line.text) {
                if known.insert(name) {
                    needs.push((name, line.number));
                }
            }
            if let (_, Some(captured)) = split_capture(&line.text) {
                known.insert(captured);
            }
            if command == "/var" && action == "set" {
                known.insert(rest.split(['=', ' ']).next().unwrap_or(rest));
            }
        }
        needs
    }

    /// Forgets what is done, and takes 1bcoder's marks out of the file.
    pub fn reset(&mut self, env: &Env, authority: Authority) -> Result<()> {
        self.unmark();
        progress::forget(env, self);
        let text = self.file.text(env)?;
        let kept = text.split_inclusive('\n').filter(|line| !line.starts_with(POSITION_MARK));
        let unmarked: String = kept.map(|line| line.strip_prefix("[v] ").unwrap_or(line)).collect();
        if unmarked == text { Ok(()) } else { self.file.write(env, authority, &unmarked) }
    }
}

/// Reads the `#POS:N` on the first line of a script.
fn saved_position(text: &str) -> Option<usize> {
    text.lines().next()?.strip_prefix(POSITION_MARK)?.trim().parse().ok()
}

/// Fails if `text` calls a command that does not exist. An alias that it defines is added to `aliases`, for the lines
/// after it.
fn check_command(env: &Env, commands: &dyn CommandLookup, aliases: &mut Aliases, text: &str) -> Result<(), String> {
    let line = aliases.expand(commands, text)?;
    let Some((name, arguments)) = line.strip_prefix('/').filter(|_| is_command(&line)).map(first_word) else {
        return Ok(());
    };
    if !commands.exists(name) && AGENTS.get(env, name).is_none() {
        return Err(format!("there is no /{name}; /help lists the commands"));
    }
    if name.eq_ignore_ascii_case("alias") && arguments.contains('=') {
        aliases.define(commands, arguments)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Script> {
        Script::parse(&LibraryFile::BuiltIn(""), text)
    }

    #[test]
    fn a_script_needs_only_what_it_does_not_set_itself() {
        let text = "#POS:1\n/read {{old}}\n[v] /tree {{done}}\n/var set a={{b}}\n/tree -> c\n{{a}} {{c}} {{d}} {{b}}\n/fill\n{{e}}";
        assert_eq!(parse(text).unwrap().needs(), [("b", 4), ("d", 6)]);
    }

    #[test]
    fn a_gate_names_a_call_and_a_label() {
        let script = parse("/tree\n:Again\n/read a.py\nGATE: check('a', 'b') > :again").unwrap();
        let gate = script.lines[2].gate.as_ref().unwrap();
        assert_eq!(gate.call, "check 'a' 'b'");
        assert_eq!(script.label(&gate.label), Some(1));
        assert!(parse("GATE: check").is_err());
    }
}
