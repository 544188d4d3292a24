//! Numbers and lists as they stand in a message.

use std::fmt::Display;

const MOST_LISTED: usize = 5;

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
