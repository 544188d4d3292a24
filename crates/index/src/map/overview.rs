//! Describes the whole project in a given number of tokens.

use kinglet_base::{ProjectPath, estimate_tokens};
use kinglet_lang::{DefinitionKind, Language};
use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::scan::is_mapped;
use super::{Map, MapError};
use crate::Region;

/// Only the imports of this many files are counted, which keeps an overview of a huge project quick.
const MAX_IMPORTERS: usize = 400;
/// The overview is filled in passes, each of which gives a file up to this many names while there is room.
const NAMES_PER_PASS: [usize; 3] = [0, 3, 12];
/// The line about the files that are left out names up to this many folders.
const MAX_OMITTED_FOLDERS: usize = 5;

impl Map {
    /// Lists, in about `tokens` tokens, the files that most others import, with their main names as far as there is
    /// room, and then counts the rest.
    pub fn overview(&self, tokens: usize) -> Result<String, MapError> {
        let files = self.files_by_importance()?;
        let Some(mut room) = tokens.checked_sub(estimate_tokens(&describe_omitted(&files))) else {
            return Ok(String::new());
        };
        let mut lines: BTreeMap<&ProjectPath, String> = BTreeMap::new();
        for max_names in NAMES_PER_PASS {
            // Paths alone get half of the room, so that some files can say what they hold.
            let reserve = if max_names == 0 { room / 2 } else { 0 };
            for &path in &files {
                let line = self.describe_file(path, max_names)?;
                let already_spent = lines.get(path).map_or(0, |earlier| estimate_tokens(earlier));
                let cost = estimate_tokens(&line).saturating_sub(already_spent);
                if cost + reserve > room {
                    break;
                }
                room -= cost;
                lines.insert(path, line);
            }
        }
        let omitted = describe_omitted(&files[lines.len()..]);
        Ok(lines.into_values().collect::<String>() + &omitted)
    }

    /// Sorts the mapped files by their group, then by how many files import them, and then by their depth.
    fn files_by_importance(&self) -> Result<Vec<&ProjectPath>, MapError> {
        let mut files: Vec<&ProjectPath> = self.files.iter().filter(|path| is_mapped(path)).collect();
        files.sort_by_cached_key(|path| (group_rank(path), path.as_str().matches('/').count()));
        let mut importer_counts: BTreeMap<ProjectPath, usize> = BTreeMap::new();
        for path in files.iter().take(MAX_IMPORTERS) {
            let mut modules: Vec<String> = self.store.imports(path)?.into_iter().map(|import| import.module).collect();
            modules.dedup();
            for imported in modules.iter().flat_map(|module| self.module_files(path, module)) {
                *importer_counts.entry(imported).or_default() += 1;
            }
        }
        files.sort_by_cached_key(|path| (group_rank(path), Reverse(importer_counts.get(*path).copied())));
        Ok(files)
    }

    /// Writes a line with the file's path and, unless it is a test, up to `max_names` of its main names.
    fn describe_file(&self, path: &ProjectPath, max_names: usize) -> Result<String, MapError> {
        let mut regions = if max_names == 0 || path.is_test() { Vec::new() } else { self.regions_in(path)? };
        regions.retain(is_main_definition);
        regions.sort_by_key(|region| (!region.owner.is_empty(), region.kind != DefinitionKind::Type));
        let names = regions.iter().take(max_names).map(|region| region.name.as_str()).collect::<Vec<_>>().join(", ");
        Ok(if names.is_empty() { format!("{path}\n") } else { format!("{path}: {names}\n") })
    }
}

/// Sorts tests after everything else, and code before other files.
fn group_rank(path: &ProjectPath) -> (bool, bool) {
    (path.is_test(), Language::of_file(path).name.is_empty())
}

fn is_main_definition(region: &Region) -> bool {
    matches!(region.kind, DefinitionKind::Function | DefinitionKind::Type)
        && !region.is_test
        && !region.name.starts_with('_')
}

/// Writes a line that counts the `omitted` files and names the top folders that hold most of them.
fn describe_omitted(omitted: &[&ProjectPath]) -> String {
    if omitted.is_empty() {
        return String::new();
    }
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for path in omitted {
        let top_folder = path.as_str().split_once('/').map_or(".", |(folder, _)| folder);
        *counts.entry(top_folder).or_default() += 1;
    }
    let mut counts: Vec<(&str, usize)> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| Reverse(*count));
    let folders: Vec<String> =
        counts.iter().take(MAX_OMITTED_FOLDERS).map(|(folder, _)| format!("{folder}/")).collect();
    format!("{} more, in {}\n", omitted.len(), folders.join(" "))
}
