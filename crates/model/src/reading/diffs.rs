//! Reads edits that are written as diffs: unified ones, and the patches of OpenAI's models.
//!
//! The line counts of hunks are ignored, as models get them wrong.

use lazy_regex::regex;
use std::mem;

use super::edits::{EditKind, TextEdit};
use super::literal::{Parsed, Unreadable};

/// The name that a diff gives to the side on which a file does not exist.
const NO_FILE: &str = "/dev/null";
/// The prefix that Git puts before the old name of a file.
const OLD_PREFIX: &str = "a/";
/// The prefix that Git puts before the new name of a file.
const NEW_PREFIX: &str = "b/";

/// Reads the diff of one file that `text` starts with, and makes an edit of each hunk.
pub fn unified_diff(text: &str) -> Option<Parsed<'_, Vec<TextEdit>>> {
    let header = regex!(r"\A--- +([^\t\n]+).*\n\+\+\+ +([^\t\n]+).*(?:\n|\z)").captures(text)?;
    let old_name = header[1].trim().trim_matches('"');
    let new_name = header[2].trim().trim_matches('"');
    let is_created = old_name == NO_FILE;
    let is_deleted = new_name == NO_FILE;
    let has_git_prefixes =
        (is_created || old_name.starts_with(OLD_PREFIX)) && (is_deleted || new_name.starts_with(NEW_PREFIX));

    let names_differ = old_name.trim_start_matches(OLD_PREFIX) != new_name.trim_start_matches(NEW_PREFIX);
    // `diff -u` is often given a copy such as `a.py.orig`, and the file.
    let is_against_copy = !has_git_prefixes && old_name.starts_with(new_name);
    let is_renamed = names_differ && !is_against_copy && !is_created && !is_deleted;
    if is_renamed {
        return Some(Err(Unreadable::Malformed));
    }

    let name = if is_deleted { old_name } else { new_name };
    let path = if has_git_prefixes { name.get(OLD_PREFIX.len()..)? } else { name };
    let mut parsed = hunks(path, &text[header.get_match().end()..]);
    if is_deleted && let Ok((edits, _)) = &mut parsed {
        edits.truncate(1);
        edits[0].kind = EditKind::Delete;
    }
    Some(parsed)
}

/// Reads the patch that `text` starts with, in the `*** Begin Patch` format of OpenAI's models.
pub fn enveloped_patch(text: &str) -> Option<Parsed<'_, Vec<TextEdit>>> {
    let Some((body, rest)) = text.strip_prefix("*** Begin Patch")?.split_once("\n*** End Patch") else {
        return Some(Err(Unreadable::CutOff));
    };
    let mut edits = Vec::new();
    for section in body.split("\n*** ").skip(1).filter(|section| !section.starts_with("End of File")) {
        let Some(section_edits) = patch_section(section) else { return Some(Err(Unreadable::Malformed)) };
        edits.extend(section_edits);
    }
    Some(Ok((edits, rest)))
}

/// Reads the part of a patch that is about one file. Returns `None` unless all of it is understood.
fn patch_section(section: &str) -> Option<Vec<TextEdit>> {
    let (heading, lines) = section.split_once('\n').unwrap_or((section, ""));
    let (verb, path) = heading.split_once(" File: ")?;
    let path = path.trim();
    match verb {
        "Delete" => Some(vec![TextEdit { kind: EditKind::Delete, ..TextEdit::empty(path) }]),
        "Add" | "Update" => {
            let (edits, unread) = hunks(path, lines).ok()?;
            unread.is_empty().then_some(edits)
        }
        _ => None,
    }
}

/// The versions of a file that a line of a hunk is in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sides {
    Old,
    New,
    Both,
}

/// What one line of a hunk says.
enum HunkLine<'t> {
    /// The line begins a new hunk, and may say at which line of the old file.
    Header(Option<usize>),
    /// The line is one of the file's, here without the mark that said which sides it is on.
    Marked(Sides, &'t str),
    /// The line is context that has lost its leading space.
    UnmarkedContext,
    /// The line says that the one before it has no line break.
    NoLineBreak,
}

