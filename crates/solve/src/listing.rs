//! Helpers for the code listings that go into a model's prompt and come back in its reply.

use kinglet_base::indentation;

/// Opens and closes a block of code in Markdown.
pub const FENCE: &str = "```";

/// Returns the first block of code in a reply, or all of a reply that has none.
pub fn code_in(reply: &str) -> &str {
    let block = after_opening_fence(reply).unwrap_or(reply);
    let code = block.split_once("\n```").map_or(block, |(code, _)| code);
    code.trim_start_matches('\n').trim_end()
}

/// Returns what follows the line of the first fence, which may also name a language.
fn after_opening_fence(reply: &str) -> Option<&str> {
    let (_, after_fence) = reply.split_once(FENCE)?;
    let (_, code) = after_fence.split_once('\n')?;
    Some(code)
}

/// Returns `code`, moved sideways so that its first line is indented by `indent`.
pub fn indented(code: &str, indent: &str) -> String {
    let old_indent = indentation(code);
    let reindent = |line: &str| match line.strip_prefix(old_indent) {
        Some(rest) if !rest.is_empty() => format!("{indent}{rest}"),
        _ => line.to_owned(),
    };
    code.lines().map(reindent).collect::<Vec<_>>().join("\n")
}

/// Returns as many whole lines from the end of `text` as fit in `bytes`.
pub fn last_lines(text: &str, bytes: usize) -> &str {
    if text.len() <= bytes {
        return text;
    }
    let mut tails = text.match_indices('\n').map(|(line_break, _)| &text[line_break + 1..]);
    tails.find(|tail| tail.len() <= bytes).unwrap_or_default()
}
