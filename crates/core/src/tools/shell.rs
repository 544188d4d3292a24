//! The `bash` tool.
//!
//! Invariant: a command that runs unasked because it is on the list cannot change the project. It gets the
//! project read-only, or a copy. What any other command does is recorded for undo.

use kinglet_runner::{Suite, Tester};
use kinglet_workspace::platform::{free_memory, quote};
use kinglet_workspace::{Ending, Limits, ProjectPath, RunPermit, SNAPSHOT_LIMITS, Snapshot, TrialTree, WorkspaceError};
use lazy_regex::regex;
use std::time::Duration;

use super::allowed::{Listed, listed};
use super::{Arguments, Failure, Outcome, advice, git, signatures};
use crate::agent::Agent;
use crate::chat::attach::may_print_secrets;
use crate::session::Session;
use crate::settings::Permission;
use crate::stop::Stop;
use crate::wording::{list, opening};
use crate::{Answer, Event};

const LONGEST_TIMEOUT: usize = 600;
const NETWORK_FAULTS: [&str; 5] =
    ["Network is unreachable", "name resolution", "not resolve host", "EAI_AGAIN", "ENOTFOUND"];

/// A command that may run.
struct Command<'c, 'a> {
    session: &'c Session<'a>,
    line: &'c str,
    /// What the user keeps from models.
    private: Vec<ProjectPath>,
    permit: RunPermit,
    limits: Limits,
    /// What the model is told after the output.
    notes: Vec<String>,
}

/// `warning` follows the question.
pub fn approve(agent: &mut Agent, line: &str, warning: &str) -> Result<(), Failure> {
    let user = &agent.chat.session.user;
    user.show(Event::Excerpt(line.to_owned()));
    match user.confirm(format!("Run this{warning}?"), false) {
        Answer::Yes => Ok(()),
        Answer::Nobody => {
            agent.unapproved.push(format!("`{}`", opening(line, 80)));
            advice("that needs the user's approval, and nobody is there; go on without it")
        }
        _ => Err(Failure::EndsTurn(Stop::not_achieved("not run; say what you want instead"))),
    }
}

pub fn bash(agent: &mut Agent, arguments: &Arguments) -> Outcome {
    let line = command_line(arguments)?;
    let workspace = agent.chat.session.workspace;
    let private = workspace.private_paths()?;
    let kind = listed(workspace, &line).filter(|kind| !could_show(&private, &line, *kind));
    let permit = permit(agent, &line, kind)?;
    agent.has_run_unlisted |= kind.is_none();
    agent.is_secret |= may_print_secrets(&agent.chat.session, &line);

    let session = &agent.chat.session;
    let asked = arguments.number("timeout").map(|seconds| seconds.clamp(5, LONGEST_TIMEOUT) as u64);
    let time = Duration::from_secs(asked.unwrap_or(session.settings.shell.seconds));
    let limits = Limits { time, silence: time * 2, memory_bytes: free_memory() / 5 * 4 };
    session.user.waiting(format!("Running `{}`", session.user.keys.hide(opening(&line, 80))));
    let mut command = Command { session, line: &line, private, permit, limits, notes: Vec::new() };
    let outcome = match kind {
        Some(Listed::Reads) => command.run_read_only(),
        Some(Listed::Builds) if !is_seen_by_user(session) => command.run_in_copy(),
        _ => command.run_in_project(),
    }?;
    let text = command.report(&outcome);
    if outcome.ending == Ending::Exited(0) { Ok(text) } else { advice(text) }
}

fn command_line(arguments: &Arguments) -> Result<String, Failure> {
    if arguments.0.get("command").is_some_and(|command| command.is_array()) {
        Ok(arguments.words("command").iter().map(|word| quote(word)).collect::<Vec<_>>().join(" "))
    } else {
        arguments.required("command")
    }
}

/// The sandbox cannot hide a private file from git's history, or from a command that runs beside the tests.
fn could_show(private: &[ProjectPath], line: &str, kind: Listed) -> bool {
    let reads_history = regex!(r"\bgit +(?:show|log|diff|blame|grep)\b").is_match(line);
    let reads_files = regex!(r"\b(?:cat|cut|diff|grep|nl|rg|sort)\b").is_match(line)
        || private.iter().any(|path| line.contains(path.file_name()));
    !private.is_empty() && (reads_history || (kind == Listed::Builds && reads_files))
}

/// Whether the user agrees to each command, listed or not.
fn is_seen_by_user(session: &Session) -> bool {
    !session.gate.read_only && (session.manner.is_approved || session.settings.shell.confirmation == Permission::Ask)
}

