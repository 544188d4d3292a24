//! Tools that run the project's tests and checks, in a copy of it.

use kinglet_base::wording::{list, tail};
use kinglet_base::{ChangeSet, Status};
use kinglet_protocol::ToolKind;
use kinglet_runner::{Failure, Report, RunOptions, Suite, TestId, Tester};
use kinglet_session::Env;
use kinglet_workspace::Authority;
use schemars::JsonSchema;
use serde::Deserialize;
use std::time::Duration;

use super::{Arguments, BuiltInTool, ToolContext, ToolError, ToolOutput, advice};
use crate::declarations::{ToolSpec, parameters_of};
use crate::fix::{self, FixRequest};
use crate::testing;

/// The output of this many failures is shown. The others are only named.
const MAX_DETAILED: usize = 3;

pub const TOOLS: &[BuiltInTool] = &[
    BuiltInTool {
        spec: ToolSpec {
            name: "run_tests",
            description: "Run the tests",
            parameters: parameters_of::<SuiteParameters>,
            kind: ToolKind::Execute,
            ..ToolSpec::BASIC
        },
        run: run_tests,
    },
    BuiltInTool {
        spec: ToolSpec {
            name: "run_checks",
            description: "Run the linters",
            parameters: parameters_of::<SuiteParameters>,
            kind: ToolKind::Execute,
            ..ToolSpec::BASIC
        },
        run: run_checks,
    },
    BuiltInTool {
        spec: ToolSpec {
            name: "repair",
            description: "Fix failing tests",
            parameters: parameters_of::<SuiteParameters>,
            kind: ToolKind::Edit,
            ..ToolSpec::BASIC
        },
        run: repair,
    },
];

#[derive(Deserialize, JsonSchema)]
struct SuiteParameters {
    /// A file or folder whose suite is meant.
    #[schemars(extend("advertised" = false))]
    path: Option<String>,
    #[schemars(extend("advertised" = false))]
    test: Option<String>,
}

fn timeout(env: &Env) -> Duration {
    Duration::from_secs(env.settings().agent.verify_seconds)
}

/// Opens the suite for `path`. The default is the first file that the turn changed, or else the working directory.
fn open_tester<'a>(env: &Env<'a>, authority: Authority, path: Option<&str>) -> Result<Tester<'a>, ToolError> {
    let workspace = env.workspace;
    let start = path
        .and_then(|path| workspace.confine(path))
        .or_else(|| workspace.turn_changes().ok()?.paths().next().cloned())
        .or_else(|| workspace.relative(&env.directory))
        .unwrap_or_default();
    let Some(suite) = Suite::find(workspace, &start, &env.settings().folders) else {
        return advice("this project has no tests or checks; go on without them");
    };
    Ok(testing::tester(env, authority, suite, env.settings().test_limits(timeout(env)))?)
}

fn run_tests(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let SuiteParameters { path, test } = arguments.read()?;
    let env = &*context.turn.env;
    let mut tester = open_tester(env, context.turn.authority, path.as_deref())?;
    env.user.waiting(format!("Running `{}`", tester.command()));
    let test = test.map(TestId);
    let run = RunOptions { tests: test.as_slice(), time: Some(timeout(env)), quick: false };
    describe(&tester.run(&ChangeSet::default(), run, &env.user.cancel)?)
}

fn describe(report: &Report) -> ToolOutput {
    if !report.finished() {
        let output = tail(&report.outcome.output);
        return advice(format!("{output}\nThe tests did not end; name one with the argument test."));
    }
    if report.found_no_tests() {
        return Ok("There are no tests.".to_owned());
    }
    let passed = report.passed.map_or(String::new(), |passed| format!(", {passed} passed"));
    if report.failures.is_empty() {
        return Ok(format!("Nothing fails{passed}."));
    }
    let detail = |failure: &Failure| format!("{}\n{}\n", failure.id, tail(&failure.detail));
    let details: String = report.failures.iter().take(MAX_DETAILED).map(detail).collect();
    Ok(format!("{details}{} failed{passed}: {}", report.failures.len(), list(report.failing())))
}

fn run_checks(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let SuiteParameters { path, .. } = arguments.read()?;
    let env = &*context.turn.env;
    let mut tester = open_tester(env, context.turn.authority, path.as_deref())?;
    env.user.waiting("Running the project's checks");
    if tester.checks().is_empty() {
        return Ok("This project has no linter.".to_owned());
    }
    let mut said = String::new();
    for check in tester.suite().checks.clone() {
        let run = tester.check(&check, &ChangeSet::default(), None, &env.user.cancel)?;
        if !run.passes() {
            let findings: String = run.diagnostics.iter().map(|finding| format!("{finding}\n")).collect();
            let detail = if findings.is_empty() { &run.outcome.output } else { &findings };
            said += &format!("`{}` fails:\n{}\n", run.command, detail.trim_end());
        }
    }
    Ok(if said.is_empty() { format!("Passed: {}.", list(tester.checks())) } else { said })
}

fn repair(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let SuiteParameters { path, test } = arguments.read()?;
    let turn = &mut context.turn;
    if turn.is_read_only() {
        return advice("you may only read now; use run_tests to see what fails");
    }
    let request = FixRequest { targets: [path, test].into_iter().flatten().collect(), ..FixRequest::default() };
    match fix::run(turn.env, turn.authority, turn.models, &request) {
        Err(error) if error.status == Status::NeededApproval => Err(ToolError::EndsTurn(error)),
        result => Ok(result?),
    }
}
