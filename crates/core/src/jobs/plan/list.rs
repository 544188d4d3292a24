//! A plan's tasks, which are the user's to edit, and the record of those that are done.
//!
//! The two are kept apart, so that a task's step of undo holds nothing but its own changes.

use kinglet_workspace::{ChangeSet, ProjectPath, Text, fingerprint, set_aside, write_own_file};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::chat::attach::{read_text_at, unreadable};
use crate::commands::writing::write_in_project;
use crate::conversation::{Todo, TodoState};
use crate::session::Session;
use crate::stop::Stop;
use crate::wording::opening;

pub const FILE: &str = "plan.txt";
pub const MOST: usize = 100;
const FORMAT_VERSION: u32 = 1;

/// `plan.json`
#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    version: u32,
    pub goal: String,
    /// Of the list as Kinglet wrote it.
    fingerprint: String,
    done: Vec<Done>,
    /// The step of undo of a task that began and is not done.
    pub open_turn: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct Done {
    task: String,
    /// The fingerprint of each file before the task changed it; blank if it was absent.
    before: BTreeMap<ProjectPath, String>,
}

pub struct List {
    pub record: Record,
    pub tasks: Vec<Todo>,
}

fn record_file(session: &Session) -> PathBuf {
    session.workspace.places.project_data(session.workspace.root()).join("plan.json")
}

fn path() -> ProjectPath {
    ProjectPath::new(FILE).unwrap_or_default()
}

fn state(bytes: Option<&[u8]>) -> String {
    bytes.map_or(String::new(), fingerprint)
}

impl Record {
    fn read(session: &Session) -> Result<Option<Self>, Stop> {
        let file = record_file(session);
        let Ok(bytes) = std::fs::read(&file) else { return Ok(None) };
        let json: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if json["version"].as_u64() > Some(FORMAT_VERSION.into()) {
            return Err(Stop::not_achieved(format!("{} is from a later Kinglet; upgrade to open it", file.display())));
        }
        serde_json::from_value(json).map(Some).or_else(|_| {
            let aside = set_aside(&file)?;
            Self { version: FORMAT_VERSION, ..Self::default() }.save(session)?;
            let remedy = format!("put `[v] ` before the tasks in {FILE} that are done, then /resume");
            Err(Stop::not_achieved(format!(
                "the record of the plan was damaged, and is now {}; {remedy}",
                aside.display()
            )))
        })
    }

    pub fn save(&self, session: &Session) -> Result<(), Stop> {
        Ok(write_own_file(&record_file(session), &serde_json::to_vec_pretty(self).map_err(Stop::not_achieved)?)?)
    }

    pub fn finish(&mut self, task: &str, changes: &ChangeSet) {
        let before = changes.0.iter().map(|change| (change.path.clone(), state(change.before.as_deref()))).collect();
        self.done.push(Done { task: task.to_owned(), before });
        self.open_turn = None;
    }
}

/// Asks before a new plan takes the place of one that is unfinished, or of a file that is the user's.
pub fn clear_the_way(session: &Session) -> Result<(), Stop> {
    let Some(bytes) = session.workspace.read(&path())? else { return Ok(()) };
    let list = List::read(session).ok().flatten().filter(|list| list.record.fingerprint == fingerprint(&bytes));
    let is_spent = list.is_some_and(|list| list.next().is_none());
    match is_spent
        || session.approves
        || session.manner.applies
        || session.user.agrees(format!("Replace {FILE}?"), false)
    {
        true => Ok(()),
        false => Err(Stop::needed_approval(format!(
            "{FILE} exists and was left alone; /resume goes on with it, and --yes replaces it"
        ))),
    }
}

impl List {
    /// Each task is given with whether it is done.
    pub fn create(session: &Session, goal: &str, tasks: &[(String, bool)]) -> Result<(), Stop> {
        let goal = session.user.keys.hide(goal);
        let lines = String::from_iter((1..).zip(tasks).map(|(number, (task, is_done)): (usize, _)| {
            format!("{}{number}. {task}\n", if *is_done { "[v] " } else { "" })
        }));
        let text = format!(
            "# Goal: {}\n# One task a line. Edit them freely; `[v] ` before one skips it.\n{lines}",
            opening(&goal, 300)
        );
        write_in_project(session, path(), text.clone().into(), "plan")?;
        Record { version: FORMAT_VERSION, goal, fingerprint: fingerprint(text.as_bytes()), ..Record::default() }
            .save(session)
    }

