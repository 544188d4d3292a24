//! One worker of a running team: a `kinglet run` in a process of its own, whose output goes to a log in the project.

use std::ffi::OsString;
use std::time::Instant;

use kinglet_base::{Error, ProjectPath, Result, quote};
use kinglet_session::Env;
use kinglet_session::library::{self, LibraryFile};
use kinglet_workspace::{Authority, Shell, StatePath};

use super::Member;
use crate::expand::Named;

/// This environment variable is set for every worker, so that none starts a team of its own.
pub const IN_TEAM_VARIABLE: &str = "KINGLET_IN_TEAM";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WorkerState {
    Waiting,
    Running {
        since: Instant,
    },
    Done,
    Failed,
    /// It never started, since a worker that it depends on did not finish.
    Skipped,
}

pub struct TeamWorker {
    pub member: Member,
    pub command_line: String,
    pub log: ProjectPath,
    pub state: WorkerState,
    full_log_path: StatePath,
}

impl TeamWorker {
    /// Prepares the command line of `member`, and finds the place for its log.
    pub fn new(env: &Env, team: &str, member: Member, parameters: &Named) -> Result<Self> {
        let file = library::in_project(env, &format!("team-logs/{team}-{}.log", member.name))?;
        let is_linked = || Error::bad_usage(format!("{file} is behind a link; remove the link"));
        let LibraryFile::Project(log) = file.clone() else { return Err(is_linked()) };
        let full_log_path = env.workspace.output_path(&log).ok_or_else(is_linked)?;
        let command = run_command(env, &member, parameters)?;
        let command_line = format!("{command} > {} 2>&1", quote(&full_log_path.to_string_lossy()));
        Ok(Self { member, command_line, log, state: WorkerState::Waiting, full_log_path })
    }

    /// Starts an empty log, and makes the shell that runs the command line.
    pub fn prepare(&self, env: &Env, authority: Authority) -> Result<Shell> {
        self.full_log_path.write(b"")?;
        let mut variables: Vec<(&str, OsString)> = Vec::new();
        // The API key is meant for the host that Kinglet was started with, so it must not be sent to another host.
        if !env.is_own_host(&self.member.host) {
            variables.push(("KINGLET_API_KEY", "".into()));
        }
        variables.push((IN_TEAM_VARIABLE, "1".into()));
        let permit = env.gate().run_for_user(authority.for_trusted_setup())?;
        Ok(env.workspace.shell(&env.directory, permit).with(variables))
    }

    pub fn is_unfinished(&self) -> bool {
        matches!(self.state, WorkerState::Waiting | WorkerState::Running { .. })
    }

    /// Gives the name of a running worker, with the label of its latest step, such as `[2/5]`.
    pub fn progress(&self) -> Option<String> {
        let WorkerState::Running { .. } = self.state else { return None };
        let is_step = |line: &str| line.starts_with('[') && line[1..].starts_with(|first: char| first.is_ascii_digit());
        let step = self.last_log_line(is_step);
        let label = step.split(' ').next().unwrap_or_default();
        Some(format!("{} {label}", self.member.name).trim().to_owned())
    }

    /// Returns the last line of the log that `is_wanted`, or an empty text.
    pub fn last_log_line(&self, is_wanted: fn(&str) -> bool) -> String {
        let log = std::fs::read(&self.full_log_path).unwrap_or_default();
        String::from_utf8_lossy(&log).lines().rfind(|line| is_wanted(line)).unwrap_or_default().to_owned()
    }
}

/// Makes the shell command with which this binary runs the script of `member`.
fn run_command(env: &Env, member: &Member, parameters: &Named) -> Result<String> {
    let kinglet = std::env::current_exe().map_err(Error::not_achieved)?;
    let mut words = vec![
        kinglet.display().to_string(),
        "run".to_owned(),
        format!("--host={}", member.host),
        format!("--model={}", member.model),
        format!("--workspace={}", env.workspace.root().display()),
        "--".to_owned(),
        member.script.clone(),
    ];
    words.extend(parameters.iter().map(|(name, value)| format!("{name}={value}")));
    let quoted: Vec<String> = words.iter().map(|word| quote(word)).collect();
    Ok(quoted.join(" "))
}
