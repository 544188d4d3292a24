//! Edits written as text: SEARCH/REPLACE blocks, diffs, and whole files under their names.

use serde::{Deserialize, Serialize};

use super::literal::{Parsed, Unreadable};
use super::pattern;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TextEdit {
    /// Empty if the reply does not say.
    pub path: String,
    /// Empty for a new file.
    pub old: String,
    pub new: String,
    /// Where the reply says that `old` begins, which may be wrong.
    pub line: Option<usize>,
    pub kind: EditKind,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EditKind {
    #[default]
    Replace,
    /// Code under a file's name, which may be all of the file or only a part.
    Listing,
    Delete,
}

/// A line that is a file's name and nothing else, however it is decorated.
pub fn named_file(line: &str) -> Option<&str> {
    let decorated = pattern!(
        r#"(?i)\A(?:[\s#*>]|//|\d+\.\s|- )*(?:(?:file(?:name)?|path)\**: *\**)?\s*(?:`([^`]+)`|"?([^\s`*:"<>()]+)"?)[\s*:]*\z"#
    );
    let found = decorated.captures(line)?;
    let name = found.get(1).or(found.get(2))?.as_str();
    pattern!(r"\A[^=(){};]*(?:\.[A-Za-z]\w{0,9}|Makefile|Dockerfile|LICENSE)\z").is_match(name).then_some(name)
}

/// The name just above a block, above its fence or in the fence's own line.
pub fn file_above(before: &str) -> Option<&str> {
    let mut lines = before.lines().rev().filter(|line| !line.trim().is_empty());
    let mut line = lines.next()?;
    if line.trim_start().starts_with("```") {
        let in_fence = line.trim_matches(['`', ' ']).rsplit([' ', ':', '=']).next().and_then(named_file);
        if in_fence.is_some() {
            return in_fence;
        }
        line = lines.next()?;
    }
    let mentioned = || {
        let mut quoted = pattern!(r"`[^`]+`").find_iter(line).filter_map(|word| named_file(word.as_str()));
        quoted.next().filter(|_| quoted.next().is_none())
    };
    named_file(line).or_else(mentioned)
}

pub fn search_replace(text: &str) -> Option<Parsed<'_, TextEdit>> {
    let opener = pattern!(r"(?i)\A *(?:<{4,}|-{5,}) *SEARCH>? *\n").find(text)?;
    let body = &text[opener.end()..];
    let Some(closer) = pattern!(r"(?im)^ *(?:>{4,}|\+{5,}) *REPLACE *$").find(body) else {
        return Some(Err(Unreadable::CutOff));
    };
    // With two dividers, as in a file with a merge conflict or an underlined title, either could be the one.
    let parts = Vec::from_iter(pattern!(r"(?m)^ *={5,9} *\n").split(&body[..closer.start()]));
    let [old, new] = parts[..] else { return Some(Err(Unreadable::Malformed)) };
    Some(Ok((TextEdit { old: old.to_owned(), new: new.to_owned(), ..TextEdit::default() }, &body[closer.end()..])))
}

/// One file's hunks. Their counts are ignored, as models get them wrong.
pub fn unified_diff(text: &str) -> Option<Parsed<'_, Vec<TextEdit>>> {
    let found = pattern!(r"\A--- +([^\t\n]+).*\n\+\+\+ +([^\t\n]+).*(?:\n|\z)").captures(text)?;
    let [from, to] = [1, 2].map(|side| found[side].trim().trim_matches('"'));
    let is_prefixed =
        [(from, "a/"), (to, "b/")].iter().all(|(name, prefix)| name.starts_with(prefix) || *name == "/dev/null");
    let name = if to == "/dev/null" { from } else { to };
    let path = if is_prefixed { name.get(2..)? } else { name };
    Some(hunks(path, &text[found.get_match().end()..]).and_then(|(mut edits, rest)| {
        if to == "/dev/null" {
            edits = vec![TextEdit { kind: EditKind::Delete, ..edits.swap_remove(0) }];
        } else if from != "/dev/null" && from.trim_start_matches("a/") != to.trim_start_matches("b/") && is_prefixed {
            return Err(Unreadable::Malformed);
        }
        Ok((edits, rest))
    }))
}

