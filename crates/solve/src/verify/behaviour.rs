//! Compares what a function does before and after a patch, on the passing tests' inputs and on inputs near them.
//!
//! Assertions check only part of each result. The more a patch changes results that no test asked to change, the
//! likelier it is to mask the fault instead of fixing it.

use kinglet_base::Cancel;
use kinglet_lang::{Function, Probe};
use kinglet_runner::ObservedCall;
use kinglet_workspace::WorkspaceError;
use std::collections::BTreeMap;

use super::Verifier;
use crate::edit::Patch;
use crate::project::SourceFile;
use crate::site::Site;

/// How far a patch changes a function where no test asked for a change.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Drift {
    /// What changes for the passing tests' own inputs.
    pub seen: Share,
    /// What changes for inputs made up from those.
    pub nearby: Share,
    /// The number of made-up inputs on which the function worked before, and now crashes or hangs.
    pub new_crashes: usize,
}

/// How many inputs, out of a total, have a different outcome with the patch.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Share {
    pub changed: usize,
    pub total: usize,
}

impl Share {
    /// Returns the share from 0 to 1. One is added to the total so that a small sample counts for less.
    pub fn fraction(self) -> f32 {
        self.changed as f32 / (self.total + 1) as f32
    }
}

/// Knows what one site's function did before any patch to it.
pub struct Observer {
    /// The calls by their input. Those whose outcome differs from run to run are left out.
    before: BTreeMap<String, ObservedCall>,
}

impl Observer {
    /// Records the function's calls with `base` applied. It runs twice, to drop calls whose outcome is not repeatable.
    pub fn new(verifier: &mut Verifier, base: &Patch, site: &Site, cancel: &Cancel) -> Result<Self, WorkspaceError> {
        let mut before = calls(verifier, base, site, &site.source, cancel)?;
        if !before.is_empty() {
            let again = calls(verifier, base, site, &site.source, cancel)?;
            before.retain(|input, call| again.get(input).is_some_and(|other| other.outcome == call.outcome));
        }
        Ok(Self { before })
    }

    /// Measures how far `patch` changes the function's outcomes.
    /// Returns `None` if no passing test calls the function, or its language cannot be watched.
    pub fn drift(
        &self,
        verifier: &mut Verifier,
        site: &Site,
        patch: &Patch,
        cancel: &Cancel,
    ) -> Result<Option<Drift>, WorkspaceError> {
        if self.before.is_empty() {
            return Ok(None);
        }
        let Some(text) = patch.get(&site.source.path) else { return Ok(None) };
        let patched = SourceFile::new(site.source.path.clone(), text.clone());
        let mut drift = Drift::default();
        for (input, after) in calls(verifier, patch, site, &patched, cancel)? {
            let Some(before) = self.before.get(&input) else { continue };
            let share = if before.near.is_some() { &mut drift.nearby } else { &mut drift.seen };
            // A changed outcome is not held against the patch if the old code crashed on that input.
            share.changed += usize::from(before.outcome != after.outcome && !before.crashed);
            share.total += 1;
            drift.new_crashes += usize::from(after.crashed && !before.crashed);
        }
        Ok((drift.seen.total > 0).then_some(drift))
    }
}

/// Records the passing tests' calls of the site's function as it is in `source`, and calls made up from them.
fn calls(
    verifier: &mut Verifier,
    patch: &Patch,
    site: &Site,
    source: &SourceFile,
    cancel: &Cancel,
) -> Result<BTreeMap<String, ObservedCall>, WorkspaceError> {
    let mut calls: BTreeMap<String, ObservedCall> = BTreeMap::new();
    let Some(function) = function_in(source, site) else { return Ok(calls) };
    // Made-up inputs must not reach a real service.
    let nearby = !verifier.harness.tester.permit().has_network() && verifier.harness.tester.works_on_copy();
    let seen = verifier.observe_passing(patch, site, source, &[Probe::Calls { function, nearby }], cancel)?;
    for call in seen.into_iter().filter_map(|observation| observation.call) {
        // A test's own call takes the place of a made-up one with the same input.
        if call.near.is_none() || !calls.contains_key(&call.input) {
            calls.insert(call.input.clone(), call);
        }
    }
    Ok(calls)
}

/// Finds the site's function in a version of its file, by its position among the definitions.
fn function_in(source: &SourceFile, site: &Site) -> Option<Function> {
    let index = site.source.definitions.iter().position(|definition| *definition == site.definition)?;
    let definition = source.definitions.get(index).filter(|definition| definition.name == site.definition.name)?;
    source.syntax().anatomy(&definition.span).functions.into_iter().next()
}
