//! The links between regions. They are worked out when asked for, so that a change to one file never leaves another's
//! links stale.

use kinglet_lang::{Family, Import, NameUsage};

use super::cache::MappedFile;
use super::references::Reference;
use super::resolve::is_common_method;
use super::scan::RegionRow;
use super::{Map, MapError};
use crate::{Region, search_terms};

/// A reference in one region to a symbol that another defines.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Link {
    /// The region that holds the reference.
    pub from: Region,
    /// The definition that is referred to.
    pub to: Region,
    /// How the name is used, such as in an import or a call.
    pub usage: NameUsage,
}

impl Map {
    /// Finds what `region` refers to, other than itself.
    pub fn links_from(&self, region: &Region) -> Result<Vec<Link>, MapError> {
        let file = self.file(&region.path)?;
        let index = file.rows.partition_point(|row| row.region.heading < region.heading);
        let Some(row) = file.rows.get(index) else { return Ok(Vec::new()) };
        let mut links = Vec::new();
        for reference in row.references() {
            let targets = self.resolve(&file, region, reference)?.into_iter().filter(|to| to != region);
            links.extend(targets.map(|to| Link { from: region.clone(), to, usage: reference.usage }));
        }
        Ok(links)
    }

    /// Finds what refers to `symbol`, under its own name or one that an import gives it. Tests come last.
    pub fn links_to(&self, symbol: &Region) -> Result<Vec<Link>, MapError> {
        let names = self.name_and_aliases(&symbol.name)?;
        let mut rows: Vec<RegionRow> = Vec::new();
        for name in &names {
            rows.extend(self.rows_mentioning(name)?);
        }
        let mut links = Vec::new();
        for row in rows.iter().filter(|row| row.region != *symbol) {
            for reference in row.references().filter(|reference| names.iter().any(|name| name == reference.name)) {
                let link = Link { from: row.region.clone(), to: symbol.clone(), usage: reference.usage };
                if links.contains(&link) {
                    continue;
                }
                let file = self.file(&row.region.path)?;
                if self.resolve(&file, &row.region, reference)?.contains(symbol) {
                    links.push(link);
                }
            }
        }
        links.sort_by_key(|link| (link.from.is_test, link.from.path.clone(), link.from.heading));
        Ok(links)
    }

    /// Finds the regions that still refer to `removed`, a definition that its file no longer has.
    pub fn dangling_references_to(&self, removed: &Region) -> Result<Vec<Region>, MapError> {
        let mut referrers = Vec::new();
        for row in self.rows_mentioning(&removed.name)? {
            let file = self.file(&row.region.path)?;
            for reference in row.references().filter(|reference| may_mean(removed, &file, &row.region, *reference)) {
                let is_dangling = self.resolve(&file, &row.region, reference)?.is_empty();
                if is_dangling && referrers.last() != Some(&row.region) {
                    referrers.push(row.region.clone());
                }
            }
        }
        Ok(referrers)
    }

    /// Returns `name`, and then each other name under which some file imports it.
    fn name_and_aliases(&self, name: &str) -> Result<Vec<String>, MapError> {
        let mut names = vec![name.to_owned()];
        for path in self.store.files_importing(name)? {
            for Import { name: imported, local, .. } in self.store.imports(&path)? {
                if imported == name && !names.contains(&local) {
                    names.push(local);
                }
            }
        }
        Ok(names)
    }

    fn rows_mentioning(&self, name: &str) -> Result<Vec<RegionRow>, MapError> {
        Ok(self.store.rows_mentioning(name, &text_query(name))?)
    }
}

/// Guesses whether `reference`, in the region `from` of `file`, was meant for the definition `removed`. It cannot be
/// resolved as usual, because the map no longer has that definition.
fn may_mean(removed: &Region, file: &MappedFile, from: &Region, reference: Reference) -> bool {
    if reference.name != removed.name {
        return false;
    }
    let stem = file_stem(removed);
    let is_imported_from_elsewhere = file
        .import_of(reference.name)
        .is_some_and(|import| !import.files.contains(&removed.path) && !import.module.contains(stem));
    if is_imported_from_elsewhere {
        return false;
    }
    let is_in_reach = from.path == removed.path || can_see_file_of(removed, file);
    if removed.owner.is_empty() {
        let is_module = |receiver: &str| receiver.ends_with(stem) || file.import_of(receiver).is_some();
        is_in_reach && reference.receiver.is_none_or(is_module)
    } else if reference.receiver.is_some() {
        is_in_reach || !is_common_method(reference.name)
    } else {
        from.owner == removed.owner && file.has_implicit_self()
    }
}

/// Tells whether `file` imports the file that `removed` was in, or is in a language that may need no import.
fn can_see_file_of(removed: &Region, file: &MappedFile) -> bool {
    let stem = file_stem(removed);
    // If the whole file is gone, an import can be recognised only by its name.
    let imports_by_name = file.imports.iter().any(|import| {
        let last_component = import.module.rsplit('/').next().unwrap_or_default();
        import.name == stem || last_component.split('.').next() == Some(stem)
    });
    let needs_import = matches!(file.family, Family::Python | Family::JavaScript | Family::Rust);
    !needs_import || imports_by_name || file.imports_file(&removed.path)
}

/// Returns the name of the file that holds `region`, up to its first dot.
fn file_stem(region: &Region) -> &str {
    region.path.file_name().split('.').next().unwrap_or_default()
}

/// Builds a full-text query that matches any text that holds `name`. It is empty if the name's parts are too common to
/// be stored.
fn text_query(name: &str) -> String {
    let conditions: Vec<String> = search_terms(name)
        .into_iter()
        .filter(|part| part.is_ascii() && !matches!(part.as_str(), "self" | "def"))
        .map(|part| format!("text:\"{part}\""))
        .collect();
    conditions.join(" AND ")
}
