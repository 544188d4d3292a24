//! Lines changed since the last commit, which is where a new fault usually is.

use kinglet_lang::{Span, line_offset};
use kinglet_workspace::ProjectPath;
use std::ops::Range;

/// One hunk of the user's uncommitted work.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RecentChange {
    pub path: ProjectPath,
    /// From 1, as the file is now. Empty where lines were only removed.
    lines: Range<usize>,
    /// The lines that stood there at the last commit.
    pub(crate) removed: String,
}

impl RecentChange {
    /// Reads what `git diff --unified=0 --no-prefix` prints.
    pub fn parse(diff: &str) -> Vec<Self> {
        let mut changes: Vec<Self> = Vec::new();
        let mut path = None;
        let mut in_header = false;
        for line in diff.lines() {
            in_header = line.starts_with("diff ") || (in_header && !line.starts_with("@@"));
            if let Some(name) = line.strip_prefix("+++ ").filter(|_| in_header) {
                path = ProjectPath::new(name.trim_end_matches('\t'));
            } else if let Some((path, lines)) = path.clone().zip(new_lines(line)) {
                changes.push(Self { path, lines, removed: String::new() });
            } else if let Some(old) = line.strip_prefix('-').filter(|_| !in_header)
                && let Some(change) = changes.last_mut().filter(|change| Some(&change.path) == path.as_ref())
            {
                change.removed += &format!("{old}\n");
            }
        }
        changes
    }

    /// The whole lines that it wrote in `text`, which is its file's.
    pub(crate) fn span(&self, text: &str) -> Span {
        line_offset(text, self.lines.start)..line_offset(text, self.lines.end)
    }

    /// Whether it lies in `span` or, if it only removed lines, next to it.
    pub(crate) fn touches(&self, text: &str, span: &Span) -> bool {
        let own = self.span(text);
        own.start <= span.end + 1 && span.start < own.end.max(own.start + 1)
    }
}

/// The lines that a hunk's heading, such as `@@ -3 +2,4 @@`, gives for the new file.
fn new_lines(heading: &str) -> Option<Range<usize>> {
    let new = heading.strip_prefix("@@ ")?.split(' ').nth(1)?;
    let (first, count) = new.split_once(',').unwrap_or((new, "1"));
    let count: usize = count.parse().ok()?;
    // Git names the line before a removal.
    let first = first.parse::<usize>().ok()? + usize::from(count == 0);
    Some(first..first + count)
}
