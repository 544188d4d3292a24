//! Finds values for a parameter or a field, and converts a value to the type that is wanted.

use kinglet_lang::{Family, MentionRole};
use lazy_regex::{regex_captures, regex_find, regex_is_match};
use regex::Regex;

use super::annotations::type_at_start;
use crate::clear::candidate::{Assumption, Candidate, Spot};
use crate::edit::Edit;
use crate::operation::{Callable, is_constant};

/// For each language, a pattern for a type and the values of that type that mean "nothing special".
const NEUTRAL_VALUES: &[(Family, &str, &[&str])] = &[
    (Family::Rust, "^Option<", &["None"]),
    (Family::Rust, "^bool$", &["false", "true"]),
    (Family::Rust, r"^[iu](?:\d+|size)$", &["0", "1"]),
    (Family::Rust, r"^f\d+$", &["0.0", "1.0"]),
    (Family::Rust, r"^&(?:'\w+ )?str$", &["\"\""]),
    (Family::Rust, r"^&(?:'\w+ )?\[", &["&[]"]),
    (Family::Rust, "^String$", &["String::new()"]),
    (Family::Rust, "^Vec<", &["Vec::new()"]),
    (Family::Rust, "^[A-Z]", &["Default::default()"]),
    (Family::Go, "^bool$", &["false", "true"]),
    (Family::Go, r"^(?:u?int\d*|float\d+|time\.Duration)$", &["0", "1"]),
    (Family::Go, "^string$", &["\"\""]),
    (Family::Go, r"^context\.Context$", &["context.Background()"]),
    (Family::Go, r"^(?:\*|\[\]|map\[|func\b|error$)", &["nil"]),
    (Family::JavaScript, r"\bundefined$", &["undefined"]),
    (Family::JavaScript, r"\bnull$", &["null"]),
    (Family::JavaScript, "^boolean$", &["false", "true"]),
    (Family::JavaScript, "^number$", &["0", "1"]),
    (Family::JavaScript, "^string$", &["''"]),
    (Family::JavaScript, r"\[\]$|^Array<", &["[]"]),
    (Family::Python, r"^(?:\w+\.)?Optional\[|\bNone$", &["None"]),
    (Family::Python, "^bool$", &["False", "True"]),
    (Family::Python, "^(?:int|float)$", &["0", "1"]),
    (Family::Python, "^str$", &["\"\""]),
    (Family::Python, "^[lL]ist", &["[]"]),
    (Family::Python, "^[dD]ict", &["{}"]),
];

/// A parameter or a field that needs a value.
#[derive(Clone)]
pub struct Slot {
    pub name: String,
    /// The type as it is declared. It is empty if that is not known.
    annotation: String,
}

pub struct Value {
    pub code: String,
    /// Whether nothing in the user's own code says that this is the value.
    is_made_up: bool,
}

impl Slot {
    /// The slot called `name`, with the type that the user's uncommitted work declares for it.
    pub fn declared(spot: &Spot, name: &str) -> Self {
        let annotation = after_label(spot, name, r"\s*:").map(type_at_start).find(|written| !is_constant(written));
        Self { name: name.to_owned(), annotation: annotation.unwrap_or_default().to_owned() }
    }

    /// The parameters that every call of `function` must give.
    pub fn parameters_of(function: &Callable) -> Vec<Self> {
        let explicit = function.explicit_parameters();
        let items = &function.list.items[function.parameters.len() - explicit.len()..];
        let mut slots = Vec::new();
        for (index, (parameter, item)) in explicit.iter().zip(items).enumerate() {
            let is_optional = function.text(item).contains(&format!("{}?", parameter.name));
            // In Go, several parameters may share the type after the last of them.
            let annotation = explicit[index..].iter().find_map(|later| later.annotation.clone());
            if parameter.default.is_none() && parameter.marker.is_empty() && !is_optional {
                slots.push(Self { name: parameter.name.clone(), annotation: annotation.unwrap_or_default() });
            }
        }
        slots
    }
}

impl Value {
    pub fn made_up(code: &str) -> Self {
        Self { code: code.to_owned(), is_made_up: true }
    }

    pub fn as_assumption(&self, slot: &Slot) -> Option<Assumption> {
        self.is_made_up.then(|| Assumption { name: slot.name.clone(), value: self.code.clone() })
    }
}

/// The values for `slot`, likeliest first: a variable of its name, the constant whose place it has taken, what the user
/// has given it elsewhere, and the neutral values of its type.
pub fn for_slot(spot: &Spot, slot: &Slot) -> Vec<Value> {
    let replaced = spot.unfinished.replaced_by(&slot.name).filter(|old| is_fixed_value(old)).map(str::to_owned);
    let replaced = replaced.chain(spot.unfinished.replaced_in_strings(&slot.name));
    let known = namesakes(spot, slot).into_iter().chain(replaced).map(|code| Value { code, is_made_up: false });
    let given = after_label(spot, &slot.name, r"\s*[:=]").map(type_at_start).filter(|value| is_fixed_value(value));
    let is_of_type = |pattern: &str| Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(&slot.annotation));
    let neutral = NEUTRAL_VALUES.iter().find(|(family, pattern, _)| *family == spot.family() && is_of_type(pattern));
    let made_up = given.chain(neutral.into_iter().flat_map(|(.., values)| values.iter().copied()));
    let mut values: Vec<Value> = Vec::new();
    for value in known.chain(made_up.map(Value::made_up)) {
        if values.iter().all(|earlier| earlier.code != value.code) {
            values.push(value);
        }
    }
    values
}

