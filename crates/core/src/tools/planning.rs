//! Tools with which the model organises its own work.

use super::{Arguments, Offered, Outcome, Tool, advice};
use crate::agent::{self, Agent};
use crate::commands;
use crate::conversation::{Todo, TodoState};
use crate::wording::opening;

const MOST_TODOS: usize = 50;

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "todo_update",
        aliases: "",
        parameters: "action text? id?#",
        description: "Keep a task list. action: add, start, done, remove or list",
        offered: Offered::For("todo todos steps checklist"),
        run: todo,
    },
    Tool {
        name: "task",
        aliases: "subagent",
        parameters: "prompt read_only?!",
        description: "Have a helper with a fresh context look into something",
        offered: Offered::For("subagent helper delegate investigate"),
        run: |agent, arguments| {
            let may_write = arguments.word("read_only").is_some() && !arguments.flag("read_only");
            agent::delegate(agent, &arguments.required("prompt")?, may_write)
        },
    },
    Tool {
        name: "kinglet_help",
        aliases: "vsc_help",
        parameters: "topic?",
        description: "Explain Kinglet's own commands and settings",
        offered: Offered::For("kinglet"),
        run: |_, arguments| Ok(commands::help_on(&arguments.word("topic").unwrap_or_default())),
    },
];

pub fn todo_list(todos: &[Todo]) -> String {
    let lines = (1..).zip(todos).map(|(number, Todo { text, state }): (usize, _)| {
        let mark = match state {
            TodoState::Open => ' ',
            TodoState::Started => '>',
            TodoState::Done => 'x',
        };
        format!("{number}. [{mark}] {text}\n")
    });
    if todos.is_empty() { "The task list is empty.".to_owned() } else { lines.collect() }
}

fn todo(agent: &mut Agent, arguments: &Arguments) -> Outcome {
    let (mut todos, text) = (agent.chat.conversation.todos().to_vec(), arguments.word("text"));
    let numbered = arguments.number("id").map(|number| number - 1).filter(|&index| index < todos.len());
    let chosen = numbered.or_else(|| todos.iter().position(|todo| Some(&todo.text) == text.as_ref()));
    match (arguments.required("action")?.to_lowercase().as_str(), chosen) {
        ("list", _) => return Ok(todo_list(&todos)),
        ("add", _) if todos.len() >= MOST_TODOS => return advice("the list is full; remove what is done"),
        ("add", _) => todos.push(Todo { text: opening(&arguments.required("text")?, 200), state: TodoState::Open }),
        ("start", Some(index)) => todos[index].state = TodoState::Started,
        ("done", Some(index)) => todos[index].state = TodoState::Done,
        ("remove", Some(index)) => drop(todos.remove(index)),
        ("start" | "done" | "remove", None) => {
            return advice(format!("give the id of one of these:\n{}", todo_list(&todos)));
        }
        _ => return advice("action must be add, start, done, remove or list"),
    }
    let list = todo_list(&todos);
    agent.chat.conversation.set_todos(&agent.chat.session.user, todos);
    agent.chat.show_standing();
    Ok(list)
}
