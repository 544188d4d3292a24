//! Has the model break a goal into tasks. Nothing in the project changes meanwhile.

use kinglet_agent::{TurnContext, agent, attach, entries, grounding, map};
use kinglet_base::{Result, Status};
use kinglet_index::LocateQuery;
use kinglet_session::fitting::shortened;
use kinglet_session::settings::Mode;
use kinglet_session::{Env, secrets};
use kinglet_solve::guided::few_shot_messages;

use super::task_list::MAX_TASKS;
use crate::jobs::schema::{lines_of, list_schema, object_schema, text_schema};
use crate::jobs::{SideQuestion, overview};

const PROMPT: &str = include_str!("../../prompts/plan.txt");
/// The most tasks that the model is asked for.
const MAX_DRAFTED_TASKS: usize = 12;
/// The most characters that the model is allowed for one task.
const MAX_TASK_CHARS: usize = 400;
/// How many passages of the knowledge base the model is shown.
const PASSAGES: usize = 3;
/// How many places in the code the model is shown.
const PLACES: usize = 3;

/// Asks the model to break `goal` into tasks. The prompt includes an outline of the project, and relevant code and
/// documents.
pub fn tasks_for(turn: &mut TurnContext, goal: &str) -> Result<Vec<String>> {
    let window = turn.models.window(turn.env);
    let mut facts = facts_in_documents(turn, goal, window)?;
    let project = describe_project(turn.env, goal, window);
    if turn.mode() == Mode::Agent {
        facts += &explore(turn, goal)?;
    }

    let (facts, _) = shortened(&facts, window / 4);
    let messages = few_shot_messages(PROMPT, format!("{project}{facts}\nGoal: {goal}"));
    let schema = object_schema([("steps", list_schema(text_schema(MAX_TASK_CHARS), 1, MAX_DRAFTED_TASKS))]);
    let question = SideQuestion::new("Planning", messages, window / 4).shaped(schema);
    question.parsed(turn.env, turn.models, |reply| {
        let tasks = lines_of(&reply["steps"]);
        (1..=MAX_TASKS).contains(&tasks.len()).then_some(tasks)
    })
}

/// Returns the files and documents that `goal` names, or else matching passages from the knowledge base. Anything that
/// contains secrets, such as API keys, is left out.
fn facts_in_documents(turn: &mut TurnContext, goal: &str, window: usize) -> Result<String> {
    let mut facts = attach::mentioned(turn, goal)?;
    facts.extend(grounding::of_named_documents(turn, goal)?);
    let knowledge = &mut turn.tools.knowledge;
    if facts.is_empty() {
        let passages = knowledge.search(turn.env, turn.authority, goal, PASSAGES)?;
        facts = knowledge.show(passages, window / 8);
    }
    knowledge.shown.clear();
    Ok(facts.iter().filter(|fact| fact.key_files.is_empty()).map(|fact| format!("{}\n", fact.text)).collect())
}

/// The project's outline, and the code that the map finds for `goal`.
fn describe_project(env: &Env, goal: &str, window: usize) -> String {
    let hits = map::if_possible(env, |map| map.locate(LocateQuery { text: goal, ..LocateQuery::default() }, PLACES));
    let code: String = hits
        .iter()
        .map(|hit| entries::attachment(&hit.region.to_string(), &map::code_of(env, &hit.region), false).text)
        .filter(|code| !secrets::are_in(code))
        .map(|code| shortened(&code, window / 40).0 + "\n")
        .collect();
    format!("Project:\n{}\n{code}", overview(env, window / 16).trim_end())
}

/// Has a read-only subagent find the code that `goal` must change. If that fails, warns and returns an empty string.
fn explore(turn: &mut TurnContext, goal: &str) -> Result<String> {
    let question = format!("Find out which files and functions this goal must change, and say so briefly: {goal}");
    match agent::look_into(turn, &question) {
        Ok(findings) => Ok(format!("{}\n", findings.trim())),
        Err(error) if error.status == Status::Interrupted => Err(error),
        Err(error) => {
            turn.env.user.warn(format!("planning from the map alone: {}", error.message));
            Ok(String::new())
        }
    }
}
