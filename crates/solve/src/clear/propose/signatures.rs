//! Annotates a Python function: from the values that it meets as the tests run, and otherwise by the model.

use kinglet_base::ProjectPath;
use kinglet_runner::Observation;
use regex::Regex;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::annotations::{annotating, type_at_start, types_of_namesakes};
use super::model::{Asking, Question};
use crate::clear::candidate::{Candidate, Spot};
use crate::clear::proof::Judge;
use crate::error::RequestResult;
use crate::operation::{Callable, MissingHints, Parameter, RESULT};

const TOKENS_PER_HINT: usize = 14;

/// What the tests have shown of the functions in each file, so that they run once for it.
#[derive(Default)]
pub struct RecordedHints {
    by_signature: HashMap<String, MissingHints>,
    watched: HashSet<ProjectPath>,
    /// The functions of the file that was last asked about.
    functions: Vec<Callable>,
}

pub struct UntypedFunction {
    function: Callable,
    hints: MissingHints,
}

/// Whether the finding is that a function lacks annotations.
pub fn is_missing(spot: &Spot) -> bool {
    ["no-untyped-def", "ANN0", "ANN2", "reportMissingParameterType"]
        .iter()
        .any(|start| spot.finding.code.starts_with(start))
}

impl RecordedHints {
    /// The function whose annotations the finding misses, with those that are known without the model.
    pub fn of_function(&mut self, spot: &Spot, judge: &mut Judge) -> RequestResult<Option<UntypedFunction>> {
        if !is_missing(spot) {
            return Ok(None);
        }
        if !self.functions.first().is_some_and(|function| Rc::ptr_eq(&function.source, &spot.source)) {
            self.functions = Callable::all_in(&spot.source);
        }
        if self.watched.insert(spot.source.path.clone()) {
            self.watch(spot, judge)?;
        }
        let line = spot.line();
        let opens_here = |own: &&Callable| own.function.span.start <= line.end && line.start < own.function.body.start;
        let Some(function) = self.functions.iter().find(opens_here).cloned() else { return Ok(None) };
        let recorded = self.by_signature.get(&signature_of(&function)).cloned();
        let hints = recorded.unwrap_or_else(|| without_tests(&function));
        let hints = hints.completed(|name| types_of_namesakes(spot, name).first().map(|&hint| hint.to_owned()));
        Ok(Some(UntypedFunction { function, hints }))
    }

    /// Runs the tests with probes in every function of the file that lacks a hint.
    fn watch(&mut self, spot: &Spot, judge: &mut Judge) -> RequestResult<()> {
        let mut probes = Vec::new();
        let mut watched = Vec::new();
        for function in self.functions.iter().filter(|function| !MissingHints::of(function).unknown().is_empty()) {
            let first = probes.len();
            probes.extend(MissingHints::probes(function));
            watched.push((function, first..probes.len()));
        }
        let seen = judge.observe(spot.draft, &spot.source, &probes)?;
        for (function, numbers) in watched {
            let own = seen.iter().filter(|observation| numbers.contains(&observation.probe));
            let own: Vec<_> =
                own.map(|seen| Observation { probe: seen.probe - numbers.start, ..seen.clone() }).collect();
            self.by_signature.insert(signature_of(function), without_tests(function).observed(function, &own));
        }
        Ok(())
    }

    /// Writes all of the function's missing annotations, if they are known without the model.
    pub fn candidate(&mut self, spot: &Spot, judge: &mut Judge) -> RequestResult<Option<Candidate>> {
        let untyped = self.of_function(spot, judge)?;
        Ok(untyped.and_then(|untyped| if_complete(spot, &untyped.hints, &untyped.function)))
    }
}

/// The hints that need no run. What a function only collects and passes on may be anything, whatever the tests give it.
fn without_tests(function: &Callable) -> MissingHints {
    let collects = |name: &str| function.parameters.iter().any(|own| own.name == name && !own.marker.is_empty());
    MissingHints::of(function).completed(|name| collects(name).then(|| "object".to_owned())).observed(function, &[])
}

fn signature_of(function: &Callable) -> String {
    format!("{} {}", function.id(), function.text(&(function.function.span.start..function.function.body.start)))
}

/// Has the model write the signature. Its hints are first tried only for what the tests do not show, and then for all.
pub fn by_model(spot: &Spot, untyped: &UntypedFunction, asking: &mut Asking) -> Vec<Candidate> {
    let UntypedFunction { function, hints } = untyped;
    // Left to itself, the model would copy the signature as it is.
    let first_unknown =
        function.parameters.iter().position(|parameter| hints.unknown().contains(&parameter.name.as_str()));
    let (end, lead_in) = match first_unknown {
        Some(index) => {
            let Parameter { marker, name, .. } = &function.parameters[index];
            (function.list.items[index].start + marker.len() + name.len(), ":")
        }
        None => (function.list.span.end, " ->"),
    };
    let opening = spot.text()[function.function.span.start..end].to_owned() + lead_in;
    let max_tokens = TOKENS_PER_HINT * (function.parameters.len() + 1);
    let question = Question { code: spot.lines_of(&function.function.span), opening, stop: ":\n", max_tokens };
    let signatures: Vec<_> =
        asking.complete(&question).iter().map(|rest| format!("{}{rest}", question.opening)).collect();
    let mut candidates = Vec::new();
    for known in [hints.clone(), MissingHints::of(function)] {
        let completed = signatures.iter().map(|signature| known.completed(|name| hint_in(signature, name)));
        candidates.extend(completed.filter_map(|hints| if_complete(spot, &hints, function)));
    }
    candidates
}

fn if_complete(spot: &Spot, hints: &MissingHints, function: &Callable) -> Option<Candidate> {
    hints.unknown().is_empty().then(|| annotating(spot, hints.edits(function)))
}

/// The annotation that `signature` has for the parameter `name`, or for its result if that is [`RESULT`].
fn hint_in(signature: &str, name: &str) -> Option<String> {
    let label = if name == RESULT { "->".to_owned() } else { format!(r"\b{name} *:") };
    let start = Regex::new(&label).ok()?.find(signature)?.end();
    Some(type_at_start(&signature[start..]).to_owned()).filter(|hint| !hint.is_empty())
}