/// Reads hunks up to the first line that is no part of one. It fails if none changes anything, so there is always an
/// edit in the result.
fn hunks<'t>(path: &str, mut text: &'t str) -> Parsed<'t, Vec<TextEdit>> {
    let next_file_header = regex!(r"\A--- .*\n\+\+\+ ");
    let mut edits = Vec::new();
    let mut current = TextEdit::empty(path);
    let mut last_sides = Sides::Both;
    while !text.is_empty() && !next_file_header.is_match(text) {
        let (line, rest) = text.split_once('\n').unwrap_or((text, ""));
        let Some(hunk_line) = classify_line(line, rest) else { break };
        match hunk_line {
            HunkLine::Header(first_line) => {
                let next = TextEdit { line: first_line, ..TextEdit::empty(path) };
                edits.push(mem::replace(&mut current, next));
            }
            HunkLine::Marked(sides, code) => {
                push_line(&mut current, sides, code);
                last_sides = sides;
            }
            HunkLine::UnmarkedContext => push_line(&mut current, Sides::Both, line),
            HunkLine::NoLineBreak => pop_line_break(&mut current, last_sides),
        }
        text = rest;
    }
    edits.push(current);
    edits.retain(|edit| edit.old != edit.new);
    if edits.is_empty() { Err(Unreadable::Malformed) } else { Ok((edits, text)) }
}

/// Returns `None` if the diff ends before `line`. For a line without a mark, that depends on the `rest` after it.
fn classify_line<'t>(line: &'t str, rest: &str) -> Option<HunkLine<'t>> {
    match line.chars().next() {
        Some('@') => Some(HunkLine::Header(first_line_of_hunk(line))),
        Some('\\') => Some(HunkLine::NoLineBreak),
        Some(' ') => Some(HunkLine::Marked(Sides::Both, &line[1..])),
        Some('-') => Some(HunkLine::Marked(Sides::Old, &line[1..])),
        Some('+') => Some(HunkLine::Marked(Sides::New, &line[1..])),
        Some(_) => is_unmarked_context(line, rest).then_some(HunkLine::UnmarkedContext),
        None => {
            let hunk_continues = regex!(r"\A\n*[ +\-@]").is_match(rest);
            hunk_continues.then_some(HunkLine::Marked(Sides::Both, ""))
        }
    }
}

fn first_line_of_hunk(header: &str) -> Option<usize> {
    let captures = regex!(r"\A@@ -(\d+)").captures(header)?;
    captures[1].parse().ok()
}

/// A line without a mark is taken for context if it is not part of what surrounds a diff, and a change follows soon.
fn is_unmarked_context(line: &str, rest: &str) -> bool {
    let boundary = regex!(r"\A(?:```|diff |index |\*\*\* )");
    let change_within_reach = regex!(r"\A(?:[^`\n].*\n){0,3}[+-]");
    !boundary.is_match(line) && change_within_reach.is_match(rest)
}

fn push_line(edit: &mut TextEdit, sides: Sides, code: &str) {
    let line = format!("{code}\n");
    if sides != Sides::New {
        edit.old += &line;
    }
    if sides != Sides::Old {
        edit.new += &line;
    }
}

fn pop_line_break(edit: &mut TextEdit, sides: Sides) {
    if sides != Sides::New {
        edit.old.pop();
    }
    if sides != Sides::Old {
        edit.new.pop();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rename_is_refused_with_or_without_gits_prefixes() {
        for (old, new, expected) in [
            ("a/m.py", "b/m.py", Some("m.py")),
            ("m.py", "m.py", Some("m.py")),
            ("m.py.orig", "m.py", Some("m.py")),
            ("a/m.py", "b/n.py", None),
            ("m.py", "n.py", None),
        ] {
            let diff = format!("--- {old}\n+++ {new}\n@@ -1 +1 @@\n-x = 1\n+x = 2\n");
            let edited = unified_diff(&diff).unwrap().ok().map(|(edits, _)| edits[0].path.clone());
            assert_eq!(edited.as_deref(), expected, "{diff}");
        }
    }
}
