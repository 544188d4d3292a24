//! Starts each of a team's workers once its dependencies have finished, and reports on their progress.
//!
//! Invariant: a worker that fails stops only those that depend on it.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use kinglet_base::wording::{count, excerpt, list};
use kinglet_base::{Error, Result};
use kinglet_session::library::{LibraryFile, SCRIPTS};
use kinglet_session::{Env, User};
use kinglet_workspace::{Authority, ExitReason, Limits, WorkspaceError};

use super::worker::{IN_TEAM_VARIABLE, TeamWorker, WorkerState};
use super::{Member, parse};
use crate::expand::Named;
use crate::interpreter::Interpreter;
use crate::script::Script;
use crate::{steps, variables};

/// How often the progress of the workers is shown anew.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);
const NO_LIMITS: Limits = Limits { time: Duration::MAX, silence: Duration::MAX, memory_bytes: u64::MAX };

/// Runs the team in `file` to its end, after checking each script and asking for the placeholders that have no value.
pub fn run(interpreter: &Interpreter, file: &LibraryFile, mut parameters: Named) -> Result<String> {
    let env = &*interpreter.turn.env;
    let members = parse(file, &file.trusted_text(env)?)?;
    if std::env::var_os(IN_TEAM_VARIABLE).is_some() {
        return Err(Error::bad_usage("a team's worker cannot start a team; put the workers into one"));
    }
    for member in &members {
        let script = read_script(env, file, member)?;
        script.check(interpreter)?;
        add_needed_values(interpreter, &script, &mut parameters)?;
    }
    let team = team_name(file);
    let mut workers = Vec::new();
    for member in members {
        workers.push(TeamWorker::new(env, &team, member, &parameters)?);
    }
    supervise(env, interpreter.turn.authority, &mut workers)?;
    summary(&workers)
}

fn read_script(env: &Env, team: &LibraryFile, member: &Member) -> Result<Script> {
    let file = SCRIPTS.find(env, &member.script).map_err(|error| team.fault(member.line, error.message))?;
    Ok(Script::parse(&file, &file.trusted_text(env)?)?.afresh())
}

/// Adds every value that `script` needs to `parameters`. A worker is a separate process, so it can neither see this
/// process's variables nor ask the user.
fn add_needed_values(interpreter: &Interpreter, script: &Script, parameters: &mut Named) -> Result<()> {
    let values = interpreter.values();
    for (name, line) in script.needs() {
        if parameters.contains_key(name) {
            continue;
        }
        let missing = || script.file.fault(line, format!("{{{{{name}}}}} has no value; give --param {name}=VALUE"));
        let value = match values.variable(name) {
            Some(value) => value.to_owned(),
            None => variables::ask(interpreter.user(), name, missing)?,
        };
        parameters.insert(name.to_owned(), value);
    }
    Ok(())
}

/// Returns the name of the team's file, without its folder and extension.
fn team_name(file: &LibraryFile) -> String {
    let path = file.to_string();
    path.rsplit(['/', '\\']).next().and_then(|name| name.split('.').next()).unwrap_or("team").to_owned()
}

/// Runs each worker on a thread of its own, until all have ended or been skipped.
fn supervise(env: &Env, authority: Authority, workers: &mut [TeamWorker]) -> Result<()> {
    let user = &env.user;
    let cancel = &user.cancel;
    let (sender, endings) = mpsc::channel();
    std::thread::scope(|scope| {
        while workers.iter().any(TeamWorker::is_unfinished) {
            for index in skip_or_find_ready(workers) {
                let worker = &mut workers[index];
                let Member { name, model, .. } = &worker.member;
                user.note(format!("{name} starts on {model}; its log is {}.", worker.log));
                let shell = worker.prepare(env, authority)?;
                let line = worker.command_line.clone();
                let sender = sender.clone();
                scope.spawn(move || {
                    let ending = shell.run(&line, NO_LIMITS, cancel).map(|outcome| outcome.ending);
                    // Sending fails only if the receiver is gone, and then the result is no longer needed.
                    let _ = sender.send((index, ending));
                });
                worker.state = WorkerState::Running { since: Instant::now() };
            }
            let running: Vec<String> = workers.iter().filter_map(TeamWorker::progress).collect();
            if running.is_empty() {
                continue;
            }
            user.waiting(format!("Working: {}", running.join(", ")));
            if let Ok((index, ending)) = endings.recv_timeout(PROGRESS_INTERVAL) {
                steps::require_not_cancelled(user)?;
                record_ending(user, &mut workers[index], ending);
            }
        }
        Ok(())
    })
}

/// Skips the waiting workers that depend on one which did not finish, and returns the indices of those that can start.
fn skip_or_find_ready(workers: &mut [TeamWorker]) -> Vec<usize> {
    let mut ready = Vec::new();
    for index in 0..workers.len() {
        if workers[index].state != WorkerState::Waiting {
            continue;
        }
        let depends_on = &workers[index].member.depends_on;
        let awaited: Vec<WorkerState> =
            workers.iter().filter(|other| depends_on.contains(&other.member.name)).map(|other| other.state).collect();
        if awaited.iter().any(|state| matches!(state, WorkerState::Failed | WorkerState::Skipped)) {
            workers[index].state = WorkerState::Skipped;
        } else if awaited.iter().all(|state| *state == WorkerState::Done) {
            ready.push(index);
        }
    }
    ready
}

/// Tells the user how the process of `worker` has ended, and sets its state.
fn record_ending(user: &User, worker: &mut TeamWorker, ending: Result<ExitReason, WorkspaceError>) {
    let name = &worker.member.name;
    worker.state = match (ending, worker.state) {
        (Ok(ExitReason::Exited(0)), WorkerState::Running { since }) => {
            user.note(format!("{name} finished in {:.1} s.", since.elapsed().as_secs_f32()));
            WorkerState::Done
        }
        (Ok(_), _) => {
            let last_line = worker.last_log_line(|line| !line.trim().is_empty());
            user.warn(format!("{name} failed: {}", excerpt(&last_line, 300)));
            WorkerState::Failed
        }
        (Err(error), _) => {
            user.warn(format!("{name} failed: {error}"));
            WorkerState::Failed
        }
    };
}

fn summary(workers: &[TeamWorker]) -> Result<String> {
    let names_in =
        |state| list(workers.iter().filter(|worker| worker.state == state).map(|worker| &worker.member.name));
    let failed = names_in(WorkerState::Failed);
    let skipped = names_in(WorkerState::Skipped);
    if failed.is_empty() {
        Ok(format!("{} finished.", count(workers.len(), "worker")))
    } else if skipped.is_empty() {
        Err(Error::not_achieved(format!("{failed} failed; see the logs")))
    } else {
        Err(Error::not_achieved(format!("{failed} failed, so {skipped} did not start; see the logs")))
    }
}
