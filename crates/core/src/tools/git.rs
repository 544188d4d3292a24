//! The git tools. Those that write need the user's own rights, so they run outside the sandbox and ask.

use super::shell::approve;
use super::{Arguments, Failure, Offered, Outcome, Tool, advice};
use crate::agent::Agent;
use crate::git::{Git, is_private, line};
use crate::settings::Permission;
use crate::wording::list;

const fn tool(
    name: &'static str,
    parameters: &'static str,
    description: &'static str,
    run: fn(&mut Agent, &Arguments) -> Outcome,
) -> Tool {
    Tool {
        name,
        aliases: "",
        parameters,
        description,
        offered: Offered::For("git commit commits branch push pull stage staged checkout"),
        run,
    }
}

pub const TOOLS: &[Tool] = &[
    tool("git_status", "", "Show what is changed", |agent, _| reading(agent, &["status", "--short", "--branch"])),
    tool("git_diff", "path? staged?!", "Show the changes", |agent, arguments| {
        let (path, staged) = (operand(arguments, "path")?, arguments.flag("staged").then_some("--cached"));
        agent.is_secret |= path.as_deref().is_some_and(is_private);
        Ok(said(reader(agent)?.diff(staged.as_slice(), path.as_deref().as_slice())?))
    }),
    tool("git_log", "count?#", "Show the latest commits", |agent, arguments| {
        reading(agent, &["log", "--oneline", "-n", &arguments.number("limit").unwrap_or(10).to_string()])
    }),
    tool("git_add", "files", "Stage files", add),
    tool("git_commit", "message", "Commit", commit),
    tool("git_branch", "name?", "List the branches, or start one", |agent, arguments| {
        match operand(arguments, "name")? {
            Some(name) => writing(agent, &["switch", "--create", &name]),
            None => reading(agent, &["branch"]),
        }
    }),
    tool("git_checkout", "branch", "Switch to a branch", |agent, arguments| {
        arguments.required("branch")?;
        writing(agent, &["switch", &operand(arguments, "branch")?.unwrap_or_default()])
    }),
    tool("git_push", "remote? branch?", "Push", |agent, arguments| {
        let [remote, branch] = [("remote", "origin"), ("branch", "HEAD")]
            .map(|(key, usual)| Ok::<_, Failure>(operand(arguments, key)?.unwrap_or(usual.to_owned())));
        writing(agent, &["push", &remote?, &branch?])
    }),
    tool("git_pull", "remote?", "Pull, if that needs no merge", |agent, arguments| {
        writing(agent, &["pull", "--ff-only", &operand(arguments, "remote")?.unwrap_or("origin".to_owned())])
    }),
];

/// Never an option, a forced push, a deletion or an address.
fn operand(arguments: &Arguments, key: &str) -> Result<Option<String>, Failure> {
    match arguments.word(key) {
        Some(word) if word.starts_with(['-', '+', '/']) || word.contains(':') || word.contains("..") => {
            advice(format!("{key} must be a plain name"))
        }
        word => Ok(word),
    }
}

fn reader<'s, 'a>(agent: &'s Agent<'_, 'a>) -> Result<Git<'s, 'a>, Failure> {
    let session = &agent.chat.session;
    let permit = session.confined(|| true);
    permit.map(|permit| Git { session, permit }).ok_or_else(|| Failure::Advice("git may not run".to_owned()))
}

fn said(output: String) -> String {
    if output.trim().is_empty() { "Done, with no output.".to_owned() } else { output }
}

fn reading(agent: &mut Agent, arguments: &[&str]) -> Outcome {
    Ok(said(reader(agent)?.run(arguments)?))
}

fn writer<'s, 'a>(agent: &'s mut Agent<'_, 'a>, shown: &str) -> Result<Git<'s, 'a>, Failure> {
    let (gate, mut approval) = (agent.chat.session.gate, advice("you may only read now"));
    let permit = gate.run_unconfined(|| {
        approval = if agent.chat.session.settings.shell.confirmation == Permission::Allow {
            Ok(())
        } else {
            approve(agent, shown, "")
        };
        approval.is_ok()
    });
    approval?;
    agent.has_used_git = true;
    permit
        .map(|permit| Git { session: &agent.chat.session, permit })
        .ok_or_else(|| Failure::Advice("git may not run".to_owned()))
}

fn writing(agent: &mut Agent, arguments: &[&str]) -> Outcome {
    Ok(said(writer(agent, &line(arguments))?.run(arguments)?))
}

fn add(agent: &mut Agent, arguments: &Arguments) -> Outcome {
    let named = [arguments.words("files"), Vec::from_iter(arguments.word("path"))].concat();
    let listing = [
        &["ls-files", "--modified", "--others", "--exclude-standard", "--"][..],
        &Vec::from_iter(named.iter().map(String::as_str)),
    ]
    .concat();
    let files =
        Vec::from_iter(reader(agent)?.run(&listing)?.lines().filter(|name| !is_private(name)).map(str::to_owned));
    if named.is_empty() || files.is_empty() {
        return advice("name changed files under files; key files and backups are never staged");
    }
    writing(
        agent,
        &[&["--literal-pathspecs", "add", "--"][..], &Vec::from_iter(files.iter().map(String::as_str))].concat(),
    )?;
    Ok(format!("Staged {}.", list(files)))
}

fn commit(agent: &mut Agent, arguments: &Arguments) -> Outcome {
    let (message, selection) = (arguments.required("message")?, reader(agent)?.selection()?);
    if selection.taken.is_empty() {
        return advice("there is nothing to commit; stage new files with git_add");
    }
    let shown = format!("{}  # {}", line(&["commit", "-m", &message]), list(&selection.taken));
    Ok(writer(agent, &shown)?.commit(&selection, &message)?)
}
