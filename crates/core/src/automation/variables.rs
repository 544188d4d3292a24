//! Variables, which are the entries of the setting `vars`.

use kinglet_workspace::Origin;

use super::Named;
use super::expand::Values;
use crate::chat::Chat;
use crate::session::Session;
use crate::settings::table::Key;
use crate::stop::Stop;
use crate::wording::opening;
use crate::{Answer, Ask};

pub fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-')
}

pub fn set(session: &mut Session, name: &str, value: &str) -> Result<(), Stop> {
    if !is_name(name) {
        let name = opening(name, 40);
        return Err(Stop::bad_usage(format!("`{name}` is no name for a variable; use letters, digits, _ and -")));
    }
    if session.manner.origin == Origin::Model && session.settings.vars.get(name).is_some_and(|value| !value.is_empty())
    {
        session.user.note(format!("{name} keeps its value, since a model may set only what is not set."));
        return Ok(());
    }
    session.set(&Key::known(&format!("vars.{name}")), value)
}

/// `key=value`, where the value may be quoted.
pub fn parameter(word: &str) -> Option<(String, String)> {
    word.split_once('=').filter(|(name, _)| is_name(name)).map(|(name, value)| (name.to_owned(), value.to_owned()))
}

/// Takes `key=value` and `--param key=value` out of a command's arguments, fills their values, and returns the other words.
pub fn split_parameters(chat: &Chat, mut text: &str) -> (Vec<String>, Named) {
    let (mut words, mut parameters, values) = (Vec::new(), Named::new(), Values::of(chat));
    while !text.trim().is_empty() {
        text = text.trim_start();
        let name = text.split_once('=').map(|(name, _)| name).filter(|name| is_name(name));
        let rest = name.map_or(text, |name| &text[name.len() + 1..]);
        let word;
        (word, text) = crate::commands::words::split_path(rest);
        match name.map(|name| (name.to_owned(), word.to_owned())).or_else(|| parameter(word)) {
            Some((name, value)) => drop(parameters.insert(name, values.fill(&value))),
            None if word == "--param" => {}
            None => words.push(values.fill(word)),
        }
    }
    (words, parameters)
}

/// Asks for a value. `missing` is what to say if there is none.
pub fn ask(session: &Session, name: &str, missing: impl FnOnce() -> Stop) -> Result<String, Stop> {
    match session.user.ask(Ask::Line { question: format!("{name} ="), initial: String::new() }) {
        Answer::Typed(value) if !value.trim().is_empty() => Ok(value.trim().to_owned()),
        _ => Err(missing()),
    }
}
