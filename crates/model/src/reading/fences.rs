//! Finds the code blocks that a reply puts between Markdown fences, which may have fences of their own inside them.

use lazy_regex::regex;

use super::file_names;

/// The shortest fence.
const FENCE: &str = "```";

/// Returns the body of each fence that is closed.
pub fn code_blocks(text: &str) -> Vec<&str> {
    blocks_for("", text)
}

/// Returns the body of each fence that is closed, for saving to the file `path`.
///
/// If that file is prose, a block may have others inside it whose fences name no language.
pub fn blocks_for<'t>(path: &str, mut text: &'t str) -> Vec<&'t str> {
    let mut blocks = Vec::new();
    while let Some((body, rest)) = first_block(path, text) {
        blocks.push(body);
        text = rest;
    }
    blocks
}

/// Returns the body of the first fence in `text` as content for the file `path`, and the text after it.
pub fn first_block<'t>(path: &str, text: &'t str) -> Option<(&'t str, &'t str)> {
    let start = text.find(FENCE)?;
    block_at_start(path, &text[start..])
}

/// Returns the body of the fence that `text` starts with as content for the file `path`, and the text after it.
///
/// A fence with a language opens a block inside this one. In prose, a fence without a language may do so too.
pub fn block_at_start<'t>(path: &str, text: &'t str) -> Option<(&'t str, &'t str)> {
    let (opening_line, body) = text.split_once('\n')?;
    let fence_length = opening_line.len() - opening_line.trim_start_matches('`').len();
    if fence_length < FENCE.len() {
        return None;
    }
    let fence = &opening_line[..fence_length];
    // A longer fence is there to hold shorter ones, so a bare one of its own length always closes it.
    let bare_fence_may_open = fence == FENCE && is_prose_file(path);

    let mut depth = 1;
    let mut line_start = 0;
    for line in body.split_inclusive('\n') {
        let rest = &body[line_start + line.len()..];
        if let Some(language) = line.strip_prefix(fence) {
            let has_language = !language.trim().is_empty();
            if has_language || (depth == 1 && bare_fence_may_open && starts_with_inner_block(rest)) {
                depth += 1;
            } else if depth > 1 {
                depth -= 1;
            } else {
                return Some((&body[..line_start], rest));
            }
        }
        line_start += line.len();
    }
    None
}

fn is_prose_file(path: &str) -> bool {
    regex!(r"(?i)\.(?:mdx?|markdown|rst|adoc)\z").is_match(path)
}

/// Whether `text` begins with code and a fence that closes it, and has a fence to spare for the block around it.
fn starts_with_inner_block(text: &str) -> bool {
    let Some((code, rest)) = text.split_once("\n```") else { return false };
    let names_next_file = file_names::file_on_last_line(code).is_some() && !code.contains(' ');
    let is_closed_by_bare_fence = rest.starts_with('\n');
    let has_spare_fence = rest.contains("\n```");
    !code.starts_with('\n') && !names_next_file && is_closed_by_bare_fence && has_spare_fence
}

/// Whether a fence is open at the end of `before`, and nothing in `rest` could close it.
pub fn is_in_unclosed_fence(before: &str, rest: &str) -> bool {
    unpaired_fence(before).is_some() && !rest.contains(FENCE)
}

/// Returns the offset of the last fence in `text`, if the number of fences is odd.
fn unpaired_fence(text: &str) -> Option<usize> {
    let offsets: Vec<usize> = regex!(r"(?m)^```").find_iter(text).map(|fence| fence.start()).collect();
    if offsets.len() % 2 == 1 { offsets.last().copied() } else { None }
}

/// Returns the document that a reply is, or that it wraps in a fence. The document may have fences of its own.
pub fn document_in(reply: &str) -> &str {
    let wrapper = regex!(
        r"(?i)\A(?:[^#`\n][^\n]*:\s*\n)?\s*`{3,}(?:markdown|md|rst|restructuredtext|adoc|asciidoc|text|txt)? *\n"
    );
    let Some(opening) = wrapper.find(reply) else { return reply.trim() };
    let body = &reply[opening.end()..];
    // Fences inside come in pairs, so an odd one is the wrapper's own.
    let end = unpaired_fence(body).unwrap_or(body.len());
    body[..end].trim()
}
