//! Finds the conditions that tell the failing test's case from those that pass, by watching the code run.
//!
//! Hundreds of predicates are evaluated at once wherever the tests reach a statement. One is kept only
//! if it holds in the failing test and never in a passing one, so few are left to be tested as patches.

use kinglet_lang::{Probe, Span, WordKind, fill, line_start, words};
use kinglet_runner::Observation;
use kinglet_workspace::WorkspaceError;
use lazy_regex::{regex, regex_captures};
use std::collections::BTreeMap;

use super::Context;
use super::omissions::Scope;
use super::phrases::{PhraseIndex, heaviest};
use crate::site::{Site, Snapshot};

const MOST_STATEMENTS: usize = 12;
const MOST_SUBJECTS: usize = 14;
/// Only the weightiest subjects are compared with each other.
const MOST_PAIRED: usize = 7;
const MOST_BORROWED: usize = 30;
/// This many are kept of the predicates that hold at the same moments.
const MOST_ALIKE: usize = 3;
/// What is left of a predicate's weight if it does not hold when the failing test last gets there.
const NOT_LAST: f32 = 0.3;
/// A predicate of this weight is one of the few that guards usually have.
const CUSTOMARY: f32 = 0.65;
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
    /// The value that it is about; empty for one that was borrowed whole.
    pub subject: String,
    pub weight: f32,
}

/// What was seen just before one statement.
pub struct Record {
    pub statement: Span,
    /// Whether guards usually stand before it: it is its function's first, or the one that crashed.
    invites_a_guard: bool,
    predicates: Vec<Predicate>,
    /// The truth of each predicate, each time that the failing test got there.
    failing: Vec<String>,
    /// The same for the passing tests.
    passing: Vec<String>,
}

/// When a predicate matters: always, or only where an existing condition has the given truth.
#[derive(Clone, Copy)]
pub enum When<'c> {
    Always,
    Condition(&'c str, bool),
}

/// Watches the site's most suspect statements. It leaves the values that it saw in the site.
pub fn record(site: &mut Site, context: &mut Context) -> Result<Vec<Record>, WorkspaceError> {
    let phrases = context.phrases(site);
    let mut statements: Vec<_> = site.suspect_statements().into_iter().map(|(statement, _)| statement).collect();
    let first =
        site.anatomy.statements.first().filter(|first| statements.iter().skip(MOST_STATEMENTS).any(|it| it == *first));
    statements.truncate(MOST_STATEMENTS);
    statements.extend(first.cloned());
    site.snapshots = snapshots(site, &statements, &phrases, context)?;

    let borrowed = borrowed_conditions(site, &phrases);
    let mut records: Vec<_> = site.snapshots.iter().map(|snapshot| Record::new(site, snapshot, &borrowed)).collect();
    let probes: Vec<_> = records.iter().map(Record::probe).collect();
    let failing =
        context.verifier.observe(context.base, &site.source, &probes, &[context.failing_test()], context.cancel)?;
    let passing = context.verifier.observe_passing(context.base, site, &site.source, &probes, context.cancel)?;
    for (number, record) in records.iter_mut().enumerate() {
        let truths = |seen: &[Observation]| -> Vec<String> {
            let own = seen.iter().filter(|it| it.probe == number && it.truths.len() == record.predicates.len());
            own.map(|observation| observation.truths.clone()).collect()
        };
        record.failing = truths(&failing);
        record.passing = truths(&passing);
    }
    Ok(records)
}

