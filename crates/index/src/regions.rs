//! Cuts any file into regions: the stretches that are found, shown to a model and rewritten.
//!
//! Invariant: regions are whole lines, in order, and every line with a word on it is in one.

use kinglet_workspace::ProjectPath;
use std::ops::RangeInclusive;

use crate::formats::Format;
use kinglet_lang::{Definition, Kind, Language, Syntax};
use kinglet_workspace::edit::indentation;

const LONGEST_WHOLE: usize = 80;
const PIECE: RangeInclusive<usize> = 20..=50;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Region {
    pub path: ProjectPath,
    pub kind: Kind,
    /// A later piece of a long definition has its name too, and is of the kind `Other`.
    pub name: String,
    /// The class or type that it is in, or empty.
    pub owner: String,
    /// From 1, with the comments and attributes above it.
    pub lines: RangeInclusive<usize>,
    /// The line that names it.
    pub heading: usize,
    pub is_test: bool,
}

impl Region {
    /// Whether other code can refer to it by its name.
    pub fn is_symbol(&self) -> bool {
        !self.name.is_empty() && !matches!(self.kind, Kind::Other | Kind::Prose)
    }

    /// Such as `Cart.total`.
    pub fn full_name(&self) -> String {
        if self.owner.is_empty() || self.name.is_empty() {
            format!("{}{}", self.owner, self.name)
        } else {
            format!("{}.{}", self.owner, self.name)
        }
    }
}

impl std::fmt::Display for Region {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(format!("{}:{} {}", self.path, self.heading, self.full_name()).trim_end())
    }
}

pub fn regions(path: &ProjectPath, text: &str) -> Vec<Region> {
    regions_of(path, &Syntax::parse(Language::of_file(path), text))
}

pub(crate) fn regions_of(path: &ProjectPath, syntax: &Syntax) -> Vec<Region> {
    let text = syntax.text;
    let format = Format::of(path).filter(|_| syntax.language.name.is_empty());
    let outline = format.map_or_else(|| syntax.outline(), |format| format.outline(text));
    let lines = Vec::from_iter(text.split('\n'));
    let ends = Vec::from_iter(text.match_indices('\n').map(|(at, _)| at));
    let number = |offset: usize| ends.partition_point(|&end| end < offset) + 1;
    let mut cutter = Cutter { path, is_test: path.is_test(), lines: &lines, found: Vec::new(), done: 0 };
    for (index, definition) in outline.iter().enumerate() {
        let (heading, mut last) = (number(definition.span.start), number(definition.span.end));
        if definition.is_holder {
            // A class's fields belong with its heading.
            let mut inside = outline[index + 1..].iter().take_while(|next| next.span.start < definition.span.end);
            let first_member = inside.find(|next| next.is_holder || next.kind == Kind::Function);
            last = first_member
                .map_or(last, |member| cutter.preamble(number(member.span.start)).saturating_sub(1).max(heading));
        }
        cutter.add(definition, heading, last);
    }
    cutter.add_paragraphs(lines.len());
    cutter.found
}

struct Cutter<'a> {
    path: &'a ProjectPath,
    is_test: bool,
    lines: &'a [&'a str],
    found: Vec<Region>,
    /// The last line that is in a region.
    done: usize,
}

