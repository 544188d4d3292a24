//! Finds definitions in a language without a grammar, by their headings and indentation.

use kinglet_base::indentation;
use regex::Regex;
use std::sync::LazyLock;

use super::{Definition, DefinitionKind};

/// Matches a line that opens a function, by a keyword or by the shape of a signature, and captures its name.
static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    let keyword = r"\b(?:defp?|fn|fun|func|function|sub|proc)\s+(?:\w+[.:])?(\w+)";
    let signature = r"^\s*(?:\w[\w<>\[\],?]*\s+)+(\w+)\s*\([^;]*$|^\s*(\w+)\s*(?:\(\)\s*\{|(?:<-|=)\s*function)";
    Regex::new(&format!("{keyword}|{signature}")).expect("the pattern is valid")
});

/// Splits `text` into definitions. Each consists of a heading, the more deeply indented lines after it, and any closing
/// line. The remaining lines are grouped into paragraphs.
pub fn outline(text: &str) -> Vec<Definition> {
    let mut definitions: Vec<Definition> = Vec::new();
    // The indentation of the last definition's heading, if it has one.
    let mut heading_depth: Option<usize> = None;
    let mut in_paragraph = false;
    let mut offset = 0;
    for line in text.split('\n') {
        let span = offset..offset + line.len();
        offset = span.end + 1;
        if line.trim().is_empty() {
            in_paragraph = false;
            continue;
        }
        let depth = indentation(line).len();
        let name = defined_name(line);
        let continues = match heading_depth {
            Some(outer) => depth > outer || (depth == outer && is_bracket(line)),
            None => in_paragraph && name.is_none(),
        };
        if continues && let Some(last) = definitions.last_mut() {
            last.span.end = span.end;
            continue;
        }
        heading_depth = name.is_some().then_some(depth);
        in_paragraph = true;
        definitions.push(match name {
            Some(name) => {
                Definition { kind: DefinitionKind::Function, name: name.to_owned(), ..Definition::of_lines(span) }
            }
            None => Definition::of_lines(span),
        });
    }
    definitions
}

/// The name of the function that `line` opens, if it is a heading.
fn defined_name(line: &str) -> Option<&str> {
    let is_comment = line.trim().starts_with(['#', '/', '*', '-']);
    if is_comment {
        return None;
    }
    let heading = HEADING.captures(line)?;
    let name = heading.iter().skip(1).flatten().next()?;
    Some(name.as_str())
}

/// Whether `line` only opens or closes a block.
fn is_bracket(line: &str) -> bool {
    matches!(line.trim().trim_end_matches(';'), "{" | "}" | "end")
}
