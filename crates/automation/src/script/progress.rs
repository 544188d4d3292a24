//! Records how far each stopped script got. The record is a separate file, so that saving progress never changes the
//! script.

use kinglet_base::{Result, fingerprint};
use kinglet_session::Env;
use kinglet_workspace::Store;
use serde::{Deserialize, Serialize};

use super::Script;
use crate::expand::Named;

const FORMAT_VERSION: u32 = 1;
/// How much of the hash of a script's path names its file.
const NAME_LENGTH: usize = 16;

/// The content of `scripts/HASH.json`.
#[derive(Default, Serialize, Deserialize)]
pub struct ScriptProgress {
    /// How many lines are done, from the first on.
    pub done: usize,
    /// A hash of the finished lines. It leaves out the other lines, so the user can correct those and still resume.
    fingerprint: String,
    /// The variables as they were after those lines.
    pub variables: Named,
    /// The parameters that the script was started with.
    pub parameters: Named,
}

fn store(env: &Env, script: &Script) -> Store<ScriptProgress> {
    let hash = fingerprint(script.file.to_string().as_bytes());
    Store::new(env.workspace.data_path(&format!("scripts/{}.json", &hash[..NAME_LENGTH])), FORMAT_VERSION)
}

fn fingerprint_of_first(script: &Script, count: usize) -> String {
    let text: String = script.lines.iter().take(count).map(|line| format!("{}\n", line.text)).collect();
    fingerprint(text.as_bytes())
}

/// Returns the saved progress of `script`. Returns no progress if the record is unusable or a finished line has
/// changed.
pub fn load(env: &Env, script: &Script) -> ScriptProgress {
    let saved = store(env, script).load().ok().flatten();
    saved.filter(|saved| saved.fingerprint == fingerprint_of_first(script, saved.done)).unwrap_or_default()
}

/// Removes the record of `script`, if there is one.
pub fn forget(env: &Env, script: &Script) {
    let _ = store(env, script).remove();
}

/// Records that the first `done` lines of `script` are done.
pub fn record(env: &Env, script: &Script, done: usize, parameters: &Named) -> Result<()> {
    let without_keys =
        |named: &Named| named.iter().map(|(name, value)| (name.clone(), env.user.hide_keys(value))).collect();
    let progress = ScriptProgress {
        done,
        fingerprint: fingerprint_of_first(script, done),
        variables: without_keys(&env.settings().vars),
        parameters: without_keys(parameters),
    };
    // Take the lock, since several workers of a team may be running the same script.
    Ok(env.workspace.exclusively(|| store(env, script).save(&progress))??)
}
