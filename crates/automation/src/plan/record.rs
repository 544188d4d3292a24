//! Kinglet's own record of which tasks of a plan are done, in `plan.json`.
//!
//! Progress is not written to the task list in the project, so that a task's undo step holds only that task's changes.

use kinglet_base::{ChangeSet, Error, ProjectPath, Result, fingerprint};
use kinglet_workspace::{Store, StoreError, Workspace};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The file in the project that lists the tasks, one a line.
pub const FILE: &str = "plan.txt";
const FORMAT_VERSION: u32 = 1;

/// A plan's goal, and how far the plan has come.
#[derive(Default, Serialize, Deserialize)]
pub struct PlanRecord {
    /// What the user asked for.
    pub goal: String,
    /// The fingerprint of the list of tasks as Kinglet wrote it.
    fingerprint: String,
    done: Vec<DoneTask>,
    /// The id of the undo step of a task that was started but not finished.
    pub open_turn: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct DoneTask {
    task: String,
    /// The fingerprint of each file before the task changed it, which is blank if the file was absent.
    before: BTreeMap<ProjectPath, String>,
}

fn store(workspace: &Workspace) -> Store<PlanRecord> {
    Store::new(workspace.data_path("plan.json"), FORMAT_VERSION)
}

fn fingerprint_or_blank(bytes: Option<&[u8]>) -> String {
    bytes.map_or(String::new(), fingerprint)
}

impl PlanRecord {
    /// Begins the record of a plan whose list of tasks has been written as `list`.
    pub fn new(goal: String, list: &[u8]) -> Self {
        Self { goal, fingerprint: fingerprint(list), ..Self::default() }
    }

    /// Reads the project's record. A damaged one is set aside and replaced, so that it fails only once.
    pub fn read(workspace: &Workspace) -> Result<Option<Self>> {
        let store = store(workspace);
        match store.load() {
            Ok(record) => Ok(record),
            Err(StoreError::Unreadable(_)) => Ok(None),
            Err(StoreError::Later) => Err(Error::not_achieved(format!(
                "{} is from a later Kinglet; upgrade to open it",
                store.path().display()
            ))),
            Err(StoreError::Damaged) => {
                let aside = store.path().set_aside()?;
                store.save(&Self::default())?;
                let remedy = format!("put `[v] ` before the tasks in {FILE} that are done, then /resume");
                Err(Error::not_achieved(format!(
                    "the record of the plan was damaged, and is now {}; {remedy}",
                    aside.display()
                )))
            }
        }
    }

    /// Writes the record among the project's data.
    pub fn save(&self, workspace: &Workspace) -> Result<()> {
        Ok(store(workspace).save(self)?)
    }

    /// Whether `list` is the list of tasks just as Kinglet wrote it.
    pub fn is_unedited(&self, list: &[u8]) -> bool {
        self.fingerprint == fingerprint(list)
    }

    /// The text of each task that is done, in the order in which they were done.
    pub fn done_tasks(&self) -> impl Iterator<Item = &str> {
        self.done.iter().map(|done| done.task.as_str())
    }

    /// Notes that `task` is done, and made `changes`.
    pub fn finish(&mut self, task: &str, changes: &ChangeSet) {
        let before = changes
            .0
            .iter()
            .map(|change| (change.path.clone(), fingerprint_or_blank(change.before.as_deref())))
            .collect();
        self.done.push(DoneTask { task: task.to_owned(), before });
        self.open_turn = None;
    }

    /// Forgets the first task that has been undone, and all tasks after it. A task counts as undone if every file that
    /// it changed is back in its earlier state.
    pub fn forget_undone(&mut self, workspace: &Workspace) {
        let is_undone = |index: &usize| {
            let task = &self.done[*index];
            // If a later task found one of these files in that same earlier state, the plan's own tasks restored the
            // file, and the user did not undo anything.
            task.files_are_as_before(workspace) && !self.done[*index + 1..].iter().any(|later| task.began_like(later))
        };
        if let Some(first_undone) = (0..self.done.len()).find(is_undone) {
            self.done.truncate(first_undone);
        }
    }
}

impl DoneTask {
    /// Whether the task changed files, all of which are now as they were before it.
    fn files_are_as_before(&self, workspace: &Workspace) -> bool {
        !self.before.is_empty()
            && self.before.iter().all(|(path, before)| {
                workspace.read(path).is_ok_and(|now| fingerprint_or_blank(now.as_deref()) == *before)
            })
    }

    /// Whether both tasks found some file in the same state.
    fn began_like(&self, other: &Self) -> bool {
        self.before.iter().any(|(path, before)| other.before.get(path) == Some(before))
    }
}
