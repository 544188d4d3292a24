//! Writes a new parameter into a signature so that existing calls keep their meaning, or else updates those calls.

use kinglet_base::ProjectPath;
use kinglet_lang::{Family, MentionRole};

use super::function::{Callable, Parameter};
use super::list::List;
use super::value::{kind_of, type_called};
use crate::draft::Draft;
use crate::edit::Edit;
use crate::error::RequestResult;
use crate::operation::code::annotate::Style;

/// Returns the edits that add `new` to the signature of `host`. Returns `None` if it has no safe place or no type.
pub fn extended(host: &Callable, new: &Parameter, is_keyword_only: bool) -> Option<Vec<Edit>> {
    let has_marker = |marker: &str| host.parameters.iter().position(|parameter| parameter.marker == marker);
    let is_property = host.decorators().any(|name| name.ends_with("property") || name.ends_with(".setter"));
    if has_marker("...").is_some()
        || is_property
        || host.family() == Family::JavaScript && !host.uses_of("arguments").is_empty()
    {
        return None;
    }
    let mut items = vec![written(host, new)?];
    if is_keyword_only && host.family() == Family::Python && has_marker("*").is_none() {
        items.insert(0, "*".to_owned());
    }
    Some(host.list.insert(&host.source.text, has_marker("**").unwrap_or(host.parameters.len()), &items))
}

/// Writes `new` as the signature of `host` would have it.
fn written(host: &Callable, new: &Parameter) -> Option<String> {
    let name = &new.name;
    let default = new.default.as_deref();
    let inferred = inferred_type(host, new);
    let annotation = new.annotation.as_deref();
    let is_typescript = host.region.path.as_str().trim_end_matches('x').ends_with("ts");
    Some(match host.family() {
        Family::Python => match (annotation_in(host, new), default?) {
            (Some(annotation), default) => format!("{name}: {annotation} = {default}"),
            (None, default) => format!("{name}={default}"),
        },
        Family::JavaScript => match (annotation.filter(|_| is_typescript), default) {
            (Some(annotation), Some(default)) => format!("{name}: {annotation} = {default}"),
            (None, Some(default)) => format!("{name} = {default}"),
            (_, None) if is_typescript => format!("{name}?: {}", annotation?),
            (_, None) => name.clone(),
        },
        Family::Rust => format!("{name}: {}", annotation.or(inferred)?),
        Family::Go => format!("{name} {}", annotation.or(inferred)?),
        _ => return None,
    })
}

/// Returns the type hint that `new` gets in a Python function, which allows for a default of `None`.
pub fn annotation_in(host: &Callable, new: &Parameter) -> Option<String> {
    let annotation = new.annotation.as_deref().or(inferred_type(host, new).filter(|_| is_annotated(host)))?;
    let is_optional = new.default.as_deref() == Some("None");
    Some(if is_optional { Style::of(&host.source).optional(annotation) } else { annotation.to_owned() })
}

/// Returns the type of the parameter's default, if that is a literal.
pub fn inferred_type(host: &Callable, new: &Parameter) -> Option<&'static str> {
    type_called(kind_of(new.default.as_deref()?)?, host.family())
}

/// Whether any part of the signature has a type.
pub fn is_annotated(host: &Callable) -> bool {
    let after_parameters = host.text(&(host.list.span.end..host.function.body.start));
    after_parameters.contains("->") || host.parameters.iter().any(|parameter| parameter.annotation.is_some())
}

/// Finds the arguments of every call of `host`, for a language without defaults. Returns `None` if its name is shared
/// with something else, or is used without a call.
pub fn calls_of(draft: &Draft, host: &Callable) -> RequestResult<Option<Vec<(ProjectPath, List)>>> {
    let name = &host.region.name;
    if draft.symbols(name)?.len() != 1 {
        return Ok(None);
    }
    let mut calls = Vec::new();
    for path in draft.containing(name) {
        let source = draft.source(&path)?;
        if source.language.family() != host.family() {
            continue;
        }
        let syntax = source.syntax();
        for mention in syntax.mentions().into_iter().filter(|mention| source.text[mention.span.clone()] == *name) {
            let is_heading = path == host.region.path
                && (host.function.span.start..host.list.span.start).contains(&mention.span.start);
            if is_heading || mention.role == MentionRole::Imported {
                continue;
            }
            match List::of_values(&syntax, mention.span.end) {
                Some(list) if list.items.len() == host.explicit_parameters().len() => calls.push((path.clone(), list)),
                _ => return Ok(None),
            }
        }
    }
    Ok(Some(calls))
}
