//! Makes code that would fail on a missing value check for that first, so that the type checker knows it is there.
//!
//! Invariant: wherever the old code did not fail, an exact edit does the same as it did.

use kinglet_lang::{Family, Span, line_start};
use lazy_regex::{regex_captures, regex_find, regex_is_match};

use crate::clear::candidate::{Basis, Candidate, Spot};
use crate::edit::Edit;

pub fn narrow(spot: &Spot) -> Vec<Candidate> {
    let Some(value) = missing_value(spot) else { return Vec::new() };
    let mut checks = Vec::from_iter([guard(spot, &value), guard_element(spot, &value)].into_iter().flatten());
    // JavaScript fails on a member of a missing value, but computes with the value itself.
    if spot.family() == Family::JavaScript && !spot.text()[value.end..].starts_with(['.', '[', '(']) {
        checks.iter_mut().for_each(|check| check.basis = Basis::Tested);
    }
    zero_for_bits(spot, &value).into_iter().chain(checks).chain(optional_chain(spot, &value)).collect()
}

/// The value that the finding says may be missing, where the code would fail on that.
fn missing_value(spot: &Spot) -> Option<Span> {
    let message = &spot.finding.message;
    let chain = regex_find!(r"^[\w$]+(?:\.[\w$]+|\[[^\[\]\n]+\]|\([^()\n]*\))*", &spot.text()[spot.offset..])?;
    let length = if let Some((_, member)) = regex_captures!(r#"^Item "None" of .* has no attribute "(\w+)""#, message) {
        chain.find(&format!(".{member}")).unwrap_or(chain.len())
    } else if regex_is_match!(r#"^Value of type ".*(?:None|Optional).*" is not indexable"#, message) {
        chain.rfind('[')?
    } else if let Some((_, name)) = regex_captures!(r"^'([\w$.]+)' is possibly '", message) {
        chain.starts_with(name).then_some(name.len())?
    } else if message.starts_with("Object is possibly") {
        chain.find("].").or(chain.find("][")).or(chain.find(").")).or(chain.rfind(']'))? + 1
    } else if regex_is_match!(
        r#"^Unsupported (?:left )?operand types? for \S+ \("None"|^Argument 1 to "(?:len|int|float|open)" .*None"#,
        message
    ) {
        chain.len()
    } else {
        return None;
    };
    Some(spot.offset..spot.offset + length)
}

/// The start of the line of the finding's statement, if that statement cannot run without evaluating the finding.
fn line_for_check(spot: &Spot) -> Option<usize> {
    let statement = spot.statement()?;
    let line = line_start(spot.text(), statement.start);
    let before_use = spot.text().get(statement.start..spot.offset)?;
    let is_in_branch =
        regex_is_match!(r"\b(?:and|or|else|elif|lambda|while|except|case|assert)\b|&&|\|\||\?|=>", before_use);
    let is_in_header = !regex_is_match!(r"^(?:if|for|do)\b", before_use) || !before_use.contains([')', ':', ';', '{']);
    let is_filtered = regex_is_match!(r"\s(?:if|for)\s", spot.text()[spot.offset..statement.end].split(":\n").next()?);
    let is_conditional = is_in_branch || !is_in_header || (is_filtered && spot.family() == Family::Python);
    // A handler may be waiting for the very error that the check would replace.
    let is_caught =
        spot.family() == Family::Python && regex_is_match!(r"AttributeError|TypeError", spot.code(&spot.definition()));
    (!is_conditional && !is_caught && spot.text()[line..statement.start].trim().is_empty()).then_some(line)
}

/// Checks a variable or a field above its statement.
fn guard(spot: &Spot, value: &Span) -> Option<Candidate> {
    let line = line_for_check(spot).filter(|_| !spot.code(value).contains(['(', '[']))?;
    Some(Candidate::exact(Edit::insert(
        line,
        format!("{}{}\n", spot.indentation_at(line), check(spot, spot.code(value))),
    )))
}

/// Gives an element or the result of a call a name, by which it can be checked.
fn guard_element(spot: &Spot, value: &Span) -> Option<Candidate> {
    let line = line_for_check(spot).filter(|_| spot.code(value).contains(['(', '[']))?;
    let names: &[&str] =
        if spot.code(value).ends_with(']') { &["item", "element", "entry"] } else { &["found", "result"] };
    let name = spot.unused_name(names)?;
    let indent = spot.indentation_at(line);
    let keyword = if spot.family() == Family::Python { "" } else { "const " };
    let naming =
        format!("{indent}{keyword}{name} = {}{}\n{indent}{}\n", spot.code(value), spot.terminator(), check(spot, name));
    // What the statement calls before it gets to the value would now be called after that.
    let basis = if spot.text()[line..value.start].contains(')') { Basis::Tested } else { Basis::Exact };
    Some(Candidate::new(basis, [Edit::insert(line, naming), Edit::new(value.clone(), name)]))
}

/// Where a check above the statement would come too early, `?.` reads a member only of what is there.
fn optional_chain(spot: &Spot, value: &Span) -> Option<Candidate> {
    let is_member_read = spot.family() == Family::JavaScript && spot.text()[value.end..].starts_with('.');
    is_member_read.then(|| Candidate::tested(Edit::insert(value.end, "?")))
}

/// JavaScript's bitwise operators already take a missing value for zero.
fn zero_for_bits(spot: &Spot, value: &Span) -> Option<Candidate> {
    let is_it =
        |side: &Span| side.contains(&value.start) && spot.code(side).trim_matches(['(', ')']) == spot.code(value);
    let (left, right) = spot.anatomy.operands.iter().rfind(|(left, right)| is_it(left) || is_it(right))?;
    let is_bitwise = ["<<", ">>", ">>>", "&", "|", "^"].contains(&spot.code(&(left.end..right.start)).trim());
    let is_in_brackets = spot.text()[..value.start].ends_with('(') && spot.text()[value.end..].starts_with(')');
    let code = spot.code(value);
    let text = if is_in_brackets { format!("{code} ?? 0") } else { format!("({code} ?? 0)") };
    (is_bitwise && spot.family() == Family::JavaScript).then(|| Candidate::exact(Edit::new(value.clone(), text)))
}

fn check(spot: &Spot, value: &str) -> String {
    if spot.family() == Family::Python {
        return format!("assert {value} is not None");
    }
    let named =
        ["null", "undefined"].into_iter().filter(|nothing| spot.finding.message.contains(&format!("'{nothing}'")));
    let tests: Vec<_> = named.map(|nothing| format!("{value} === {nothing}")).collect();
    let quote = if spot.text().matches('"').count() > spot.text().matches('\'').count() { '"' } else { '\'' };
    format!("if ({}) throw new TypeError({quote}{value} is missing{quote}){}", tests.join(" || "), spot.terminator())
}
