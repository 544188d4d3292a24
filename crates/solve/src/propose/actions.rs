//! What code might do in a case that it does not yet provide for: raise, warn, return or go round again.
//!
//! The failing test often spells it out. A guard or a handler then only has to tell the case apart.

use kinglet_lang::{Span, WordKind, words};

use super::phrases::{by_rank, heaviest};
use crate::evidence::{Expectation, Symptom};
use crate::site::Site;

const MOST_RESULTS: usize = 10;
/// A longer value that a test expects is its answer, not a default.
const LONGEST_DEFAULT: usize = 16;

/// Statements that could stand at `offset`, with weights up to 1. `subject` is what a message may blame.
pub fn actions(site: &Site, symptom: &Symptom, offset: usize, subject: &str) -> Vec<(String, f32)> {
    let templates = site.templates();
    let mut actions = match &symptom.expectation {
        Some(expected) if expected.is_warning => demanded(site, expected, templates.warn.as_deref(), subject),
        Some(expected) => demanded(site, expected, templates.raise.as_deref(), subject),
        None => results(site, symptom).into_iter().map(|(value, weight)| (format!("return {value}"), weight)).collect(),
    };
    if symptom.expectation.is_none() {
        let returns_values =
            words(site.own_code()).any(|word| word.text == "return") && !site.own_code().contains("yield");
        actions.push(("return".to_owned(), if returns_values { 0.1 } else { 2.0 }));
        if site.anatomy.loops.iter().any(|body| body.contains(&offset)) {
            actions.extend([("continue".to_owned(), 1.0), ("break".to_owned(), 0.5)]);
        }
    }
    actions.into_iter().map(|(action, weight)| (action + site.terminator(), weight)).collect()
}

/// The statement that gives what the test demands, with its message or else a plain one.
pub fn demanded(site: &Site, expected: &Expectation, template: Option<&str>, subject: &str) -> Vec<(String, f32)> {
    let message = expected.message.clone().unwrap_or_else(|| format!("invalid {subject}"));
    let values = [("class", expected.class.as_str()), ("message", &string(site, &message))];
    template.map(|template| (kinglet_lang::fill(template, "", &values), 1.0)).into_iter().collect()
}

/// `text` as a string literal, in the quotes that the file prefers.
pub fn string(site: &Site, text: &str) -> String {
    let quote = if site.text().matches('\'').count() > site.text().matches('"').count() { '\'' } else { '"' };
    format!("{quote}{}{quote}", text.replace('\\', "\\\\").replace(quote, &format!("\\{quote}")))
}

/// What the function might give for the case: what the test expects, what it gives elsewhere, an argument, or nothing.
pub fn results(site: &Site, symptom: &Symptom) -> Vec<(String, f32)> {
    let is_expected = |value: &str| {
        let unquoted = |text: &str| text.replace('\'', "\"").replace(' ', "");
        unquoted(&symptom.statement).contains(&unquoted(value))
    };
    let empty = by_rank(&site.templates().empty_values);
    let empty = empty.map(|(value, weight)| (if is_expected(&value) { 2.0 } else { weight / 3.0 }, value));
    let compared =
        symptom.compared.iter().flatten().filter(|value| value.len() <= LONGEST_DEFAULT && is_expected(value));
    let compared = compared.filter(|value| words(value).all(|word| word.kind != WordKind::Name));
    let is_returned = |span: &&Span| site.text()[..span.start].ends_with("return ") && !site.code(span).contains('\n');
    let returned = site.anatomy.results.iter().filter(is_returned).map(|span| (0.4, site.code(span).to_owned()));
    let parameters = site.anatomy.functions.iter().take(1).flat_map(|function| &function.parameter_names);
    let parameters = parameters.map(|name| (0.3, site.code(name).to_owned()));
    let all = empty.chain(compared.map(|value| (0.5, value.clone()))).chain(returned).chain(parameters);
    heaviest(all.map(|(weight, value)| (value, weight)), MOST_RESULTS)
}
