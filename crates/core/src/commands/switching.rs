//! Changing the model or the host in the middle of a conversation.

use jiff::Timestamp;
use kinglet_model::routing::Route;
use kinglet_model::server::Offer;
use kinglet_model::{Host, Reach};

use super::config::{Scope, edit};
use super::conversations::start_anew;
use super::words::{take_flag, words};
use super::{Outcome, corrected, usage};
use crate::Answer;
use crate::chat::Chat;
use crate::providers::{offers, quota};
use crate::settings::table::Key;
use crate::stop::Stop;
use crate::wording::size;

/// The hosts that requests may go to, as far as that is known without asking any.
pub fn hosts(chat: &Chat) -> Vec<Host> {
    let settings = &chat.session.settings;
    match (&settings.host, chat.providers.current()) {
        (Some(host), _) => vec![host.clone()],
        (None, Some((route, _))) if settings.model.is_some() || settings.routes.is_empty() => vec![route.host.clone()],
        (None, _) => settings.routes.iter().map(|route| route.host.clone()).collect(),
    }
}

/// If the settings now lead to another machine than `before`, the conversation goes along only if the user says so.
pub fn follow(chat: &mut Chat, before: &[Host]) {
    chat.providers.follow(&chat.session.settings);
    if chat.session.settings.host.is_none() && chat.session.settings.model.is_some() {
        // A model's name alone can lead to a hosted service.
        let _ = chat.providers.choose(&chat.session, false);
    }
    let is_new = |host: &Host| host.reach() > Reach::ThisMachine && !before.contains(host);
    if let Some(host) = hosts(chat).into_iter().find(is_new) {
        carry_or_leave(chat, &host.to_string());
    }
}

fn carry_or_leave(chat: &mut Chat, place: &str) {
    let question = format!("Carry this conversation to {place}, off this machine?");
    if !chat.conversation.entries().is_empty() && !chat.session.user.agrees(question, false) {
        let started = start_anew(chat);
        chat.session.user.note(format!("{started} With -sc, a switch takes the conversation along."));
    }
}

/// A blank leaves the choice to Kinglet. If the model cannot be reached, nothing changes.
fn switch(chat: &mut Chat, host: &str, model: &str, carries: bool) -> Outcome {
    let (layers, before) = (chat.session.layers.clone(), hosts(chat));
    let was_relayed = is_relayed(chat);
    let mut connect = || {
        chat.session.set(&Key::known("host"), host)?;
        chat.session.set(&Key::known("model"), model)?;
        chat.connected()
    };
    let message = connect().inspect_err(|_| chat.session.layers = layers);
    chat.session.settle()?;
    let message = message?;
    chat.conversation.forget_measure();
    if !carries && is_relayed(chat) && !was_relayed {
        carry_or_leave(chat, &format!("{model}, which {host} passes on to a hosted service"));
    } else if !carries {
        follow(chat, &before);
    }
    Ok(message)
}

fn is_relayed(chat: &Chat) -> bool {
    chat.providers.current().and_then(|(_, info)| info).is_some_and(|info| info.is_relayed)
}

pub fn host(chat: &mut Chat, arguments: &str) -> Outcome {
    let mut words = words(arguments);
    let carries = take_flag(&mut words, "-sc");
    match words[..] {
        [] => {
            let routes = chat.providers.routes(&chat.session)?;
            let hosts = std::collections::BTreeSet::from_iter(routes.iter().map(|route| route.host.to_string()));
            chat.session.user.output(Vec::from_iter(hosts).join("\n"));
            Ok(String::new())
        }
        [text] => {
            let host: Host = text.parse().map_err(Stop::bad_usage)?;
            let current = chat.providers.current().map(|(route, _)| route.model.clone());
            let current = current.or(chat.session.settings.model.clone()).unwrap_or_default();
            let is_there = offers(&chat.session, &host)?.iter().any(|offer| offer.is_named(&current));
            switch(chat, text, if is_there { &current } else { "" }, carries)
        }
        [text, model] => switch(chat, text, model, carries),
        _ => Err(usage("host")),
    }
}

