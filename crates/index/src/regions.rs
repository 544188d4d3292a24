//! Cuts any file into regions: the stretches that are found, shown to a model and rewritten.
//!
//! Invariant: regions are whole lines, in order, and every line with a word on it is in one.

use kinglet_base::{ProjectPath, indentation};
use kinglet_lang::{Definition, DefinitionKind, Language, Syntax};
use std::fmt;
use std::ops::RangeInclusive;

use crate::formats::FileFormat;

/// A region with more lines than this, counted from its heading, is split into pieces.
const MAX_UNSPLIT_LINES: usize = 80;
/// The number of lines that a piece split off a long region may have.
const PIECE_LINES: RangeInclusive<usize> = 20..=50;
/// A line that begins with one of these words goes on with the statement above it.
const CONTINUING_KEYWORDS: [&str; 7] = ["else", "elif", "elsif", "elseif", "except", "catch", "finally"];
/// A comment, a decorator or an attribute begins with one of these.
const PREAMBLE_PREFIXES: [&str; 6] = ["#", "//", "/*", "*", "@", "--"];
/// Lines that begin with one of these look like a preamble, but do not belong to the definition below them.
const NON_PREAMBLE_PREFIXES: [&str; 5] = ["#include", "#if", "#endif", "#!", "//!"];

/// A run of whole lines in one file: a definition, a piece of a long one, or what lies between two.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Region {
    /// The file that holds the region.
    pub path: ProjectPath,
    /// What the region defines. A later piece of a long definition in code is of the kind `Other`.
    pub kind: DefinitionKind,
    /// The name that the region defines, or empty. Every piece of a long definition has its name.
    pub name: String,
    /// The class or type that the region is in, or empty.
    pub owner: String,
    /// The region's lines, counted from 1, including the comments and attributes above its heading.
    pub lines: RangeInclusive<usize>,
    /// The line that names the region, or its first line if none does.
    pub heading: usize,
    /// Whether the region is in a test file or is marked as a test.
    pub is_test: bool,
}

impl Region {
    /// Tells whether other code can refer to the region by its name.
    pub fn is_symbol(&self) -> bool {
        !self.name.is_empty() && !matches!(self.kind, DefinitionKind::Other | DefinitionKind::Prose)
    }

    /// Returns the name qualified by its owner, such as `Cart.total`.
    pub fn full_name(&self) -> String {
        if self.owner.is_empty() || self.name.is_empty() {
            format!("{}{}", self.owner, self.name)
        } else {
            format!("{}.{}", self.owner, self.name)
        }
    }
}

impl fmt::Display for Region {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(format!("{}:{} {}", self.path, self.heading, self.full_name()).trim_end())
    }
}

/// Cuts `text`, the content of the file at `path`, into regions in order.
pub fn regions(path: &ProjectPath, text: &str) -> Vec<Region> {
    regions_of(path, &Syntax::parse(Language::of_file(path), text))
}

/// Cuts a file that is already parsed into regions in order.
pub(crate) fn regions_of(path: &ProjectPath, syntax: &Syntax) -> Vec<Region> {
    let outline = match FileFormat::of(path) {
        Some(format) if syntax.language.name.is_empty() => format.outline(syntax.text),
        _ => syntax.outline(),
    };
    let mut cutter = RegionCutter::new(path, syntax.text);
    for (index, definition) in outline.iter().enumerate() {
        cutter.add_definition(definition, &outline[index + 1..]);
    }
    cutter.finish()
}

/// Works down a file, turning its definitions and the gaps between them into regions.
struct RegionCutter<'a> {
    path: &'a ProjectPath,
    is_test_file: bool,
    lines: Vec<&'a str>,
    newline_offsets: Vec<usize>,
    regions: Vec<Region>,
    /// The last line that is in a region so far.
    last_covered: usize,
}

impl<'a> RegionCutter<'a> {
    fn new(path: &'a ProjectPath, text: &'a str) -> Self {
        Self {
            path,
            is_test_file: path.is_test(),
            lines: text.split('\n').collect(),
            newline_offsets: text.match_indices('\n').map(|(offset, _)| offset).collect(),
            regions: Vec::new(),
            last_covered: 0,
        }
    }

    fn finish(mut self) -> Vec<Region> {
        self.add_gap(self.lines.len());
        self.regions
    }

    /// Adds the region of `definition`, and the gap before it. `following` is the rest of the outline.
    fn add_definition(&mut self, definition: &Definition, following: &[Definition]) {
        let last = self.last_own_line(definition, following);
        if last <= self.last_covered {
            return;
        }
        let heading = self.line_number(definition.span.start).max(self.last_covered + 1);
        let first = self.preamble_start(heading);
        self.add_gap(first - 1);
        let last = (heading..=last).rfind(|&number| !self.is_blank(number)).unwrap_or(last);
        self.push(Region {
            path: self.path.clone(),
            kind: definition.kind,
            name: definition.name.clone(),
            owner: definition.owner.clone().unwrap_or_default(),
            lines: first..=last,
            heading,
            is_test: self.is_test_file || definition.is_test,
        });
    }

