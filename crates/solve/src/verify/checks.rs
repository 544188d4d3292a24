//! Whether a project's linters and type checkers find more with a change than without.

use kinglet_base::Cancel;
use kinglet_runner::Tester;
use kinglet_workspace::WorkspaceError;

use super::{Change, Regression, Verdict};

/// Runs the project's checks, and adds each one to `verdict` as passed, regressed, or unable to judge.
pub fn judge_checks(
    tester: &mut Tester,
    change: &Change,
    verdict: &mut Verdict,
    cancel: &Cancel,
) -> Result<(), WorkspaceError> {
    for check in tester.suite().checks.clone() {
        let after = tester.check(&check, &change.after(), None, cancel)?;
        let command = format!("`{}`", after.command);
        if after.passes() {
            verdict.passed.push(command);
            continue;
        }
        let before = tester.check(&check, &change.before(), None, cancel)?;
        match after.worse_than(&before) {
            Some(detail) => verdict.regressions.push(Regression::new(command, &detail)),
            None if after.is_conclusive() => verdict.passed.push(format!("{command} (no new finding)")),
            None => verdict.unverified.push(format!("{command}, which fails without the change too")),
        }
    }
    Ok(())
}
