//! Lines changed since the last commit, which is where a new fault usually is.

use kinglet_base::ProjectPath;
use kinglet_lang::{Span, line_offset};
use std::ops::Range;

/// One hunk of the user's uncommitted work.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RecentChange {
    /// The file that the hunk is in.
    pub path: ProjectPath,
    /// The hunk's lines in the file as it is now, counting from 1. It is empty where lines were only removed.
    lines: Range<usize>,
    /// The lines that stood there at the last commit.
    pub(crate) removed: String,
}

impl RecentChange {
    /// Reads what `git diff --unified=0 --no-prefix` prints.
    pub fn parse(diff: &str) -> Vec<Self> {
        let mut changes: Vec<Self> = Vec::new();
        let mut current_path: Option<ProjectPath> = None;
        // Inside a hunk, a line of code may look like a file header.
        let mut in_header = false;
        for line in diff.lines() {
            if line.starts_with("diff ") {
                in_header = true;
            } else if line.starts_with("@@") {
                in_header = false;
            }
            if in_header {
                if let Some(name) = line.strip_prefix("+++ ") {
                    current_path = ProjectPath::new(name.trim_end_matches('\t'));
                }
                continue;
            }
            let Some(path) = current_path.as_ref() else { continue };
            if let Some(lines) = new_lines(line) {
                changes.push(Self { path: path.clone(), lines, removed: String::new() });
            } else if let Some(old) = line.strip_prefix('-')
                && let Some(change) = changes.last_mut()
                && change.path == *path
            {
                change.removed.push_str(old);
                change.removed.push('\n');
            }
        }
        changes
    }

    /// Returns the span of the hunk's whole lines in `text`, which is the text of its file.
    pub(crate) fn span(&self, text: &str) -> Span {
        line_offset(text, self.lines.start)..line_offset(text, self.lines.end)
    }

    /// Whether the hunk lies in `span` or, if it only removed lines, next to it.
    pub(crate) fn touches(&self, text: &str, span: &Span) -> bool {
        let own = self.span(text);
        own.start <= span.end + 1 && span.start < own.end.max(own.start + 1)
    }
}

/// Reads the lines of the new file from a hunk header such as `@@ -3 +2,4 @@`.
fn new_lines(heading: &str) -> Option<Range<usize>> {
    let new = heading.strip_prefix("@@ ")?.split(' ').nth(1)?;
    let (first, count) = new.split_once(',').unwrap_or((new, "1"));
    let count: usize = count.parse().ok()?;
    // For a pure removal, Git gives the number of the line before it, so add 1 to get the line after.
    let first = first.parse::<usize>().ok()? + usize::from(count == 0);
    Some(first..first + count)
}
