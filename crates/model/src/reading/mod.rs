//! Finds what a model means to do in an untidy reply.
//!
//! Invariant: nothing is returned that was cut off, only thought about, or shown as an example.

mod calls;
mod edits;
mod intent;
mod literal;

pub use calls::{arguments, tool_name};
pub use edits::{EditKind, TextEdit, document_in};
pub use intent::{asks_for_change, claims_changes, loop_start};
pub use literal::Unreadable;

use serde_json::{Map, Value, json};
use std::ops::Range;

use literal::Parsed;

macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($source).expect("the pattern is valid"));
        &*PATTERN
    }};
}
use pattern;

/// The call that holds all of a reply's [`TextEdit`]s, under `edits`, so that they apply together or not at all.
pub const TEXT_EDITS: &str = "patch";
const THOUGHTS: [(&str, &str); 4] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("[THINK]", "[/THINK]"),
    ("<|channel|>analysis<|message|>", "<|end|>"),
];

pub type IsTool<'a> = &'a dyn Fn(&str) -> bool;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Call {
    pub name: String,
    pub arguments: Map<String, Value>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Reading {
    pub calls: Vec<Call>,
    /// A call after those could not be read.
    pub fault: Option<Unreadable>,
    /// The part of the reply from the first call to the last. A model may go on to invent their results.
    pub span: Range<usize>,
    /// Calls were left alone because they seem to be examples.
    pub has_examples: bool,
}

/// Any value, as a model may have put one inside a string.
pub fn value(text: &str) -> Option<Value> {
    literal::value(text).ok().map(|(value, _)| value)
}

/// The body of each fence that is closed.
pub fn code_blocks(text: &str) -> Vec<&str> {
    blocks_for("", text)
}

/// The same, for saving to the file `path`. If that is prose, a block may have others inside it.
pub fn blocks_for<'t>(path: &str, mut text: &'t str) -> Vec<&'t str> {
    let mut blocks = Vec::new();
    while let Some((body, rest)) = text.find("```").and_then(|start| edits::fenced_file(path, &text[start..])) {
        blocks.push(body);
        text = rest;
    }
    blocks
}

/// The edits in a text that is known to be nothing else.
pub fn text_edits(text: &str) -> Result<Vec<TextEdit>, Unreadable> {
    let mut scan = Scan::new(text, &|_| false);
    scan.run();
    scan.fault.map_or(Ok(scan.edits), Err)
}

/// `request` is what the user asked. `is_cut` says that the reply hit its length limit.
pub fn read(reply: &str, request: &str, is_cut: bool, is_tool: IsTool) -> Reading {
    let mut scan = Scan::new(reply, is_tool);
    scan.run();
    let Scan { mut calls, mut edits, mut fault, span, start, is_marked, edits_at, .. } = scan;
    let Some(span) = span else { return Reading::default() };
    let (before, after) = (&reply[start..span.start], &reply[span.end..]);
    if !is_marked && intent::is_example(request, before, after, span.len()) {
        return Reading { has_examples: true, ..Reading::default() };
    }
    // A diff has no end of its own.
    let is_open = pattern!(r"(?m)^```").find_iter(before).count() % 2 == 1 && !reply[span.start..].contains("```");
    if calls.is_empty()
        && after.trim().is_empty()
        && (is_cut || is_open)
        && !reply.to_uppercase().trim_end().ends_with("REPLACE")
    {
        fault = fault.or(Some(Unreadable::CutOff));
    }
    if fault.is_none() && !edits.is_empty() {
        let arguments = Map::from_iter([("edits".to_owned(), json!(std::mem::take(&mut edits)))]);
        calls.insert(edits_at, Call { name: TEXT_EDITS.to_owned(), arguments });
    }
    Reading { calls, fault, span, has_examples: false }
}

/// Where a streamed reply may have begun a call, and so should no longer be shown as it comes.
pub fn possible_call(text: &str) -> Option<usize> {
    pattern!(
        r"(?m)^ *(?:[\[{<]|`{3}|`{1,2}\z|--- |\*\*\* |ACTION:|Action:|\w+\()|<(?:[|｜]|tool|function|\w*\z)|\[TOOL"
    )
    .find(text)
    .map(|it| it.start())
}

