//! Proposes the guard that a request spells out, such as "raise ValueError for a negative size", with no model.
//!
//! If the request spells out only one half of a guard, that half is the [`Shape`] that the model completes.

use kinglet_base::indentation;
use kinglet_lang::{Family, line_start};

use super::{Proposer, replacing};
use crate::draft::Draft;
use crate::edit::Patch;
use crate::error::RequestResult;
use crate::guided::excerpt::is_comment;
use crate::guided::place::Place;
use crate::guided::tools::Tools;
use crate::request::{Condition, Expectation, NO_ARGUMENTS, Request, Rule};
use crate::witness::cases::{in_language, parameter_meant};

pub struct Guards(Option<Vec<Patch>>);

impl Guards {
    pub fn new(request: &Request, function: &Place) -> Self {
        Self(guards(request, function))
    }
}

impl Proposer for Guards {
    fn propose(&mut self, _: &Draft, _: &mut Tools) -> RequestResult<Option<Vec<Patch>>> {
        Ok(self.0.take())
    }
}

/// Returns the function with the plain guard, and with one that lets values of other types through.
fn guards(request: &Request, function: &Place) -> Option<Vec<Patch>> {
    let rule = request.rule()?;
    let signature = function.signature()?;
    let parameter = &signature.parameters[parameter_meant(request, &signature)?];
    let family = function.source.language.family();
    let text = &function.source.text;

    let first_line = line_start(text, signature.first_statement.clone()?.start);
    let indent = indentation(&text[first_line..]);
    let step = indent.strip_prefix(indentation(function.code()))?;
    let comments = text[..first_line].split_inclusive('\n').rev().take_while(|line| is_comment(line));
    let offset = first_line - comments.map(str::len).sum::<usize>();

    let action = action(&rule, &parameter.name, family)?;
    let mut patches = Vec::new();
    for checks_type in [parameter.has_default, !parameter.has_default] {
        let head = head(&rule.conditions, &parameter.name, family, checks_type);
        let guard = with_body(&head, &action, indent, step, family);
        patches.push(replacing(function, offset..offset, &format!("{indent}{guard}\n")));
    }
    Some(patches)
}

/// What is known of a statement that the model is to write.
#[derive(Debug, Clone, Default)]
pub struct Shape {
    /// The statement's first line, or the first word of that.
    pub opening: String,
    /// The body, if the statement is a guard of which only the condition is left to write.
    pub action: Option<String>,
    /// The declaration of a parameter that becomes optional, and its new declaration.
    pub optional: Option<(String, String)>,
}

impl Shape {
    pub fn of(request: &Request, function: &Place) -> Self {
        Self::of_guard(request, function).unwrap_or_default()
    }

    fn of_guard(request: &Request, function: &Place) -> Option<Self> {
        let family = function.source.language.family();
        let signature = function.signature()?;
        if let Some((expectation, _)) = request.expectation_in(0..request.brief.len(), false) {
            let action = action(&Rule { conditions: Vec::new(), expectation }, "", family);
            return Some(Self { opening: "if".to_owned(), action, optional: None });
        }
        let parameter = &signature.parameters[parameter_meant(request, &signature)?];
        let is_omitted = request.says(&NO_ARGUMENTS) && !parameter.has_default;
        let conditions = if is_omitted { vec![Condition::Missing] } else { request.rule()?.conditions };
        let optional = match parameter.declaration.split_once(": ") {
            Some((name, annotation)) => format!("{name}: Optional[{annotation}] = None"),
            None => format!("{}=None", parameter.name),
        };
        matches!(family, Family::Python | Family::JavaScript).then(|| Self {
            opening: head(&conditions, &parameter.name, family, false),
            action: None,
            optional: (is_omitted && family == Family::Python).then(|| (parameter.declaration.clone(), optional)),
        })
    }
}

/// Writes the first line of a guard that holds under any of `conditions`.
fn head(conditions: &[Condition], parameter: &str, family: Family, checks_type: bool) -> String {
    let tests: Vec<_> =
        conditions.iter().map(|condition| test(*condition, family, checks_type).replace('$', parameter)).collect();
    if family == Family::Python {
        format!("if {}:", tests.join(" or "))
    } else {
        format!("if ({}) {{", tests.join(" || "))
    }
}

/// Completes the guard that begins with the line `head`, which stands at `indent`.
pub fn with_body(head: &str, action: &str, indent: &str, step: &str, family: Family) -> String {
    let closing = if family == Family::Python { String::new() } else { format!(";\n{indent}}}") };
    format!("{head}\n{indent}{step}{action}{closing}")
}

/// Writes the test for `condition`, with `$` for the parameter.
fn test(condition: Condition, family: Family, checks_type: bool) -> String {
    let is_python = family == Family::Python;
    let (type_check, test) = match condition {
        Condition::Missing if is_python => ("", "$ is None".to_owned()),
        Condition::Missing => ("", "$ === null || $ === undefined".to_owned()),
        Condition::Blank if is_python => ("isinstance($, str) and ", "not $.strip()".to_owned()),
        Condition::Blank => ("typeof $ === 'string' && ", "$.trim() === ''".to_owned()),
        Condition::Empty if is_python => ("$ is not None and ", "not $".to_owned()),
        Condition::Empty => ("$ && ", "$.length === 0".to_owned()),
        Condition::Number(bound) if is_python => {
            ("$ is not None and ", format!("$ {} {}", bound.operator, bound.limit))
        }
        Condition::Number(bound) => ("typeof $ === 'number' && ", format!("$ {} {}", bound.operator, bound.limit)),
        Condition::Length(bound) if is_python => {
            ("$ is not None and ", format!("len($) {} {}", bound.operator, bound.limit))
        }
        Condition::Length(bound) => ("$ && ", format!("$.length {} {}", bound.operator, bound.limit)),
    };
    if checks_type { format!("{type_check}{test}") } else { test }
}

/// Writes the statement that does what the rule expects. Returns `None` in a language that has no templates here.
fn action(rule: &Rule, parameter: &str, family: Family) -> Option<String> {
    let raise = match family {
        Family::Python => "raise",
        Family::JavaScript => "throw new",
        _ => return None,
    };
    match &rule.expectation {
        Expectation::Value(value) => Some(format!("return {}", in_language(value, family))),
        Expectation::Raises { class, message } => {
            let own_words = rule.conditions.first().map(|condition| format!("{parameter} {}", requirement(*condition)));
            let message = message.clone().or(own_words)?;
            Some(format!("{raise} {class}({})", serde_json::Value::from(message)))
        }
        Expectation::StopsRaising(_) => None,
    }
}

/// Words what a value must be in order not to meet `condition`.
fn requirement(condition: Condition) -> String {
    let (bound, what) = match condition {
        Condition::Missing => return "is required".to_owned(),
        Condition::Blank | Condition::Empty => return "must not be empty".to_owned(),
        Condition::Number(bound) => (bound, "must be"),
        Condition::Length(bound) => (bound, "must have a length of"),
    };
    let comparison = match bound.operator {
        "<" => "at least",
        "<=" => "more than",
        ">" => "at most",
        _ => "less than",
    };
    format!("{what} {comparison} {}", bound.limit)
}
