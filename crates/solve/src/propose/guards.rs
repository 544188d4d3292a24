//! Proposes edits that handle a missed case: a guard (an `if`) before a statement, a guard around it, or one more
//! clause in a condition. The condition for the case is found by watching the tests run; see [`predicates`].

use kinglet_lang::{DefinitionKind, Span, fill};
use lazy_regex::{regex, regex_captures};

use super::actions::{actions, fallback_values};
use super::phrases::by_rank;
use super::predicates::{self, Predicate, TruthTable, When};
use super::{Candidate, CandidateSet, Estimate, Proposer, ProposerContext, ProposerError};
use crate::evidence::{FaultEvidence, Symptom};
use crate::site::Site;

/// The share of faults that are taken to be a missing case.
const SHARE: f32 = 0.25;
/// The share of faults that are a missing case if the test demands an exception or a warning, and none came.
const SHARE_IF_DEMANDED: f32 = 0.7;
/// Multiplies the estimated chance when no traceback, expected exception or finding points to a guard. Such guards are
/// seldom trusted even if they pass, so the costly recording step is postponed.
const UNPROMPTED_FACTOR: f32 = 0.15;
/// The cost of the first step: three probed runs, one of them of many tests, and then the first few candidates.
const RECORDING_RUNS: f32 = 16.0;
/// The cost of the first step where the passing tests cannot be named, so that all must run.
const UNTRACED_RECORDING_RUNS: f32 = 40.0;
/// The cost of a later step, which records nothing.
const RELISTING_RUNS: f32 = 2.0;

/// The parts of the share that go to new `if` statements and to new clauses in conditions.
const GUARDS_PART: f32 = 0.6;
const CLAUSES_PART: f32 = 0.4;
const USUAL_GUARDS_WEIGHT: f32 = 20.0;
const USUAL_CLAUSES_WEIGHT: f32 = 4.0;
/// Multiplies the weight of a guard at the top of a function, where most are written.
const ENTRY_BOOST: f32 = 3.0;
/// Divides the weight of a guard that reassigns the tested variable instead of exiting early.
const REASSIGNMENT_DIVISOR: f32 = 5.0;
/// How many of the language's empty values such a guard tries.
const MAX_EMPTY_VALUES: usize = 5;
/// Multiplies the weight of a conditional expression in an assignment.
const CONDITIONAL_FACTOR: f32 = 0.5;

/// Records once, and writes guards from the recording whenever more is known about the site.
#[derive(Default)]
pub struct Guards {
    /// What was seen at each suspect statement; `None` before the first step.
    tables: Option<Vec<TruthTable>>,
    /// The site's revision when the guards were last written.
    listed_revision: Option<usize>,
}

impl Proposer for Guards {
    fn name(&self) -> &'static str {
        "guards"
    }

    fn estimate(&self, site: &Site, evidence: &FaultEvidence) -> Option<Estimate> {
        let applies = site.definition.kind == DefinitionKind::Function && site.templates().guard.is_some();
        if !applies || self.listed_revision == Some(site.revision()) {
            return None;
        }
        let runs = if self.tables.is_some() {
            RELISTING_RUNS
        } else if evidence.spectrum.is_traced {
            RECORDING_RUNS
        } else {
            UNTRACED_RECORDING_RUNS
        };
        let symptom = evidence.symptom();
        let is_prompted = symptom.expectation.is_some() || site.depth.is_some() || !site.findings.is_empty();
        let chance = if is_prompted { share(symptom) } else { share(symptom) * UNPROMPTED_FACTOR };
        Some(Estimate { chance, model_seconds: 0.0, runs })
    }

    fn propose(&mut self, site: &mut Site, context: &mut ProposerContext) -> Result<Vec<Candidate>, ProposerError> {
        self.listed_revision = Some(site.revision());
        if self.tables.is_none() {
            self.tables = Some(predicates::record(site, context)?);
        }
        let symptom = context.evidence.symptom();
        let mut writer =
            GuardWriter { site, symptom, guards: CandidateSet::new(site), clauses: CandidateSet::new(site) };
        for table in self.tables.iter().flatten() {
            for predicate in table.separating(When::Always) {
                writer.add_guards_before(&table.statement, &predicate);
                writer.add_guards_around(&table.statement, &predicate);
            }
            writer.add_clauses(table);
        }
        let mut candidates = writer.guards.normalise(share(symptom) * GUARDS_PART, USUAL_GUARDS_WEIGHT);
        candidates.extend(writer.clauses.normalise(share(symptom) * CLAUSES_PART, USUAL_CLAUSES_WEIGHT));
        Ok(candidates)
    }
}

fn share(symptom: &Symptom) -> f32 {
    if symptom.expectation.is_some() { SHARE_IF_DEMANDED } else { SHARE }
}

