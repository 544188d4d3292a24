//! Formats numbers, times and lists for messages.

use std::fmt::Display;

/// A list names this many items, and counts the rest.
const MAX_LISTED: usize = 5;
/// The similarity, from 0 to 1, that a typed word needs to count as a typo of an option.
const MIN_LIKENESS: f64 = 0.65;
const TAIL_LINES: usize = 12;
const TAIL_LINE_BYTES: usize = 200;

/// Writes a number with its noun, which must take an `s` in the plural.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Writes a number of bytes in decimal units, such as `1.2 GB`.
pub fn size(bytes: u64) -> String {
    bytesize::ByteSize(bytes).display().si().to_string()
}

/// Joins the first few items with commas, and says how many more there are.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let first: Vec<_> = items.by_ref().take(MAX_LISTED).map(|item| item.to_string()).collect();
    let listed = first.join(", ");
    match items.count() {
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}

/// Returns the end of a program's output, where it says what went wrong.
pub fn tail(output: &str) -> String {
    let last = output.trim_end().lines().rev().take(TAIL_LINES);
    let mut lines: Vec<_> = last.map(|line| &line[..line.floor_char_boundary(TAIL_LINE_BYTES)]).collect();
    lines.reverse();
    lines.join("\n")
}

/// Writes a moment to the minute, in the user's time zone.
pub fn time(at: jiff::Timestamp) -> String {
    at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M %Z").to_string()
}

/// Puts `text` on one line, and cuts it off with an ellipsis after `bytes`.
pub fn excerpt(text: &str, bytes: usize) -> String {
    let words: Vec<_> = text.split_whitespace().take(bytes).collect();
    let line = words.join(" ");
    if line.len() > bytes { format!("{}...", &line[..line.floor_char_boundary(bytes)]) } else { line }
}

/// Guesses which option a mistyped word means: the only one that starts with it, or else the most similar.
pub fn nearest<'a>(typed: &str, options: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let options: Vec<_> = options.into_iter().collect();
    let completions: Vec<_> = options.iter().filter(|option| option.to_lowercase().starts_with(&typed)).collect();
    if let [only] = completions[..] {
        return Some(only);
    }
    // `max_by` takes the last of equals, and the first option should win.
    let plausible = options.into_iter().rev().filter(|option| typed.len().abs_diff(option.len()) <= option.len() / 2);
    plausible
        .map(|option| (strsim::normalized_damerau_levenshtein(&typed, &option.to_lowercase()), option))
        .filter(|(likeness, _)| *likeness >= MIN_LIKENESS)
        .max_by(|(one, _), (other, _)| one.total_cmp(other))
        .map(|(_, option)| option)
}

/// Wraps `text` in a Markdown code fence that is longer than any run of backticks inside it.
pub fn fenced(text: &str, language: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches('\n'))
}

/// Lays rows out in aligned columns. The first row decides how many columns there are.
pub fn table_as_text(rows: &[Vec<String>]) -> String {
    let columns = rows.first().map_or(0, Vec::len);
    let widths: Vec<_> = (0..columns).map(|column| column_width(rows, column)).collect();
    let mut text = String::new();
    for row in rows {
        let line: String = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        text += line.trim_end();
        text.push('\n');
    }
    text
}

fn column_width(rows: &[Vec<String>], column: usize) -> usize {
    let cells = rows.iter().filter_map(|row| row.get(column));
    cells.map(|cell| cell.chars().count()).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_corrected_only_when_it_is_near_one_option() {
        for (typed, meant) in [("HEL", Some("help")), ("modell", Some("model")), ("mo", None), ("xyz", None)] {
            assert_eq!(nearest(typed, ["help", "model", "mode"]), meant, "{typed}");
        }
    }

    #[test]
    fn text_cannot_close_its_own_fence() {
        assert_eq!(fenced("a\n```\n", "md"), "````md\na\n```\n````");
    }

    #[test]
    fn what_is_left_out_is_marked() {
        assert_eq!(list(1..=7), "1, 2, 3, 4, 5 and 2 more");
        assert_eq!(excerpt("één\n twee", 4), "éé...");
    }
}
