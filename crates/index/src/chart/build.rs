//! Builds a chart from the project map.

use kinglet_base::{Cancel, ProjectPath};
use kinglet_lang::DefinitionKind;
use kinglet_workspace::WorkspaceError;
use std::collections::BTreeSet;

use super::{Chart, FileSummary, NameAtLine};
use crate::{Map, MapError, Region};

/// Variables with shorter names than this are left out of a chart.
const MIN_VARIABLE_LENGTH: usize = 3;

impl Map {
    /// Charts the files that `is_wanted` accepts, except those that hold nothing but prose. Their variables are listed
    /// only if `has_variables` is set.
    pub fn chart(
        &self,
        is_wanted: impl Fn(&ProjectPath) -> bool,
        has_variables: bool,
        cancel: &Cancel,
    ) -> Result<Chart, MapError> {
        let mut chart = Chart::default();
        for path in self.files().iter().filter(|path| is_wanted(path)) {
            if cancel.is_cancelled() {
                return Err(WorkspaceError::Cancelled.into());
            }
            if let Some(summary) = self.summarize(path, has_variables)? {
                chart.0.insert(path.to_string(), summary);
            }
        }
        Ok(chart)
    }

    /// Summarises one file, or returns `None` if it holds nothing but prose.
    fn summarize(&self, path: &ProjectPath, has_variables: bool) -> Result<Option<FileSummary>, MapError> {
        let file = self.file(path)?;
        if file.rows.iter().all(|row| row.region.kind == DefinitionKind::Prose) {
            return Ok(None);
        }
        let mut summary = FileSummary::default();
        let mut listed_names = BTreeSet::new();
        for region in file.rows.iter().map(|row| &row.region).filter(|region| region.kind != DefinitionKind::Prose) {
            if is_charted(region) && listed_names.insert(region.name.as_str()) {
                summary.defines.push(NameAtLine { name: region.name.clone(), line: region.heading });
            }
            for link in self.links_from(region)?.into_iter().filter(|link| link.to.path != *path) {
                let used_names = summary.links.entry(link.to.path.to_string()).or_default();
                used_names.entry(link.to.name).or_default().insert(link.usage);
            }
        }
        if has_variables {
            for (name, line) in file.rows.iter().flat_map(|row| row.variables()) {
                if name.len() >= MIN_VARIABLE_LENGTH && name != "self" && listed_names.insert(name) {
                    summary.variables.push(NameAtLine { name: name.to_owned(), line });
                }
            }
        }
        Ok(Some(summary))
    }
}

/// Tells whether `region` is a symbol or a route whose name can be written in a chart's lists.
fn is_charted(region: &Region) -> bool {
    let is_route = region.kind == DefinitionKind::Other && region.name.starts_with('/');
    (region.is_symbol() || is_route) && !region.name.contains([',', '('])
}
