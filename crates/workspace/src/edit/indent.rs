//! Gives a replacement's new text the file's own indentation, when the model quoted the old text with another.

use kinglet_base::{differences, indentation};
use similar::DiffTag;
use std::collections::BTreeMap;
use std::ops::Range;

use super::Splice;

const SPACES_PER_TAB: usize = 4;

pub(super) fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

fn count_non_blank(lines: &[&str]) -> usize {
    lines.iter().filter(|line| !is_blank(line)).count()
}

/// Replaces the exact match of `old` at `range`.
///
/// A line that was quoted without all of its indentation lends the rest to the lines that replace it.
pub(super) fn with_missing_indentation(text: &str, range: Range<usize>, old: &str, new: &str) -> Splice {
    let line_start = text[..range.start].rfind('\n').map_or(0, |newline| newline + 1);
    let missing = &text[line_start..range.start];
    if missing.is_empty() || !is_blank(missing) {
        return Splice { range, new: new.to_owned() };
    }
    if new.is_empty() && old.ends_with('\n') {
        // A deleted line takes its indentation with it.
        return Splice { range: line_start..range.end, new: String::new() };
    }
    let is_one_line = !old.trim_end().contains('\n');
    let full_depth = missing.len() + indentation(old).len();
    if is_one_line && second_line_is_too_shallow(new, full_depth) {
        Splice { range, new: indent_later_lines(new, missing) }
    } else {
        Splice { range, new: new.to_owned() }
    }
}

/// Whether the second line of `new` is indented less than it must be under a first line at `first_depth`.
fn second_line_is_too_shallow(new: &str, first_depth: usize) -> bool {
    let mut lines = new.lines();
    let opens_block = lines.next().is_some_and(|first| first.trim_end().ends_with([':', '{']));
    let least_depth = first_depth + usize::from(opens_block);
    lines.next().is_some_and(|second| !is_blank(second) && indentation(second).len() < least_depth)
}

/// Puts `indent` before each line of `text` but the first and the blank ones.
fn indent_later_lines(text: &str, indent: &str) -> String {
    let mut indented = String::new();
    for (index, line) in text.split_inclusive('\n').enumerate() {
        if index > 0 && !is_blank(line) {
            indented.push_str(indent);
        }
        indented.push_str(line);
    }
    indented
}

/// Puts `new` in the file's layout, given how the model `quoted` the `real` lines. Neither list has blank lines.
///
/// Lines that the model kept stay as they were. Returns `None` if the depth of some line cannot be worked out.
pub(super) fn reindent(new: &str, quoted: &[&str], real: &[&str]) -> Option<String> {
    let indentation_map = IndentationMap::new(quoted, real);
    let new_lines: Vec<&str> = new.split('\n').collect();
    let mut result: Vec<String> = Vec::new();
    for operation in differences(quoted, &new_lines) {
        let (tag, old_range, new_range) = operation.as_tag_tuple();
        let run = &new_lines[new_range];
        let is_line_for_line = old_range.len() == count_non_blank(run);
        for (offset, line) in run.iter().enumerate() {
            let counterpart = old_range.start + count_non_blank(&run[..offset]);
            let reindented = if tag == DiffTag::Equal {
                real[counterpart].to_owned()
            } else if is_blank(line) {
                String::new()
            } else if is_line_for_line && indentation(line) == indentation(quoted[counterpart]) {
                format!("{}{}", indentation(real[counterpart]), line.trim_start())
            } else {
                format!("{}{}", indentation_map.translate(indentation(line))?, line.trim_start())
            };
            result.push(reindented);
        }
    }
    Some(result.join("\n"))
}

/// How the indentation in a model's quotation corresponds to that in the file.
struct IndentationMap<'a> {
    real_by_quoted: BTreeMap<&'a str, &'a str>,
    /// Whether lines that were quoted at the same depth are at the same depth in the file too.
    is_consistent: bool,
    uses_tabs: bool,
}

impl<'a> IndentationMap<'a> {
    fn new(quoted: &[&'a str], real: &[&'a str]) -> Self {
        let mut real_by_quoted = BTreeMap::new();
        let mut is_consistent = true;
        for (&quoted_line, &real_line) in quoted.iter().zip(real) {
            let real_indent = indentation(real_line);
            let earlier = real_by_quoted.insert(indentation(quoted_line), real_indent);
            if earlier.is_some_and(|earlier| earlier != real_indent) {
                is_consistent = false;
            }
        }
        Self { real_by_quoted, is_consistent, uses_tabs: real.iter().any(|line| line.starts_with('\t')) }
    }

    /// Returns the file's indentation for a line that the model began with `indent`.
    ///
    /// The line is shifted as far as the quoted lines of the nearest depth were.
    fn translate(&self, indent: &str) -> Option<String> {
        if !self.is_consistent {
            return None;
        }
        let (quoted, real) =
            self.real_by_quoted.iter().min_by_key(|(quoted, _)| (width(quoted) - width(indent)).abs())?;
        let columns = usize::try_from(width(real) + width(indent) - width(quoted)).ok()?;
        Some(if self.uses_tabs { "\t".repeat(columns.div_ceil(SPACES_PER_TAB)) } else { " ".repeat(columns) })
    }
}

/// Counts the columns that `indent` takes up.
fn width(indent: &str) -> isize {
    indent.replace('\t', &" ".repeat(SPACES_PER_TAB)).len() as isize
}
