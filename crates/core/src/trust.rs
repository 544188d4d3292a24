//! A project's settings, aliases, agents and the like name commands to run and hosts to call, so they do nothing until the user trusts them.
//!
//! Invariant: trust is in a file's content. Any edit to the file withdraws it.

use kinglet_workspace::{ProjectPath, Text, Workspace, fingerprint, write_own_file};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::session::Session;
use crate::settings::{PROJECT_FILE, file};
use crate::stop::Stop;
use crate::{Event, wording};

const FORMAT_VERSION: u32 = 1;
const LARGEST_FILE: u64 = 64 << 10;

/// `trust.json`
#[derive(Serialize, Deserialize)]
struct Trusted {
    version: u32,
    /// The SHA-256 of each trusted file, by its path in the project.
    files: BTreeMap<String, String>,
}

fn record(workspace: &Workspace) -> PathBuf {
    workspace.places.project_data(workspace.root()).join("trust.json")
}

/// A record that cannot be read trusts nothing, and the user is asked again.
fn trusted(workspace: &Workspace) -> BTreeMap<String, String> {
    let trusted =
        std::fs::read(record(workspace)).ok().and_then(|bytes| serde_json::from_slice::<Trusted>(&bytes).ok());
    trusted.filter(|trusted| trusted.version == FORMAT_VERSION).map_or_else(BTreeMap::new, |trusted| trusted.files)
}

pub fn covers(workspace: &Workspace, path: &ProjectPath, content: &[u8]) -> bool {
    trusted(workspace).get(path.as_str()) == Some(&fingerprint(content))
}

fn store(workspace: &Workspace, files: BTreeMap<String, String>) -> Result<(), Stop> {
    let json = serde_json::to_vec_pretty(&Trusted { version: FORMAT_VERSION, files }).map_err(Stop::not_achieved)?;
    Ok(write_own_file(&record(workspace), &json)?)
}

/// Trusts each file while it has that content.
pub fn grant(workspace: &Workspace, more: impl IntoIterator<Item = (ProjectPath, Vec<u8>)>) -> Result<(), Stop> {
    workspace.exclusively(|| {
        let mut files = trusted(workspace);
        files.extend(more.into_iter().map(|(path, content)| (path.to_string(), fingerprint(&content))));
        store(workspace, files)
    })?
}

pub fn withdraw(workspace: &Workspace) -> Result<(), Stop> {
    store(workspace, BTreeMap::new())
}

/// Whether a file of the project is trusted, once the user has been shown it and asked if need be.
pub fn asks_about(session: &Session, path: &ProjectPath, content: &[u8]) -> Result<bool, Stop> {
    let Session { workspace, user, .. } = session;
    if covers(workspace, path, content) {
        return Ok(true);
    } else if !session.trusts {
        user.note(format!("This project has a file of its own, {path}:"));
        user.show(Event::Excerpt(
            str::from_utf8(content).unwrap_or("(a program that is not text)").trim_end().to_owned(),
        ));
        if !user.agrees_in_person("Trust it?") {
            return Ok(false);
        }
    }
    grant(workspace, [(path.clone(), content.to_vec())]).map(|()| true)
}

pub fn project_path() -> ProjectPath {
    ProjectPath::new(PROJECT_FILE).unwrap_or_default()
}

/// The project's settings, trusted or not.
pub fn project_file(workspace: &Workspace) -> Result<Option<Text>, Stop> {
    let Ok(file) = project_path().under(workspace.root()).metadata() else { return Ok(None) };
    if !file.is_file() || file.len() > LARGEST_FILE {
        let most = wording::size(LARGEST_FILE);
        return Err(Stop::bad_usage(format!("{PROJECT_FILE} is not a file of at most {most}; correct or remove it")));
    }
    file::text_of(PROJECT_FILE, workspace.read(&project_path())?.unwrap_or_default()).map(Some)
}

/// The text of the project's settings, if it has any and they are trusted.
pub fn project_settings(session: &Session, trust_now: bool) -> Result<Option<String>, Stop> {
    let Session { workspace, user, .. } = session;
    let Some(text) = project_file(workspace)?.map(|text| text.view().to_owned()) else { return Ok(None) };
    if covers(workspace, &project_path(), text.as_bytes()) {
        return Ok(Some(text));
    }
    if !trust_now {
        user.note(format!("This project has settings of its own, in {PROJECT_FILE}:"));
        user.show(Event::Excerpt(text.trim_end().to_owned()));
        if !user.agrees_in_person("Trust them?") {
            user.warn(format!(
                "{PROJECT_FILE} is not trusted, so it is ignored; --trust or /trust accepts it as it is now"
            ));
            return Ok(None);
        }
    }
    grant(workspace, [(project_path(), text.clone().into())])?;
    Ok(Some(text))
}
