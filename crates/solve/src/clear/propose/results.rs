//! Takes the extra result that a Go function has gained.

use kinglet_lang::{Syntax, line_end};
use lazy_regex::{regex_captures, regex_is_match};

use crate::clear::candidate::{Basis, Candidate, Spot};
use crate::edit::Edit;
use crate::operation::{Callable, List};

/// An error is passed on to the caller. Any other new result is one that this caller has done without so far.
pub fn take_new_result(spot: &Spot) -> Vec<Candidate> {
    let mismatch = regex_captures!(
        r"^assignment mismatch: \d+ variables? but (?:.*\.)?(\w+)(?:\(.*\))? returns",
        &spot.finding.message
    );
    let Some(statement) = spot.statement() else { return Vec::new() };
    let assignment = regex_captures!(r"^([\w., ]+?) (:?=) ", spot.code(&statement));
    let (Some((_, callee)), Some((whole, targets, operator))) = (mismatch, assignment) else { return Vec::new() };
    let [function] = &Callable::all_named(spot.draft, callee).unwrap_or_default()[..] else { return Vec::new() };
    let targets: Vec<_> = targets.split(", ").collect();
    let results =
        result_types(function.text(&(function.list.span.end..function.function.body.start)), &spot.source.syntax());
    let with_target = |index: usize, name: &str| {
        let all = [&targets[..index], &[name], &targets[index..]].concat().join(", ");
        Edit::new(statement.start..statement.start + whole.len(), format!("{all} {operator} "))
    };
    if results.last().is_some_and(|last| last == "error") && !targets.iter().any(|target| target.starts_with("err")) {
        return Vec::from_iter(
            error_check(spot).map(|check| Candidate::new(Basis::Exact, [with_target(targets.len(), "err"), check])),
        );
    }
    // The compiler cannot tell two results of one type apart.
    let is_ambiguous = results.iter().enumerate().any(|(index, result)| results[..index].contains(result));
    let basis = if is_ambiguous { Basis::Tested } else { Basis::Exact };
    (0..=targets.len()).rev().map(|index| Candidate::new(basis, [with_target(index, "_")])).collect()
}

/// The types in `results`, which is what stands between a function's parameters and its body.
fn result_types(results: &str, syntax: &Syntax) -> Vec<String> {
    let results = results.trim();
    let Some(list) = List::of_values(&Syntax::parse(syntax.language, results), 0) else {
        return vec![results.to_owned()];
    };
    list.items.iter().map(|item| results[item.clone()].rsplit(' ').next().unwrap_or_default().to_owned()).collect()
}

/// Takes a call that has gained an error out of the expression that it is in, so that the error can be passed on.
pub fn hoist_call(spot: &Spot) -> Vec<Candidate> {
    let has_error = regex_is_match!(r"^(?:multiple-value|2-valued) .*, error\)\)", &spot.finding.message);
    Vec::from_iter(has_error.then(|| hoisted(spot)).flatten())
}

fn hoisted(spot: &Spot) -> Option<Candidate> {
    let call = spot.anatomy.calls.iter().find(|call| call.span.start == spot.offset)?;
    let statement = spot.statement()?;
    // Whatever the statement evaluates before the call would now come after it, or decides whether it runs at all.
    let before = spot.code(&(statement.start..call.span.start));
    if regex_is_match!(r"\)|&&|\|\||\belse\b|^(?:for|case|switch|defer|go)\b|;", before) {
        return None;
    }
    let name = spot.unused_name(&["result", "value", "outcome"])?;
    let indent = spot.indentation_at(statement.start);
    let hoisted = format!("{name}, err := {}{}\n{indent}", spot.code(&call.span), passing_on(spot)?);
    Some(Candidate::new(Basis::Exact, [Edit::insert(statement.start, hoisted), Edit::new(call.span.clone(), name)]))
}

fn error_check(spot: &Spot) -> Option<Edit> {
    Some(Edit::insert(line_end(spot.text(), spot.statement()?.end - 1), passing_on(spot)?))
}

/// The lines that hand `err` to the caller, each after a line break, if the function around the finding can do that.
fn passing_on(spot: &Spot) -> Option<String> {
    let function = spot.function()?;
    let results = result_types(spot.code(&(function.parameters.end..function.body.start)), &spot.source.syntax());
    let exit = match results.split_last()? {
        (last, others) if last == "error" => {
            let values: Vec<_> = others.iter().map(|result| zero_value(result)).chain(["err".to_owned()]).collect();
            format!("return {}", values.join(", "))
        }
        _ if spot.code(&function.parameters).contains("t *testing.T") => "t.Fatal(err)".to_owned(),
        _ => return None,
    };
    let statement = spot.statement()?;
    let indent = spot.indentation_at(statement.start);
    Some(format!("\n{indent}if err != nil {{\n{indent}\t{exit}\n{indent}}}"))
}

fn zero_value(result: &str) -> String {
    match result {
        "string" => "\"\"".to_owned(),
        "bool" => "false".to_owned(),
        _ if regex_is_match!(r"^(?:u?int\d*|float\d+|byte|rune|time\.Duration)$", result) => "0".to_owned(),
        _ if regex_is_match!(r"^(?:\*|\[\]|map\[|any$|interface)", result) => "nil".to_owned(),
        _ => format!("{result}{{}}"),
    }
}
