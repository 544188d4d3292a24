//! The one definition of a run that is worse than an earlier one of the same tests.

use kinglet_workspace::Ending;
use lazy_regex::regex;

use crate::{Failure, Report, Status, TestId};

impl Report {
    /// What fails in this run and did not in `before`. Both must have finished.
    ///
    /// An exit status or a count of passes that has got worse always counts, even if no test is named for it.
    pub fn new_failures(&self, before: &Self) -> Vec<Failure> {
        let is_new = |failure: &&Failure| {
            let has_lost_tests = failure.id.name().is_none() && before.passed > self.passed;
            before.passes(&failure.id) || before.found_no_tests() || has_lost_tests
        };
        let named: Vec<_> = self.failures.iter().filter(is_new).cloned().collect();
        if self.found_no_tests() && before.found_no_tests() {
            return Vec::new();
        } else if !named.is_empty() {
            return named;
        }
        let failing_more = self.cases.iter().filter(|(id, status)| fails_more(**status, before.cases.get(id)));
        let mut ids: Vec<_> = failing_more.map(|(id, _)| id.clone()).collect();
        ids.extend(new_failing_parts(&before.outcome.output, &self.outcome.output));
        if ids.is_empty() && self.ends_worse_than(before) {
            ids.push(TestId::whole_command());
        }
        ids.into_iter().map(|id| unnamed_failure(id, &self.outcome.output)).collect()
    }

    /// The tests that passed in `before`, and are now skipped or gone. Without a structured report they can
    /// only be counted, and the whole command stands for them.
    pub fn lost_tests(&self, before: &Self) -> Vec<TestId> {
        let has_fewer = self.passed < before.passed;
        if before.cases.is_empty() {
            return has_fewer.then(TestId::whole_command).into_iter().collect();
        }
        // A test's parameters may come from the code, and change with it.
        let runs_with_others = |id: &TestId| self.cases.keys().any(|other| function(other) == function(id));
        let is_lost = |id: &&TestId| match self.cases.get(id) {
            Some(status) => *status == Status::Skipped,
            None => has_fewer && !runs_with_others(id),
        };
        let passed = before.cases.iter().filter(|(_, status)| **status == Status::Passed);
        passed.map(|(id, _)| id).filter(is_lost).cloned().collect()
    }

    /// Some runners exit with their number of failures, so another status is no worse if fewer tests fail.
    fn ends_worse_than(&self, before: &Self) -> bool {
        let ending = self.outcome.ending;
        ending != Ending::Exited(0) && ending != before.outcome.ending && self.failures.len() >= before.failures.len()
    }
}

/// Go and unittest name each subtest that fails, though a test has only one id. In Go, tests of several packages may share it.
fn new_failing_parts(before: &str, after: &str) -> Vec<TestId> {
    let heading = regex!(r"(?m)^ *--- FAIL: (\S+)|^={20,}\n(?:FAIL|ERROR): (\S+ \(.+)$");
    let parts = |output| heading.captures_iter(output).map(|found| found.extract::<1>().1[0]);
    let mut known: Vec<_> = parts(before).collect();
    let is_new = |part: &&str| known.iter().position(|old| old == part).map(|index| known.swap_remove(index)).is_none();
    parts(after).filter(is_new).map(|part| TestId(part.to_owned())).collect()
}

fn fails_more(now: Status, before: Option<&Status>) -> bool {
    match (now, before) {
        (Status::Failed(now), Some(Status::Failed(before))) => now > *before,
        (Status::Failed(_), Some(_)) => true,
        _ => false,
    }
}

fn function(id: &TestId) -> Option<&str> {
    id.0.split('[').next()
}

fn unnamed_failure(id: TestId, output: &str) -> Failure {
    Failure { id, detail: output.to_owned(), frames: Vec::new(), obstacle: None }
}
