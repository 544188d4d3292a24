//! Proposes edits that respond to an exception: catching it, converting it to the one that the test expects, or adding
//! the parameter that it reports as missing.

use kinglet_lang::{Span, fill};
use lazy_regex::regex_captures;

use super::actions::{actions, demanded_statement, fallback_values, string_literal};
use super::{Candidate, CandidateSet, EditPurpose, EnumeratorInput};
use crate::edit::Edit;
use crate::evidence::{Expectation, Symptom};
use crate::site::Site;

/// The weight of adding the parameter that an error names, with the commonest default.
const NEW_PARAMETER_WEIGHT: f32 = 5.0;
/// Defaults for a new parameter, each with what it multiplies that weight by.
const DEFAULTS: [(&str, f32); 3] = [("None", 1.0), ("False", 0.7), ("True", 0.3)];
/// The weight of having an existing handler catch one more class.
const WIDER_HANDLER_WEIGHT: f32 = 2.0;
/// How many of the handlers that follow a statement are tried, since any of them may be the one that encloses it.
const MAX_HANDLERS: usize = 2;
/// The weight of raising the exception that the test demands in place of the one that came.
const CONVERSION_WEIGHT: f32 = 3.0;
/// Multiplies an action's weight in a new handler. It is low because avoiding an error is better than catching it.
const IGNORING_FACTOR: f32 = 0.02;
/// Replaces [`IGNORING_FACTOR`] for an exception that usually signals a programming error, which a handler would hide.
const HIDING_FACTOR: f32 = 0.005;
const USUAL_TOTAL_WEIGHT: f32 = 10.0;

/// Lists the edits that answer the first failure's exception.
pub(super) fn errors(site: &Site, input: &EnumeratorInput) -> Vec<Candidate> {
    let symptom = input.evidence.symptom();
    let mut candidates = CandidateSet::new(site);
    add_parameter(&mut candidates, symptom);
    if let Some(statement) = raising_statement(site)
        && !symptom.class.is_empty()
    {
        widen_handlers(&mut candidates, symptom, statement);
        match &symptom.expectation {
            Some(expected) if !expected.is_warning => convert(&mut candidates, symptom, expected, statement),
            // The exception came from a callee. A handler here would also swallow any other such error in the code it
            // calls.
            _ if site.depth.is_some_and(|depth| depth > 0) => {}
            _ => recover(&mut candidates, symptom, statement),
        }
    }
    candidates.normalise(1.0, USUAL_TOTAL_WEIGHT)
}

/// Returns the site's innermost statement that the exception came through, if that opens its line.
fn raising_statement(site: &Site) -> Option<&Span> {
    let line = *site.traceback.first()?;
    let statement = site.anatomy.statement_at(line + site.indent_at(line).len())?;
    site.opens_line(statement.start).then_some(statement)
}

/// Adds the parameter that a caller passes and the function lacks. A later edit puts it to use.
fn add_parameter(candidates: &mut CandidateSet, symptom: &Symptom) {
    let site = candidates.site;
    let refusal = regex_captures!(r"(\w+)\(\) got an unexpected keyword argument '(\w+)'", &symptom.message);
    let Some((_, callee, name)) = refusal else { return };
    let Some(function) = site.anatomy.functions.first() else { return };
    if callee != site.definition.name {
        return;
    }
    // The new parameter comes last, but before any `**kwargs`.
    let list = site.code(&function.parameters);
    let before_rest = list.find("**").unwrap_or(list.len() - 1);
    let kept = list[..before_rest].trim_end().trim_end_matches(',');
    let end = function.parameters.start + kept.len();
    let separator = if kept == "(" {
        String::new()
    } else if list.starts_with("(\n") {
        format!(",\n{}", site.indent_at(end))
    } else {
        ", ".to_owned()
    };
    for (default, factor) in DEFAULTS {
        let edit = Edit::insert(end, format!("{separator}{name}={default}"));
        candidates.add_edit(EditPurpose::Answer, NEW_PARAMETER_WEIGHT * factor, edit);
    }
}

