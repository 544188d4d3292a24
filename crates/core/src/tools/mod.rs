//! The model's tools. Each is declared once, in its topic's table; the prompt, the server's
//! declarations, dispatch and `/tools` all read those tables.
//!
//! Invariant: a tool gets its authority from the gate, never from being listed.

mod allowed;
mod arguments;
mod changing;
mod git;
mod knowing;
mod looking;
mod messaging;
mod planning;
mod running;
mod shell;

pub use arguments::Arguments;
pub use changing::{is_applicable, loses_key};
pub use knowing::call_borrowed;
pub use planning::todo_list;

use kinglet_workspace::{ProjectPath, WorkspaceError};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

use crate::agent::Agent;
use crate::automation::hooks::ToolUse;
use crate::providers::Fit;
use crate::session::Session;
use crate::stop::Stop;
use crate::{Status, wording};

/// From here on, declaring every tool costs a small share of the window.
pub const ROOMY_WINDOW: usize = 32_000;

const AICODERS_NAMES: [&str; 7] =
    ["read_file", "write_file", "edit_file", "run_shell", "list_files", "search_code", "find_files"];

/// The fingerprint of each file as the model last saw it.
pub type Seen = BTreeMap<ProjectPath, String>;

pub struct Tool {
    pub name: &'static str,
    /// Other agents' names for it.
    pub aliases: &'static str,
    /// Those that are advertised. `?` ends an optional one, then `#` a number and `!` a flag.
    parameters: &'static str,
    pub description: &'static str,
    offered: Offered,
    run: fn(&mut Agent, &Arguments) -> Outcome,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Offered {
    Always,
    /// In a roomy window, or when a request has one of these words.
    For(&'static str),
    /// Only then, since few users have a use for it.
    Cued(&'static str),
    Never,
}

pub enum Failure {
    /// For the model: what went wrong, and what to do next.
    Advice(String),
    EndsTurn(Stop),
}

pub type Outcome = Result<String, Failure>;

fn advice<T>(text: impl ToString) -> Result<T, Failure> {
    Err(Failure::Advice(text.to_string()))
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        if stop.status == Status::Interrupted { Self::EndsTurn(stop) } else { Self::Advice(stop.message) }
    }
}

impl From<WorkspaceError> for Failure {
    fn from(error: WorkspaceError) -> Self {
        match error {
            WorkspaceError::DiskFull(_) | WorkspaceError::Busy | WorkspaceError::Cancelled => {
                Self::EndsTurn(error.into())
            }
            _ => Self::Advice(error.to_string()),
        }
    }
}

fn all() -> impl Iterator<Item = &'static Tool> {
    [looking::TOOLS, changing::TOOLS, running::TOOLS, git::TOOLS, knowing::TOOLS, planning::TOOLS, messaging::TOOLS]
        .into_iter()
        .flatten()
}

pub fn listed() -> impl Iterator<Item = &'static Tool> {
    all().filter(|tool| tool.offered != Offered::Never)
}

/// Whatever the letter case, and however its words are joined.
pub fn find(name: &str) -> Option<&'static Tool> {
    let name = arguments::folded(name);
    all().find(|tool| {
        [tool.name].into_iter().chain(tool.aliases.split_whitespace()).any(|own| arguments::folded(own) == name)
    })
}

/// The same for the same model, so that its cache holds.
pub fn advertised(fit: Fit) -> impl Iterator<Item = &'static Tool> {
    listed().filter(move |tool| match tool.offered {
        Offered::For(_) => fit.window >= ROOMY_WINDOW,
        offered => offered == Offered::Always,
    })
}

/// Those that `request` calls for and the prompt lacks.
pub fn late(fit: Fit, request: &str) -> impl Iterator<Item = &'static Tool> {
    let words = Vec::from_iter(request.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase));
    let is_wanted = move |cues: &str| cues.split(' ').any(|cue| words.iter().any(|word| word == cue));
    all().filter(move |tool| match tool.offered {
        Offered::For(cues) => fit.window < ROOMY_WINDOW && is_wanted(cues),
        Offered::Cued(cues) => is_wanted(cues),
        Offered::Always | Offered::Never => false,
    })
}

pub fn signatures(tools: impl Iterator<Item = &'static Tool>) -> String {
    Vec::from_iter(tools.map(|tool| format!("{}: {}", tool.signature(), tool.description))).join("\n")
}

pub fn unknown(name: &str, fit: Fit) -> Failure {
    let names = Vec::from_iter(advertised(fit).map(|tool| tool.name)).join(", ");
    Failure::Advice(format!("there is no tool called {}; use one of {names}", wording::opening(name, 40)))
}

impl Tool {
    pub fn signature(&self) -> String {
        format!("{}({})", self.name, self.parameters.replace(['#', '!'], "").replace(' ', ", "))
    }

