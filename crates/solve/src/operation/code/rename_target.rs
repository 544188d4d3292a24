//! Decides which of the things that have a name is the one to be renamed.

use kinglet_lang::{DefinitionKind, MentionRole};
use std::collections::BTreeSet;

use super::exceptions::Exceptions;
use super::scopes::{Scopes, receiver};
use super::target::Target;
use super::wording::{definitions_named, last_part, named_files, prefer};
use crate::draft::Draft;
use crate::edit::names::contains_word;
use crate::error::{RequestResult, decline};
use crate::operation::Step;
use crate::request::Cue;

static LOCAL: Cue = Cue::new("parameter, param, argument, arg, kwarg, local, parámetro, paramètre, параметр, 参数");
static MEMBER: Cue = Cue::new("method, field, attribute, property, member, método, méthode, метод, 方法");
const CONSTRUCTORS: [&str; 2] = ["__init__", "constructor"];

/// A thing that has the name.
struct Candidate<'f> {
    target: Target,
    file: &'f Scopes,
    /// The functions or types that it is in.
    holders: Vec<String>,
}

/// Finds what `old` means among `files`, which are the code that has the name. It is several things only if the step names
/// several functions that have such a variable.
pub fn rename_targets(step: &Step, draft: &Draft, old: &str, files: &[Scopes]) -> RequestResult<Vec<Target>> {
    let name = last_part(old);
    let mut candidates = globals(draft, old, files)?;
    candidates.extend(members(draft, name, files)?);
    candidates.extend(files.iter().flat_map(|file| locals(name, file)));
    if let Some((qualifier, _)) = old.rsplit_once('.') {
        let qualifier = last_part(qualifier);
        candidates.retain(|candidate| match candidate.target {
            Target::Global { .. } => true,
            Target::Member { .. } if ["self", "this"].contains(&qualifier) => true,
            _ => candidate.holders.iter().any(|holder| holder == qualifier),
        });
    }

    let exceptions = Exceptions::of(step.whole, draft);
    let paths = named_files(step.order, draft);
    let is_local = |candidate: &Candidate| matches!(candidate.target, Target::Local { .. });
    let is_named = |holder: &String| holder != name && step.order.has_word(holder) && !exceptions.has_name(holder);
    prefer(&mut candidates, |candidate| exceptions.reason_to_spare(&candidate.file.source).is_none());
    prefer(&mut candidates, |candidate| !candidate.holders.iter().any(|holder| exceptions.has_name(holder)));
    prefer(&mut candidates, |candidate| paths.contains(&candidate.file.source.path));
    prefer(&mut candidates, |candidate| step.order.says(&LOCAL) && is_local(candidate));
    prefer(&mut candidates, |candidate| step.order.says(&MEMBER) && matches!(candidate.target, Target::Member { .. }));
    prefer(&mut candidates, |candidate| candidate.holders.iter().any(is_named));
    prefer(&mut candidates, |candidate| is_local(candidate) && candidate.holders.first().is_some_and(is_named));
    let is_qualified = |candidate: &Candidate| matches!(&candidate.holders[..], [function, owner] if step.order.has_word(&format!("{owner}.{function}")));
    if candidates.iter().all(|candidate| candidate.holders.first() == candidates[0].holders.first()) {
        prefer(&mut candidates, is_qualified);
    }
    prefer(&mut candidates, |candidate| !is_local(candidate));
    prefer(&mut candidates, |candidate| !candidate.file.source.path.is_test());
    prefer(&mut candidates, |candidate| step.subject.is_some_and(|subject| candidate.holders.contains(&subject.name)));
    let functions: BTreeSet<_> = candidates.iter().filter_map(|candidate| candidate.holders.first()).collect();
    let is_listed =
        candidates.iter().all(is_local) && functions.len() == candidates.len() && functions.into_iter().all(is_named);
    if let [first, second, ..] = &candidates[..]
        && !is_listed
    {
        let places = format!("{} and {}", first.place(), second.place());
        return decline(format!("both {places} have something called {name}; say which one you mean"));
    }
    Ok(candidates.into_iter().map(|candidate| candidate.target).collect())
}

impl Candidate<'_> {
    fn place(&self) -> String {
        let path = &self.file.source.path;
        self.holders.first().map_or(path.to_string(), |holder| format!("{holder} in {path}"))
    }
}

fn globals<'f>(draft: &Draft, old: &str, files: &'f [Scopes]) -> RequestResult<Vec<Candidate<'f>>> {
    let namesakes = draft.symbols(last_part(old))?;
    let mut symbols = definitions_named(draft, old)?;
    symbols.retain(|symbol| symbol.owner.is_empty());
    let mut candidates = Vec::new();
    for file in files {
        let is_bound = |mention: &&kinglet_lang::Mention| mention.role == MentionRole::Binding;
        let symbol = symbols.iter().find(|symbol| symbol.path == file.source.path);
        // The map also takes `exports.name = ...` and `const name = require(...)` for definitions.
        let is_defined = |name| file.mentions_of(name).any(|mention| is_bound(&mention)) || symbols.len() == 1;
        if let Some(symbol) = symbol.filter(|symbol| is_defined(&symbol.name)) {
            candidates.push(Candidate { target: Target::of_symbol(symbol, &namesakes), file, holders: Vec::new() });
        }
    }
    Ok(candidates)
}

