//! A second process that restores the user's files if Kinglet is killed during `kinglet fix --in-place`, which tries
//! candidate fixes in the project itself. Otherwise a candidate would stay in the files until Kinglet next starts.

use kinglet_workspace::{Places, Workspace, WorkspaceError, platform};
use std::io;
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::Duration;

/// Started with this argument, the binary is the watchdog.
pub const ARGUMENT: &str = "__watchdog";
/// Recovery runs after each of these delays. A dying Kinglet may close the pipe before it releases the journal's lock,
/// so the first attempt can come too early.
const RECOVERY_DELAYS: [Duration; 3] = [Duration::ZERO, Duration::from_millis(20), Duration::from_millis(500)];

/// The running watchdog. Dropping it kills the process, which then rolls nothing back.
pub struct Watchdog(Child);

impl Watchdog {
    /// Starts a watchdog for `workspace`. Its standard input is a pipe, which closes when Kinglet exits.
    pub fn start(workspace: &Workspace) -> Result<Self, WorkspaceError> {
        let spawn = || {
            let mut command = Command::new(std::env::current_exe()?);
            command.arg(ARGUMENT).current_dir(workspace.root());
            platform::detach(command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()));
            command.spawn()
        };
        spawn().map(Self).map_err(WorkspaceError::io(workspace.root()))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Runs as the watchdog: waits for standard input to end, which it does when Kinglet does, and then recovers.
pub fn serve() -> ExitCode {
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    let recover = || Workspace::open(Path::new("."), Places::from_environment()?)?.recover();
    for delay in RECOVERY_DELAYS {
        std::thread::sleep(delay);
        if recover().is_err() {
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}
