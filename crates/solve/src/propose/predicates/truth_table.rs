//! Which predicates held each time that a test reached one statement, and which of them single out the failing test.

use kinglet_lang::{Probe, Span, line_start};
use kinglet_runner::Observation;
use std::collections::BTreeMap;

use super::Predicate;
use crate::site::Site;

/// How a probe reports that a predicate held, did not hold, or could not be evaluated.
const TRUE: u8 = b'1';
const FALSE: u8 = b'0';
const ERROR: u8 = b'-';
/// How many predicates are kept from each group that holds at exactly the same visits.
const MAX_ALIKE: usize = 3;
/// Multiplies a predicate's weight if it does not hold when the failing test last gets there.
const NOT_LAST_FACTOR: f32 = 0.3;
/// A predicate of at least this weight counts as customary, meaning that guards commonly test it.
const CUSTOMARY_WEIGHT: f32 = 0.65;

/// What was seen just before one statement. It has a row for each visit, with a byte for each predicate.
pub struct TruthTable {
    pub statement: Span,
    /// Whether guards usually stand before the statement: it is its function's first, or the one that crashed.
    invites_a_guard: bool,
    predicates: Vec<Predicate>,
    /// The failing test's visits, in order.
    failing: Vec<String>,
    /// The passing tests' visits.
    passing: Vec<String>,
}

/// Which visits to a statement count.
#[derive(Clone, Copy)]
pub enum When<'c> {
    Always,
    /// Only the visits at which this condition of the statement holds.
    True(&'c str),
    /// Only the visits at which this condition of the statement does not hold.
    False(&'c str),
}

impl TruthTable {
    /// Makes a table with no visits yet.
    pub(super) fn new(site: &Site, statement: Span, predicates: Vec<Predicate>) -> Self {
        let line = line_start(site.text(), statement.start);
        let has_crashed = site.depth == Some(0) && site.traceback.first() == Some(&line);
        let invites_a_guard = has_crashed || site.is_entry(&statement);
        Self { statement, invites_a_guard, predicates, failing: Vec::new(), passing: Vec::new() }
    }

    /// Returns the probe that evaluates the predicates.
    pub(super) fn probe(&self) -> Probe {
        let predicates = self.predicates.iter().map(|predicate| predicate.code.clone()).collect();
        Probe::Record { statement: self.statement.clone(), values: Vec::new(), predicates }
    }

    /// Takes the visits from what the table's probe, which has this `number`, saw in two runs.
    pub(super) fn fill(&mut self, number: usize, failing: &[Observation], passing: &[Observation]) {
        let width = self.predicates.len();
        let visits = |observations: &[Observation]| -> Vec<String> {
            let own = observations.iter().filter(|seen| seen.probe == number && seen.truths.len() == width);
            own.map(|seen| seen.truths.clone()).collect()
        };
        self.failing = visits(failing);
        self.passing = visits(passing);
    }

    /// Returns the predicates that hold at some visit of the failing test, and at none of a passing one.
    pub fn separating(&self, when: When) -> Vec<Predicate> {
        let required = self.requirement(when);
        let failing = visits_with(&self.failing, required);
        let passing = visits_with(&self.passing, required);

        let mut by_column: BTreeMap<Vec<u8>, Vec<Predicate>> = BTreeMap::new();
        for (index, predicate) in self.predicates.iter().enumerate() {
            let column: Vec<u8> = failing.iter().map(|visit| visit[index]).collect();
            let holds_when_failing = column.contains(&TRUE) && !column.contains(&ERROR);
            let is_false_when_passing = passing.iter().all(|visit| visit[index] == FALSE);
            // A predicate that was never seen to be false separates nothing. It is kept only if it is a customary one,
            // at a place where guards are usual.
            let is_ever_false = !passing.is_empty() || column.contains(&FALSE);
            let is_customary = self.invites_a_guard && required.is_none() && predicate.weight >= CUSTOMARY_WEIGHT;
            if holds_when_failing && is_false_when_passing && (is_ever_false || is_customary) {
                let factor = if column.last() == Some(&TRUE) { 1.0 } else { NOT_LAST_FACTOR };
                let weighed = Predicate { weight: predicate.weight * factor, ..predicate.clone() };
                by_column.entry(column).or_default().push(weighed);
            }
        }
        by_column.into_values().flat_map(heaviest_few).collect()
    }

    /// Returns the condition that a visit must meet in order to count. Returns `None`, so that every visit counts, for
    /// `Always` and for a condition that is not among the predicates.
    fn requirement(&self, when: When) -> Option<Requirement> {
        let require = |code: &str, truth: u8| {
            let index = self.predicates.iter().position(|predicate| predicate.code == code)?;
            Some(Requirement { index, truth })
        };
        match when {
            When::Always => None,
            When::True(code) => require(code, TRUE),
            When::False(code) => require(code, FALSE),
        }
    }
}

/// The truth that the predicate at `index` must have.
#[derive(Clone, Copy)]
struct Requirement {
    index: usize,
    truth: u8,
}

fn visits_with(visits: &[String], required: Option<Requirement>) -> Vec<&[u8]> {
    let visits = visits.iter().map(String::as_bytes);
    visits.filter(|visit| required.is_none_or(|required| visit[required.index] == required.truth)).collect()
}

fn heaviest_few(mut predicates: Vec<Predicate>) -> Vec<Predicate> {
    predicates.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    predicates.truncate(MAX_ALIKE);
    predicates
}
