//! Numbers, times and lists as they stand in a message.

use std::fmt::Display;

const MOST_LISTED: usize = 5;
const LEAST_LIKENESS: f64 = 0.65;

/// `noun` must take an `s` in the plural.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn size(bytes: u64) -> String {
    bytesize::ByteSize(bytes).display().si().to_string()
}

pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let listed = items.by_ref().take(MOST_LISTED).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}

/// The end of a program's output, where it says what went wrong.
pub fn tail(output: &str) -> String {
    let lines = output.trim_end().lines().rev().take(12).map(|line| &line[..line.floor_char_boundary(200)]);
    lines.collect::<Vec<_>>().into_iter().rev().collect::<Vec<_>>().join("\n")
}

/// In the user's time zone.
pub fn time(at: jiff::Timestamp) -> String {
    at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M %Z").to_string()
}

/// The start of `text`, on one line of at most `bytes`.
pub fn opening(text: &str, bytes: usize) -> String {
    let line = text.split_whitespace().take(bytes).collect::<Vec<_>>().join(" ");
    if line.len() > bytes { format!("{}...", &line[..line.floor_char_boundary(bytes)]) } else { line }
}

/// What a mistyped word was meant to be: the only option that it begins, or else the most alike.
pub fn nearest<'a>(typed: &str, options: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let (typed, options) = (typed.to_lowercase(), Vec::from_iter(options));
    if let [only] = Vec::from_iter(options.iter().filter(|option| option.to_lowercase().starts_with(&typed)))[..] {
        return Some(only);
    }
    let plausible = options.into_iter().rev().filter(|option| typed.len().abs_diff(option.len()) <= option.len() / 2);
    let scored =
        plausible.map(|option| (strsim::normalized_damerau_levenshtein(&typed, &option.to_lowercase()), option));
    scored
        .filter(|(likeness, _)| *likeness >= LEAST_LIKENESS)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, option)| option)
}

/// As a block of code that nothing in it can end.
pub fn fenced(text: &str, language: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches('\n'))
}

pub fn table_as_text(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let widths = Vec::from_iter((0..rows.first().map_or(0, Vec::len)).map(width));
    let line =
        |row: &Vec<String>| String::from_iter(row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")));
    rows.iter().map(|row| format!("{}\n", line(row).trim_end())).collect()
}
