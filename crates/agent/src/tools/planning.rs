//! Tools with which the model organises its own work.

use kinglet_base::wording::excerpt;
use kinglet_protocol::{Todo, TodoState, ToolKind};
use schemars::JsonSchema;
use serde::Deserialize;

use super::arguments::missing_argument;
use super::{Arguments, BuiltInTool, ToolContext, ToolError, ToolOutput, advice};
use crate::declarations::{Offered, ToolSpec, parameters_of};
use crate::status;

const MAX_TODOS: usize = 50;
const MAX_TODO_BYTES: usize = 200;

pub const TOOLS: &[BuiltInTool] = &[
    BuiltInTool {
        spec: ToolSpec {
            name: "todo_update",
            description: "Keep a task list. action: add, start, done, remove or list",
            parameters: parameters_of::<TodoParameters>,
            offered: Offered::IfRoomOrCued(&["todo", "todos", "steps", "checklist"]),
            kind: ToolKind::Tasks,
            ..ToolSpec::BASIC
        },
        run: update_todos,
    },
    BuiltInTool {
        spec: ToolSpec {
            name: "task",
            aliases: &["subagent"],
            description: "Have a helper with a fresh context look into something",
            parameters: parameters_of::<SubagentParameters>,
            offered: Offered::IfRoomOrCued(&["subagent", "helper", "delegate", "investigate"]),
            kind: ToolKind::Think,
            ..ToolSpec::BASIC
        },
        run: start_subagent,
    },
    BuiltInTool {
        spec: ToolSpec {
            name: "kinglet_help",
            aliases: &["vsc_help"],
            description: "Explain Kinglet's own commands and settings",
            parameters: parameters_of::<HelpParameters>,
            offered: Offered::IfRoomOrCued(&["kinglet"]),
            ..ToolSpec::BASIC
        },
        run: help,
    },
];

#[derive(Deserialize, JsonSchema)]
struct TodoParameters {
    action: String,
    text: Option<String>,
    /// The task's number in the list, counted from 1.
    id: Option<usize>,
}

impl TodoParameters {
    /// The index of the task that is meant, by its number or else by its text.
    fn chosen(&self, todos: &[Todo]) -> Result<usize, ToolError> {
        let by_number = self.id.map(|number| number - 1).filter(|&index| index < todos.len());
        let by_text = || todos.iter().position(|todo| Some(&todo.text) == self.text.as_ref());
        match by_number.or_else(by_text) {
            Some(index) => Ok(index),
            None => advice(format!("give the id of one of these:\n{}", todo_list(todos))),
        }
    }
}

fn update_todos(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let parameters: TodoParameters = arguments.read()?;
    let turn = &mut context.turn;
    let mut todos = turn.thread.conversation.todos().to_vec();
    let chosen = parameters.chosen(&todos);
    match parameters.action.to_lowercase().as_str() {
        "list" => return Ok(todo_list(&todos)),
        "add" if todos.len() >= MAX_TODOS => return advice("the list is full; remove what is done"),
        "add" => {
            let text = arguments.text("text").ok_or_else(|| missing_argument("text"))?;
            todos.push(Todo { text: excerpt(&text, MAX_TODO_BYTES), state: TodoState::Open });
        }
        "start" => todos[chosen?].state = TodoState::Started,
        "done" => todos[chosen?].state = TodoState::Done,
        "remove" => {
            todos.remove(chosen?);
        }
        _ => return advice("action must be add, start, done, remove or list"),
    }
    let list = todo_list(&todos);
    turn.thread.conversation.set_todos(&turn.env.user, todos);
    status::show(turn);
    Ok(list)
}

/// Writes the task list with a number and a check box for each task.
pub fn todo_list(todos: &[Todo]) -> String {
    if todos.is_empty() {
        return "The task list is empty.".to_owned();
    }
    let mark = |state: TodoState| match state {
        TodoState::Open => ' ',
        TodoState::Started => '>',
        TodoState::Done => 'x',
    };
    todos
        .iter()
        .enumerate()
        .map(|(index, todo)| format!("{}. [{}] {}\n", index + 1, mark(todo.state), todo.text))
        .collect()
}

#[derive(Deserialize, JsonSchema)]
struct SubagentParameters {
    prompt: String,
    /// A subagent only reads unless this is given, and false.
    read_only: Option<bool>,
}

fn start_subagent(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let SubagentParameters { prompt, read_only } = arguments.read()?;
    let may_write = read_only == Some(false);
    (context.delegate)(context, &prompt, may_write)
}

#[derive(Deserialize, JsonSchema)]
struct HelpParameters {
    topic: Option<String>,
}

fn help(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let HelpParameters { topic } = arguments.read()?;
    Ok((context.turn.tools.help)(&topic.unwrap_or_default()))
}
