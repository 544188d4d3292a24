//! Tools that run programs.

use kinglet_runner::{Run, Suite, TestId, Tester};
use kinglet_workspace::ChangeSet;
use std::time::Duration;

use super::{Arguments, Failure, Offered, Outcome, Tool, advice, shell};
use crate::Status;
use crate::agent::Agent;
use crate::fix::{self, FixRequest, setup};
use crate::session::Session;
use crate::wording::{list, tail};

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "bash",
        aliases: "run_shell run_command shell execute_command run_shell_command",
        parameters: "command",
        description: "Run a command",
        offered: Offered::Always,
        run: shell::bash,
    },
    Tool {
        name: "run_tests",
        aliases: "",
        parameters: "",
        description: "Run the tests",
        offered: Offered::Always,
        run: run_tests,
    },
    Tool {
        name: "run_checks",
        aliases: "",
        parameters: "",
        description: "Run the linters",
        offered: Offered::Always,
        run: run_checks,
    },
    Tool {
        name: "repair",
        aliases: "",
        parameters: "",
        description: "Fix failing tests",
        offered: Offered::Always,
        run: repair,
    },
];

fn tester<'a>(session: &Session<'a>, arguments: &Arguments) -> Result<Tester<'a>, Failure> {
    let Session { workspace, settings, directory, .. } = session;
    let named = arguments.word("path").and_then(|path| workspace.confine(&path));
    let changed = || workspace.turn_changes().ok()?.paths().next().cloned();
    let start = named.or_else(changed).or_else(|| workspace.relative(directory)).unwrap_or_default();
    let Some(suite) = Suite::find(workspace, &start, &settings.folders) else {
        return advice("this project has no tests or checks; go on without them");
    };
    Ok(setup::tester(session, suite, settings.test_limits(Duration::from_secs(settings.agent.verify_seconds)), false)?)
}

fn run_tests(agent: &mut Agent, arguments: &Arguments) -> Outcome {
    let session = &agent.chat.session;
    let (mut tester, time) = (tester(session, arguments)?, Duration::from_secs(session.settings.agent.verify_seconds));
    session.user.waiting(format!("Running `{}`", tester.command()));
    let tests = Vec::from_iter(arguments.word("test").map(TestId));
    let report = tester.run(
        &ChangeSet::default(),
        Run { tests: &tests, time: Some(time), quick: false },
        &session.user.cancel,
    )?;
    let passed = report.passed.map_or(String::new(), |passed| format!(", {passed} passed"));
    match &report.failures[..] {
        _ if !report.finished() => {
            advice(format!("{}\nThe tests did not end; name one with the argument test.", tail(&report.outcome.output)))
        }
        _ if report.found_no_tests() => Ok("There are no tests.".to_owned()),
        [] => Ok(format!("Nothing fails{passed}.")),
        failures => {
            let details = String::from_iter(
                failures.iter().take(3).map(|failure| format!("{}\n{}\n", failure.id, tail(&failure.detail))),
            );
            Ok(format!("{details}{} failed{passed}: {}", failures.len(), list(report.failing())))
        }
    }
}

fn run_checks(agent: &mut Agent, arguments: &Arguments) -> Outcome {
    let (session, nothing) = (&agent.chat.session, ChangeSet::default());
    let mut tester = tester(session, arguments)?;
    session.user.waiting("Running the project's checks");
    let failing = tester.failing_checks(&nothing, &nothing, &session.user.cancel)?;
    Ok(match tester.checks() {
        checks if checks.is_empty() => "This project has no linter.".to_owned(),
        checks if failing.is_empty() => format!("Passed: {}.", list(checks)),
        _ => failing
            .iter()
            .map(|(check, outcome, _)| format!("`{check}` fails:\n{}\n", outcome.output.trim_end()))
            .collect(),
    })
}

fn repair(agent: &mut Agent, arguments: &Arguments) -> Outcome {
    let chat = &mut *agent.chat;
    if chat.session.gate.read_only {
        return advice("you may only read now; use run_tests to see what fails");
    }
    let targets = ["path", "test"].into_iter().filter_map(|key| arguments.word(key)).collect();
    match fix::run(&chat.session, &mut chat.providers, &FixRequest { targets, ..FixRequest::default() }) {
        Err(stop) if stop.status == Status::NeededApproval => Err(Failure::EndsTurn(stop)),
        result => Ok(result?),
    }
}
