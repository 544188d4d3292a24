//! Finds and reads the files that a model names.
//!
//! Invariant: a path from here is inside the project, and not one that the user keeps from models.

use kinglet_base::wording::{excerpt, list, nearest, size};
use kinglet_base::{ProjectPath, Text};
use kinglet_session::Env;
use kinglet_session::files::read_text_at;
use kinglet_workspace::Authority;

use super::error::{ToolError, advice};

const MAX_QUOTED_PATH_BYTES: usize = 100;

/// Resolves a path that a model wrote. It is relative to the project's root or, if nothing exists there, to the user's
/// working directory.
pub fn resolve(env: &Env, written: &str) -> Result<ProjectPath, ToolError> {
    let workspace = env.workspace;
    let mut written = written.trim().trim_matches('`').to_owned();
    if !cfg!(windows) && !workspace.root().join(&written).exists() {
        written = written.replace('\\', "/");
    }
    let Some(mut path) = workspace.confine(&written).filter(|_| !written.contains(char::is_control)) else {
        let written = excerpt(&written, MAX_QUOTED_PATH_BYTES);
        return advice(format!("{written} is outside the project; give a path relative to the project's folder"));
    };
    if !path.under(workspace.root()).exists()
        && let Some(nearby) = workspace.relative(&env.directory.join(&written))
    {
        path = nearby;
    }
    if workspace.is_private(&path)? || workspace.is_private_as_written(written.as_ref())? {
        return advice(format!("the user keeps {written} from you, in .kingletignore; go on without it"));
    }
    Ok(path)
}

/// Resolves `written`, and fails unless it exists.
pub fn existing(env: &Env, written: &str) -> Result<ProjectPath, ToolError> {
    let path = resolve(env, written)?;
    if path.under(env.workspace.root()).exists() { Ok(path) } else { Err(no_such_file(env, &path)) }
}

/// Says that `path` is not there, and what the model may have meant.
pub fn no_such_file(env: &Env, path: &ProjectPath) -> ToolError {
    let files = env.workspace.files().unwrap_or_default();
    let namesakes: Vec<_> =
        files.iter().filter(|file| file.file_name().eq_ignore_ascii_case(path.file_name())).collect();
    let hint = if !namesakes.is_empty() {
        format!("did you mean {}?", list(namesakes))
    } else if let Some(meant) = nearest(path.as_str(), files.iter().map(ProjectPath::as_str)) {
        format!("did you mean {meant}?")
    } else {
        format!("the project has {}", list(&files))
    };
    ToolError::Advice(format!("there is no {path}; {hint}"))
}

pub fn text_of(env: &Env, authority: Authority, path: &ProjectPath) -> Result<Text, ToolError> {
    let file = path.under(env.workspace.root());
    match file.metadata() {
        Err(_) => Err(no_such_file(env, path)),
        Ok(found) if found.is_dir() => advice(format!("{path} is a folder; list it with ls")),
        Ok(found) if found.len() > env.settings().context.max_file_kb * 1000 => advice(format!(
            "{path} has {}, too much to open; look at a part with bash, as in `head -c 2000`",
            size(found.len())
        )),
        Ok(_) => Ok(read_text_at(env, authority, &file, path.as_str())?),
    }
}