pub fn model(chat: &mut Chat, arguments: &str) -> Outcome {
    let mut words = words(arguments);
    let carries = take_flag(&mut words, "-sc");
    let route = match words[..] {
        ["load"] => return chat.connected(),
        ["unload"] => {
            return chat
                .providers
                .unload(&chat.session)
                .map(|()| "Unloaded; the next message loads it again.".to_owned());
        }
        ["auto"] => {
            let host = chat.session.settings.host.clone().filter(|_| chat.session.settings.routes.is_empty());
            let host = host.map(|host| host.to_string());
            let message = switch(chat, host.as_deref().unwrap_or(""), "", carries)?;
            return remember(chat, host, None).map(|()| message);
        }
        [] => match pick(chat)? {
            Some(route) => route,
            None => return Ok(String::new()),
        },
        [name] => named(chat, name)?,
        _ => return Err(usage("model")),
    };
    let message = switch(chat, &route.host.to_string(), &route.model, carries)?;
    chat.providers
        .with_ledger(&chat.session, |ledger, routes| routes.iter().for_each(|it| ledger.forgive(it, Timestamp::now())));
    let name = chat.providers.current().map_or(route.model, |(current, _)| current.model.clone());
    remember(chat, Some(route.host.to_string()), Some(name))?;
    Ok(message)
}

/// Makes a choice the default.
fn remember(chat: &mut Chat, host: Option<String>, model: Option<String>) -> Result<(), Stop> {
    let is_hosted = is_relayed(chat)
        || host.as_ref().and_then(|host| host.parse::<Host>().ok()).is_some_and(|it| it.reach() == Reach::Hosted);
    if is_hosted && !chat.session.user.agrees_in_person("It is hosted. Make it your default all the same?") {
        return Ok(());
    }
    let edits = [("host", host), ("model", model)].map(|(name, value)| (Key::known(name).path, value.map(Into::into)));
    match edit(&mut chat.session, Scope::Own, &edits) {
        Ok(()) => chat.session.user.note("This is now your default."),
        Err(stop) => chat.session.user.warn(format!("not saved as your default: {}", stop.message)),
    }
    Ok(())
}

/// The configured routes, then whatever else the current host has.
fn choices(chat: &mut Chat) -> Result<Vec<(Route, Offer)>, Stop> {
    chat.providers.window(&chat.session);
    let session = &chat.session;
    let host = session.settings.host.clone().or(chat.providers.current().map(|(route, _)| route.host.clone()));
    let host = host.unwrap_or(Host::Local);
    let mut choices = Vec::from_iter(session.settings.routes.iter().map(|route| (route.clone(), Offer::default())));
    let offers = match offers(session, &host) {
        Err(stop) if choices.is_empty() => return Err(stop),
        offers => offers.unwrap_or_default(),
    };
    for offer in offers {
        let route = session.settings.route(&host, &offer.name);
        if choices.iter().all(|(known, _)| *known != route) {
            choices.push((route, offer));
        }
    }
    Ok(choices)
}

fn named(chat: &mut Chat, name: &str) -> Result<Route, Stop> {
    let choices = choices(chat)?;
    let host = choices
        .last()
        .map(|(route, _)| route.host.clone())
        .or(chat.session.settings.host.clone())
        .unwrap_or(Host::Local);
    let find = |name: &str| choices.iter().find(|(route, offer)| route.model == name || offer.is_named(name));
    // The embedded engine takes any file or repository, and some servers list nothing.
    if find(name).is_none() && (host == Host::Local || choices.is_empty()) {
        return Ok(Route::new(host, name));
    }
    let names = choices.iter().map(|(route, _)| route.model.as_str());
    let name =
        if find(name).is_some() { name } else { corrected(&chat.session, "model ", name, names, "/model lists them")? };
    find(name).map(|(route, _)| route.clone()).ok_or_else(|| usage("model"))
}

fn pick(chat: &mut Chat) -> Result<Option<Route>, Stop> {
    let mut choices = choices(chat)?;
    if choices.is_empty() {
        return Err(Stop::not_achieved(
            "there are no models here; `kinglet models pull` fetches one, and /host chooses a server",
        ));
    }
    let current = chat.providers.current().map(|(route, _)| route.clone());
    let rows = chat.providers.with_ledger(&chat.session, |ledger, _| {
        Vec::from_iter(choices.iter().map(|(route, offer)| {
            let marks = [
                (current.as_ref() == Some(route), "in use"),
                (offer.is_loaded, "loaded"),
                (offer.is_relayed, "hosted"),
            ];
            let marks = marks.into_iter().filter(|(applies, _)| *applies).map(|(_, mark)| mark.to_owned());
            let notes = offer.file_bytes.map(size).into_iter().chain(marks).chain([quota(ledger, route)]);
            [route.model.clone(), route.host.to_string(), Vec::from_iter(notes.filter(|it| !it.is_empty())).join(", ")]
        }))
    });
    let options = rows.iter().map(|[name, _, notes]| format!("{name}  {notes}")).collect();
    match chat.session.user.choose_in_person("Which model?", options) {
        Ok(index) => return Ok(Some(choices.swap_remove(index).0)),
        Err(Answer::Nobody) => chat.session.user.table(["MODEL", "HOST", "NOTES"], rows),
        Err(_) => {}
    }
    Ok(None)
}
