//! Sums up a tool's result for the user: a few of its lines, and how long it took.

use kinglet_protocol::ToolKind;
use std::time::Duration;

const MAX_PREVIEW_LINE_BYTES: usize = 160;
/// A command usually reports success or failure last, so the preview shows this many lines from the end.
const COMMAND_TAIL_LINES: usize = 4;

/// Picks the few lines of a tool's result that are worth a user's look. For most tools there are none.
pub fn tool_result_preview(kind: ToolKind, is_error: bool, text: &str) -> Vec<&str> {
    let lines = text.trim_end().lines().map(|line| &line[..line.floor_char_boundary(MAX_PREVIEW_LINE_BYTES)]);
    match kind {
        ToolKind::Execute => {
            let mut tail: Vec<&str> = lines.rev().take(COMMAND_TAIL_LINES).collect();
            tail.reverse();
            tail
        }
        ToolKind::Tasks => lines.collect(),
        _ if is_error || kind == ToolKind::Commit => lines.take(1).collect(),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kind_of_tool_decides_what_is_shown() {
        for (kind, is_error, shown) in [
            (ToolKind::Execute, false, "2345"),
            (ToolKind::Tasks, false, "12345"),
            (ToolKind::Commit, false, "1"),
            (ToolKind::Read, true, "1"),
            (ToolKind::Read, false, ""),
        ] {
            assert_eq!(tool_result_preview(kind, is_error, "1\n2\n3\n4\n5\n").concat(), shown, "{kind:?}");
        }
    }
}
