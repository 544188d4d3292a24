//! Finds what a model means to do in an untidy reply.
//!
//! Invariant: nothing is returned that was cut off, only thought about, or shown as an example, since the caller goes
//! on to do what is returned.

mod calls;
mod diffs;
mod edits;
mod fences;
mod file_names;
mod intent;
mod literal;
mod repetition;
mod scanner;

pub use calls::{IsTool, TextCall, arguments, tool_name};
pub use edits::{EditKind, TextEdit};
pub use fences::{blocks_for, code_blocks, document_in};
pub use intent::{asks_for_change, claims_changes};
pub use literal::Unreadable;
pub use repetition::loop_start;

use lazy_regex::regex;
use serde_json::{Map, Value, json};
use std::ops::Range;

use scanner::{ScanResult, scan};

/// The name of the call that holds all of a reply's [`TextEdit`]s, under `edits`, so that they apply together or not at
/// all.
pub const TEXT_EDITS: &str = "patch";

/// The calls that were found in the text of a reply.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct ParsedReply {
    /// The calls to make, in the order in which they were written.
    pub calls: Vec<TextCall>,
    /// Why the call or edit that follows `calls` could not be read, if there was such a one.
    pub fault: Option<Unreadable>,
    /// The part of the reply from the first call to the last. A model may go on to invent their results.
    pub span: Range<usize>,
    /// Whether calls were left alone because they seem to be examples.
    pub has_examples: bool,
}

/// Finds the calls and edits in a reply, in whatever syntax they are written.
///
/// `request` is what the user asked. `is_cut` says that the reply hit its length limit.
pub fn read(reply: &str, request: &str, is_cut: bool, is_tool: IsTool) -> ParsedReply {
    let ScanResult { answer_start, mut calls, edits, calls_before_edits, mut fault, span, has_marker } =
        scan(reply, is_tool);
    let Some(span) = span else { return ParsedReply::default() };
    let before = &reply[answer_start..span.start];
    let after = &reply[span.end..];
    if !has_marker && intent::is_example(request, before, after, span.len()) {
        return ParsedReply { has_examples: true, ..ParsedReply::default() };
    }

    // A diff has no end of its own, so only its surroundings can show that it was cut off.
    let ends_with_edit = calls.is_empty() && after.trim().is_empty();
    let is_unfinished = is_cut || fences::is_in_unclosed_fence(before, &reply[span.start..]);
    if fault.is_none() && ends_with_edit && is_unfinished && !ends_with_replace_marker(reply) {
        fault = Some(Unreadable::CutOff);
    }
    if fault.is_none() && !edits.is_empty() {
        calls.insert(calls_before_edits, call_for_edits(&edits));
    }
    ParsedReply { calls, fault, span, has_examples: false }
}

/// Whether `reply` ends with the marker that closes a SEARCH/REPLACE block, which shows the block to be whole.
fn ends_with_replace_marker(reply: &str) -> bool {
    reply.to_uppercase().trim_end().ends_with("REPLACE")
}

fn call_for_edits(edits: &[TextEdit]) -> TextCall {
    let mut arguments = Map::new();
    arguments.insert("edits".to_owned(), json!(edits));
    TextCall { name: TEXT_EDITS.to_owned(), arguments }
}

/// Reads the edits in a text that is known to be nothing else.
pub fn text_edits(text: &str) -> Result<Vec<TextEdit>, Unreadable> {
    let result = scan(text, &|_| false);
    match result.fault {
        Some(fault) => Err(fault),
        None => Ok(result.edits),
    }
}

/// Reads the value that `text` starts with, in JSON or a sloppy relative of it. A model may put one inside a string.
pub fn value(text: &str) -> Option<Value> {
    let (value, _rest) = literal::value(text).ok()?;
    Some(value)
}

/// Returns the offset at which a streamed reply may have begun a call, and so should no longer be shown as it comes.
pub fn possible_call(text: &str) -> Option<usize> {
    let opener = regex!(
        r"(?m)^ *(?:[\[{<]|`{3}|`{1,2}\z|--- |\*\*\* |ACTION:|Action:|\w+\()|<(?:[|｜]|tool|function|\w*\z)|\[TOOL"
    );
    Some(opener.find(text)?.start())
}

#[cfg(test)]
mod tests;
