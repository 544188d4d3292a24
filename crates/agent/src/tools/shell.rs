//! The `bash` tool.
//!
//! Invariant: a command that runs without approval because it is on the allow list cannot change the project. It gets
//! the project read-only, or a copy of it. The changes made by any other command are recorded for undo.

use kinglet_base::wording::{excerpt, list};
use kinglet_base::{ProjectPath, quote};
use kinglet_protocol::ToolKind;
use kinglet_runner::{Suite, Tester};
use kinglet_session::Env;
use kinglet_session::settings::Permission;
use kinglet_workspace::platform::free_memory;
use kinglet_workspace::{
    Authority, CommandOutput, ExitReason, FileSnapshot, Limits, RunPermit, SNAPSHOT_LIMITS, TrialTree, WorkspaceError,
};
use lazy_regex::regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use std::time::Duration;

use super::allowed::{CommandEffect, effect_of};
use super::{Arguments, BuiltInTool, ToolContext, ToolError, ToolOutput, advice, git};
use crate::attach::may_print_secrets;
use crate::declarations::{ToolSpec, parameters_of, summaries};

const MIN_TIMEOUT_SECONDS: usize = 5;
const MAX_TIMEOUT_SECONDS: usize = 600;
const MAX_SHOWN_LINE_BYTES: usize = 80;
/// Output with one of these in it shows that a command wanted the network.
const NETWORK_FAULTS: [&str; 5] =
    ["Network is unreachable", "name resolution", "not resolve host", "EAI_AGAIN", "ENOTFOUND"];

pub const TOOLS: &[BuiltInTool] = &[BASH];

pub const BASH: BuiltInTool = BuiltInTool {
    spec: ToolSpec {
        name: "bash",
        aliases: &["run_shell", "run_command", "shell", "execute_command", "run_shell_command"],
        hook_name: Some("run_shell"),
        description: "Run a command",
        parameters: parameters_of::<BashParameters>,
        kind: ToolKind::Execute,
        ..ToolSpec::BASIC
    },
    run: bash,
};

#[derive(Deserialize, JsonSchema)]
struct BashParameters {
    command: String,
    /// The seconds after which the command is stopped.
    #[schemars(extend("advertised" = false))]
    timeout: Option<usize>,
}

/// A command that may run.
struct PermittedCommand<'c, 'a> {
    env: &'c Env<'a>,
    line: &'c str,
    /// The files that the user keeps from models.
    private: Vec<ProjectPath>,
    permit: RunPermit,
    limits: Limits,
    /// The sentences that the model is told after the output.
    notes: Vec<String>,
}

fn bash(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let BashParameters { command, timeout } = arguments.read()?;
    let line = line_from_list(arguments).unwrap_or(command);
    let workspace = context.turn.env.workspace;
    let private = workspace.private_paths()?;
    let effect = effect_of(workspace, &line).filter(|effect| !could_show_private(&private, &line, *effect));
    let permit = permit(context, &line, effect.is_some())?;
    context.activity.has_run_unlisted |= effect.is_none();
    context.is_secret |= may_print_secrets(context.turn.env, &line);

    let env = &*context.turn.env;
    let limits = limits(env, timeout);
    env.user.waiting(format!("Running `{}`", env.user.hide_keys(excerpt(&line, MAX_SHOWN_LINE_BYTES))));
    let mut command = PermittedCommand { env, line: &line, private, permit, limits, notes: Vec::new() };
    let outcome = match effect {
        Some(CommandEffect::Reads) => command.run_read_only(),
        Some(CommandEffect::Builds) if !is_seen_by_user(env, context.turn.authority) => command.run_in_copy(),
        _ => command.run_in_project(),
    }?;
    let text = command.report(&outcome);
    if outcome.ending == ExitReason::Exited(0) { Ok(text) } else { advice(text) }
}

/// Joins a command that the model gave as a list. The items are words to be quoted, not lines as in other arguments.
fn line_from_list(arguments: &Arguments) -> Option<String> {
    if !arguments.0.get("command").is_some_and(Value::is_array) {
        return None;
    }
    let words: Vec<_> = arguments.words("command").iter().map(|word| quote(word)).collect();
    Some(words.join(" "))
}

fn limits(env: &Env, timeout: Option<usize>) -> Limits {
    let asked = timeout.map(|seconds| seconds.clamp(MIN_TIMEOUT_SECONDS, MAX_TIMEOUT_SECONDS) as u64);
    let time = Duration::from_secs(asked.unwrap_or(env.settings().shell.seconds));
    Limits { time, silence: time * 2, memory_bytes: free_memory() / 5 * 4 }
}

/// Whether an allowed command could reveal a private file, and so must not count as allowed. The sandbox cannot hide
/// such files in git's history, or in the copy of the project where builds and tests run.
fn could_show_private(private: &[ProjectPath], line: &str, effect: CommandEffect) -> bool {
    let reads_history = regex!(r"\bgit +(?:show|log|diff|blame|grep)\b").is_match(line);
    let reads_files = regex!(r"\b(?:cat|cut|diff|grep|nl|rg|sort)\b").is_match(line)
        || private.iter().any(|path| line.contains(path.file_name()));
    !private.is_empty() && (reads_history || (effect == CommandEffect::Builds && reads_files))
}

