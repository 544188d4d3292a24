//! The kinds of value that a setting takes. Error messages here never quote a value, since it may be an API key.

use serde::de::DeserializeOwned;
use toml::Value;

/// What a setting's value must look like.
#[derive(Clone, Copy)]
pub enum ValueKind {
    /// True or false.
    Flag,
    /// Any text.
    Text,
    /// A model's host, or a blank.
    Host,
    /// A whole number from the first to the second.
    Whole(i64, i64),
    /// Any number from the first to the second.
    Decimal(f64, f64),
    /// One of these words.
    Choice(&'static [&'static str]),
    /// A list of texts.
    List,
    /// A table of texts.
    Texts,
    /// A table of anything.
    Map,
    /// Whatever this function accepts.
    Shaped(fn(&Value) -> Result<(), String>),
}

/// Says why `value` cannot be read as a `T`, if it cannot.
pub(super) fn has_shape<T: DeserializeOwned>(value: &Value) -> Result<(), String> {
    value.clone().try_into::<T>().map(drop).map_err(|error| error.message().to_owned())
}

/// Translates the permission names of aicoder, a tool that Kinglet replaces, into Kinglet's.
fn usual_word(word: &str) -> &str {
    match word {
        "always" => "ask",
        "never" => "allow",
        other => other,
    }
}

impl ValueKind {
    /// Says what is wrong with `value`, if it is not of this kind.
    pub fn check(self, value: &Value) -> Result<(), String> {
        let require = |fits: bool, wanted: &str| if fits { Ok(()) } else { Err(format!("it must be {wanted}")) };
        match (self, value) {
            (Self::Shaped(check), _) => check(value),
            (Self::Host, Value::String(text)) if !text.trim().is_empty() => {
                text.parse::<kinglet_model::Host>().map(drop)
            }
            (Self::Flag, _) => require(value.is_bool(), "true or false"),
            (Self::Text | Self::Host, _) => require(value.is_str(), "text in quotes"),
            (Self::Whole(least, most), _) => {
                let fits = value.as_integer().is_some_and(|whole| (least..=most).contains(&whole));
                require(fits, &format!("a whole number from {least} to {most}"))
            }
            (Self::Decimal(least, most), _) => {
                let number = value.as_float().or(value.as_integer().map(|whole| whole as f64));
                let fits = number.is_some_and(|number| (least..=most).contains(&number));
                require(fits, &format!("a number from {least} to {most}"))
            }
            (Self::Choice(choices), _) => {
                let fits = value.as_str().is_some_and(|text| choices.contains(&usual_word(text)));
                require(fits, &format!("one of {}", choices.join(", ")))
            }
            (Self::List, _) => {
                require(value.as_array().is_some_and(|items| items.iter().all(Value::is_str)), "a list of texts")
            }
            (Self::Texts, _) => {
                let fits = value.as_table().is_some_and(|table| table.values().all(Value::is_str));
                require(fits, "a table of texts, with quotes around any name that has a dot")
            }
            (Self::Map, _) => require(value.is_table(), "a table"),
        }
    }

    /// Returns what a user means by `text`, typed after `/config set` or `/param`.
    pub fn read(self, text: &str) -> Value {
        let literal = text.parse::<Value>().ok();
        match (self, text.to_lowercase().as_str()) {
            (Self::Text | Self::Texts | Self::Host, _) => literal.filter(Value::is_str).unwrap_or_else(|| text.into()),
            (Self::Flag, "on" | "yes" | "enabled" | "1") | (_, "true") => true.into(),
            (Self::Flag, "off" | "no" | "disabled" | "0") | (_, "false") => false.into(),
            (Self::Choice(_), word) => usual_word(word).into(),
            _ => literal.or_else(|| text.parse::<f64>().ok().map(Value::Float)).unwrap_or_else(|| text.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typed_text_is_read_as_its_setting_needs() {
        for (kind, typed, expected) in [
            (ValueKind::Text, "12", Value::from("12")),
            (ValueKind::Text, "'a b'", Value::from("a b")),
            (ValueKind::Flag, "ON", Value::from(true)),
            (ValueKind::Choice(&["ask", "allow"]), "Never", Value::from("allow")),
            (ValueKind::Whole(0, 20), "12", Value::from(12)),
            (ValueKind::Decimal(0.0, 2.0), ".5", Value::from(0.5)),
        ] {
            assert_eq!(kind.read(typed), expected, "{typed}");
            assert_eq!(kind.check(&expected), Ok(()), "{typed}");
        }
    }
}
