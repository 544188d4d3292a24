//! Finds the text that a model means to replace, although it seldom copies it exactly.
//!
//! Invariant: only layout and typography are forgiven, never words, and only one place may match.

mod indent;
mod interpret;
mod nearest;
mod search;

use std::ops::Range;

/// How many of the places that match equally are compared with the line that the model named.
const MAX_MATCHES_COMPARED: usize = 1000;
/// How many of the places that match equally an error lists.
const MAX_MATCHES_LISTED: usize = 10;

/// A model's request to replace one piece of a file's text with another.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Replacement {
    /// The text to find, as the model quoted it.
    pub old: String,
    /// The text to put in its place.
    pub new: String,
    /// Whether to replace every match, instead of requiring that there be only one.
    pub everywhere: bool,
    /// Decides between places that match equally, if one of them begins exactly on this line, counted from 1.
    pub line: Option<usize>,
}

/// Why replacements cannot be applied. Each message tells the model how to do better.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum EditError {
    /// No place matches the old text, even with layout and typography forgiven.
    #[error("the old text is not in the file{}", hint(nearest))]
    NotFound {
        /// The lines of the file that are most like the old text. It is empty if none is.
        nearest: String,
    },
    /// Several places match the old text, and nothing decides between them.
    #[error("the old text occurs {} times, at lines {lines:?}; add a neighbouring line to pick one", lines.len())]
    Ambiguous {
        /// The lines on which the first ten matches begin, counted from 1.
        lines: Vec<usize>,
    },
    /// Two replacements would change some of the same text.
    #[error("two of the edits overlap; join them into one")]
    Overlap,
    /// The old text is empty or only white space.
    #[error("the old text is empty; give a line that is in the file, and repeat it in the new text")]
    Empty,
}

fn hint(nearest: &str) -> String {
    if nearest.is_empty() {
        "; read the file and copy it exactly".to_owned()
    } else {
        format!("; copy it exactly. The closest lines are:\n{nearest}")
    }
}

/// A range of the file's bytes, and the text that takes its place.
#[derive(Clone, PartialEq, Eq)]
struct Splice {
    range: Range<usize>,
    new: String,
}

/// Returns `text` with all of the replacements made.
///
/// Each is looked for in `text` as it is. One that is not there may build on those before it, so it is looked for
/// again once they are made.
pub fn apply(text: &str, replacements: &[Replacement]) -> Result<String, EditError> {
    let mut splices: Vec<Splice> = Vec::new();
    for (index, replacement) in replacements.iter().enumerate() {
        match locate(text, replacement) {
            Ok(found) => {
                let is_repeat = found.iter().all(|splice| splices.contains(splice));
                if !is_repeat {
                    splices.extend(found);
                }
            }
            Err(EditError::NotFound { .. }) if index > 0 => {
                return apply(&apply_splices(text, splices)?, &replacements[index..]);
            }
            Err(error) => return Err(error),
        }
    }
    apply_splices(text, splices)
}

fn apply_splices(text: &str, mut splices: Vec<Splice>) -> Result<String, EditError> {
    splices.sort_by_key(|splice| splice.range.start);
    let mut result = String::new();
    let mut copied_up_to = 0;
    for Splice { range, new } in splices {
        result += text.get(copied_up_to..range.start).ok_or(EditError::Overlap)?;
        result += &new;
        copied_up_to = range.end;
    }
    Ok(result + &text[copied_up_to..])
}

/// Finds where a replacement applies, by the first interpretation of it that matches anywhere.
fn locate(text: &str, replacement: &Replacement) -> Result<Vec<Splice>, EditError> {
    let old = as_in_view(&replacement.old);
    let new = as_in_view(&replacement.new);
    if old.trim().is_empty() {
        return Err(EditError::Empty);
    }
    for interpretation in interpret::interpretations(&old, &new, replacement.line) {
        let found = search::find_matches(text, &interpretation.old, &interpretation.new);
        if found.is_empty() {
            continue;
        }
        if found.len() == 1 || replacement.everywhere {
            return Ok(found);
        }
        let chosen = choose_by_line(text, &found, interpretation.line)?;
        return Ok(vec![chosen]);
    }
    Err(EditError::NotFound { nearest: nearest::nearest_lines(text, &old) })
}

