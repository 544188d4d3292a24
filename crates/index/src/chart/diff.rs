//! Reports what changed between two charts, in the words of 1bcoder's `map diff`.
//!
//! An *orphan* is a definition that no other file links to, and a *ghost* is a deleted file that others still used.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use super::{Chart, FileSummary, join_names};

impl Chart {
    /// Reports the definitions and links that came and went since `old`, and then the orphans and ghosts. A definition
    /// that merely moved to another line is no change.
    pub fn changes_since(&self, old: &Self) -> String {
        [file_changes(old, self), orphan_drift(old, self), ghost_alerts(old, self)].concat().join("\n")
    }

    /// Returns each name that no other file links to, with the path of its file.
    fn orphans(&self) -> BTreeSet<(&str, &str)> {
        let mut orphans = BTreeSet::new();
        for (path, summary) in &self.0 {
            orphans.extend(summary.defines.iter().map(|definition| (definition.name.as_str(), path.as_str())));
        }
        for (target, used_names) in self.0.values().flat_map(|summary| &summary.links) {
            for name in used_names.keys() {
                orphans.remove(&(name.as_str(), target.as_str()));
            }
        }
        orphans
    }
}

/// Lists the changes file by file, with a blank line after each file.
fn file_changes(old: &Chart, new: &Chart) -> Vec<String> {
    let absent = FileSummary::default();
    let paths: BTreeSet<&String> = old.0.keys().chain(new.0.keys()).collect();
    let mut lines = Vec::new();
    for path in paths {
        let before = old.0.get(path);
        let after = new.0.get(path);
        let status = match (before, after) {
            (None, _) => "  (new)",
            (_, None) => "  (deleted)",
            _ => "",
        };
        let changes = summary_changes(before.unwrap_or(&absent), after.unwrap_or(&absent));
        if !changes.is_empty() || !status.is_empty() {
            lines.push(format!("  {path}{status}"));
            lines.extend(changes);
            lines.push(String::new());
        }
    }
    if lines.is_empty() {
        lines.push("  no changes\n".to_owned());
    }
    lines
}

fn summary_changes(before: &FileSummary, after: &FileSummary) -> Vec<String> {
    let mut lines = definitions_only_in(before, after, '-');
    let removed = lines.len();
    lines.extend(definitions_only_in(after, before, '+'));
    lines.extend(links_only_in(before, after, '-'));
    lines.extend(links_only_in(after, before, '+'));
    if removed > 0 {
        lines.push(format!("  ! WARNING: {removed} identifier(s) removed"));
    }
    lines
}

/// Lists, after `sign`, the definitions that `summary` has and `other` lacks.
fn definitions_only_in(summary: &FileSummary, other: &FileSummary, sign: char) -> Vec<String> {
    summary
        .defines
        .iter()
        .filter(|definition| other.defines.iter().all(|kept| kept.name != definition.name))
        .map(|definition| format!("  {sign} defines: {definition}"))
        .collect()
}

/// Lists, after `sign`, the links that `summary` has and `other` lacks.
fn links_only_in(summary: &FileSummary, other: &FileSummary, sign: char) -> Vec<String> {
    let mut lines = Vec::new();
    for (target, used_names) in &summary.links {
        let kept = other.links.get(target);
        let names = join_names(used_names.keys().filter(|name| kept.is_none_or(|kept| !kept.contains_key(*name))));
        if !names.is_empty() {
            lines.push(format!("  {sign} links → {target} ({names})"));
        }
    }
    lines
}

/// Says how the number of orphans changed, and lists those that came and went.
fn orphan_drift(old: &Chart, new: &Chart) -> Vec<String> {
    let before = old.orphans();
    let after = new.orphans();
    let drift = after.len() as isize - before.len() as isize;
    let trend = match drift.cmp(&0) {
        Ordering::Less => "HEALING",
        Ordering::Equal => "NEUTRAL",
        Ordering::Greater => "DEGRADATION",
    };
    let mut lines = vec![
        format!("ORPHAN_DRIFT = {drift:+}  [{trend}]"),
        format!("  before: {} orphans", before.len()),
        format!("  after:  {} orphans", after.len()),
    ];
    lines.extend(after.difference(&before).map(|(name, path)| format!("  + {name}    ← {path}")));
    lines.extend(before.difference(&after).map(|(name, path)| format!("  - {name}    ← {path}")));
    lines
}

/// Warns of each deleted file that the surviving files used to link to.
fn ghost_alerts(old: &Chart, new: &Chart) -> Vec<String> {
    let mut lines = Vec::new();
    for deleted in old.0.keys().filter(|path| !new.0.contains_key(*path)) {
        let survivors = old.0.iter().filter(|(path, _)| new.0.contains_key(*path));
        let links = survivors.filter_map(|(_, summary)| summary.links.get(deleted));
        let names: BTreeSet<&String> = links.flat_map(|used_names| used_names.keys()).collect();
        if !names.is_empty() {
            lines.push(format!("  ! {deleted}\n    called: {}", join_names(names)));
        }
    }
    if !lines.is_empty() {
        let title = format!("\n! GHOST ALERT — {} deleted file(s) had active callers:", lines.len());
        lines.insert(0, title);
    }
    lines
}
