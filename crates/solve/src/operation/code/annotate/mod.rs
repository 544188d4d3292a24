//! Gives a Python function type hints, from the values that it meets as the tests run.

mod dictation;
mod exits;
mod missing;
mod samples;
mod style;
#[cfg(test)]
mod tests;

pub use missing::{MissingHints, RESULT};
pub use style::Style;

use kinglet_lang::Family;
use lazy_regex::regex_is_match;

use super::parameter::function::Callable;
use crate::draft::Draft;
use crate::edit::{Edit, Patch};
use crate::error::{RequestResult, decline};
use crate::operation::{Done, Sandbox, Step};
use crate::request::Cue;
use dictation::{dictated, dictated_result};

static HINTS: Cue = Cue::new(
    "type hint*, type-hint*, typehint*, type annotation*, type-annotate, annotate, annotations, add types, add typing, \
     return type, return annotation, anotaciones de tipo*, anotações de tipo*, annotations de type*, \
     typannotation*, typ-annotation*, аннотаци*, 类型注解, 类型提示, 类型标注, 型ヒント, 型アノテーション",
);
static OTHER_WORK: Cue = Cue::new(
    "remove, drop, delete, strip, fix, change, correct, wrong, replace, update, don't add, do not add, without, write, \
     create, implement, new, helper, comment*, docstring*, decorator, test, tests, quit*, elimin*, supprim*, entfern*, \
     удал*, убер*, 删除, 削除",
);
static RESULT_ONLY: Cue = Cue::new("return type, return annotation");
static PARAMETERS: Cue = Cue::new("param*, arg*, hints, annotations, including");
/// These come right before the function that is meant.
static LEAD_IN: Cue = Cue::new("to, for, on, of, in, annotate, give, hint, and, function, method, a, à, zu, к, для");
/// These words are taken for English, even where the project has a function of that name.
const PLAIN_WORDS: [&str; 9] = ["add", "type", "annotate", "it", "a", "the", "return", "this", "that"];

/// Adds the hints that the functions in the step lack.
pub fn type_hints(step: &Step, draft: &mut Draft, sandbox: &mut dyn Sandbox) -> RequestResult<Option<Done>> {
    if !step.order.says(&HINTS) || step.order.says(&OTHER_WORK) || step.order.prose.contains('@') {
        return Ok(None);
    }
    let functions = functions_meant(step, draft)?;
    if functions.is_empty() || functions.iter().any(|function| function.family() != Family::Python) {
        return Ok(None);
    }
    let mut done = Done::default();
    let mut planned = Vec::new();
    for function in &functions {
        planned.push(hint_edits(step, function, draft, sandbox, &mut done.caveats)?);
    }
    let mut patch = Patch::new();
    for Callable { source, .. } in &functions {
        let in_file = functions.iter().zip(&planned).filter(|(function, _)| function.source.path == source.path);
        let edit = Edit::joined(&source.text, in_file.flat_map(|(_, edits)| edits));
        let Some(text) = edit.and_then(|edit| edit.apply(&source.text)) else { return Ok(None) };
        let Some(text) = draft.with_imports(&source.path, text)? else {
            return decline(format!("one of the types is not known in {}; import it there first", source.path));
        };
        patch.insert(source.path.clone(), text);
    }
    for (path, text) in patch {
        draft.write(path, text);
    }
    let names: Vec<_> = functions.iter().map(|function| function.region.full_name()).collect();
    done.summary = format!("Added type hints to {}", names.join(", "));
    Ok(Some(done))
}

/// Finds the functions that the step names, or else the conversation's subject if it says "it".
fn functions_meant(step: &Step, draft: &Draft) -> RequestResult<Vec<Callable>> {
    let order = step.order;
    let mut functions: Vec<Callable> = Vec::new();
    for token in order.tokens() {
        let before = order.brief[..token.span.start].trim_end_matches(['`', ' ']).trim_end_matches(" the");
        let is_led_in = LEAD_IN.find_all(before).any(|cue| cue.end == before.len());
        let is_listed = before.is_empty() || before.ends_with(|last: char| last == ',' || !last.is_ascii());
        let is_plain = PLAIN_WORDS.contains(&token.text) && !(token.text == "add" && is_led_in);
        if !is_plain
            && (is_led_in || is_listed)
            && let Some(function) = Callable::named(draft, token.text, step.whole)?
        {
            let is_owner = |other: &Callable| other.region.owner == token.text;
            // A class's name asks for more than its constructor.
            let is_class = function.region.owner == token.text && !order.has_word("constructor");
            if !is_class && !functions.iter().any(|other| other.id() == function.id() || is_owner(other)) {
                functions.push(function);
            }
        } else if !functions.is_empty() && !["and", "the"].contains(&token.text) {
            break;
        }
    }
    if functions.is_empty()
        && regex_is_match!(
            r"(?i)\b(?:it|(?:this|that) (?:function|method|one))\b|^(?:\w+ )?add type \w+(?: too)?\W*$",
            &order.prose
        )
    {
        functions.extend(Callable::of_subject(draft, step.subject)?);
    }
    Ok(functions)
}

/// Returns the edits to the signature of `function`, and adds a caveat for each hint that cannot be told.
fn hint_edits(
    step: &Step,
    function: &Callable,
    draft: &Draft,
    sandbox: &mut dyn Sandbox,
    caveats: &mut Vec<String>,
) -> RequestResult<Vec<Edit>> {
    let name = function.region.full_name();
    let mut hints = MissingHints::of(function);
    if step.order.says(&RESULT_ONLY) && !step.order.says(&PARAMETERS) {
        hints.keep_only_result();
    }
    if hints.unknown().is_empty() {
        return decline(format!("{name} has its type hints already; say which one should change, and to what"));
    }
    let hints = hints.completed(|name| match function.parameters.iter().find(|parameter| parameter.name == name) {
        Some(parameter) => dictated(step.whole, parameter, function),
        None => dictated_result(step.whole, function),
    });
    let needs_tests = !hints.observed(function, &[]).unknown().is_empty();
    let seen = if needs_tests {
        sandbox.observe(draft, &function.source, &MissingHints::probes(function))?
    } else {
        Vec::new()
    };
    let hints = hints.observed(function, &seen);
    if needs_tests && seen.is_empty() {
        return decline(format!(
            "no test calls {name}, so its types cannot be seen; add a test, or give the types, as in \"x: int, returns str\""
        ));
    }
    caveats.extend(hints.unknown().into_iter().map(|unknown| match unknown {
        RESULT => format!("The result of {name} has no hint, since the tests do not show its type"),
        _ => format!("{unknown} in {name} has no hint, since the tests do not show its type"),
    }));
    let edits = hints.edits(function);
    if edits.is_empty() {
        return decline(format!("the tests do not show the types in {name}; give them, as in \"x: int, returns str\""));
    }
    Ok(edits)
}
