//! Turns results into text that is safe to show on a terminal.

use anstyle::{AnsiColor, Style};

/// Control characters could move the cursor, and bidirectional ones reorder what the user approves.
pub fn is_active(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// With active characters spelled out.
pub fn printable(text: &str) -> String {
    let mut shown = String::new();
    for character in text.replace("\r\n", "\n").chars() {
        match character {
            '\n' | '\t' => shown.push(character),
            _ if is_active(character) => shown.extend(character.escape_unicode()),
            _ => shown.push(character),
        }
    }
    shown
}

pub fn diff(patch: &str) -> String {
    let text = printable(patch);
    let lines = text.lines().map(|line| {
        let style = match line.as_bytes() {
            _ if line.starts_with("--- a/") || line.starts_with("+++ b/") => Style::new().bold(),
            [b'+', ..] => AnsiColor::Green.on_default(),
            [b'-', ..] => AnsiColor::Red.on_default(),
            [b'@', ..] => AnsiColor::Cyan.on_default(),
            _ => Style::new(),
        };
        format!("{style}{line}{style:#}\n")
    });
    lines.collect()
}

/// The little of a tool's result that is worth a user's look.
pub fn gist<'t>(tool: &str, is_error: bool, text: &'t str) -> Vec<&'t str> {
    let lines = text.trim_end().lines().map(|line| &line[..line.floor_char_boundary(160)]);
    match tool {
        "bash" | "run_tests" | "run_checks" => Vec::from_iter(lines.rev().take(4)).into_iter().rev().collect(),
        "todo_update" => lines.collect(),
        _ => lines.take(usize::from(is_error || tool == "git_commit")).collect(),
    }
}

pub fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max();
    let lines = rows.iter().map(|row| {
        let cells = row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}  ", width(column).unwrap_or(0)));
        format!("{}\n", printable(cells.collect::<String>().trim_end()))
    });
    lines.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_drive_the_terminal() {
        assert_eq!(printable("a\x1b[2J\u{9b}\u{202E}\rb\r\n\té"), "a\\u{1b}[2J\\u{9b}\\u{202e}\\u{d}b\n\té");
    }
}
