//! Makes up the predicates to evaluate at a statement, from the language's templates and the project's conditions.

use kinglet_lang::{Span, WordKind, fill, words};
use lazy_regex::{regex, regex_captures};
use std::collections::BTreeMap;

use crate::edit::names::is_built_in;
use crate::propose::omissions::SiteScope;
use crate::propose::phrases::{PhraseIndex, heaviest, rank_weight};
use crate::site::{Site, ValueSnapshot};

/// How many variables and fields are recorded at one statement.
const MAX_SUBJECTS: usize = 14;
/// Only this many of the likeliest subjects are compared with each other.
const MAX_PAIRED: usize = 7;
/// How many conditions are borrowed from the rest of the project.
const MAX_BORROWED: usize = 30;
/// A subject that is used this many bytes from the statement has two thirds of the weight of one used right there.
const NEARNESS_BYTES: f32 = 200.0;
/// Adds to the weight of a subject that the statement's first line uses.
const USED_BONUS: f32 = 1.0;
/// Adds to the weight of a subject that is a parameter.
const PARAMETER_BONUS: f32 = 0.5;
/// The weight of testing whether a value is of the class that it had in the failing test.
const INSTANCE_CHECK_WEIGHT: f32 = 0.5;
const BORROWED_WEIGHT: f32 = 0.2;
/// Functions that may be called in a probe, since they change nothing.
const PURE_CALLS: [&str; 16] = [
    "isinstance",
    "issubclass",
    "len",
    "type",
    "hasattr",
    "callable",
    "get",
    "has",
    "includes",
    "isArray",
    "isNaN",
    "startswith",
    "endswith",
    "startsWith",
    "endsWith",
    "strip",
];

/// A condition on the values in scope.
#[derive(Debug, Clone)]
pub struct Predicate {
    pub code: String,
    /// The value that it is about, which is empty for a predicate that was borrowed whole.
    pub subject: String,
    pub weight: f32,
}

/// Lists the variables and fields that a condition before `statement` could be about, likeliest first.
pub fn subjects(site: &Site, statement: &Span, phrases: &PhraseIndex) -> Vec<String> {
    let is_local = |name: &str| is_parameter(site, name) || !phrases.globals.contains(name);
    let variables =
        site.anatomy.variables.iter().filter(|span| span.start < statement.start && is_local(site.code(span)));
    let fields = site.anatomy.compounds.iter().filter(|span| regex!(r"^\w+(\.\w+){1,2}$").is_match(site.code(span)));

    let mut weights: BTreeMap<String, f32> = BTreeMap::new();
    for span in variables.chain(fields).filter(|span| !site.is_called(span)) {
        let weight = weights.entry(site.code(span).to_owned()).or_default();
        *weight = weight.max(subject_weight(site, span, statement));
    }
    // `self` or `this` is not a subject itself, but its fields are, even those that only other methods use.
    for receiver in ["self", "this"].into_iter().filter(|receiver| site.own_code().contains(receiver)) {
        let fields = phrases.members.get(receiver).into_iter().flatten().filter(|(field, _)| !field.ends_with('('));
        for (field, _) in heaviest(fields.map(|(field, uses)| (field.clone(), *uses)), MAX_SUBJECTS) {
            weights.entry(format!("{receiver}.{field}")).or_insert(0.0);
        }
        weights.remove(receiver);
    }
    weights.retain(|name, _| !is_built_in(site.source.language, name) || is_parameter(site, name));
    heaviest(weights.into_iter(), MAX_SUBJECTS).into_iter().map(|(name, _)| name).collect()
}

/// Weighs the name that is used at `span` as the subject of a condition before `statement`.
fn subject_weight(site: &Site, span: &Span, statement: &Span) -> f32 {
    let name = site.code(span);
    let first_line = site.code(statement).lines().next().unwrap_or_default();
    let mut weight = 1.0 / (2.0 + span.start.abs_diff(statement.start) as f32 / NEARNESS_BYTES);
    if regex!(r"[\w.]+").find_iter(first_line).any(|used| used.as_str() == name) {
        weight += USED_BONUS;
    }
    if is_parameter(site, name) {
        weight += PARAMETER_BONUS;
    }
    weight
}

/// Whether `name` is a parameter of the site's function, or of one nested in it.
fn is_parameter(site: &Site, name: &str) -> bool {
    let mut parameters = site.anatomy.functions.iter().flat_map(|function| &function.parameter_names);
    parameters.any(|parameter| site.code(parameter) == name)
}

/// Fills the language's templates with each value of a snapshot, and with each pair of the likeliest.
pub fn predicates_on(site: &Site, snapshot: &ValueSnapshot) -> Vec<Predicate> {
    let mut predicates = Vec::new();
    for (index, (subject, value)) in snapshot.values.iter().enumerate() {
        let relevance = rank_weight(index);
        let mut add = |code: String, weight: f32| predicates.push(Predicate { code, subject: subject.clone(), weight });
        for (weight, template) in &site.templates().predicates {
            if !template.contains("$y") {
                add(fill(template, "", &[("x", subject.as_str())]), weight * relevance);
            } else if index < MAX_PAIRED {
                for (other_index, (other, _)) in snapshot.values.iter().take(MAX_PAIRED).enumerate() {
                    if other != subject {
                        let code = fill(template, "", &[("x", subject.as_str()), ("y", other.as_str())]);
                        add(code, weight * relevance * rank_weight(other_index).sqrt());
                    }
                }
            }
        }
        if let Some(code) = instance_check(site, subject, value) {
            add(code, INSTANCE_CHECK_WEIGHT * relevance);
        }
    }
    predicates
}

/// Tests `subject` for the class that its printed `value` begins with, if the file knows the class by that name.
fn instance_check(site: &Site, subject: &str, value: &str) -> Option<String> {
    let (_, class) = regex_captures!(r"^([A-Z]\w*)[( ]", value)?;
    let template = site.templates().is_instance.as_ref()?;
    site.text().contains(class).then(|| fill(template, "", &[("x", subject), ("class", class)]))
}

/// Lists the site's own conditions and those from elsewhere that make sense here, each also negated.
pub fn borrowed_conditions(site: &Site, phrases: &PhraseIndex) -> Vec<Predicate> {
    let fitting = SiteScope::new(site, phrases).fitting(&phrases.conditions, MAX_BORROWED);
    let own = site.anatomy.conditions.iter().map(|condition| site.code(condition).to_owned());
    let conditions = fitting.into_iter().map(|(code, _)| code).chain(own).filter(|code| is_pure(code));
    let both_ways = conditions.flat_map(|code| [site.templates().negate(&code), code]);
    both_ways.map(|code| Predicate { code, subject: String::new(), weight: BORROWED_WEIGHT }).collect()
}

/// Whether `code` is one line that a probe can evaluate without side effects.
fn is_pure(code: &str) -> bool {
    let code_words: Vec<_> = words(code).collect();
    let mut calls = code_words.windows(2).filter(|pair| pair[0].kind == WordKind::Name && pair[1].text == "(");
    !code.contains('\n') && !code.contains(":=") && calls.all(|pair| PURE_CALLS.contains(&pair[0].text))
}
