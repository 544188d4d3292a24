//! How far each stopped script has got. It is kept apart, so that running a script never changes it.

use kinglet_workspace::{fingerprint, write_own_file};
use serde::{Deserialize, Serialize};

use std::path::PathBuf;

use super::Script;
use crate::automation::Named;
use crate::session::Session;
use crate::stop::Stop;

const FORMAT_VERSION: u32 = 1;

/// `scripts/HASH.json`
#[derive(Serialize, Deserialize)]
struct Progress {
    version: u32,
    done: usize,
    /// Of the steps that are done, so that the rest may be corrected.
    fingerprint: String,
    /// As they were after those steps.
    variables: Named,
    parameters: Named,
}

fn place(session: &Session, script: &Script) -> PathBuf {
    let name = &fingerprint(script.file.to_string().as_bytes())[..16];
    session.workspace.places.project_data(session.workspace.root()).join(format!("scripts/{name}.json"))
}

fn fingerprint_of(script: &Script, done: usize) -> String {
    fingerprint(String::from_iter(script.lines.iter().take(done).map(|line| format!("{}\n", line.text))).as_bytes())
}

fn read(session: &Session, script: &Script) -> Option<Progress> {
    let progress: Progress = serde_json::from_slice(&std::fs::read(place(session, script)).ok()?).ok()?;
    Some(progress).filter(|it| it.version == FORMAT_VERSION && it.fingerprint == fingerprint_of(script, it.done))
}

pub fn done(session: &Session, script: &Script) -> usize {
    read(session, script).map_or(0, |progress| progress.done)
}

/// Its variables, and its parameters.
pub fn values(session: &Session, script: &Script) -> (Named, Named) {
    read(session, script).map(|progress| (progress.variables, progress.parameters)).unwrap_or_default()
}

pub fn forget(session: &Session, script: &Script) {
    let _ = std::fs::remove_file(place(session, script));
}

pub fn record(session: &Session, script: &Script, done: usize, parameters: &Named) -> Result<(), Stop> {
    let [variables, parameters] = [&session.settings.vars, parameters]
        .map(|named| named.iter().map(|(name, value)| (name.clone(), session.user.keys.hide(value))).collect());
    let fingerprint = fingerprint_of(script, done);
    let json = serde_json::to_vec(&Progress { version: FORMAT_VERSION, done, fingerprint, variables, parameters });
    let json = json.map_err(Stop::not_achieved)?;
    // A team's workers may share a script.
    Ok(session.workspace.exclusively(|| write_own_file(&place(session, script), &json))??)
}
