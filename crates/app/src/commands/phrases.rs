//! Everyday phrases, such as "undo that", which ask for something other than a change or an answer from the code. An
//! agent would use a tool for them. In guided mode they would start a search that can only come to nothing.
//!
//! Invariant: a phrase is a whole message, so one that says any more is never taken for a command.

use kinglet_agent::testing;
use kinglet_automation::Interpreter;
use kinglet_base::{Error, Result};
use kinglet_protocol::Answer;
use kinglet_session::settings::Mode;
use lazy_regex::{Lazy, Regex, lazy_regex, regex_replace_all};

use super::dispatch;
use super::overview::overview;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Meaning {
    Command(&'static str),
    /// A command that writes files without a question of its own.
    Reversal(&'static str),
    RunTests,
    Overview,
}

/// Each pattern is for a message as [`plainly`] gives it.
static PHRASES: [(Lazy<Regex>, Meaning); 10] = [
    (
        lazy_regex!("^(?:(?:undo|revert)(?: it| the (?:last )?(?:change|edit))?|take it back)$"),
        Meaning::Reversal("/undo"),
    ),
    (lazy_regex!("^redo$"), Meaning::Reversal("/redo")),
    (lazy_regex!("^commit(?: it| everything| the changes?)?$"), Meaning::Command("/commit")),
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
pub fn act_on(interpreter: &mut Interpreter, message: &str) -> Result<Option<String>> {
    let Some(meaning) = meaning_of(message) else { return Ok(None) };
    let turn = &mut interpreter.turn;
    turn.models.choose_mode(turn.env, turn.handling)?;
    if turn.mode() != Mode::Guided {
        return Ok(None);
    }
    let result = match meaning {
        Meaning::Command(line) => {
            turn.env.user.note(format!("That is {line}."));
            dispatch::run(interpreter, line)
        }
        Meaning::Reversal(line) => run_if_confirmed(interpreter, line),
        Meaning::RunTests => testing::report(turn.env, turn.authority),
        Meaning::Overview => {
            turn.env.user.output(overview(turn.env)?.trim_end());
            Ok(String::new())
        }
    };
    result.map(Some)
}

/// Asks first, since "that" may be a diff that was never applied, and the command would then reach an earlier one.
fn run_if_confirmed(interpreter: &mut Interpreter, line: &str) -> Result<String> {
    let question = format!("Run {line}, on the last change that Kinglet wrote?");
    match interpreter.user().confirm(question, false) {
        Answer::Yes => dispatch::run(interpreter, line),
        Answer::Nobody => Err(Error::needed_approval(format!("nothing was changed; the command for that is {line}"))),
        _ => Err(Error::not_achieved("nothing was changed")),
    }
}

fn meaning_of(message: &str) -> Option<Meaning> {
    let message = plainly(message);
    PHRASES.iter().find(|(pattern, _)| pattern.is_match(&message)).map(|(_, meaning)| *meaning)
}

/// Drops the politeness and punctuation of `message`, and uses one word for all that mean the same.
fn plainly(message: &str) -> String {
    let message = message.to_lowercase();
    let message = regex_replace_all!(r"[,.!?]|\b(?:please|ok|okay|now|me|all)\b|^(?:can|could) you\b", &message, " ");
    let message =
        regex_replace_all!(r"\b(?:repo|repository|codebase|package|library|crate|app)\b", &message, "project");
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
            ("ok, commit this", Some(Meaning::Command("/commit"))),
            ("show me my changes", Some(Meaning::Command("/diff"))),
            ("what did I change?", Some(Meaning::Command("/diff"))),
            ("can you run all the tests?", Some(Meaning::RunTests)),
            ("What does this repo do?", Some(Meaning::Overview)),
            ("how do I run the test suite", Some(Meaning::Overview)),
            ("undo the rename of total", None),
            ("commit() should flush", None),
            ("run the tests and fix them", None),
            ("what does this do?", None),
        ] {
            assert_eq!(meaning_of(message), meaning, "{message}");
        }
    }
}
