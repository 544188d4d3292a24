//! The slash commands. Each is declared once, in its topic's table; dispatch, help, completion
//! and correction all read those tables.

mod agent;
mod completion;
mod config;
mod context;
mod conversations;
mod editing;
mod files;
mod general;
mod git;
mod help;
mod init;
mod knowledge;
mod mcp;
mod model;
mod navigation;
mod parallel;
mod processors;
mod saving;
pub mod scripts;
mod switching;
mod telegram;
mod variables;
pub mod words;
pub mod writing;

pub use agent::set_planning;
pub use completion::{Listed, complete, listed, meaning};
pub use config::{Scope, create_project_settings, edit as edit_settings, show_settings};
pub use conversations::recap;
pub use help::help_on;

use kinglet_workspace::Origin;

use crate::Answer;
use crate::automation::expand::Values;
use crate::automation::library::AGENTS;
use crate::automation::{agents, hooks};
use crate::chat::Chat;
use crate::session::Session;
use crate::stop::Stop;
use crate::wording::{nearest, opening};
use words::first_word;

type Outcome = Result<String, Stop>;

pub struct Command {
    name: &'static str,
    /// Other spellings. Words after the first are the arguments that one stands for.
    aliases: &'static [&'static str],
    /// Each way to call it: the arguments, and what that does.
    forms: &'static [(&'static str, &'static str)],
    takes: Takes,
    run: fn(&mut Chat, &str) -> Outcome,
}

impl Command {
    /// The first clause of its meaning.
    fn gist(&self) -> &'static str {
        let meaning = self.forms.first().map_or("", |(_, meaning)| meaning);
        meaning.split("; ").flat_map(|it| it.split(". ")).next().unwrap_or(meaning)
    }
}

#[derive(Clone, Copy)]
enum Takes {
    Nothing,
    /// A first word from these, or a number.
    Keyword(&'static [&'static str]),
    /// Any text, which may be one of these.
    Text(&'static [&'static str]),
    /// The same two, for a command that reads its arguments before any value is put into them.
    Written(&'static [&'static str]),
    WrittenText(&'static [&'static str]),
    Paths,
    Shell,
    Command,
}

const TOPICS: [(&str, &[Command]); 18] = [
    ("The agent", agent::COMMANDS),
    ("Files and programs", files::COMMANDS),
    ("Editing by hand", editing::COMMANDS),
    ("Saving", saving::COMMANDS),
    ("Finding code", navigation::COMMANDS),
    ("Knowledge", knowledge::COMMANDS),
    ("MCP servers", mcp::COMMANDS),
    ("Git", git::COMMANDS),
    ("Context", context::COMMANDS),
    ("Conversations", conversations::COMMANDS),
    ("Models", model::COMMANDS),
    ("Scripts and agents", scripts::COMMANDS),
    ("Variables", variables::COMMANDS),
    ("Processors, hooks", processors::COMMANDS),
    ("Several models", parallel::COMMANDS),
    ("Telegram", telegram::COMMANDS),
    ("Settings", config::COMMANDS),
    ("General", general::COMMANDS),
];

/// Each name that can be typed, with its command and the arguments that it implies.
fn spellings() -> impl Iterator<Item = (&'static str, &'static Command, &'static str)> {
    let commands = TOPICS.iter().flat_map(|(_, commands)| *commands);
    commands.flat_map(|command| {
        let names = [command.name].into_iter().chain(command.aliases.iter().copied()).map(first_word);
        names.map(move |(name, implied)| (name, command, implied))
    })
}

fn find(name: &str) -> Option<(&'static Command, &'static str)> {
    spellings()
        .find(|(spelling, ..)| spelling.eq_ignore_ascii_case(name))
        .map(|(_, command, implied)| (command, implied))
}

/// A message may begin with a path, such as `/usr/bin/env fails`.
pub fn is_command(line: &str) -> bool {
    let is_name = |rest: &str| !first_word(rest).0.contains(['/', '*', '.']);
    line.starts_with('!') || line.strip_prefix('/').is_some_and(is_name)
}

