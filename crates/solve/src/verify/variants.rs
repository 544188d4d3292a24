//! Tests many candidates with one build, in a language that is slow to compile.
//!
//! Each candidate becomes an alternative body of its function, called a variant, and an environment variable picks the
//! body at run time. A variant whose lines get a compiler error is dropped, and the rest are built again.

use kinglet_base::{Cancel, ChangeSet, ProjectPath};
use kinglet_lang::{Switched, VARIANT_VARIABLE, Variant};
use kinglet_runner::{Report, RunOptions, TestId};
use kinglet_workspace::WorkspaceError;
use lazy_regex::regex;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Attempt, Harness};
use crate::edit::{Edit, Patch};
use crate::project::SourceFile;

/// The most builds for one batch. Several may be needed because a compiler reports errors in phases, such as type
/// errors before borrow errors.
const MAX_BUILDS: usize = 8;
/// This environment variable has Go's compiler report all errors, and not just ten.
const ALL_ERRORS: (&str, &str) = ("GOFLAGS", "-gcflags=-e");

/// A project that has been built with variants.
pub struct VariantBuild {
    changes: ChangeSet,
    /// The indexes of the attempts that can be run from this build.
    pub compiled: BTreeSet<usize>,
    /// The indexes of the attempts that do not compile.
    pub rejected: BTreeSet<usize>,
}

/// One file, and the attempts that can be variants of its functions.
struct FileVariants<'a> {
    source: &'a SourceFile,
    variants: Vec<Variant>,
}

/// Builds the attempts that can be variants. Returns `None` if none can, or the build fails for another reason.
pub fn build(
    harness: &mut Harness,
    base: &Patch,
    attempts: &[Attempt],
    run: RunOptions,
    cancel: &Cancel,
) -> Result<Option<VariantBuild>, WorkspaceError> {
    if attempts.len() <= 1 {
        return Ok(None);
    }
    let mut files = variants_by_file(attempts);
    let mut rejected = BTreeSet::new();
    for _ in 0..MAX_BUILDS {
        let switched = switch_each(&files);
        if switched.is_empty() {
            break;
        }
        let mut patch = base.clone();
        patch.extend(switched.iter().map(|(path, file)| ((*path).clone(), file.text.clone())));
        let changes = harness.changes(&patch);
        let report = harness.tester.run_with(&[ALL_ERRORS], &changes, run, cancel)?;
        let faulty = blamed(&report.outcome.output, &switched);
        if faulty.is_empty() {
            let compiled = files.values().flat_map(|file| &file.variants).map(|variant| variant.number).collect();
            return Ok(has_run(&report, run.tests).then_some(VariantBuild { changes, compiled, rejected }));
        }
        for file in files.values_mut() {
            file.variants.retain(|variant| !faulty.contains(&variant.number));
        }
        rejected.extend(faulty);
    }
    if rejected.is_empty() {
        return Ok(None);
    }
    Ok(Some(VariantBuild { changes: ChangeSet::default(), compiled: BTreeSet::new(), rejected }))
}

impl VariantBuild {
    /// Runs `tests` with the compiled attempt that has this index.
    pub fn run(
        &self,
        harness: &mut Harness,
        attempt: usize,
        tests: &[TestId],
        timeout: Duration,
        cancel: &Cancel,
    ) -> Result<Report, WorkspaceError> {
        let variables = [ALL_ERRORS, (VARIANT_VARIABLE, &attempt.to_string())];
        harness.tester.run_with(
            &variables,
            &self.changes,
            RunOptions { tests, time: Some(timeout), quick: true },
            cancel,
        )
    }
}

/// Makes a variant, numbered by the attempt's index, of each attempt that stays inside one function's body.
fn variants_by_file(attempts: &[Attempt]) -> BTreeMap<&ProjectPath, FileVariants<'_>> {
    let mut files = BTreeMap::new();
    let mut parsed = BTreeMap::new();
    for (number, Attempt { source, edit, patch, .. }) in attempts.iter().enumerate() {
        let source: &SourceFile = source;
        let needed_an_import = edit.apply(&source.text).as_ref() != patch.get(&source.path);
        if needed_an_import {
            continue;
        }
        let syntax = parsed.entry(&source.path).or_insert_with(|| source.syntax());
        let Some(body) = syntax.switchable_body(&edit.span) else { continue };
        let inside = Edit::new(edit.span.start - body.start..edit.span.end - body.start, &edit.text);
        let file = files.entry(&source.path).or_insert(FileVariants { source, variants: Vec::new() });
        if let Some(code) = inside.apply(&source.text[body.clone()]) {
            file.variants.push(Variant { number, body, code });
        }
    }
    files
}

/// Rewrites each file that has variants left so that it picks among them at run time.
fn switch_each<'a>(files: &BTreeMap<&'a ProjectPath, FileVariants<'a>>) -> BTreeMap<&'a ProjectPath, Switched> {
    let files = files.iter().filter(|(_, file)| !file.variants.is_empty());
    files.filter_map(|(path, file)| Some((*path, file.source.syntax().with_variants(&file.variants)?))).collect()
}

/// Returns the variants on whose lines rustc or Go has put an error.
fn blamed(output: &str, switched: &BTreeMap<&ProjectPath, Switched>) -> BTreeSet<usize> {
    let errors =
        regex!(r"(?m)^error.*\n(?: .*\n)*? *--> (.+):(\d+):\d+$|^(?:\./)?(\S+\.go):(\d+):\d+: ").captures_iter(output);
    let variants = errors.filter_map(|error| {
        let (_, [file, line]) = error.extract();
        let line = line.parse().ok()?;
        let (_, file) = switched.iter().find(|(path, _)| path.as_path().ends_with(file))?;
        file.lines.iter().find(|(_, lines)| lines.contains(&line)).map(|(number, _)| *number)
    });
    variants.collect()
}

/// Whether the build succeeded and the tests ran. With no variant selected the code is unchanged, so at least one of
/// `tests` must be reported as failing.
fn has_run(report: &Report, tests: &[TestId]) -> bool {
    report.finished() && report.failing().iter().any(|failed| !failed.is_whole_command() && tests.contains(failed))
}
