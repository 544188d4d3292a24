//! Commands that repair failing tests, and that undo or redo changes to the project.

use kinglet_agent::{FixRequest, fix};
use kinglet_base::Result;
use kinglet_session::conversation::Entry;
use kinglet_session::words::words;
use kinglet_session::{Env, Models, Thread, undo};
use kinglet_workspace::{Authority, Direction};

use super::row::{SlashCommand, Takes};

pub const COMMANDS: &[SlashCommand] = &[
    SlashCommand {
        name: "repair",
        forms: &[
            ("[PATH|TEST...]", "Make failing tests pass, as `kinglet fix` does"),
            ("--checks [PATH...]", "Mend what the linters and type checkers report"),
        ],
        takes: Takes::Paths,
        works_from_phone: true,
        run: |interpreter, arguments| {
            let turn = &mut interpreter.turn;
            repair(turn.env, turn.authority, turn.models, arguments)
        },
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "undo",
        aliases: &["u"],
        forms: &[("", "Take back the last turn's changes to the project")],
        works_from_phone: true,
        run: |interpreter, _| {
            let turn = &mut interpreter.turn;
            reverse(turn.env, turn.authority, turn.thread, Direction::Undo)
        },
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "redo",
        forms: &[("", "Put back what /undo took")],
        works_from_phone: true,
        run: |interpreter, _| {
            let turn = &mut interpreter.turn;
            reverse(turn.env, turn.authority, turn.thread, Direction::Redo)
        },
        ..SlashCommand::DEFAULT
    },
];

/// Tries to make the failing tests pass. `arguments` may name paths or tests to limit the repair to.
pub fn repair(env: &Env, authority: Authority, models: &mut Models, arguments: &str) -> Result<String> {
    let (flags, targets): (Vec<_>, _) =
        words(arguments).into_iter().map(str::to_owned).partition(|word| word == "--checks");
    let checks = (!flags.is_empty()).then_some(fix::Checks::Configured);
    fix::run(env, authority, models, &FixRequest { targets, checks, ..FixRequest::default() })
}

fn reverse(env: &Env, authority: Authority, thread: &mut Thread, direction: Direction) -> Result<String> {
    let message = undo::run(env, authority, direction)?;
    // Tell the model, which would otherwise assume that the files are as it last saw them.
    if !thread.conversation.entries().is_empty() {
        thread.add(env, Entry::note(format!("({message})")));
    }
    Ok(message)
}
