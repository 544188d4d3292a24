//! A project's settings, aliases, agents and the like name commands to run and hosts to call, so they do nothing
//! until the user trusts them.
//!
//! Invariant: trust is tied to a hash of the file's content, so any edit to the file withdraws it.

use kinglet_base::{Error, ProjectPath, Result, Text, fingerprint, wording};
use kinglet_protocol::Event;
use kinglet_workspace::{Store, Workspace};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

use crate::env::Env;
use crate::settings::{PROJECT_FILE, file};

const FORMAT_VERSION: u32 = 1;
const MAX_SETTINGS_FILE_BYTES: u64 = 64 << 10;

/// The content of `trust.json`.
#[derive(Default, Serialize, Deserialize)]
struct TrustedFiles {
    /// The SHA-256 of each trusted file, by its path in the project.
    files: BTreeMap<String, String>,
}

fn store(workspace: &Workspace) -> Store<TrustedFiles> {
    Store::new(workspace.data_path("trust.json"), FORMAT_VERSION)
}

/// Loads the trusted files. If `trust.json` cannot be read, nothing is trusted and the user is asked again.
fn trusted(workspace: &Workspace) -> TrustedFiles {
    store(workspace).load().ok().flatten().unwrap_or_default()
}

/// Whether the user has trusted the file at `path` with just this content.
pub fn covers(workspace: &Workspace, path: &ProjectPath, content: &[u8]) -> bool {
    trusted(workspace).files.get(path.as_str()) == Some(&fingerprint(content))
}

/// Trusts each file for as long as it has that content.
pub fn grant(workspace: &Workspace, files: impl IntoIterator<Item = (ProjectPath, Vec<u8>)>) -> Result<()> {
    workspace.exclusively(|| {
        let mut trusted = trusted(workspace);
        trusted.files.extend(files.into_iter().map(|(path, content)| (path.to_string(), fingerprint(&content))));
        Ok(store(workspace).save(&trusted)?)
    })?
}

/// Stops trusting every file of the project.
pub fn withdraw(workspace: &Workspace) -> Result<()> {
    Ok(store(workspace).save(&TrustedFiles::default())?)
}

/// Whether a project file is trusted. If it is not yet, shows it and asks the user, unless `--trust` was given.
pub(crate) fn ask_about(env: &Env, path: &ProjectPath, content: &[u8]) -> Result<bool> {
    if covers(env.workspace, path, content) {
        return Ok(true);
    }
    if !env.trusts {
        let text = str::from_utf8(content).unwrap_or("(a program that is not text)");
        env.user.note(format!("This project has a file of its own, {path}:"));
        env.user.show(Event::Excerpt(text.trim_end().to_owned()));
        if !env.user.agrees_in_person("Trust it?") {
            return Ok(false);
        }
    }
    grant(env.workspace, [(path.clone(), content.to_vec())])?;
    Ok(true)
}

/// Returns the path of the project's settings file.
pub fn project_path() -> ProjectPath {
    ProjectPath::new(PROJECT_FILE).unwrap_or_default()
}

/// Reads the project's settings file, trusted or not, if there is one.
pub fn project_file(workspace: &Workspace) -> Result<Option<Text>> {
    let Ok(metadata) = project_path().under(workspace.root()).metadata() else { return Ok(None) };
    if !metadata.is_file() || metadata.len() > MAX_SETTINGS_FILE_BYTES {
        let most = wording::size(MAX_SETTINGS_FILE_BYTES);
        return Err(Error::bad_usage(format!("{PROJECT_FILE} is not a file of at most {most}; correct or remove it")));
    }
    file::text_of(PROJECT_FILE, workspace.read(&project_path())?.unwrap_or_default()).map(Some)
}

/// Returns the text of the project's settings, if it has any and they are trusted. It asks unless `trust_now` is set.
pub(crate) fn project_settings(env: &Env, trust_now: bool) -> Result<Option<String>> {
    let Env { workspace, user, .. } = env;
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
