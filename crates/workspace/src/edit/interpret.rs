//! The ways to read what a model wrote: as it is, without a listing's line numbers, or with its escapes undone.

use lazy_regex::{Lazy, Regex, lazy_regex};

/// Matches the number with which a listing begins a line, and the separator after it.
static LINE_NUMBER: Lazy<Regex> = lazy_regex!(r"\A *(\d+)(?:\t|: ?| ?[|│] ?|→)");

/// One guess at the replacement that a model meant.
pub(super) struct Interpretation {
    pub old: String,
    pub new: String,
    /// The line on which `old` should begin, if it matches in several places.
    pub line: Option<usize>,
}

/// Lists the possible meanings of a replacement, the literal one first.
pub(super) fn interpretations(old: &str, new: &str, line: Option<usize>) -> Vec<Interpretation> {
    let mut all = vec![Interpretation { old: old.to_owned(), new: new.to_owned(), line }];
    if let Some((first_line, bare_old)) = strip_line_numbers(old)
        && !bare_old.trim().is_empty()
    {
        let bare_new = strip_line_numbers(new).map_or_else(|| new.to_owned(), |(_, bare)| bare);
        all.push(Interpretation { old: bare_old, new: bare_new, line: Some(first_line) });
    }
    let may_be_escaped_twice = !old.contains('\n') && old.contains('\\');
    if may_be_escaped_twice {
        all.push(Interpretation { old: unescape(old), new: unescape(new), line });
    }
    all
}

/// Returns the first number and the bare text, if each line starts with its number as a listing shows it.
fn strip_line_numbers(text: &str) -> Option<(usize, String)> {
    let numbers: Vec<usize> = text.lines().filter(|line| !line.is_empty()).map(line_number).collect::<Option<_>>()?;
    if !numbers.is_sorted() {
        return None;
    }
    let first_line = *numbers.first()?;
    let bare: String = text.split_inclusive('\n').map(|line| LINE_NUMBER.replace(line, "")).collect();
    Some((first_line, bare))
}

fn line_number(line: &str) -> Option<usize> {
    let captures = LINE_NUMBER.captures(line)?;
    captures[1].parse().ok()
}

fn unescape(text: &str) -> String {
    text.replace("\\n", "\n").replace("\\t", "\t").replace("\\\"", "\"")
}
