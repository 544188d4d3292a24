//! A command that has started: collecting its output, holding it to its limits, and killing it.

use kinglet_base::Cancel;
use std::io::{self, PipeReader, Read, Write};
use std::process::Child;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::limits::{ExitReason, LimitMonitor, Limits};
use super::output::BoundedOutput;
use crate::WorkspaceError;
use crate::platform::{self, ProcessGroup};

/// How often a silent command is checked on.
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// How often a command is checked on once it has closed its output, and so is probably about to exit.
const EXIT_POLL_INTERVAL: Duration = Duration::from_millis(1);
/// How long to wait for the last of a command's output after it has exited.
pub(super) const DRAIN_TIMEOUT: Duration = Duration::from_millis(500);
/// The most output that is read at once.
const CHUNK_BYTES: usize = 1 << 16;
/// How many chunks may wait to be collected before the command has to wait too.
const QUEUED_CHUNKS: usize = 16;

/// How a command ended, and what it printed.
#[derive(Debug, Clone)]
pub struct CommandOutput {
    /// The command's exit status, or the limit that it broke.
    pub ending: ExitReason,
    /// Standard output and error together, without escape sequences. The middle of a long output is left out.
    pub output: String,
    /// How long the command was watched.
    pub elapsed: Duration,
}

/// A command that has started. Dropping it kills its process group.
pub struct RunningCommand {
    group: ProcessGroup,
    child: Child,
    chunks: Receiver<Vec<u8>>,
}

impl RunningCommand {
    /// Takes charge of a child, and starts a thread that reads its `output`.
    pub(super) fn new(group: ProcessGroup, child: Child, output: PipeReader) -> Self {
        Self { group, child, chunks: read_in_background(output) }
    }

    /// Writes `line` and a newline to the program's standard input, which must have been started as a pipe.
    pub fn send_line(&mut self, line: &str) -> io::Result<()> {
        let input = self.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        input.write_all(format!("{line}\n").as_bytes())
    }

    /// Whether the program has ended, or can no longer be waited for.
    pub fn has_exited(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    /// Kills what the program started, and leaves the program running.
    pub fn kill_descendants(&self) {
        platform::kill_descendants(self.child.id());
    }

    /// Collects output until the program exits, breaks a limit, or `finished` finds an exit status in the output.
    pub fn watch(
        &mut self,
        limits: Limits,
        cancel: &Cancel,
        finished: impl Fn(&BoundedOutput) -> Option<i32>,
    ) -> Result<CommandOutput, WorkspaceError> {
        let mut monitor = LimitMonitor::start(limits, self.child.id());
        let mut output = BoundedOutput::default();
        let ending = loop {
            match self.chunks.recv_timeout(POLL_INTERVAL) {
                Ok(chunk) => {
                    output.push(&chunk);
                    monitor.note_output();
                }
                Err(RecvTimeoutError::Disconnected) => std::thread::sleep(EXIT_POLL_INTERVAL),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if cancel.is_cancelled() {
                return Err(WorkspaceError::Cancelled);
            }
            if let Some(status) = finished(&output) {
                break ExitReason::Exited(status);
            }
            if let Ok(Some(status)) = self.child.try_wait() {
                self.drain(&mut output);
                break ExitReason::Exited(platform::exit_code(status));
            }
            if let Some(ending) = monitor.broken_limit(output.total_bytes) {
                break ending;
            }
        };
        Ok(CommandOutput { ending, output: output.into_text(), elapsed: monitor.elapsed() })
    }

    /// Kills the rest of the group and collects the remaining output.
    ///
    /// A process that left the group may keep the pipe open, so this waits only briefly.
    fn drain(&mut self, output: &mut BoundedOutput) {
        self.group.kill();
        let deadline = Instant::now() + DRAIN_TIMEOUT;
        while let Some(time_left) = deadline.checked_duration_since(Instant::now())
            && let Ok(chunk) = self.chunks.recv_timeout(time_left)
        {
            output.push(&chunk);
        }
    }
}

impl Drop for RunningCommand {
    fn drop(&mut self) {
        if !self.has_exited() {
            // Some programs, such as `timeout`, move to a group of their own.
            self.kill_descendants();
        }
        self.group.kill();
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Passes on what comes through `pipe`, until it closes or the receiver is dropped.
fn read_in_background(mut pipe: PipeReader) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::sync_channel(QUEUED_CHUNKS);
    std::thread::spawn(move || {
        let mut buffer = vec![0; CHUNK_BYTES];
        while let Ok(count @ 1..) = pipe.read(&mut buffer) {
            if sender.send(buffer[..count].to_vec()).is_err() {
                break;
            }
        }
    });
    receiver
}
