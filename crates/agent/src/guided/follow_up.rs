//! Lets a request such as "make it shorter" follow on from the last exchange.
//!
//! A reply lists the lines that it is about as `  path:line`. These references are part of the reply's text, so that
//! they survive when the conversation is resumed.

use kinglet_base::wording::excerpt;
use kinglet_base::{ChangeSet, FileChange, ProjectPath, differences};
use kinglet_session::conversation::{Entry, EntryKind};
use kinglet_solve::guided::PreviousRequest;
use similar::DiffTag;

const MAX_REFERENCES: usize = 6;
const MAX_EARLIER_REQUEST_BYTES: usize = 200;

/// Lists the first few lines that `changes` add or alter, as `  path:line` references.
pub fn references(changes: &ChangeSet) -> String {
    changes.0.iter().flat_map(references_in).take(MAX_REFERENCES).collect()
}

fn references_in(change: &FileChange) -> Vec<String> {
    let [before, after] = change.views();
    let before: Vec<_> = before.lines().collect();
    let after: Vec<_> = after.lines().collect();
    let changed = differences(&before, &after).into_iter().filter(|run| run.tag() != DiffTag::Equal);
    let written = changed.flat_map(|run| run.new_range()).filter(|&line| !after[line].trim().is_empty());
    written.map(|line| format!("\n  {}:{}", change.path, line + 1)).collect()
}

/// The last request in `entries` that was answered, with the lines that its reply names.
pub fn earlier(entries: &[Entry]) -> Option<PreviousRequest> {
    let reply = entries.iter().rposition(|entry| entry.kind == EntryKind::Reply)?;
    let prompt = entries[..reply].iter().rfind(|entry| entry.kind == EntryKind::Prompt)?;
    let lines = entries[reply].text.lines().filter_map(|line| {
        let (path, rest) = line.strip_prefix("  ")?.split_once(':')?;
        Some((ProjectPath::new(path)?, rest.split(' ').next()?.parse().ok()?))
    });
    Some(PreviousRequest { text: excerpt(&prompt.text, MAX_EARLIER_REQUEST_BYTES), lines: lines.collect() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_request_knows_the_lines_that_were_written() {
        let path = ProjectPath::new("a.py").unwrap();
        let change =
            FileChange { path: path.clone(), before: Some(b"a\nb\n".to_vec()), after: Some(b"a\nc\n\n".to_vec()) };
        let reply = format!("Changed a.py.{}", references(&ChangeSet(vec![change])));
        let entries = [Entry::new(EntryKind::Prompt, "use c"), Entry::new(EntryKind::Reply, reply)];
        let earlier = earlier(&entries).unwrap();
        assert_eq!(earlier.text, "use c");
        assert_eq!(earlier.lines, [(path, 2)]);
    }
}
