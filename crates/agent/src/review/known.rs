//! Finds what is wrong with a change without a model: by the project's checks and tests, and by its map.

use kinglet_base::wording::list;
use kinglet_base::{ChangeSet, ProjectPath, Result, Text};
use kinglet_session::Env;
use kinglet_solve::review::stale_calls;
use kinglet_solve::verify::{Verdict, syntax_error};
use kinglet_workspace::Authority;

use super::uncommitted::Uncommitted;
use crate::{map, verify};

/// Stands for the request behind the user's own changes, whose edits to tests are meant and are not tampering.
const OWN_REQUEST: &str = "update the tests";

/// Returns the callers that `change` leaves behind, and the checks and tests that newly fail. If none does, it tells
/// the user what passed and what went unverified, such as lines that no test runs.
pub(super) fn findings(env: &Env, authority: Authority, change: &Uncommitted) -> Result<Vec<String>> {
    let changes = change.diff.changes();
    let is_on_disk = change.partly_staged.is_empty();
    let mut findings = if is_on_disk { callers_left_behind(env, &changes) } else { Vec::new() };
    let mut verdict = if !is_on_disk {
        let files = list(&change.partly_staged);
        by_syntax(&changes, format!("checks, tests and callers, since only a part of the change to {files} is staged"))
    } else if env.is_read_only(authority) {
        by_syntax(&changes, "checks and tests, which do not run while planning".to_owned())
    } else {
        verify::applied(env, authority, &changes, OWN_REQUEST)?
    };
    let unread = change.diff.unread();
    if !unread.is_empty() {
        verdict.unverified.push(format!("{}, which could not be read as text", list(unread)));
    }
    let summary = verify::summary(&verdict);
    if !verdict.regressions.is_empty() {
        findings.push(format!("This fails with the change, and did not before:\n{}", verify::details(&verdict)));
    } else if !summary.is_empty() {
        env.user.note(summary.trim_start());
    }
    Ok(findings)
}

/// Judges `changes` without running anything. `unverified` says what that leaves out, and why.
fn by_syntax(changes: &ChangeSet, unverified: String) -> Verdict {
    let regressions = changes.0.iter().filter_map(syntax_error).collect();
    Verdict { regressions, unverified: vec![unverified], ..Verdict::default() }
}

fn callers_left_behind(env: &Env, changes: &ChangeSet) -> Vec<String> {
    let read = |path: &ProjectPath| -> Option<String> {
        let bytes = env.workspace.read(path).ok().flatten()?;
        Some(Text::new(bytes)?.view().to_owned())
    };
    let mut sentences = map::dangling(env, changes);
    let stale: Vec<String> = map::if_possible(env, |map| stale_calls(changes, map, read));
    sentences.extend(stale);
    sentences
}
