//! Commands that bring files and programs' output into the conversation.

use kinglet_workspace::platform::free_memory;
use kinglet_workspace::{ChangeSet, Direction, Ending, FileChange, Limits, Origin, ProjectPath};
use std::time::Duration;

use super::words::{take_flag, words};
use super::{Command, Outcome, Takes, corrected, usage};
use crate::chat::attach::{self, Numbering, locate};
use crate::chat::compact::weight;
use crate::chat::{Chat, secrets};
use crate::conversation::{Entry, Kind};
use crate::git::Git;
use crate::session::Session;
use crate::stop::Stop;
use crate::wording::{list, opening};
use crate::{Event, FixRequest, fix, undo};

pub const COMMANDS: &[Command] = &[
    Command {
        name: "read",
        aliases: &[],
        forms: &[(
            "FILE... [FIRST-LAST]",
            "Show files to the model. In a message, `@FILE` and `@FILE#10-25` do the same",
        )],
        takes: Takes::Paths,
        run: |chat, arguments| read(chat, arguments, Numbering::Plain),
    },
    Command {
        name: "readln",
        aliases: &[],
        forms: &[("FILE... [FIRST-LAST]", "The same, with line numbers")],
        takes: Takes::Paths,
        run: |chat, arguments| read(chat, arguments, Numbering::Numbered),
    },
    Command {
        name: "run",
        aliases: &[],
        forms: &[(
            "COMMAND",
            "Run a shell command and show the model its output. `!COMMAND` tells it only that it ran",
        )],
        takes: Takes::Shell,
        run,
    },
    Command {
        name: "diff",
        aliases: &["d"],
        forms: &[
            ("[ARGUMENT...] [-y]", "`git diff`, by default against HEAD; -y also shows it to the model"),
            ("FILE FILE [-y]", "Compare two files"),
        ],
        takes: Takes::Paths,
        run: diff,
    },
    Command {
        name: "repair",
        aliases: &[],
        forms: &[("[PATH|TEST...]", "Make failing tests pass, as `kinglet fix` does")],
        takes: Takes::Paths,
        run: |chat, arguments| {
            let targets = words(arguments).into_iter().map(str::to_owned).collect();
            fix::run(&chat.session, &mut chat.providers, &FixRequest { targets, ..FixRequest::default() })
        },
    },
    Command {
        name: "undo",
        aliases: &["u"],
        forms: &[("", "Take back the last turn's changes to the project")],
        takes: Takes::Nothing,
        run: |chat, _| reverse(chat, Direction::Undo),
    },
    Command {
        name: "redo",
        aliases: &[],
        forms: &[("", "Put back what /undo took")],
        takes: Takes::Nothing,
        run: |chat, _| reverse(chat, Direction::Redo),
    },
];

/// The model is told, or it would build on what is gone.
fn reverse(chat: &mut Chat, direction: Direction) -> Outcome {
    let message = undo::run(&chat.session, direction)?;
    if !chat.conversation.entries().is_empty() {
        chat.add(Entry::note(format!("({message})")));
    }
    Ok(message)
}

/// `typed`, or the project's file that it is a slip for.
fn existing(session: &Session, typed: &str) -> Result<String, Stop> {
    if locate(session, typed).exists() {
        return Ok(typed.to_owned());
    }
    let here = session.workspace.relative(&session.directory).unwrap_or_default();
    let files =
        Vec::from_iter(session.workspace.files().unwrap_or_default().iter().filter_map(|file| file.within(&here)));
    let namesakes = Vec::from_iter(files.iter().filter(|file| file.file_name().eq_ignore_ascii_case(typed)));
    let remedy = if namesakes.is_empty() { "check the path".to_owned() } else { format!("try {}", list(namesakes)) };
    Ok(corrected(session, "file ", typed, files.iter().map(ProjectPath::as_str), &remedy)?.to_owned())
}

fn read(chat: &mut Chat, arguments: &str, numbering: Numbering) -> Outcome {
    let mut names = words(arguments);
    let range = names.last().filter(|last| !locate(&chat.session, last).exists()).and_then(|last| attach::lines(last));
    names.truncate(names.len() - usize::from(range.is_some()));
    if names.is_empty() {
        return Err(usage("read"));
    }
    let wanted = names.iter().map(|name| Ok((existing(&chat.session, name.trim_start_matches('@'))?, range.clone())));
    let wanted = wanted.collect::<Result<Vec<_>, Stop>>()?;
    let entries = attach::files(chat, &wanted, numbering)?;
    let message =
        format!("Read {} (about {} tokens).", list(entries.iter().map(|entry| &entry.label)), weight(&entries));
    entries.into_iter().for_each(|entry| chat.add(entry));
    Ok(message)
}

