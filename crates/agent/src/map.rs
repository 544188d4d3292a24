//! Opens and queries the project map, which is the index of the project's definitions and their uses.
//!
//! Invariant: the stored map is only a cache. If it is damaged it is rebuilt, which costs time but loses nothing.

use kinglet_base::wording::{excerpt, list};
use kinglet_base::{ChangeSet, Error, FileChange, Result, Text};
use kinglet_index::{LocateQuery, Map, MapError, MapOptions, Region, regions};
use kinglet_lang::{DefinitionKind, NameUsage, line_span};
use kinglet_session::Env;

/// Progress is reported only at multiples of this many files, since fewer are indexed too quickly to need it.
const QUIET_FILES: usize = 50;
const MAX_DEFINITIONS: usize = 3;
const MAX_USES: usize = 30;
const MAX_NEAR_MISSES: usize = 3;
const MAX_REMOVALS_CHECKED: usize = 20;

/// Opens the map and brings it up to date, showing the progress if that takes long.
pub fn open(env: &Env) -> Result<Map, MapError> {
    let settings = &env.settings().workspace;
    let on_progress = |done: usize, total: usize| {
        let tenth = |files: usize| files * 10 / total;
        if done.is_multiple_of(QUIET_FILES) && tenth(done) != tenth(done - QUIET_FILES) {
            env.user.waiting(format!("Mapping the project: {done} of {total} files"));
        }
    };
    let options = MapOptions {
        ignored_folders: &settings.ignore_dirs,
        ignored_extensions: &settings.ignore_extensions,
        cancel: &env.user.cancel,
        on_progress: &on_progress,
    };
    Map::open(env.workspace, &options)
}

/// Runs `query` on the map. If the stored map turns out to be damaged, it is rebuilt and the query is retried.
pub fn with<T>(env: &Env, query: impl Fn(&Map) -> Result<T, MapError>) -> Result<T> {
    let ask = || query(&open(env)?);
    match ask() {
        Err(MapError::Store(_)) => {
            Map::discard(env.workspace);
            Ok(ask()?)
        }
        answer => Ok(answer?),
    }
}

/// Runs `query` for work that can do without the map. It gives the default if mapping is off or fails.
pub fn if_possible<T: Default>(env: &Env, query: impl Fn(&Map) -> Result<T, MapError>) -> T {
    if env.settings().workspace.auto_scan { with(env, query).unwrap_or_default() } else { T::default() }
}

/// Reads a region's lines from its file. They are empty if the file cannot be read as text.
pub fn code_of(env: &Env, region: &Region) -> String {
    let Some(text) = env.workspace.read(&region.path).ok().flatten().and_then(Text::new) else {
        return String::new();
    };
    text.view()[line_span(text.view(), &region.lines)].to_owned()
}

/// Says where `name` is defined, with the first definitions' code, and what uses it.
pub fn symbol(env: &Env, name: &str) -> Result<String> {
    with(env, |map| {
        let definitions = map.symbols(name)?;
        if definitions.is_empty() {
            return Ok(Err(undefined(map, name)?));
        }
        let (first, others) = definitions.split_at(definitions.len().min(MAX_DEFINITIONS));
        let mut paragraphs = Vec::new();
        for definition in first {
            paragraphs.push(format!("{definition}\n{}\n{}", code_of(env, definition), uses_of(map, definition)?));
        }
        if !others.is_empty() {
            paragraphs.push(format!("Also defined at {}", list(others)));
        }
        Ok(Ok(paragraphs.join("\n\n")))
    })?
}

fn undefined(map: &Map, name: &str) -> Result<Error, MapError> {
    let alike = map.locate(LocateQuery { text: name, ..LocateQuery::default() }, MAX_NEAR_MISSES)?;
    let remedy = if alike.is_empty() {
        "check the spelling".to_owned()
    } else {
        format!("the nearest are {}", list(alike.iter().map(|hit| &hit.region)))
    };
    Ok(Error::not_achieved(format!("nothing in the project defines {}; {remedy}", excerpt(name, 80))))
}

fn uses_of(map: &Map, definition: &Region) -> Result<String, MapError> {
    let mut links = map.links_to(definition)?;
    links.retain(|link| link.usage != NameUsage::Import);
    links.dedup_by_key(|link| link.from.clone());
    if links.is_empty() {
        return Ok("No use was found.".to_owned());
    }
    let mut lines = vec!["Used by:".to_owned()];
    lines.extend(links.iter().take(MAX_USES).map(|link| format!("  {}", link.from)));
    if links.len() > MAX_USES {
        lines.push(format!("  and {} more", links.len() - MAX_USES));
    }
    Ok(lines.join("\n"))
}

/// Returns a sentence for each definition that `changes` removed but other code still uses. The changes must already be
/// on disk.
pub(crate) fn dangling(env: &Env, changes: &ChangeSet) -> Vec<String> {
    let removed: Vec<_> = changes.0.iter().flat_map(removed_definitions).collect();
    if removed.is_empty() {
        return Vec::new();
    }
    if_possible(env, |map| {
        let mut sentences = Vec::new();
        for gone in removed.iter().take(MAX_REMOVALS_CHECKED) {
            let users = map.dangling_references_to(gone)?;
            if !users.is_empty() {
                let name = gone.full_name();
                sentences.push(format!("{name} is gone from {}, but still used at {}", gone.path, list(users)));
            }
        }
        Ok(sentences)
    })
}

fn removed_definitions(change: &FileChange) -> Vec<Region> {
    let [mut before, after] = change.views().map(|text| regions(&change.path, &text));
    let is_kept = |old: &Region| after.iter().any(|new| new.name == old.name && new.owner == old.owner);
    before.retain(|old| old.is_symbol() && old.kind != DefinitionKind::Entry && !is_kept(old));
    before
}
