//! `map index`, `diff`, `idiff` and `find`, which come from 1bcoder, a tool that Kinglet replaces.
//!
//! They work on a [`Chart`]: a summary of what each file defines, and what it uses from other files.

use kinglet_agent::map;
use kinglet_base::wording::{count, list};
use kinglet_base::{Error, ProjectPath, Result};
use kinglet_index::chart::{Chart, Filter};
use kinglet_session::{Env, files};
use kinglet_workspace::Authority;

use super::forms::take_depth;
use super::shown::Shown;
use super::stored::{self, MAP, PREVIOUS_MAP};

/// At this depth a chart has only the names of files.
const FILE_NAMES_DEPTH: usize = 1;
/// At this depth it also has their definitions.
const DEFINITIONS_DEPTH: usize = 2;
/// At this depth it has everything, down to variables.
pub const FULL_DEPTH: usize = 3;

/// Charts the files that `is_wanted` accepts, as they are now.
pub fn chart(env: &Env, has_variables: bool, is_wanted: impl Fn(&ProjectPath) -> bool) -> Result<Chart> {
    map::with(env, |map| map.chart(&is_wanted, has_variables, &env.user.cancel))
}

/// Writes the chart of a folder, or of the whole project, to `map.txt`. Entries for files outside the folder are kept,
/// and the old `map.txt` is saved as `map.prev.txt`.
pub fn index(env: &Env, words: &[&str]) -> Result<String> {
    let (folder, depth) = folder_and_depth(env, words)?;
    let is_inside = |path: &ProjectPath| path.within(&folder).is_some();
    let root = env.workspace.root().display().to_string();
    let fresh = chart(env, depth == FULL_DEPTH, is_inside)?;
    let summary = summarise(&fresh);
    let previous = stored::read(env, MAP)?;

    if !folder.as_str().is_empty() {
        let name = folder.as_str().replace(|character: char| !character.is_alphanumeric(), "_");
        stored::write(env, &format!("map_{name}.txt"), &fresh.text(&root, depth))?;
    }
    let mut whole = Chart::read(previous.as_deref().unwrap_or_default());
    whole.0.retain(|path, _| ProjectPath::new(path).is_some_and(|path| !is_inside(&path)));
    whole.0.extend(fresh.0);
    if let Some(previous) = previous {
        stored::write(env, PREVIOUS_MAP, &previous)?;
    }
    let path = stored::write(env, MAP, &whole.text(&root, depth))?;

    note_skipped_files(env, &folder)?;
    Ok(format!("Wrote {summary} to {path}."))
}

/// Reads the arguments of `map index`, in either order. A number is a depth, unless a folder has that name.
fn folder_and_depth(env: &Env, words: &[&str]) -> Result<(ProjectPath, usize)> {
    let as_depth = |word: &&str| word.parse::<usize>().ok().filter(|_| !files::locate(env, word).is_dir());
    let depth = words.iter().find_map(as_depth).unwrap_or(DEFINITIONS_DEPTH).clamp(DEFINITIONS_DEPTH, FULL_DEPTH);
    let Some(name) = words.iter().find(|word| as_depth(word).is_none()) else {
        return Ok((ProjectPath::default(), depth));
    };
    let path = files::locate(env, name);
    match env.workspace.relative(&path) {
        Some(folder) if path.is_dir() => Ok((folder, depth)),
        _ => Err(Error::bad_usage(format!("{name} is not a folder of the project; give one, or none for all of it"))),
    }
}

fn summarise(chart: &Chart) -> String {
    let definitions: usize = chart.0.values().map(|file| file.defines.len()).sum();
    format!("{} and {}", count(chart.0.len(), "file"), count(definitions, "definition"))
}

/// Tells the user which files of `folder` the map leaves out, grouped by the reason.
fn note_skipped_files(env: &Env, folder: &ProjectPath) -> Result<()> {
    let mut skipped = map::with(env, |map| map.skipped())?;
    skipped.retain(|(path, _)| path.within(folder).is_some());
    skipped.sort_by_key(|(_, why)| *why);
    for group in skipped.chunk_by(|(_, first), (_, second)| first == second) {
        let (_, why) = group[0];
        env.user.note(format!("Left out as {}: {}.", why.reason(), list(group.iter().map(|(path, _)| path))));
    }
    Ok(())
}

/// Compares the last two charts that `map index` wrote.
pub fn diff(env: &Env) -> Result<Shown> {
    let (Some(previous), Some(current)) = (stored::read(env, PREVIOUS_MAP)?, stored::read(env, MAP)?) else {
        return Err(Error::not_achieved(
            "there are not two maps to compare; run `map index` before a change, and `map idiff` after it",
        ));
    };
    let changes = Chart::read(&current).changes_since(&Chart::read(&previous));
    Ok(Shown::new(env, format!("[map diff]  {PREVIOUS_MAP} → {MAP}\n\n{changes}")))
}

/// Writes the chart again, and compares it with the one that it replaces.
pub fn index_and_diff(env: &Env, words: &[&str]) -> Result<Shown> {
    let is_first = stored::read(env, MAP)?.is_none();
    let message = index(env, words)?;
    if is_first {
        return Ok(Shown::saying(format!("{message} The next `map idiff` compares with it.")));
    }
    diff(env)
}

/// Shows the files whose names and contents match the terms in `words`.
pub fn find(env: &Env, authority: Authority, words: &[&str]) -> Result<Shown> {
    let mut terms = words.to_vec();
    let depth = take_depth(&mut terms, "find")?.unwrap_or(FULL_DEPTH);
    let filter = Filter::new(&terms);
    let matches = chart(env, true, |path| filter.admits_name(path.as_str()))?.find(&filter, depth);
    if matches.is_empty() {
        let why = "no file matches; a bare term looks in file names, and \\term in what files hold";
        return Shown::nothing(env, authority, why);
    }
    let separator = if depth == FILE_NAMES_DEPTH { "\n" } else { "\n\n" };
    Ok(Shown::new(env, matches.join(separator)))
}
