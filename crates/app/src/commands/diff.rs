//! `/diff`, which shows what git sees, or compares two files.

use std::path::Path;

use kinglet_agent::{TurnContext, attach};
use kinglet_base::{ChangeSet, Error, FileChange, ProjectPath, Result};
use kinglet_protocol::Event;
use kinglet_session::files::{locate, read_text, require_may_access};
use kinglet_session::git::Git;
use kinglet_session::words::{take_flag, words};
use kinglet_session::{Env, secrets};
use kinglet_workspace::{Authority, is_key_file};

use super::row::{SlashCommand, Takes};

/// The options of `git diff` that a model or the phone may give.
const HARMLESS_OPTIONS: [&str; 3] = ["--stat", "--cached", "--staged"];

pub const COMMANDS: &[SlashCommand] = &[SlashCommand {
    name: "diff",
    aliases: &["d"],
    forms: &[
        ("[ARGUMENT...] [-y]", "`git diff`, by default against HEAD; -y also shows it to the model"),
        ("FILE FILE [-y]", "Compare two files"),
    ],
    takes: Takes::Paths,
    works_from_phone: true,
    agent_tool_rank: Some(6),
    run: |interpreter, arguments| diff(&mut interpreter.turn, arguments),
    ..SlashCommand::DEFAULT
}];

fn diff(turn: &mut TurnContext, arguments: &str) -> Result<String> {
    let env = &*turn.env;
    let authority = turn.authority;
    let mut words = words(arguments);
    let is_wanted = take_flag(&mut words, "-y") || authority.is_unattended();
    if !authority.is_at_hand() {
        require_harmless(env, authority, &words)?;
    }

    let compares = words.len() == 2 && words.iter().all(|name| locate(env, name).is_file());
    let text = if compares { compare(env, authority, words[0], words[1])? } else { git_diff(env, authority, &words)? };
    if text.is_empty() {
        return Ok("No differences.".to_owned());
    }
    if secrets::are_in_diff(&text) || words.iter().any(|name| is_key_file(Path::new(name))) {
        authority.refuse_remote("that diff may hold secrets, so it is shown")?;
    }
    env.user.show(Event::Diff(text.clone()));

    let attaches = is_wanted || (compares && env.user.agrees("Show it to the model?", true));
    if !attaches {
        return Ok(String::new());
    }
    let entry = attach::output(turn, format!("Diff {}", words.join(" ")).trim(), &text, arguments);
    turn.add(entry);
    Ok("The model has the diff.".to_owned())
}

/// Refuses options other than [`HARMLESS_OPTIONS`], and paths that the sender may not access. Some options of `git
/// diff` write files, and it can compare any two files on the machine.
fn require_harmless(env: &Env, authority: Authority, words: &[&str]) -> Result<()> {
    for word in words {
        require_may_access(env, authority, &locate(env, word))?;
    }
    if words.iter().any(|word| word.starts_with('-') && !HARMLESS_OPTIONS.contains(word)) {
        return Err(Error::bad_usage("give /diff only files"));
    }
    Ok(())
}

fn compare(env: &Env, authority: Authority, first: &str, second: &str) -> Result<String> {
    let before = Some(read_text(env, authority, first)?.view().into());
    let after = Some(read_text(env, authority, second)?.view().into());
    let patch = ChangeSet(vec![FileChange { path: ProjectPath::default(), before, after }]).patch();
    let patch = String::from_utf8_lossy(&patch);
    match patch.find("\n@@") {
        Some(hunks) => Ok(format!("--- a/{first}\n+++ b/{second}{}", &patch[hunks..])),
        None => Ok(String::new()),
    }
}

/// Runs `git diff`, against HEAD if every word is a path in the project. Otherwise HEAD is not added, since a word may
/// name a revision.
fn git_diff(env: &Env, authority: Authority, words: &[&str]) -> Result<String> {
    let git = Git::for_user(env, authority)
        .map_err(|error| Error::not_achieved(format!("{}; /diff FILE FILE compares two files", error.message)))?;
    let paths: Vec<_> =
        words.iter().map(|word| env.workspace.relative(&locate(env, word)).map(|path| path.to_string())).collect();
    let mut arguments = vec!["diff", "--no-ext-diff"];
    if paths.iter().all(Option::is_some) && git.run(&["rev-parse", "--verify", "HEAD"]).is_ok() {
        arguments.push("HEAD");
    }
    arguments.extend(paths.iter().zip(words).map(|(path, word)| path.as_deref().unwrap_or(word)));
    git.run(&arguments)
}
