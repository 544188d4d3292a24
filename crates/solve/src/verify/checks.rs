//! Whether a project's linters and type checkers find more with a change than without.

use kinglet_model::Cancel;
use kinglet_runner::Tester;
use kinglet_workspace::WorkspaceError;

use super::{Change, Regression, Verdict};

const MOST_NEW_LINES: usize = 12;

pub fn judge(
    tester: &mut Tester,
    change: &Change,
    verdict: &mut Verdict,
    cancel: &Cancel,
) -> Result<(), WorkspaceError> {
    let failing = tester.failing_checks(&change.after(), &change.before(), cancel)?;
    let passing = tester.checks().into_iter().filter(|check| failing.iter().all(|(failed, ..)| failed != check));
    verdict.passed.extend(passing.map(|check| format!("`{check}`")));
    for (check, after, before) in failing {
        let says_more = after.output.lines().count() > before.output.lines().count();
        if before.ending != after.ending || says_more {
            verdict.regressions.push(Regression::new(format!("`{check}`"), &new_lines(&before.output, &after.output)));
        } else {
            verdict.unverified.push(format!("`{check}`, which fails without the change too"));
        }
    }
    Ok(())
}

/// Numbers do not count, since an edit moves the lines below it.
fn new_lines(before: &str, after: &str) -> String {
    let without_numbers = |line: &str| line.replace(|c: char| c.is_ascii_digit(), "").trim().to_owned();
    let mut known: Vec<_> = before.lines().map(without_numbers).collect();
    let is_new = |line: &&str| {
        let index = known.iter().position(|old| *old == without_numbers(line));
        index.map(|index| known.swap_remove(index)).is_none()
    };
    after.lines().filter(is_new).take(MOST_NEW_LINES).collect::<Vec<_>>().join("\n")
}
