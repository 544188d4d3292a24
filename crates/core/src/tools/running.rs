//! Tools that run programs.

use kinglet_runner::{Run, Suite, TestId, Tester};
use kinglet_workspace::platform::{Sandbox, free_memory};
use kinglet_workspace::{ChangeSet, Ending, Limits, SNAPSHOT_LIMITS, Snapshot};
use std::time::Duration;

use super::allowed::is_allowed;
use super::{Arguments, Failure, Offered, Outcome, Tool, advice, git, signatures};
use crate::agent::Agent;
use crate::chat::attach::may_print_secrets;
use crate::fix::{self, FixRequest, setup};
use crate::session::Session;
use crate::settings::Permission;
use crate::stop::Stop;
use crate::wording::{list, opening, tail};
use crate::{Answer, Event, Status};

const LONGEST_TIMEOUT: usize = 600;
const NETWORK_FAULTS: [&str; 5] =
    ["Network is unreachable", "name resolution", "not resolve host", "EAI_AGAIN", "ENOTFOUND"];

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "bash",
        aliases: "run_shell run_command shell execute_command run_shell_command",
        parameters: "command",
        description: "Run a command",
        offered: Offered::Always,
        run: bash,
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

/// `warning` follows the question.
pub fn approve(agent: &mut Agent, line: &str, warning: &str) -> Result<(), Failure> {
    let user = &agent.chat.session.user;
    user.show(Event::Excerpt(line.to_owned()));
    match user.confirm(format!("Run this{warning}?"), false) {
        Answer::Yes => Ok(()),
        Answer::Nobody => {
            agent.unapproved.push(format!("`{}`", opening(line, 80)));
            advice("that needs the user's approval, and nobody is there; go on without it")
        }
        _ => Err(Failure::EndsTurn(Stop::not_achieved("not run; say what you want instead"))),
    }
}

fn bash(agent: &mut Agent, arguments: &Arguments) -> Outcome {
    let line = match arguments.0.get("command").and_then(|command| command.as_array()) {
        Some(_) => {
            Vec::from_iter(arguments.words("command").iter().map(|word| kinglet_workspace::platform::quote(word)))
                .join(" ")
        }
        None => arguments.required("command")?,
    };
    let (workspace, gate, permission) =
        (agent.chat.session.workspace, agent.chat.session.gate, agent.chat.session.settings.shell.confirmation);
    let (sandbox, is_listed) = (Sandbox::available().next().filter(|_| !gate.unconfined), is_allowed(workspace, &line));
    if gate.read_only && !(is_listed && sandbox.is_some()) {
        return advice("you may only read now; use read, grep and find");
    } else if sandbox.is_none() && !gate.unconfined {
        approve(agent, &line, ", with all your rights, as no sandbox works here")?;
    } else if !agent.chat.session.manner.is_approved
        && (permission == Permission::Ask || (permission == Permission::Usual && !is_listed))
    {
        approve(agent, &line, "")?;
    }
    let session = &agent.chat.session;
    let Some(permit) = gate.run(sandbox, || true) else { return advice("that may not run") };
    let seconds = arguments
        .number("timeout")
        .map_or(session.settings.shell.seconds, |seconds| seconds.clamp(5, LONGEST_TIMEOUT) as u64);
    let (time, is_confined, has_network) = (Duration::from_secs(seconds), permit.is_confined(), permit.has_network());
    session.user.waiting(format!("Running `{}`", session.user.keys.hide(opening(&line, 80))));
    let snapshot = Snapshot::take(workspace);
    let outcome = workspace.shell(workspace.root(), permit).run(
        &line,
        Limits { time, silence: time * 2, memory_bytes: free_memory() / 5 * 4 },
        &session.user.cancel,
    );
    // Also after an interruption, which may have left the command half done.
    let mut notes = match snapshot.and_then(|snapshot| snapshot.record(&line)) {
        Ok(aftermath) => {
            if !aftermath.uncovered.is_empty() {
                session
                    .user
                    .warn(format!("/undo cannot restore {}; it covers {SNAPSHOT_LIMITS}", list(&aftermath.uncovered)));
            }
            Vec::from_iter((!aftermath.changed.is_empty()).then(|| format!("It changed {}.", list(&aftermath.changed))))
        }
        Err(error) => {
            session.user.warn(format!("/undo cannot take that command back: {error}"));
            Vec::new()
        }
    };
    if !is_listed {
        agent.has_run_unlisted = true;
    }
    let outcome = outcome?;
    agent.is_secret |= may_print_secrets(session, &line);
    notes.extend(match outcome.ending {
        Ending::Exited(0) => None,
        Ending::Exited(status) => Some(format!("Exit status {status}.")),
        Ending::TimedOut | Ending::Silent => {
            Some(format!("Stopped after {seconds} s. A command must end by itself, and gets no input."))
        }
        Ending::OutOfMemory => Some("Stopped, as it used all the free memory.".to_owned()),
        Ending::TooMuchOutput => Some("Stopped, as it printed without end.".to_owned()),
    });
    if line.replace("&&", "").replace(">&", "").replace("&>", "").contains('&') && !is_listed {
        notes.push("Whatever it left in the background was stopped.".to_owned());
    }
    if !has_network && NETWORK_FAULTS.iter().any(|fault| outcome.output.contains(fault)) {
        notes.push("Commands have no network; ask the user to run this one.".to_owned());
    } else if is_confined && line.contains("git ") && outcome.output.contains("Read-only file system") {
        notes.push(format!("Commands cannot write to .git; call one of these:\n{}", signatures(git::TOOLS.iter())));
    }
    let text = [outcome.output.trim_end().to_owned()].into_iter().chain(notes).filter(|part| !part.is_empty());
    let text = Some(Vec::from_iter(text).join("\n"))
        .filter(|text| !text.is_empty())
        .unwrap_or("Done, with no output.".to_owned());
    if outcome.ending == Ending::Exited(0) { Ok(text) } else { advice(text) }
}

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
