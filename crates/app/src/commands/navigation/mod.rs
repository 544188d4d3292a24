//! Commands that find code, and offer what they find to the model.

mod find;
mod tree;

use kinglet_agent::{TurnContext, attach};
use kinglet_base::Result;
use kinglet_base::wording::excerpt;
use kinglet_session::words::{first_word, take_flag, words};

use super::row::{SlashCommand, Takes};
use crate::map::{self, Shown};

/// A label quotes at most this many bytes of a command's arguments.
const MAX_LABEL_BYTES: usize = 80;

pub const COMMANDS: &[SlashCommand] = &[
    SlashCommand {
        name: "map",
        forms: map::FORMS,
        takes: Takes::Keyword(map::ACTIONS),
        is_repeatable: true,
        agent_tool_rank: Some(5),
        run: |interpreter, arguments| run_map(&mut interpreter.turn, arguments),
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "tree",
        forms: &[("[FOLDER] [-d N] [ctx]", "Show the project's files; `ctx` gives them to the model unasked")],
        takes: Takes::Paths,
        agent_tool_rank: Some(3),
        run: |interpreter, arguments| run_tree(&mut interpreter.turn, arguments),
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "find",
        forms: &[(
            "REGEX [-f] [-c] [-i] [--ext EXT] [ctx]",
            "Search names and content; only names, only content, in any case",
        )],
        takes: Takes::Text(&[]),
        agent_tool_rank: Some(4),
        run: |interpreter, arguments| run_find(&mut interpreter.turn, arguments),
        ..SlashCommand::DEFAULT
    },
];

fn run_map(turn: &mut TurnContext, arguments: &str) -> Result<String> {
    // The text after `locate` is not split into words, so that a pasted traceback keeps its quotes and lines.
    let words = match first_word(arguments) {
        ("locate", text) if !text.is_empty() => vec!["locate", text.trim_end_matches(" -y")],
        _ => words(arguments),
    };
    let mut shown = map::run(turn.env, turn.authority, &words)?;
    shown.is_wanted |= arguments.split_whitespace().any(|word| word.eq_ignore_ascii_case("-y"));
    offer(turn, &format!("/map {}", excerpt(arguments, MAX_LABEL_BYTES)), shown)
}

fn run_tree(turn: &mut TurnContext, arguments: &str) -> Result<String> {
    let mut words = words(arguments);
    let is_wanted = take_flag(&mut words, "-y") || take_last_ctx(&mut words);
    let drawing = tree::draw(turn.env, words)?;
    show_and_offer(turn, &format!("/tree {}", excerpt(arguments, MAX_LABEL_BYTES)), drawing, is_wanted)
}

fn run_find(turn: &mut TurnContext, arguments: &str) -> Result<String> {
    let mut words = words(arguments);
    // A final `ctx` gives the matches to the model, unless it is the only word, in which case it is the pattern.
    let is_wanted = take_flag(&mut words, "-y") || (words.len() > 1 && take_last_ctx(&mut words));
    let matches = find::search(turn.env, words)?;
    show_and_offer(turn, &format!("/find {}", excerpt(arguments, MAX_LABEL_BYTES)), matches, is_wanted)
}

fn show_and_offer(turn: &mut TurnContext, label: &str, found: String, is_wanted: bool) -> Result<String> {
    let shown = if found.is_empty() {
        Shown::nothing(turn.env, turn.authority, "nothing matches; -i ignores letter case")?
    } else {
        Shown::new(turn.env, found)
    };
    offer(turn, label.trim_end(), Shown { is_wanted, ..shown })
}

/// Adds the result that the user has just seen to the conversation. Asks first, unless the user has already requested
/// that or the run is unattended.
fn offer(turn: &mut TurnContext, label: &str, shown: Shown) -> Result<String> {
    if shown.text.is_empty() {
        return Ok(shown.message);
    }
    let attaches =
        shown.is_wanted || turn.authority.is_unattended() || turn.env.user.agrees("Show it to the model?", true);
    if !attaches {
        return Ok(shown.message);
    }
    let entry = attach::output(turn, label, &shown.text, "");
    turn.add(entry);
    Ok("The model has it.".to_owned())
}

fn take_last_ctx(words: &mut Vec<&str>) -> bool {
    words.pop_if(|last| *last == "ctx").is_some()
}

/// Takes `flag` and the word after it out of `words`, and returns that word.
fn take_value<'w>(words: &mut Vec<&'w str>, flag: &str) -> Option<&'w str> {
    let at = words.iter().position(|word| *word == flag).filter(|at| at + 1 < words.len())?;
    words.drain(at..at + 2).next_back()
}