/// Whether the user approves every command, including those on the allow list.
fn is_seen_by_user(env: &Env, authority: Authority) -> bool {
    let is_approved = authority.is_step_approved() || env.settings().shell.confirmation == Permission::Ask;
    is_approved && !env.is_read_only(authority)
}

/// Gets a permit for `line`, and asks the user if the settings or the lack of a sandbox call for that.
fn permit(context: &mut ToolContext, line: &str, is_listed: bool) -> Result<RunPermit, ToolError> {
    let env = &*context.turn.env;
    let authority = context.turn.authority;
    let Some(permit) = env.confined(authority, || true) else { return advice("that may not run") };
    if env.is_read_only(authority) && !(is_listed && permit.is_confined()) {
        return advice("you may only read now; use read, grep and find");
    }
    let needs_approval = match env.settings().shell.confirmation {
        Permission::Ask => true,
        Permission::Usual => !is_listed,
        Permission::Allow => false,
    };
    if !permit.is_confined() && !env.gate().unconfined {
        context.approve_command(line, ", with all your rights, as no sandbox works here")?;
    } else if needs_approval && !authority.is_step_approved() {
        context.approve_command(line, "")?;
    }
    Ok(permit)
}

fn starts_background_job(line: &str) -> bool {
    line.replace("&&", "").replace(">&", "").replace("&>", "").contains('&')
}

impl PermittedCommand<'_, '_> {
    fn run_read_only(&self) -> Result<CommandOutput, WorkspaceError> {
        let workspace = self.env.workspace;
        let shell = workspace.shell(workspace.root(), self.permit.clone().without_writing());
        let shell = shell.hiding(self.private.iter().map(|path| path.under(workspace.root())));
        shell.run(self.line, self.limits, &self.env.user.cancel)
    }

    fn run_in_copy(&mut self) -> Result<CommandOutput, WorkspaceError> {
        let workspace = self.env.workspace;
        let cancel = &self.env.user.cancel;
        let tree = match TrialTree::copy(workspace, cancel) {
            Ok(tree) => tree,
            Err(WorkspaceError::Cancelled) => return Err(WorkspaceError::Cancelled),
            Err(_) => {
                self.notes.push("It could not write to the project.".to_owned());
                return self.run_read_only();
            }
        };
        if self.line.contains(" build") {
            self.notes.push("It ran in a copy of the project, so what it built is not kept.".to_owned());
        }
        let suite = Suite::with_command(workspace, ProjectPath::default(), self.line.to_owned(), Some(Vec::new()));
        let test_limits = self.env.settings().test_limits(self.limits.time);
        Tester::new(tree, suite, self.permit.clone(), test_limits, cancel)?.run_line(self.line, self.limits, cancel)
    }

    fn run_in_project(&mut self) -> Result<CommandOutput, WorkspaceError> {
        let workspace = self.env.workspace;
        let user = &self.env.user;
        let snapshot = FileSnapshot::take(workspace);
        let outcome = workspace.shell(workspace.root(), self.permit.clone()).run(self.line, self.limits, &user.cancel);
        // Record the changes even after an interruption, since the command may have made some of them already.
        match snapshot.and_then(|snapshot| snapshot.record(self.line)) {
            Ok(aftermath) => {
                if !aftermath.uncovered.is_empty() {
                    let files = list(&aftermath.uncovered);
                    user.warn(format!("/undo cannot restore {files}; it covers {SNAPSHOT_LIMITS}"));
                }
                if !aftermath.changed.is_empty() {
                    self.notes.push(format!("It changed {}.", list(&aftermath.changed)));
                }
            }
            Err(error) => user.warn(format!("/undo cannot take that command back: {error}")),
        }
        if starts_background_job(self.line) {
            self.notes.push("Whatever it left in the background was stopped.".to_owned());
        }
        outcome
    }

    fn report(&self, outcome: &CommandOutput) -> String {
        let mut parts = vec![outcome.output.trim_end().to_owned()];
        parts.extend_from_slice(&self.notes);
        parts.extend(self.why_it_ended(outcome.ending));
        parts.extend(self.sandbox_advice(&outcome.output));
        parts.retain(|part| !part.is_empty());
        if parts.is_empty() { "Done, with no output.".to_owned() } else { parts.join("\n") }
    }

    fn why_it_ended(&self, ending: ExitReason) -> Option<String> {
        let seconds = self.limits.time.as_secs();
        match ending {
            ExitReason::Exited(0) => None,
            ExitReason::Exited(status) => Some(format!("Exit status {status}.")),
            ExitReason::TimedOut | ExitReason::Silent => {
                Some(format!("Stopped after {seconds} s. A command must end by itself, and gets no input."))
            }
            ExitReason::OutOfMemory => Some("Stopped, as it used all the free memory.".to_owned()),
            ExitReason::TooMuchOutput => Some("Stopped, as it printed without end.".to_owned()),
        }
    }

    /// Says what to do instead, if the sandbox stood in the command's way.
    fn sandbox_advice(&self, output: &str) -> Option<String> {
        if !self.permit.has_network() && NETWORK_FAULTS.iter().any(|fault| output.contains(fault)) {
            Some("Commands have no network; ask the user to run this one.".to_owned())
        } else if self.permit.is_confined() && self.line.contains("git ") && output.contains("Read-only file system") {
            let git_tools = summaries(git::TOOLS.iter().map(|tool| &tool.spec));
            Some(format!("Commands cannot write to .git; call one of these:\n{git_tools}"))
        } else {
            None
        }
    }
}
