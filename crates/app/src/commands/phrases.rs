//! Everyday phrases, such as "undo that", which ask for something other than a change or an answer from the code. An
//! agent would use a tool for them. In guided mode they would start a search that can only come to nothing.
//!
//! Invariant: a phrase is a whole message, so one that says any more is never taken for a command.

use kinglet_agent::{TurnContext, testing};
use kinglet_automation::Interpreter;
use kinglet_base::{Error, Result};
use kinglet_protocol::Answer;
use kinglet_session::conversation::{Entry, EntryKind};
use kinglet_session::settings::Mode;
use kinglet_session::words::is_command;
use lazy_regex::{Lazy, Regex, lazy_regex, regex, regex_replace_all};

use super::dispatch;
use super::overview::overview;

const MAX_PHRASE_BYTES: usize = 80;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Meaning {
    Command(&'static str),
    /// A command that writes files without a question of its own.
    Reversal(&'static str),
    Commit,
    RunTests,
    Overview,
}

/// Each pattern is for a message as [`plainly`] gives it.
static PHRASES: [(Lazy<Regex>, Meaning); 11] = [
    (
        lazy_regex!("^(?:(?:undo|revert)(?: it| the (?:last )?(?:change|edit))?|take it back)$"),
        Meaning::Reversal("/undo"),
    ),
    (lazy_regex!("^fix (?:the )?tests$"), Meaning::Command("/repair")),
    (lazy_regex!("^redo$"), Meaning::Reversal("/redo")),
    (lazy_regex!("^commit(?: it| everything| the changes?)?$"), Meaning::Commit),
    (
        lazy_regex!("^(?:(?:show )?(?:the )?(?:diff|changes)|what (?:(?:did|have) (?:i|you|we) |has )?changed?)$"),
        Meaning::Command("/diff"),
    ),
    (
        lazy_regex!("^(?:(?:what|which) files are (?:there|in the project)|(?:list|show) (?:the )?files)$"),
        Meaning::Command("/map overview"),
    ),
    (lazy_regex!("^(?:help|what can you do|how do i use (?:you|kinglet))$"), Meaning::Command("/help")),
    (lazy_regex!("^(?:exit|quit)$"), Meaning::Command("/exit")),
    (
        lazy_regex!(
            "^(?:(?:re-?)?run (?:the )?tests(?: again)?|(?:do|are) the tests (?:still )?(?:pass|passing|green))$"
        ),
        Meaning::RunTests,
    ),
    (lazy_regex!("^how (?:do i|can i|do you|to) (?:run (?:the )?tests|test the project)$"), Meaning::Overview),
    (
        lazy_regex!(
            "^(?:what does|what is|what's|explain|describe|summari[sz]e|tell about|give (?:an overview|a tour) of) \
             the project(?: do| for| about)?$"
        ),
        Meaning::Overview,
    ),
];

/// Does what `message` asks if it is one of the phrases, and the mode is guided. Otherwise it returns `None`.
pub fn act_on_phrase(interpreter: &mut Interpreter, message: &str) -> Result<Option<String>> {
    let is_discussing = interpreter.state.developing.is_discussing();
    let Some(meaning) = meaning_of(message).filter(|_| !is_discussing) else { return Ok(None) };
    let turn = &mut interpreter.turn;
    turn.models.choose_mode(turn.env, turn.handling)?;
    if turn.mode() != Mode::Guided {
        return Ok(None);
    }
    let result = match meaning {
        Meaning::Command(line) => run_command(interpreter, line),
        Meaning::Commit if turn.env.approves => run_if_confirmed(interpreter, "/commit", "all uncommitted changes"),
        Meaning::Commit => run_command(interpreter, "/commit"),
        Meaning::Reversal(line) => run_if_confirmed(interpreter, line, "the last change that Kinglet wrote"),
        Meaning::RunTests => run_tests(turn, message),
        Meaning::Overview => {
            let folder = turn.env.workspace.relative(&turn.env.directory).unwrap_or_default();
            turn.env.user.output(overview(turn.env, &folder)?.trim_end());
            Ok(String::new())
        }
    };
    result.map(Some)
}

fn run_command(interpreter: &mut Interpreter, line: &str) -> Result<String> {
    interpreter.user().note(format!("That is {line}."));
    dispatch::run(interpreter, line)
}

/// Asks first, since "that" may be a diff that was never applied, and the command would then reach other work.
fn run_if_confirmed(interpreter: &mut Interpreter, line: &str, object: &str) -> Result<String> {
    match interpreter.user().confirm(format!("Run {line}, on {object}?"), false) {
        Answer::Yes => dispatch::run(interpreter, line),
        Answer::Nobody => Err(Error::needed_approval(format!("nothing was changed; the command for that is {line}"))),
        _ => Err(Error::not_achieved("nothing was changed")),
    }
}

/// Runs the tests, and puts the exchange in the conversation, so that the next message is not taken to follow on from
/// an earlier one.
fn run_tests(turn: &mut TurnContext, message: &str) -> Result<String> {
    let result = testing::report(turn.env, turn.authority);
    if !turn.env.user.cancel.is_cancelled() {
        turn.add(Entry::new(EntryKind::Prompt, message));
        turn.add(Entry::new(EntryKind::Reply, result.as_ref().unwrap_or_else(|error| &error.message)));
    }
    result
}

fn meaning_of(message: &str) -> Option<Meaning> {
    let message = (message.len() <= MAX_PHRASE_BYTES && !is_command(message.trim())).then(|| plainly(message))?;
    PHRASES.iter().find(|(pattern, _)| pattern.is_match(&message)).map(|(_, meaning)| *meaning)
}

/// Drops the politeness and punctuation of `message`, and uses one word for all that mean the same.
fn plainly(message: &str) -> String {
    // With a capital, such a word is the name of a class.
    let projects = regex!(r"\b(?:repo|repository|codebase|package|library|crate|app)\b");
    let message = projects.replace_all(message.trim(), "project").to_lowercase();
    let message =
        regex_replace_all!(r"[,!?]|\.$|\b(?:please|ok|okay|now|me|all)\b|^(?:can|could) you\b", &message, " ");
    let message = regex_replace_all!(r"\b(?:this|that|these|my|your|our) +(\w)", &message, "the $1");
    let message = regex_replace_all!(r"\b(?:this|that)\b", &message, "it");
    message.split_whitespace().collect::<Vec<_>>().join(" ").replace("test suite", "tests")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_phrase_has_a_meaning() {
        for (message, meaning) in [
            ("Undo that, please.", Some(Meaning::Reversal("/undo"))),
            ("revert your last change", Some(Meaning::Reversal("/undo"))),
            ("ok, commit this", Some(Meaning::Commit)),
            ("show me my changes", Some(Meaning::Command("/diff"))),
            ("what did I change?", Some(Meaning::Command("/diff"))),
            ("can you run all the tests?", Some(Meaning::RunTests)),
            ("What does this repo do?", Some(Meaning::Overview)),
            ("how do I run the test suite", Some(Meaning::Overview)),
            ("undo the rename of total", None),
            ("commit() should flush", None),
            ("run the tests and fix them", None),
            ("what does this do?", None),
            ("explain the App", None),
            ("!diff", None),
            ("what is this.repository for?", None),
        ] {
            assert_eq!(meaning_of(message), meaning, "{message}");
        }
    }
}
