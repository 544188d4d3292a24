//! The git tools. Those that write need the user's own rights, so they run outside the sandbox, and ask.

use kinglet_base::wording::list;
use kinglet_protocol::ToolKind;
use kinglet_session::git::{Git, is_private, line};
use kinglet_session::settings::Permission;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Arguments, BuiltInTool, ToolContext, ToolError, ToolOutput, advice};
use crate::context::TurnContext;
use crate::declarations::{Offered, ToolSpec, Words, parameters_of};

const USUAL_COMMITS: usize = 10;

/// The defaults that all git tools share.
const GIT: ToolSpec = ToolSpec {
    offered: Offered::IfRoomOrCued(&[
        "git", "commit", "commits", "branch", "push", "pull", "stage", "staged", "checkout",
    ]),
    ..ToolSpec::BASIC
};

pub const TOOLS: &[BuiltInTool] = &[
    BuiltInTool { spec: ToolSpec { name: "git_status", description: "Show what is changed", ..GIT }, run: status },
    BuiltInTool {
        spec: ToolSpec {
            name: "git_diff",
            description: "Show the changes",
            parameters: parameters_of::<DiffParameters>,
            ..GIT
        },
        run: diff,
    },
    BuiltInTool {
        spec: ToolSpec {
            name: "git_log",
            description: "Show the latest commits",
            parameters: parameters_of::<LogParameters>,
            ..GIT
        },
        run: log,
    },
    BuiltInTool {
        spec: ToolSpec {
            name: "git_add",
            description: "Stage files",
            parameters: parameters_of::<AddParameters>,
            ..GIT
        },
        run: add,
    },
    BuiltInTool {
        spec: ToolSpec {
            name: "git_commit",
            description: "Commit",
            parameters: parameters_of::<CommitParameters>,
            kind: ToolKind::Commit,
            ..GIT
        },
        run: commit,
    },
    BuiltInTool {
        spec: ToolSpec {
            name: "git_branch",
            description: "List the branches, or start one",
            parameters: parameters_of::<BranchParameters>,
            ..GIT
        },
        run: branch,
    },
    BuiltInTool {
        spec: ToolSpec {
            name: "git_checkout",
            description: "Switch to a branch",
            parameters: parameters_of::<CheckoutParameters>,
            ..GIT
        },
        run: checkout,
    },
    BuiltInTool {
        spec: ToolSpec { name: "git_push", description: "Push", parameters: parameters_of::<PushParameters>, ..GIT },
        run: push,
    },
    BuiltInTool {
        spec: ToolSpec {
            name: "git_pull",
            description: "Pull, if that needs no merge",
            parameters: parameters_of::<PullParameters>,
            ..GIT
        },
        run: pull,
    },
];

fn status(context: &mut ToolContext, _: &Arguments) -> ToolOutput {
    run_reading(&context.turn, &["status", "--short", "--branch"])
}

#[derive(Deserialize, JsonSchema)]
struct DiffParameters {
    path: Option<String>,
    #[serde(default)]
    staged: bool,
}

fn diff(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let DiffParameters { path, staged } = arguments.read()?;
    let path = path.as_deref().map(|path| plain("path", path)).transpose()?;
    context.is_secret |= path.is_some_and(is_private);
    let options: &[&str] = if staged { &["--cached"] } else { &[] };
    Ok(or_done(reader(&context.turn)?.diff(options, path.as_slice())?))
}

#[derive(Deserialize, JsonSchema)]
struct LogParameters {
    count: Option<usize>,
    #[schemars(extend("advertised" = false))]
    limit: Option<usize>,
}

fn log(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let LogParameters { count, limit } = arguments.read()?;
    let commits = limit.or(count).unwrap_or(USUAL_COMMITS);
    run_reading(&context.turn, &["log", "--oneline", "-n", &commits.to_string()])
}

#[derive(Deserialize, JsonSchema)]
struct AddParameters {
    files: Words,
    #[schemars(extend("advertised" = false))]
    path: Option<String>,
}

fn add(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let AddParameters { files: Words(mut named), path } = arguments.read()?;
    named.extend(path);
    let mut listing = vec!["ls-files", "--modified", "--others", "--exclude-standard", "--"];
    listing.extend(named.iter().map(String::as_str));
    let changed = reader(&context.turn)?.run(&listing)?;
    let files: Vec<_> = changed.lines().filter(|name| !is_private(name)).collect();
    if named.is_empty() || files.is_empty() {
        return advice("name changed files under files; key files and backups are never staged");
    }
    let mut adding = vec!["--literal-pathspecs", "add", "--"];
    adding.extend(&files);
    run_writing(context, &adding)?;
    Ok(format!("Staged {}.", list(files)))
}

