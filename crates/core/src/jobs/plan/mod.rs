//! `/plan GOAL` and `/resume`.

pub mod list;
mod running;

pub use running::resume;

use kinglet_index::Clues;
use kinglet_solve::guided::after_examples;

use super::asking::{Question, lines_of, list_schema, object_schema, text_schema};
use super::{apart, overview, require_writing};
use crate::automation::Outcome;
use crate::chat::attach::{self, shortened};
use crate::chat::{Chat, secrets};
use crate::conversation::Kind;
use crate::knowledge::grounding;
use crate::settings::Mode;
use crate::stop::Stop;
use crate::wording::count;
use crate::{Status, agent, map};
use list::{FILE, List};

const MOST_TASKS: usize = 12;
const LONGEST_GOAL: usize = 4000;
const LONGEST_TASK: usize = 400;
/// A request with this many parts is more than guided mode does at once.
const MANY_PARTS: usize = 3;

pub fn make(chat: &mut Chat, goal: &str) -> Outcome {
    chat.session.require_user("make a plan")?;
    if goal.len() > LONGEST_GOAL {
        return Err(Stop::bad_usage(format!(
            "a goal has at most {LONGEST_GOAL} bytes; put the rest in a file, and name it with @"
        )));
    }
    list::clear_the_way(&chat.session)?;
    let tasks = apart(chat, |chat| draft(chat, goal))?;
    List::create(&chat.session, goal, &Vec::from_iter(tasks.iter().map(|task| (task.clone(), false))))?;
    let session = &chat.session;
    session
        .user
        .output(String::from_iter((1..).zip(&tasks).map(|(number, task): (usize, _)| format!("{number}. {task}\n"))));
    let saved = format!("Saved {} as {FILE}", count(tasks.len(), "task"));
    let is_wanted =
        || session.approves || session.user.agrees(format!("{saved}, which you can edit first. Start?"), true);
    if require_writing(session).is_err() || !is_wanted() {
        return Ok(format!("{saved}; edit it as you like, and /resume does them."));
    }
    running::run(chat)
}

/// It changes nothing.
fn draft(chat: &mut Chat, goal: &str) -> Result<Vec<String>, Stop> {
    let window = chat.providers.window(&chat.session);
    let mut facts = [attach::mentioned(chat, goal)?, grounding::of_named_documents(chat, goal)?].concat();
    if facts.is_empty() {
        let passages = chat.knowledge.search(&chat.session, goal, 3)?;
        facts = chat.knowledge.show(passages, window / 8);
    }
    chat.knowledge.shown.clear();
    let session = &chat.session;
    let hits = map::if_possible(session, |map| map.locate(Clues { text: goal, ..Clues::default() }, 3));
    let code =
        hits.iter().map(|hit| attach::entry(&hit.region.to_string(), &map::code_of(session, &hit.region), false));
    let code = String::from_iter(
        code.filter(|it| !secrets::are_in(&it.text)).map(|it| shortened(&it.text, window / 40).0 + "\n"),
    );
    let project = format!("Project:\n{}\n{code}", overview(session, window / 16).trim_end());
    let mut facts =
        String::from_iter(facts.iter().filter(|it| it.key_files.is_empty()).map(|it| format!("{}\n", it.text)));
    if chat.session.mode() == Mode::Agent {
        match agent::look_into(
            chat,
            &format!("Find out which files and functions this goal must change, and say so briefly: {goal}"),
        ) {
            Ok(findings) => facts += &format!("{}\n", findings.trim()),
            Err(stop) if stop.status == Status::Interrupted => return Err(stop),
            Err(stop) => chat.session.user.warn(format!("planning from the map alone: {}", stop.message)),
        }
    }
    let asked = format!("{project}{}\nGoal: {goal}", shortened(&facts, window / 4).0);
    let question =
        Question::new("Planning", after_examples(include_str!("../../../prompts/plan.txt"), asked), window / 4);
    let schema = object_schema([("steps", list_schema(text_schema(LONGEST_TASK), 1, MOST_TASKS))]);
    let read = |reply: &serde_json::Value| {
        Some(lines_of(&reply["steps"])).filter(|tasks| (1..=list::MOST).contains(&tasks.len()))
    };
    question.shaped(schema).parsed(&chat.session, &mut chat.providers, read)
}

/// In guided mode, for a last message that lists several things to do. `None` if it is to be done as one.
pub fn offer(chat: &mut Chat) -> Option<Outcome> {
    let prompt = chat.conversation.entries().last().filter(|last| last.kind == Kind::Prompt)?.clone();
    let is_wanted = !chat.session.gate.read_only
        && has_many_parts(&prompt.text)
        && chat
            .session
            .user
            .agrees("That looks like several changes, and guided mode makes one at a time. Make a plan?", true);
    is_wanted.then(|| {
        chat.remove(vec![prompt.id]);
        make(chat, &prompt.text)
    })
}

/// By its form, whatever its language.
fn has_many_parts(request: &str) -> bool {
    let is_item = |line: &&str| {
        let rest = line.trim_start_matches(|it: char| it.is_ascii_digit());
        if rest.len() < line.len() {
            rest.starts_with(['.', ')'])
        } else {
            line.starts_with("- ") || line.starts_with("* ")
        }
    };
    let is_clause = |part: &&str| part.split_whitespace().count() >= 4;
    let clauses = request
        .split([';', '；'])
        .flat_map(|it| it.split(". "))
        .flat_map(|it| it.split(", "))
        .filter(is_clause)
        .count();
    let is_plain = !request.contains(['?', '？', '{', '`']) && request.len() <= LONGEST_GOAL;
    is_plain
        && (request.lines().filter(is_item).count() >= MANY_PARTS || (!request.contains('\n') && clauses >= MANY_PARTS))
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
