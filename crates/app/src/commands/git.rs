//! Commands about the changes that git sees.

use kinglet_agent::review;
use kinglet_base::wording::{count, list};
use kinglet_base::{Error, Result};
use kinglet_model::routing::Purpose;
use kinglet_protocol::Answer;
use kinglet_session::conversation::{Entry, EntryKind};
use kinglet_session::git::{CommitSelection, Git};
use kinglet_session::words::{take_flag, words};
use kinglet_session::{Env, Models, Thread};
use kinglet_workspace::Authority;

use super::row::{SlashCommand, Takes};

pub const COMMANDS: &[SlashCommand] = &[
    SlashCommand {
        name: "review",
        forms: &[(
            "[--staged] [PATH...]",
            "Have the model look for bugs in the uncommitted changes. Findings give exit status 1",
        )],
        takes: Takes::Paths,
        works_from_phone: true,
        run: |interpreter, arguments| {
            let turn = &mut interpreter.turn;
            let diff = diff_to_review(turn.env, turn.authority, arguments)?;
            review_diff(turn.env, turn.models, turn.thread, &diff)
        },
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "commit",
        forms: &[(
            "[MESSAGE]",
            "Commit, with a message that the model drafts. \
             It takes what is staged, else changed files and Kinglet's new ones",
        )],
        takes: Takes::Text(&[]),
        works_from_phone: true,
        run: |interpreter, message| {
            let turn = &mut interpreter.turn;
            commit(turn.env, turn.authority, turn.models, message)
        },
        ..SlashCommand::DEFAULT
    },
];

fn diff_to_review(env: &Env, authority: Authority, arguments: &str) -> Result<String> {
    let git = Git::for_user(env, authority)?;
    let mut names = words(arguments);
    let says_staged = take_flag(&mut names, "--staged");
    let says_cached = take_flag(&mut names, "--cached");
    let mut paths = Vec::new();
    for name in names {
        let Some(path) = env.workspace.relative(&env.directory.join(name)) else {
            return Err(Error::bad_usage(format!("there is no {name} in this project; check the path")));
        };
        paths.push(path.to_string());
    }
    let paths: Vec<_> = paths.iter().map(String::as_str).collect();
    if says_staged || says_cached { git.staged_diff(&paths) } else { git.working_diff(&paths) }
}

fn review_diff(env: &Env, models: &mut Models, thread: &mut Thread, diff: &str) -> Result<String> {
    if diff.trim().is_empty() {
        return Ok("There is nothing to review.".to_owned());
    }
    let findings = review::findings(env, models, Purpose::Smart, diff, None)?;
    if findings.is_empty() {
        return Ok("The model found nothing wrong.".to_owned());
    }
    let text = findings.join("\n");
    env.user.output(&text);
    let entry = Entry::new(EntryKind::Attachment, format!("A review of my changes found:\n{text}"));
    thread.add(env, Entry { label: "a review".to_owned(), ..entry });
    Err(Error::not_achieved(format!("{}, which the model may be wrong about", count(findings.len(), "finding"))))
}

fn commit(env: &Env, authority: Authority, models: &mut Models, given: &str) -> Result<String> {
    let git = Git::for_user(env, authority)?;
    let selection = git.selection()?;
    if !selection.left.is_empty() {
        env.user.note(format!("Leaving out {}; `!git add FILE` stages one.", list(&selection.left)));
    }
    if selection.taken.is_empty() {
        return Err(Error::not_achieved("there is nothing to commit"));
    }
    let diff = diff_of(&git, &selection)?;
    if !given.is_empty() {
        return git.commit(&selection, given);
    }
    let message = review::commit_message(env, models, &diff)?;
    let question = format!("Commit {} as \"{message}\"?", list(&selection.taken));
    let answer = if env.approves { Answer::Yes } else { env.user.confirm(question, true) };
    match answer {
        Answer::Yes => git.commit(&selection, &message),
        Answer::Nobody => {
            Err(Error::needed_approval(format!("not committed; add --yes, or give the message: /commit {message}")))
        }
        _ => Err(Error::not_achieved("not committed; /commit MESSAGE takes your own words")),
    }
}

fn diff_of(git: &Git, selection: &CommitSelection) -> Result<String> {
    if selection.is_staged {
        return git.staged_diff(&[]);
    }
    let pathspecs = selection.pathspecs();
    let pathspecs: Vec<_> = pathspecs.iter().map(String::as_str).collect();
    git.working_diff(&pathspecs)
}
