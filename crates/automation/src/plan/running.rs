//! Runs a plan's tasks as steps. The list is read again before each task, since the user may edit it.

use kinglet_base::wording::{count, excerpt, list};
use kinglet_base::{Error, Result};
use kinglet_protocol::{Answer, Todo, TodoState};
use kinglet_session::conversation::{Entry, EntryKind};
use kinglet_session::{Env, undo};
use kinglet_workspace::{Authority, Direction};

use super::record::FILE;
use super::task_list::{MAX_TASKS, TaskList};
use crate::interpreter::Interpreter;
use crate::jobs::{Pace, do_task, require_changes, require_writing};
use crate::steps::{self, Approval, NextStep, StepEnd, Steps};

/// How much of the goal the model is reminded of with each task.
const MAX_RECALLED_GOAL_LEN: usize = 600;
/// How much of each earlier task the model is reminded of.
const MAX_RECALLED_TASK_LEN: usize = 120;
/// How much of a task's text is used as the label of its undo step.
const MAX_UNDO_LABEL_LEN: usize = 60;

/// Goes on with the project's plan. It returns `None` if there is no unfinished one.
pub fn resume(interpreter: &mut Interpreter) -> Option<Result<String>> {
    match TaskList::read(interpreter.turn.env, interpreter.turn.authority) {
        Ok(Some(plan)) if plan.next_task().is_some() => Some(run(interpreter)),
        Ok(_) => None,
        Err(error) => Some(Err(error)),
    }
}

/// Does the remaining tasks, and adds a list of the finished ones to the conversation.
pub fn run(interpreter: &mut Interpreter) -> Result<String> {
    let env = &*interpreter.turn.env;
    let authority = interpreter.turn.authority;
    require_writing(env, authority)?;
    let mut run = PlanRun { pace: Pace::start(), plan: read_plan(env, authority)?, done: Vec::new() };
    take_back_attempt(env, authority, &run.plan)?;
    let journal_step = Some(env.workspace.latest_step());

    let ended = steps::run(interpreter, &mut run);
    set_todos(interpreter, run.plan.tasks.clone());
    if !run.done.is_empty() {
        interpreter.turn.add(Entry { journal_step, ..Entry::new(EntryKind::Prompt, &run.plan.record.goal) });
        interpreter.turn.add(Entry::new(EntryKind::Reply, format!("Done:\n- {}", run.done.join("\n- "))));
    }
    ended?;
    Ok(format!("The plan is done, in {}; each is one /undo.", count(run.plan.tasks.len(), "task")))
}

fn read_plan(env: &Env, authority: Authority) -> Result<TaskList> {
    TaskList::read(env, authority)?
        .ok_or_else(|| Error::not_achieved(format!("{FILE} is gone; /plan GOAL makes another")))
}

fn set_todos(interpreter: &mut Interpreter, todos: Vec<Todo>) {
    let turn = &mut interpreter.turn;
    turn.thread.conversation.set_todos(&turn.env.user, todos);
}

/// Offers to undo the partial changes of a task that failed or was interrupted. The task is about to run again, and
/// would otherwise repeat those changes.
fn take_back_attempt(env: &Env, authority: Authority, plan: &TaskList) -> Result<()> {
    let Some(open_turn) = plan.record.open_turn else { return Ok(()) };
    let changes = {
        let _undo_step = env.workspace.begin_turn(open_turn, "");
        env.workspace.turn_changes()?
    };
    let question = format!("The last attempt left changes in {}. Take them back first?", list(changes.paths()));
    if !changes.0.is_empty() && (env.approves || env.user.confirm(question, false) != Answer::No) {
        env.user.note(undo::run(env, authority, Direction::Undo)?);
    }
    Ok(())
}

/// What the model is told of the plan when it does the task at `index`.
fn background(plan: &TaskList, index: usize) -> String {
    let goal = excerpt(&plan.record.goal, MAX_RECALLED_GOAL_LEN);
    let earlier: String = plan.tasks[..index]
        .iter()
        .map(|task| format!("\nDone already: {}", excerpt(&task.text, MAX_RECALLED_TASK_LEN)))
        .collect();
    format!("(This is one step toward: {goal}{earlier}\nDo only this step.)")
}

struct PlanRun {
    pace: Pace,
    /// The plan as it was read before the current step.
    plan: TaskList,
    /// The tasks that this run has done.
    done: Vec<String>,
}

impl Steps for PlanRun {
    fn next(&mut self, interpreter: &mut Interpreter) -> Result<Option<NextStep>> {
        let authority = interpreter.turn.authority;
        self.plan = read_plan(interpreter.turn.env, authority)?;
        let Some(index) = self.plan.next_task() else { return Ok(None) };
        if self.done.len() >= MAX_TASKS {
            return Err(Error::not_achieved(format!(
                "{FILE} still has tasks after {MAX_TASKS}; look it over, then /resume"
            )));
        }
        let mut todos = self.plan.tasks.clone();
        todos[index].state = TodoState::Started;
        set_todos(interpreter, todos);

        // By starting the run, the user has agreed to its first task.
        let needs_approval = self.pace.has_begun() && !interpreter.turn.env.approves && !authority.is_unattended();
        let label = self.pace.label(index, self.plan.tasks.len());
        Ok(Some(NextStep { text: self.plan.tasks[index].text.clone(), label, needs_approval }))
    }

    fn take(&mut self, interpreter: &mut Interpreter, text: &str, _: Approval) -> Result<String> {
        let workspace = interpreter.turn.env.workspace;
        let plan = &mut self.plan;
        let index = plan.next_task().unwrap_or(0);
        let open_turn = undo::new_turn();
        plan.record.open_turn = Some(open_turn);
        plan.record.save(workspace)?;

        let _undo_step = workspace.begin_turn(open_turn, &excerpt(text, MAX_UNDO_LABEL_LEN));
        let message = do_task(interpreter, text, &background(plan, index))?;
        let changes = require_changes(interpreter.turn.env)?;

        plan.record.finish(&plan.tasks[index].text, &changes);
        plan.record.save(workspace)?;
        self.done.push(text.to_owned());
        Ok(message)
    }

    fn ended(&mut self, _: &mut Interpreter, end: StepEnd) -> Result<()> {
        let number = self.plan.next_task().unwrap_or(0) + 1;
        match end {
            StepEnd::Done => Ok(()),
            StepEnd::Skipped(feedback) => {
                Err(Error::not_achieved(format!("paused before task {number}; /resume goes on"))
                    .with_feedback(feedback))
            }
            StepEnd::Failed(error) => {
                let remedy = format!("Reword it in {FILE}, or put `[v] ` before it to skip it; /resume goes on");
                Err(Error { message: format!("task {number} is not done: {}. {remedy}", error.message), ..error })
            }
        }
    }
}