/// The values in scope when the failing test last reaches each statement, if it does.
fn snapshots(
    site: &Site,
    statements: &[Span],
    phrases: &PhraseIndex,
    context: &mut Context,
) -> Result<Vec<Snapshot>, WorkspaceError> {
    let subjects: Vec<_> = statements.iter().map(|statement| subjects(site, statement, phrases)).collect();
    let probes = statements.iter().zip(&subjects).map(|(statement, subjects)| Probe::Record {
        statement: statement.clone(),
        values: subjects.clone(),
        predicates: Vec::new(),
    });
    let probes: Vec<_> = probes.collect();
    let seen =
        context.verifier.observe(context.base, &site.source, &probes, &[context.failing_test()], context.cancel)?;
    let snapshots = statements.iter().zip(subjects).enumerate().filter_map(|(number, (statement, subjects))| {
        let last = seen.iter().rfind(|observation| observation.probe == number)?;
        let values = subjects.into_iter().zip(&last.values).filter_map(|(name, value)| Some((name, value.clone()?)));
        Some(Snapshot { statement: statement.clone(), values: values.collect() })
    });
    Ok(snapshots.collect())
}

/// The variables and fields that a condition before `statement` could be about, likeliest first.
fn subjects(site: &Site, statement: &Span, phrases: &PhraseIndex) -> Vec<String> {
    let heading = site.code(statement).lines().next().unwrap_or_default();
    let parameters = site.anatomy.functions.iter().flat_map(|function| &function.parameter_names);
    let is_parameter = |name: &str| parameters.clone().any(|parameter| site.code(parameter) == name);
    let is_local = |name: &str| is_parameter(name) || !phrases.globals.contains(name);
    let is_called = |span: &Span| site.text()[span.end..].starts_with('(');
    let variables =
        site.anatomy.variables.iter().filter(|span| span.start < statement.start && is_local(site.code(span)));
    let is_field = |span: &&Span| regex!(r"^\w+(\.\w+){1,2}$").is_match(site.code(span));
    let own = variables.chain(site.anatomy.compounds.iter().filter(is_field)).filter(|span| !is_called(span));

    let mut weights: BTreeMap<String, f32> = BTreeMap::new();
    for span in own {
        let name = site.code(span);
        let is_used = regex!(r"[\w.]+").find_iter(heading).any(|used| used.as_str() == name);
        let nearness = 1.0 / (2.0 + span.start.abs_diff(statement.start) as f32 / 200.0);
        let weight = weights.entry(name.to_owned()).or_default();
        *weight = weight.max(nearness + f32::from(is_used) + f32::from(is_parameter(name)) / 2.0);
    }
    for receiver in ["self", "this"].into_iter().filter(|receiver| site.own_code().contains(receiver)) {
        let fields = phrases.members.get(receiver).into_iter().flatten().filter(|(field, _)| !field.ends_with('('));
        for (field, _) in heaviest(fields.map(|(field, uses)| (field.clone(), *uses)), MOST_SUBJECTS) {
            weights.entry(format!("{receiver}.{field}")).or_insert(0.0);
        }
        weights.remove(receiver);
    }
    weights.retain(|name, _| !crate::edit::names::is_built_in(site.source.language, name) || is_parameter(name));
    heaviest(weights.into_iter(), MOST_SUBJECTS).into_iter().map(|(name, _)| name).collect()
}

/// The conditions that the project has elsewhere, and that make sense here.
fn borrowed_conditions(site: &Site, phrases: &PhraseIndex) -> Vec<Predicate> {
    let fitting = Scope::new(site, phrases).fitting(&phrases.conditions, MOST_BORROWED);
    let own = site.anatomy.conditions.iter().map(|condition| site.code(condition).to_owned());
    let conditions = fitting.into_iter().map(|(code, _)| code).chain(own).filter(|code| is_pure(code));
    let both_ways = conditions.flat_map(|code| [site.templates().negate(&code), code]);
    both_ways.map(|code| Predicate { code, subject: String::new(), weight: 0.2 }).collect()
}

fn is_pure(code: &str) -> bool {
    let all: Vec<_> = words(code).collect();
    let calls = all.windows(2).filter(|pair| pair[0].kind == WordKind::Name && pair[1].text == "(");
    !code.contains('\n') && !code.contains(":=") && calls.into_iter().all(|pair| PURE_CALLS.contains(&pair[0].text))
}

