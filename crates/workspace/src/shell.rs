//! Runs a command line under limits.
//!
//! Invariant: when a run returns, or Kinglet dies, the command's process group is gone.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken as Cancel;

use crate::output::BoundedOutput;
use crate::platform::{self, Policy, ProcessGroup};
use crate::{Origin, RunPermit, WorkspaceError, secrets};

const POLL: Duration = Duration::from_millis(10);
const MEMORY_POLL: Duration = Duration::from_millis(100);
const DRAIN_TIME: Duration = Duration::from_millis(500);
const MOST_ERRORS: u64 = 1 << 16;
const MOST_OUTPUT: u64 = 256 << 20;
/// The keys that Kinglet may be given.
pub const KEY_VARIABLES: [&str; 11] = [
    "KINGLET_API_KEY",
    "GROQ_API_KEY",
    "TOGETHER_API_KEY",
    "HF_TOKEN",
    "HUGGING_FACE_HUB_TOKEN",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "OPENAI_API_KEY",
    "OPENROUTER_API_KEY",
    "ANTHROPIC_API_KEY",
    "TELEGRAM_BOT_TOKEN",
];

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub time: Duration,
    pub silence: Duration,
    pub memory_bytes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// Death by a signal counts as 128 plus its number, as in a shell.
    Exited(i32),
    TimedOut,
    Silent,
    OutOfMemory,
    TooMuchOutput,
}

#[derive(Debug, Clone)]
pub struct Outcome {
    pub ending: Ending,
    /// Standard output and error together.
    pub output: String,
    pub elapsed: Duration,
}

pub struct Shell {
    /// Where commands start. It has no bearing on what they may write.
    pub directory: PathBuf,
    /// Set for each command, over what Kinglet inherited.
    pub environment: Vec<(&'static str, OsString)>,
    pub(crate) policy: Policy,
    pub permit: RunPermit,
}

impl Shell {
    pub fn run(&self, line: &str, limits: Limits, cancel: &Cancel) -> Result<Outcome, WorkspaceError> {
        self.start(line, Stdio::null())?.watch(limits, cancel, |_| None)
    }

    pub fn with(mut self, variables: impl IntoIterator<Item = (&'static str, OsString)>) -> Self {
        self.environment.extend(variables);
        self
    }

    /// The same, but a sandbox keeps its programs from reading `paths`.
    pub fn hiding(mut self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        self.policy.hidden.extend(paths.into_iter().filter(|path| !path.is_symlink()));
        self
    }

    /// Gives the command `input`. The outcome has only its standard output; the start of its standard error is beside it.
    pub fn filter(
        &self,
        line: &str,
        input: Vec<u8>,
        limits: Limits,
        cancel: &Cancel,
    ) -> Result<(Outcome, String), WorkspaceError> {
        let pipe = || io::pipe().map_err(|cause| WorkspaceError::Spawn { command: line.to_owned(), cause });
        let ((its_input, mut to_it), (mut from_it, its_errors), (sender, errors)) = (pipe()?, pipe()?, mpsc::channel());
        // It need not read all of its input.
        std::thread::spawn(move || to_it.write_all(&input));
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            let _ = from_it.by_ref().take(MOST_ERRORS).read_to_end(&mut bytes);
            let _ = sender.send(bytes);
            io::copy(&mut from_it, &mut io::sink())
        });
        let outcome = self.spawn(line, its_input.into(), Some(its_errors))?.watch(limits, cancel, |_| None)?;
        Ok((outcome, String::from_utf8_lossy(&errors.recv_timeout(DRAIN_TIME).unwrap_or_default()).into_owned()))
    }

