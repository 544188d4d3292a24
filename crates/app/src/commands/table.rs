//! The table of all commands, by topic, and the ways to look one up.

use std::iter;

use kinglet_base::Error;
use kinglet_session::words::first_word;

use super::row::SlashCommand;
use super::{
    agent, aliases, backups, changes, config, context, conversations, diff, editing, general, git, help, hooks, init,
    instructions, knowledge, mcp, memory, navigation, parallel, processors, prompts, reading, requests, rewind, saving,
    scripts, shell, skills, switching, teams, telegram, trust, variables, vision,
};

/// Spellings shorter than this are never suggested.
const MIN_SUGGESTED_BYTES: usize = 3;

/// The commands that help and the manual list under one heading.
pub struct Topic {
    pub title: &'static str,
    modules: &'static [&'static [SlashCommand]],
}

impl Topic {
    /// Returns its commands, in the order in which they are listed.
    pub fn commands(&self) -> impl Iterator<Item = &'static SlashCommand> + use<> {
        self.modules.iter().copied().flatten()
    }
}

/// Every topic, in the order of the manual.
pub const TOPICS: &[Topic] = &[
    Topic { title: "The agent", modules: &[agent::COMMANDS] },
    Topic {
        title: "Files and programs",
        modules: &[reading::COMMANDS, shell::COMMANDS, diff::COMMANDS, changes::COMMANDS],
    },
    Topic { title: "Editing by hand", modules: &[editing::COMMANDS] },
    Topic { title: "Saving", modules: &[saving::COMMANDS, backups::COMMANDS] },
    Topic { title: "Finding code", modules: &[navigation::COMMANDS] },
    Topic { title: "Knowledge", modules: &[knowledge::COMMANDS, memory::COMMANDS, vision::COMMANDS] },
    Topic { title: "MCP servers", modules: &[mcp::COMMANDS] },
    Topic { title: "Git", modules: &[git::COMMANDS] },
    Topic { title: "Context", modules: &[context::COMMANDS, instructions::COMMANDS, skills::COMMANDS] },
    Topic { title: "Conversations", modules: &[conversations::COMMANDS, rewind::COMMANDS] },
    Topic { title: "Models", modules: &[switching::COMMANDS, requests::COMMANDS] },
    Topic { title: "Scripts and agents", modules: &[scripts::COMMANDS] },
    Topic { title: "Variables", modules: &[variables::COMMANDS, aliases::COMMANDS, prompts::COMMANDS] },
    Topic { title: "Processors, hooks", modules: &[processors::COMMANDS, hooks::COMMANDS] },
    Topic { title: "Several models", modules: &[parallel::COMMANDS, teams::COMMANDS] },
    Topic { title: "Telegram", modules: &[telegram::COMMANDS] },
    Topic { title: "Settings", modules: &[config::COMMANDS, trust::COMMANDS] },
    Topic { title: "General", modules: &[help::COMMANDS, init::COMMANDS, general::COMMANDS] },
];

/// A name that can be typed after a slash.
#[derive(Clone, Copy)]
pub struct Spelling {
    pub name: &'static str,
    pub command: &'static SlashCommand,
    /// The arguments that the name stands for, which go before those that are typed.
    pub implied: &'static str,
}

/// Returns every command, in the order of the manual.
pub fn commands() -> impl Iterator<Item = &'static SlashCommand> {
    TOPICS.iter().flat_map(Topic::commands)
}

fn spellings() -> impl Iterator<Item = Spelling> {
    commands().flat_map(|command| {
        let written = iter::once(command.name).chain(command.aliases.iter().copied());
        written.map(first_word).map(move |(name, implied)| Spelling { name, command, implied })
    })
}

/// Returns the names that completion and correction may offer.
pub fn suggested_names() -> impl Iterator<Item = &'static str> {
    spellings().map(|spelling| spelling.name).filter(|name| name.len() >= MIN_SUGGESTED_BYTES)
}

/// Looks up a name without its slash, in any letter case.
pub fn find(name: &str) -> Option<Spelling> {
    spellings().find(|spelling| spelling.name.eq_ignore_ascii_case(name))
}

/// Returns the canonical name of the command that `line` runs, even if the line uses another spelling.
pub fn name_in(line: &str) -> Option<&'static str> {
    if line.starts_with('!') {
        return Some(shell::RUN.name);
    }
    let (typed, _) = first_word(line.strip_prefix('/')?);
    Some(find(typed)?.command.name)
}

/// Returns the commands that a named agent may have as tools.
pub fn grantable() -> Vec<&'static str> {
    let mut granted: Vec<_> = commands().filter(|command| command.agent_tool_rank.is_some()).collect();
    granted.sort_by_key(|command| command.agent_tool_rank);
    granted.into_iter().map(|command| command.name).collect()
}

