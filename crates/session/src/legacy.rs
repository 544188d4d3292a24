//! Reads and edits the settings in the `config.yml` of 1bcoder, a tool that Kinglet replaces.
//!
//! The format looks like YAML, but a value is the raw rest of its line.

use kinglet_base::Result;
use toml::{Table, Value};

use crate::env::Env;
use crate::library::{self, LibraryFile};
use crate::settings::{Layers, SettingKey, SettingSource};
use crate::words::{first_word, is_name};

/// The name of 1bcoder's settings file.
pub const FILE: &str = "config.yml";

const SINGLE_KEYS: [&str; 4] = ["auto", "host", "model", "ctx"];
const GROUPS: [&str; 4] = ["params", "vars", "hooks", "procs"];

/// Finds the project's file, if it has one.
pub fn of_project(env: &Env) -> Option<LibraryFile> {
    library::every(env, FILE).into_iter().find(LibraryFile::is_in_project)
}

/// Returns the settings that apply at the start: those of the project's file, if it turns `auto` on.
pub(crate) fn settings(env: &Env) -> Result<Table> {
    let Some(file) = of_project(env) else { return Ok(Table::new()) };
    let table = parse(&file, &file.text(env)?)?;
    if table.get("auto") != Some(&true.into()) {
        return Ok(Table::new());
    }
    file.require_trust(env)?;
    Ok(table)
}

/// Reads `text` as settings, without any defaults. Errors name a line of `file`.
pub fn parse(file: &LibraryFile, text: &str) -> Result<Table> {
    let mut parser = LegacyParser::default();
    for (number, line) in library::lines(text) {
        parser.read_line(line).map_err(|fault| file.fault(number, fault))?;
    }
    let mut table = parser.layers.merged(|source| source == SettingSource::Legacy);
    if !parser.processors.is_empty() {
        table.insert("procs".to_owned(), parser.processors.into());
    }
    Ok(table)
}

/// Returns `text` without the lines that set `path`, or anything under it. With `item`, only that processor goes.
pub fn without(text: &str, path: &[String], item: Option<&str>) -> String {
    let mut parser = LegacyParser::default();
    let is_unwanted = |line: &str, set: Vec<String>| {
        let called = line.trim().strip_prefix("- ").map(|call| first_word(call).0);
        set.starts_with(path) && (item.is_none() || called == item)
    };
    let mut kept = String::new();
    for line in text.split_inclusive('\n') {
        let is_setting = library::lines(line).next().is_some();
        let set = if is_setting { parser.read_line(line).ok().flatten() } else { None };
        if !set.is_some_and(|set| is_unwanted(line, set)) {
            kept += line;
        }
    }
    kept
}

#[derive(Default)]
struct LegacyParser {
    layers: Layers,
    processors: Vec<Value>,
    /// The one of [`GROUPS`] that indented lines belong to.
    group: Option<&'static str>,
}

impl LegacyParser {
    /// Returns the path of the setting that `line` gives a value to. A group's heading gives none.
    fn read_line(&mut self, line: &str) -> Result<Option<Vec<String>>, String> {
        if self.group == Some("procs")
            && let Some(call) = line.trim().strip_prefix("- ")
        {
            self.processors.push(call.trim().into());
            return Ok(Some(vec!["procs".to_owned()]));
        }
        let (name, text) = line.split_once(':').ok_or("write `name: value`")?;
        let name = name.trim();
        let key = if line.starts_with([' ', '\t']) {
            self.entry_key(name)?
        } else {
            self.group = GROUPS.into_iter().find(|group| group.eq_ignore_ascii_case(name));
            if self.group.is_some() {
                return Ok(None);
            }
            single_key(name)?
        };
        self.layers.set(SettingSource::Legacy, &key, value_of(&key, text.trim()))?;
        Ok(Some(key.path))
    }

    fn entry_key(&self, name: &str) -> Result<SettingKey, &'static str> {
        match self.group {
            Some("params") if !name.is_empty() => Ok(SettingKey::of_parameter(name)),
            Some(group @ ("vars" | "hooks")) if is_name(name) => Ok(SettingKey::known(&format!("{group}.{name}"))),
            _ => Err("this is not a named entry of params, vars or hooks; correct or remove it"),
        }
    }
}

fn single_key(name: &str) -> Result<SettingKey, &'static str> {
    let name = name.to_lowercase();
    if SINGLE_KEYS.contains(&name.as_str()) {
        Ok(SettingKey::known(&name))
    } else {
        Err("the keys are auto, host, model, ctx, params, vars, hooks and procs")
    }
}

fn value_of(key: &SettingKey, text: &str) -> Value {
    match (key.setting.key, text.to_lowercase().as_str()) {
        ("auto", word) => ["true", "1", "yes"].contains(&word).into(),
        ("vars" | "hooks" | "host" | "model", _) => text.into(),
        (_, "true") => true.into(),
        (_, "false") => false.into(),
        _ => key.setting.kind.read(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> Result<Table> {
        parse(&LibraryFile::Own(FILE.into()), text)
    }

    #[test]
    fn each_line_becomes_its_setting() {
        for (legacy, toml) in [
            ("Auto: yes\nmodel: a:1b", "auto = true\nmodel = 'a:1b'"),
            ("ctx: 2048", "context.window = 2048"),
            ("params:\n  temperature: 0.5\n  top_k: 4", "sampling.temperature = 0.5\nparams.top_k = 4"),
            ("vars:\n  count: 3", "vars.count = '3'"),
            ("procs:\n  - check a: b", "procs = ['check a: b']"),
        ] {
            assert_eq!(parsed(legacy), Ok(toml.parse::<Table>().unwrap()), "{legacy}");
        }
    }

    #[test]
    fn a_bad_line_is_named() {
        for (legacy, expected) in [
            ("# a comment\nmodel", "line 2: write `name: value`"),
            ("colour: red", "line 1: the keys are"),
            ("model: a\n  b: c", "line 2: this is not a named entry"),
            ("ctx: many", "line 1: context.window: it must be"),
        ] {
            let message = parsed(legacy).unwrap_err().message;
            assert!(message.contains(expected), "{message}");
        }
    }
}