/// Removes CRLF endings and BOMs, which the view of a file never has.
fn as_in_view(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\u{FEFF}', "")
}

/// Picks the one of several matches that begins on `line`, or reports where they all begin.
fn choose_by_line(text: &str, found: &[Splice], line: Option<usize>) -> Result<Splice, EditError> {
    let first_line = |splice: &Splice| 1 + text[..splice.range.start].matches('\n').count();
    match found.iter().take(MAX_MATCHES_COMPARED).find(|&splice| Some(first_line(splice)) == line) {
        Some(chosen) => Ok(chosen.clone()),
        None => Err(EditError::Ambiguous { lines: found.iter().take(MAX_MATCHES_LISTED).map(first_line).collect() }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(text: &str, edits: &[(&str, &str)]) -> Result<String, EditError> {
        let replacements: Vec<Replacement> = edits
            .iter()
            .map(|&(old, new)| Replacement { old: old.into(), new: new.into(), ..Replacement::default() })
            .collect();
        apply(text, &replacements)
    }

    #[test]
    fn layout_is_forgiven_and_the_files_own_is_kept() {
        const CODE: &str = "def f():\n    if a:  \n        b(“x”)\n\n    return 1\n";
        for (case, text, old, new, expected) in [
            (
                "no indentation",
                CODE,
                "if a:\n    b(\"x\")",
                "if a:\n    b(\"x\")\n    c()",
                CODE.replace("”)\n", "”)\n        c()\n"),
            ),
            ("flattened", CODE, "if a:\nb(\"x\")\nreturn 1", "if a:\nb(\"x\")\n\nreturn 2", CODE.replace('1', "2")),
            ("a line grows", CODE, "return 1", "g()\nreturn 1", CODE.replace("    return", "    g()\n    return")),
            ("a line is removed", CODE, "return 1\n", "", CODE.replace("    return 1\n", "")),
            ("numbers", CODE, "   5:     return 1", "   5:     return 2", CODE.replace('1', "2")),
            ("numbers pick one", "a\na\n", "2\ta", "b", "a\nb\n".into()),
            ("numeric keys", "1: a\n2: b\n", "1: a\n2: b", "1: c\n2: b", "1: c\n2: b\n".into()),
            ("escaped twice", "a\nb\n", "a\\nb", "c\\nd", "c\nd\n".into()),
            (
                "tabs",
                "f {\n\tg\n}\n",
                "  g\n}",
                "  g\n  if {\n      h\n  }\n}",
                "f {\n\tg\n\tif {\n\t\th\n\t}\n}\n".into(),
            ),
            ("a whole word first", "max = 1\nx = 1\n", "x = 1", "x = 2", "max = 1\nx = 2\n".into()),
            ("no final newline", "a\nb", "b\n", "c\n", "a\nc".into()),
        ] {
            assert_eq!(edited(text, &[(old, new)]), Ok(expected), "{case}");
        }
        assert_eq!(edited("a b", &[("b", "c"), ("a", "b"), ("b c", "d")]).as_deref(), Ok("d"));
    }

    #[test]
    fn what_is_unsure_is_refused() {
        for (text, edits, expected) in [
            ("a\n b\n  b\n", &[("\tb", "c")][..], "2 times, at lines [2, 3]"),
            ("x\nx\nx\n", &[("x\nx", "y")], "2 times"),
            ("limit = 900\n", &[("limit = 90", "limit = 1")], "closest lines are:\nlimit = 900"),
            ("a b c", &[("a b", "x"), ("b c", "y")], "overlap"),
            ("a", &[(" ", "x")], "empty"),
            ("a\nb\n", &[("2:", "x")], "not in the file"),
        ] {
            assert!(edited(text, edits).is_err_and(|error| error.to_string().contains(expected)), "{edits:?}");
        }
    }
}
