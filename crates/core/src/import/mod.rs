//! `kinglet import`: brings over what 1bcoder, aicoder and verysmolcode have stored.
//!
//! Invariants: their files are only read. Nothing of Kinglet's is replaced, so a second run adds only what is new.

mod conversations;
mod projects;
mod settings;

use kinglet_workspace::{WorkspaceError, write_own_file};
use serde_json::Value;
use std::path::{Path, PathBuf};

use crate::chat::attach::read_bytes;
use crate::session::Session;
use crate::settings::file::text_of;
use crate::stop::Stop;
use crate::wording::count;
use crate::{Event, Surroundings};

const LARGEST_FILE: u64 = 50_000_000;

/// Each tool's folder.
struct Folders {
    onebcoder: PathBuf,
    aicoder: PathBuf,
    verysmolcode: PathBuf,
}

#[derive(Default)]
struct Report {
    rows: Vec<Vec<String>>,
    faults: Vec<String>,
}

impl Report {
    fn add(&mut self, tool: &str, what: impl ToString, outcome: impl ToString) {
        self.rows.push(vec![tool.to_owned(), what.to_string(), outcome.to_string()]);
    }

    /// A file that cannot be used costs only itself.
    fn despite<T: Default>(&mut self, result: Result<T, Stop>) -> T {
        result.map_err(|stop| self.faults.push(stop.message)).unwrap_or_default()
    }
}

/// `None` if there is no file.
fn text(session: &Session, file: &Path) -> Result<Option<String>, Stop> {
    let name = file.display().to_string();
    let bytes = file.exists().then(|| read_bytes(session, file, &name, LARGEST_FILE, "move it away")).transpose()?;
    bytes.map(|bytes| Ok(text_of(&name, bytes)?.view().to_owned())).transpose()
}

fn damaged(file: &Path, cause: impl std::fmt::Display) -> Stop {
    Stop::not_achieved(format!("{} cannot be read ({cause}); correct it, and import again", file.display()))
}

/// Null if there is no file.
fn json(session: &Session, file: &Path) -> Result<Value, Stop> {
    text(session, file)?.map_or(Ok(Value::Null), |text| text.parse().map_err(|error| damaged(file, error)))
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn words(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Sorted.
fn inside(folder: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
    paths.sort();
    paths
}

pub fn run(session: &mut Session, surroundings: &Surroundings) -> Result<String, Stop> {
    let (places, mut report) = (&session.workspace.places, Report::default());
    let verysmolcode = match cfg!(target_os = "macos") {
        true => places.home.join("Library/Application Support/verysmolcode"),
        false => places.config.with_file_name("verysmolcode"),
    };
    let folders =
        Folders { onebcoder: places.home.join(".1bcoder"), aicoder: places.home.join(".aicoder"), verysmolcode };
    settings::bring(session, &folders, &mut report)?;
    for (tool, file) in
        [("aicoder", folders.aicoder.join("AICODER.md")), ("verysmolcode", folders.verysmolcode.join("AGENTS.md"))]
    {
        if let Some(outcome) = report.despite(instructions(session, &file)) {
            report.add(tool, "instructions", outcome);
        }
    }
    projects::bring(session, surroundings, &folders, &mut report)?;
    if folders.onebcoder.is_dir() {
        report.add("1bcoder", "scripts, agents, aliases and the like", "used where they are");
    }
    if folders.aicoder.join("rag").is_dir() {
        report.add("aicoder", "knowledge base", "left; add documents again with /knowledge");
    }
    if report.rows.is_empty() && report.faults.is_empty() {
        let Folders { onebcoder, aicoder, verysmolcode } = &folders;
        return Ok(format!(
            "There is nothing to import in {}, {} or {}.",
            onebcoder.display(),
            aicoder.display(),
            verysmolcode.display()
        ));
    }
    session.user.show(Event::Table([vec![["FROM", "WHAT", "NOW"].map(str::to_owned).into()], report.rows].concat()));
    report.faults.iter().for_each(|fault| session.user.warn(fault));
    match report.faults.len() {
        0 => Ok("The originals are unchanged.".to_owned()),
        faults => Err(Stop::not_achieved(format!(
            "{} could not be imported; the originals are unchanged",
            count(faults, "item")
        ))),
    }
}

fn instructions(session: &Session, file: &Path) -> Result<Option<String>, Stop> {
    let Some(theirs) = text(session, file)?.filter(|text| !text.trim().is_empty()) else { return Ok(None) };
    let own = session.workspace.places.config.join("AGENTS.md");
    if !text(session, &own)?.unwrap_or_default().contains(theirs.trim()) {
        let mut bytes = if own.exists() { std::fs::read(&own).map_err(WorkspaceError::io(&own))? } else { Vec::new() };
        bytes.extend(format!("{}{}\n", if bytes.is_empty() { "" } else { "\n" }, theirs.trim()).bytes());
        write_own_file(&own.canonicalize().unwrap_or(own.clone()), &bytes)?;
    }
    Ok(Some(format!("in {}", own.display())))
}
