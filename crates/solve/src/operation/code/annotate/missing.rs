//! The hints that a Python function lacks, and what the values in a run of the tests show of them.

use kinglet_lang::{Probe, Span};
use kinglet_runner::Observation;

use super::samples::{Hints, Sample};
use super::{Style, exits};
use crate::edit::Edit;
use crate::operation::code::parameter::function::{Callable, Parameter};

/// Stands for the function's result among the names of its parameters, none of which can be called so.
pub const RESULT: &str = "return";

/// Each parameter that lacks a hint, and then [`RESULT`] if that does, with its hint once that is known.
#[derive(Debug, Clone)]
pub struct MissingHints(Vec<(String, Option<String>)>);

impl MissingHints {
    pub fn of(function: &Callable) -> Self {
        let bare = function.explicit_parameters().iter().filter(|parameter| parameter.annotation.is_none());
        let names = bare.map(|parameter| parameter.name.as_str()).filter(|name| !name.is_empty());
        let lacks_result = !function.text(&(function.list.span.end..function.function.body.start)).contains("->");
        Self(names.chain(lacks_result.then_some(RESULT)).map(|name| (name.to_owned(), None)).collect())
    }

    pub fn keep_only_result(&mut self) {
        self.0.retain(|(name, _)| name == RESULT);
    }

    /// The names whose hints are not known yet.
    pub fn unknown(&self) -> Vec<&str> {
        self.0.iter().filter(|(_, hint)| hint.is_none()).map(|(name, _)| name.as_str()).collect()
    }

    /// Returns these hints together with those that `hint_of` gives for the unknown ones.
    pub fn completed(&self, hint_of: impl Fn(&str) -> Option<String>) -> Self {
        Self(self.0.iter().map(|(name, hint)| (name.clone(), hint.clone().or_else(|| hint_of(name)))).collect())
    }

    /// Returns these hints together with those that the code shows, or the values `seen` by the [`Self::probes`].
    pub fn observed(&self, function: &Callable, seen: &[Observation]) -> Self {
        let parameters = function.explicit_parameters();
        self.completed(|name| match parameters.iter().position(|parameter| parameter.name == name) {
            Some(_) if seen.is_empty() => None,
            Some(index) => parameter_hint(function, &parameters[index], index, seen),
            None => result_hint(function, seen),
        })
    }

    /// Returns a probe for the parameters, and then one for each `return`.
    pub fn probes(function: &Callable) -> Vec<Probe> {
        let value_of = |parameter: &Parameter| match parameter.marker.as_str() {
            _ if parameter.name.is_empty() => "None".to_owned(),
            "*" => format!("{}[0]", parameter.name),
            "**" => format!("[*{}.values()][0]", parameter.name),
            _ => parameter.name.clone(),
        };
        let record = |statement, values| Probe::Record { statement, values, predicates: Vec::new() };
        let values =
            function.explicit_parameters().iter().map(|parameter| Sample::recorder(&value_of(parameter))).collect();
        let first = function.statements().first().cloned().unwrap_or(function.function.body.clone());
        let exits =
            exits::returns(function).into_iter().map(|(span, value)| record(span, vec![Sample::recorder(value)]));
        [record(first, values)].into_iter().chain(exits).collect()
    }

    /// The edits that write the known hints into the signature.
    pub fn edits(&self, function: &Callable) -> Vec<Edit> {
        let edit = |(name, hint): &(String, Option<String>)| {
            let hint = hint.as_ref()?;
            Some(match function.parameters.iter().position(|parameter| parameter.name == *name) {
                Some(index) => annotated(function, &function.parameters[index], &function.list.items[index], hint),
                None => Edit::insert(function.list.span.end, format!(" -> {hint}")),
            })
        };
        self.0.iter().filter_map(edit).collect()
    }
}

fn recorded(observations: &[Observation], probe: usize, index: usize) -> Vec<Sample> {
    let reports = observations.iter().filter(|observation| observation.probe == probe);
    reports.filter_map(|report| Sample::read(report.values.get(index)?.as_deref()?)).collect()
}

fn parameter_hint(function: &Callable, parameter: &Parameter, index: usize, seen: &[Observation]) -> Option<String> {
    let mut samples = recorded(seen, 0, index);
    samples.extend(parameter.default.as_deref().and_then(Sample::of_literal));
    Hints { function, style: Style::of(&function.source) }.covering(&samples).filter(|hint| hint != "None")
}

/// Returns `None` unless the type of every way out of the function is known.
fn result_hint(function: &Callable, seen: &[Observation]) -> Option<String> {
    let mut samples = Vec::new();
    for (index, (_, value)) in exits::returns(function).into_iter().enumerate() {
        let found = Sample::of_literal(value).map_or_else(|| recorded(seen, index + 1, 0), |sample| vec![sample]);
        if found.is_empty() {
            return None;
        }
        samples.extend(found);
    }
    if samples.is_empty() && !function.text(&function.function.body).contains("NotImplemented")
        || exits::falls_through(function)?
    {
        samples.extend(Sample::of_literal("None"));
    }
    Hints { function, style: Style::of(&function.source) }.covering(&samples).filter(|_| !exits::is_generator(function))
}

fn annotated(function: &Callable, parameter: &Parameter, span: &Span, hint: &str) -> Edit {
    let end_of_name = span.start + parameter.marker.len() + parameter.name.len();
    match parameter.default.as_deref() {
        Some(default) => {
            let hint = if default == "None" { Style::of(&function.source).optional(hint) } else { hint.to_owned() };
            Edit::new(end_of_name..span.end - default.len(), format!(": {hint} = "))
        }
        None => Edit::insert(end_of_name, format!(": {hint}")),
    }
}
