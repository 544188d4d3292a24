//! Lets the user accept a change hunk by hunk.

use kinglet_base::{ChangeSet, Error, FileChange, Result};
use kinglet_protocol::Event;

use crate::user::User;

/// Whether there is more than one hunk to choose from.
pub fn are_several(changes: &ChangeSet) -> bool {
    changes.0.iter().map(FileChange::hunk_count).sum::<usize>() > 1
}

/// Asks about each hunk of `changes`, and returns those that the user keeps.
pub fn chosen_by_user(user: &User, changes: ChangeSet) -> Result<ChangeSet> {
    let total: usize = changes.0.iter().map(FileChange::hunk_count).sum();
    let mut number = 0;
    let mut chosen = ChangeSet::default();
    for change in &changes.0 {
        let mut kept = Vec::new();
        for index in 0..change.hunk_count() {
            number += 1;
            let hunk = ChangeSet(vec![change.with_hunks(&[index])]);
            user.show(Event::Diff(String::from_utf8_lossy(&hunk.patch()).into_owned()));
            if user.agrees(format!("Keep hunk {number} of {total}?"), false) {
                kept.push(index);
            }
        }
        if !kept.is_empty() {
            chosen.0.push(change.with_hunks(&kept));
        }
    }
    if chosen.0.is_empty() {
        return Err(Error::not_achieved("not applied, since you kept no hunk"));
    }
    if chosen != changes {
        user.note("These hunks have not been tested without the others.");
    }
    Ok(chosen)
}