struct Scan<'t> {
    text: &'t str,
    is_tool: IsTool<'t>,
    /// After the last thought.
    start: usize,
    calls: Vec<Call>,
    edits: Vec<TextEdit>,
    /// How many calls came before the first edit.
    edits_at: usize,
    fault: Option<Unreadable>,
    span: Option<Range<usize>>,
    /// Some call had a marker that an example would lack.
    is_marked: bool,
    /// Where the body of the open code fence begins.
    fence: Option<usize>,
}

enum Found {
    Call(Call),
    Edits(Vec<TextEdit>),
}

fn found<'t, T>(parsed: Option<Parsed<'t, T>>, wrap: impl Fn(T) -> Found) -> Option<Parsed<'t, Found>> {
    Some(parsed?.map(|(item, rest)| (wrap(item), rest)))
}

impl<'t> Scan<'t> {
    fn new(text: &'t str, is_tool: IsTool<'t>) -> Self {
        let (calls, edits) = (Vec::new(), Vec::new());
        Self {
            text,
            is_tool,
            start: 0,
            calls,
            edits,
            edits_at: 0,
            fault: None,
            span: None,
            is_marked: false,
            fence: None,
        }
    }

    /// Reads from left to right and steps over each call, so that no marker inside one counts.
    fn run(&mut self) {
        let mut at = 0;
        while let Some(character) = self.text[at..].chars().next() {
            let rest = &self.text[at..];
            let is_quoted = self.fence.is_some() || self.text[..at].ends_with('`');
            if let Some((_, closer)) = THOUGHTS.iter().find(|(opener, _)| rest.starts_with(opener) && !is_quoted) {
                at += rest.find(closer).map_or(rest.len(), |end| end + closer.len());
                self.start = if self.span.is_none() { at } else { self.start };
            } else if rest.starts_with("</think>") && !is_quoted {
                // The template opened the thought, so all that came before was part of it.
                at += "</think>".len();
                *self = Self { start: at, ..Self::new(self.text, self.is_tool) };
            } else if self.span.is_some()
                && pattern!(r"\A(?:<tool_(?:response|result)|\[TOOL_RESULTS|Observation:)").is_match(rest)
            {
                return;
            } else if let Some(item) = self.fault.is_none().then(|| self.item(at)).flatten() {
                at = self.take(at, item);
            } else {
                if rest.starts_with("```") && self.starts_line(at) {
                    self.fence = if self.fence.is_some() { None } else { rest.find('\n').map(|end| at + end + 1) };
                }
                at += character.len_utf8();
            }
        }
    }

    fn starts_line(&self, at: usize) -> bool {
        let before = self.text[..at].trim_end_matches(' ');
        before.is_empty() || before.ends_with('\n')
    }

    /// Returns where to go on.
    fn take(&mut self, at: usize, item: Parsed<'t, Found>) -> usize {
        let end = item.as_ref().map_or(self.text.len(), |(_, rest)| self.text.len() - rest.len());
        self.span = Some(self.span.as_ref().map_or(at, |span| span.start)..end);
        match item {
            // Some models say a call twice, in two syntaxes.
            Ok((Found::Call(call), _)) if self.calls.last() == Some(&call) => {}
            Ok((Found::Call(call), _)) => self.calls.push(call),
            Ok((Found::Edits(edits), _)) => {
                self.edits_at = if self.edits.is_empty() { self.calls.len() } else { self.edits_at };
                self.edits.extend(edits);
            }
            Err(fault) => {
                self.fault = Some(fault);
                // It may yet turn out to have been part of a thought.
                return self.text[at..].find("\n</think>").map_or(end, |closer| at + closer);
            }
        }
        end
    }

