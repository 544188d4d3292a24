//! The kinds of value that a setting takes. No message here repeats a value, which may be a key.

use serde::de::DeserializeOwned;
use toml::Value;

#[derive(Clone, Copy)]
pub enum Kind {
    Flag,
    Text,
    Host,
    Whole(i64, i64),
    Decimal(f64, f64),
    Choice(&'static [&'static str]),
    List,
    /// A table of text.
    Texts,
    /// A table of anything.
    Map,
    Shaped(fn(&Value) -> Result<(), String>),
}

pub fn shaped<T: DeserializeOwned>(value: &Value) -> Result<(), String> {
    value.clone().try_into::<T>().map(drop).map_err(|error| error.message().to_owned())
}

/// For aicoder's names of the permissions.
fn usual_word(word: &str) -> &str {
    match word {
        "always" => "ask",
        "never" => "allow",
        other => other,
    }
}

impl Kind {
    pub fn check(self, value: &Value) -> Result<(), String> {
        let number = value.as_float().or(value.as_integer().map(|whole| whole as f64));
        let (fits, wanted) = match (self, value) {
            (Self::Shaped(check), _) => return check(value),
            (Self::Host, Value::String(text)) if !text.trim().is_empty() => {
                return text.parse::<kinglet_model::Host>().map(drop);
            }
            (Self::Flag, _) => (value.is_bool(), "true or false".to_owned()),
            (Self::Text | Self::Host, _) => (value.is_str(), "text in quotes".to_owned()),
            (Self::Whole(least, most), _) => (
                value.as_integer().is_some_and(|whole| (least..=most).contains(&whole)),
                format!("a whole number from {least} to {most}"),
            ),
            (Self::Decimal(least, most), _) => (
                number.is_some_and(|number| (least..=most).contains(&number)),
                format!("a number from {least} to {most}"),
            ),
            (Self::Choice(choices), _) => (
                value.as_str().is_some_and(|text| choices.contains(&usual_word(text))),
                format!("one of {}", choices.join(", ")),
            ),
            (Self::List, _) => {
                (value.as_array().is_some_and(|items| items.iter().all(Value::is_str)), "a list of texts".to_owned())
            }
            (Self::Texts, _) => (
                value.as_table().is_some_and(|table| table.values().all(Value::is_str)),
                "a table of texts, with quotes around any name that has a dot".to_owned(),
            ),
            (Self::Map, _) => (value.is_table(), "a table".to_owned()),
        };
        if fits { Ok(()) } else { Err(format!("it must be {wanted}")) }
    }

    /// What a user means by `text`, typed after `/config set` or `/param`.
    pub fn read(self, text: &str) -> Value {
        let (literal, lower) = (text.parse::<Value>().ok(), text.to_lowercase());
        match (self, lower.as_str()) {
            (Self::Text | Self::Texts | Self::Host, _) => literal.filter(Value::is_str).unwrap_or_else(|| text.into()),
            (Self::Flag, "on" | "yes" | "enabled" | "1") | (_, "true") => true.into(),
            (Self::Flag, "off" | "no" | "disabled" | "0") | (_, "false") => false.into(),
            (Self::Choice(_), word) => usual_word(word).into(),
            _ => literal.or_else(|| text.parse::<f64>().ok().map(Value::Float)).unwrap_or_else(|| text.into()),
        }
    }
}
