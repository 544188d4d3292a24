//! pytest without its start-up, which is most of the cost of testing a candidate.

use kinglet_workspace::platform::quote;
use kinglet_workspace::{BoundedOutput, Ending, Limits, Outcome, Running, Shell, WorkspaceError};
use serde_json::{Value, json};
use std::process::Stdio;
use std::time::Duration;
use tokio_util::sync::CancellationToken as Cancel;

const SERVER: &str = include_str!("warm_pytest.py");
const HOT_SWAP: &str = include_str!("hot_swap.py");
const MARKER: &str = "\nkinglet-run-ended ";
const FIRST_START_UP: Duration = Duration::from_secs(20);

/// Followed by a file, it has a run append the lines of each test there.
pub const TRACE_OPTION: &str = "--kinglet-trace=";
/// The server's answer to [`Request::Swap`] if the change is of a kind that cannot be swapped in.
pub const DECLINED: Ending = Ending::Exited(-1);
/// The same if it does not hold those tests, as after a run that had to be killed.
pub const NOT_HELD: Ending = Ending::Exited(-2);

/// How much of pytest outlives a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kept {
    /// Also the project's libraries, and whatever its `conftest.py` files set up.
    Session,
    Imports,
}

/// What the server is to do with a list of pytest's arguments.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Request {
    /// Collect the tests and run them.
    Run,
    /// Collect them from the files as they are, and keep them ready.
    Hold,
    /// Run those that it holds, with the function bodies that the files now have.
    Swap,
}

/// The server, between runs.
pub struct WarmPytest {
    server: Running,
    /// The longest that getting ready has taken. A run's own limit does not cover that.
    start_up: Option<Duration>,
}

impl WarmPytest {
    pub fn start(shell: &Shell, python: &str, kept: Kept) -> Result<Self, WorkspaceError> {
        let option = if kept == Kept::Imports { "--fresh" } else { "" };
        let server =
            shell.start(&format!("exec {python} -c {} {} {option}", quote(SERVER), quote(HOT_SWAP)), Stdio::piped())?;
        Ok(Self { server, start_up: None })
    }

    /// Also returns the server, if it is fit for another run.
    pub fn run(
        self,
        request: Request,
        arguments: &[String],
        limits: Limits,
        cancel: &Cancel,
    ) -> Result<(Outcome, Option<Self>), WorkspaceError> {
        let with_start_up =
            Limits { time: limits.time + self.start_up.map_or(FIRST_START_UP, |longest| longest * 3), ..limits };
        match request {
            Request::Swap if self.start_up.is_some() => self.ask(json!({"swap": arguments}), limits, cancel),
            Request::Swap => self.ask(json!({"swap": arguments}), with_start_up, cancel),
            Request::Hold => self.ask(json!({"hold": arguments}), Limits { time: FIRST_START_UP, ..limits }, cancel),
            Request::Run => match self.ask(Value::Null, with_start_up, cancel)? {
                (ready, Some(mut server)) if ready.ending == Ending::Exited(0) => {
                    server.start_up = server.start_up.max(Some(ready.elapsed));
                    server.ask(arguments.into(), limits, cancel)
                }
                failed => Ok(failed),
            },
        }
    }

    fn ask(
        mut self,
        request: Value,
        limits: Limits,
        cancel: &Cancel,
    ) -> Result<(Outcome, Option<Self>), WorkspaceError> {
        // A server that has died shows as an exit below.
        let _ = self.server.send_line(&request.to_string());
        let mut outcome = self.server.watch(limits, cancel, exit_status)?;
        if let Some(end) = outcome.output.rfind(MARKER) {
            outcome.output.truncate(end);
        }
        let mut ready = matches!(outcome.ending, Ending::Exited(_));
        if !ready {
            self.server.kill_descendants();
            let brief = Limits { time: Duration::from_secs(1), ..limits };
            ready = matches!(self.server.watch(brief, cancel, exit_status)?.ending, Ending::Exited(_));
        }
        let fit = ready && !self.server.has_exited();
        Ok((outcome, fit.then_some(self)))
    }
}

fn exit_status(output: &BoundedOutput) -> Option<i32> {
    let end = output.last(MARKER.len() + 4);
    String::from_utf8_lossy(&end).rsplit_once(MARKER)?.1.strip_suffix('\n')?.parse().ok()
}
