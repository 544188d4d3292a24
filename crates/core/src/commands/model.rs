//! Commands about the model and how it is asked.

use kinglet_model::routing::Purpose;

use super::words::first_word;
use super::{Command, Outcome, Takes, config, switching, usage};
use crate::chat::Chat;
use crate::doctor;
use crate::providers::quota;
use crate::session::Session;
use crate::settings::layers::{Source, path_of};
use crate::settings::table::Key;
use crate::stop::Stop;

/// The settings that `/param` shows and resets.
const PARAMS: [&str; 4] = ["sampling", "params", "think", "servers.silence_seconds"];

pub const COMMANDS: &[Command] = &[
    Command {
        name: "model",
        aliases: &[],
        forms: &[
            ("[NAME] [-sc]", "Pick or name a model, and make it your default"),
            ("auto", "Let Kinglet choose, and route where it can"),
            ("load|unload", "Load the model now, or free its memory"),
        ],
        takes: Takes::Text(&["auto", "load", "unload"]),
        run: switching::model,
    },
    Command {
        name: "host",
        aliases: &[],
        forms: &[(
            "[URL [MODEL]] [-sc]",
            "Show or change the host; -sc carries the conversation to another machine unasked",
        )],
        takes: Takes::Text(&["local", "gemini", "ollama://", "openai://"]),
        run: switching::host,
    },
    Command {
        name: "fast",
        aliases: &["f"],
        forms: &[("[MESSAGE]", "Use the fast tier for one message")],
        takes: Takes::Text(&[]),
        run: |chat, message| tier(chat, Purpose::Fast, message),
    },
    Command {
        name: "smart",
        aliases: &["s"],
        forms: &[("[MESSAGE]", "Use the smart tier for one message")],
        takes: Takes::Text(&[]),
        run: |chat, message| tier(chat, Purpose::Smart, message),
    },
    Command {
        name: "param",
        aliases: &[],
        forms: &[(
            "[KEY VALUE|clear]",
            "Show, set or reset what goes with each request, such as `temperature` or `timeout`",
        )],
        takes: Takes::Text(&[
            "clear",
            "temperature",
            "max_tokens",
            "timeout",
            "top_p",
            "top_k",
            "seed",
            "enable_thinking",
        ]),
        run: param,
    },
    Command {
        name: "think",
        aliases: &[],
        forms: &[
            ("on|off|auto", "Whether a model that can think does"),
            ("show|hide", "Whether you see its thinking"),
            ("include|exclude", "Whether it sees its earlier thinking"),
        ],
        takes: Takes::Keyword(&["on", "off", "auto", "show", "hide", "include", "exclude"]),
        run: think,
    },
    Command {
        name: "tokens",
        aliases: &[],
        forms: &[("", "Show the requests and tokens used, and what is left of each budget")],
        takes: Takes::Nothing,
        run: |chat, _| Ok(tokens(chat)),
    },
    Command {
        name: "doctor",
        aliases: &[],
        forms: &[("", "Try the model, and report on the machine")],
        takes: Takes::Nothing,
        run: |chat, _| doctor::run(&chat.session, &mut chat.providers),
    },
];

fn tier(chat: &mut Chat, purpose: Purpose, message: &str) -> Outcome {
    chat.next_purpose = Some(purpose);
    if !message.is_empty() {
        return chat.say(message);
    }
    Ok(match chat.providers.routes(&chat.session)? {
        [only] => {
            format!("{} is the only model, so it gets the next message; the setting `routes` adds tiers.", only.model)
        }
        routes => format!("The next message goes to {} if it can.", routes[purpose.order(routes)[0]].model),
    })
}

pub fn clear_params(session: &mut Session) -> Result<(), Stop> {
    PARAMS.iter().for_each(|name| session.layers.unset(Source::Typed, &path_of(name)));
    session.settle()
}

fn param(chat: &mut Chat, arguments: &str) -> Outcome {
    match first_word(arguments) {
        ("", _) => config::show_under(&chat.session, &PARAMS),
        ("clear", "") => {
            return clear_params(&mut chat.session).map(|()| "Parameters reset to your settings.".to_owned());
        }
        (_, "") => return Err(usage("param")),
        (name, value) => {
            let key = Key::of_parameter(name);
            let value = key.setting.kind.read(value);
            chat.session.set(&key, value.clone())?;
            return Ok(format!("{} = {value}", key.name()));
        }
    }
    Ok(String::new())
}

fn think(chat: &mut Chat, word: &str) -> Outcome {
    let session = &mut chat.session;
    match word {
        "" => {}
        "on" | "off" => session.set(&Key::known("think.enabled"), word == "on")?,
        "show" | "hide" => session.set(&Key::known("think.show"), word == "show")?,
        "include" | "exclude" => session.set(&Key::known("think.exclude"), word == "exclude")?,
        "auto" => {
            session.layers.unset(Source::Typed, &path_of("think.enabled"));
            session.settle()?;
        }
        _ => return Err(usage("think")),
    }
    let think = &session.settings.think;
    let enabled = think.enabled.map_or("automatic", |is_on| if is_on { "on" } else { "off" });
    let (shown, kept) =
        (if think.show { "shown" } else { "hidden" }, if think.exclude { "left out of" } else { "kept in" });
    Ok(format!("Thinking is {enabled}, {shown}, and {kept} the context."))
}

pub fn tokens(chat: &mut Chat) -> String {
    chat.providers.window(&chat.session);
    let mut quotas = chat.providers.with_ledger(&chat.session, |ledger, routes| {
        Vec::from_iter(routes.iter().map(|route| (route.to_string(), quota(ledger, route))))
    });
    let earlier = chat.providers.spent.keys().filter(|name| quotas.iter().all(|(current, _)| current != *name));
    quotas.extend(Vec::from_iter(earlier.map(|name| (name.clone(), String::new()))));
    let rows = quotas.into_iter().map(|(name, quota)| {
        let (requests, usage) = chat.providers.spent.get(&name).cloned().unwrap_or_default();
        let [requests, read, cached, written, thought] =
            [requests, usage.prompt_tokens, usage.cached_tokens, usage.reply_tokens, usage.thinking_tokens]
                .map(|it| it.to_string());
        [name, requests, read, cached, written, thought, quota]
    });
    chat.session.user.table(["MODEL", "REQUESTS", "IN", "CACHED", "OUT", "THINKING", "BUDGET"], rows);
    String::new()
}
