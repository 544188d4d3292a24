//! Provides for a case that the code has missed: a guard before a statement, a guard around it, or one
//! more clause in a condition. Which case it is comes from watching the tests run.

use kinglet_lang::{Kind, Span, fill, line_end};
use lazy_regex::{regex, regex_captures};

use super::actions::{actions, results};
use super::phrases::by_rank;
use super::predicates::{self, Predicate, Record, When};
use super::{Candidate, Candidates, Context, Estimate, Interruption, Proposer};
use crate::evidence::{Evidence, Symptom};
use crate::site::Site;

/// The share of faults that a missing case is taken to be.
const SHARE: f32 = 0.25;
/// The same where the test demands an exception or a warning, and none came.
const SHARE_IF_DEMANDED: f32 = 0.7;
/// Three probed runs, one of them of many tests, and then the first few candidates.
const RUNS: f32 = 16.0;
/// The same where the passing tests cannot be named, so that all must run.
const RUNS_OF_ALL: f32 = 40.0;
/// Few guards that pass are believed, unless they answer a crash or a demand. So recording for others can wait.
const UNPROMPTED: f32 = 0.15;
/// Multiplies the weight of a guard at the top of a function, where most are written.
const AT_ENTRY: f32 = 3.0;

/// Records once, and writes guards from the record whenever more is known about the site.
#[derive(Default)]
pub struct Guards {
    records: Option<Vec<Record>>,
    listed_at: Option<usize>,
}

impl Proposer for Guards {
    fn name(&self) -> &'static str {
        "guards"
    }

    fn estimate(&self, site: &Site, evidence: &Evidence) -> Option<Estimate> {
        let applies = site.definition.kind == Kind::Function && site.templates().guard.is_some();
        let first_runs = if evidence.spectrum.is_traced { RUNS } else { RUNS_OF_ALL };
        let runs = if self.records.is_some() { 2.0 } else { first_runs };
        let is_prompted = evidence.symptom().expectation.is_some() || site.depth.is_some() || !site.findings.is_empty();
        let chance = share(evidence.symptom()) * if is_prompted { 1.0 } else { UNPROMPTED };
        let estimate = Estimate { chance, model_seconds: 0.0, runs };
        (applies && self.listed_at != Some(site.revision())).then_some(estimate)
    }

    fn propose(&mut self, site: &mut Site, context: &mut Context) -> Result<Vec<Candidate>, Interruption> {
        self.listed_at = Some(site.revision());
        if self.records.is_none() {
            self.records = Some(predicates::record(site, context)?);
        }
        let symptom = context.evidence.symptom();
        let mut writer = Writer { site, symptom, guards: Candidates::at(site), clauses: Candidates::at(site) };
        for record in self.records.iter().flatten() {
            for predicate in record.separating(When::Always) {
                writer.before(&record.statement, &predicate);
                writer.around(&record.statement, &predicate);
            }
            writer.clauses(record);
        }
        let share = share(symptom);
        Ok([writer.guards.sharing(share * 0.6, 20.0), writer.clauses.sharing(share * 0.4, 4.0)].concat())
    }
}

fn share(symptom: &Symptom) -> f32 {
    if symptom.expectation.is_some() { SHARE_IF_DEMANDED } else { SHARE }
}

struct Writer<'s> {
    site: &'s Site,
    symptom: &'s Symptom,
    guards: Candidates<'s>,
    clauses: Candidates<'s>,
}

impl Writer<'_> {
    fn guard(&self, offset: usize, condition: &str, body: &str) -> String {
        let template = self.site.templates().guard.as_deref().unwrap_or_default();
        self.site.write(offset, template, &[("condition", condition), ("body", body)])
    }

    /// Deals with the case before the statement runs: leaves, or gives the value another form.
    fn before(&mut self, statement: &Span, predicate: &Predicate) {
        let site = self.site;
        let start = statement.start;
        let subject = if predicate.subject.is_empty() { "value" } else { &predicate.subject };
        let mut bodies =
            actions(site, self.symptom, start, subject.trim_start_matches("self.").trim_start_matches("this."));
        if self.symptom.expectation.is_none() && regex!(r"^\w+$").is_match(&predicate.subject) {
            let coerced =
                by_rank(&site.templates().coercions).map(|(it, weight)| (fill(&it, "", &[("x", subject)]), weight));
            let values = coerced.chain(by_rank(&site.templates().empty_values).take(5));
            bodies.extend(
                values.map(|(value, weight)| (format!("{subject} = {value}{}", site.terminator()), weight / 5.0)),
            );
        }
        let place = if site.is_entry(statement) { AT_ENTRY } else { 1.0 };
        for (body, weight) in bodies {
            let text = format!("{}\n{}", self.guard(start, &predicate.code, &body), site.indent_at(start));
            self.guards.add(place * weight * predicate.weight, start..start, text);
        }
    }

    /// Leaves the statement out in that case, or has it assign something else.
    fn around(&mut self, statement: &Span, predicate: &Predicate) {
        let site = self.site;
        let code = site.code(statement);
        if self.symptom.expectation.is_some() || code.starts_with("return") || code.starts_with("if") {
            return;
        }
        let opposite = site.templates().negate(&predicate.code);
        let assigned = regex_captures!(r"^((?:const |let |var )?[\w.]+ = )([^\n]+?);?$", code);
        if let Some(((_, target, value), template)) = assigned.zip(site.templates().conditional.as_ref()) {
            let span = statement.start + target.len()..statement.start + target.len() + value.len();
            for (other, weight) in results(site, self.symptom) {
                let text = fill(template, "", &[("value", value), ("condition", &opposite), ("other", &other)]);
                self.guards.add(weight * predicate.weight / 2.0, span.clone(), text);
            }
        }
        let lines = statement.start..line_end(site.text(), statement.end);
        let text = self.guard(statement.start, &opposite, &site.unindented(&lines));
        self.guards.add(predicate.weight, lines, text);
    }

    /// Widens or narrows each of the statement's own conditions by the case.
    fn clauses(&mut self, record: &Record) {
        let site = self.site;
        let templates = site.templates();
        let is_own = |condition: &&Span| site.anatomy.statement_at(condition.start) == Some(&record.statement);
        for span in site.anatomy.conditions.iter().filter(is_own) {
            let code = site.code(span);
            for predicate in record.separating(When::Condition(code, false)) {
                self.clauses.add(predicate.weight, span.clone(), self.joined(code, &templates.or, &predicate));
            }
            for predicate in record.separating(When::Condition(code, true)) {
                let opposite = Predicate { code: templates.negate(&predicate.code), ..predicate };
                self.clauses.add(opposite.weight, span.clone(), self.joined(code, &templates.and, &opposite));
            }
        }
    }

    /// The new clause comes first if the condition would otherwise trip over its subject.
    fn joined(&self, condition: &str, joint: &str, predicate: &Predicate) -> String {
        let or = format!(" {} ", self.site.templates().or);
        let grouped =
            |code: &str| if code.contains(&or) && joint != or.trim() { format!("({code})") } else { code.to_owned() };
        let [old, new] = [condition, &predicate.code].map(grouped);
        let protects =
            !self.site.traceback.is_empty() && !predicate.subject.is_empty() && condition.contains(&predicate.subject);
        if protects { format!("{new} {joint} {old}") } else { format!("{old} {joint} {new}") }
    }
}
