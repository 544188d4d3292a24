//! Teams: workers that each run a script in a Kinglet of their own.

mod running;

pub use running::run;

use super::library::{self, File};
use super::profiles::MOST_WORKERS;
use super::variables::is_name;
use crate::commands::words::unquoted;
use crate::stop::Stop;
use crate::wording::list;

#[derive(Debug, Default)]
pub struct Member {
    pub name: String,
    pub host: String,
    pub model: String,
    pub script: String,
    pub depends_on: Vec<String>,
    /// Where it begins in the team's file.
    pub line: usize,
}

/// Every member can start once those that it depends on have finished.
pub fn parse(file: &File, text: &str) -> Result<Vec<Member>, Stop> {
    let mut members: Vec<Member> = Vec::new();
    for (line, text) in library::lines(text) {
        let mut text = text.split(" #").next().unwrap_or(text).trim();
        if let Some(rest) = text.strip_prefix("- ").filter(|rest| rest.contains(':')) {
            members.push(Member { name: (members.len() + 1).to_string(), line, ..Member::default() });
            text = rest;
        }
        let (key, value) =
            text.split_once(':').or(text.strip_prefix("- ").map(|it| ("depends_on", it))).unwrap_or((text, ""));
        let value = unquoted(value.trim());
        match (members.last_mut(), key.trim().to_lowercase().as_str()) {
            (None, "workers" | "name" | "description" | "---") => {}
            (Some(member), "name") if is_name(value) => member.name = value.to_owned(),
            (Some(_), "name") => return Err(file.fault(line, "a name has only letters, digits, _ and -")),
            (Some(member), "host") => {
                value.parse::<kinglet_model::Host>().map_err(|fault| file.fault(line, fault))?;
                member.host = value.to_owned();
            }
            (Some(member), "model") => member.model = value.to_owned(),
            (Some(member), "script" | "plan") => member.script = value.to_owned(),
            (Some(member), "depends_on") => {
                let names = value.trim_matches(['[', ']']).split(',').map(|name| unquoted(name.trim()));
                member.depends_on.extend(names.filter(|name| !name.is_empty()).map(str::to_owned));
            }
            _ => {
                return Err(
                    file.fault(line, "a worker begins with `- `, and has name, host, model, script and depends_on")
                );
            }
        }
    }
    check(file, &members).map(|()| members)
}

fn check(file: &File, members: &[Member]) -> Result<(), Stop> {
    if !(1..=MOST_WORKERS).contains(&members.len()) {
        return Err(file.fault(1, format!("a team has 1 to {MOST_WORKERS} workers")));
    }
    for (index, Member { name, host, model, script, depends_on, line }) in members.iter().enumerate() {
        let is_known = |name: &&String| members.iter().any(|member| member.name == **name);
        let missing = [("host", host), ("model", model), ("script", script)].into_iter().find(|it| it.1.is_empty());
        if let Some((key, _)) = missing {
            return Err(file.fault(*line, format!("the worker {name} has no {key}; add it")));
        } else if members[..index].iter().any(|other| other.name.eq_ignore_ascii_case(name)) {
            return Err(file.fault(*line, format!("there are two workers called {name}; rename one")));
        } else if let Some(unknown) = depends_on.iter().find(|name| !is_known(name)) {
            let names = list(members.iter().map(|member| &member.name));
            return Err(file.fault(*line, format!("{name} depends on {unknown}, but the workers are {names}")));
        }
    }
    let mut waiting = Vec::from_iter(members);
    while let Some(free) =
        waiting.iter().position(|it| waiting.iter().all(|other| !it.depends_on.contains(&other.name)))
    {
        waiting.remove(free);
    }
    waiting.first().map_or(Ok(()), |first| {
        let names = list(waiting.iter().map(|member| &member.name));
        Err(file.fault(first.line, format!("{names} wait for each other in a circle; remove a depends_on")))
    })
}
