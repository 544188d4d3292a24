//! `/help` and `/doc`, which explain the commands and show the manual.

use kinglet_agent::TurnContext;
use kinglet_base::Result;
use kinglet_protocol::Event;
use kinglet_session::User;
use kinglet_session::conversation::{Entry, EntryKind};
use kinglet_session::settings::SETTINGS;
use kinglet_session::words::{first_word, words};
use kinglet_workspace::Authority;

use super::correction;
use super::row::{SlashCommand, Takes};
use super::table::{self, TOPICS, usage};

const FOR_NEWCOMERS: [&str; 12] =
    ["repair", "undo", "diff", "read", "run", "model", "mode", "new", "resume", "copy", "doc", "exit"];
const HOW_TO_TYPE: &str = "Anything else is a message. @FILE attaches a file, and !COMMAND runs one.";
const WHICH_FIX: &str =
    "/repair mends failing tests, as `kinglet fix` does. /fix FILE changes one line, and runs no tests.";
/// [`help_on`] ignores shorter words, which would match too many commands and settings.
const MIN_SEARCH_WORD_BYTES: usize = 3;

/// Builds the pages under `docs/` into the program.
macro_rules! pages {
    ($($name:literal)*) => {
        const PAGE_NAMES: &[&str] = &[$($name),*];
        const PAGES: &[(&str, &str)] = &[$(($name, include_str!(concat!("../../../../docs/", $name, ".md")))),*];
    };
}

pages! {
    "install" "start" "moving" "fix" "chat" "guided" "agent" "plans" "map" "knowledge" "troubleshooting" "models"
    "safety" "integrations" "automation" "flags" "commands" "settings" "stored-files" "benchmarks" "architecture"
}

pub const COMMANDS: &[SlashCommand] = &[
    SlashCommand {
        name: "help",
        aliases: &["h", "?"],
        forms: &[
            ("[COMMAND [ctx]]", "Show the main commands, or explain one; `ctx` also shows that to the model"),
            ("all", "List every command"),
        ],
        takes: Takes::CommandName,
        works_from_phone: true,
        agent_tool_rank: Some(15),
        run: |interpreter, arguments| help(&mut interpreter.turn, arguments),
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "doc",
        aliases: &["docs"],
        forms: &[("[PAGE [raw]]", "List the manual's pages, or read one; `raw` shows its Markdown")],
        takes: Takes::Text(PAGE_NAMES),
        run: |interpreter, arguments| doc(interpreter.user(), interpreter.turn.authority, arguments),
        ..SlashCommand::DEFAULT
    },
];

fn help(turn: &mut TurnContext, arguments: &str) -> Result<String> {
    let user = &turn.env.user;
    let words = words(arguments);
    let text = match words[..] {
        [] => introduction(),
        ["keys"] => return doc(user, turn.authority, "chat"),
        [all] if all.eq_ignore_ascii_case("all") => overview(),
        [name] | [name, "ctx"] => {
            details(correction::command(user, turn.authority, name.trim_start_matches('/'))?.command)
        }
        _ => return Err(usage("help")),
    };
    user.output(&text);
    if let [name, "ctx"] = words[..] {
        turn.add(Entry { label: format!("/help {name}"), ..Entry::new(EntryKind::Attachment, text) });
    }
    Ok(String::new())
}

/// Explains the commands and settings that `topic` names or describes. Failing that, lists all the commands.
pub fn help_on(topic: &str) -> String {
    let topic = topic.to_lowercase();
    let words: Vec<_> = topic
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| word.len() >= MIN_SEARCH_WORD_BYTES && *word != "kinglet")
        .collect();
    let is_about = |name: &str| words.iter().any(|word| name.contains(word));

    let mut found: Vec<_> = table::commands().filter(|command| is_about(command.name)).map(details).collect();
    for setting in SETTINGS.iter().filter(|setting| is_about(setting.key)) {
        found.push(format!("Setting {} ({}): {}", setting.key, setting.default, setting.help));
    }
    if found.is_empty() { overview() } else { found.join("\n") }
}

fn summary_line(command: &SlashCommand) -> String {
    format!("  /{:12}{}\n", command.name, command.gist())
}

fn introduction() -> String {
    let first: String =
        FOR_NEWCOMERS.into_iter().filter_map(table::find).map(|spelling| summary_line(spelling.command)).collect();
    let mut topics = String::new();
    for topic in TOPICS {
        let names: Vec<_> = topic.commands().map(|command| format!("/{}", command.name)).collect();
        topics += &format!("  {:20}{}\n", topic.title, names.join(" "));
    }
    format!(
        "To begin with\n{first}\nTopics\n{topics}\n{HOW_TO_TYPE}\n{WHICH_FIX}\n\
         /help COMMAND explains one, /help all lists them all, and /help keys the keys."
    )
}

fn overview() -> String {
    let mut text = String::new();
    for topic in TOPICS {
        text += &format!("{}\n", topic.title);
        text.extend(topic.commands().map(summary_line));
    }
    format!("{text}\n{HOW_TO_TYPE}")
}

fn details(command: &SlashCommand) -> String {
    let name = command.name;
    let mut text = String::new();
    for (arguments, meaning) in command.forms {
        let call = format!("/{name} {arguments}");
        text += &format!("{}\n    {meaning}\n", call.trim_end());
    }
    let aliases: Vec<_> = command
        .aliases
        .iter()
        .map(|alias| match first_word(alias) {
            (alias, "") => format!("/{alias}"),
            (alias, implied) => format!("/{alias} for /{name} {implied}"),
        })
        .collect();
    if !aliases.is_empty() {
        text += &format!("Also: {}", aliases.join(", "));
    }
    text
}

fn doc(user: &User, authority: Authority, arguments: &str) -> Result<String> {
    let (typed, option) = first_word(arguments);
    let name = match typed.to_lowercase().as_str() {
        "" => return Ok(list_pages(user)),
        "mcp" => "integrations",
        "proc" => "automation",
        _ => correction::keyword(user, authority, "/doc ", typed, PAGE_NAMES)?,
    };
    match (PAGES.iter().find(|(page, _)| *page == name), option) {
        (Some((_, text)), "") => user.show(Event::Document((*text).to_owned())),
        (Some((_, text)), "raw") => user.output(text),
        _ => return Err(usage("doc")),
    }
    Ok(String::new())
}

fn list_pages(user: &User) -> String {
    let title = |text: &str| text.lines().next().unwrap_or_default().trim_start_matches("# ").to_owned();
    user.table(["PAGE", "TITLE"], PAGES.iter().map(|(name, text)| [(*name).to_owned(), title(text)]));
    "/doc PAGE shows one.".to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_page_and_first_command_is_there() {
        let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs")).unwrap();
        for file in files.map(|file| file.unwrap().file_name().into_string().unwrap()) {
            assert!(file.strip_suffix(".md").is_none_or(|name| PAGE_NAMES.contains(&name)), "{file}");
        }
        for name in FOR_NEWCOMERS {
            assert!(table::find(name).is_some(), "{name}");
        }
    }
}