fn forms(name: &str) -> &'static [(&'static str, &'static str)] {
    find(name).map(|spelling| spelling.command.forms).unwrap_or_default()
}

/// Describes the forms of a named agent's `tool`. A tool is a command name, optionally followed by a keyword that
/// limits it to some of the command's forms.
pub fn forms_of(tool: &str) -> String {
    let (name, action) = first_word(tool);
    let is_meant = |form: &str| action.is_empty() || first_word(form).0.split('|').any(|word| word == action);
    forms(name)
        .iter()
        .filter(|(form, _)| !form.is_empty() && is_meant(form))
        .map(|(form, meaning)| format!("/{name} {form}: {meaning}\n"))
        .collect()
}

/// Makes the error that lists the ways to call a command.
pub fn usage(name: &str) -> Error {
    let calls: Vec<_> = forms(name).iter().map(|(form, _)| format!("/{name} {form}").trim().to_owned()).collect();
    Error::bad_usage(format!("usage: {}", calls.join(", or ")))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::{env, fs, mem};

    use kinglet_session::settings::SETTINGS;

    use super::*;

    #[test]
    fn no_name_is_declared_twice() {
        let commands = spellings().map(|spelling| format!("/{}", spelling.name));
        let settings =
            SETTINGS.iter().flat_map(|setting| iter::once(setting.key).chain(setting.aliases.iter().copied()));
        let mut seen = BTreeSet::new();
        for name in commands.chain(settings.map(str::to_owned)) {
            assert!(seen.insert(name.clone()), "{name}");
        }
    }

    #[test]
    fn a_line_names_its_command() {
        for (line, name) in [
            ("!ls", Some("run")),
            ("/READ a.py", Some("read")),
            ("/compact", Some("ctx")),
            ("/nothing", None),
            ("read a.py", None),
        ] {
            assert_eq!(name_in(line), name, "{line}");
        }
    }

    #[test]
    fn the_manual_lists_what_an_agent_may_be_granted() {
        let page = fs::read_to_string(page_path("automation.md")).unwrap();
        assert!(page.contains(&format!("`{}`", grantable().join(" "))));
    }

    #[test]
    fn the_manual_lists_every_command() {
        let mut page = String::new();
        for topic in TOPICS {
            page += &format!("\n## {}\n\n| Command | Meaning | Also |\n|---|---|---|\n", topic.title);
            for SlashCommand { name, aliases, forms, .. } in topic.commands() {
                let mut also = code_list(aliases.iter().map(|alias| format!("/{}", first_word(alias).0)));
                for (arguments, meaning) in *forms {
                    let call = code(&format!("/{name} {arguments}"));
                    page += &format!("| {call} | {meaning} | {} |\n", mem::take(&mut also));
                }
            }
        }
        check_page("commands.md", &page);
    }

    #[test]
    fn the_manual_lists_every_setting() {
        let mut page = "\n## Keys\n\n| Key | Default | Meaning | Also |\n|---|---|---|---|\n".to_owned();
        for setting in SETTINGS {
            let mark = if setting.is_personal { " †" } else { "" };
            let default = setting.default.trim_matches('\'');
            let help = setting.help.replace('|', "\\|");
            let also = code_list(setting.aliases.iter().map(|&alias| alias.to_owned()));
            page += &format!("| `{}`{mark} | {default} | {help} | {also} |\n", setting.key);
        }
        check_page("settings.md", &page);
    }

    fn code(text: &str) -> String {
        format!("`{}`", text.trim().replace('|', "\\|"))
    }

    fn code_list(words: impl Iterator<Item = String>) -> String {
        words.map(|word| code(&word)).collect::<Vec<_>>().join(", ")
    }

    fn page_path(name: &str) -> String {
        format!("{}/../../docs/{name}", env!("CARGO_MANIFEST_DIR"))
    }

    /// Compares the part of a page after the marker with `generated`. With `UPDATE_DOCS` set, rewrites it instead.
    fn check_page(name: &str, generated: &str) {
        const MARKER: &str = "<!-- From here on, generated by `UPDATE_DOCS=1 make test`. -->\n";
        let path = page_path(name);
        let page = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
        let wanted = format!("{}{MARKER}{generated}", page.split_once(MARKER).unwrap().0);
        if env::var_os("UPDATE_DOCS").is_some() {
            fs::write(path, wanted).unwrap();
        } else {
            assert!(page == wanted, "docs/{name} is out of date; run `UPDATE_DOCS=1 make test`");
        }
    }
}
