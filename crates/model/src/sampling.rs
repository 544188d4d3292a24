//! Several replies to one prompt, each a block of code.

use kinglet_base::indentation;
use serde::{Deserialize, Serialize};
use std::time::Duration;

use crate::ChatRequest;

/// An order for many replies to one request, each a block of code.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sampling {
    /// The request that every reply answers.
    pub request: ChatRequest,
    /// How many replies to write.
    pub count: usize,
    /// If given, a reply ends with the definition whose heading is indented by this much.
    pub depth: Option<usize>,
    /// If given, replies that have not ended after writing for this long are dropped.
    pub time: Option<Duration>,
    /// The tokens that no reply may have.
    pub banned: Vec<String>,
    /// A reply may end early, with the first statement that has one of these.
    pub last_words: Vec<String>,
}

impl Sampling {
    /// Orders `count` replies that end only as `request` says.
    pub fn new(request: ChatRequest, count: usize) -> Self {
        Self { request, count, depth: None, time: None, banned: Vec::new(), last_words: Vec::new() }
    }
}

/// One of the replies that a [`Sampling`] asked for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    /// What the model wrote.
    pub text: String,
    /// The mean log probability of the reply's tokens.
    pub logprob: f32,
}

impl Sample {
    /// Cuts what a model has `written` at the end of its block. Returns `None` if neither that nor the reply has ended.
    pub(crate) fn of_block(written: &str, depth: Option<usize>, has_reply_ended: bool) -> Option<Self> {
        let written = format!("{written}\n");
        let end = depth.and_then(|depth| block_end(&written, depth)).or(has_reply_ended.then_some(written.len()))?;
        Some(Self { text: written[..end].trim_end().to_owned(), logprob: 0.0 })
    }
}

/// Returns the offset at which `written` leaves the definition that it begins in, or `None` if it has not yet done so.
///
/// `depth` is the indentation of that definition's heading.
pub fn block_end(written: &str, depth: usize) -> Option<usize> {
    for (line_break, _) in written.match_indices('\n') {
        let line_start = line_break + 1;
        let rest = &written[line_start..];
        let line = rest.split('\n').next().unwrap_or(rest);
        let code = line.trim_start();
        let indentation = line.len() - code.len();
        if code.is_empty() || indentation > depth || code.starts_with('{') {
            continue;
        }
        if !may_close_block(code) {
            return Some(line_break);
        }
        // A line such as `) {` closes only the parameters, and one that is still being written may become such a line.
        let is_complete = line.len() < rest.len();
        let opens_block = code.trim_end().ends_with([':', '{']);
        if is_complete && !opens_block {
            return Some(line_start + line.len());
        }
    }
    None
}

/// Returns the offset at which the first statement with one of `words` ends, or `None` if it has not yet done so.
pub fn statement_end(written: &str, words: &[String]) -> Option<usize> {
    let found = words.iter().filter_map(|word| written.find(word)).min()?;
    let start = written[..found].rfind('\n').map_or(0, |line_break| line_break + 1);
    let depth = indentation(&written[start..]).len();
    let mut ends = written[start..].match_indices('\n').map(|(offset, _)| start + offset);
    ends.find(|&end| {
        let statement = written[start..end].trim_end();
        let is_balanced = statement.matches(['(', '[', '{']).count() == statement.matches([')', ']', '}']).count();
        // Only the next line shows whether a block or a chain of calls goes on.
        let Some(next) = written[end..].lines().find(|line| !line.trim().is_empty()) else { return false };
        let goes_on =
            indentation(next).len() > depth || next.trim_start().starts_with('.') || statement.ends_with('\\');
        is_balanced && !goes_on
    })
}

/// Whether a line of code starts with a closing bracket, or is the keyword `end` or the beginning of it.
fn may_close_block(code: &str) -> bool {
    code.starts_with(['}', ')', ']']) || "end".starts_with(code.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statement_ends_with_its_brackets_and_its_block() {
        for (written, expected) in [
            ("a():\n  x = 1\n  assert x\n  as", Some("a():\n  x = 1\n  assert x")),
            ("  assert f(\n    1,\n  )\n  a", Some("  assert f(\n    1,\n  )")),
            ("  with assertRaises(E):\n    f()\n    g()\n\n  a", Some("  with assertRaises(E):\n    f()\n    g()")),
            ("  assertThat(x)\n  .isNull()\n}", Some("  assertThat(x)\n  .isNull()")),
            ("  assert x == 1", None),
            ("  assert x == 1\n  ", None),
            ("  x = 1\n", None),
        ] {
            assert_eq!(statement_end(written, &["assert".to_owned()]).map(|end| &written[..end]), expected);
        }
    }

    #[test]
    fn a_block_ends_where_the_definition_does() {
        for (written, depth, expected) in [
            ("\n    return 1\n\ndef other():\n", 0, Some("\n    return 1\n")),
            ("\n    return 1\n  }\n  next() {\n", 2, Some("\n    return 1\n  }")),
            ("\n    return 1\n  ", 2, None),
        ] {
            assert_eq!(block_end(written, depth).map(|end| &written[..end]), expected);
        }
    }
}
