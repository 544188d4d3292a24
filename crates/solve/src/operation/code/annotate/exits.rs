//! Finds the ways in which a Python function ends.

use kinglet_base::indentation;
use kinglet_lang::{Span, line_start};
use lazy_regex::{regex_find, regex_is_match};

use crate::operation::code::parameter::function::{Callable, outermost};

/// Returns each of the function's own `return` statements, with the expression that it returns.
pub fn returns(function: &Callable) -> Vec<(Span, &str)> {
    let body = function.body();
    let is_own = |statement: &Span| !body.functions.iter().any(|inner| inner.span.contains(&statement.start));
    let statements = body.statements.iter().filter(|span| is_own(span) && keyword(function, span) == "return");
    let value = |span: &Span| Some(function.text(span)["return".len()..].trim()).filter(|value| !value.is_empty());
    statements.map(|span| (span.clone(), value(span).unwrap_or("None"))).collect()
}

pub fn is_generator(function: &Callable) -> bool {
    let yields = |statement: &Span| regex_is_match!(r"^(?:[\w, ]+ = \(?)?yield\b", function.text(statement));
    function.body().statements.iter().any(yields)
}

/// Whether the function can run past its last statement. Returns `None` if that cannot be told.
pub fn falls_through(function: &Callable) -> Option<bool> {
    runs_past(function, &function.body().statements, function.statements().last()?)
}

fn runs_past(function: &Callable, all: &[Span], statement: &Span) -> Option<bool> {
    let text = &function.source.text;
    let indent = indentation(&text[line_start(text, statement.start)..]);
    let has_clause = |clause: &str| function.text(statement).contains(&format!("\n{indent}{clause}:"));
    match keyword(function, statement) {
        "return" | "raise" => Some(false),
        "if" | "for" if !has_clause("else") => Some(true),
        "try" if has_clause("else") || has_clause("finally") => None,
        "if" | "try" | "with" => {
            let inner = outermost(all, &(statement.start + 1..statement.end));
            let starts_branch = |gap: &str| regex_is_match!(r"(?m)^\s*(?:elif|else|except)\b", gap);
            let before_branches = inner.windows(2).filter(|pair| starts_branch(&text[pair[0].end..pair[1].start]));
            let lasts = before_branches.map(|pair| &pair[0]).chain(inner.last());
            let answers: Option<Vec<_>> = lasts.map(|last| runs_past(function, all, last)).collect();
            Some(answers?.contains(&true))
        }
        "for" | "while" | "match" | "async" | "assert" => None,
        _ => Some(true),
    }
}

fn keyword<'f>(function: &'f Callable, statement: &Span) -> &'f str {
    regex_find!(r"^\w+", function.text(statement)).unwrap_or_default()
}
