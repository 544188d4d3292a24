//! Reads a team's file, which is a small subset of YAML.
//!
//! Invariant: every member of a team that was read can start once those that it depends on have finished.

use kinglet_base::Result;
use kinglet_base::wording::list;
use kinglet_model::Host;
use kinglet_session::library::{self, LibraryFile};
use kinglet_session::profiles::MAX_WORKERS;
use kinglet_session::words::{is_name, unquoted};

/// These keys may stand before the first worker, and mean nothing to Kinglet.
const HEADER_KEYS: [&str; 4] = ["workers", "name", "description", "---"];
const UNKNOWN_KEY: &str = "a worker begins with `- `, and has name, host, model, script and depends_on";

/// One worker, as the team's file describes it.
#[derive(Debug, Default)]
pub struct Member {
    /// The name by which other members and messages refer to it. By default, that is its number.
    pub name: String,
    /// The server that it uses, as `--host` takes it.
    pub host: String,
    /// The model that it uses.
    pub model: String,
    /// The name or the path of the script that it runs.
    pub script: String,
    /// The names of the members that must finish before it starts.
    pub depends_on: Vec<String>,
    /// The number of the line on which it begins in the team's file.
    pub line: usize,
}

impl Member {
    fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        match key {
            "name" if is_name(value) => self.name = value.to_owned(),
            "name" => return Err("a name has only letters, digits, _ and -".to_owned()),
            "host" => {
                value.parse::<Host>()?;
                self.host = value.to_owned();
            }
            "model" => self.model = value.to_owned(),
            "script" | "plan" => self.script = value.to_owned(),
            "depends_on" => {
                let names = value.trim_matches(['[', ']']).split(',').map(|name| unquoted(name.trim()));
                self.depends_on.extend(names.filter(|name| !name.is_empty()).map(str::to_owned));
            }
            _ => return Err(UNKNOWN_KEY.to_owned()),
        }
        Ok(())
    }

    fn missing_key(&self) -> Option<&'static str> {
        let required = [("host", &self.host), ("model", &self.model), ("script", &self.script)];
        required.into_iter().find(|(_, value)| value.is_empty()).map(|(key, _)| key)
    }
}

/// Reads `text` as the team in `file`, and checks that its members are complete and do not wait for each other.
pub fn parse(file: &LibraryFile, text: &str) -> Result<Vec<Member>> {
    let mut members: Vec<Member> = Vec::new();
    for (number, line) in library::lines(text) {
        let mut entry = line.split(" #").next().unwrap_or(line).trim();
        if let Some(first_entry) = entry.strip_prefix("- ").filter(|rest| rest.contains(':')) {
            members.push(Member { name: (members.len() + 1).to_string(), line: number, ..Member::default() });
            entry = first_entry;
        }
        let (key, value) = key_and_value(entry);
        match members.last_mut() {
            Some(member) => member.set(&key, value).map_err(|fault| file.fault(number, fault))?,
            None if HEADER_KEYS.contains(&key.as_str()) => {}
            None => return Err(file.fault(number, UNKNOWN_KEY)),
        }
    }
    check_members(file, &members)?;
    check_order(file, &members)?;
    Ok(members)
}

/// Splits `key: value`. A bare `- name` is an item of `depends_on`, the only list that a member has.
fn key_and_value(entry: &str) -> (String, &str) {
    let list_item = || entry.strip_prefix("- ").map(|name| ("depends_on", name));
    let (key, value) = entry.split_once(':').or_else(list_item).unwrap_or((entry, ""));
    (key.trim().to_lowercase(), unquoted(value.trim()))
}

fn check_members(file: &LibraryFile, members: &[Member]) -> Result<()> {
    if !(1..=MAX_WORKERS).contains(&members.len()) {
        return Err(file.fault(1, format!("a team has 1 to {MAX_WORKERS} workers")));
    }
    let is_member = |name: &str| members.iter().any(|member| member.name == name);
    for (index, member) in members.iter().enumerate() {
        let name = &member.name;
        if let Some(key) = member.missing_key() {
            return Err(file.fault(member.line, format!("the worker {name} has no {key}; add it")));
        }
        if members[..index].iter().any(|earlier| earlier.name.eq_ignore_ascii_case(name)) {
            return Err(file.fault(member.line, format!("there are two workers called {name}; rename one")));
        }
        if let Some(unknown) = member.depends_on.iter().find(|other| !is_member(other)) {
            let names = list(members.iter().map(|member| &member.name));
            return Err(file.fault(member.line, format!("{name} depends on {unknown}, but the workers are {names}")));
        }
    }
    Ok(())
}

/// Fails if the dependencies have a cycle. Members that depend on no remaining member are removed one by one, and any
/// that are left could never start.
fn check_order(file: &LibraryFile, members: &[Member]) -> Result<()> {
    let mut waiting: Vec<&Member> = members.iter().collect();
    while let Some(free) =
        waiting.iter().position(|member| waiting.iter().all(|other| !member.depends_on.contains(&other.name)))
    {
        waiting.remove(free);
    }
    let Some(first) = waiting.first() else { return Ok(()) };
    let names = list(waiting.iter().map(|member| &member.name));
    Err(file.fault(first.line, format!("{names} wait for each other in a circle; remove a depends_on")))
}

#[cfg(test)]
mod tests {
    use super::*;

    const WORKER: &str = "- host: localhost:11434\n  model: m\n  script: s\n";

    fn team(text: &str) -> Result<Vec<Member>> {
        parse(&LibraryFile::BuiltIn("team"), text)
    }

    #[test]
    fn dependencies_are_read_in_each_of_their_forms() {
        for form in ["depends_on: 1, 2", "depends_on: [1, \"2\"] # both", "depends_on:\n  - 1\n  - 2"] {
            let members = team(&format!("workers:\n{WORKER}{WORKER}{WORKER}  {form}")).unwrap();
            assert_eq!(members[2].depends_on, ["1", "2"], "{form}");
        }
    }

    #[test]
    fn a_team_that_could_not_finish_is_refused() {
        for (text, fault) in [
            ("workers:".to_owned(), "a team has 1 to"),
            ("- model: m".to_owned(), "has no host"),
            (format!("{WORKER}{WORKER}  name: 1"), "two workers called 1"),
            (format!("{WORKER}  depends_on: other"), "depends on other"),
            (format!("{WORKER}  depends_on: 2\n{WORKER}  depends_on: 1"), "in a circle"),
        ] {
            assert!(team(&text).unwrap_err().message.contains(fault), "{text}");
        }
    }
}
