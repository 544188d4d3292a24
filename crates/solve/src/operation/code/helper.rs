//! Writes the function that replaces some copies of code, and the calls of it.

use kinglet_lang::{Span, line_start};

use super::duplicates::Copies;
use super::fragment::Ending;
use super::layout::{
    declaration_keyword, edited, gap, indent_at, indent_unit, reindented, terminator, top_level_start,
};
use super::scopes::{Scopes, final_name};
use crate::edit::Edit;
use crate::request::is_identifier;

/// The function that the step asks for.
pub struct Signature {
    pub name: String,
    /// The parameters as they are written, if the step gives them.
    pub parameters: Option<Vec<String>>,
    pub is_method: bool,
}

impl Signature {
    pub fn parameter_names(&self) -> Vec<&str> {
        self.parameters.iter().flatten().map(|parameter| name_in(parameter)).collect()
    }
}

/// Returns the file with the new function above the first copy, and a call in place of each.
pub fn with_function(file: &Scopes, copies: &Copies, signature: &Signature) -> Option<String> {
    let source = &file.source;
    let first = copies.fragments.first()?;
    let named = named_parameters(file, copies, signature)?;
    let mut outputs: Vec<_> = copies.fragments.iter().flat_map(|fragment| fragment.outputs.clone()).collect();
    outputs.sort();
    outputs.dedup();
    let is_python = source.language.is_python();
    if !is_python
        && (outputs.len() > 1
            || (source.language.name != "javascript"
                && signature.parameters.as_ref().is_none_or(|all| all.iter().any(|one| !one.contains(':')))))
    {
        // TypeScript needs types for the parameters, which only the request can give.
        return None;
    }

    let end = terminator(source);
    let function = definition(file, copies, signature, &named, &outputs)?;
    let mut edits = vec![match copies.nested_at {
        Some(start) => {
            let margin = indent_at(&source.text, start);
            Edit::insert(line_start(&source.text, start), format!("{margin}{}\n\n", reindented(&function, "", margin)))
        }
        None => Edit::insert(top_level_start(source, first.span.start)?, function + gap(source)),
    }];
    for (index, fragment) in copies.fragments.iter().enumerate() {
        let arguments: Vec<_> =
            named.iter().map(|(parameter, _)| copies.parameters[*parameter].arguments[index].as_str()).collect();
        let receiver = if signature.is_method { "self." } else { "" };
        let call = format!("{receiver}{}({})", signature.name, arguments.join(", "));
        let replacement = match fragment.ending {
            Ending::Expression => call,
            Ending::Return => format!("return {call}{end}"),
            Ending::FallThrough if outputs.is_empty() => format!("{call}{end}"),
            Ending::FallThrough if is_python || first.updated.contains(&outputs[0]) => {
                format!("{} = {call}{end}", outputs.join(", "))
            }
            Ending::FallThrough => {
                let is_variable = file.text(&fragment.span).contains(&format!("let {}", outputs[0]));
                format!(
                    "{} {} = {call}{end}",
                    if is_variable { "let" } else { declaration_keyword(&source.text) },
                    outputs[0]
                )
            }
        };
        edits.push(Edit::new(fragment.span.clone(), replacement));
    }
    let text = edited(&source.text, &edits);
    (kinglet_lang::Syntax::parse(source.language, &text).errors() <= source.syntax().errors()).then_some(text)
}

/// Returns, in the order of the signature, the index of each parameter in `copies` and how it is written.
fn named_parameters(file: &Scopes, copies: &Copies, signature: &Signature) -> Option<Vec<(usize, String)>> {
    let own_names: Vec<_> =
        copies.parameters.iter().map(|parameter| final_name(&parameter.arguments[0]).to_owned()).collect();
    let wanted = signature.parameters.as_ref().unwrap_or(&own_names);
    let mut unclaimed =
        (0..own_names.len()).filter(|&index| !wanted.iter().any(|written| name_in(written) == own_names[index]));
    let mut named: Vec<(usize, String)> = Vec::new();
    for written in wanted {
        let name = name_in(written);
        let index = own_names.iter().position(|own| own == name).or_else(|| unclaimed.next())?;
        let is_replaced = |span: &Span| {
            copies.parameters.iter().flat_map(|parameter| &parameter.places).any(|place| place.contains(&span.start))
        };
        let is_taken = file
            .variables_in(&copies.fragments[0].span)
            .any(|other| file.text(&other.span) == name && !is_replaced(&other.span));
        // Among several parameters, one with the name of a variable at hand stands for that variable.
        let is_misplaced = wanted.len() > 1 && own_names[index] != name && is_at_hand(file, copies, name);
        if !is_identifier(name)
            || is_misplaced
            || ["self", "this"].contains(&name)
            || is_taken
            || named.iter().any(|(known, _)| *known == index)
        {
            return None;
        }
        named.push((index, written.clone()));
    }
    Some(named)
}

/// Whether the function that holds the first copy has a variable called `name`.
fn is_at_hand(file: &Scopes, copies: &Copies, name: &str) -> bool {
    let function = file.functions_around(&copies.fragments[0].span).next();
    function.is_some_and(|function| file.variables_in(&function.body).any(|other| file.text(&other.span) == name))
}

/// Returns the name in a parameter that may have a type or a default value.
fn name_in(parameter: &str) -> &str {
    parameter.split([':', '=']).next().unwrap_or(parameter).trim()
}

/// Writes the new function.
fn definition(
    file: &Scopes,
    copies: &Copies,
    signature: &Signature,
    named: &[(usize, String)],
    outputs: &[String],
) -> Option<String> {
    let source = &file.source;
    let first = copies.fragments.first()?;
    let start = first.span.start;
    let mut edits = Vec::new();
    let mut results = outputs.to_vec();
    for (index, written) in named {
        let parameter = &copies.parameters[*index];
        edits.extend(
            parameter.places.iter().map(|place| Edit::new(place.start - start..place.end - start, name_in(written))),
        );
        if let Some(output) = outputs.iter().position(|output| *output == parameter.arguments[0]) {
            results[output] = name_in(written).to_owned();
        }
    }
    let unit = indent_unit(&source.text);
    let end = terminator(source);
    let code = reindented(&edited(file.text(&first.span), &edits), indent_at(&source.text, start), unit);
    let body = match first.ending {
        Ending::Expression if source.language.is_python() && code.contains('\n') => format!("return ({code})"),
        Ending::Expression => format!("return {code}{end}"),
        _ if results.is_empty() => code,
        _ => format!("{code}\n{unit}return {}{end}", results.join(", ")),
    };
    let receiver = signature.is_method.then_some("self");
    let parameters: Vec<_> = receiver.into_iter().chain(named.iter().map(|(_, written)| written.as_str())).collect();
    let heading = format!("{}({})", signature.name, parameters.join(", "));
    Some(if source.language.is_python() {
        format!("def {heading}:\n{unit}{body}")
    } else {
        format!("function {heading} {{\n{unit}{body}\n}}")
    })
}
