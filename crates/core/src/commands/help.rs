//! `/help` and `/doc`.

use super::words::{first_word, words};
use super::{Command, Outcome, TOPICS, find, resolve, usage};
use crate::Event;
use crate::chat::Chat;
use crate::conversation::{Entry, Kind};
use crate::settings::table::SETTINGS;

const FOR_NEWCOMERS: [&str; 12] =
    ["fix", "undo", "diff", "read", "run", "model", "mode", "new", "resume", "copy", "doc", "exit"];
const HOW_TO_TYPE: &str = "Anything else is a message. @FILE attaches a file, and !COMMAND runs one.";

macro_rules! pages {
    ($($name:literal)*) => {
        pub const PAGE_NAMES: [&str; PAGES.len()] = [$($name),*];
        const PAGES: &[(&str, &str)] = &[$(($name, include_str!(concat!("../../../../docs/", $name, ".md")))),*];
    };
}

pages! {
    "install" "moving" "limits" "terminal" "chat" "fix" "guided" "agent" "plans" "map" "knowledge" "automation" "editors" "telegram" "commands" "hosts" "models" "settings" "safety" "stored-files"
    "benchmarks" "architecture"
}

fn line(command: &Command) -> String {
    format!("  /{:12}{}\n", command.name, command.gist())
}

fn introduction() -> String {
    let first = FOR_NEWCOMERS.into_iter().filter_map(find).map(|(command, _)| line(command));
    let topics = TOPICS.iter().map(|(topic, commands)| {
        format!("  {topic:20}{}\n", Vec::from_iter(commands.iter().map(|it| format!("/{}", it.name))).join(" "))
    });
    format!(
        "To begin with\n{}\nTopics\n{}\n{HOW_TO_TYPE}\n/help COMMAND explains one, /help all lists them all, and /help keys the keys.",
        String::from_iter(first),
        String::from_iter(topics)
    )
}

fn overview() -> String {
    let topics =
        TOPICS.iter().map(|(topic, commands)| format!("{topic}\n{}", String::from_iter(commands.iter().map(line))));
    format!("{}\n{HOW_TO_TYPE}", String::from_iter(topics))
}

fn details(Command { name, aliases, forms, .. }: &Command) -> String {
    let forms = forms
        .iter()
        .map(|(arguments, meaning)| format!("{}\n    {meaning}\n", format!("/{name} {arguments}").trim_end()));
    let aliases = aliases.iter().map(|alias| match first_word(alias) {
        (alias, "") => format!("/{alias}"),
        (alias, implied) => format!("/{alias} for /{name} {implied}"),
    });
    let aliases = Vec::from_iter(aliases).join(", ");
    format!("{}{}{aliases}", String::from_iter(forms), if aliases.is_empty() { "" } else { "Also: " })
}

/// The commands and settings that `topic` names or describes; failing that, all the commands.
pub fn help_on(topic: &str) -> String {
    let topic = topic.to_lowercase();
    let words =
        Vec::from_iter(topic.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 2 && *word != "kinglet"));
    let is_about = |text: &str| words.iter().any(|word| text.contains(word));
    let commands =
        TOPICS.iter().flat_map(|(_, commands)| *commands).filter(|command| is_about(command.name)).map(details);
    let settings = SETTINGS.iter().filter(|setting| is_about(setting.key));
    let found =
        Vec::from_iter(commands.chain(settings.map(|it| format!("Setting {} ({}): {}", it.key, it.default, it.help))));
    if found.is_empty() { overview() } else { found.join("\n") }
}

pub fn help(chat: &mut Chat, arguments: &str) -> Outcome {
    let words = words(arguments);
    let text = match words[..] {
        [] => introduction(),
        ["keys"] => return doc(chat, "terminal"),
        [all] if all.eq_ignore_ascii_case("all") => overview(),
        [name] | [name, "ctx"] => details(resolve(&chat.session, name.trim_start_matches('/'))?.0),
        _ => return Err(usage("help")),
    };
    chat.session.user.output(&text);
    if let [name, "ctx"] = words[..] {
        chat.add(Entry { label: format!("/help {name}"), ..Entry::new(Kind::Attachment, text) });
    }
    Ok(String::new())
}

pub fn doc(chat: &mut Chat, arguments: &str) -> Outcome {
    let (user, (name, manner)) = (&chat.session.user, first_word(arguments));
    let name = match name.to_lowercase().as_str() {
        "" => "",
        "mcp" => "knowledge",
        "proc" => "automation",
        _ => super::keyword(&chat.session, "/doc ", name, &PAGE_NAMES)?,
    };
    match (PAGES.iter().find(|(page, _)| *page == name), manner) {
        (Some((_, text)), "") => user.show(Event::Document((*text).to_owned())),
        (Some((_, text)), "raw") => user.output(text),
        (None, _) if name.is_empty() => {
            let title = |text: &str| text.lines().next().unwrap_or_default().trim_start_matches("# ").to_owned();
            user.table(["PAGE", "TITLE"], PAGES.iter().map(|(name, text)| [(*name).to_owned(), title(text)]));
            return Ok("/doc PAGE shows one.".to_owned());
        }
        _ => return Err(usage("doc")),
    }
    Ok(String::new())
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
        assert_eq!(FOR_NEWCOMERS.into_iter().filter_map(find).count(), 12);
    }
}
