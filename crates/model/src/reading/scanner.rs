//! Walks through a reply and collects its calls and edits, which are both called items here.
//!
//! The scanner reads from left to right and steps over each item, so that no marker inside one counts.

use lazy_regex::regex;
use serde_json::{Value, json};
use std::ops::Range;

use super::calls::{self, IsTool, TextCall};
use super::edits::{self, TextEdit};
use super::literal::{Parsed, Unreadable};
use super::{diffs, fences, file_names};

const THINK_CLOSER: &str = "</think>";
/// The opening and closing tags between which models think.
const THOUGHT_TAGS: [(&str, &str); 4] = [
    ("<think>", THINK_CLOSER),
    ("<thinking>", "</thinking>"),
    ("[THINK]", "[/THINK]"),
    ("<|channel|>analysis<|message|>", "<|end|>"),
];
/// A tag that announces a call is looked for in this many bytes before it.
const LEAD_IN_BYTES: usize = 40;

/// Everything that a scan has found.
#[derive(Default)]
pub struct ScanResult {
    /// The offset after the last thought that comes before the first item.
    pub answer_start: usize,
    pub calls: Vec<TextCall>,
    pub edits: Vec<TextEdit>,
    /// How many calls came before the first edit.
    pub calls_before_edits: usize,
    /// Why the last item could not be read. No item is looked for after it.
    pub fault: Option<Unreadable>,
    /// The part of the text from the first item to the last.
    pub span: Option<Range<usize>>,
    /// Whether some item had a marker that an example would lack.
    pub has_marker: bool,
}

/// Collects the items in `text`, up to the first that cannot be read or the first result that the model invents.
pub fn scan(text: &str, is_tool: IsTool) -> ScanResult {
    let mut scanner = Scanner { text, is_tool, result: ScanResult::default(), fence_body: None };
    scanner.run();
    scanner.result
}

/// One thing that a reply asks for.
enum ReplyItem {
    Call(TextCall),
    Edits(Vec<TextEdit>),
}

struct Scanner<'t> {
    text: &'t str,
    is_tool: IsTool<'t>,
    result: ScanResult,
    /// The offset at which the body of the open code fence begins, if one is open.
    fence_body: Option<usize>,
}

impl<'t> Scanner<'t> {
    fn run(&mut self) {
        let mut at = 0;
        while let Some(character) = self.text[at..].chars().next() {
            if let Some(end) = self.skip_thought(at) {
                at = end;
            } else if self.result.span.is_some() && starts_with_tool_result(&self.text[at..]) {
                return;
            } else if let Some(item) = self.item_at(at) {
                at = self.record(at, item);
            } else {
                self.track_fence(at);
                at += character.len_utf8();
            }
        }
    }

    /// Returns the offset after the thought that opens or closes `at`, if one does.
    fn skip_thought(&mut self, at: usize) -> Option<usize> {
        let (before, rest) = self.text.split_at(at);
        let is_quoted = self.fence_body.is_some() || before.ends_with('`');
        if is_quoted {
            return None;
        }
        if rest.starts_with(THINK_CLOSER) {
            // The template opened the thought, so all that came before was part of it.
            let end = at + THINK_CLOSER.len();
            self.result = ScanResult { answer_start: end, ..ScanResult::default() };
            return Some(end);
        }
        let (_, closer) = THOUGHT_TAGS.into_iter().find(|&(opener, _)| rest.starts_with(opener))?;
        let end = at + rest.find(closer).map_or(rest.len(), |offset| offset + closer.len());
        if self.result.span.is_none() {
            self.result.answer_start = end;
        }
        Some(end)
    }

    /// Notes a code fence that opens or closes `at`.
    fn track_fence(&mut self, at: usize) {
        let rest = &self.text[at..];
        if rest.starts_with("```") && self.starts_line(at) {
            self.fence_body = match self.fence_body {
                Some(_) => None,
                None => rest.find('\n').map(|offset| at + offset + 1),
            };
        }
    }

