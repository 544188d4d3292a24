//! Code as a model's reply gives it.

use kinglet_workspace::edit::indentation;

pub const FENCE: &str = "```";

/// The first block of code in a reply, or all of a reply that has none.
pub fn code_in(reply: &str) -> &str {
    let block = reply.split_once(FENCE).and_then(|(_, rest)| rest.split_once('\n')).map_or(reply, |(_, code)| code);
    block.split("\n```").next().unwrap_or(block).trim_start_matches('\n').trim_end()
}

/// `code`, moved sideways so that its first line is indented by `indent`.
pub fn indented(code: &str, indent: &str) -> String {
    let moved = |line: &str| match line.strip_prefix(indentation(code)).filter(|rest| !rest.is_empty()) {
        Some(rest) => format!("{indent}{rest}"),
        None => line.to_owned(),
    };
    Vec::from_iter(code.lines().map(moved)).join("\n")
}

/// As many whole lines from the end of `text` as fit in `bytes`.
pub fn last_lines(text: &str, bytes: usize) -> &str {
    let starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1));
    starts.map(|start| &text[start..]).find(|rest| rest.len() <= bytes).unwrap_or_default()
}