/// Asks the user if the settings or the lack of a sandbox call for that.
fn permit(agent: &mut Agent, line: &str, kind: Option<Listed>) -> Result<RunPermit, Failure> {
    let session = &agent.chat.session;
    let Some(permit) = session.confined(|| true) else { return advice("that may not run") };
    let needs_approval = match session.settings.shell.confirmation {
        Permission::Ask => true,
        Permission::Usual => kind.is_none(),
        Permission::Allow => false,
    };
    if session.gate.read_only && !(kind.is_some() && permit.is_confined()) {
        return advice("you may only read now; use read, grep and find");
    } else if !permit.is_confined() && !session.gate.unconfined {
        approve(agent, line, ", with all your rights, as no sandbox works here")?;
    } else if needs_approval && !session.manner.is_approved {
        approve(agent, line, "")?;
    }
    Ok(permit)
}

type Ran = Result<kinglet_workspace::Outcome, WorkspaceError>;

impl Command<'_, '_> {
    fn run_read_only(&self) -> Ran {
        let workspace = self.session.workspace;
        let shell = workspace.shell(workspace.root(), self.permit.clone().without_writing());
        let shell = shell.hiding(self.private.iter().map(|path| path.under(workspace.root())));
        shell.run(self.line, self.limits, &self.session.user.cancel)
    }

    fn run_in_copy(&mut self) -> Ran {
        let Session { workspace, settings, user, .. } = self.session;
        let tree = match TrialTree::copy(workspace, &user.cancel) {
            Err(WorkspaceError::Cancelled) => return Err(WorkspaceError::Cancelled),
            Err(_) => {
                self.notes.push("It could not write to the project.".to_owned());
                return self.run_read_only();
            }
            Ok(tree) => tree,
        };
        if self.line.contains(" build") {
            self.notes.push("It ran in a copy of the project, so what it built is not kept.".to_owned());
        }
        let suite = Suite::with_command(workspace, ProjectPath::default(), self.line.to_owned(), Some(Vec::new()));
        let limits = settings.test_limits(self.limits.time);
        Tester::new(tree, suite, self.permit.clone(), limits, &user.cancel)?.run_line(
            self.line,
            self.limits,
            &user.cancel,
        )
    }

    fn run_in_project(&mut self) -> Ran {
        let Session { workspace, user, .. } = self.session;
        let snapshot = Snapshot::take(workspace);
        let outcome = workspace.shell(workspace.root(), self.permit.clone()).run(self.line, self.limits, &user.cancel);
        // Also after an interruption, which may have left the command half done.
        match snapshot.and_then(|snapshot| snapshot.record(self.line)) {
            Ok(aftermath) => {
                if !aftermath.uncovered.is_empty() {
                    user.warn(format!(
                        "/undo cannot restore {}; it covers {SNAPSHOT_LIMITS}",
                        list(&aftermath.uncovered)
                    ));
                }
                if !aftermath.changed.is_empty() {
                    self.notes.push(format!("It changed {}.", list(&aftermath.changed)));
                }
            }
            Err(error) => user.warn(format!("/undo cannot take that command back: {error}")),
        }
        if self.line.replace("&&", "").replace(">&", "").replace("&>", "").contains('&') {
            self.notes.push("Whatever it left in the background was stopped.".to_owned());
        }
        outcome
    }

    fn report(mut self, outcome: &kinglet_workspace::Outcome) -> String {
        self.notes.extend(self.why_it_ended(outcome.ending));
        self.notes.extend(self.way_round(&outcome.output));
        let mut parts = [vec![outcome.output.trim_end().to_owned()], self.notes].concat();
        parts.retain(|part| !part.is_empty());
        if parts.is_empty() { "Done, with no output.".to_owned() } else { parts.join("\n") }
    }

    fn why_it_ended(&self, ending: Ending) -> Option<String> {
        let seconds = self.limits.time.as_secs();
        match ending {
            Ending::Exited(0) => None,
            Ending::Exited(status) => Some(format!("Exit status {status}.")),
            Ending::TimedOut | Ending::Silent => {
                Some(format!("Stopped after {seconds} s. A command must end by itself, and gets no input."))
            }
            Ending::OutOfMemory => Some("Stopped, as it used all the free memory.".to_owned()),
            Ending::TooMuchOutput => Some("Stopped, as it printed without end.".to_owned()),
        }
    }

    /// What to do instead, if the sandbox stood in the command's way.
    fn way_round(&self, output: &str) -> Option<String> {
        if !self.permit.has_network() && NETWORK_FAULTS.iter().any(|fault| output.contains(fault)) {
            Some("Commands have no network; ask the user to run this one.".to_owned())
        } else if self.permit.is_confined() && self.line.contains("git ") && output.contains("Read-only file system") {
            Some(format!("Commands cannot write to .git; call one of these:\n{}", signatures(git::TOOLS.iter())))
        } else {
            None
        }
    }
}
