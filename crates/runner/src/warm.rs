//! Keeps pytest running as a server, since its start-up is most of the cost of testing a candidate.

use kinglet_base::{Cancel, quote};
use kinglet_workspace::{BoundedOutput, CommandOutput, ExitReason, Limits, RunningCommand, Shell, WorkspaceError};
use serde_json::{Value, json};
use std::process::Stdio;
use std::time::Duration;

const SERVER: &str = include_str!("warm_pytest.py");
const HOT_SWAP: &str = include_str!("hot_swap.py");
/// What the server prints at the end of each answer, before an exit status and a line break.
const END_MARKER: &str = "\nkinglet-run-ended ";
/// The most bytes that follow [`END_MARKER`].
const MAX_STATUS_BYTES: usize = 4;
/// The time allowed for the server to get ready, until a start-up has been measured.
const FIRST_START_UP: Duration = Duration::from_secs(20);
/// Once measured, a start-up may take this many times as long as the slowest one so far.
const START_UP_MARGIN: u32 = 3;
/// How long the server may take to answer once a run that hit a limit has been killed.
const RECOVERY_TIMEOUT: Duration = Duration::from_secs(1);

/// The option that, followed by a file, makes a run append the lines of each test to that file.
pub const TRACE_OPTION: &str = "--kinglet-trace=";
/// The server's answer to [`WarmRequest::Swap`] if the change is of a kind that cannot be swapped in.
pub const DECLINED: ExitReason = ExitReason::Exited(-1);
/// The server's answer to [`WarmRequest::Swap`] if those tests have not been loaded by [`WarmRequest::Hold`], or were
/// lost when a run was killed.
pub const NOT_HELD: ExitReason = ExitReason::Exited(-2);

/// How much of pytest's state is kept between runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reuse {
    /// The test session is kept, with the project's libraries and whatever its `conftest.py` files set up.
    Session,
    /// Only pytest's own imports are kept.
    Imports,
}

/// What the server is to do with a list of pytest's arguments.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WarmRequest {
    /// Collect the tests and run them.
    Run,
    /// Collect the tests from the files as they are, and keep them ready.
    Hold,
    /// Run the tests that are held, with the function bodies that the files now have.
    Swap,
}

/// The server, between runs.
pub struct WarmPytest {
    server: RunningCommand,
    /// The longest that getting ready has taken. A run's own timeout does not cover that.
    longest_start_up: Option<Duration>,
}

impl WarmPytest {
    /// Starts the server with the command `python`, and does not wait for it to get ready.
    pub fn start(shell: &Shell, python: &str, reuse: Reuse) -> Result<Self, WorkspaceError> {
        let option = if reuse == Reuse::Imports { "--fresh" } else { "" };
        let line = format!("exec {python} -c {} {} {option}", quote(SERVER), quote(HOT_SWAP));
        let server = shell.start(&line, Stdio::piped())?;
        Ok(Self { server, longest_start_up: None })
    }

    /// Carries out `request`. Returns its outcome, and the server if it can be reused.
    pub fn run(
        self,
        request: WarmRequest,
        arguments: &[String],
        limits: Limits,
        cancel: &Cancel,
    ) -> Result<(CommandOutput, Option<Self>), WorkspaceError> {
        let start_up = self.longest_start_up.map_or(FIRST_START_UP, |longest| longest * START_UP_MARGIN);
        let with_start_up = Limits { time: limits.time + start_up, ..limits };
        match request {
            WarmRequest::Swap => {
                let limits = if self.longest_start_up.is_some() { limits } else { with_start_up };
                self.ask(json!({"swap": arguments}), limits, cancel)
            }
            WarmRequest::Hold => {
                self.ask(json!({"hold": arguments}), Limits { time: FIRST_START_UP, ..limits }, cancel)
            }
            // A null only asks the server to get ready, so that the run itself can have its own timeout.
            WarmRequest::Run => match self.ask(Value::Null, with_start_up, cancel)? {
                (ready, Some(mut server)) if ready.ending == ExitReason::Exited(0) => {
                    server.longest_start_up = server.longest_start_up.max(Some(ready.elapsed));
                    server.ask(arguments.into(), limits, cancel)
                }
                failed => Ok(failed),
            },
        }
    }

    /// Sends one request and waits for the end of its answer.
    fn ask(
        mut self,
        request: Value,
        limits: Limits,
        cancel: &Cancel,
    ) -> Result<(CommandOutput, Option<Self>), WorkspaceError> {
        // A write error means that the server has died, which `watch` reports as an exit.
        let _ = self.server.send_line(&request.to_string());
        let mut outcome = self.server.watch(limits, cancel, exit_status)?;
        if let Some(end) = outcome.output.rfind(END_MARKER) {
            outcome.output.truncate(end);
        }
        let has_answered = matches!(outcome.ending, ExitReason::Exited(_)) || self.abort_run(limits, cancel)?;
        let is_fit = has_answered && !self.server.has_exited();
        Ok((outcome, is_fit.then_some(self)))
    }

    /// Kills the current run, and returns whether the server then finished its answer in time.
    fn abort_run(&mut self, limits: Limits, cancel: &Cancel) -> Result<bool, WorkspaceError> {
        self.server.kill_descendants();
        let outcome = self.server.watch(Limits { time: RECOVERY_TIMEOUT, ..limits }, cancel, exit_status)?;
        Ok(matches!(outcome.ending, ExitReason::Exited(_)))
    }
}

/// The status with which `output` ends, once an answer is complete.
fn exit_status(output: &BoundedOutput) -> Option<i32> {
    let last_bytes = output.last(END_MARKER.len() + MAX_STATUS_BYTES);
    let end = String::from_utf8_lossy(&last_bytes);
    let (_, status) = end.rsplit_once(END_MARKER)?;
    status.strip_suffix('\n')?.parse().ok()
}
