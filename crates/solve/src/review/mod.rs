//! Works out what a diff shows, and holds a model's review or commit message to that.
//!
//! Invariant: nothing that a model writes about a diff is passed on unless the names in it occur in that diff.

mod callers;
mod claims;
mod diff;
mod drafts;
mod facts;
mod findings;
mod message;
mod signature;

pub use callers::stale_calls;
pub use diff::Diff;
pub use facts::Facts;
pub use findings::{Finding, read_findings};
pub use message::read_commit_message;

/// A file's path, its old text and its new text. An empty text stands for an absent file.
#[cfg(test)]
type ChangedFile<'t> = (&'t str, &'t str, &'t str);

#[cfg(test)]
fn diff_of(files: &[ChangedFile]) -> Diff {
    use kinglet_base::{ChangeSet, FileChange, ProjectPath};

    let bytes = |text: &str| (!text.is_empty()).then(|| text.as_bytes().to_vec());
    let change = |(path, before, after): &ChangedFile| FileChange {
        path: ProjectPath::new(path).unwrap(),
        before: bytes(before),
        after: bytes(after),
    };
    let changes = ChangeSet(files.iter().map(change).collect());
    let read = |path: &ProjectPath| changes.0.iter().find(|change| change.path == *path)?.after.clone();
    Diff::parse(&String::from_utf8_lossy(&changes.patch())).with_contents(read)
}