    pub fn declaration(&self) -> kinglet_model::Tool {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for parameter in self.parameters.split_whitespace() {
            let name = parameter.trim_end_matches(['?', '#', '!']);
            let kind = if parameter.ends_with('#') {
                "integer"
            } else if parameter.ends_with('!') {
                "boolean"
            } else {
                "string"
            };
            properties.insert(name.to_owned(), json!({"type": kind}));
            required.extend((!parameter.contains('?')).then_some(name));
        }
        let mut parameters = json!({"type": "object", "properties": properties});
        if !required.is_empty() {
            parameters["required"] = required.into();
        }
        kinglet_model::Tool { name: self.name.to_owned(), description: self.description.to_owned(), parameters }
    }

    /// What a call is about, for the user.
    pub fn subject(&self, arguments: &Arguments) -> String {
        let first = self.parameters.split_whitespace().next().unwrap_or("path").trim_end_matches(['?', '#', '!']);
        wording::opening(&arguments.text(first).unwrap_or_default(), 200)
    }

    pub fn call(&self, agent: &mut Agent, arguments: &Arguments) -> Outcome {
        hooked(agent, &self.uses(arguments), |agent| (self.run)(agent, arguments))
    }

    /// What hooks are told: aicoder's names beside the model's own, and one use for each file of a patch.
    fn uses(&self, arguments: &Arguments) -> Vec<ToolUse<'static>> {
        let as_use = |tool: &Tool, arguments: Value| {
            let aliases = tool.aliases.split_whitespace();
            let theirs = aliases.clone().find(|alias| AICODERS_NAMES.contains(alias)).unwrap_or(tool.name);
            ToolUse { names: [theirs, tool.name].into_iter().chain(aliases).collect(), arguments }
        };
        if let Some((edit, paths)) = find("edit").zip(changing::patched_files(self.name, arguments)) {
            return paths.into_iter().map(|path| as_use(edit, json!({"path": path}))).collect();
        }
        let mut given = arguments.0.clone();
        for own in self.parameters.split_whitespace().map(|it| it.trim_end_matches(['?', '#', '!'])) {
            given.extend(arguments.text(own).map(|text| (own.replace("_text", "_string"), text.into())));
        }
        vec![as_use(self, given.into())]
    }
}

fn hooked(agent: &mut Agent, uses: &[ToolUse], run: impl FnOnce(&mut Agent) -> Outcome) -> Outcome {
    uses.iter().try_for_each(|it| it.clear(&agent.chat.session))?;
    let outcome = run(agent);
    let followed = |text: String| {
        let said = String::from_iter(uses.iter().map(|it| it.follow(&agent.chat.session, &text)));
        text + &said
    };
    match outcome {
        Ok(text) => Ok(followed(text)),
        Err(Failure::Advice(text)) => advice(followed(text)),
        ending => ending,
    }
}

/// The place that a model means by `written`. One that exists only below the user's own folder is that one.
fn place(session: &Session, written: &str) -> Result<ProjectPath, Failure> {
    let (workspace, written) = (session.workspace, written.trim().trim_matches('`'));
    let written = if cfg!(windows) || workspace.root().join(written).exists() {
        written.to_owned()
    } else {
        written.replace('\\', "/")
    };
    let path = workspace.confine(&written).filter(|_| !written.contains(char::is_control));
    let nearby = || workspace.relative(&session.directory.join(&written));
    let Some(path) = path else {
        let written = wording::opening(&written, 100);
        return advice(format!("{written} is outside the project; give a path relative to the project's folder"));
    };
    let path = if path.under(workspace.root()).exists() { path } else { nearby().unwrap_or(path) };
    if workspace.is_private(&path)? {
        return advice(format!("the user keeps {path} from you, in .kingletignore; go on without it"));
    }
    Ok(path)
}

fn existing(session: &Session, written: &str) -> Result<ProjectPath, Failure> {
    let path = place(session, written)?;
    if path.under(session.workspace.root()).exists() { Ok(path) } else { Err(missing(session, &path)) }
}

fn missing(session: &Session, path: &ProjectPath) -> Failure {
    let files = session.workspace.files().unwrap_or_default();
    let namesakes = Vec::from_iter(files.iter().filter(|file| file.file_name().eq_ignore_ascii_case(path.file_name())));
    Failure::Advice(match wording::nearest(path.as_str(), files.iter().map(ProjectPath::as_str)) {
        _ if !namesakes.is_empty() => format!("there is no {path}; did you mean {}?", wording::list(namesakes)),
        Some(meant) => format!("there is no {path}; did you mean {meant}?"),
        None => format!("there is no {path}; the project has {}", wording::list(&files)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_leads_to_its_own_tool() {
        for tool in all() {
            for name in [tool.name].into_iter().chain(tool.aliases.split_whitespace()) {
                assert_eq!(find(&name.to_uppercase()).map(|found| found.name), Some(tool.name));
            }
        }
    }
}