/// The output, and how the command failed if it did.
fn execute(session: &Session, line: &str) -> Result<(String, Option<String>), Stop> {
    if line.is_empty() {
        return Err(usage("run"));
    }
    session.user.waiting(format!("Running `{}`", session.user.keys.hide(line)));
    let time = Duration::from_secs(session.settings.shell.seconds);
    let shell = session.workspace.shell(&session.directory, session.gate.run_for_user());
    let outcome =
        shell.run(line, Limits { time, silence: time * 2, memory_bytes: free_memory() }, &session.user.cancel)?;
    let failure = match outcome.ending {
        Ending::Exited(0) => None,
        Ending::Exited(status) => Some(format!("exit status {status}")),
        Ending::TimedOut | Ending::Silent => {
            Some(format!("stopped after {} s (the setting shell.seconds)", time.as_secs()))
        }
        Ending::OutOfMemory => Some("stopped, as it used all the free memory".to_owned()),
        Ending::TooMuchOutput => Some("stopped, as it printed without end".to_owned()),
    };
    Ok((outcome.output, failure))
}

fn run(chat: &mut Chat, line: &str) -> Outcome {
    if chat.session.manner.origin == Origin::Model {
        return crate::agent::run_command(chat, line);
    }
    let (output, failure) = execute(&chat.session, line)?;
    chat.session.user.output(&output);
    chat.automation.last_output = Some(chat.session.user.keys.hide(output.trim_end()));
    let label =
        format!("Output of `{}`{}", opening(line, 200), failure.as_ref().map_or(String::new(), |it| format!(", {it}")));
    let entry = attach::output(chat, &label, &output, line);
    chat.add(entry);
    failure.map_or(Ok(String::new()), |failure| Err(Stop::not_achieved(format!("{failure}; the model has the output"))))
}

pub fn run_unseen(chat: &mut Chat, line: &str) -> Outcome {
    let (output, failure) = execute(&chat.session, line)?;
    chat.session.user.output(output);
    let label = format!("`{}`", opening(line, 200));
    chat.add(Entry { label: label.clone(), ..Entry::new(Kind::Attachment, format!("(I ran {label}.)")) });
    failure.map_or(Ok(String::new()), |failure| Err(Stop::not_achieved(failure)))
}

fn diff(chat: &mut Chat, arguments: &str) -> Outcome {
    let (session, mut words) = (&chat.session, words(arguments));
    let mut attaches = take_flag(&mut words, "-y");
    // Some of git's options write files, and it compares any two that it is given.
    if !session.is_at_hand() {
        let is_option = |word: &&str| word.starts_with('-') && !["--stat", "--cached", "--staged"].contains(word);
        words.iter().try_for_each(|word| attach::require_inside(session, &locate(session, word)))?;
        if words.iter().any(is_option) {
            return Err(Stop::bad_usage("give /diff only files"));
        }
    }
    attaches |= session.manner.is_unattended;
    let compares = words.len() == 2 && words.iter().all(|name| locate(session, name).is_file());
    let text = if compares { comparison(session, words[0], words[1])? } else { git_diff(session, &words)? };
    if text.is_empty() {
        return Ok("No differences.".to_owned());
    }
    if secrets::are_in_diff(&text) || words.iter().any(|name| secrets::is_key_file(name.as_ref())) {
        session.refuse_remote("that diff may hold secrets, so it is shown")?;
    }
    session.user.show(Event::Diff(text.clone()));
    attaches = attaches || (compares && session.user.agrees("Show it to the model?", true));
    if attaches {
        let entry = attach::output(chat, format!("Diff {}", words.join(" ")).trim(), &text, arguments);
        chat.add(entry);
    }
    Ok(if attaches { "The model has the diff." } else { "" }.to_owned())
}

fn comparison(session: &Session, first: &str, second: &str) -> Outcome {
    let side = |name| attach::read_text(session, name).map(|text| Some(text.view().into()));
    let patch =
        ChangeSet(vec![FileChange { path: ProjectPath::default(), before: side(first)?, after: side(second)? }])
            .patch();
    let patch = String::from_utf8_lossy(&patch);
    Ok(patch.find("\n@@").map_or(String::new(), |hunks| format!("--- a/{first}\n+++ b/{second}{}", &patch[hunks..])))
}

fn git_diff(session: &Session, words: &[&str]) -> Outcome {
    let git = Git::for_user(session)
        .map_err(|stop| Stop::not_achieved(format!("{}; /diff FILE FILE compares two files", stop.message)))?;
    let paths =
        Vec::from_iter(words.iter().map(|word| Some(session.workspace.relative(&locate(session, word))?.to_string())));
    let head =
        (paths.iter().all(Option::is_some) && git.run(&["rev-parse", "--verify", "HEAD"]).is_ok()).then_some("HEAD");
    let given = paths.iter().zip(words).map(|(path, word)| path.as_deref().unwrap_or(word));
    git.run(&Vec::from_iter(["diff", "--no-ext-diff"].into_iter().chain(head).chain(given)))
}