/// Adds the exception's class to a handler that is already around the statement.
fn widen_handlers(candidates: &mut CandidateSet, symptom: &Symptom, statement: &Span) {
    let site = candidates.site;
    for classes in site.anatomy.caught.iter().filter(|classes| classes.start > statement.start).take(MAX_HANDLERS) {
        let caught = site.code(classes).trim_matches(['(', ')']).trim_end_matches([',', ' ', '\n']);
        candidates.add(WIDER_HANDLER_WEIGHT, classes.clone(), format!("({caught}, {})", symptom.class));
    }
}

/// Makes the statement raise the exception that the test expects, instead of the one that it raised.
fn convert(candidates: &mut CandidateSet, symptom: &Symptom, expected: &Expectation, statement: &Span) {
    let site = candidates.site;
    if let Some(edit) =
        with_other_class(site, expected, statement).or_else(|| assert_as_guard(site, expected, statement))
    {
        candidates.add_edit(EditPurpose::Answer, CONVERSION_WEIGHT, edit);
    } else if let Some(template) = &site.templates().reraise {
        let body = demanded_statement(site, expected, template, "value") + site.terminator();
        let weight = CONVERSION_WEIGHT / (1 + site.depth.unwrap_or(0)) as f32;
        add_handler(candidates, symptom, statement, &body, weight);
    }
}

/// Changes the class in a `raise` or a `throw` to the expected one.
fn with_other_class(site: &Site, expected: &Expectation, statement: &Span) -> Option<Edit> {
    let (_, keyword, class) = regex_captures!(r"^(raise |throw new )([\w.]+)", site.code(statement))?;
    let start = statement.start + keyword.len();
    Some(Edit::new(start..start + class.len(), &expected.class))
}

/// Turns an `assert` into an `if` that raises the expected exception.
fn assert_as_guard(site: &Site, expected: &Expectation, statement: &Span) -> Option<Edit> {
    let (_, condition, own_message) =
        regex_captures!(r#"(?s)^assert (.+?)(?:, ((?:f?["']|\().*))?$"#, site.code(statement))?;
    let templates = site.templates();
    let message = if own_message.is_empty() {
        string_literal(site, expected.message.as_deref().unwrap_or(condition))
    } else {
        own_message.to_owned()
    };
    let values = [("class", expected.class.as_str()), ("message", message.as_str())];
    let raise = fill(templates.raise.as_deref().unwrap_or_default(), "", &values);
    let negated = templates.negate(condition);
    let values = [("condition", negated.as_str()), ("body", raise.as_str())];
    let guard = site.write(statement.start, templates.guard.as_deref().unwrap_or_default(), &values);
    Some(Edit::new(statement.clone(), guard))
}

/// Catches an exception that the test does not demand, and has the code go on in some other way.
fn recover(candidates: &mut CandidateSet, symptom: &Symptom, statement: &Span) {
    let site = candidates.site;
    let code = site.code(statement);
    if code.starts_with("raise") || code.starts_with("throw") {
        return;
    }
    let mut bodies = actions(site, symptom, statement.start, "");
    if let Some((_, target)) = regex_captures!(r"^([\w.]+) = ", code) {
        for (value, weight) in fallback_values(site, symptom) {
            bodies.push((format!("{target} = {value}{}", site.terminator()), weight));
        }
    } else if site.source.language.is_python() {
        bodies.push(("pass".to_owned(), 1.0));
    }
    let is_mistake = site.templates().programming_errors.contains(&symptom.class);
    let factor = if is_mistake { HIDING_FACTOR } else { IGNORING_FACTOR };
    for (body, weight) in bodies {
        add_handler(candidates, symptom, statement, &body, weight * factor);
    }
}

/// Wraps the statement in a handler that runs `body` on the failure's exception.
fn add_handler(candidates: &mut CandidateSet, symptom: &Symptom, statement: &Span, body: &str, weight: f32) {
    let site = candidates.site;
    let Some(template) = &site.templates().handler else { return };
    let lines = site.with_rest_of_line(statement);
    let wrapped = site.unindented(&lines);
    let values = [("statement", wrapped.as_str()), ("class", symptom.class.as_str()), ("body", body)];
    candidates.add(weight, lines, site.write(statement.start, template, &values));
}
