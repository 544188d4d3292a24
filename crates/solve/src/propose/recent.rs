//! Lines changed since the last commit, which is where a new fault usually is.

use kinglet_lang::{Span, line_offset};
use kinglet_workspace::ProjectPath;

use super::Candidate;
use crate::patch::{Edit, word_hunks};
use crate::site::Site;

/// The share of faults in changed code that taking back a part of the change mends.
const REVERSAL: f32 = 0.3;
/// Beside one of its parts. The whole is likelier to pass, but loses what the user meant to change.
const WHOLE_CHANGE: f32 = 0.2;
/// Taking back more would discard the user's work, not mend it.
const MOST_WORDS: usize = 16;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RecentChange {
    pub path: ProjectPath,
    /// From 1, as the file is now. Empty where lines were only removed.
    lines: std::ops::Range<usize>,
    removed: String,
}

impl RecentChange {
    /// Reads what `git diff --unified=0 --no-prefix` prints.
    pub fn parse(diff: &str) -> Vec<Self> {
        let (mut changes, mut path, mut in_header) = (Vec::<Self>::new(), None, false);
        for line in diff.lines() {
            in_header = line.starts_with("diff ") || (in_header && !line.starts_with("@@"));
            if let Some(name) = line.strip_prefix("+++ ").filter(|_| in_header) {
                path = ProjectPath::new(name.trim_end_matches('\t'));
            } else if let Some(ranges) = line.strip_prefix("@@ ") {
                let new = ranges.split(' ').nth(1).unwrap_or_default();
                let (first, count) = new.split_once(',').unwrap_or((new, "1"));
                if let (Some(path), Ok(first), Ok(count)) =
                    (path.clone(), first.parse::<usize>(), count.parse::<usize>())
                {
                    let first = first + usize::from(count == 0);
                    changes.push(Self { path, lines: first..first + count, removed: String::new() });
                }
            } else if let (Some(old), Some(change)) =
                (line.strip_prefix('-').filter(|_| !in_header), changes.last_mut())
                && Some(&change.path) == path.as_ref()
            {
                change.removed += &format!("{old}\n");
            }
        }
        changes
    }

    pub(crate) fn span(&self, text: &str) -> Span {
        line_offset(text, self.lines.start)..line_offset(text, self.lines.end)
    }

    pub(crate) fn line_starts(&self, text: &str) -> Vec<usize> {
        let span = self.span(text);
        let ends = text[span.clone()].trim_end().match_indices('\n').map(|(at, _)| span.start + at + 1);
        [span.start].into_iter().chain(ends).collect()
    }

    pub(crate) fn touches(&self, text: &str, span: &Span) -> bool {
        let own = self.span(text);
        own.start <= span.end + 1 && span.start < own.end.max(own.start + 1)
    }
}

/// Each small part of the changes to `site`, taken back.
pub fn reversals(site: &Site, changes: &[RecentChange]) -> Vec<Candidate> {
    let (text, mut edits) = (site.text(), Vec::new());
    for change in changes.iter().filter(|it| it.path == site.source.path && it.touches(text, &site.span)) {
        let span = change.span(text);
        let parts = word_hunks(&text[span.clone()], &change.removed).into_iter();
        let parts = parts.map(|part| Edit::new(span.start + part.span.start..span.start + part.span.end, part.text));
        let parts = Vec::from_iter(parts.filter(|_| !span.is_empty()).map(|edit| (edit, 1.0)));
        edits.push((Edit::new(span, &change.removed), if parts.is_empty() { 1.0 } else { WHOLE_CHANGE }));
        edits.extend(parts);
    }
    let lost = |edit: &Edit| crate::patch::changed_words(&text[edit.span.clone()], &edit.text).0.len();
    edits.retain(|(edit, _)| {
        edit.span.start >= site.span.start && edit.span.end <= site.span.end + 1 && lost(edit) <= MOST_WORDS
    });
    let total: f32 = edits.iter().map(|(_, weight)| weight).sum();
    edits.into_iter().map(|(edit, weight)| Candidate { edit, chance: REVERSAL * weight / total }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_slip_in_a_change_is_taken_back_and_the_rest_stays() {
        let text = "def f(price, n):\n    return round(price * n, 3)\n";
        let diff = "diff --git a.py a.py\n--- a.py\n+++ a.py\n@@ -1,0 +1 @@\n@@ -2 +1,0 @@\n-    check(n)\n\
            @@ -3 +2 @@ def f\n-    return round(cost * n, 2)\n+    return round(price * n, 3)\n";
        let found = reversals(&Site::of_first_definition("a.py", text), &RecentChange::parse(diff));
        for mended in [text.replace('3', "2"), text.replace("    return", "    check(n)\n    return")] {
            assert!(found.iter().any(|it| it.edit.apply(text).as_ref() == Some(&mended)), "{mended}");
        }
    }
}