    /// Adds the item that begins `at` to the result, and returns the offset at which to go on.
    fn record(&mut self, at: usize, parsed: Parsed<'t, ReplyItem>) -> usize {
        let end = match &parsed {
            Ok((_, rest)) => self.text.len() - rest.len(),
            Err(_) => self.text.len(),
        };
        let result = &mut self.result;
        let start = result.span.as_ref().map_or(at, |span| span.start);
        result.span = Some(start..end);
        match parsed {
            Ok((ReplyItem::Call(call), _)) => {
                // Some models say a call twice, in two syntaxes.
                if result.calls.last() != Some(&call) {
                    result.calls.push(call);
                }
                end
            }
            Ok((ReplyItem::Edits(edits), _)) => {
                if result.edits.is_empty() {
                    result.calls_before_edits = result.calls.len();
                }
                result.edits.extend(edits);
                end
            }
            Err(fault) => {
                result.fault = Some(fault);
                // The item may yet turn out to have been part of a thought.
                self.text[at..].find("\n</think>").map_or(end, |offset| at + offset)
            }
        }
    }

    /// Reads the item that begins `at`, if one does.
    fn item_at(&mut self, at: usize) -> Option<Parsed<'t, ReplyItem>> {
        if self.result.fault.is_some() || !self.may_begin_item(at) {
            return None;
        }
        if let Some(parsed) = self.call_at(at) {
            return Some(parsed.map(|(call, after)| (ReplyItem::Call(call), after)));
        }
        if !self.starts_line(at) {
            return None;
        }
        if let Some(parsed) = self.edits_at(at) {
            return Some(parsed.map(|(edits, after)| (ReplyItem::Edits(edits), after)));
        }
        self.action_at(at)
    }

    /// No item begins at whitespace, in the middle of a name, or straight after a backtick that quotes it.
    fn may_begin_item(&self, at: usize) -> bool {
        let (before, rest) = self.text.split_at(at);
        let follows_name = before.ends_with(|last: char| last.is_alphanumeric() || last == '_' || last == '.');
        let is_inside_name = follows_name && rest.starts_with(char::is_alphanumeric);
        !(rest.starts_with(char::is_whitespace) || is_inside_name || before.ends_with('`'))
    }

    fn call_at(&mut self, at: usize) -> Option<Parsed<'t, TextCall>> {
        let (before, rest) = self.text.split_at(at);
        let lead_in = lead_in_of(before);
        let is_tagged = ends_with_call_tag(lead_in);

        let marked_call = calls::marked_call(rest).or_else(|| calls::xml_call(rest, self.is_tool));
        let has_marker = marked_call.is_some() || is_tagged || lead_in.ends_with("```tool_code");
        let mut call = marked_call.or_else(|| calls::json_call(rest, self.is_tool, is_tagged));
        // Anywhere else, a call in Python's syntax is more likely to be ordinary code.
        if call.is_none() && (is_tagged || self.follows_item(at) || self.begins_block(at)) {
            call = calls::python_call(rest, self.is_tool);
        }

        // A marker inside an ordinary code fence may still be only an example.
        let is_outside_code = self.fence_body.is_none() || lead_in.ends_with("tool_code");
        if call.is_some() && has_marker && is_outside_code {
            self.result.has_marker = true;
        }
        call
    }

    fn edits_at(&self, at: usize) -> Option<Parsed<'t, Vec<TextEdit>>> {
        let rest = &self.text[at..];
        let above = self.text_since_last_item(at);
        if let Some(parsed) = edits::search_replace(rest) {
            let path = self.path_for_block(above);
            return Some(parsed.map(|(edit, after)| (vec![TextEdit { path, ..edit }], after)));
        }
        if let Some(parsed) = diffs::unified_diff(rest).or_else(|| diffs::enveloped_patch(rest)) {
            return Some(parsed);
        }
        if self.fence_body.is_some() {
            return None;
        }
        let (edit, after) = edits::listing(above, rest)?;
        Some(Ok((vec![edit], after)))
    }

    /// A SEARCH/REPLACE block is for the file named above it, or else for that of the edit before it.
    fn path_for_block(&self, above: &str) -> String {
        let previous_path = self.result.edits.last().map(|edit| edit.path.as_str());
        file_names::file_above(above).or(previous_path).unwrap_or_default().to_owned()
    }

    /// Reads 1bcoder's `ACTION: /command`, which refers to the code or the block beside it.
    fn action_at(&mut self, at: usize) -> Option<Parsed<'t, ReplyItem>> {
        let rest = &self.text[at..];
        let captures = regex!(r"\AACTION: */(\w+) +((\S+).*)").captures(rest)?;
        let command = &captures[1];
        let operands = &captures[2];
        let path = &captures[3];
        let after = &rest[captures.get_match().end()..];
        let item = match command {
            "patch" => self.patch_action(path),
            "save" | "edit" if matches!(operands[path.len()..].trim(), "" | "code") => {
                let above = self.text_since_last_item(at);
                let block = fences::first_block(path, above).or_else(|| fences::first_block(path, after));
                let Some((code, _)) = block else { return Some(Err(Unreadable::CutOff)) };
                call_item("write", json!({"path": path, "content": code}))?
            }
            "read" | "readln" => call_item("read", json!({"path": path}))?,
            "run" => call_item("bash", json!({"command": operands}))?,
            _ => return None,
        };
        self.result.has_marker = true;
        Some(Ok((item, after)))
    }

    /// Gives `path` to the earlier edits that have none, and returns an edit that only names the file, from which a
    /// block that comes after the action takes it.
    fn patch_action(&mut self, path: &str) -> ReplyItem {
        for edit in &mut self.result.edits {
            if edit.path.is_empty() {
                edit.path = path.to_owned();
            }
        }
        ReplyItem::Edits(vec![TextEdit::empty(path)])
    }

    /// Whether only spaces stand before `at` on its line.
    fn starts_line(&self, at: usize) -> bool {
        let before = self.text[..at].trim_end_matches(' ');
        before.is_empty() || before.ends_with('\n')
    }

    /// Whether only separators stand between the last item and `at`.
    fn follows_item(&self, at: usize) -> bool {
        self.result.span.is_some() && self.text_since_last_item(at).trim_matches([' ', '\n', ',', ';', ')']).is_empty()
    }

    /// Whether `at` is the start of the open fence's code or, outside a fence, of a line. A list may be opened first.
    fn begins_block(&self, at: usize) -> bool {
        match self.fence_body {
            Some(body) => self.text.get(body..at).is_some_and(|code| matches!(code.trim(), "" | "[")),
            None => self.starts_line(self.text[..at].trim_end_matches('[').len()),
        }
    }

    /// Returns the text up to `at` from the end of the last item, or from the start of the answer if there is none.
    fn text_since_last_item(&self, at: usize) -> &'t str {
        let start = self.result.span.as_ref().map_or(self.result.answer_start, |span| span.end);
        &self.text[start..at]
    }
}

/// Returns `None` unless `arguments` is an object.
fn call_item(name: &str, arguments: Value) -> Option<ReplyItem> {
    let Value::Object(arguments) = arguments else { return None };
    Some(ReplyItem::Call(TextCall { name: name.to_owned(), arguments }))
}

/// Returns the end of the text before a possible call, without the whitespace and brackets that may open a list.
fn lead_in_of(before: &str) -> &str {
    let start = before.ceil_char_boundary(before.len().saturating_sub(LEAD_IN_BYTES));
    before[start..].trim_end_matches(|last: char| last.is_whitespace() || last == '[')
}

/// Whether `text` ends with a tag by which some family of models announces a call.
fn ends_with_call_tag(text: &str) -> bool {
    let tag = regex!(
        r"(?i)(?:<\|?(?:tool_call\w*|python_tag|function_?call|start_action|action_start|plugin)\|?>|\[TOOL_(?:CALLS|REQUEST)\]|functools)\z"
    );
    tag.is_match(text)
}

/// Whether `text` starts with the result of a call, which in a reply the model can only have invented.
fn starts_with_tool_result(text: &str) -> bool {
    regex!(r"\A(?:<tool_(?:response|result)|\[TOOL_RESULTS|Observation:)").is_match(text)
}
