//! Lists actions: the statements that could handle a missed case, such as raise, warn, `return` or `continue`.
//!
//! The failing test often shows which action it expects. A guard or a handler then only has to detect the case.

use kinglet_lang::{WordKind, fill, words};

use super::phrases::{by_rank, heaviest};
use crate::evidence::{Expectation, Symptom};
use crate::site::Site;

/// How many values are tried as the result for one case.
const MAX_RESULTS: usize = 10;
/// An expected value longer than this is specific to the test, so it is not tried as a default result.
const MAX_DEFAULT_BYTES: usize = 16;

/// The weight of a bare `return` in a function that has no `return` yet, or is a generator.
const BARE_RETURN_WEIGHT: f32 = 2.0;
/// The weight of a bare `return` in a function that returns values.
const UNLIKELY_BARE_RETURN_WEIGHT: f32 = 0.1;
const CONTINUE_WEIGHT: f32 = 1.0;
const BREAK_WEIGHT: f32 = 0.5;
/// The weight of an empty value, such as `None` or `[]`, that the test's statement has.
const EXPECTED_EMPTY_WEIGHT: f32 = 2.0;
/// Divides the weight of an empty value that the test's statement does not have.
const UNEXPECTED_EMPTY_DIVISOR: f32 = 3.0;
/// The weight of a short literal that the test compares its result with.
const COMPARED_VALUE_WEIGHT: f32 = 0.5;
/// The weight of a value that the function returns elsewhere.
const RETURNED_VALUE_WEIGHT: f32 = 0.4;
/// The weight of one of the function's parameters, handed back as it is.
const PARAMETER_WEIGHT: f32 = 0.3;

/// Lists the weighted actions that could be inserted at `offset`. `subject` is the name used in a default error
/// message, as in "invalid width".
pub fn actions(site: &Site, symptom: &Symptom, offset: usize, subject: &str) -> Vec<(String, f32)> {
    let templates = site.templates();
    let mut actions = Vec::new();
    match &symptom.expectation {
        Some(expected) => {
            let template = if expected.is_warning { &templates.warn } else { &templates.raise };
            if let Some(template) = template {
                actions.push((demanded_statement(site, expected, template, subject), 1.0));
            }
        }
        None => actions = early_exits(site, symptom, offset),
    }
    actions.into_iter().map(|(action, weight)| (action + site.terminator(), weight)).collect()
}

/// Lists the ways to leave the function, or the loop around `offset`, without raising.
fn early_exits(site: &Site, symptom: &Symptom, offset: usize) -> Vec<(String, f32)> {
    let values = fallback_values(site, symptom);
    let mut exits: Vec<_> = values.into_iter().map(|(value, weight)| (format!("return {value}"), weight)).collect();
    let returns_values = words(site.own_code()).any(|word| word.text == "return") && !site.own_code().contains("yield");
    exits.push(("return".to_owned(), if returns_values { UNLIKELY_BARE_RETURN_WEIGHT } else { BARE_RETURN_WEIGHT }));
    if site.is_in_loop(offset) {
        exits.push(("continue".to_owned(), CONTINUE_WEIGHT));
        exits.push(("break".to_owned(), BREAK_WEIGHT));
    }
    exits
}

/// Writes the statement that raises or warns as the test demands, with its message or else a plain one.
pub fn demanded_statement(site: &Site, expected: &Expectation, template: &str, subject: &str) -> String {
    let message = expected.message.clone().unwrap_or_else(|| format!("invalid {subject}"));
    let message = string_literal(site, &message);
    fill(template, "", &[("class", expected.class.as_str()), ("message", message.as_str())])
}

/// Writes `text` as a string literal, in the quotes that the file prefers.
pub fn string_literal(site: &Site, text: &str) -> String {
    let quote = if site.text().matches('\'').count() > site.text().matches('"').count() { '\'' } else { '"' };
    format!("{quote}{}{quote}", text.replace('\\', "\\\\").replace(quote, &format!("\\{quote}")))
}

/// Lists what the function might give for the missed case, with weights: an empty value, what the test expects,
/// what the function gives elsewhere, or an argument.
pub fn fallback_values(site: &Site, symptom: &Symptom) -> Vec<(String, f32)> {
    let is_expected = |value: &str| normalised(&symptom.statement).contains(&normalised(value));
    let mut values = Vec::new();
    for (value, weight) in by_rank(&site.templates().empty_values) {
        let weight = if is_expected(&value) { EXPECTED_EMPTY_WEIGHT } else { weight / UNEXPECTED_EMPTY_DIVISOR };
        values.push((value, weight));
    }
    for value in symptom.compared.iter().flatten() {
        if value.len() <= MAX_DEFAULT_BYTES
            && is_expected(value)
            && words(value).all(|word| word.kind != WordKind::Name)
        {
            values.push((value.clone(), COMPARED_VALUE_WEIGHT));
        }
    }
    for result in &site.anatomy.results {
        if site.text()[..result.start].ends_with("return ") && !site.code(result).contains('\n') {
            values.push((site.code(result).to_owned(), RETURNED_VALUE_WEIGHT));
        }
    }
    values.extend(site.parameters().into_iter().map(|name| (name.to_owned(), PARAMETER_WEIGHT)));
    heaviest(values.into_iter(), MAX_RESULTS)
}

/// Normalises quotes and removes spaces, so that code can be compared regardless of style.
fn normalised(code: &str) -> String {
    code.replace('\'', "\"").replace(' ', "")
}
