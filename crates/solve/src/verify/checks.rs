//! Whether a project's linters and type checkers find more with a change than without.

use kinglet_base::Cancel;
use kinglet_runner::Tester;
use kinglet_workspace::WorkspaceError;

use super::{Change, Regression, Verdict};

/// How many lines of a check's output a regression quotes.
const MAX_NEW_LINES: usize = 12;

/// Runs the project's checks, and adds each one to `verdict` as passed, regressed, or failing already.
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

/// Returns the first lines of `after` that `before` lacks. Digits are ignored, since an edit shifts line numbers.
fn new_lines(before: &str, after: &str) -> String {
    let mut known: Vec<_> = before.lines().map(without_numbers).collect();
    let mut new = Vec::new();
    for line in after.lines() {
        let stripped = without_numbers(line);
        if let Some(index) = known.iter().position(|old| *old == stripped) {
            known.swap_remove(index);
            continue;
        }
        new.push(line);
        if new.len() == MAX_NEW_LINES {
            break;
        }
    }
    new.join("\n")
}

fn without_numbers(line: &str) -> String {
    line.replace(|character: char| character.is_ascii_digit(), "").trim().to_owned()
}
