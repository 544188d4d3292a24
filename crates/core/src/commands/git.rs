//! Commands about the changes that git sees.

use kinglet_model::routing::Purpose;

use super::words::{take_flag, words};
use super::{Command, Outcome, Takes};
use crate::chat::Chat;
use crate::conversation::{Entry, Kind};
use crate::git::Git;
use crate::stop::Stop;
use crate::wording::{count, list};
use crate::{Answer, review};

pub const COMMANDS: &[Command] = &[
    Command {
        name: "review",
        aliases: &[],
        forms: &[(
            "[--staged] [PATH...]",
            "Have the model look for bugs in the uncommitted changes. Findings give exit status 1",
        )],
        takes: Takes::Paths,
        run: review_changes,
    },
    Command {
        name: "commit",
        aliases: &[],
        forms: &[(
            "[MESSAGE]",
            "Commit, with a message that the model drafts. It takes what is staged, else changed files and Kinglet's new ones",
        )],
        takes: Takes::Text(&[]),
        run: commit,
    },
];

fn review_changes(chat: &mut Chat, arguments: &str) -> Outcome {
    let (git, mut names) = (Git::for_user(&chat.session)?, words(arguments));
    let is_staged = take_flag(&mut names, "--staged") | take_flag(&mut names, "--cached");
    let paths = names.iter().map(|name| {
        let path = chat.session.workspace.relative(&chat.session.directory.join(name));
        path.map(|path| path.to_string())
            .ok_or_else(|| Stop::bad_usage(format!("there is no {name} in this project; check the path")))
    });
    let paths = paths.collect::<Result<Vec<_>, _>>()?;
    let paths = Vec::from_iter(paths.iter().map(String::as_str));
    let diff = if is_staged { git.staged_diff(&paths) } else { git.working_diff(&paths) }?;
    if diff.trim().is_empty() {
        return Ok("There is nothing to review.".to_owned());
    }
    let findings = review::findings(chat, Purpose::Smart, &diff, None)?;
    if findings.is_empty() {
        return Ok("The model found nothing wrong.".to_owned());
    }
    let text = findings.join("\n");
    chat.session.user.output(&text);
    chat.add(Entry {
        label: "a review".to_owned(),
        ..Entry::new(Kind::Attachment, format!("A review of my changes found:\n{text}"))
    });
    Err(Stop::not_achieved(format!("{}, which the model may be wrong about", count(findings.len(), "finding"))))
}

fn commit(chat: &mut Chat, given: &str) -> Outcome {
    let git = Git::for_user(&chat.session)?;
    let selection = git.selection()?;
    if !selection.left.is_empty() {
        chat.session.user.note(format!("Leaving out {}; `!git add FILE` stages one.", list(&selection.left)));
    }
    if selection.taken.is_empty() {
        return Err(Stop::not_achieved("there is nothing to commit"));
    }
    let paths = selection.pathspecs();
    let diff = if selection.is_staged {
        git.staged_diff(&[])
    } else {
        git.working_diff(&Vec::from_iter(paths.iter().map(String::as_str)))
    }?;
    let message = if given.is_empty() { review::commit_message(chat, &diff)? } else { given.to_owned() };
    let session = &chat.session;
    let question = format!("Commit {} as \"{message}\"?", list(&selection.taken));
    match if session.approves || !given.is_empty() { Answer::Yes } else { session.user.confirm(question, true) } {
        Answer::Yes => Git::for_user(session)?.commit(&selection, &message),
        Answer::Nobody => {
            Err(Stop::needed_approval(format!("not committed; add --yes, or give the message: /commit {message}")))
        }
        _ => Err(Stop::not_achieved("not committed; /commit MESSAGE takes your own words")),
    }
}
