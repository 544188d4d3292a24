//! pytest without its start-up, which is most of the cost of testing a candidate.

use std::process::Stdio;
use std::time::Duration;
use tokio_util::sync::CancellationToken as Cancel;

use crate::output::BoundedOutput;
use crate::platform::quote;
use crate::shell::Running;
use crate::{Ending, Limits, Outcome, Shell, WorkspaceError};

const SERVER: &str = include_str!("warm_pytest.py");
const MARKER: &str = "\nkinglet-run-ended ";

pub const COVERAGE_OPTION: &str = "--kinglet-coverage=";

pub struct WarmPytest(Running);

impl WarmPytest {
    pub fn start(shell: &Shell, python: &str) -> Result<Self, WorkspaceError> {
        shell.start(&format!("exec {python} -c {}", quote(SERVER)), Stdio::piped()).map(Self)
    }

    /// Also returns the server, if it is fit for another run.
    pub fn run(
        mut self,
        arguments: &[String],
        limits: Limits,
        cancel: &Cancel,
    ) -> Result<(Outcome, Option<Self>), WorkspaceError> {
        // A server that has died shows as an exit below.
        let _ = self.0.send_line(&serde_json::json!(arguments).to_string());
        let mut outcome = self.0.watch(limits, cancel, exit_status)?;
        if let Some(end) = outcome.output.rfind(MARKER) {
            outcome.output.truncate(end);
        }
        let mut ready = matches!(outcome.ending, Ending::Exited(_));
        if !ready {
            self.0.kill_descendants();
            let brief = Limits { time: Duration::from_secs(1), ..limits };
            ready = matches!(self.0.watch(brief, cancel, exit_status)?.ending, Ending::Exited(_));
        }
        let fit = ready && !self.0.has_exited();
        Ok((outcome, fit.then_some(self)))
    }
}

fn exit_status(output: &BoundedOutput) -> Option<i32> {
    let end = output.last(MARKER.len() + 4);
    String::from_utf8_lossy(&end).rsplit_once(MARKER)?.1.strip_suffix('\n')?.parse().ok()
}
