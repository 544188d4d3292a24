//! Runs a command line under limits.
//!
//! Invariant: when a run returns, or Kinglet dies, the command's process group is gone.

mod limits;
mod output;
mod running;

pub use limits::{ExitReason, Limits};
pub use output::BoundedOutput;
pub use running::{CommandOutput, RunningCommand};

use kinglet_base::Cancel;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use crate::authority::Origin;
use crate::platform::{self, Policy, ProcessGroup};
use crate::{RunPermit, WorkspaceError, secrets};
use running::{DRAIN_TIMEOUT, POLL_INTERVAL};

/// How much of a filter's standard error is kept.
const MAX_STDERR_BYTES: u64 = 1 << 16;
/// The variables in which Kinglet may be given keys. Only the user's own commands inherit them.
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

/// Runs command lines on the terms of a permit, in its sandbox if it has one.
pub struct Shell {
    /// Where commands start. It has no bearing on what they may write.
    pub directory: PathBuf,
    /// The variables that are set for each command, over those that Kinglet inherited.
    pub environment: Vec<(&'static str, OsString)>,
    pub(crate) policy: Policy,
    /// Decides whether commands are sandboxed, and whether they may use the network.
    pub permit: RunPermit,
}

impl Shell {
    /// Runs a command line with no input, until it exits or breaks a limit.
    pub fn run(&self, line: &str, limits: Limits, cancel: &Cancel) -> Result<CommandOutput, WorkspaceError> {
        self.start(line, Stdio::null())?.watch(limits, cancel, |_| None)
    }

