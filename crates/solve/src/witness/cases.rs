//! Turns what a request says into witnesses, with no model: its own examples, and the edges of its conditions.

use kinglet_lang::{Family, Language};

use super::Witness;
use super::calls::PreparedCall;
use super::slot::TestSlot;
use crate::request::{Call, Condition, Example, Expectation, Request, Rule, is_literal, shared_terms};
use crate::signature::Signature;

/// A string or a list is made up for a bound on its length only if it would be no longer than this.
const MAX_MADE_UP_LENGTH: i64 = 300;

/// Writes the witness for one of the request's examples. An argument that is a variable is given the first value that
/// `rule` singles out. Returns `None` if the call cannot be made.
pub fn of_example(example: &Example, rule: Option<&Rule>, slot: &TestSlot) -> Option<Witness> {
    let mut call = example.call.clone();
    let mut variables = call.arguments.iter_mut().filter(|argument| !is_literal(argument));
    if let Some(variable) = variables.next() {
        let is_only_variable = variables.next().is_none();
        let condition = rule.filter(|_| is_only_variable)?.conditions.first()?;
        *variable = inputs(*condition, slot).into_iter().next()?;
    }
    witness(&PreparedCall::new(&call, slot), &example.expectation, slot)
}

/// Writes a witness for each edge of the rule's conditions, by changing one argument of a call that a test makes.
pub fn of_rule(rule: &Rule, signature: &Signature, parameter: usize, slot: &TestSlot) -> Vec<Witness> {
    let Some(base) = usual_call(signature, slot) else { return Vec::new() };
    let inputs = rule.conditions.iter().flat_map(|condition| inputs(*condition, slot));
    let calls = inputs.filter_map(|input| {
        let arguments = with_argument(&base.call.arguments, signature, parameter, input, slot)?;
        Some(base.clone().with_arguments(arguments, slot))
    });
    calls.filter_map(|call| witness(&call, &rule.expectation, slot)).collect()
}

/// Returns a call of the function that is known to be possible: one that a test makes, or one that needs no receiver
/// and no second argument.
pub fn usual_call(signature: &Signature, slot: &TestSlot) -> Option<PreparedCall> {
    let call = Call { callee: signature.name.clone(), arguments: Vec::new() };
    let direct = PreparedCall { setup: Vec::new(), call, has_fixtures: false };
    let can_call_directly = !signature.is_method && signature.required() <= 1;
    PreparedCall::in_neighbour(&signature.name, slot).or(can_call_directly.then_some(direct))
}

/// Returns the index of the parameter that the request's conditions are about, if that is clear.
pub fn parameter_meant(request: &Request, signature: &Signature) -> Option<usize> {
    // "ValueError" says nothing of a parameter that is called `value`.
    let class = lazy_regex::regex_find!(r"\w+(?:Error|Exception)\b", &request.brief).unwrap_or_default();
    let terms = request.terms_besides(&format!("{} {class}", signature.name));
    let matches = |index: &usize| {
        let name = &signature.parameters[*index].name;
        shared_terms(&terms, name).len() + usize::from(request.has_word(name))
    };
    let indices = 0..signature.parameters.len();
    let most = indices.clone().map(|index| matches(&index)).max()?;
    let best: Vec<_> = indices.filter(|index| matches(index) == most).collect();
    match best[..] {
        [only] => Some(only),
        _ => (most == 0 && signature.required() == 1).then_some(0),
    }
}

fn witness(prepared: &PreparedCall, expectation: &Expectation, slot: &TestSlot) -> Option<Witness> {
    let framework = &slot.framework;
    let call = prepared.call.code();
    let (assertion, claim) = match expectation {
        Expectation::Value(value) => {
            let value = in_language(value, Language::of_file(&slot.path).family());
            (framework.equal?.replace("{value}", &value), format!("gives {value}"))
        }
        Expectation::Raises { class, .. } => (framework.raises?.replace("{class}", class), format!("raises {class}")),
        Expectation::StopsRaising(_) => (framework.call.to_owned(), "returns".to_owned()),
    };
    if !prepared.stands_alone(slot) {
        return None;
    }
    let statements = [prepared.setup.clone(), vec![assertion.replacen("{call}", &call, 1)]].concat();
    let code = slot.test(prepared.call.name(), &statements, prepared.has_fixtures);
    let former_error = match expectation {
        Expectation::StopsRaising(class) => Some(class.clone()),
        _ => None,
    };
    Some(Witness { former_error, ..Witness::new(slot, code, Some(format!("`{call}` {claim}"))) })
}

/// Returns `arguments` with `input` as the value of the parameter with this index.
fn with_argument(
    arguments: &[String],
    signature: &Signature,
    parameter: usize,
    input: String,
    slot: &TestSlot,
) -> Option<Vec<String>> {
    let keyword = format!("{}=", signature.parameters[parameter].name);
    let is_keyword = |argument: &&String| lazy_regex::regex_is_match!(r"^\w+=[^=]", argument);
    let positional = arguments.iter().take_while(|argument| !is_keyword(argument)).count();
    let mut arguments = arguments.to_vec();
    if let Some(given) = arguments.iter_mut().find(|argument| argument.starts_with(&keyword)) {
        *given = keyword + &input;
    } else if parameter < positional {
        arguments[parameter] = input;
    } else if parameter == arguments.len() {
        arguments.push(input);
    } else if Language::of_file(&slot.path).is_python() {
        arguments.push(keyword + &input);
    } else {
        return None;
    }
    Some(arguments)
}

/// Returns values that meet `condition`, as code.
fn inputs(condition: Condition, slot: &TestSlot) -> Vec<String> {
    let literals: &[&str] = match (condition, Language::of_file(&slot.path).family()) {
        (Condition::Missing, Family::Python) => &["None"],
        (Condition::Missing, Family::JavaScript) => &["null", "undefined"],
        (Condition::Missing, _) => &[],
        (Condition::Blank, _) => &["\"\"", "\"  \""],
        (Condition::Empty, _) if takes_list(slot) => &["[]"],
        (Condition::Empty, _) => &["\"\""],
        (Condition::Number(bound), _) => return bound.edge()[..2].iter().map(i64::to_string).collect(),
        (Condition::Length(bound), _) => {
            let length = Some(bound.edge()[0]).filter(|length| (0..=MAX_MADE_UP_LENGTH).contains(length));
            return length.iter().map(|length| format!("\"{}\"", "a".repeat(*length as usize))).collect();
        }
    };
    literals.iter().map(|&literal| literal.to_owned()).collect()
}

fn takes_list(slot: &TestSlot) -> bool {
    slot.neighbour.as_ref().is_some_and(|neighbour| neighbour.code.contains("(["))
}

/// Spells a constant that the user may have written as another language does.
pub fn in_language(value: &str, family: Family) -> String {
    let is_python = family == Family::Python;
    let spelling = match value {
        "true" | "True" if is_python => "True",
        "false" | "False" if is_python => "False",
        "null" | "undefined" if is_python => "None",
        "True" => "true",
        "False" => "false",
        "None" if family == Family::JavaScript => "null",
        other => other,
    };
    spelling.to_owned()
}
