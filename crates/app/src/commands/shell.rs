//! `/run` and `!`, which run a shell command.

use std::time::Duration;

use kinglet_agent::{TurnContext, agent, attach};
use kinglet_base::wording::excerpt;
use kinglet_base::{Error, Result};
use kinglet_session::Env;
use kinglet_session::conversation::{Entry, EntryKind};
use kinglet_workspace::platform::free_memory;
use kinglet_workspace::{Authority, ExitReason, Limits};

use super::row::{Filling, SlashCommand, Takes};
use super::table::usage;

/// A label quotes at most this many bytes of a command line.
const MAX_LABEL_BYTES: usize = 200;

pub const COMMANDS: &[SlashCommand] = &[RUN];

/// The declaration of `/run`, whose permissions and hooks also apply to `!COMMAND`.
pub const RUN: SlashCommand = SlashCommand {
    name: "run",
    forms: &[("COMMAND", "Run a shell command and show the model its output. `!COMMAND` tells it only that it ran")],
    takes: Takes::Paths,
    filling: Filling::Shell,
    is_repeatable: true,
    agent_tool_rank: Some(7),
    run: |interpreter, line| run(&mut interpreter.turn, line),
    ..SlashCommand::DEFAULT
};

struct FinishedCommand {
    output: String,
    /// How it failed, if it did.
    failure: Option<String>,
}

fn run(turn: &mut TurnContext, line: &str) -> Result<String> {
    if turn.authority.is_model() {
        return agent::run_command(turn, line);
    }
    let FinishedCommand { output, failure } = execute(turn.env, turn.authority, line)?;
    let user = &turn.env.user;
    user.output(&output);
    user.set_last_output(user.hide_keys(output.trim_end()));

    let mut label = format!("Output of `{}`", excerpt(line, MAX_LABEL_BYTES));
    if let Some(failure) = &failure {
        label += &format!(", {failure}");
    }
    let entry = attach::output(turn, &label, &output, line);
    turn.add(entry);
    match failure {
        Some(failure) => Err(Error::not_achieved(format!("{failure}; the model has the output"))),
        None => Ok(String::new()),
    }
}

/// Runs `!COMMAND`. Only the user sees the output; the model is told just that the command ran.
pub fn run_unseen(turn: &mut TurnContext, line: &str) -> Result<String> {
    let FinishedCommand { output, failure } = execute(turn.env, turn.authority, line)?;
    turn.env.user.output(output);
    let label = format!("`{}`", excerpt(line, MAX_LABEL_BYTES));
    let entry = Entry::new(EntryKind::Attachment, format!("(I ran {label}.)"));
    turn.add(Entry { label, ..entry });
    match failure {
        Some(failure) => Err(Error::not_achieved(failure)),
        None => Ok(String::new()),
    }
}

fn execute(env: &Env, authority: Authority, line: &str) -> Result<FinishedCommand> {
    if line.is_empty() {
        return Err(usage("run"));
    }
    env.user.waiting(format!("Running `{}`", env.user.hide_keys(line)));
    let time = Duration::from_secs(env.settings().shell.seconds);
    let limits = Limits { time, silence: time * 2, memory_bytes: free_memory() };
    let shell = env.workspace.shell(&env.directory, env.gate().run_for_user(authority)?);
    let outcome = shell.run(line, limits, &env.user.cancel)?;
    let failure = match outcome.ending {
        ExitReason::Exited(0) => None,
        ExitReason::Exited(status) => Some(format!("exit status {status}")),
        ExitReason::TimedOut | ExitReason::Silent => {
            Some(format!("stopped after {} s (the setting shell.seconds)", time.as_secs()))
        }
        ExitReason::OutOfMemory => Some("stopped, as it used all the free memory".to_owned()),
        ExitReason::TooMuchOutput => Some("stopped, as it printed without end".to_owned()),
    };
    Ok(FinishedCommand { output: outcome.output, failure })
}
