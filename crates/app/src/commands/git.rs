//! Commands about the changes that git sees.

use kinglet_agent::review::{self, Scope};
use kinglet_base::wording::list;
use kinglet_base::{Error, Result};
use kinglet_protocol::{Answer, Ask, Event, Extra};
use kinglet_session::conversation::{Entry, EntryKind};
use kinglet_session::git::{CommitSelection, Git};
use kinglet_session::words::{take_flag, words};
use kinglet_session::{Env, Models, Thread};
use kinglet_solve::review::Diff;
use kinglet_workspace::Authority;
use std::path::Path;

use super::row::{SlashCommand, Takes};

pub const COMMANDS: &[SlashCommand] = &[
    SlashCommand {
        name: "review",
        forms: &[(
            "[--staged] [PATH...]",
            "Test the uncommitted changes, and look for bugs in them. Findings give exit status 1",
        )],
        takes: Takes::Paths,
        works_from_phone: true,
        run: |interpreter, arguments| {
            let turn = &mut interpreter.turn;
            review_changes(turn.env, turn.authority, turn.models, turn.thread, arguments)
        },
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "commit",
        forms: &[(
            "[MESSAGE]",
            "Commit, with a message drafted from the diff. \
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

fn review_changes(
    env: &Env,
    authority: Authority,
    models: &mut Models,
    thread: &mut Thread,
    arguments: &str,
) -> Result<String> {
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
    let found = review::review(env, authority, models, Scope { paths: &paths, is_staged: says_staged || says_cached })?;
    let text = found.text();
    if !text.is_empty() {
        let entry = Entry::new(EntryKind::Attachment, format!("A review of my changes found:\n{text}"));
        thread.add(env, Entry { label: "a review".to_owned(), ..entry });
    }
    found.conclusion()
}

fn commit(env: &Env, authority: Authority, models: &mut Models, given: &str) -> Result<String> {
    let git = Git::for_user(env, authority)?;
    let selection = git.selection()?;
    let has_changes = !selection.taken.is_empty();
    if has_changes {
        show_taken(env, &git, &selection)?;
    }
    if !selection.left.is_empty() {
        let what = if selection.is_staged { "what is not staged of " } else { "" };
        env.user.note(format!("Leaving out {what}{}; `!git add FILE` stages one.", list(&selection.left)));
    }
    if !has_changes {
        return Err(Error::not_achieved("there is nothing to commit"));
    }
    if !given.is_empty() {
        return git.commit(&selection, given);
    }
    let draft = review::commit_message(env, &git, models, &selection)?;
    let message = if env.approves { draft } else { approved_message(env, &selection, draft)? };
    git.commit(&selection, &message)
}

/// Shows the diff of a selection, and names the files that it lacks, such as private and large ones.
fn show_taken(env: &Env, git: &Git, selection: &CommitSelection) -> Result<()> {
    let text = git.diff_of(selection)?;
    let diff = Diff::parse(&text);
    env.user.show(Event::Diff(text));
    // A staged file is named from the repository's root, which may be above the project's.
    let is_shown = |name: &str| diff.paths().any(|path| Path::new(name).ends_with(path.as_str()));
    let unshown: Vec<_> = selection.taken.iter().filter(|name| !is_shown(name)).collect();
    if !unshown.is_empty() {
        env.user.note(format!("The commit also takes {}, which the diff does not show.", list(unshown)));
    }
    Ok(())
}

/// Has the user approve `message`, which they may edit first.
fn approved_message(env: &Env, selection: &CommitSelection, mut message: String) -> Result<String> {
    loop {
        // A question is one line, so a message with a body is shown above it.
        let subject = message.lines().next().unwrap_or_default();
        if subject != message {
            env.user.show(Event::Output(message.clone()));
        }
        match env.user.approve(format!("Commit {} as \"{subject}\"?", list(&selection.taken)), &[Extra::Edit]) {
            Answer::Yes => return Ok(message),
            Answer::Edit => {
                let ask = Ask::Edit { question: "COMMIT_EDITMSG".to_owned(), text: format!("{message}\n") };
                if let Answer::Typed(edited) = env.user.ask(ask) {
                    message = edited.trim().to_owned();
                }
            }
            Answer::Nobody => {
                let remedy = format!("add --yes, or give the message: /commit {message}");
                return Err(Error::needed_approval(format!("not committed; {remedy}")));
            }
            _ => return Err(Error::not_achieved("not committed; /commit MESSAGE takes your own words")),
        }
    }
}
