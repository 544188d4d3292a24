//! Puts a new parameter to use in a function that is not told to pass it on.

use kinglet_base::indentation;
use kinglet_lang::{Family, MentionRole, Span, WordKind, line_end, line_start, words};
use lazy_regex::{regex_captures, regex_is_match};

use super::function::Callable;
use super::value::{is_constant, is_same};
use super::wish::Wish;
use crate::edit::Edit;

/// These values are in code for so many reasons that finding one shows nothing.
const COMMON_VALUES: [&str; 14] =
    ["0", "1", "2", "-1", "None", "True", "False", "true", "false", "null", "nil", "undefined", "''", "\"\""];

/// Finds the statement that gives the local variable `name` its one fixed value. Returns its removal, and that value.
pub fn local_constant(host: &Callable, name: &str) -> Option<(Edit, String)> {
    let text = &host.source.text;
    let bindings = host.uses_of(name).into_iter().filter(|mention| mention.role == MentionRole::Binding);
    let [binding] = &bindings.collect::<Vec<_>>()[..] else { return None };
    let statement = host.statements().into_iter().find(|statement| statement.contains(&binding.span.start))?;
    let line = line_start(text, statement.start)..line_end(text, statement.end);
    let (_, bound, value) = regex_captures!(r"^\s*(?:const |let |var )?(\w+) :?= (.*?);?$", host.text(&line))?;
    let removal = Edit::new(line.start..text.len().min(line.end + 1), "");
    (bound == name && is_constant(value) && host.statements().len() > 1).then(|| (removal, value.to_owned()))
}

/// Finds the one place where the body hard-codes what the parameter stands for.
pub fn hard_coded(host: &Callable, wish: &Wish, default: Option<&str>) -> Option<Span> {
    let body = host.body();
    let start = host.function.body.start;
    let mut constants = body.strings.clone();
    for word in words(host.text(&host.function.body)).filter(|word| word.kind != WordKind::Quoted) {
        let span = start + word.span.start..start + word.span.end;
        let is_in_text = body.is_prose(span.start) || body.strings.iter().any(|string| string.contains(&span.start));
        if !is_in_text && !host.source.text[..span.start].ends_with(['.', '-']) {
            constants.push(span);
        }
    }
    constants.retain(|span| is_constant(host.text(span)));
    let is_labelled = |span: &Span| {
        let before = &host.source.text[line_start(&host.source.text, span.start)..span.start];
        regex_captures!(r"(\w+)(?:=|: )$", before).is_some_and(|(_, label)| label == wish.name)
    };
    let is_telling = |value: &str| wish.is_hard_coded || !COMMON_VALUES.contains(&value);
    constants.retain(|span| match default {
        Some(value) => is_same(value, host.text(span)) && (is_telling(value) || is_labelled(span)),
        None => is_labelled(span),
    });
    constants.pop().filter(|_| constants.is_empty())
}

/// Returns the edit by which a constructor stores `name`, after the last attribute that it sets and in the same way.
pub fn stored(host: &Callable, name: &str, request: &str) -> Option<Edit> {
    let text = &host.source.text;
    // TypeScript would need a field to be declared as well.
    let is_simple = host.family() == Family::Python || host.region.path.as_str().ends_with("js");
    let mut assignments = host.statements();
    assignments.retain(|statement| regex_is_match!(r"^(?:self|this)\.\w+(?::.*)? = ", host.text(statement)));
    let last = assignments.last().filter(|_| is_simple && host.is_constructor())?;
    let (receiver, _) = host.text(last).split_once('.')?;
    let is_private = assignments.iter().all(|statement| host.text(statement)[receiver.len()..].starts_with("._"));
    let usual = format!("{}{name}", if is_private { "_" } else { "" });
    let attribute = regex_captures!(r"\b(?:self|this)\.(\w+)", request).map_or(usual.as_str(), |(_, given)| given);
    let indent = indentation(&text[line_start(text, last.start)..]);
    let semicolon = if host.text(last).ends_with(';') { ";" } else { "" };
    let end = line_end(text, last.end);
    let is_free =
        !text.contains(&format!("{receiver}.{attribute}")) && line_start(text, last.start) > host.list.span.end;
    is_free.then(|| Edit::insert(end, format!("\n{indent}{receiver}.{attribute} = {name}{semicolon}")))
}