/// Never empty.
fn hunks<'t>(path: &str, mut text: &'t str) -> Parsed<'t, Vec<TextEdit>> {
    let empty = || TextEdit { path: path.to_owned(), ..TextEdit::default() };
    let (mut edits, mut last_mark) = (vec![empty()], ' ');
    while !text.is_empty() && !pattern!(r"\A--- .*\n\+\+\+ ").is_match(text) {
        let (line, rest) = text.split_once('\n').unwrap_or((text, ""));
        let goes_on = || pattern!(r"\A\n*[ +\-@]").is_match(rest);
        let Some(edit) = edits.last_mut() else { break };
        match line.chars().next() {
            Some('@') => {
                let line = pattern!(r"\A@@ -(\d+)").captures(line).and_then(|found| found[1].parse().ok());
                edits.push(TextEdit { line, ..empty() });
            }
            Some('\\') => {
                [('+', &mut edit.old), ('-', &mut edit.new)]
                    .into_iter()
                    .filter(|(other, _)| last_mark != *other)
                    .for_each(|(_, side)| _ = side.pop());
            }
            None if !goes_on() => break,
            mark @ (Some(' ' | '+' | '-') | None) => {
                last_mark = mark.unwrap_or(' ');
                for (_, side) in
                    [('+', &mut edit.old), ('-', &mut edit.new)].into_iter().filter(|(other, _)| last_mark != *other)
                {
                    *side += &format!("{}\n", line.get(1..).unwrap_or(""));
                }
            }
            // Context that has lost its leading space, with more of the hunk after it.
            _ if !pattern!(r"\A(?:```|diff |index |\*\*\* )").is_match(line)
                && pattern!(r"\A(?:[^`\n].*\n){0,3}[+-]").is_match(rest) =>
            {
                [&mut edit.old, &mut edit.new].into_iter().for_each(|side| *side += &format!("{line}\n"));
            }
            _ => break,
        }
        text = rest;
    }
    edits.retain(|edit| edit.old != edit.new);
    if edits.is_empty() { Err(Unreadable::Malformed) } else { Ok((edits, text)) }
}

/// The `*** Begin Patch` format of OpenAI's models.
pub fn enveloped_patch(text: &str) -> Option<Parsed<'_, Vec<TextEdit>>> {
    let Some((body, rest)) = text.strip_prefix("*** Begin Patch")?.split_once("\n*** End Patch") else {
        return Some(Err(Unreadable::CutOff));
    };
    let mut edits = Vec::new();
    for section in body.split("\n*** ").skip(1).filter(|section| !section.starts_with("End of File")) {
        let (heading, lines) = section.split_once('\n').unwrap_or((section, ""));
        match heading.split_once(" File: ").map(|(verb, path)| (verb, path.trim(), hunks(path.trim(), lines))) {
            Some(("Delete", path, _)) => {
                edits.push(TextEdit { path: path.to_owned(), kind: EditKind::Delete, ..TextEdit::default() })
            }
            Some(("Add" | "Update", _, Ok((found, "")))) => edits.extend(found),
            _ => return Some(Err(Unreadable::Malformed)),
        }
    }
    Some(Ok((edits, rest)))
}

/// The body of the fence that `text` opens, and what follows it. A fence with a language opens one inside it.
fn fenced(text: &str) -> Option<(&str, &str)> {
    fenced_with(text, |_| false)
}

/// The same for the content of the file `path`. In prose, a fence without a language may open one too.
pub fn fenced_file<'t>(path: &str, text: &'t str) -> Option<(&'t str, &'t str)> {
    if pattern!(r"(?i)\.(?:mdx?|markdown|rst|adoc)\z").is_match(path) {
        fenced_with(text, is_code_block)
    } else {
        fenced(text)
    }
}

/// `opens` is given what follows a bare fence, and says whether that fence opens a block.
fn fenced_with(text: &str, opens: fn(&str) -> bool) -> Option<(&str, &str)> {
    let (opening, body) = text.split_once('\n')?;
    let fence = &opening[..opening.len() - opening.trim_start_matches('`').len()];
    let mut depth = 1;
    let mut end = 0;
    for line in body.split_inclusive('\n').take_while(|_| fence.len() >= 3) {
        let rest = &body[end + line.len()..];
        match line.strip_prefix(fence).map(str::trim) {
            Some("") if depth > 1 => depth -= 1,
            Some("") if fence.len() > 3 || !opens(rest) => return Some((&body[..end], rest)),
            Some(_) => depth += 1,
            None => {}
        }
        end += line.len();
    }
    None
}

/// Whether `text` begins with code and a fence that closes it, and has a fence to spare for the block around it.
fn is_code_block(text: &str) -> bool {
    let Some((code, rest)) = text.split_once("\n```") else { return false };
    let names_next_file = code.trim_end().lines().next_back().and_then(named_file).is_some() && !code.contains(' ');
    !code.starts_with('\n') && !names_next_file && rest.starts_with('\n') && rest.contains("\n```")
}

/// The document that a reply is, or that it wraps in a fence. It may have fences of its own.
pub fn document_in(reply: &str) -> &str {
    let wrapper = pattern!(
        r"(?i)\A(?:[^#`\n][^\n]*:\s*\n)?\s*`{3,}(?:markdown|md|rst|restructuredtext|adoc|asciidoc|text|txt)? *\n"
    );
    let Some(opening) = wrapper.find(reply) else { return reply.trim() };
    let body = &reply[opening.end()..];
    // Fences inside come in pairs, so an odd one is the wrapper's own.
    let fences = pattern!(r"(?m)^```").find_iter(body).collect::<Vec<_>>();
    let closing = fences.last().filter(|_| fences.len() % 2 == 1);
    body[..closing.map_or(body.len(), |fence| fence.start())].trim()
}