    fn item(&mut self, at: usize) -> Option<Parsed<'t, Found>> {
        let (before, rest) = self.text.split_at(at);
        let is_word_start = !before.ends_with(|c: char| c.is_alphanumeric() || c == '_' || c == '.');
        if rest.starts_with(char::is_whitespace)
            || (!is_word_start && rest.starts_with(char::is_alphanumeric))
            || before.ends_with('`')
        {
            return None;
        }
        let near = before[before.ceil_char_boundary(at.saturating_sub(40))..]
            .trim_end_matches(|c: char| c.is_whitespace() || c == '[');
        let is_tagged = pattern!(r"(?i)(?:<\|?(?:tool_call\w*|python_tag|function_?call|start_action|action_start|plugin)\|?>|\[TOOL_(?:CALLS|REQUEST)\]|functools)\z").is_match(near);
        let follows_call = self
            .span
            .as_ref()
            .is_some_and(|span| self.text[span.end..at].trim_matches([' ', '\n', ',', ';', ')']).is_empty());
        let opens_block = match self.fence {
            Some(body) => self.text.get(body..at).is_some_and(|code| matches!(code.trim(), "" | "[")),
            None => self.starts_line(before.trim_end_matches('[').len()),
        };
        let marked = calls::marked(rest).or_else(|| calls::element(rest, self.is_tool));
        let has_marker = marked.is_some() || is_tagged || near.ends_with("```tool_code");
        let call = marked.or_else(|| calls::object(rest, self.is_tool, is_tagged && !near.ends_with('`')));
        let call =
            call.or_else(|| (is_tagged || follows_call || opens_block).then(|| calls::pythonic(rest, self.is_tool))?);
        self.is_marked |= call.is_some() && has_marker && (self.fence.is_none() || near.ends_with("tool_code"));
        found(call, Found::Call).or_else(|| self.starts_line(at).then(|| self.edit(at))?)
    }

    fn edit(&mut self, at: usize) -> Option<Parsed<'t, Found>> {
        let (before, rest) = self.text.split_at(at);
        let since_last = &before[self.span.as_ref().map_or(self.start, |span| span.end)..];
        let named = |edit: TextEdit| {
            let path = edits::file_above(since_last).or(self.edits.last().map(|last| last.path.as_str()));
            Found::Edits(vec![TextEdit { path: path.unwrap_or_default().to_owned(), ..edit }])
        };
        let diff = || edits::unified_diff(rest).or_else(|| edits::enveloped_patch(rest));
        found(edits::search_replace(rest), named)
            .or_else(|| found(diff(), Found::Edits))
            .or_else(|| self.listing(since_last, rest))
            .or_else(|| self.action(before, rest))
    }

    /// A fence of plain code, straight under a line that is only a file's name.
    fn listing(&self, before: &str, rest: &'t str) -> Option<Parsed<'t, Found>> {
        let path = edits::named_file(before.trim_end().lines().next_back()?).filter(|_| self.fence.is_none())?;
        let (code, after) = edits::fenced_file(path, rest)?;
        let is_more = pattern!(
            r"(?im)^ *(?:[<-]{4,} *SEARCH|--- |@@|\*\*\* Begin)|\A\s*[\[{]\s*.(?:name|tool).:.*(?s:.*)arguments"
        )
        .is_match(code);
        let edit =
            TextEdit { path: path.to_owned(), new: code.to_owned(), kind: EditKind::Listing, ..TextEdit::default() };
        (!is_more && !rest.starts_with("```diff") && !after.contains("ACTION:"))
            .then(|| Ok((Found::Edits(vec![edit]), after)))
    }

    /// 1bcoder's `ACTION: /command`, which refers to the code or the block beside it.
    fn action(&mut self, before: &str, rest: &'t str) -> Option<Parsed<'t, Found>> {
        let found = pattern!(r"\AACTION: */(\w+) +((\S+).*)").captures(rest)?;
        let (after, path) = (&rest[found.get_match().end()..], &found[3]);
        let (name, arguments) = match &found[1] {
            "patch" => {
                self.edits.iter_mut().filter(|edit| edit.path.is_empty()).for_each(|edit| edit.path = path.to_owned());
                self.is_marked = true;
                // For a block that comes after the action, an edit that only names the file.
                return Some(Ok((
                    Found::Edits(vec![TextEdit { path: path.to_owned(), ..TextEdit::default() }]),
                    after,
                )));
            }
            "save" | "edit" if matches!(found[2][path.len()..].trim(), "" | "code") => {
                let since_last = &before[self.span.as_ref().map_or(self.start, |span| span.end)..];
                let code = [since_last, after]
                    .into_iter()
                    .find_map(|text| edits::fenced_file(path, &text[text.find("```")?..]));
                let Some((code, _)) = code else { return Some(Err(Unreadable::CutOff)) };
                ("write", json!({"path": path, "content": code}))
            }
            "read" | "readln" => ("read", json!({"path": path})),
            "run" => ("bash", json!({"command": &found[2]})),
            _ => return None,
        };
        self.is_marked = true;
        Some(Ok((Found::Call(Call { name: name.to_owned(), arguments: arguments.as_object()?.clone() }), after)))
    }
}

#[cfg(test)]
mod tests;
