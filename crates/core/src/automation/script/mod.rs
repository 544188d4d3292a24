//! Scripts: one input a line.

mod progress;
mod running;

pub use running::{Running, run};

use regex::Regex;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::expand::{placeholders, split_capture};
use super::library::{self, AGENTS, File};
use super::{aliases, processors};
use crate::chat::Chat;
use crate::commands::words::first_word;
use crate::commands::{self, is_command};
use crate::session::Session;
use crate::stop::Stop;

const DONE_MARK: &str = "[v]";
const POSITION_MARK: &str = "#POS:";
static GATE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^GATE:\s*([\w.-]+)\s*(?:\((.*)\))?\s*>\s*:([\w-]+)$").expect("the pattern is valid"));

pub enum Action {
    Input,
    /// Goes on at `label` if the processor's call says `FAIL:`.
    Gate {
        call: String,
        label: String,
    },
}

pub struct Line {
    pub number: usize,
    pub text: String,
    pub action: Action,
    pub is_done: bool,
}

pub struct Script {
    pub file: File,
    pub lines: Vec<Line>,
    /// Each with the index of the line after it.
    labels: Vec<(String, usize)>,
}

impl Script {
    pub fn read(session: &Session, file: &File) -> Result<Self, Stop> {
        let mut script = Self::parse(file, &file.text(session)?)?;
        let done = progress::done(session, &script);
        script.lines.iter_mut().take(done).for_each(|line| line.is_done = true);
        Ok(script)
    }

    pub fn parse(file: &File, text: &str) -> Result<Self, Stop> {
        // It counts from the line after itself.
        let position = text.lines().next().and_then(|first| first.strip_prefix(POSITION_MARK)?.trim().parse().ok());
        let mut script = Self { file: file.clone(), lines: Vec::new(), labels: Vec::new() };
        for (number, line) in library::lines(text) {
            let text = line.trim().strip_prefix(DONE_MARK).unwrap_or(line).trim();
            let is_done = text != line.trim() || position.is_some_and(|next: usize| number - 2 < next);
            let action = match GATE.captures(text) {
                Some(gate) => {
                    let arguments = gate.get(2).map_or(String::new(), |it| it.as_str().replace("',", "'"));
                    Action::Gate { call: format!("{} {arguments}", &gate[1]), label: gate[3].to_owned() }
                }
                None if text.starts_with("GATE:") => {
                    return Err(file.fault(number, "write a gate as `GATE: processor('argument') > :LABEL`"));
                }
                None => Action::Input,
            };
            match text.strip_prefix(':').filter(|label| super::variables::is_name(label)) {
                Some(label) => script.labels.push((label.to_owned(), script.lines.len())),
                None if text.is_empty() || text.starts_with('#') => {}
                None => script.lines.push(Line { number, text: text.to_owned(), action, is_done }),
            }
        }
        Ok(script)
    }

    pub fn afresh(mut self) -> Self {
        self.lines.iter_mut().for_each(|line| line.is_done = false);
        self
    }

    fn label(&self, name: &str) -> Option<usize> {
        self.labels.iter().find(|(label, _)| label.eq_ignore_ascii_case(name)).map(|(_, index)| *index)
    }

    /// Finds what would fail for certain, before anything runs.
    pub fn check(&self, chat: &Chat) -> Result<(), Stop> {
        let mut aliases = chat.automation.aliases.clone();
        for Line { number, text, action, .. } in &self.lines {
            let fault = |what: String| self.file.fault(*number, what);
            if let Action::Gate { call, label } = action {
                self.label(label).ok_or_else(|| fault(format!("there is no line :{label}; add it")))?;
                processors::Processor::find(&chat.session, first_word(call).0).map_err(|stop| fault(stop.message))?;
            }
            let line = aliases.expand(text).map_err(fault)?;
            let Some((name, arguments)) = line.strip_prefix('/').filter(|_| is_command(&line)).map(first_word) else {
                continue;
            };
            if !commands::exists(name) && AGENTS.get(&chat.session, name).is_none() {
                return Err(fault(format!("there is no /{name}; /help lists the commands")));
            } else if name.eq_ignore_ascii_case("alias") && arguments.contains('=') {
                aliases.define(arguments).map_err(fault)?;
            }
        }
        Ok(())
    }

    /// The line that runs the command `name`.
    pub fn line_with(&self, aliases: &aliases::Aliases, name: &str) -> Option<usize> {
        let runs = |line: &&Line| aliases.expand(&line.text).is_ok_and(|line| commands::name_in(&line) == Some(name));
        self.lines.iter().find(runs).map(|line| line.number)
    }

    /// The placeholders of the lines to do that no earlier line can have filled, each with its first line.
    pub fn needs(&self) -> Vec<(&str, usize)> {
        let (mut needs, mut known) = (Vec::new(), BTreeSet::new());
        for Line { number, text, .. } in self.lines.iter().filter(|line| !line.is_done) {
            let (command, arguments) = first_word(text);
            let (action, rest) = first_word(arguments);
            match (command.to_lowercase().as_str(), action) {
                ("/alias" | "/hook" | "/prompt", _) | ("/script", "add") => continue,
                ("/fill", _) | ("/var", "load") | ("/agent", "fill") | ("/config", "load") => break,
                _ => {}
            }
            needs.extend(placeholders(text).filter(|name| known.insert(*name)).map(|name| (name, *number)));
            known.extend(split_capture(text).1);
            known.extend(rest.split(['=', ' ']).next().filter(|_| (command, action) == ("/var", "set")));
        }
        needs
    }

    /// Forgets what is done, and takes 1bcoder's marks out of the file.
    pub fn reset(&mut self, session: &Session) -> Result<(), Stop> {
        self.lines.iter_mut().for_each(|line| line.is_done = false);
        progress::forget(session, self);
        let text = self.file.text(session)?;
        let kept = text.split_inclusive('\n').filter(|line| !line.starts_with(POSITION_MARK));
        let unmarked = String::from_iter(kept.map(|line| line.strip_prefix("[v] ").unwrap_or(line)));
        if unmarked == text { Ok(()) } else { self.file.write(session, &unmarked) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_needs_only_what_it_does_not_set_itself() {
        let text = "#POS:1\n/read {{old}}\n[v] /tree {{done}}\n/var set a={{b}}\n/tree -> c\n{{a}} {{c}} {{d}} {{b}}\n/fill\n{{e}}";
        assert_eq!(Script::parse(&File::BuiltIn(""), text).unwrap().needs(), [("b", 4), ("d", 6)]);
    }
}
