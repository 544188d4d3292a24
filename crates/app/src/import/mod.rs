//! `kinglet import`: imports the data of 1bcoder, aicoder and verysmolcode, the three tools that Kinglet replaces.
//!
//! Invariants: those tools' files are only read. None of Kinglet's own data is replaced, so a second run adds only what
//! is new.

mod conversations;
mod projects;
mod report;
mod settings;
mod sources;
mod translation;

use kinglet_base::Result;
use kinglet_session::{Env, Setup};
use kinglet_workspace::{Authority, WorkspaceError};
use std::path::Path;

use report::ImportReport;
use sources::{ToolFolders, read_text};

/// Imports all that can be found, and shows a table of what became of each thing.
pub fn run(env: &mut Env, authority: Authority, setup: &Setup) -> Result<String> {
    let folders = ToolFolders::of(&env.workspace.places);
    let mut report = ImportReport::default();
    settings::import(env, authority, &folders, &mut report)?;
    import_instructions(env, authority, &folders, &mut report);
    projects::import(env, authority, setup, &folders, &mut report)?;
    if folders.onebcoder.is_dir() {
        report.add("1bcoder", "scripts, agents, aliases and the like", "used where they are");
    }
    if folders.aicoder.join("rag").is_dir() {
        report.add("aicoder", "knowledge base", "left; add documents again with /knowledge");
    }
    if report.is_empty() {
        return Ok(format!(
            "There is nothing to import in {}, {} or {}.",
            folders.onebcoder.display(),
            folders.aicoder.display(),
            folders.verysmolcode.display()
        ));
    }
    report.show(&env.user)
}

fn import_instructions(env: &Env, authority: Authority, folders: &ToolFolders, report: &mut ImportReport) {
    let files =
        [("aicoder", folders.aicoder.join("AICODER.md")), ("verysmolcode", folders.verysmolcode.join("AGENTS.md"))];
    for (tool, file) in files {
        if let Some(outcome) = report.or_default(append_instructions(env, authority, &file)) {
            report.add(tool, "instructions", outcome);
        }
    }
}

/// Appends the text of `file` to the user's own `AGENTS.md`, unless it is already there. Returns the outcome for the
/// report, or `None` if `file` is missing or empty.
fn append_instructions(env: &Env, authority: Authority, file: &Path) -> Result<Option<String>> {
    let imported = read_text(env, authority, file)?.unwrap_or_default();
    let imported = imported.trim();
    if imported.is_empty() {
        return Ok(None);
    }
    let own = env.workspace.places.config_path("AGENTS.md");
    if !read_text(env, authority, &own)?.unwrap_or_default().contains(imported) {
        let mut bytes = if own.exists() { std::fs::read(&own).map_err(WorkspaceError::io(&own))? } else { Vec::new() };
        if !bytes.is_empty() {
            bytes.push(b'\n');
        }
        bytes.extend(imported.bytes());
        bytes.push(b'\n');
        own.write(&bytes)?;
    }
    Ok(Some(format!("in {}", own.display())))
}
