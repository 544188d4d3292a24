//! Sums up a tool's result for the user: a few of its lines, and how long it took.

use std::time::Duration;

const MAX_PREVIEW_LINE_BYTES: usize = 160;
/// A command's verdict comes last, so this many lines from the end of its output are shown.
const COMMAND_TAIL_LINES: usize = 4;

/// Picks the few lines of a tool's result that are worth a user's look. For most tools there are none.
pub fn tool_result_preview<'t>(tool: &str, is_error: bool, text: &'t str) -> Vec<&'t str> {
    let lines = text.trim_end().lines().map(|line| &line[..line.floor_char_boundary(MAX_PREVIEW_LINE_BYTES)]);
    match tool {
        "bash" | "run_tests" | "run_checks" => {
            let mut tail: Vec<&str> = lines.rev().take(COMMAND_TAIL_LINES).collect();
            tail.reverse();
            tail
        }
        "todo_update" => lines.collect(),
        _ if is_error || tool == "git_commit" => lines.take(1).collect(),
        _ => Vec::new(),
    }
}

/// Writes a duration with less precision the longer it is: `1.5 s`, `42 s` or `3 min 5 s`.
pub fn format_duration(duration: Duration) -> String {
    match duration.as_secs() {
        0..10 => format!("{:.1} s", duration.as_secs_f32()),
        seconds @ 10..120 => format!("{seconds} s"),
        seconds => format!("{} min {} s", seconds / 60, seconds % 60),
    }
}
