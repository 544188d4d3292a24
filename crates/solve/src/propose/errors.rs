//! Edits that an exception calls for: to catch it, to turn it into the one that the test demands, or to
//! accept the argument that it complains of.

use kinglet_lang::{Span, line_end};
use lazy_regex::regex_captures;

use super::actions::{actions, demanded, results, string};
use super::{Candidate, Candidates, Material, Purpose};
use crate::edit::Edit;
use crate::evidence::{Expectation, Symptom};
use crate::site::Site;

/// What is left of an action's weight in a handler, since to avoid an error is better than to catch it.
const IGNORING: f32 = 0.02;
/// The same for an error that a mistake in the program usually causes.
const HIDING: f32 = 0.005;
/// Defaults for a new parameter, commonest first.
const DEFAULTS: [(&str, f32); 3] = [("None", 1.0), ("False", 0.7), ("True", 0.3)];

pub(super) fn answers(site: &Site, material: &Material) -> Vec<Candidate> {
    let symptom = material.evidence.symptom();
    let mut found = Candidates::at(site);
    add_parameter(&mut found, symptom);
    let crashed = site.traceback.first().and_then(|&line| site.anatomy.statement_at(line + site.indent_at(line).len()));
    if let Some(statement) = crashed.filter(|statement| site.opens_line(statement.start) && !symptom.class.is_empty()) {
        catch_too(&mut found, symptom, statement);
        match &symptom.expectation {
            Some(expected) if !expected.is_warning => convert(&mut found, symptom, expected, statement),
            // Further out, a handler would ignore whatever goes wrong in all the code that it calls.
            _ if site.depth > Some(0) => {}
            _ => recover(&mut found, symptom, statement),
        }
    }
    found.sharing(1.0, 10.0)
}

/// The parameter that a caller passes and the function lacks. A later edit puts it to use.
fn add_parameter(found: &mut Candidates, symptom: &Symptom) {
    let site = found.site;
    let refusal = regex_captures!(r"(\w+)\(\) got an unexpected keyword argument '(\w+)'", &symptom.message);
    let Some(((_, _, name), function)) =
        refusal.filter(|(_, callee, _)| *callee == site.definition.name).zip(site.anatomy.functions.first())
    else {
        return;
    };
    let list = site.code(&function.parameters);
    let before_rest = list.find("**").unwrap_or(list.len() - 1);
    let kept = list[..before_rest].trim_end().trim_end_matches(',');
    let end = function.parameters.start + kept.len();
    let gap = if list.starts_with("(\n") { format!(",\n{}", site.indent_at(end)) } else { ", ".to_owned() };
    let gap = if kept == "(" { "" } else { &gap };
    for (default, weight) in DEFAULTS {
        found.add_for(Purpose::Answer, 5.0 * weight, Edit::insert(end, format!("{gap}{name}={default}")));
    }
}

/// One more class for a handler that is already around the statement.
fn catch_too(found: &mut Candidates, symptom: &Symptom, statement: &Span) {
    let site = found.site;
    for classes in site.anatomy.caught.iter().filter(|classes| classes.start > statement.start).take(2) {
        let caught = site.code(classes).trim_matches(['(', ')']).trim_end_matches([',', ' ', '\n']);
        found.add(2.0, classes.clone(), format!("({caught}, {})", symptom.class));
    }
}

/// The test demands an exception, and another came.
fn convert(found: &mut Candidates, symptom: &Symptom, expected: &Expectation, statement: &Span) {
    let site = found.site;
    let templates = site.templates();
    let code = site.code(statement);
    if let Some((_, keyword, class)) = regex_captures!(r"^(raise |throw new )([\w.]+)", code) {
        let start = statement.start + keyword.len();
        found.add_for(Purpose::Answer, 3.0, Edit::new(start..start + class.len(), &expected.class));
    } else if let Some((_, condition, message)) = regex_captures!(r#"(?s)^assert (.+?)(?:, ((?:f?["']|\().*))?$"#, code)
    {
        let plain = string(site, expected.message.as_deref().unwrap_or(condition));
        let values =
            [("class", expected.class.as_str()), ("message", if message.is_empty() { &plain } else { message })];
        let raise = kinglet_lang::fill(templates.raise.as_deref().unwrap_or_default(), "", &values);
        let values = [("condition", &*templates.negate(condition)), ("body", &raise)];
        let guard = site.write(statement.start, templates.guard.as_deref().unwrap_or_default(), &values);
        found.add_for(Purpose::Answer, 3.0, Edit::new(statement.clone(), guard));
    } else {
        for (raise, weight) in demanded(site, expected, templates.reraise.as_deref(), "value") {
            handle(
                found,
                symptom,
                statement,
                &(raise + site.terminator()),
                3.0 * weight / (1 + site.depth.unwrap_or(0)) as f32,
            );
        }
    }
}

/// The test demands no exception, so the code goes on in some other way.
fn recover(found: &mut Candidates, symptom: &Symptom, statement: &Span) {
    let site = found.site;
    let code = site.code(statement);
    if code.starts_with("raise") || code.starts_with("throw") {
        return;
    }
    let is_mistake = site.templates().programming_errors.contains(&symptom.class);
    let scale = if is_mistake { HIDING } else { IGNORING };
    let mut bodies = actions(site, symptom, statement.start, "");
    if let Some((_, target)) = regex_captures!(r"^([\w.]+) = ", code) {
        let assignments = results(site, symptom).into_iter();
        bodies.extend(assignments.map(|(value, weight)| (format!("{target} = {value}{}", site.terminator()), weight)));
    } else if site.source.language.is_python() {
        bodies.push(("pass".to_owned(), 1.0));
    }
    for (body, weight) in bodies {
        handle(found, symptom, statement, &body, weight * scale);
    }
}

fn handle(found: &mut Candidates, symptom: &Symptom, statement: &Span, body: &str, weight: f32) {
    let site = found.site;
    let Some(template) = &site.templates().handler else { return };
    let statement = statement.start..line_end(site.text(), statement.end);
    let values = [("statement", &*site.unindented(&statement)), ("class", &symptom.class), ("body", body)];
    found.add(weight, statement.clone(), site.write(statement.start, template, &values));
}