    /// Adds `variables` to the environment of every command, overriding any of the same name.
    pub fn with(mut self, variables: impl IntoIterator<Item = (&'static str, OsString)>) -> Self {
        self.environment.extend(variables);
        self
    }

    /// Makes the sandbox, if there is one, keep programs from reading `paths`, or what links among them lead to.
    pub fn hiding(mut self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let real_paths = paths.into_iter().flat_map(dunce::canonicalize);
        // No program could run without the devices, or without the folders that it starts in.
        let can_be_hidden = |path: &PathBuf| (path.is_file() || path.is_dir()) && !self.directory.starts_with(path);
        self.policy.hidden.extend(real_paths.filter(can_be_hidden));
        self
    }

    /// Runs a command line with `input` as its standard input.
    ///
    /// The outcome has only the standard output. The start of the standard error is returned beside it.
    pub fn filter(
        &self,
        line: &str,
        input: Vec<u8>,
        limits: Limits,
        cancel: &Cancel,
    ) -> Result<(CommandOutput, String), WorkspaceError> {
        let (stdin_reader, mut stdin_writer) = io::pipe().map_err(spawn_error(line))?;
        let (stderr_reader, stderr_writer) = io::pipe().map_err(spawn_error(line))?;
        // The write may fail, since the command need not read all of its input.
        std::thread::spawn(move || stdin_writer.write_all(&input));
        let stderr_receiver = read_start_in_background(stderr_reader);

        let mut command = self.spawn(line, stdin_reader.into(), Some(stderr_writer)).map_err(spawn_error(line))?;
        let outcome = command.watch(limits, cancel, |_| None)?;
        // This kills a command that broke a limit, which closes its standard error.
        drop(command);
        let stderr = stderr_receiver.recv_timeout(DRAIN_TIMEOUT).unwrap_or_default();
        Ok((outcome, String::from_utf8_lossy(&stderr).into_owned()))
    }

    /// Runs a command that starts a server, and waits up to `time` for the command to exit.
    ///
    /// The server is left running, which makes it the one process that may outlive Kinglet.
    pub fn launch(&self, line: &str, time: Duration, cancel: &Cancel) -> Result<(), WorkspaceError> {
        let mut command = self.command(line).map_err(spawn_error(line))?;
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        platform::detach(&mut command);
        let mut child = command.spawn().map_err(spawn_error(line))?;
        let started = Instant::now();
        while matches!(child.try_wait(), Ok(None)) && started.elapsed() < time && !cancel.is_cancelled() {
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(())
    }

    /// Starts a command whose output is then read, piece by piece, with [`RunningCommand::watch`].
    pub fn start(&self, line: &str, input: Stdio) -> Result<RunningCommand, WorkspaceError> {
        self.spawn(line, input, None).map_err(spawn_error(line))
    }

    /// Starts a program to converse with through the child's three pipes, with `variables` added to its environment.
    pub fn serve(&self, line: &str, variables: &BTreeMap<String, String>) -> Result<Service, WorkspaceError> {
        let mut command = self.command(line).map_err(spawn_error(line))?;
        command.envs(variables).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (group, child) = ProcessGroup::spawn(command).map_err(spawn_error(line))?;
        Ok(Service { group, child })
    }

    /// Starts a command. Its standard error joins its standard output, unless it is given a pipe of its own.
    fn spawn(&self, line: &str, stdin: Stdio, stderr: Option<PipeWriter>) -> io::Result<RunningCommand> {
        let mut command = self.command(line)?;
        let (reader, writer) = io::pipe()?;
        command.stdin(stdin).stdout(writer.try_clone()?).stderr(stderr.unwrap_or(writer));
        let (group, child) = ProcessGroup::spawn(command)?;
        Ok(RunningCommand::new(group, child, reader))
    }

    /// Prepares the process for a command line: its sandbox, its environment and its directory.
    fn command(&self, line: &str) -> io::Result<Command> {
        // An argument or a variable may hold a secret that nothing shows to be one, so only the program is logged.
        let program = line.split_whitespace().next().filter(|word| !word.contains('='));
        tracing::debug!(program, directory = %self.directory.display(), is_confined = self.permit.is_confined(), "running");
        let mut command = match &self.permit.sandbox {
            Some(sandbox) => sandbox.shell_command(line, &self.policy, self.permit.network)?,
            None => kinglet_base::shell_command(line),
        };
        // A program that can reach no service has no use for a password, and might print it.
        if !self.permit.network {
            command.envs(secrets::secret_variables().map(|(name, value)| (name, secrets::decoy(&value))));
        }
        if self.permit.origin != Origin::User {
            remove_kinglet_variables(&mut command);
        }
        command.current_dir(&self.directory).envs(self.environment.iter().cloned()).env("NO_COLOR", "1");
        Ok(command)
    }
}

/// Keeps `command` from inheriting Kinglet's settings and keys.
fn remove_kinglet_variables(command: &mut Command) {
    for (name, _) in std::env::vars_os() {
        let upper_case = name.to_string_lossy().to_uppercase();
        if upper_case.starts_with("KINGLET_") || KEY_VARIABLES.contains(&upper_case.as_str()) {
            command.env_remove(name);
        }
    }
}

/// Returns a function for `map_err` that reports that `line` could not be started.
fn spawn_error(line: &str) -> impl Fn(io::Error) -> WorkspaceError {
    move |cause| WorkspaceError::Spawn { command: line.to_owned(), cause }
}

/// Sends the first [`MAX_STDERR_BYTES`] of `pipe`, then discards the rest so that its writer never blocks.
fn read_start_in_background(mut pipe: PipeReader) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        let _ = pipe.by_ref().take(MAX_STDERR_BYTES).read_to_end(&mut bytes);
        let _ = sender.send(bytes);
        io::copy(&mut pipe, &mut io::sink())
    });
    receiver
}

/// A program that runs until this is dropped.
pub struct Service {
    group: ProcessGroup,
    /// The program's process, whose standard input, output and error are pipes.
    pub child: Child,
}

impl Drop for Service {
    fn drop(&mut self) {
        platform::kill_descendants(self.child.id());
        self.group.kill();
        let _ = self.child.wait();
    }
}
