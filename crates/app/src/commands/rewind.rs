//! `/rewind`, which goes back to an earlier message together with the files.

use kinglet_base::wording::{excerpt, list};
use kinglet_base::{Error, Result};
use kinglet_protocol::Answer;
use kinglet_session::conversation::{Entry, EntryKind, ids};
use kinglet_session::{Env, Thread, User, undo};
use kinglet_workspace::Authority;

use super::row::{SlashCommand, Takes};

const MAX_QUOTED_BYTES: usize = 70;

pub const COMMANDS: &[SlashCommand] = &[SlashCommand {
    name: "rewind",
    forms: &[("[N]", "Go back to before a message, with the files as they were then; 1 is your last message")],
    takes: Takes::Text(&[]),
    run: |interpreter, number| {
        let turn = &mut interpreter.turn;
        rewind(turn.env, turn.authority, turn.thread, number)
    },
    ..SlashCommand::DEFAULT
}];

fn rewind(env: &Env, authority: Authority, thread: &mut Thread, number: &str) -> Result<String> {
    let entries = thread.conversation.entries();
    let prompts: Vec<_> = entries.iter().rev().filter(|entry| entry.kind == EntryKind::Prompt).collect();
    let prompt = choose(&env.user, &prompts, number)?;
    let files = match prompt.journal_step {
        None => "It is not known how the files were then, so they are left as they are.".to_owned(),
        Some(step) => match &undo::back_to(env, authority, step)?[..] {
            [] => "No file has changed since.".to_owned(),
            paths => format!("Put back {}; /undo takes that back.", list(paths)),
        },
    };
    let mut message = format!("Went back to before \"{}\". {files}", excerpt(&prompt.text, MAX_QUOTED_BYTES));

    // What was attached to the message goes with it.
    let earlier = &entries[..entries.partition_point(|entry| entry.id < prompt.id)];
    let kept = earlier.iter().rposition(|entry| entry.kind != EntryKind::Attachment).map_or(0, |last| last + 1);
    let mut forgotten =
        ids(thread.conversation.summaries_reaching_past(prompt.id).filter(|entry| entry.id < prompt.id));
    if !forgotten.is_empty() {
        message += " The model has also lost its summary of the earlier messages, which told of that one too.";
    }
    forgotten.extend(ids(&entries[kept..]));
    thread.remove(env, forgotten);
    thread.seen.clear();
    Ok(message)
}

/// Returns the one of `prompts` that has this `number`, counted from 1, or else the one that the user picks.
fn choose<'e>(user: &User, prompts: &[&'e Entry], number: &str) -> Result<&'e Entry> {
    if prompts.is_empty() {
        return Err(Error::not_achieved("there is no message to go back to"));
    }
    let usage = Error::bad_usage(format!("give a number from 1, for your last message, to {}", prompts.len()));
    if !number.is_empty() {
        let index = number.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        return index.and_then(|index| prompts.get(index).copied()).ok_or(usage);
    }
    let options = prompts.iter().map(|prompt| excerpt(&prompt.text, MAX_QUOTED_BYTES)).collect();
    match user.choose("Go back to before which message?", options) {
        Ok(index) => Ok(prompts[index]),
        Err(Answer::Nobody) => Err(usage),
        Err(_) => Err(Error::not_achieved("nothing was rewound")),
    }
}