#[derive(Deserialize, JsonSchema)]
struct CommitParameters {
    message: String,
}

fn commit(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let CommitParameters { message } = arguments.read()?;
    let selection = reader(&context.turn)?.selection()?;
    if selection.taken.is_empty() {
        return advice("there is nothing to commit; stage new files with git_add");
    }
    let shown = format!("{}  # {}", line(&["commit", "-m", &message]), list(&selection.taken));
    Ok(writer(context, &shown)?.commit(&selection, &message)?)
}

#[derive(Deserialize, JsonSchema)]
struct BranchParameters {
    name: Option<String>,
}

fn branch(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let BranchParameters { name } = arguments.read()?;
    match name {
        Some(name) => run_writing(context, &["switch", "--create", plain("name", &name)?]),
        None => run_reading(&context.turn, &["branch"]),
    }
}

#[derive(Deserialize, JsonSchema)]
struct CheckoutParameters {
    branch: String,
}

fn checkout(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let CheckoutParameters { branch } = arguments.read()?;
    run_writing(context, &["switch", plain("branch", branch.trim())?])
}

#[derive(Deserialize, JsonSchema)]
struct PushParameters {
    remote: Option<String>,
    branch: Option<String>,
}

fn push(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let PushParameters { remote, branch } = arguments.read()?;
    let remote = plain("remote", remote.as_deref().unwrap_or("origin"))?;
    let branch = plain("branch", branch.as_deref().unwrap_or("HEAD"))?;
    run_writing(context, &["push", remote, branch])
}

#[derive(Deserialize, JsonSchema)]
struct PullParameters {
    remote: Option<String>,
}

fn pull(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let PullParameters { remote } = arguments.read()?;
    run_writing(context, &["pull", "--ff-only", plain("remote", remote.as_deref().unwrap_or("origin"))?])
}

/// Returns `value`, unless git would take it for an option, a forced push, a deletion or an address.
fn plain<'v>(parameter: &str, value: &'v str) -> Result<&'v str, ToolError> {
    if value.starts_with(['-', '+', '/']) || value.contains(':') || value.contains("..") {
        return advice(format!("{parameter} must be a plain name"));
    }
    Ok(value)
}

/// Returns a sandboxed git, for commands that only read.
fn reader<'s, 'a>(turn: &'s TurnContext<'_, 'a>) -> Result<Git<'s, 'a>, ToolError> {
    match turn.env.confined(turn.authority, || true) {
        Some(permit) => Ok(Git::new(turn.env, permit)),
        None => advice("git may not run"),
    }
}

/// Returns an unsandboxed git, once the command line `shown` is approved.
fn writer<'s, 'a>(context: &'s mut ToolContext<'_, 'a>, shown: &str) -> Result<Git<'s, 'a>, ToolError> {
    let gate = context.turn.env.gate();
    let authority = context.turn.authority;
    let is_allowed = context.turn.env.settings().shell.confirmation == Permission::Allow;
    // In a read-only turn the gate refuses without calling the closure, so this initial value is the error.
    let mut approval = advice("you may only read now");
    let permit = gate.run_unconfined(authority, || {
        approval = if is_allowed { Ok(()) } else { context.approve_command(shown, "") };
        approval.is_ok()
    });
    approval?;
    context.activity.has_used_git = true;
    match permit {
        Some(permit) => Ok(Git::new(context.turn.env, permit)),
        None => advice("git may not run"),
    }
}

fn run_reading(turn: &TurnContext, arguments: &[&str]) -> ToolOutput {
    Ok(or_done(reader(turn)?.run(arguments)?))
}

fn run_writing(context: &mut ToolContext, arguments: &[&str]) -> ToolOutput {
    Ok(or_done(writer(context, &line(arguments))?.run(arguments)?))
}

fn or_done(output: String) -> String {
    if output.trim().is_empty() { "Done, with no output.".to_owned() } else { output }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operand_is_only_ever_a_name() {
        assert_eq!(plain("branch", "feature/tax"), Ok("feature/tax"));
        for value in ["--force", "+main", ":main", "/elsewhere", "../other", "host:repository"] {
            assert!(plain("branch", value).is_err(), "{value}");
        }
    }
}
