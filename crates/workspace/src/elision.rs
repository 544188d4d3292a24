//! Notices a model writing "the rest is unchanged" in place of the rest.

use regex::Regex;
use similar::DiffTag;
use std::sync::LazyLock;

fn regex(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

static REMARK: LazyLock<Regex> = LazyLock::new(|| regex(r"\A\s*(?:#|//|/\*|\{/\*|<!--|--|;|\[|\(|\.\.\.|…)"));
static ELLIPSIS: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:\A|\W)(?:\.\.\.|…)(?:\W|\z)|\w\.\.\.\W*\z"));
static PHRASE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?i)\b(?:rest of|remainder of|(?:existing|remaining|previous|original|other) (?:code|content|lines|functions|methods|imports|logic|implementation)|unchanged|(?:the )?same as (?:before|above)|(?:remains?|stays?) the same|as before|omitted|for brevity)\b",
    )
});

/// Each run of changed lines: how many it removes, and those that it adds.
fn hunks<'t>(before: &str, after: &'t str) -> Vec<(usize, Vec<&'t str>)> {
    let (old, new) = (Vec::from_iter(before.lines()), Vec::from_iter(after.lines()));
    let changed = crate::differences(&old, &new).into_iter().filter(|operation| operation.tag() != DiffTag::Equal);
    let filled = |lines: &[&str]| lines.iter().filter(|line| !line.trim().is_empty()).count();
    changed.map(|operation| (filled(&old[operation.old_range()]), new[operation.new_range()].to_vec())).collect()
}

/// How many more lines the change removes than it adds, blank ones aside.
pub fn lines_lost(before: &str, after: &str) -> usize {
    let filled = |text: &str| text.lines().filter(|line| !line.trim().is_empty()).count();
    filled(before).saturating_sub(filled(after))
}

/// The added line that stands for code left out. In any language, a remark with an ellipsis does if code went with it.
pub fn placeholder<'t>(before: &str, after: &'t str) -> Option<&'t str> {
    let (hunks, lost) = (hunks(before, after), lines_lost(before, after));
    let removes = hunks.iter().any(|(removed, _)| *removed > 0);
    let mut added = hunks.iter().flat_map(|(_, added)| added).filter(|line| REMARK.is_match(line));
    let found = added.find(|line| match (ELLIPSIS.is_match(line), PHRASE.is_match(line)) {
        (true, true) => true,
        (true, false) => removes && lost > usize::from(line.trim() == "..."),
        (false, true) => {
            hunks.iter().any(|(removed, added)| added.contains(line) && *removed >= added.len().min(2))
                && (lost > 0 || line.to_lowercase().contains("rest of"))
        }
        (false, false) => false,
    });
    found.map(|line| line.trim())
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
