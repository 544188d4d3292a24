//! Tests many candidates with one build, in a language that is slow to compile.
//!
//! Each candidate becomes another body of its function, and a variable picks the body at run time. A
//! compiler's error strikes out the candidate on whose lines it falls, and the rest are built again.

use kinglet_lang::{Switched, VARIANT_VARIABLE, Variant};
use kinglet_model::Cancel;
use kinglet_runner::{Report, Run, TestId};
use kinglet_workspace::{ChangeSet, ProjectPath, WorkspaceError};
use lazy_regex::regex;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Attempt, Harness};
use crate::edit::{Edit, Patch};
use crate::project::Source;

/// A compiler reports errors of one kind at a time, such as those of types before those of borrowing.
const MOST_BUILDS: usize = 8;
/// Has Go's compiler report all errors, and not just ten.
const ALL_ERRORS: (&str, &str) = ("GOFLAGS", "-gcflags=-e");

/// A project that has been built with variants.
pub struct Build {
    changes: ChangeSet,
    /// The indexes of the attempts that it holds.
    pub held: BTreeSet<usize>,
    /// The same for those that do not compile.
    pub struck: BTreeSet<usize>,
}

/// Builds the attempts that can be variants; `None` if none can, or the build fails for another reason.
pub fn build(
    harness: &mut Harness,
    base: &Patch,
    attempts: &[Attempt],
    run: Run,
    cancel: &Cancel,
) -> Result<Option<Build>, WorkspaceError> {
    let mut files = by_file(attempts);
    let mut struck = BTreeSet::new();
    for _ in (0..MOST_BUILDS).filter(|_| attempts.len() > 1) {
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
            let held = files.values().flat_map(|(_, variants)| variants).map(|variant| variant.number).collect();
            return Ok(has_run(&report, run.tests).then_some(Build { changes, held, struck }));
        }
        for (_, variants) in files.values_mut() {
            variants.retain(|variant| !faulty.contains(&variant.number));
        }
        struck.extend(faulty);
    }
    Ok((!struck.is_empty()).then(|| Build { changes: ChangeSet::default(), held: BTreeSet::new(), struck }))
}

impl Build {
    /// Runs `tests` with one of the attempts that the build holds.
    pub fn run(
        &self,
        harness: &mut Harness,
        attempt: usize,
        tests: &[TestId],
        time: Duration,
        cancel: &Cancel,
    ) -> Result<Report, WorkspaceError> {
        let variables = [ALL_ERRORS, (VARIANT_VARIABLE, &attempt.to_string())];
        harness.tester.run_with(&variables, &self.changes, Run { tests, time: Some(time), quick: true }, cancel)
    }
}

type Files<'a> = BTreeMap<&'a ProjectPath, (&'a Source, Vec<Variant>)>;

fn by_file<'a>(attempts: &'a [Attempt]) -> Files<'a> {
    let mut files = Files::new();
    let mut parsed = BTreeMap::new();
    for (number, Attempt { source, edit, patch, .. }) in attempts.iter().enumerate() {
        let syntax = parsed.entry(&source.path).or_insert_with(|| source.syntax());
        // An edit that needed an import reaches beyond its function.
        let is_whole = edit.apply(&source.text).as_ref() == patch.get(&source.path);
        let Some(body) = syntax.switchable_body(&edit.span).filter(|_| is_whole) else { continue };
        let inside = Edit::new(edit.span.start - body.start..edit.span.end - body.start, &edit.text);
        let variant = inside.apply(&source.text[body.clone()]).map(|code| Variant { number, body, code });
        files.entry(&source.path).or_insert((source, Vec::new())).1.extend(variant);
    }
    files
}

fn switch_each<'a>(files: &Files<'a>) -> BTreeMap<&'a ProjectPath, Switched> {
    let files = files.iter().filter(|(_, (_, variants))| !variants.is_empty());
    files.filter_map(|(path, (source, variants))| Some((*path, source.syntax().with_variants(variants)?))).collect()
}

/// The variants on whose lines rustc or Go has put an error.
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

/// With no variant chosen, a build that works fails the same tests as the code that it was made from.
fn has_run(report: &Report, tests: &[TestId]) -> bool {
    report.finished() && report.failing().iter().any(|failed| !failed.is_whole_command() && tests.contains(failed))
}
