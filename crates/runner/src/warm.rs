//! pytest without its start-up, which is most of the cost of testing a candidate.

use serde_json::Value;
use std::process::Stdio;
use std::time::Duration;
use tokio_util::sync::CancellationToken as Cancel;

use kinglet_workspace::platform::quote;
use kinglet_workspace::{BoundedOutput, Ending, Limits, Outcome, Running, Shell, WorkspaceError};

const SERVER: &str = include_str!("warm_pytest.py");
const MARKER: &str = "\nkinglet-run-ended ";
const FIRST_START_UP: Duration = Duration::from_secs(20);

pub const COVERAGE_OPTION: &str = "--kinglet-coverage=";

/// How much of pytest outlives a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kept {
    /// Also the project's libraries, and whatever its `conftest.py` files set up.
    Session,
    Imports,
}

pub struct WarmPytest {
    server: Running,
    /// The longest that getting ready has taken. A run's own limit does not cover that.
    start_up: Option<Duration>,
}

impl WarmPytest {
    pub fn start(shell: &Shell, python: &str, kept: Kept) -> Result<Self, WorkspaceError> {
        let option = if kept == Kept::Imports { "--fresh" } else { "" };
        let server = shell.start(&format!("exec {python} -c {} {option}", quote(SERVER)), Stdio::piped())?;
        Ok(Self { server, start_up: None })
    }

    /// Also returns the server, if it is fit for another run.
    pub fn run(
        self,
        arguments: &[String],
        limits: Limits,
        cancel: &Cancel,
    ) -> Result<(Outcome, Option<Self>), WorkspaceError> {
        let time = limits.time + self.start_up.map_or(FIRST_START_UP, |longest| longest * 3);
        match self.ask(Value::Null, Limits { time, ..limits }, cancel)? {
            (ready, Some(mut server)) if ready.ending == Ending::Exited(0) => {
                server.start_up = server.start_up.max(Some(ready.elapsed));
                server.ask(arguments.into(), limits, cancel)
            }
            failed => Ok(failed),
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
