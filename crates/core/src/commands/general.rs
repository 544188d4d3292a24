//! Help, status and leaving.

use super::words::{first_word, words};
use super::{Command, Outcome, TOPICS, Takes, model, resolve, usage};
use crate::chat::{Chat, described};
use crate::conversation::{Entry, Kind};
use crate::settings::table::SETTINGS;
use crate::wording::count;

const VERSION: &str = concat!("kinglet ", env!("CARGO_PKG_VERSION"));

pub const COMMANDS: &[Command] = &[
    Command {
        name: "help",
        aliases: &["h", "?"],
        forms: &[("[COMMAND [ctx]]", "List the commands, or explain one; `ctx` also shows that to the model")],
        takes: Takes::Command,
        run: help,
    },
    Command {
        name: "status",
        aliases: &[],
        forms: &[("", "Show the project, model, context, tokens and budgets")],
        takes: Takes::Nothing,
        run: status,
    },
    Command {
        name: "version",
        aliases: &[],
        forms: &[("", "Show Kinglet's version")],
        takes: Takes::Nothing,
        run: |chat, _| {
            chat.session.user.output(VERSION);
            Ok(String::new())
        },
    },
    Command {
        name: "exit",
        aliases: &["quit", "q"],
        forms: &[("", "Leave; the conversation is saved")],
        takes: Takes::Nothing,
        run: |chat, _| {
            chat.has_ended = true;
            Ok(String::new())
        },
    },
];

/// A bare name, and the first sentence of its meaning.
fn overview() -> String {
    let topics = TOPICS.iter().map(|(topic, commands)| {
        let lines = commands.iter().map(|command| {
            let meaning = command.forms.first().map_or("", |(_, meaning)| meaning);
            format!(
                "  /{:12}{}\n",
                command.name,
                meaning.split("; ").flat_map(|it| it.split(". ")).next().unwrap_or(meaning)
            )
        });
        format!("{topic}\n{}", String::from_iter(lines))
    });
    let more = "Anything else is a message. @FILE attaches a file, !COMMAND runs one, and /help COMMAND explains one.";
    format!("{}\n{more}", String::from_iter(topics))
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
    let settings = SETTINGS.iter().filter(|setting| !setting.is_idle && is_about(setting.key));
    let found =
        Vec::from_iter(commands.chain(settings.map(|it| format!("Setting {} ({}): {}", it.key, it.default, it.help))));
    if found.is_empty() { overview() } else { found.join("\n") }
}

fn help(chat: &mut Chat, arguments: &str) -> Outcome {
    let words = words(arguments);
    let text = match words[..] {
        [] => overview(),
        [name] | [name, "ctx"] => details(resolve(&chat.session, name.trim_start_matches('/'))?.0),
        _ => return Err(usage("help")),
    };
    chat.session.user.output(&text);
    if let [name, "ctx"] = words[..] {
        chat.add(Entry { label: format!("/help {name}"), ..Entry::new(Kind::Attachment, text) });
    }
    Ok(String::new())
}

fn status(chat: &mut Chat, _: &str) -> Outcome {
    let (tokens, window) = chat.fill();
    let (model, host) = match chat.providers.current() {
        Some((route, Some(info))) => (described(info), format!("{} ({})", route.host, info.runner)),
        Some((route, None)) => (route.model.clone(), format!("{} (not connected)", route.host)),
        None => (
            "none yet".to_owned(),
            chat.session.settings.host.as_ref().map_or("none yet".to_owned(), |it| it.to_string()),
        ),
    };
    let facts = [
        ("workspace", chat.session.workspace.root().display().to_string()),
        ("model", model),
        ("host", host),
        ("mode", chat.session.shown("mode")),
        ("context", format!("{tokens} / {window} tokens, {}", count(chat.conversation.entries().len(), "message"))),
        ("conversation", chat.conversation.log.id.clone()),
    ];
    chat.session.user.output(String::from_iter(facts.map(|(name, fact)| format!("{name:14}{fact}\n"))));
    Ok(model::tokens(chat))
}