pub fn exists(name: &str) -> bool {
    find(name).is_some()
}

/// The command that `line` runs, under its own name.
pub fn name_in(line: &str) -> Option<&'static str> {
    if line.starts_with('!') { Some("run") } else { Some(find(first_word(line.strip_prefix('/')?).0)?.0.name) }
}

/// How to call a tool of a named agent, which is a command and perhaps its first word.
pub fn forms_of(tool: &str) -> String {
    let (name, action) = first_word(tool);
    let forms = find(name).into_iter().flat_map(|(command, _)| command.forms).filter(|(form, _)| !form.is_empty());
    let is_meant = |form: &str| action.is_empty() || first_word(form).0.split('|').any(|word| word == action);
    forms.filter(|(form, _)| is_meant(form)).map(|(form, meaning)| format!("/{name} {form}: {meaning}\n")).collect()
}

pub fn run(chat: &mut Chat, line: &str) -> Outcome {
    if let Some(shell_line) = line.strip_prefix('!') {
        crate::phone::permit(&chat.session, "run")?;
        let shell_line = Values::of(chat).fill_shell(shell_line.trim())?;
        return hooks::around(chat, "run", &shell_line, |chat| files::run_unseen(chat, &shell_line));
    }
    let (typed, written) = first_word(line.trim_start_matches('/'));
    let (command, implied) = match typed {
        "" => resolve(&chat.session, "help")?,
        _ if !exists(typed) && AGENTS.get(&chat.session, typed).is_some() => {
            (resolve(&chat.session, "agent")?.0, typed)
        }
        _ => resolve(&chat.session, typed)?,
    };
    crate::phone::permit(&chat.session, command.name)?;
    let filled = match command.takes {
        Takes::Written(_) | Takes::WrittenText(_) => written.to_owned(),
        Takes::Shell => Values::of(chat).fill_shell(written)?,
        _ if command.name == "save" && Values::of(chat).fill(written) != written => {
            Values::of(chat).fill_words(written)
        }
        _ => Values::of(chat).fill(written),
    };
    let mut arguments = format!("{implied} {filled}").trim().to_owned();
    match (command.takes, first_word(&arguments)) {
        (_, ("", _)) => {}
        (Takes::Nothing, _) => return Err(Stop::bad_usage(format!("/{} takes no arguments", command.name))),
        (Takes::Keyword(keywords) | Takes::Written(keywords), (word, rest))
            if !word.starts_with(|c: char| c.is_ascii_digit()) =>
        {
            let keyword = keyword(&chat.session, &format!("/{} ", command.name), word, keywords)?;
            arguments = format!("{keyword} {rest}").trim().to_owned();
        }
        _ => {}
    }
    agents::permit(chat, command.name, &arguments)?;
    hooks::around(chat, command.name, &arguments, |chat| (command.run)(chat, &arguments))
}

fn resolve(session: &Session, typed: &str) -> Result<(&'static Command, &'static str), Stop> {
    let names = spellings().map(|(name, ..)| name).filter(|name| name.len() > 2);
    let name =
        if find(typed).is_some() { typed } else { corrected(session, "/", typed, names, "/help lists the commands")? };
    find(name).ok_or_else(|| usage("help"))
}

