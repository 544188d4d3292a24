//! `/model` and `/host`, which change the model in the middle of a conversation.

mod carrying;
mod choices;

pub use carrying::following_hosts;

use std::collections::BTreeSet;

use jiff::Timestamp;
use kinglet_agent::TurnContext;
use kinglet_base::{Error, Result};
use kinglet_model::routing::Route;
use kinglet_model::{Host, Locality};
use kinglet_session::config::{SettingsFile, edit};
use kinglet_session::models::offers;
use kinglet_session::settings::SettingKey;
use kinglet_session::words::{take_flag, words};
use kinglet_session::{Env, Handling, Models};
use kinglet_workspace::Authority;

use super::row::{SlashCommand, Takes};
use super::table::usage;

pub const COMMANDS: &[SlashCommand] = &[
    SlashCommand {
        name: "model",
        forms: &[
            ("[NAME] [-sc]", "Pick or name a model, and make it your default"),
            ("auto", "Let Kinglet choose, and route where it can"),
            ("load|unload", "Load the model now, or free its memory"),
        ],
        takes: Takes::Text(&["auto", "load", "unload"]),
        is_repeatable: true,
        run: |interpreter, arguments| model(&mut interpreter.turn, arguments),
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "host",
        forms: &[(
            "[URL [MODEL]] [-sc]",
            "Show or change the host; -sc carries the conversation to another machine unasked",
        )],
        takes: Takes::Text(&["local", "gemini", "ollama://", "openai://"]),
        is_repeatable: true,
        run: |interpreter, arguments| host(&mut interpreter.turn, arguments),
        ..SlashCommand::DEFAULT
    },
];

/// Connects to the model in the settings, and returns the message that names it.
pub fn connect(env: &Env, models: &mut Models, handling: Handling) -> Result<String> {
    let info = models.connect(env)?;
    models.choose_mode(env, handling)?;
    let place = match models.routes(env)? {
        [only] => only.to_string(),
        routes => format!("{} models, first {}", routes.len(), info.name),
    };
    let runner = info.runner.split(", ").next().unwrap_or_default();
    Ok(format!("Using {place} ({runner}), with a window of {} tokens.", info.window))
}

fn host(turn: &mut TurnContext, arguments: &str) -> Result<String> {
    let mut words = words(arguments);
    let carries = take_flag(&mut words, "-sc");
    match words[..] {
        [] => show_hosts(turn.env, turn.models),
        [host] => {
            let model = current_model_at(turn.env, turn.models, host)?;
            switch(turn, host, &model, carries)
        }
        [host, model] => switch(turn, host, model, carries),
        _ => Err(usage("host")),
    }
}

fn show_hosts(env: &Env, models: &mut Models) -> Result<String> {
    let hosts: BTreeSet<_> = models.routes(env)?.iter().map(|route| route.host.to_string()).collect();
    env.user.output(hosts.into_iter().collect::<Vec<_>>().join("\n"));
    Ok(String::new())
}

/// Returns the name of the model in use if `host` has it too, and otherwise an empty string.
fn current_model_at(env: &Env, models: &Models, host: &str) -> Result<String> {
    let host: Host = host.parse().map_err(Error::bad_usage)?;
    let in_use = models.current().map(|(route, _)| route.model.clone());
    let name = in_use.or_else(|| env.settings().model.clone()).unwrap_or_default();
    let is_there = offers(env, &host)?.iter().any(|offer| offer.is_named(&name));
    Ok(if is_there { name } else { String::new() })
}

fn model(turn: &mut TurnContext, arguments: &str) -> Result<String> {
    let mut words = words(arguments);
    let carries = take_flag(&mut words, "-sc");
    match words[..] {
        ["load"] => connect(turn.env, turn.models, turn.handling),
        ["unload"] => {
            turn.models.unload(turn.env)?;
            Ok("Unloaded; the next message loads it again.".to_owned())
        }
        ["auto"] => switch_to_automatic(turn, carries),
        [] => match choices::pick(turn.env, turn.models)? {
            Some(route) => switch_to_route(turn, route, carries),
            None => Ok(String::new()),
        },
        [name] => {
            let route = choices::named(turn.env, turn.authority, turn.models, name)?;
            switch_to_route(turn, route, carries)
        }
        _ => Err(usage("model")),
    }
}

