//! Commands that set how requests are sent to the model, and that report token usage.

use kinglet_automation::{Interpreter, messages};
use kinglet_base::Result;
use kinglet_model::routing::Purpose;
use kinglet_session::models::{RouteUsage, quota};
use kinglet_session::settings::{SettingKey, SettingSource, path_of};
use kinglet_session::words::first_word;
use kinglet_session::{Env, Models};
use kinglet_workspace::Authority;

use super::config::show_settings_under;
use super::row::{SlashCommand, Takes};
use super::table::usage;
use crate::doctor;

/// The settings that `/param` shows and resets.
const PARAMETER_GROUPS: [&str; 4] = ["sampling", "params", "think", "servers.silence_seconds"];

pub const COMMANDS: &[SlashCommand] = &[
    SlashCommand {
        name: "fast",
        aliases: &["f"],
        forms: &[("[MESSAGE]", "Use the fast tier for one message")],
        takes: Takes::Text(&[]),
        run: |interpreter, message| use_tier(interpreter, Purpose::Fast, message),
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "smart",
        aliases: &["s"],
        forms: &[("[MESSAGE]", "Use the smart tier for one message")],
        takes: Takes::Text(&[]),
        run: |interpreter, message| use_tier(interpreter, Purpose::Smart, message),
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "param",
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
        run: |interpreter, arguments| param(interpreter.turn.env, interpreter.turn.authority, arguments),
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "think",
        forms: &[
            ("on|off|auto", "Whether a model that can think does"),
            ("show|hide", "Whether you see its thinking"),
            ("include|exclude", "Whether it sees its earlier thinking"),
        ],
        takes: Takes::Keyword(&["on", "off", "auto", "show", "hide", "include", "exclude"]),
        run: |interpreter, word| think(interpreter.turn.env, interpreter.turn.authority, word),
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "tokens",
        forms: &[("", "Show the requests and tokens used, and what is left of each budget")],
        works_from_phone: true,
        run: |interpreter, _| {
            show_tokens(interpreter.turn.env, interpreter.turn.models);
            Ok(String::new())
        },
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "doctor",
        forms: &[("", "Try the model, and report on the machine")],
        run: |interpreter, _| doctor::run(interpreter.turn.env, interpreter.turn.models),
        ..SlashCommand::DEFAULT
    },
];

fn use_tier(interpreter: &mut Interpreter, purpose: Purpose, message: &str) -> Result<String> {
    interpreter.turn.models.set_next_purpose(purpose);
    if !message.is_empty() {
        return messages::send(interpreter, message);
    }
    Ok(match interpreter.turn.models.routes(interpreter.turn.env)? {
        [only] => {
            format!("{} is the only model, so it gets the next message; the setting `routes` adds tiers.", only.model)
        }
        routes => format!("The next message goes to {} if it can.", routes[purpose.order(routes)[0]].model),
    })
}

fn param(env: &mut Env, authority: Authority, arguments: &str) -> Result<String> {
    match first_word(arguments) {
        ("", _) => {
            show_settings_under(env, &PARAMETER_GROUPS);
            Ok(String::new())
        }
        ("clear", "") => {
            reset_parameters(env)?;
            Ok("Parameters reset to your settings.".to_owned())
        }
        (_, "") => Err(usage("param")),
        (name, text) => {
            let key = SettingKey::of_parameter(name);
            let value = key.setting.kind.read(text);
            env.set(authority, &key, value.clone())?;
            Ok(format!("{} = {value}", key.name()))
        }
    }
}

/// Drops the parameters that have been typed since Kinglet started.
pub fn reset_parameters(env: &mut Env) -> Result<()> {
    env.edit_layers(|layers| {
        for group in PARAMETER_GROUPS {
            layers.unset(SettingSource::Typed, &path_of(group));
        }
    })
}

fn think(env: &mut Env, authority: Authority, word: &str) -> Result<String> {
    match word {
        "" => {}
        "on" | "off" => env.set(authority, &SettingKey::known("think.enabled"), word == "on")?,
        "show" | "hide" => env.set(authority, &SettingKey::known("think.show"), word == "show")?,
        "include" | "exclude" => env.set(authority, &SettingKey::known("think.exclude"), word == "exclude")?,
        "auto" => env.edit_layers(|layers| layers.unset(SettingSource::Typed, &path_of("think.enabled")))?,
        _ => return Err(usage("think")),
    }
    let think = &env.settings().think;
    let enabled = match think.enabled {
        Some(true) => "on",
        Some(false) => "off",
        None => "automatic",
    };
    let shown = if think.show { "shown" } else { "hidden" };
    let kept = if think.exclude { "left out of" } else { "kept in" };
    Ok(format!("Thinking is {enabled}, {shown}, and {kept} the context."))
}

/// Shows the usage and remaining budget of each current route (a model on a host), then the usage of routes that were
/// used earlier in this run.
pub fn show_tokens(env: &Env, models: &mut Models) {
    // Called only for its side effect of choosing the routes, if any can be found.
    models.window(env);
    let mut budgets: Vec<_> = models.with_ledger(env, |ledger, routes| {
        routes.iter().map(|route| (route.to_string(), quota(ledger, route))).collect()
    });
    for name in models.spent().keys() {
        if budgets.iter().all(|(current, _)| current != name) {
            budgets.push((name.clone(), String::new()));
        }
    }
    let rows = budgets.into_iter().map(|(name, budget)| {
        let RouteUsage { requests, usage } = models.spent().get(&name).cloned().unwrap_or_default();
        [
            name,
            requests.to_string(),
            usage.prompt_tokens.to_string(),
            usage.cached_tokens.to_string(),
            usage.reply_tokens.to_string(),
            usage.thinking_tokens.to_string(),
            budget,
        ]
    });
    env.user.table(["MODEL", "REQUESTS", "IN", "CACHED", "OUT", "THINKING", "BUDGET"], rows);
}
