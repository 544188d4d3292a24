//! What changed between two charts.

use std::collections::BTreeSet;

use super::{Block, Chart};

impl Chart {
    /// Each name that no other file links to, with its file.
    fn orphans(&self) -> BTreeSet<(&str, &str)> {
        let links = self.0.values().flat_map(|block| &block.links);
        let used = BTreeSet::from_iter(
            links.flat_map(|(target, uses)| uses.keys().map(move |name| (name.as_str(), target.as_str()))),
        );
        let defined = self
            .0
            .iter()
            .flat_map(|(path, block)| block.defines.iter().map(move |(name, _)| (name.as_str(), path.as_str())));
        defined.filter(|it| !used.contains(it)).collect()
    }

    /// Lines that merely moved are no change.
    pub fn changes_since(&self, old: &Self) -> String {
        let (mut lines, nothing) = (Vec::new(), Block::default());
        for path in BTreeSet::from_iter(old.0.keys().chain(self.0.keys())) {
            let (before, after) = (old.0.get(path), self.0.get(path));
            let state = if before.is_none() {
                "  (new)"
            } else if after.is_none() {
                "  (deleted)"
            } else {
                ""
            };
            let own = block_changes(before.unwrap_or(&nothing), after.unwrap_or(&nothing));
            if !own.is_empty() || !state.is_empty() {
                lines.extend([format!("  {path}{state}")].into_iter().chain(own).chain([String::new()]));
            }
        }
        if lines.is_empty() {
            lines.push("  no changes\n".to_owned());
        }

        let (before, after) = (old.orphans(), self.orphans());
        let drift = after.len() as isize - before.len() as isize;
        let trend = ["HEALING", "NEUTRAL", "DEGRADATION"][(drift.signum() + 1) as usize];
        lines.push(format!(
            "ORPHAN_DRIFT = {drift:+}  [{trend}]\n  before: {} orphans\n  after:  {} orphans",
            before.len(),
            after.len()
        ));
        lines.extend(after.difference(&before).map(|(name, path)| format!("  + {name}    ← {path}")));
        lines.extend(before.difference(&after).map(|(name, path)| format!("  - {name}    ← {path}")));

        let ghosts = Vec::from_iter(old.0.keys().filter(|path| !self.0.contains_key(*path)).filter_map(|path| {
            let callers = old
                .0
                .iter()
                .filter(|(caller, _)| self.0.contains_key(*caller))
                .filter_map(|(_, block)| block.links.get(path));
            let names = Vec::from_iter(BTreeSet::from_iter(callers.flat_map(|uses| uses.keys().cloned())));
            (!names.is_empty()).then(|| format!("  ! {path}\n    called: {}", names.join(", ")))
        }));
        if !ghosts.is_empty() {
            lines.push(format!("\n! GHOST ALERT — {} deleted file(s) had active callers:", ghosts.len()));
        }
        [lines, ghosts].concat().join("\n")
    }
}

fn block_changes(before: &Block, after: &Block) -> Vec<String> {
    let only_in = |one: &Block, other: &Block, sign: char| {
        let names = one.defines.iter().filter(|(name, _)| other.defines.iter().all(|kept| kept.0 != *name));
        let names = Vec::from_iter(names.map(|(name, line)| format!("  {sign} defines: {name}(ln:{line})")));
        let links = one.links.iter().filter_map(|(target, uses)| {
            let names = uses.keys().filter(|name| other.links.get(target).is_none_or(|kept| !kept.contains_key(*name)));
            let names = Vec::from_iter(names.cloned()).join(", ");
            (!names.is_empty()).then(|| format!("  {sign} links → {target} ({names})"))
        });
        (names, Vec::from_iter(links))
    };
    let ((removed, unlinked), (added, linked)) = (only_in(before, after, '-'), only_in(after, before, '+'));
    let warning =
        Vec::from_iter((!removed.is_empty()).then(|| format!("  ! WARNING: {} identifier(s) removed", removed.len())));
    [removed, added, unlinked, linked, warning].concat()
}
