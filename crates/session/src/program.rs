//! Runs one of the user's programs as a filter, within limits.

use kinglet_base::wording::tail;
use kinglet_base::{Error, Result};
use kinglet_workspace::platform::free_memory;
use kinglet_workspace::{Authority, ExitReason, Limits};
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use crate::env::Env;

/// Environment variables are cut to this length, since the system limits their size. Standard input gets the whole
/// text.
const MAX_VARIABLE_BYTES: usize = 30_000;

/// A hook or a processor (a program that reads a reply) that the user has set up, ready to run.
pub struct Program<'p> {
    /// What messages call it.
    pub name: &'p str,
    /// The shell's command line.
    pub line: &'p str,
    /// The folder that it starts in.
    pub directory: &'p Path,
    /// The variables that are added to its environment.
    pub variables: Vec<(&'static str, String)>,
    /// How long it may take.
    pub seconds: u64,
}

/// The result of a program that exited without being killed.
pub struct ProgramOutput {
    /// Its exit status.
    pub status: i32,
    /// Its standard output, with Unix line endings.
    pub output: String,
    /// Its standard error.
    pub errors: String,
}

impl ProgramOutput {
    /// Returns the end of all that it printed.
    pub fn tail(&self) -> String {
        tail(format!("{}\n{}", self.output.trim_end(), self.errors).trim())
    }
}

impl Program<'_> {
    /// Runs the program on `input` with the user's rights, even if a model triggered it. Fails if it has to be killed.
    pub fn run(self, env: &Env, authority: Authority, input: &str) -> Result<ProgramOutput> {
        let Self { name, line, directory, mut variables, seconds } = self;
        env.user.waiting(format!("Running {name}"));
        variables.push(("PYTHONIOENCODING", "utf-8".to_owned()));
        let variables = variables.into_iter().map(|(name, value)| (name, variable_value(&value)));
        let permit = env.gate().run_for_user(authority.for_trusted_setup())?;
        let shell = env.workspace.shell(directory, permit).with(variables);
        let time = Duration::from_secs(seconds);
        let limits = Limits { time, silence: time * 2, memory_bytes: free_memory() };
        let (outcome, errors) = shell.filter(line, input.into(), limits, &env.user.cancel)?;
        let fault = match outcome.ending {
            ExitReason::Exited(status) => {
                return Ok(ProgramOutput { status, output: outcome.output.replace("\r\n", "\n"), errors });
            }
            ExitReason::TimedOut | ExitReason::Silent => format!("did not end in {seconds} s"),
            ExitReason::OutOfMemory => "used all the free memory".to_owned(),
            ExitReason::TooMuchOutput => "printed without end".to_owned(),
        };
        Err(Error::not_achieved(format!("{name} {fault} and was stopped; correct it, or turn it off")))
    }
}

fn variable_value(text: &str) -> OsString {
    text[..text.floor_char_boundary(MAX_VARIABLE_BYTES)].replace('\0', "").into()
}
