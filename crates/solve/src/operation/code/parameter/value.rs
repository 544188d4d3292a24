//! Reads the values and types that a request gives, and writes them in a file's language.

use kinglet_lang::Family;
use lazy_regex::{Lazy, Regex, lazy_regex, regex_captures, regex_find, regex_is_match};

use crate::edit::names::contains_word;
use crate::project::SourceFile;
use crate::request::closing_bracket;

static LITERAL: Lazy<Regex> = lazy_regex!(
    r#"^(?:[rb]?"(?:[^"\\\n]|\\.)*"|[rb]?'(?:[^'\\\n]|\\.)*'|0[xob][0-9a-fA-F_]+|-?[0-9][0-9_]*(?:\.[0-9]+)?(?:e-?[0-9]+)?|(?:None|True|False|true|false|null|undefined|nil)(?-u:\b))"#
);

/// Returns the literal or the name with which `text` opens.
pub fn leading_value(text: &str) -> Option<&str> {
    let text = text.trim_start_matches([' ', '`']);
    if let Some(literal) = LITERAL.find(text) {
        // A unit or an operator would be lost.
        let goes_on = regex_is_match!(
            r"^(?:[A-Za-z%]|,[0-9]| ?[*/+] ?\w| (?:ms|milli|min|hour|[kKMG]i?B))",
            &text[literal.end()..]
        );
        return (!goes_on).then_some(literal.as_str());
    }
    let name = regex_find!(r"^(?:[A-Za-z_][A-Za-z0-9_]*(?:(?:[.-]|::)[A-Za-z0-9_]+)*)?", text)?;
    let end = closing_bracket(text, name.len()).map_or(name.len(), |closing| closing + 1);
    Some(&text[..end]).filter(|value| !value.is_empty())
}

/// Returns the type with which `text` opens, such as `dict[str, int] | None`.
pub fn leading_type(text: &str) -> Option<&str> {
    let text = text.trim_start_matches([' ', '`']);
    let mut end = 0;
    loop {
        end += regex_find!(r"^(?:[&*]|\[\])*[A-Za-z_]\w*(?:(?:\.|::)\w+)*(?:<[^=`]*>)?", &text[end..])?.len();
        if text[end..].starts_with('[') {
            end = closing_bracket(text, end)? + 1;
        }
        match regex_find!(r"^ ?\| ?", &text[end..]) {
            Some(bar) => end += bar.len(),
            None => return Some(&text[..end]),
        }
    }
}

/// Writes a value from a request as code for `source`. Returns `None` if it is only a word.
pub fn as_code(value: &str, source: &SourceFile) -> Option<String> {
    let family = source.language.family();
    let (yes, no, nothing) = match family {
        Family::Python => ("True", "False", "None"),
        Family::JavaScript => ("true", "false", "null"),
        Family::Go => ("true", "false", "nil"),
        _ => ("true", "false", "None"),
    };
    let strings = source.syntax().anatomy(&(0..source.text.len())).strings;
    let single_quoted = strings.iter().filter(|string| source.text[..string.end].ends_with('\'')).count();
    let prefers_single = single_quoted * 2 > strings.len();
    let quote = if prefers_single && matches!(family, Family::Python | Family::JavaScript) { '\'' } else { '"' };
    let root = value.split(['.', '(', ':']).next().unwrap_or_default();
    let is_name = regex_is_match!(r"^[A-Z_][A-Z0-9_]+$|[.(_]|::", value) && contains_word(&source.text, root);
    Some(match value.to_lowercase().as_str() {
        "true" | "on" | "enabled" => yes.to_owned(),
        "false" | "off" | "disabled" => no.to_owned(),
        "none" | "null" | "nil" => nothing.to_owned(),
        _ => match regex_captures!(r#"^["']([^"'\\]*)["']$"#, value) {
            Some((_, inside)) => format!("{quote}{inside}{quote}"),
            None if is_literal(value) || is_name || value.starts_with(['(', '[', '{']) => value.to_owned(),
            None if value.contains('-') => format!("{quote}{value}{quote}"),
            None => return None,
        },
    })
}

pub fn is_literal(code: &str) -> bool {
    LITERAL.find(code).is_some_and(|literal| literal.end() == code.len())
}

/// Whether `code` is a literal or a named constant, and so can become a default.
pub fn is_constant(code: &str) -> bool {
    is_literal(code) || regex_is_match!(r"^(?:[a-zA-Z]\w*\.)?_?[A-Z][A-Z0-9_]+$", code) && !code.starts_with("self.")
}

/// Whether two pieces of code are the same value, whichever quotation marks they have.
pub fn is_same(first: &str, second: &str) -> bool {
    first.replace('\'', "\"") == second.replace('\'', "\"")
}

/// Returns the plain word for the type of a literal, as [`type_called`] takes it.
pub fn kind_of(code: &str) -> Option<&'static str> {
    match code {
        "True" | "False" | "true" | "false" => Some("bool"),
        _ if !is_literal(code) => None,
        _ if code.starts_with(['"', '\'', 'r']) => Some("str"),
        _ if code.parse::<i64>().is_ok() => Some("int"),
        _ => code.parse::<f64>().ok().map(|_| "float"),
    }
}

/// Returns a language's type for a plain word such as "boolean".
pub fn type_called(word: &str, family: Family) -> Option<&'static str> {
    let [python, typescript, go, rust] = match word {
        "bool" | "boolean" | "flag" => ["bool", "boolean", "bool", "bool"],
        "str" | "string" => ["str", "string", "string", "&str"],
        // Rust has many types of number, and none that is the usual one.
        "int" | "integer" => ["int", "number", "int", ""],
        "float" => ["float", "number", "float64", ""],
        _ => return None,
    };
    let name = match family {
        Family::Python => python,
        Family::JavaScript => typescript,
        Family::Go => go,
        _ => rust,
    };
    Some(name).filter(|name| !name.is_empty())
}
