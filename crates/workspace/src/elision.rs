//! Notices a model writing "the rest is unchanged" in place of the rest.

use kinglet_base::differences;
use lazy_regex::{Lazy, Regex, lazy_regex};
use similar::DiffTag;

/// Matches a line that begins as a comment does in some language, or with a bracket or an ellipsis.
static COMMENT_START: Lazy<Regex> = lazy_regex!(r"\A\s*(?:#|//|/\*|\{/\*|<!--|--|;|\[|\(|\.\.\.|…)");
/// Matches an ellipsis that stands alone or ends a line, but not a spread such as `...args`.
static ELLIPSIS: Lazy<Regex> = lazy_regex!(r"(?:\A|\W)(?:\.\.\.|…)(?:\W|\z)|\w\.\.\.\W*\z");
/// Matches the English phrases with which a model says that it has left something out.
static OMISSION_PHRASE: Lazy<Regex> = lazy_regex!(
    r"(?i)\b(?:rest of|remainder of|(?:existing|remaining|previous|original|other) (?:code|content|lines|functions|methods|imports|logic|implementation)|unchanged|(?:the )?same as (?:before|above)|(?:remains?|stays?) the same|as before|omitted|for brevity)\b"
);

/// A run of changed lines.
struct Hunk<'t> {
    /// How many lines it removes, not counting blank ones.
    removed: usize,
    added: Vec<&'t str>,
}

impl Hunk<'_> {
    /// Whether the hunk adds `line` in place of code: it removes at least two lines, or one if it adds nothing else.
    fn replaces_code_with(&self, line: &str) -> bool {
        self.added.contains(&line) && self.removed >= self.added.len().min(2)
    }
}

fn hunks<'t>(before: &str, after: &'t str) -> Vec<Hunk<'t>> {
    let old: Vec<&str> = before.lines().collect();
    let new: Vec<&'t str> = after.lines().collect();
    differences(&old, &new)
        .into_iter()
        .filter(|operation| operation.tag() != DiffTag::Equal)
        .map(|operation| Hunk {
            removed: count_non_blank(old[operation.old_range()].iter().copied()),
            added: new[operation.new_range()].to_vec(),
        })
        .collect()
}

fn count_non_blank<'t>(lines: impl Iterator<Item = &'t str>) -> usize {
    lines.filter(|line| !line.trim().is_empty()).count()
}

/// Counts how many more lines the change removes than it adds, leaving blank ones aside.
pub fn lines_lost(before: &str, after: &str) -> usize {
    count_non_blank(before.lines()).saturating_sub(count_non_blank(after.lines()))
}

/// Finds the first added line that stands for code left out, such as `// ... existing code ...`.
///
/// A comment with an ellipsis counts in any human language, if code went with it.
pub fn placeholder<'t>(before: &str, after: &'t str) -> Option<&'t str> {
    let hunks = hunks(before, after);
    let lost = lines_lost(before, after);
    let mut added = hunks.iter().flat_map(|hunk| hunk.added.iter().copied());
    added.find(|line| is_placeholder(line, &hunks, lost)).map(str::trim)
}

/// Judges one added line of a change that is made of `hunks` and shortens the file by `lost` lines.
fn is_placeholder(line: &str, hunks: &[Hunk], lost: usize) -> bool {
    if !COMMENT_START.is_match(line) {
        return false;
    }
    let has_ellipsis = ELLIPSIS.is_match(line);
    let has_phrase = OMISSION_PHRASE.is_match(line);
    if has_ellipsis && has_phrase {
        true
    } else if has_ellipsis {
        // A bare `...` is also how Python writes a stub, so it takes more lost code to be suspect.
        let tolerated_loss = usize::from(line.trim() == "...");
        hunks.iter().any(|hunk| hunk.removed > 0) && lost > tolerated_loss
    } else if has_phrase {
        let replaces_code = hunks.iter().any(|hunk| hunk.replaces_code_with(line));
        replaces_code && (lost > 0 || line.to_lowercase().contains("rest of"))
    } else {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_placeholder_is_told_from_a_stub_or_a_comment() {
        let before = "a = 1\ndef f():\n    g()\n    h()\n    return 2\n";
        for (after, expected) in [
            ("a = 2\n// ... existing code ...\n".to_owned(), true),
            ("a = 2\n# the other functions stay the same\n".to_owned(), true),
            ("a = 2\n# ... остальное без изменений\n".to_owned(), true),
            ("a = 2\ndef f():\n    ...\n".to_owned(), true),
            (format!("{before}def k():\n    # Leaves the rest of it unchanged.\n    ...\n"), false),
            (before.replace("g()", "g(...args)"), false),
            ("a = 2\n".to_owned(), false),
        ] {
            assert_eq!(placeholder(before, &after).is_some(), expected, "{after}");
        }
    }
}
