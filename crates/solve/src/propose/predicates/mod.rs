//! Finds the conditions that tell the failing test's case from those that pass, by watching the code run.
//!
//! Hundreds of predicates are evaluated at once wherever the tests reach a statement. One is kept only
//! if it holds in the failing test and never in a passing one, so few are left to be tested as patches.

mod generate;
mod truth_table;

pub use generate::Predicate;
pub use truth_table::{TruthTable, When};

use kinglet_lang::{Probe, Span};
use kinglet_runner::Observation;
use kinglet_workspace::WorkspaceError;

use super::ProposerContext;
use super::phrases::PhraseIndex;
use crate::site::{Site, ValueSnapshot};

/// How many of the most suspect statements are watched.
const MAX_STATEMENTS: usize = 12;

/// Evaluates predicates before the site's most suspect statements, in the failing test and in the passing ones. Also
/// stores the failing test's values in `site.snapshots`.
pub fn record(site: &mut Site, context: &mut ProposerContext) -> Result<Vec<TruthTable>, WorkspaceError> {
    let phrases = context.phrases(site);
    let statements = statements_to_watch(site);
    site.snapshots = take_snapshots(site, &statements, &phrases, context)?;

    let borrowed = generate::borrowed_conditions(site, &phrases);
    let mut tables = Vec::new();
    for snapshot in &site.snapshots {
        let mut predicates = generate::predicates_on(site, snapshot);
        predicates.extend_from_slice(&borrowed);
        tables.push(TruthTable::new(site, snapshot.statement.clone(), predicates));
    }

    let probes: Vec<_> = tables.iter().map(TruthTable::probe).collect();
    let failing = observe_failing_test(site, &probes, context)?;
    let passing = context.verifier.observe_passing(context.base, site, &site.source, &probes, context.cancel)?;
    for (number, table) in tables.iter_mut().enumerate() {
        table.fill(number, &failing, &passing);
    }
    Ok(tables)
}

/// Picks the most suspect statements, and the site's first if the failing tests reach it.
fn statements_to_watch(site: &Site) -> Vec<Span> {
    let mut statements: Vec<_> = site.suspect_statements().into_iter().map(|(statement, _)| statement).collect();
    let left_out = statements.split_off(MAX_STATEMENTS.min(statements.len()));
    if let Some(first) = site.anatomy.statements.first()
        && left_out.contains(first)
    {
        statements.push(first.clone());
    }
    statements
}

/// Records the values in scope when the failing test last reaches each statement, for those that it reaches.
fn take_snapshots(
    site: &Site,
    statements: &[Span],
    phrases: &PhraseIndex,
    context: &mut ProposerContext,
) -> Result<Vec<ValueSnapshot>, WorkspaceError> {
    let subjects: Vec<_> = statements.iter().map(|statement| generate::subjects(site, statement, phrases)).collect();
    let mut probes = Vec::new();
    for (statement, names) in statements.iter().zip(&subjects) {
        probes.push(Probe::Record { statement: statement.clone(), values: names.clone(), predicates: Vec::new() });
    }
    let seen = observe_failing_test(site, &probes, context)?;

    let mut snapshots = Vec::new();
    for (number, (statement, names)) in statements.iter().zip(subjects).enumerate() {
        let Some(last) = seen.iter().rfind(|observation| observation.probe == number) else { continue };
        let values = names.into_iter().zip(&last.values).filter_map(|(name, value)| Some((name, value.clone()?)));
        snapshots.push(ValueSnapshot { statement: statement.clone(), values: values.collect() });
    }
    Ok(snapshots)
}

fn observe_failing_test(
    site: &Site,
    probes: &[Probe],
    context: &mut ProposerContext,
) -> Result<Vec<Observation>, WorkspaceError> {
    let test = context.failing_test();
    context.verifier.observe(context.base, &site.source, probes, &[test], context.cancel)
}
