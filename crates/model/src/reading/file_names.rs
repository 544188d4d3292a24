//! Finds the name of the file that a block of code is meant for, in the lines above the block.

use lazy_regex::regex;

/// Returns the file that the last line of `text` names, if that line is a file's name and nothing else.
pub fn file_on_last_line(text: &str) -> Option<&str> {
    named_file(text.trim_end().lines().next_back()?)
}

/// Returns the file that is named just above a block, above its fence, or in the fence's own line.
pub fn file_above(before: &str) -> Option<&str> {
    let mut lines = before.lines().rev().filter(|line| !line.trim().is_empty());
    let mut line = lines.next()?;
    if line.trim_start().starts_with("```") {
        if let Some(name) = file_in_fence_line(line) {
            return Some(name);
        }
        line = lines.next()?;
    }
    named_file(line).or_else(|| only_quoted_file(line))
}

/// Returns the file that is named by the last word of the line that opens a fence.
fn file_in_fence_line(line: &str) -> Option<&str> {
    let last_word = line.trim_matches(['`', ' ']).rsplit([' ', ':', '=']).next()?;
    named_file(last_word)
}

/// Returns the file that a sentence names in backticks, unless it names several.
fn only_quoted_file(line: &str) -> Option<&str> {
    let mut names = regex!(r"`[^`]+`").find_iter(line).filter_map(|quoted| named_file(quoted.as_str()));
    let first = names.next()?;
    if names.next().is_some() { None } else { Some(first) }
}

/// Returns the name on a line that is a file's name and nothing else, however it is decorated.
fn named_file(line: &str) -> Option<&str> {
    let decorated_name = regex!(
        r#"(?i)\A(?:[\s#*>]|//|\d+\.\s|- )*(?:(?:file(?:name)?|path)\**: *\**)?\s*(?:`([^`]+)`|"?([^\s`*:"<>()]+)"?)[\s*:]*\z"#
    );
    let file_name = regex!(r"\A[^=(){};]*(?:\.[A-Za-z]\w{0,9}|Makefile|Dockerfile|LICENSE)\z");
    let captures = decorated_name.captures(line)?;
    let name = captures.get(1).or(captures.get(2))?.as_str();
    file_name.is_match(name).then_some(name)
}
