//! Multi-line input. A line that ends in a lone backslash continues on the next line. A backslash that ends a word, as
//! in `C:\`, does not count.

/// Returns whether the last line of `text` asks for another.
pub fn is_continued(text: &str) -> bool {
    strip_backslash(text).is_some()
}

/// Returns `text` without the backslashes that joined its lines, and without the spaces before them.
pub fn join_lines(text: &str) -> String {
    let lines: Vec<&str> = text.lines().map(|line| strip_backslash(line).map_or(line, str::trim_end)).collect();
    lines.join("\n")
}

/// Returns what comes before the backslash at the end of `text`, if that asks for another line.
fn strip_backslash(text: &str) -> Option<&str> {
    let rest = text.trim_end_matches(['\r', '\n']).strip_suffix('\\')?;
    let stands_alone = rest.is_empty() || rest.ends_with(char::is_whitespace);
    stands_alone.then_some(rest)
}
