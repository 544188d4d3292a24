//! `/init`, which sets a project up for Kinglet.
//!
//! The draft of `AGENTS.md` is built from the README, the project map and the build manifest. No model writes it, since a small
//! model would invent instructions.

use kinglet_agent::map;
use kinglet_base::wording::excerpt;
use kinglet_base::{ChangeSet, FileChange, ProjectPath, Result, Text};
use kinglet_runner::Suite;
use kinglet_session::settings::PROJECT_FILE;
use kinglet_session::writing::{in_project, write_in_project};
use kinglet_session::{Env, Instructions, Thread, editing, trust};
use kinglet_workspace::Authority;

use super::row::SlashCommand;

/// Limits the project outline in `AGENTS.md`. The model reads that file in every new conversation, which is slow on a
/// CPU.
const LAYOUT_TOKENS: usize = 200;
/// A line of fewer words is a heading or a badge rather than a description.
const MIN_DESCRIPTION_WORDS: usize = 3;
const MAX_DESCRIPTION_BYTES: usize = 400;
const NEW_SETTINGS: &str = "# This project's settings for Kinglet. `kinglet --config` lists the keys.\nversion = 1\n";

pub const COMMANDS: &[SlashCommand] = &[SlashCommand {
    name: "init",
    forms: &[("", "Create `.kinglet/`, and offer an `AGENTS.md` drawn from the code")],
    run: |interpreter, _| init(interpreter.turn.env, interpreter.turn.authority, interpreter.turn.thread),
    ..SlashCommand::DEFAULT
}];

fn init(env: &mut Env, authority: Authority, thread: &mut Thread) -> Result<String> {
    env.user.note(create_project_settings(env, authority)?);
    let path = in_project(env, &env.workspace.root().join("AGENTS.md").to_string_lossy())?;
    if env.workspace.read(&path)?.is_some() {
        return Ok(format!("{path} exists already, and is left alone."));
    }
    let change = FileChange { path, before: None, after: Some(draft_instructions(env)?.into_bytes()) };
    editing::offer(env, authority, ChangeSet(vec![change]), "/init")?;
    thread.instructions = Instructions::read(env);
    Ok("Wrote AGENTS.md; add your conventions to it.".to_owned())
}

/// Creates the project's settings file and marks it as trusted. An existing file is left alone.
pub fn create_project_settings(env: &Env, authority: Authority) -> Result<String> {
    if trust::project_file(env.workspace)?.is_some() {
        return Ok(format!("{PROJECT_FILE} exists already."));
    }
    write_in_project(env, authority, trust::project_path(), NEW_SETTINGS.into(), "init")?;
    trust::grant(env.workspace, [(trust::project_path(), NEW_SETTINGS.into())])?;
    Ok(format!("Created {PROJECT_FILE}."))
}

fn draft_instructions(env: &Env) -> Result<String> {
    let name = env.workspace.root().file_name().unwrap_or_default().to_string_lossy();
    let mut text = format!("# {name}\n");
    if let Some(description) = description(env) {
        text += &format!("\n{description}\n");
    }
    if let Some(suite) = Suite::find(env.workspace, &ProjectPath::default(), &env.settings().folders) {
        text += "\n## Commands\n\n";
        text.extend(suite.commands_to_read().map(|command| format!("- `{command}`\n")));
    }
    let layout = map::with(env, |map| map.overview(LAYOUT_TOKENS))?;
    if !layout.is_empty() {
        text += "\n## Layout\n\n";
        text.extend(layout.lines().map(|line| format!("- {line}\n")));
    }
    Ok(text)
}

/// Returns what the project's authors say that it is, in a manifest or else in the README.
fn description(env: &Env) -> Option<String> {
    let read = |name: &str| {
        let path =
            ProjectPath::new(name).filter(|path| env.workspace.is_private(path).is_ok_and(|is_private| !is_private))?;
        Some(Text::new(env.workspace.read(&path).ok()??)?.view().to_owned())
    };
    let in_toml = |name: &str, table: &str| {
        Some(read(name)?.parse::<toml::Table>().ok()?.get(table)?.get("description")?.as_str()?.to_owned())
    };
    let in_json = || Some(read("package.json")?.parse::<serde_json::Value>().ok()?["description"].as_str()?.to_owned());
    let in_readme = || first_paragraph(&["README.md", "README.rst", "README"].into_iter().find_map(read)?);
    let in_manifest =
        in_toml("pyproject.toml", "project").or_else(|| in_toml("Cargo.toml", "package")).or_else(in_json);
    let description = in_manifest.filter(|description| !description.is_empty()).or_else(in_readme)?;
    Some(excerpt(&description, MAX_DESCRIPTION_BYTES))
}

/// Finds the first paragraph of prose, after any headings and badges.
fn first_paragraph(readme: &str) -> Option<String> {
    let is_prose = |line: &&str| line.starts_with(|first: char| first.is_alphabetic() || "`*_".contains(first));
    let is_underlined = |paragraph: &&str| paragraph.contains("\n==") || paragraph.contains("\n--");
    let mut paragraphs = readme.split("\n\n").filter(|paragraph| !is_underlined(paragraph));
    paragraphs.find_map(|paragraph| {
        let lines = paragraph.lines().skip_while(|line| line.starts_with('#')).take_while(is_prose);
        let words: Vec<_> = lines.flat_map(str::split_whitespace).collect();
        (words.len() >= MIN_DESCRIPTION_WORDS).then(|| words.join(" "))
    })
}
