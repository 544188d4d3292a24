//! A second process that rolls back a trial made in place when Kinglet is killed, so that the
//! user's files do not have to wait for the next start.

use kinglet_workspace::{Places, Workspace, WorkspaceError, platform};
use std::io;
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::Duration;

pub const ARGUMENT: &str = "__watchdog";

pub struct Watchdog(Child);

impl Watchdog {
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

/// Its input ends when Kinglet does.
pub fn serve() -> ExitCode {
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    let recover = || Workspace::open(Path::new("."), Places::from_environment()?)?.recover();
    // A dying process may let go of the pipe before the journal's lock.
    for wait in [0, 20, 500].map(Duration::from_millis) {
        std::thread::sleep(wait);
        if recover().is_err() {
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}
