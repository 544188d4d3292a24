//! Runs one of the user's programs as a filter, within limits.

use kinglet_workspace::platform::free_memory;
use kinglet_workspace::{Ending, Limits};
use std::path::Path;
use std::time::Duration;

use crate::session::Session;
use crate::stop::Stop;
use crate::wording::tail;

/// An environment has little room. The whole text is on standard input.
const LONGEST_VARIABLE: usize = 30_000;

pub struct Program<'p> {
    pub name: &'p str,
    pub line: &'p str,
    pub directory: &'p Path,
    pub variables: Vec<(&'static str, String)>,
    pub seconds: u64,
}

pub struct Ran {
    pub status: i32,
    pub output: String,
    pub errors: String,
}

impl Ran {
    /// The end of all that it printed.
    pub fn said(&self) -> String {
        tail(format!("{}\n{}", self.output.trim_end(), self.errors).trim())
    }
}

impl Program<'_> {
    /// Fails unless the program ends by itself.
    pub fn run(self, session: &Session, input: &str) -> Result<Ran, Stop> {
        let Self { name, line, directory, variables, seconds } = self;
        session.user.waiting(format!("Running {name}"));
        let variables = variables.into_iter().chain([("PYTHONIOENCODING", "utf-8".to_owned())]);
        let cut = |value: String| value[..value.floor_char_boundary(LONGEST_VARIABLE)].replace('\0', "").into();
        let shell = session.workspace.shell(directory, session.gate.run_for_user());
        let time = Duration::from_secs(seconds);
        let (outcome, errors) = shell.with(variables.map(|(name, value)| (name, cut(value)))).filter(
            line,
            input.into(),
            Limits { time, silence: time * 2, memory_bytes: free_memory() },
            &session.user.cancel,
        )?;
        let fault = match outcome.ending {
            Ending::Exited(status) => return Ok(Ran { status, output: outcome.output.replace("\r\n", "\n"), errors }),
            Ending::TimedOut | Ending::Silent => format!("did not end in {seconds} s"),
            Ending::OutOfMemory => "used all the free memory".to_owned(),
            Ending::TooMuchOutput => "printed without end".to_owned(),
        };
        Err(Stop::not_achieved(format!("{name} {fault} and was stopped; correct it, or turn it off")))
    }
}
