//! The files that the map commands keep in the project, such as `map.txt`.
//!
//! Invariant: writing these files is not recorded in the undo journal, so `/undo` still reverts the last real edit.

use kinglet_base::{Error, ProjectPath, Result, Text};
use kinglet_session::Env;

/// The chart that `map index` wrote last.
pub const MAP: &str = "map.txt";
/// The chart that `map index` wrote before the last one.
pub const PREVIOUS_MAP: &str = "map.prev.txt";

/// Returns the text of the file `name`, or `None` if there is no such text file.
pub fn read(env: &Env, name: &str) -> Result<Option<String>> {
    let bytes = env.workspace.read(&path_of(env, name)?)?;
    Ok(bytes.and_then(Text::new).map(|text| text.view().to_owned()))
}

/// Replaces the file `name`, and returns where it is.
pub fn write(env: &Env, name: &str, text: &str) -> Result<ProjectPath> {
    let path = path_of(env, name)?;
    let is_linked = || Error::not_achieved(format!("{path} is behind a link; make it an ordinary file"));
    let file = env.workspace.output_path(&path).ok_or_else(is_linked)?;
    file.write(text.as_bytes())?;
    Ok(path)
}

/// Returns the path of the file `name`: in `.1bcoder/` if the project has that folder from 1bcoder, a tool that Kinglet
/// replaces, and otherwise in `.kinglet/`.
fn path_of(env: &Env, name: &str) -> Result<ProjectPath> {
    let folder = if env.workspace.root().join(".1bcoder").is_dir() { ".1bcoder" } else { ".kinglet" };
    let path = format!("{folder}/{name}");
    let leads_outside = || Error::not_achieved(format!("{path} leads out of the project; make it an ordinary file"));
    env.workspace.confine(&path).ok_or_else(leads_outside)
}
