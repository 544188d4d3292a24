//! Definitions that a change has removed and other code still uses.

use kinglet_index::{Region, regions};
use kinglet_lang::Kind;
use kinglet_workspace::ChangeSet;

use super::if_possible;
use crate::session::Session;
use crate::wording::list;

const MOST_CHECKED: usize = 20;

/// A sentence for each. `changes` are on disk.
pub fn dangling(session: &Session, changes: &ChangeSet) -> Vec<String> {
    let removed = Vec::from_iter(changes.0.iter().flat_map(|change| {
        let [before, after] = change.views().map(|text| regions(&change.path, &text));
        let is_kept = move |old: &Region| after.iter().any(|new| (&new.name, &new.owner) == (&old.name, &old.owner));
        before.into_iter().filter(move |old| old.is_symbol() && old.kind != Kind::Entry && !is_kept(old))
    }));
    if removed.is_empty() {
        return Vec::new();
    }
    if_possible(session, |map| {
        let mut sentences = Vec::new();
        for gone in removed.iter().take(MOST_CHECKED) {
            let users = map.left_referring_to(gone)?;
            sentences.extend((!users.is_empty()).then(|| {
                format!("{} is gone from {}, but still used at {}", gone.full_name(), gone.path, list(users))
            }));
        }
        Ok(sentences)
    })
}
