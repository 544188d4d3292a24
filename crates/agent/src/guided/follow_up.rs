//! Stores what a reply was about, so that a request such as "make it shorter" can follow on from it.

use kinglet_base::wording::excerpt;
use kinglet_base::{ChangeSet, FileChange, ProjectPath, differences};
use kinglet_session::conversation::{Entry, EntryKind, Subject, UnappliedEdit};
use kinglet_session::secrets;
use kinglet_solve::guided::{Earlier, Hunk, ProposedChange};
use similar::DiffTag;

const MAX_LINES: usize = 12;
const MAX_EARLIER_REQUEST_BYTES: usize = 500;

/// Returns the subject of a reply that showed `offer`, as it is if the offer is not applied.
pub fn subject_of(offer: &ProposedChange) -> Subject {
    let hunks = Hunk::all_of(&offer.changes);
    if hunks.iter().any(|hunk| secrets::are_in(&hunk.old) || secrets::are_in(&hunk.new)) {
        return Subject::default();
    }
    let edits = hunks.into_iter().map(|Hunk { path, old, new }| UnappliedEdit { path, old, new });
    Subject { lines: written_lines(&offer.changes), unapplied: edits.collect(), is_guess: offer.doubt.is_some() }
}

/// Returns the first line of each of the first few runs that `changes` add or alter.
fn written_lines(changes: &ChangeSet) -> Vec<(ProjectPath, usize)> {
    changes.0.iter().flat_map(written_in).take(MAX_LINES).collect()
}

fn written_in(change: &FileChange) -> Vec<(ProjectPath, usize)> {
    let [before, after] = change.views();
    let before: Vec<_> = before.lines().collect();
    let after: Vec<_> = after.lines().collect();
    let changed = differences(&before, &after).into_iter().filter(|run| run.tag() != DiffTag::Equal);
    let written = changed.filter_map(|run| run.new_range().find(|&line| !after[line].trim().is_empty()));
    written.map(|line| (change.path.clone(), line + 1)).collect()
}

/// Returns the last exchange in `entries` that was about some code.
pub fn earlier(entries: &[Entry]) -> Option<Earlier> {
    let reply = entries.iter().rposition(|entry| entry.subject.is_some())?;
    let prompt = entries[..reply].iter().rfind(|entry| entry.kind == EntryKind::Prompt)?;
    let Subject { lines, unapplied, is_guess } = entries[reply].subject.clone()?;
    Some(Earlier {
        request: excerpt(&prompt.text, MAX_EARLIER_REQUEST_BYTES),
        lines,
        unapplied: unapplied.into_iter().map(|UnappliedEdit { path, old, new }| Hunk { path, old, new }).collect(),
        was_guess: is_guess,
    })
}