/// The members of the slot's type, if the user's change declares that as a union of strings or as an enum.
pub fn members(spot: &Spot, slot: &Slot) -> Vec<String> {
    let added = spot
        .unfinished
        .added_lines()
        .filter(|line| !line.trim_start().starts_with(['/', '#', '*']))
        .collect::<Vec<_>>()
        .join("\n");
    let class = regex::escape(&slot.annotation);
    let declaration =
        Regex::new(&format!(r#"\btype {class} =((?:[\s|]*["'][^"'\n]*["'])+)|\benum {class} \{{([^}}]*)"#)).ok();
    let Some(found) = declaration.and_then(|declaration| declaration.captures(&added)) else { return Vec::new() };
    let separator = if spot.family() == Family::Rust { "::" } else { "." };
    let variant = |item: &str| Some(format!("{}{separator}{}", slot.annotation, regex_find!(r"\w+", item)?));
    match (found.get(1), found.get(2)) {
        (Some(union), _) => {
            union.as_str().split('|').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
        }
        (None, variants) => variants.map_or("", |variants| variants.as_str()).split(',').filter_map(variant).collect(),
    }
}

fn is_fixed_value(code: &str) -> bool {
    is_constant(code) || regex_is_match!(r"^[A-Z]\w*(?:::|\.)[A-Z]\w*$", code)
}

/// The text after each place in the user's added lines where `name` is followed by `separator`.
fn after_label<'s>(spot: &'s Spot, name: &str, separator: &str) -> impl Iterator<Item = &'s str> + use<'s> {
    let label = Regex::new(&format!(r"\b{}{separator} *", regex::escape(name))).ok();
    spot.unfinished.added_lines().filter_map(move |line| Some(&line[label.as_ref()?.find(line)?.end()..]))
}

/// The ways to read a variable that has the slot's name, or a field of that name that the method's own object has.
fn namesakes(spot: &Spot, slot: &Slot) -> Vec<String> {
    let definition = spot.definition();
    let mut mentions = spot.source.syntax().mentions();
    mentions.retain(|mention| spot.code(&mention.span).eq_ignore_ascii_case(&slot.name));
    let is_bound_above = |span: &kinglet_lang::Span| (definition.start..spot.offset).contains(&span.start);
    let variable =
        mentions.iter().find(|mention| mention.role == MentionRole::Binding && is_bound_above(&mention.span));
    let receiver = match spot.family() {
        Family::Go => regex_captures!(r"(?m)^func \((\w+) ", spot.code(&definition)).map_or("", |(_, name)| name),
        Family::JavaScript => "this",
        _ => "self",
    };
    let is_method = crate::edit::names::contains_word(spot.code(&definition), receiver);
    let is_own_field = |start: usize| spot.text()[..start].ends_with(&format!("{receiver}."));
    let field = mentions.iter().find(|mention| is_method && !receiver.is_empty() && is_own_field(mention.span.start));
    let variable = variable.map(|mention| spot.code(&mention.span).to_owned());
    let reads = variable.into_iter().chain(field.map(|mention| format!("{receiver}.{}", spot.code(&mention.span))));
    let forms = |read: String| match spot.family() {
        Family::Rust if slot.annotation.starts_with('&') => vec![read.clone(), format!("&{read}")],
        Family::Rust => vec![read.clone(), format!("{read}.clone()")],
        _ => vec![read],
    };
    reads.flat_map(forms).collect()
}

/// Converts a value that Go or mypy rejects to the type that they ask for. Rust's compiler suggests that by itself.
pub fn convert(spot: &Spot) -> Vec<Candidate> {
    let message = &spot.finding.message;
    if let Some((_, value, wanted)) = regex_captures!(r"^cannot use (.+?) \(.*\) as (?:type )?(\S+)", message) {
        let Some(start) = spot.text()[spot.offset..spot.line().end].find(value) else { return Vec::new() };
        let converted = match wanted.strip_prefix('*') {
            Some(_) => format!("&{value}"),
            // `string(65)` is "A", and not "65".
            None if wanted == "string" && !message.contains("[]") => return Vec::new(),
            None => format!("{wanted}({value})"),
        };
        let start = spot.offset + start;
        return vec![Candidate::tested(Edit::new(start..start + value.len(), converted))];
    }
    let types = regex_captures!(r#"(?:incompatible type|got) "(\w+)[^"|]*"[;,] expected "(\w+)[^"|]*""#, message);
    let keeps_value = |(_, given, wanted): &(&str, &str, &str)| match *wanted {
        "str" => ["int", "float", "Path"].contains(given),
        "list" => ["tuple", "dict_keys", "dict_values", "dict_items", "map", "filter", "Iterator", "Generator"]
            .contains(given),
        _ => false,
    };
    let converted = types.filter(keeps_value).zip(spot.extent());
    let edit = converted.map(|((.., class), span)| Edit::new(span.clone(), format!("{class}({})", spot.code(&span))));
    Vec::from_iter(edit.map(Candidate::tested))
}