impl Record {
    fn new(site: &Site, snapshot: &Snapshot, borrowed: &[Predicate]) -> Self {
        let subjects: Vec<_> =
            snapshot.values.iter().zip(1..).map(|(it, rank)| (it, 1.0 / (rank as f32).sqrt())).collect();
        let mut predicates = Vec::new();
        let mut add =
            |code, subject: &str, weight| predicates.push(Predicate { code, subject: subject.to_owned(), weight });
        for (index, &((x, value), relevance)) in subjects.iter().enumerate() {
            for (weight, template) in &site.templates().predicates {
                if !template.contains("$y") {
                    add(fill(template, "", &[("x", x)]), x, weight * relevance);
                    continue;
                }
                let others = subjects.iter().take(MOST_PAIRED).filter(|((y, _), _)| y != x && index < MOST_PAIRED);
                for ((y, _), other_relevance) in others {
                    add(fill(template, "", &[("x", x), ("y", y)]), x, weight * relevance * other_relevance.sqrt());
                }
            }
            // The value's own class, if the file knows it by that name.
            let class = regex_captures!(r"^([A-Z]\w*)[( ]", value).filter(|(_, class)| site.text().contains(class));
            if let Some(((_, class), template)) = class.zip(site.templates().is_instance.as_ref()) {
                add(fill(template, "", &[("x", x), ("class", class)]), x, 0.5 * relevance);
            }
        }
        predicates.extend_from_slice(borrowed);
        let has_crashed =
            site.depth == Some(0) && site.traceback.first() == Some(&line_start(site.text(), snapshot.statement.start));
        let invites_a_guard = has_crashed || site.is_entry(&snapshot.statement);
        Self {
            statement: snapshot.statement.clone(),
            invites_a_guard,
            predicates,
            failing: Vec::new(),
            passing: Vec::new(),
        }
    }

    fn probe(&self) -> Probe {
        let predicates = self.predicates.iter().map(|predicate| predicate.code.clone()).collect();
        Probe::Record { statement: self.statement.clone(), values: Vec::new(), predicates }
    }

    /// The predicates that hold at some moment of the failing test, and at none of a passing one.
    pub fn separating(&self, when: When) -> Vec<Predicate> {
        let gate = match when {
            When::Always => None,
            When::Condition(code, truth) => {
                let index = self.predicates.iter().position(|predicate| predicate.code == code);
                index.map(|index| (index, if truth { b'1' } else { b'0' }))
            }
        };
        let moments = |all: &'_ [String]| -> Vec<Vec<u8>> {
            let all = all.iter().map(|truths| truths.as_bytes().to_vec());
            all.filter(|truths| gate.is_none_or(|(index, truth)| truths[index] == truth)).collect()
        };
        let failing = moments(&self.failing);
        let passing = moments(&self.passing);
        let mut alike: BTreeMap<Vec<u8>, Vec<Predicate>> = BTreeMap::new();
        for (index, predicate) in self.predicates.iter().enumerate() {
            let pattern: Vec<_> = failing.iter().map(|truths| truths[index]).collect();
            let holds_elsewhere = passing.iter().any(|truths| truths[index] != b'0');
            // With no case on its other side, any predicate would do. Only the commonest are tried, where guards usually are.
            let is_tested = !passing.is_empty() || pattern.contains(&b'0');
            let is_customary = self.invites_a_guard && gate.is_none() && predicate.weight >= CUSTOMARY;
            if pattern.contains(&b'1') && !pattern.contains(&b'-') && !holds_elsewhere && (is_tested || is_customary) {
                let weight = predicate.weight * if pattern.last() == Some(&b'1') { 1.0 } else { NOT_LAST };
                alike.entry(pattern).or_default().push(Predicate { weight, ..predicate.clone() });
            }
        }
        let best = alike.into_values().flat_map(|mut group| {
            group.sort_by(|a, b| b.weight.total_cmp(&a.weight));
            group.into_iter().take(MOST_ALIKE)
        });
        best.collect()
    }
}
