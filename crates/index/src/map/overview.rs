//! The project in a given number of tokens.

use kinglet_model::estimate_tokens;
use kinglet_workspace::ProjectPath;
use std::collections::BTreeMap;

use super::scan::is_mapped;
use super::{Map, MapError};
use kinglet_lang::{Kind, Language};

/// Only this many files are weighed, which keeps an overview of a huge project quick.
const MOST_FILES: usize = 400;
const NAMES_PER_FILE: [usize; 3] = [0, 3, 12];

impl Map {
    /// The files that most others import, with their main names as far as there is room, and a count of the rest.
    pub fn overview(&self, tokens: usize) -> Result<String, MapError> {
        let mut files = Vec::from_iter(self.files.iter().filter(|path| is_mapped(path)));
        let standing = |path: &ProjectPath| (path.is_test(), Language::of_file(path).name.is_empty());
        files.sort_by_cached_key(|path| (standing(path), path.as_str().matches('/').count()));
        let mut importers = BTreeMap::<ProjectPath, usize>::new();
        for path in files.iter().take(MOST_FILES) {
            let mut modules = Vec::from_iter(self.store.imports(path)?.into_iter().map(|import| import.module));
            modules.dedup();
            modules
                .iter()
                .flat_map(|module| self.module_files(path, module))
                .for_each(|file| *importers.entry(file).or_default() += 1);
        }
        files.sort_by_cached_key(|path| (standing(path), std::cmp::Reverse(importers.get(*path).copied())));

        let rest = |shown: usize| {
            let mut folders = BTreeMap::<&str, usize>::new();
            files[shown..].iter().for_each(|path| {
                *folders.entry(path.as_str().split_once('/').map_or(".", |it| it.0)).or_default() += 1
            });
            let mut folders = Vec::from_iter(folders);
            folders.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
            let folders = Vec::from_iter(folders.iter().take(5).map(|(folder, _)| format!("{folder}/")));
            if folders.is_empty() {
                String::new()
            } else {
                format!("{} more, in {}\n", files.len() - shown, folders.join(" "))
            }
        };
        let Some(mut room) = tokens.checked_sub(estimate_tokens(&rest(0))) else { return Ok(String::new()) };
        let mut lines = BTreeMap::<&ProjectPath, String>::new();
        for names in NAMES_PER_FILE {
            // Paths alone get half of the room, so that some files can say what they hold.
            let reserve = if names == 0 { room / 2 } else { 0 };
            for path in &files {
                let regions = if names == 0 || path.is_test() { Vec::new() } else { self.regions_in(path)? };
                let mut main = Vec::from_iter(regions.iter().filter(|it| {
                    matches!(it.kind, Kind::Function | Kind::Type) && !it.is_test && !it.name.starts_with('_')
                }));
                main.sort_by_key(|it| (!it.owner.is_empty(), it.kind != Kind::Type));
                let listed = Vec::from_iter(main.iter().take(names).map(|it| it.name.as_str())).join(", ");
                let line = if listed.is_empty() { format!("{path}\n") } else { format!("{path}: {listed}\n") };
                let cost = estimate_tokens(&line).saturating_sub(lines.get(path).map_or(0, |old| estimate_tokens(old)));
                let Some(left) = room.checked_sub(cost).filter(|left| *left >= reserve) else { break };
                room = left;
                lines.insert(path, line);
            }
        }
        let rest = rest(lines.len());
        Ok(String::from_iter(lines.into_values()) + &rest)
    }
}
