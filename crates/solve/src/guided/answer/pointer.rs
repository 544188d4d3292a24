//! Answers "which function does this?" by pointing at one. The model at most chooses among their names.

use std::cmp::Reverse;

use crate::draft::Draft;
use crate::edit::names::contains_word;
use crate::error::RequestResult;
use crate::guided::excerpt::Excerpt;
use crate::guided::place::Place;
use crate::guided::tools::Tools;
use crate::prompting::{few_shot_messages, side_request};
use crate::request::{Cue, Request, shared_terms};

/// The best function is taken without the model if no other has this share of its score.
const RIVAL_WEIGHT: f32 = 0.7;
/// The model chooses among at most this many functions.
const MAX_CHOICES: usize = 16;
const NAME_TOKENS: usize = 16;

static WHICH_FUNCTION: Cue = Cue::new(
    "which function, what function, which method, what method, which of the, which of these, function name, \
     where's the code, where is the code, where in the code, which file, which module, which class",
);

/// Whether `request` asks only for a place in the code.
pub fn is_wanted(request: &Request) -> bool {
    request.says(&WHICH_FUNCTION) && request.questions().len() == 1
}

/// Names the function that `request` asks for, with its most telling line. Returns `None` if the request asks for
/// something else, or no function stands out.
pub fn point(request: &Request, places: &[Place], project: &Draft, tools: &mut Tools) -> RequestResult<Option<String>> {
    let functions: Vec<_> = places.iter().filter(|place| place.is_function()).cloned().collect();
    let Some(best) = functions.first().filter(|_| is_wanted(request)) else { return Ok(None) };
    let has_rival = functions.get(1).is_some_and(|second| second.weight >= RIVAL_WEIGHT * best.weight);
    let chosen = if has_rival || best.weight < RIVAL_WEIGHT {
        choose(request, with_helpers(&functions, project)?, tools)?
    } else {
        Some(best.clone())
    };
    Ok(chosen.filter(|function| function.count_terms(&request.terms) > 0).map(|function| cited(&function, request)))
}

/// Returns `functions` and those that they call, since the work is often done by a helper without the question's words.
fn with_helpers(functions: &[Place], project: &Draft) -> RequestResult<Vec<Place>> {
    let mut all = functions.to_vec();
    for function in functions {
        let helpers = function.helpers_besides(&all, project)?;
        all.extend(helpers);
    }
    all.truncate(MAX_CHOICES);
    Ok(all)
}

fn choose(request: &Request, functions: Vec<Place>, tools: &mut Tools) -> RequestResult<Option<Place>> {
    tools.doing("Answering");
    let names: Vec<_> = functions.iter().map(|function| function.region.name.as_str()).collect();
    let question = format!("Functions: {}\nQuestion: {}", names.join(", "), request.brief);
    let messages = few_shot_messages(include_str!("../../../prompts/which.txt"), &question);
    let reply = tools.ask(&side_request(messages, NAME_TOKENS))?;
    tracing::debug!(question, reply.text, "answered");
    Ok(functions.into_iter().find(|function| contains_word(&reply.text, &function.region.name)))
}

fn cited(function: &Place, request: &Request) -> String {
    let code = Excerpt::of_code(function, &request.terms, usize::MAX);
    let telling =
        code.numbered().max_by_key(|(number, line)| (shared_terms(&request.terms, line).len(), Reverse(*number)));
    let (heading, line) = telling.unwrap_or((function.region.heading, ""));
    let path = &function.region.path;
    format!("The likeliest is `{}`, at {path}:{heading}: `{}`", function.region.full_name(), line.trim())
}
