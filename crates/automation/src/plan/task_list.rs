//! A plan's tasks in `plan.txt`, which are the user's to edit.

use kinglet_base::wording::excerpt;
use kinglet_base::{Error, ProjectPath, Result};
use kinglet_protocol::{Todo, TodoState};
use kinglet_session::Env;
use kinglet_session::files::{read_text_at, unreadable};
use kinglet_session::writing::write_in_project;
use kinglet_workspace::{Authority, Workspace};
use std::path::Path;

use super::record::{FILE, PlanRecord};

/// The most tasks that a plan may have.
pub const MAX_TASKS: usize = 100;
/// How much of the goal the file's first line repeats.
const MAX_SHOWN_GOAL_LEN: usize = 300;
/// What may stand before a task to say that it is done.
const DONE_MARKS: [&str; 3] = ["[v]", "[V]", "[x]"];
/// What may stand between a task's number and its text.
const LIST_MARKS: [&str; 3] = [". ", ") ", "- "];

/// A plan as it stands on disk.
pub struct TaskList {
    /// What Kinglet has noted of the plan.
    pub record: PlanRecord,
    /// The tasks in order. One is done if either the user's mark or the record says so.
    pub tasks: Vec<Todo>,
}

fn path() -> ProjectPath {
    ProjectPath::new(FILE).unwrap_or_default()
}

/// Asks for approval before a new plan overwrites `plan.txt`, unless the file holds a finished plan that the user has
/// not edited.
pub fn clear_the_way(env: &Env, authority: Authority) -> Result<()> {
    let Some(bytes) = env.workspace.read(&path())? else { return Ok(()) };
    let list = TaskList::read(env, authority).ok().flatten();
    let is_spent = list.is_some_and(|list| list.record.is_unedited(&bytes) && list.next_task().is_none());
    if is_spent || env.approves || authority.grants_edits() || env.user.agrees(format!("Replace {FILE}?"), false) {
        return Ok(());
    }
    Err(Error::needed_approval(format!(
        "{FILE} exists and was left alone; /resume goes on with it, and --yes replaces it"
    )))
}

/// Writes a new plan, in place of any other. Each task is given with whether it is done.
pub fn create(env: &Env, authority: Authority, goal: &str, tasks: &[(String, bool)]) -> Result<()> {
    let goal = env.user.hide_keys(goal);
    let text = format!(
        "# Goal: {}\n# One task a line. Edit them freely; `[v] ` before one skips it.\n{}",
        excerpt(&goal, MAX_SHOWN_GOAL_LEN),
        numbered(tasks)
    );
    write_in_project(env, authority, path(), text.clone().into_bytes(), "plan")?;
    PlanRecord::new(goal, text.as_bytes()).save(env.workspace)
}

/// One numbered line for each task, with a mark before those that are done.
pub fn numbered(tasks: &[(String, bool)]) -> String {
    let mut lines = String::new();
    for (index, (task, is_done)) in tasks.iter().enumerate() {
        let mark = if *is_done { "[v] " } else { "" };
        lines += &format!("{mark}{}. {task}\n", index + 1);
    }
    lines
}

impl TaskList {
    /// Reads the project's plan. Returns `None` unless Kinglet has a record of making one, so that a `plan.txt` that
    /// came with the project is not mistaken for a plan.
    pub fn read(env: &Env, authority: Authority) -> Result<Option<Self>> {
        let file = path().under(env.workspace.root());
        let Some(mut record) = PlanRecord::read(env.workspace)?.filter(|_| file.exists()) else { return Ok(None) };
        record.forget_undone(env.workspace);
        let text = read_text_at(env, authority, &file, FILE)?.into_exact().map_err(|cause| unreadable(FILE, cause))?;
        let mut tasks = parse(env.workspace, text.view())?;
        for done in record.done_tasks() {
            if let Some(task) = tasks.iter_mut().find(|task| task.text == done && task.state == TodoState::Open) {
                task.state = TodoState::Done;
            }
        }
        Ok(Some(Self { record, tasks }))
    }

    /// The index of the first task that is not done.
    pub fn next_task(&self) -> Option<usize> {
        self.tasks.iter().position(|task| task.state != TodoState::Done)
    }
}

fn parse(workspace: &Workspace, text: &str) -> Result<Vec<Todo>> {
    let mut tasks = Vec::new();
    for (index, line) in text.lines().map(str::trim).enumerate() {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let fault =
            |why: String| Error::bad_usage(format!("{FILE}, line {}: {why}; correct it, then /resume", index + 1));
        let task = parse_task(line);
        if let Some(path) = task.text.split([' ', '`', '"', '\'', ',']).find(|word| is_outside(workspace, word)) {
            return Err(fault(format!("{path} is outside the project")));
        }
        if tasks.len() >= MAX_TASKS {
            return Err(fault(format!("a plan has at most {MAX_TASKS} tasks")));
        }
        tasks.push(task);
    }
    if tasks.is_empty() {
        return Err(Error::bad_usage(format!("{FILE} has no tasks; write one a line, or delete it")));
    }
    Ok(tasks)
}

fn parse_task(line: &str) -> Todo {
    let after_done_mark = DONE_MARKS.into_iter().find_map(|mark| line.strip_prefix(mark));
    let state = if after_done_mark.is_some() { TodoState::Done } else { TodoState::Open };
    let line = after_done_mark.unwrap_or(line).trim();
    let after_number = line.trim_start_matches(|character: char| character.is_ascii_digit());
    let text = LIST_MARKS.into_iter().find_map(|mark| after_number.strip_prefix(mark)).unwrap_or(line);
    Todo { text: text.trim().to_owned(), state }
}

/// Whether `word` is a path that leads out of the project. An absolute one counts only if its folder exists, since
/// `/users/:id` is a route where `/etc/hosts` is a file.
fn is_outside(workspace: &Workspace, word: &str) -> bool {
    let name = word.trim_start_matches('@').trim_end_matches(['.', ':', ';']);
    let path = Path::new(name);
    let is_in_real_folder =
        path.is_absolute() && path.parent().is_some_and(|folder| folder.parent().is_some() && folder.is_dir());
    let is_path = is_in_real_folder || word.starts_with("~/") || word.contains("../");
    is_path && workspace.confine(name).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_is_read_without_its_marks_and_number() {
        for (line, text, is_done) in [
            ("1. Add a flag", "Add a flag", false),
            ("[v] 12) Add a flag", "Add a flag", true),
            ("[x]- Add a flag", "Add a flag", true),
            ("404 needs a page", "404 needs a page", false),
        ] {
            let task = parse_task(line);
            assert_eq!(task.text, text, "{line}");
            assert_eq!(task.state == TodoState::Done, is_done, "{line}");
        }
    }
}
