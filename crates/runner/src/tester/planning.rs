//! Decides how a run is started: with which command, for which tests, and by which shortcuts.

use super::{RunOptions, Tester};
use crate::TestId;
use crate::python::PYTHON;
use crate::runners::{self, node, pytest, selection};
use crate::warm::WarmRequest;
use crate::worker::TestInvocation;

/// How one run is to be carried out.
pub(super) struct RunPlan {
    pub invocation: TestInvocation,
    /// Whether it runs only some of the tests.
    pub narrowed: bool,
}

impl Tester<'_> {
    /// Whether the command can be told to run less than the whole suite, with `tests` among what it runs.
    pub fn can_select(&self, tests: &[TestId]) -> bool {
        self.plan(RunOptions { tests, ..RunOptions::default() }).narrowed
    }

    /// Chooses the cheapest way to start `run`, using only the shortcuts that are still enabled.
    pub(super) fn plan(&self, run: RunOptions) -> RunPlan {
        let quick = run.quick && self.takes_shortcuts;
        let direct = self.direct_command_for(run.tests);
        let arguments = self.selecting_arguments(direct, run.tests, quick);
        let narrowed = !arguments.is_empty();
        let invocation = if quick && self.uses_warm_pytest() {
            self.warm_invocation(arguments)
        } else if quick
            && cfg!(unix)
            && let Some(line) = node::without_test_runner(direct, &arguments)
        {
            // Loading extra CA certificates can take Node longer than the test, and is useless offline.
            let environment = if self.permit().has_network() { "" } else { "NODE_EXTRA_CA_CERTS=" };
            TestInvocation::Shell(format!("{environment} exec {line}"))
        } else {
            let line = if quick || narrowed { direct } else { self.suite.test.as_str() };
            TestInvocation::Shell(selection::append_to(&line.replace(PYTHON, &self.python), &arguments))
        };
        RunPlan { invocation, narrowed }
    }

    /// The arguments that make the command `line` run `tests`. There are none if it has to run the whole suite.
    fn selecting_arguments(&self, line: &str, tests: &[TestId], quick: bool) -> Vec<String> {
        if !self.narrows {
            return Vec::new();
        }
        let Some(runner) = runners::recognise(line) else { return Vec::new() };
        let arguments = selection::arguments(runner, tests);
        if quick
            && !arguments.is_empty()
            && let Some(target) = self.targets.shared_by(tests)
        {
            return runner.confine(line, arguments, target);
        }
        arguments
    }

    /// Asks the warm pytest for an ordinary run with `arguments`.
    pub(super) fn warm_invocation(&self, arguments: Vec<String>) -> TestInvocation {
        TestInvocation::WarmPytest {
            python: self.python.clone(),
            reuse: self.reuse,
            request: WarmRequest::Run,
            arguments,
        }
    }

    /// Whether quick runs go to a pytest that stays running between them.
    pub(super) fn uses_warm_pytest(&self) -> bool {
        cfg!(unix) && self.takes_shortcuts && self.suite.test == pytest::COMMAND
    }

    /// The test command without the package manager and the linters around it, as long as shortcuts are taken.
    pub(super) fn direct_command(&self) -> &str {
        match &self.suite.script {
            Some(script) if self.takes_shortcuts => script,
            _ => &self.suite.test,
        }
    }

    /// Like [`Self::direct_command`], but bypasses the borp wrapper if `tests` do not need it.
    pub(super) fn direct_command_for(&self, tests: &[TestId]) -> &str {
        node::without_borp(self.direct_command(), tests)
    }
}
