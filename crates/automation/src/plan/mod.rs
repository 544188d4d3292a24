//! `/plan GOAL` and `/resume`: a goal is broken into tasks, which are done one at a time.

mod drafting;
mod record;
mod running;
mod task_list;

pub use record::FILE;
pub use running::resume;
pub use task_list::create;

use kinglet_base::wording::count;
use kinglet_base::{Error, Result};
use kinglet_session::conversation::EntryKind;

use crate::interpreter::Interpreter;
use crate::jobs::{apart, require_writing};

/// The most bytes that a goal may have.
const MAX_GOAL_BYTES: usize = 4000;
/// A request with at least this many parts is too much for guided mode, which makes one change at a time.
const MANY_PARTS: usize = 3;
/// A part of a sentence counts as a thing to do if it has at least this many words.
const WORDS_IN_A_CLAUSE: usize = 4;

/// Has the model break `goal` into tasks, saves them, and does them if the user agrees.
pub fn make(interpreter: &mut Interpreter, goal: &str) -> Result<String> {
    let authority = interpreter.turn.authority;
    authority.require_user("make a plan")?;
    if goal.len() > MAX_GOAL_BYTES {
        return Err(Error::bad_usage(format!(
            "a goal has at most {MAX_GOAL_BYTES} bytes; put the rest in a file, and name it with @"
        )));
    }
    task_list::clear_the_way(interpreter.turn.env, authority)?;
    let tasks = apart(interpreter, |nested| drafting::tasks_for(&mut nested.turn, goal))?;

    let env = &*interpreter.turn.env;
    let open_tasks: Vec<(String, bool)> = tasks.iter().map(|task| (task.clone(), false)).collect();
    create(env, authority, goal, &open_tasks)?;
    env.user.output(task_list::numbered(&open_tasks));

    let saved = format!("Saved {} as {FILE}", count(tasks.len(), "task"));
    let starts_now = require_writing(env, authority).is_ok()
        && (env.approves || env.user.agrees(format!("{saved}, which you can edit first. Start?"), false));
    if !starts_now {
        return Ok(format!("{saved}; edit it as you like, and /resume does them."));
    }
    running::run(interpreter)
}

/// Offers a plan in guided mode, if the last message lists several things to do. `None` means that the message is to be
/// done as one change.
pub fn offer(interpreter: &mut Interpreter) -> Option<Result<String>> {
    let entries = interpreter.turn.thread.conversation.entries();
    let prompt = entries.last().filter(|last| last.kind == EntryKind::Prompt)?.clone();
    if interpreter.turn.is_read_only() || !has_many_parts(&prompt.text) {
        return None;
    }
    let question = "That looks like several changes, and guided mode makes one at a time. Make a plan?";
    if !interpreter.user().agrees(question, false) {
        return None;
    }
    interpreter.turn.remove(vec![prompt.id]);
    Some(make(interpreter, &prompt.text))
}

/// Whether `request` lists several things to do. Only its list markers and punctuation are examined, not its
/// vocabulary, so the check is not tied to English.
fn has_many_parts(request: &str) -> bool {
    let is_question_or_code = request.contains(['?', '？', '{', '`']);
    if is_question_or_code || request.len() > MAX_GOAL_BYTES {
        return false;
    }
    let items = request.lines().filter(|line| is_list_item(line)).count();
    items >= MANY_PARTS || (!request.contains('\n') && count_clauses(request) >= MANY_PARTS)
}

fn is_list_item(line: &str) -> bool {
    let after_number = line.trim_start_matches(|character: char| character.is_ascii_digit());
    if after_number.len() < line.len() {
        after_number.starts_with(['.', ')'])
    } else {
        line.starts_with("- ") || line.starts_with("* ")
    }
}

fn count_clauses(request: &str) -> usize {
    request
        .split([';', '；'])
        .flat_map(|part| part.split(". "))
        .flat_map(|part| part.split(", "))
        .filter(|part| part.split_whitespace().count() >= WORDS_IN_A_CLAUSE)
        .count()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_list_or_several_clauses_make_a_big_request() {
        for (request, expected) in [
            ("1. a\n2) b\n- c", true),
            ("loans should last 28 days, add a renew method to Loan, and write a test for it", true),
            ("the colours should be red, green, blue and grey", false),
            ("it fails on the first run, works on the second run, why would that be?", false),
        ] {
            assert_eq!(super::has_many_parts(request), expected, "{request}");
        }
    }
}
