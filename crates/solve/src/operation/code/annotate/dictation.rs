//! Reads the types that a request spells out.

use kinglet_lang::{Family, WordKind, words};
use lazy_regex::{regex_captures, regex_is_match};

use super::Style;
use crate::edit::names::word_starts;
use crate::operation::code::parameter::function::{Callable, Parameter};
use crate::operation::code::parameter::value::{leading_type, type_called};
use crate::request::Request;

/// Returns the type that the request gives a parameter, as in "x: int" or "x is a list of strings".
pub fn dictated(request: &Request, parameter: &Parameter, function: &Callable) -> Option<String> {
    word_starts(&request.brief, &parameter.name).find_map(|start| {
        let after = &request.brief[start + parameter.name.len()..];
        let (_, rest) =
            regex_captures!(r"^`?(?:(?:,| and) `?\w+`?)*(?::| is| are| as| should be| can be) (.*)", after)?;
        spoken_type(rest, function)
    })
}

/// Returns the type that the request gives the result.
pub fn dictated_result(request: &Request, function: &Callable) -> Option<String> {
    let (_, rest) =
        regex_captures!(r"(?:->|\breturn(?:s|ing| type| value)?(?: is| of| should be|:)?) (.*)", &request.brief)?;
    spoken_type(rest, function)
}

/// Reads the type with which `text` opens, whether it is code or words such as "a list of strings or None".
fn spoken_type(text: &str, function: &Callable) -> Option<String> {
    let style = Style::of(&function.source);
    let (_, optional, text) = regex_captures!(r"^(?:an? )?(optional )?`?(.*)", text)?;
    let written = leading_type(text).filter(|written| text.starts_with(written))?;
    let rest = text[written.len()..].trim_start_matches('`');
    let mut hint = match written.trim_end_matches('s') {
        "dictionary" => style.container("dict"),
        singular => type_called(singular, Family::Python).map_or_else(|| style.container(written), str::to_owned),
    };
    let first = words(&hint).find(|word| word.kind == WordKind::Name)?.text;
    let is_class = regex_is_match!(r"^(?:bool|int|float|str|bytes|list|dict|set|tuple|object)$", first);
    if !is_class && !first.starts_with(char::is_uppercase) && !hint.contains('.') {
        return None;
    }
    if let Some(items) = rest.strip_prefix(" of ").filter(|_| ["list", "set"].contains(&written)) {
        let item = spoken_type(items.split(" or None").next()?, function)?;
        hint = format!("{hint}[{item}]");
    } else if let Some(other) = rest.strip_prefix(" or ").and_then(|other| spoken_type(other, function)) {
        hint = style.union(&[hint, other]);
    }
    let allows_none = !optional.is_empty() || regex_is_match!(r"^ of \w+ or None", rest);
    Some(if allows_none { style.optional(&hint) } else { hint })
}