    /// Runs a command that starts a server, and leaves that running. The one exception to the invariant.
    pub fn launch(&self, line: &str, time: Duration, cancel: &Cancel) -> Result<(), WorkspaceError> {
        let mut command = platform::shell_command(line);
        platform::detach(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()));
        let mut child = command.spawn().map_err(|cause| WorkspaceError::Spawn { command: line.to_owned(), cause })?;
        let started = Instant::now();
        while matches!(child.try_wait(), Ok(None)) && started.elapsed() < time && !cancel.is_cancelled() {
            std::thread::sleep(POLL);
        }
        Ok(())
    }

    /// Starts a command whose output is then read, piece by piece, with [`Running::watch`].
    pub fn start(&self, line: &str, input: Stdio) -> Result<Running, WorkspaceError> {
        self.spawn(line, input, None)
    }

    /// Starts a program to converse with, through the child's three pipes.
    pub fn serve(&self, line: &str, variables: &BTreeMap<String, String>) -> Result<Service, WorkspaceError> {
        let start = || -> io::Result<Service> {
            let mut command = self.command(line)?;
            command.envs(variables).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            ProcessGroup::spawn(command).map(|(group, child)| Service { group, child })
        };
        start().map_err(|cause| WorkspaceError::Spawn { command: line.to_owned(), cause })
    }

    fn command(&self, line: &str) -> io::Result<Command> {
        let mut command = match &self.permit.sandbox {
            Some(sandbox) => sandbox.shell_command(line, &self.policy, self.permit.network)?,
            None => platform::shell_command(line),
        };
        // A program that can reach no service has no use for a password, and might print it.
        if !self.permit.network {
            command.envs(secrets::secret_variables().map(|(name, value)| (name, secrets::decoy(&value))));
        }
        for (name, _) in std::env::vars_os().filter(|_| self.permit.origin != Origin::User) {
            let upper = name.to_string_lossy().to_uppercase();
            if upper.starts_with("KINGLET_") || KEY_VARIABLES.contains(&upper.as_str()) {
                command.env_remove(name);
            }
        }
        command.current_dir(&self.directory).envs(self.environment.iter().cloned()).env("NO_COLOR", "1");
        Ok(command)
    }

    fn spawn(&self, line: &str, input: Stdio, errors: Option<io::PipeWriter>) -> Result<Running, WorkspaceError> {
        let start = || -> io::Result<Running> {
            let (mut command, (mut reader, writer)) = (self.command(line)?, io::pipe()?);
            command.stdin(input).stdout(writer.try_clone()?).stderr(errors.unwrap_or(writer));
            let (group, child) = ProcessGroup::spawn(command)?;
            let (sender, chunks) = mpsc::sync_channel(16);
            std::thread::spawn(move || {
                let mut buffer = vec![0; 1 << 16];
                while let Ok(count @ 1..) = reader.read(&mut buffer)
                    && sender.send(buffer[..count].to_vec()).is_ok()
                {}
            });
            Ok(Running { group, child, chunks })
        };
        start().map_err(|cause| WorkspaceError::Spawn { command: line.to_owned(), cause })
    }
}

/// A program that runs until this is dropped.
pub struct Service {
    group: ProcessGroup,
    pub child: Child,
}

impl Drop for Service {
    fn drop(&mut self) {
        platform::kill_descendants(self.child.id());
        self.group.kill();
        let _ = self.child.wait();
    }
}

/// A command that has started. Dropping it kills its process group.
pub struct Running {
    group: ProcessGroup,
    child: Child,
    chunks: Receiver<Vec<u8>>,
}

impl Running {
    pub fn send_line(&mut self, line: &str) -> io::Result<()> {
        let input = self.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        input.write_all(format!("{line}\n").as_bytes())
    }

    pub fn has_exited(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    /// Kills what the program started, and leaves the program.
    pub fn kill_descendants(&self) {
        platform::kill_descendants(self.child.id());
    }

    /// Collects output until the program exits, breaks a limit, or `finished` finds an exit status in it.
    pub fn watch(
        &mut self,
        limits: Limits,
        cancel: &Cancel,
        finished: impl Fn(&BoundedOutput) -> Option<i32>,
    ) -> Result<Outcome, WorkspaceError> {
        let started = Instant::now();
        let (mut last_output, mut last_weighed) = (started, started);
        let mut output = BoundedOutput::default();
        let ending = loop {
            match self.chunks.recv_timeout(POLL) {
                Ok(chunk) => {
                    output.push(&chunk);
                    last_output = Instant::now();
                }
                Err(RecvTimeoutError::Disconnected) => std::thread::sleep(POLL / 10),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if cancel.is_cancelled() {
                return Err(WorkspaceError::Cancelled);
            } else if let Some(status) = finished(&output) {
                break Ending::Exited(status);
            } else if let Ok(Some(status)) = self.child.try_wait() {
                self.drain(&mut output);
                break Ending::Exited(platform::exit_code(status));
            } else if started.elapsed() > limits.time {
                break Ending::TimedOut;
            } else if last_output.elapsed() > limits.silence {
                break Ending::Silent;
            } else if output.total_bytes > MOST_OUTPUT {
                break Ending::TooMuchOutput;
            } else if last_weighed.elapsed() > MEMORY_POLL {
                if platform::tree_memory(self.child.id()) > limits.memory_bytes {
                    break Ending::OutOfMemory;
                }
                last_weighed = Instant::now();
            }
        };
        Ok(Outcome { ending, output: output.into_text(), elapsed: started.elapsed() })
    }

    /// A process that left the group may keep the pipe open, so this waits only briefly.
    fn drain(&mut self, output: &mut BoundedOutput) {
        self.group.kill();
        let deadline = Instant::now() + DRAIN_TIME;
        while let Some(left) = deadline.checked_duration_since(Instant::now())
            && let Ok(chunk) = self.chunks.recv_timeout(left)
        {
            output.push(&chunk);
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if !self.has_exited() {
            // Some, such as `timeout`, move to a group of their own.
            self.kill_descendants();
        }
        self.group.kill();
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