fn keyword(session: &Session, before: &str, typed: &str, keywords: &[&'static str]) -> Result<&'static str, Stop> {
    match keywords.iter().find(|keyword| keyword.eq_ignore_ascii_case(typed)) {
        Some(keyword) => Ok(keyword),
        None => {
            corrected(session, before, typed, keywords.iter().copied(), &format!("choose from {}", keywords.join(", ")))
        }
    }
}

/// The option that `typed` was meant to be, if the user agrees. `before` is what precedes it on the line.
fn corrected<'o>(
    session: &Session,
    before: &str,
    typed: &str,
    options: impl IntoIterator<Item = &'o str>,
    remedy: &str,
) -> Result<&'o str, Stop> {
    let unknown = format!("there is no {before}{}", opening(typed, 80));
    let meant = nearest(typed, options).ok_or_else(|| Stop::bad_usage(format!("{unknown}; {remedy}")))?;
    // An agent's tools and paths are checked afterwards, and a turn spent on a slip is dear.
    if session.manner.origin == Origin::Model {
        session.user.warn(format!("{unknown}, so it is taken for {meant}"));
        return Ok(meant);
    }
    match session.user.confirm(format!("Did you mean {before}{meant}?"), true) {
        Answer::Yes => Ok(meant),
        Answer::Nobody => Err(Stop::bad_usage(format!("{unknown}; did you mean {before}{meant}?"))),
        _ => Err(Stop::bad_usage(format!("{unknown}; {remedy}"))),
    }
}

fn usage(name: &str) -> Stop {
    let forms = find(name).into_iter().flat_map(|(command, _)| command.forms);
    let forms = Vec::from_iter(forms.map(|(arguments, _)| format!("/{name} {arguments}").trim().to_owned()));
    Stop::bad_usage(format!("usage: {}", forms.join(", or ")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::table::SETTINGS;
    use std::collections::BTreeSet;

    #[test]
    fn no_name_is_declared_twice() {
        let mut seen = BTreeSet::new();
        let settings =
            SETTINGS.iter().flat_map(|setting| [setting.key].into_iter().chain(setting.aliases.iter().copied()));
        for name in spellings().map(|(name, ..)| format!("/{name}")).chain(settings.map(str::to_owned)) {
            assert!(seen.insert(name.clone()), "{name}");
        }
    }

    fn code(words: impl IntoIterator<Item = String>) -> String {
        Vec::from_iter(words.into_iter().map(|word| format!("`{}`", word.trim().replace('|', "\\|")))).join(", ")
    }

    /// With `UPDATE_DOCS` set, rewrites the page's part after the marker.
    fn check_page(name: &str, generated: &str) {
        const MARKER: &str = "<!-- From here on, generated by `UPDATE_DOCS=1 make test`. -->\n";
        let path = format!("{}/../../docs/{name}", env!("CARGO_MANIFEST_DIR"));
        let page = std::fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
        let wanted = format!("{}{MARKER}{generated}", page.split_once(MARKER).unwrap().0);
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(path, wanted).unwrap();
        } else {
            assert!(page == wanted, "docs/{name} is out of date; run `UPDATE_DOCS=1 make test`");
        }
    }

    #[test]
    fn the_manual_lists_every_command() {
        let mut page = String::new();
        for (topic, commands) in TOPICS {
            page += &format!("\n## {topic}\n\n| Command | Meaning | Also |\n|---|---|---|\n");
            for Command { name, aliases, forms, .. } in commands {
                let mut also = code(aliases.iter().map(|alias| format!("/{}", first_word(alias).0)));
                for (arguments, meaning) in *forms {
                    page += &format!(
                        "| {} | {meaning} | {} |\n",
                        code([format!("/{name} {arguments}")]),
                        std::mem::take(&mut also)
                    );
                }
            }
        }
        check_page("commands.md", &page);
    }

    #[test]
    fn the_manual_lists_every_setting() {
        let mut page = "\n## Keys\n\n| Key | Default | Meaning | Also |\n|---|---|---|---|\n".to_owned();
        for setting in SETTINGS {
            let (key, mark) = (setting.key, if setting.is_personal { " †" } else { "" });
            let (also, help) =
                (code(setting.aliases.iter().map(|&alias| alias.to_owned())), setting.help.replace('|', "\\|"));
            page += &format!("| `{key}`{mark} | {} | {help} | {also} |\n", setting.default.trim_matches('\''));
        }
        check_page("settings.md", &page);
    }
}