fn switch_to_automatic(turn: &mut TurnContext, carries: bool) -> Result<String> {
    let settings = turn.env.settings();
    let host = settings.host.as_ref().filter(|_| settings.routes.is_empty()).map(Host::to_string);
    let message = switch(turn, host.as_deref().unwrap_or(""), "", carries)?;
    make_default(turn.env, turn.authority, turn.models, host, None);
    Ok(message)
}

fn switch_to_route(turn: &mut TurnContext, route: Route, carries: bool) -> Result<String> {
    let host = route.host.to_string();
    let message = switch(turn, &host, &route.model, carries)?;
    turn.models.with_ledger(turn.env, |ledger, routes| {
        for route in routes {
            ledger.forgive(route, Timestamp::now());
        }
    });
    let name = turn.models.current().map_or(route.model, |(current, _)| current.model.clone());
    make_default(turn.env, turn.authority, turn.models, Some(host), Some(name));
    Ok(message)
}

/// Switches to `host` and `model`, and restores the settings if the model cannot be reached. An empty string for either
/// leaves that choice to Kinglet.
///
/// With `carries` (the `-sc` flag), the conversation is kept without asking, even if the new host is another machine.
fn switch(turn: &mut TurnContext, host: &str, model: &str, carries: bool) -> Result<String> {
    let saved_layers = turn.env.layers().clone();
    let hosts_before = carrying::hosts(turn.env, turn.models);
    let was_relayed = is_relayed(turn.models);

    let connected =
        set_route(turn.env, turn.authority, host, model).and_then(|()| connect(turn.env, turn.models, turn.handling));
    if connected.is_err() {
        turn.env.edit_layers(|layers| *layers = saved_layers)?;
        return connected;
    }
    turn.thread.conversation.forget_measure();
    if carries {
        return connected;
    }
    if is_relayed(turn.models) && !was_relayed {
        let place = format!("{model}, which {host} passes on to a hosted service");
        carrying::carry_or_leave(turn.env, turn.thread, &place);
    } else {
        carrying::follow(turn.env, turn.models, turn.thread, &hosts_before);
    }
    if !turn.thread.conversation.entries().is_empty() {
        turn.env.user.note("The conversation goes on; /new starts another.");
    }
    connected
}

fn set_route(env: &mut Env, authority: Authority, host: &str, model: &str) -> Result<()> {
    env.set(authority, &SettingKey::known("host"), host)?;
    env.set(authority, &SettingKey::known("model"), model)
}

fn is_relayed(models: &Models) -> bool {
    models.current().and_then(|(_, info)| info).is_some_and(|info| info.is_relayed)
}

/// Saves the host and the model in the user's own settings file. If the model runs on a hosted service, asks first.
/// A script's choice holds only until Kinglet ends.
fn make_default(env: &mut Env, authority: Authority, models: &Models, host: Option<String>, model: Option<String>) {
    if authority.is_scripted() {
        return;
    }
    let reach = host.as_ref().and_then(|host| host.parse::<Host>().ok()).map(|host| host.reach());
    let is_hosted = is_relayed(models) || reach == Some(Locality::Hosted);
    if is_hosted && !env.user.agrees_in_person("It is hosted. Make it your default all the same?") {
        return;
    }
    let edits = [
        (SettingKey::known("host").path, host.map(toml::Value::from)),
        (SettingKey::known("model").path, model.map(toml::Value::from)),
    ];
    match edit(env, authority, SettingsFile::Own, &edits) {
        Ok(()) => env.user.note("This is now your default."),
        Err(error) => env.user.warn(format!("not saved as your default: {}", error.message)),
    }
}