/// Turns the predicates that single out the failing case into edits.
struct GuardWriter<'s> {
    site: &'s Site,
    symptom: &'s Symptom,
    guards: CandidateSet<'s>,
    clauses: CandidateSet<'s>,
}

impl GuardWriter<'_> {
    /// Writes an `if` that can stand at `offset`.
    fn guard(&self, offset: usize, condition: &str, body: &str) -> String {
        let template = self.site.templates().guard.as_deref().unwrap_or_default();
        self.site.write(offset, template, &[("condition", condition), ("body", body)])
    }

    /// Adds guards before the statement that exit early, raise or warn, or reassign the tested variable.
    fn add_guards_before(&mut self, statement: &Span, predicate: &Predicate) {
        let site = self.site;
        let start = statement.start;
        let subject = if predicate.subject.is_empty() { "value" } else { &predicate.subject };
        let blamed = subject.trim_start_matches("self.").trim_start_matches("this.");
        let mut bodies = actions(site, self.symptom, start, blamed);
        let is_variable = regex!(r"^\w+$").is_match(&predicate.subject);
        if is_variable && self.symptom.expectation.is_none() {
            bodies.extend(reassignments(site, subject));
        }
        let boost = if site.is_entry(statement) { ENTRY_BOOST } else { 1.0 };
        for (body, weight) in bodies {
            let text = format!("{}\n{}", self.guard(start, &predicate.code, &body), site.indent_at(start));
            self.guards.add(boost * weight * predicate.weight, start..start, text);
        }
    }

    /// Adds guards that skip the statement when `predicate` holds, or make it assign a different value.
    fn add_guards_around(&mut self, statement: &Span, predicate: &Predicate) {
        let site = self.site;
        let code = site.code(statement);
        if self.symptom.expectation.is_some() || code.starts_with("return") || code.starts_with("if") {
            return;
        }
        let opposite = site.templates().negate(&predicate.code);
        if let Some((_, target, value)) = regex_captures!(r"^((?:const |let |var )?[\w.]+ = )([^\n]+?);?$", code)
            && let Some(template) = &site.templates().conditional
        {
            let start = statement.start + target.len();
            for (other, weight) in fallback_values(site, self.symptom) {
                let text = fill(template, "", &[("value", value), ("condition", &opposite), ("other", &other)]);
                self.guards.add(weight * predicate.weight * CONDITIONAL_FACTOR, start..start + value.len(), text);
            }
        }
        let lines = site.with_rest_of_line(statement);
        let text = self.guard(statement.start, &opposite, &site.unindented(&lines));
        self.guards.add(predicate.weight, lines, text);
    }

    /// Extends each of the statement's conditions with an `or` or `and` clause that flips it for the failing case.
    fn add_clauses(&mut self, table: &TruthTable) {
        let site = self.site;
        let templates = site.templates();
        let is_own = |condition: &&Span| site.anatomy.statement_at(condition.start) == Some(&table.statement);
        for span in site.anatomy.conditions.iter().filter(is_own) {
            let code = site.code(span);
            for predicate in table.separating(When::False(code)) {
                self.clauses.add(predicate.weight, span.clone(), with_clause(site, code, &templates.or, &predicate));
            }
            for predicate in table.separating(When::True(code)) {
                let opposite = Predicate { code: templates.negate(&predicate.code), ..predicate };
                self.clauses.add(opposite.weight, span.clone(), with_clause(site, code, &templates.and, &opposite));
            }
        }
    }
}

/// Lists statements that coerce a variable or give it an empty value, with their weights.
fn reassignments(site: &Site, variable: &str) -> Vec<(String, f32)> {
    let templates = site.templates();
    let coerced =
        by_rank(&templates.coercions).map(|(template, weight)| (fill(&template, "", &[("x", variable)]), weight));
    let values = coerced.chain(by_rank(&templates.empty_values).take(MAX_EMPTY_VALUES));
    let terminator = site.terminator();
    values.map(|(value, weight)| (format!("{variable} = {value}{terminator}"), weight / REASSIGNMENT_DIVISOR)).collect()
}

/// Joins a predicate to a condition with `operator`. The predicate goes first if the site is in the traceback and the
/// condition uses its subject, so that short-circuiting can prevent the crash.
fn with_clause(site: &Site, condition: &str, operator: &str, predicate: &Predicate) -> String {
    let or = format!(" {} ", site.templates().or);
    let grouped =
        |code: &str| if code.contains(&or) && operator != or.trim() { format!("({code})") } else { code.to_owned() };
    let old = grouped(condition);
    let new = grouped(&predicate.code);
    let protects =
        !site.traceback.is_empty() && !predicate.subject.is_empty() && condition.contains(&predicate.subject);
    if protects { format!("{new} {operator} {old}") } else { format!("{old} {operator} {new}") }
}