    /// `None` unless the user has made a plan here, so that a file that came with the project is not taken for one.
    pub fn read(session: &Session) -> Result<Option<Self>, Stop> {
        let file = path().under(session.workspace.root());
        let Some(mut record) = Record::read(session)?.filter(|_| file.exists()) else { return Ok(None) };
        // A task whose files are as they were before it has been undone.
        let is_as_before = |(path, before): (&ProjectPath, &String)| {
            session.workspace.read(path).is_ok_and(|now: Option<Vec<u8>>| state(now.as_deref()) == *before)
        };
        // Unless a later task began from that same state, which shows that the plan itself led back there.
        let is_undone = |at: &usize| {
            let (before, later) = (&record.done[*at].before, &record.done[*at + 1..]);
            let recurs = |done: &Done| before.iter().any(|(path, state)| done.before.get(path) == Some(state));
            !before.is_empty() && before.iter().all(is_as_before) && !later.iter().any(recurs)
        };
        let undone = (0..record.done.len()).find(is_undone);
        record.done.truncate(undone.unwrap_or(usize::MAX));
        let mut tasks = parse(
            session,
            &read_text_at(session, &file, FILE)?.into_exact().map_err(|cause| unreadable(FILE, cause))?,
        )?;
        for done in &record.done {
            let same = tasks.iter_mut().find(|task| task.text == done.task && task.state == TodoState::Open);
            same.into_iter().for_each(|task| task.state = TodoState::Done);
        }
        Ok(Some(Self { record, tasks }))
    }

    pub fn next(&self) -> Option<usize> {
        self.tasks.iter().position(|task| task.state != TodoState::Done)
    }
}

fn parse(session: &Session, text: &Text) -> Result<Vec<Todo>, Stop> {
    let mut tasks = Vec::new();
    for (number, line) in
        (1..).zip(text.view().lines().map(str::trim)).filter(|(_, it)| !it.is_empty() && !it.starts_with('#'))
    {
        let fault =
            |why: String| Stop::bad_usage(format!("{FILE}, line {}: {why}; correct it, then /resume", number as usize));
        let marked = ["[v]", "[V]", "[x]"].into_iter().find_map(|mark| line.strip_prefix(mark));
        let line = marked.unwrap_or(line).trim();
        let unnumbered = line.trim_start_matches(|it: char| it.is_ascii_digit());
        let task = [". ", ") ", "- "].into_iter().find_map(|mark| unnumbered.strip_prefix(mark)).unwrap_or(line).trim();
        if let Some(path) = task.split([' ', '`', '"', '\'', ',']).find(|word| is_outside(session, word)) {
            return Err(fault(format!("{path} is outside the project")));
        } else if tasks.len() >= MOST {
            return Err(fault(format!("a plan has at most {MOST} tasks")));
        }
        tasks.push(Todo {
            text: task.to_owned(),
            state: if marked.is_some() { TodoState::Done } else { TodoState::Open },
        });
    }
    match tasks.is_empty() {
        true => Err(Stop::bad_usage(format!("{FILE} has no tasks; write one a line, or delete it"))),
        false => Ok(tasks),
    }
}

/// `/users/:id` is a route, and `/etc/hosts` a file.
fn is_outside(session: &Session, word: &str) -> bool {
    let path = Path::new(word.trim_start_matches('@').trim_end_matches(['.', ':', ';']));
    let is_real =
        path.is_absolute() && path.parent().is_some_and(|folder| folder.parent().is_some() && folder.is_dir());
    let is_path = is_real || word.starts_with("~/") || word.contains("../");
    is_path && path.to_str().and_then(|path| session.workspace.confine(path)).is_none()
}
