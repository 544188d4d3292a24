//! Runs quick tests on several changes in parallel, each in its own copy of the project.

use kinglet_base::{Cancel, ChangeSet};
use kinglet_workspace::{CommandOutput, Limits, WorkspaceError, platform};

use super::{RunOptions, Tester};
use crate::warm::{DECLINED, NOT_HELD, WarmRequest};
use crate::worker::{Launcher, TestInvocation, TestWorker};
use crate::{Report, parse, runners};

/// The maximum number of workers besides the main one.
const MAX_SPARES: usize = 3;
/// The bytes of memory that have to be free for each spare worker.
const MEMORY_PER_SPARE: u64 = 512 << 20;

impl Tester<'_> {
    /// How many changes [`Self::run_each`] takes at once.
    pub fn width(&self) -> usize {
        1 + self.spares.len()
    }

    /// Adds a spare worker for each extra core, if the runner uses one core and builds nothing. Tests may interfere
    /// with each other, so the spares are kept only if `run` gives the same results in parallel as it does alone.
    pub fn widen(&mut self, run: RunOptions, cancel: &Cancel) -> Result<(), WorkspaceError> {
        let runner = runners::recognise(self.direct_command_for(run.tests));
        let is_lightweight = runner.is_some_and(|runner| runner.is_lightweight());
        let spare_count = affordable_spares();
        if !is_lightweight || !self.works_on_copy() || self.permit().has_network() || spare_count == 0 {
            return Ok(());
        }
        for number in 0..spare_count {
            let tree = self.main.tree.spare(number, cancel)?;
            let spare = TestWorker::new(tree, &self.suite.folder, &self.editable, self.permit().clone())?;
            self.spares.push(spare);
        }
        let unchanged = ChangeSet::default();
        let alone = self.run(&unchanged, run, cancel)?;
        let together = self.run_each(&vec![&unchanged; self.width()], run, cancel)?;
        if !alone.finished() || together.iter().any(|report| !have_same_results(report, &alone)) {
            self.spares.clear();
        }
        Ok(())
    }

    /// Runs the tests on each of `changes` in parallel. A warm pytest hot-swaps the changed functions into tests that
    /// it has already loaded. That is several times faster, but the result must be confirmed by an ordinary run.
    pub fn run_each(
        &mut self,
        changes: &[&ChangeSet],
        run: RunOptions,
        cancel: &Cancel,
    ) -> Result<Vec<Report>, WorkspaceError> {
        let plan = self.plan(run);
        let invocation = &plan.invocation;
        let mut limits = self.limits.for_run(run.time);
        if self.limits.memory_bytes.is_none() {
            limits.memory_bytes /= changes.len().max(1) as u64;
        }

        let workers = std::iter::once(&mut self.main).chain(&mut self.spares);
        let mut assignments: Vec<_> = workers.zip(changes).collect();
        for (worker, changes) in &mut assignments {
            worker.tree.set(changes)?;
        }
        let launchers = assignments.iter_mut().map(|(worker, _)| &mut worker.launcher);
        let outcomes = side_by_side(launchers, |launcher| swap_or_run(launcher, invocation, limits, cancel));

        let mut reports = Vec::new();
        for ((worker, changes), outcome) in assignments.into_iter().zip(outcomes) {
            let mut outcome = outcome?;
            if outcome.ending == NOT_HELD
                && let Some(hold) = invocation.as_request(WarmRequest::Hold)
            {
                // The server has not loaded these tests. Load them from the unchanged project so that later changes can
                // be swapped in, then test this change with an ordinary run.
                worker.tree.set(&ChangeSet::default())?;
                worker.launcher.run(&hold, limits, cancel)?;
                worker.tree.set(changes)?;
                outcome = worker.launcher.run(invocation, limits, cancel)?;
            }
            reports.push(parse::report(outcome, plan.narrowed, &worker.locator));
        }
        Ok(reports)
    }
}

/// How many spare workers there are cores and free memory for.
fn affordable_spares() -> usize {
    let further_cores = std::thread::available_parallelism().map_or(1, usize::from) - 1;
    let room_in_memory = (platform::free_memory() / MEMORY_PER_SPARE) as usize;
    further_cores.min(MAX_SPARES).min(room_in_memory)
}

fn have_same_results(first: &Report, second: &Report) -> bool {
    first.finished() == second.finished() && first.passed == second.passed && first.failing() == second.failing()
}

/// Does `work` with each launcher on a thread of its own.
fn side_by_side<'l, T: Send>(
    launchers: impl Iterator<Item = &'l mut Launcher>,
    work: impl Fn(&mut Launcher) -> T + Sync,
) -> Vec<T> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = launchers.map(|launcher| scope.spawn(|| work(launcher))).collect();
        let results = threads.into_iter().map(|thread| thread.join());
        results.map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}

/// Swaps the change into a warm pytest where that is possible, and otherwise runs the tests in the ordinary way.
fn swap_or_run(
    launcher: &mut Launcher,
    invocation: &TestInvocation,
    limits: Limits,
    cancel: &Cancel,
) -> Result<CommandOutput, WorkspaceError> {
    if let Some(swap) = invocation.as_request(WarmRequest::Swap) {
        let outcome = launcher.run(&swap, limits, cancel)?;
        if outcome.ending != DECLINED {
            return Ok(outcome);
        }
    }
    launcher.run(invocation, limits, cancel)
}
