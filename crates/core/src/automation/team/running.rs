//! Starts a team's workers as their turns come, and reports on them.
//!
//! Invariant: a worker that fails stops only those that depend on it.

use kinglet_workspace::platform::quote;
use kinglet_workspace::{Ending, Limits, ProjectPath, Shell, WorkspaceError};
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::{Member, parse};
use crate::automation::expand::Values;
use crate::automation::library::{self, File, SCRIPTS};
use crate::automation::script::Script;
use crate::automation::{Named, Outcome, variables};
use crate::chat::Chat;
use crate::session::Session;
use crate::stop::Stop;
use crate::wording::{count, list, opening};

const STATUS_TIME: Duration = Duration::from_millis(500);
const NO_LIMITS: Limits = Limits { time: Duration::MAX, silence: Duration::MAX, memory_bytes: u64::MAX };

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Waiting,
    Running(Instant),
    Done,
    Failed,
    Skipped,
}

struct Worker {
    member: Member,
    line: String,
    log: (ProjectPath, PathBuf),
    state: State,
}

pub fn run(chat: &mut Chat, file: &File, mut parameters: Named) -> Outcome {
    let members = parse(file, &file.trusted_text(&chat.session)?)?;
    if std::env::var_os("KINGLET_IN_TEAM").is_some() {
        return Err(Stop::bad_usage("a team's worker cannot start a team; put the workers into one"));
    }
    for member in &members {
        let script =
            SCRIPTS.find(&chat.session, &member.script).map_err(|stop| file.fault(member.line, stop.message))?;
        let script = Script::parse(&script, &script.trusted_text(&chat.session)?)?.afresh();
        script.check(chat)?;
        for (name, line) in script.needs() {
            let known = parameters.get(name).map(String::as_str).or(Values::of(chat).variable(name));
            let missing = || script.file.fault(line, format!("{{{{{name}}}}} has no value; give --param {name}=VALUE"));
            let value = known.map_or_else(|| variables::ask(&chat.session, name, missing), |it| Ok(it.to_owned()))?;
            parameters.insert(name.to_owned(), value);
        }
    }
    let (session, name) = (&chat.session, file.to_string());
    let team = name.rsplit(['/', '\\']).next().and_then(|name| name.split('.').next()).unwrap_or("team");
    let workers = members.into_iter().map(|member| Worker::new(session, team, member, &parameters));
    let mut workers = workers.collect::<Result<Vec<_>, _>>()?;
    supervise(session, &mut workers)?;
    let named = |state| list(workers.iter().filter(|it| it.state == state).map(|it| &it.member.name));
    match (named(State::Failed), named(State::Skipped)) {
        (failed, _) if failed.is_empty() => Ok(format!("{} finished.", count(workers.len(), "worker"))),
        (failed, skipped) if skipped.is_empty() => Err(Stop::not_achieved(format!("{failed} failed; see the logs"))),
        (failed, skipped) => {
            Err(Stop::not_achieved(format!("{failed} failed, so {skipped} did not start; see the logs")))
        }
    }
}

impl Worker {
    fn new(session: &Session, team: &str, member: Member, parameters: &Named) -> Result<Self, Stop> {
        let workspace = session.workspace;
        let log = match library::in_project(session, &format!("team-logs/{team}-{}.log", member.name))? {
            File::Project(path) if workspace.confine(path.as_str()).as_ref() == Some(&path) => path,
            other => return Err(Stop::bad_usage(format!("{other} is behind a link; remove the link"))),
        };
        let full = log.under(workspace.root());
        full.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(WorkspaceError::io(&full))?;
        let kinglet = std::env::current_exe().map_err(Stop::not_achieved)?;
        let words = [
            kinglet.display().to_string(),
            "run".to_owned(),
            format!("--host={}", member.host),
            format!("--model={}", member.model),
            format!("--workspace={}", workspace.root().display()),
            "--".to_owned(),
            member.script.clone(),
        ];
        let words = words.into_iter().chain(parameters.iter().map(|(name, value)| format!("{name}={value}")));
        let line = format!(
            "{} > {} 2>&1",
            Vec::from_iter(words.map(|it| quote(&it))).join(" "),
            quote(&full.to_string_lossy())
        );
        Ok(Self { member, line, log: (log, full), state: State::Waiting })
    }

    fn shell(&self, session: &Session) -> Shell {
        // That key belongs to the host that Kinglet was started with.
        let key = (!session.is_own_host(&self.member.host)).then(|| ("KINGLET_API_KEY", "".into()));
        let shell = session.workspace.shell(&session.directory, session.gate.run_for_user());
        shell.with(key.into_iter().chain([("KINGLET_IN_TEAM", "1".into())]))
    }

    /// The last line of its log that `is_wanted`.
    fn said(&self, is_wanted: fn(&str) -> bool) -> String {
        let log = std::fs::read(&self.log.1).unwrap_or_default();
        String::from_utf8_lossy(&log).lines().rfind(|line| is_wanted(line)).unwrap_or_default().to_owned()
    }

    fn status(&self) -> Option<String> {
        let State::Running(_) = self.state else { return None };
        let step = self.said(|line| line.starts_with('[') && line[1..].starts_with(|c: char| c.is_ascii_digit()));
        Some(format!("{} {}", self.member.name, step.split(' ').next().unwrap_or_default()).trim().to_owned())
    }
}

fn supervise(session: &Session, workers: &mut [Worker]) -> Result<(), Stop> {
    let (user, cancel, (sender, endings)) = (&session.user, &session.user.cancel, mpsc::channel());
    std::thread::scope(|scope| {
        while workers.iter().any(|it| matches!(it.state, State::Waiting | State::Running(_))) {
            for index in 0..workers.len() {
                let Worker { member, line, log, state: State::Waiting } = &workers[index] else { continue };
                let mut awaited =
                    workers.iter().filter(|it| member.depends_on.contains(&it.member.name)).map(|it| it.state);
                if awaited.clone().any(|state| matches!(state, State::Failed | State::Skipped)) {
                    workers[index].state = State::Skipped;
                } else if awaited.all(|state| state == State::Done) {
                    user.note(format!("{} starts on {}; its log is {}.", member.name, member.model, log.0));
                    let (shell, line, sender) = (workers[index].shell(session), line.clone(), sender.clone());
                    scope.spawn(move || sender.send((index, shell.run(&line, NO_LIMITS, cancel))).is_ok());
                    workers[index].state = State::Running(Instant::now());
                }
            }
            let running = Vec::from_iter(workers.iter().filter_map(Worker::status));
            if running.is_empty() {
                continue;
            }
            user.waiting(format!("Working: {}", running.join(", ")));
            let Ok((index, outcome)) = endings.recv_timeout(STATUS_TIME) else { continue };
            let worker = &mut workers[index];
            let (name, is_done) =
                (&worker.member.name, outcome.as_ref().is_ok_and(|it| it.ending == Ending::Exited(0)));
            match (outcome, worker.state) {
                _ if cancel.is_cancelled() => return Err(Stop::interrupted()),
                (_, State::Running(since)) if is_done => {
                    user.note(format!("{name} finished in {:.1} s.", since.elapsed().as_secs_f32()))
                }
                (Err(error), _) => user.warn(format!("{name} failed: {error}")),
                _ => {
                    user.warn(format!("{name} failed: {}", opening(&worker.said(|line| !line.trim().is_empty()), 300)))
                }
            }
            worker.state = if is_done { State::Done } else { State::Failed };
        }
        Ok(())
    })
}
