//! Variables, which are stored in the setting `vars`, and `key=value` parameters, which shadow variables of the same
//! name.

use kinglet_base::wording::excerpt;
use kinglet_base::{Error, Result};
use kinglet_protocol::{Answer, Ask};
use kinglet_session::settings::SettingKey;
use kinglet_session::words::{is_name, split_path};
use kinglet_session::{Env, User};
use kinglet_workspace::Authority;

use crate::expand::{Named, Values};

/// Sets a variable until Kinglet ends. A model may set only one that has no value.
pub fn set(env: &mut Env, authority: Authority, name: &str, value: &str) -> Result<()> {
    if !is_name(name) {
        let name = excerpt(name, 40);
        return Err(Error::bad_usage(format!("`{name}` is no name for a variable; use letters, digits, _ and -")));
    }
    let has_value = env.settings().vars.get(name).is_some_and(|value| !value.is_empty());
    if authority.is_model() && has_value {
        env.user.note(format!("{name} keeps its value, since a model may set only what is not set."));
        return Ok(());
    }
    env.set(authority, &SettingKey::known(&format!("vars.{name}")), value)
}

/// Splits a word of the form `key=value` into its name and its value.
pub fn parameter(word: &str) -> Option<(String, String)> {
    split_name(word).map(|(name, value)| (name.to_owned(), value.to_owned()))
}

fn split_name(text: &str) -> Option<(&str, &str)> {
    text.split_once('=').filter(|(name, _)| is_name(name))
}

/// Separates a command's arguments into plain words and parameters, and fills the placeholders of both.
///
/// A parameter is `key=value` or `--param key=value`. Quotes may stand around the value, or around the whole.
pub fn split_parameters(values: &Values, text: &str) -> (Vec<String>, Named) {
    let mut words = Vec::new();
    let mut parameters = Named::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let leading_name = split_name(rest);
        let (word, after_word) = split_path(leading_name.map_or(rest, |(_, after_name)| after_name));
        let named = leading_name.map(|(name, _)| (name, word)).or_else(|| split_name(word));
        if let Some((name, value)) = named {
            parameters.insert(name.to_owned(), values.fill(value));
        } else if word != "--param" {
            words.push(values.fill(word));
        }
        rest = after_word.trim_start();
    }
    (words, parameters)
}

/// Asks the user for the value of `name`. Fails with `missing` if they give none.
pub fn ask(user: &User, name: &str, missing: impl FnOnce() -> Error) -> Result<String> {
    match user.ask(Ask::Line { question: format!("{name} ="), initial: String::new() }) {
        Answer::Typed(value) if !value.trim().is_empty() => Ok(value.trim().to_owned()),
        _ => Err(missing()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_is_found_in_each_of_its_forms() {
        for text in ["run a=\"b c\" -y", "run --param 'a=b c' -y", " a='b c'  run -y "] {
            let (words, parameters) = split_parameters(&Values::default(), text);
            assert_eq!(words, ["run", "-y"], "{text}");
            assert_eq!(parameters, Named::from([("a".to_owned(), "b c".to_owned())]), "{text}");
        }
    }
}