/// Finds the methods and fields called `name`, one for each family of types that inherit from each other.
fn members<'f>(draft: &Draft, name: &str, files: &'f [Scopes]) -> RequestResult<Vec<Candidate<'f>>> {
    let mut families: Vec<(BTreeSet<String>, &Scopes)> = Vec::new();
    for file in files {
        for owner in owners_in(name, file) {
            let mut family = ancestors(draft, owner)?;
            let mut home = file;
            for (relatives, first) in
                families.extract_if(.., |(other, _)| !other.is_disjoint(&family)).collect::<Vec<_>>()
            {
                family.extend(relatives);
                home = first;
            }
            families.push((family, home));
        }
    }
    let candidates = families.iter().map(|(family, file)| {
        let owners: Vec<_> = family.iter().cloned().collect();
        let rivals = families.iter().flat_map(|(other, _)| other.difference(family)).cloned().collect();
        // A constructor that is written out has parameters of its own, which keep their names.
        let is_keyword = !file.outline.iter().any(|definition| {
            CONSTRUCTORS.contains(&definition.name.as_str())
                && definition.owner.as_ref().is_some_and(|owner| family.contains(owner))
        });
        Candidate { target: Target::Member { owners: owners.clone(), rivals, is_keyword }, file, holders: owners }
    });
    Ok(candidates.collect())
}

/// Returns the types in `file` that declare a member called `name`, or assign one.
fn owners_in<'f>(name: &'f str, file: &'f Scopes) -> BTreeSet<&'f str> {
    let declarations = file.mentions_of(name).filter(|mention| {
        if mention.is_member {
            return ["self", "this"].contains(&receiver(&file.source.text, mention.span.start))
                && file.is_assignment(mention);
        }
        let is_in_signature =
            file.anatomy.functions.iter().any(|function| function.parameters.contains(&mention.span.start));
        mention.role == MentionRole::Binding
            && !is_in_signature
            && file.functions_around(&mention.span).next().is_none()
    });
    declarations.filter_map(|mention| file.type_at(mention.span.start)).filter(|owner| *owner != name).collect()
}

/// Returns `owner` and the project's types from which it inherits.
fn ancestors(draft: &Draft, owner: &str) -> RequestResult<BTreeSet<String>> {
    let mut found = BTreeSet::from([owner.to_owned()]);
    let mut waiting = vec![owner.to_owned()];
    while let Some(name) = waiting.pop() {
        for symbol in draft.symbols(&name)?.iter().filter(|symbol| symbol.kind == DefinitionKind::Type) {
            let source = draft.source(&symbol.path)?;
            let heading = source.text.lines().nth(symbol.heading - 1).unwrap_or_default();
            for word in kinglet_lang::words(heading).filter(|_| contains_word(heading, "class")) {
                let is_type = draft.symbols(word.text)?.iter().any(|base| base.kind == DefinitionKind::Type);
                if is_type && found.insert(word.text.to_owned()) {
                    waiting.push(word.text.to_owned());
                }
            }
        }
    }
    Ok(found)
}

/// Finds the parameters and variables called `name`, one for each definition with its overloads.
fn locals<'f>(name: &str, file: &'f Scopes) -> Vec<Candidate<'f>> {
    let mut candidates: Vec<Candidate> = Vec::new();
    for function in file.mentions_of(name).filter_map(|mention| file.binder(mention)) {
        let Some(definition) = file.definition_at(function.span.start) else { continue };
        let holders: Vec<_> = std::iter::once(&definition.name).chain(&definition.owner).cloned().collect();
        let known = candidates.iter_mut().find(|candidate| candidate.holders == holders);
        if let Some(Candidate { target: Target::Local { starts, definition: span, .. }, .. }) = known {
            starts.push(function.span.start);
            span.end = span.end.max(definition.span.end);
            continue;
        }
        let is_parameter = function.parameter_names.iter().any(|parameter| file.text(parameter) == name);
        let callee = if CONSTRUCTORS.contains(&definition.name.as_str()) { holders.last() } else { holders.first() };
        // The comment above a function documents its parameters.
        let comment = file
            .anatomy
            .prose
            .iter()
            .find(|comment| comment.end + 1 >= definition.span.start && comment.end <= function.span.start);
        // A class's docstring documents the parameters of its constructor.
        let class = file.outline.iter().find(|class| Some(&class.name) == callee && class.kind == DefinitionKind::Type);
        let start = comment.map_or(definition.span.start, |comment| comment.start);
        let target = Target::Local {
            home: file.source.path.clone(),
            starts: vec![function.span.start],
            callee: callee.filter(|_| is_parameter).cloned(),
            definition: class.map_or(start, |class| class.span.start)..definition.span.end,
        };
        candidates.push(Candidate { target, file, holders });
    }
    candidates
}