impl Cutter<'_> {
    fn line(&self, number: usize) -> &str {
        self.lines.get(number.wrapping_sub(1)).copied().unwrap_or_default()
    }

    /// The first of the comments, decorators and attributes straight above `heading`.
    fn preamble(&self, heading: usize) -> usize {
        let is_preamble = |number: &usize| {
            let line = self.line(*number).trim_start();
            ["#", "//", "/*", "*", "@", "--"].iter().any(|mark| line.starts_with(mark))
                && !["#include", "#if", "#endif", "#!", "//!"].iter().any(|mark| line.starts_with(mark))
        };
        (self.done + 1..heading).rev().take_while(is_preamble).last().unwrap_or(heading)
    }

    fn add(&mut self, definition: &Definition, heading: usize, last: usize) {
        if last <= self.done {
            return;
        }
        let heading = heading.max(self.done + 1);
        let first = self.preamble(heading);
        self.add_paragraphs(first - 1);
        let last = (heading..=last).rfind(|&number| !self.line(number).trim().is_empty()).unwrap_or(last);
        self.push(Region {
            path: self.path.clone(),
            kind: definition.kind,
            name: definition.name.clone(),
            owner: definition.owner.clone().unwrap_or_default(),
            lines: first..=last,
            heading,
            is_test: self.is_test || definition.is_test,
        });
    }

    /// For imports, and whatever else lies between definitions, up to line `last`.
    fn add_paragraphs(&mut self, last: usize) {
        let mut worded = (self.done + 1..=last).filter(|&number| self.line(number).contains(char::is_alphanumeric));
        if let Some(first) = worded.next() {
            let worded_last = worded.next_back().unwrap_or(first);
            let last = (worded_last..=last)
                .take_while(|&number| !self.line(number).trim().is_empty())
                .last()
                .unwrap_or(worded_last);
            let (name, owner, path) = (String::new(), String::new(), self.path.clone());
            self.push(Region {
                path,
                kind: Kind::Other,
                name,
                owner,
                lines: first..=last,
                heading: first,
                is_test: self.is_test,
            });
        }
    }

    /// A long region is cut where it is least indented.
    fn push(&mut self, mut region: Region) {
        let last = *region.lines.end();
        while last - region.heading >= LONGEST_WHOLE {
            let depth = |number: &usize| match self.line(*number).trim_start() {
                code if code.is_empty() || code.starts_with(['}', ')', ']']) || code.starts_with("el") => {
                    (usize::MAX, true)
                }
                _ => (indentation(self.line(*number)).len(), !self.line(number - 1).trim().is_empty()),
            };
            let cut = PIECE.map(|length| region.heading + length).rev().min_by_key(depth).unwrap_or(last);
            self.found.push(Region { lines: *region.lines.start()..=cut - 1, ..region.clone() });
            let kind = if matches!(region.kind, Kind::Entry | Kind::Prose) { region.kind } else { Kind::Other };
            region = Region { kind, lines: cut..=last, heading: cut, ..region };
        }
        self.found.push(region);
        self.done = last;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(name: &str, text: &str) -> String {
        let regions = regions(&ProjectPath::new(name).unwrap(), text);
        Vec::from_iter(regions.iter().map(|it| format!("{:?} {} {:?}", it.kind, it.full_name(), it.lines))).join(", ")
    }

    #[test]
    fn code_is_cut_at_its_definitions() {
        let python = "import os\n\n# Days.\nTERM = 7\n\n@dataclass\nclass Loan:\n    days: int\n\n    @property\n    def due(self):\n        return 1\n";
        assert_eq!(cut("a.py", python), "Other  1..=1, Value TERM 3..=4, Type Loan 6..=8, Function Loan.due 10..=12");
        let rust = "/// A.\nstruct A;\n\nimpl A {\n    /// B.\n    fn b() {}\n}\n";
        assert_eq!(cut("a.rs", rust), "Type A 1..=2, Other A 4..=4, Function A.b 5..=6");
        let script = "const f = (a) => a;\napp.get('/x', () => {\n  f();\n});\n";
        assert_eq!(cut("a.js", script), "Function f 1..=1, Other /x 2..=4");
        assert_eq!(cut("a.go", "package a\n\nfunc (c *Cart) Sum() {}\n"), "Other  1..=1, Function Cart.Sum 3..=3");
    }

    #[test]
    fn other_files_are_cut_at_their_entries() {
        assert_eq!(cut("c.YML", "a: 1\nb:\n  c: 2\n"), "Entry a 1..=1, Entry b 2..=3");
        assert_eq!(cut("s.sql", "CREATE TABLE IF NOT EXISTS loans (\n  id int\n);\n"), "Entry loans 1..=3");
        assert_eq!(cut("m.tf", "resource \"bucket\" \"logs\" {\n}\n"), "Entry logs 1..=2");
        assert_eq!(cut("Dockerfile.dev", "FROM a AS build\nRUN b\nFROM c\n"), "Entry build 1..=2, Entry  3..=3");
    }

    #[test]
    fn a_long_function_is_cut_into_pieces() {
        let text = format!("def f():\n{}", "    g()\n".repeat(120));
        assert_eq!(cut("a.py", &text), "Function f 1..=50, Other f 51..=121");
    }
}