    /// Returns the last line of a definition's own region. A class keeps its fields, and ends before its first method
    /// or nested class.
    fn last_own_line(&self, definition: &Definition, following: &[Definition]) -> usize {
        if definition.is_holder {
            let mut inside = following.iter().take_while(|next| next.span.start < definition.span.end);
            if let Some(member) = inside.find(|next| next.is_holder || next.kind == DefinitionKind::Function) {
                let member_start = self.preamble_start(self.line_number(member.span.start));
                return member_start.saturating_sub(1).max(self.line_number(definition.span.start));
            }
        }
        self.line_number(definition.span.end)
    }

    /// Returns the first line of the comments, decorators and attributes straight above `heading`.
    fn preamble_start(&self, heading: usize) -> usize {
        let above = (self.last_covered + 1..heading).rev();
        above.take_while(|&number| is_preamble(self.line(number))).last().unwrap_or(heading)
    }

    /// Adds a region for the imports, or whatever else lies between definitions, up to line `gap_end`.
    fn add_gap(&mut self, gap_end: usize) {
        let gap = self.last_covered + 1..=gap_end;
        let mut worded = gap.filter(|&number| self.line(number).contains(char::is_alphanumeric));
        let Some(first) = worded.next() else { return };
        let last_worded = worded.next_back().unwrap_or(first);
        // Closing brackets straight after the last word belong with it.
        let last = (last_worded..=gap_end).take_while(|&number| !self.is_blank(number)).last().unwrap_or(last_worded);
        self.push(Region {
            path: self.path.clone(),
            kind: DefinitionKind::Other,
            name: String::new(),
            owner: String::new(),
            lines: first..=last,
            heading: first,
            is_test: self.is_test_file,
        });
    }

    /// Records `region`, in pieces if it is long.
    fn push(&mut self, mut region: Region) {
        let last = *region.lines.end();
        while last - region.heading >= MAX_UNSPLIT_LINES {
            // The candidates are reversed so that the longest piece wins a tie.
            let candidates = PIECE_LINES.map(|length| region.heading + length).rev();
            let split = candidates.min_by_key(|&number| self.split_cost(number)).unwrap_or(last);
            self.regions.push(Region { lines: *region.lines.start()..=split - 1, ..region.clone() });
            let kind = if matches!(region.kind, DefinitionKind::Entry | DefinitionKind::Prose) {
                region.kind
            } else {
                DefinitionKind::Other
            };
            region = Region { kind, lines: split..=last, heading: split, ..region };
        }
        self.regions.push(region);
        self.last_covered = last;
    }

    /// Ranks line `number` as the start of a piece. The least indented line is best, and then one after a blank line.
    fn split_cost(&self, number: usize) -> (usize, bool) {
        let line = self.line(number);
        let code = line.trim_start();
        let first_word = code.split(|character: char| !character.is_alphanumeric() && character != '_').next();
        let continues_statement =
            code.starts_with(['}', ')', ']']) || CONTINUING_KEYWORDS.contains(&first_word.unwrap_or_default());
        if code.is_empty() || continues_statement {
            return (usize::MAX, true);
        }
        (indentation(line).len(), !self.is_blank(number - 1))
    }

    /// Returns the line with this number, counted from 1, or nothing if the file has no such line.
    fn line(&self, number: usize) -> &str {
        self.lines.get(number.wrapping_sub(1)).copied().unwrap_or_default()
    }

    fn is_blank(&self, number: usize) -> bool {
        self.line(number).trim().is_empty()
    }

    fn line_number(&self, offset: usize) -> usize {
        self.newline_offsets.partition_point(|&newline| newline < offset) + 1
    }
}

fn is_preamble(line: &str) -> bool {
    let line = line.trim_start();
    PREAMBLE_PREFIXES.iter().any(|prefix| line.starts_with(prefix))
        && !NON_PREAMBLE_PREFIXES.iter().any(|prefix| line.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(name: &str, text: &str) -> String {
        let regions = regions(&ProjectPath::new(name).unwrap(), text);
        let describe = |region: &Region| format!("{:?} {} {:?}", region.kind, region.full_name(), region.lines);
        regions.iter().map(describe).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn code_is_cut_at_its_definitions() {
        let python = "import os\n\n# Days.\nTERM = 7\n\n@dataclass\nclass Loan:\n    days: int\n\n    @property\n    def due(self):\n        return 1\n";
        assert_eq!(cut("a.py", python), "Other  1..=1, Value TERM 3..=4, Type Loan 6..=8, Function Loan.due 10..=12");
        let rust = "/// A.\nstruct A;\n\nimpl A {\n    /// B.\n    fn b() {}\n}\n";
        assert_eq!(cut("a.rs", rust), "Type A 1..=2, Other A 4..=4, Function A.b 5..=6");
        let javascript = "const f = (a) => a;\napp.get('/x', () => {\n  f();\n});\n";
        assert_eq!(cut("a.js", javascript), "Function f 1..=1, Other /x 2..=4");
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

    #[test]
    fn a_piece_begins_with_a_statement_and_not_with_its_branch() {
        let body = "        g()\n";
        for (line, start) in [("elapsed = 1", 31), ("else_value = 1", 31), ("else:", 51), ("elif b:", 51)] {
            let text = format!("def f():\n    if a:\n{}    {line}\n{}", body.repeat(28), body.repeat(60));
            let pieces = regions(&ProjectPath::new("a.py").unwrap(), &text);
            assert_eq!(*pieces[1].lines.start(), start, "{line}");
        }
    }
}
