//! One suspect definition, with all that the search has learned about each part of it.

use kinglet_lang::{
    Anatomy, Definition, Family, Kind, Span, Syntax, Templates, fill, line_end, line_number, line_offset, line_start,
};
use kinglet_model::ScoredToken;
use kinglet_workspace::edit::indentation;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::rc::Rc;

use crate::edit::Edit;
use crate::evidence::{Clues, Evidence};
use crate::locate::{Suspect, lines_run};
use crate::project::Source;

/// In nats. A greater surprise says no more about a fault.
const MOST_SURPRISE: f32 = 8.0;
/// What a line counts for that every test runs, beside 1 more for a line that only failing tests do.
const COMMON_LINE: f32 = 0.3;
/// What a line counts for that did not run before an earlier edit, but may now.
const PERHAPS_RUN: f32 = 0.3;
/// Multiplies the suspicion on a line of a traceback, or one changed since the last commit.
const MARKED_BOOST: f32 = 3.0;
/// Multiplies the suspicion on a statement where an experiment made the test pass.
const FINDING_BOOST: f32 = 4.0;
/// Multiplies the suspicion on a line under a comment: its author thought about it.
const EXPLAINED: f32 = 0.5;

/// A definition in which candidates are tried.
pub struct Site {
    pub source: Rc<Source>,
    pub definition: Definition,
    /// The definition's lines, with its decorators.
    pub span: Span,
    /// The chance that the fault is here, before any candidate was tried.
    pub chance: f32,
    pub anatomy: Anatomy,
    /// The start of each line that the first failure's traceback passes through, innermost first.
    pub traceback: Vec<usize>,
    /// How many of the project's frames are further in than the innermost of those.
    pub depth: Option<usize>,
    /// What the model made of each token that it has read. The spans are in the source's text.
    pub scores: Vec<ScoredToken>,
    pub findings: Vec<Finding>,
    /// The values that were in scope as the failing test last reached each statement.
    pub snapshots: Vec<Snapshot>,
    /// How many uses of variables are on lines that the failing tests may run. In a long function that is a small part.
    pub names_run: usize,
    /// Lines in any traceback, and lines changed since the last commit.
    marked: Vec<Span>,
    /// How peculiar each line that ran is, by its start; `None` if that is not known.
    peculiarity: Option<BTreeMap<usize, f32>>,
    is_coverage_exact: bool,
}

/// A change that is no fix, but with which the failing test passes.
#[derive(Debug, Clone)]
pub struct Finding {
    pub span: Span,
    /// What was done, as it would follow "the test passes if".
    pub description: String,
}

/// Variables and their values just before one statement.
#[derive(Debug, Clone)]
pub struct Snapshot {
    pub statement: Span,
    pub values: Vec<(String, String)>,
}

impl Site {
    /// A site for each suspect, in the same order.
    pub fn all(suspects: &[Suspect], evidence: &Evidence, clues: &Clues) -> Vec<Self> {
        let mut parsed = BTreeMap::new();
        let sites = suspects.iter().map(|suspect| {
            let syntax = parsed.entry(&suspect.source.path).or_insert_with(|| suspect.source.syntax());
            let mut site = Self::new(suspect, syntax);
            site.read(evidence, clues);
            site
        });
        sites.collect()
    }

    /// A site about which nothing is known but its code.
    pub fn new(Suspect { source, definition, chance }: &Suspect, syntax: &Syntax) -> Self {
        let span = syntax.with_decorators(&definition.span);
        let anatomy = syntax.anatomy(&span);
        Self {
            source: source.clone(),
            definition: definition.clone(),
            names_run: anatomy.variables.len(),
            anatomy,
            span,
            chance: *chance,
            traceback: Vec::new(),
            depth: None,
            scores: Vec::new(),
            findings: Vec::new(),
            snapshots: Vec::new(),
            marked: Vec::new(),
            peculiarity: None,
            is_coverage_exact: false,
        }
    }

    fn read(&mut self, evidence: &Evidence, clues: &Clues) {
        let Source { path, text, .. } = &*self.source;
        for (index, symptom) in evidence.symptoms.iter().enumerate() {
            let frames = symptom.failure.frames.iter().enumerate().filter(|(_, frame)| frame.path == *path);
            let starts = frames.map(|(depth, frame)| (depth, line_offset(text, frame.line)));
            for (depth, start) in starts.filter(|(_, start)| self.span.contains(start)) {
                self.marked.push(start..line_end(text, start));
                if index == 0 {
                    self.traceback.push(start);
                    self.depth.get_or_insert(depth);
                }
            }
        }
        let changed = clues.recent.iter().filter(|change| change.path == *path).map(|change| change.span(text));
        self.marked.extend(changed.map(|span| span.start..span.end.max(span.start + 1)));

        let lines = lines_run(evidence, &self.source, &self.definition).filter(|lines| !lines.is_empty());
        self.peculiarity = lines
            .map(|lines| lines.iter().map(|(line, score)| (line_offset(text, *line), score.peculiarity)).collect());
        self.is_coverage_exact = evidence.spectrum.is_exact;
        if let Some(lines) = &self.peculiarity {
            let variables = self.anatomy.variables.iter();
            self.names_run = variables.filter(|span| lines.contains_key(&line_start(self.text(), span.start))).count();
        }
    }

    /// The whole file.
    pub fn text(&self) -> &str {
        &self.source.text
    }

    /// The part of the file at `span`.
    pub fn code(&self, span: &Span) -> &str {
        &self.source.text[span.clone()]
    }

    /// The site's own code.
    pub fn own_code(&self) -> &str {
        self.code(&self.span)
    }

    /// The site's code after `edit`.
    pub fn edited(&self, edit: &Edit) -> String {
        let before = self.text().get(self.span.start..edit.span.start).unwrap_or_default();
        let after = self.text().get(edit.span.end..self.span.end).unwrap_or_default();
        [before, &edit.text, after].concat()
    }

    /// As `file:line name`.
    pub fn name(&self) -> String {
        let line = line_number(self.text(), self.definition.span.start);
        format!("{}:{line} {}", self.source.path, self.definition.name).trim_end().to_owned()
    }

    /// The numbers of the site's lines, from 1.
    pub fn lines(&self) -> RangeInclusive<usize> {
        line_number(self.text(), self.span.start)..=line_number(self.text(), self.span.end)
    }

    /// How the site's language writes the usual fixes.
    pub fn templates(&self) -> &'static Templates {
        self.source.language.templates()
    }

    /// Where the first statement starts, or else the value that is defined, or else the site.
    pub fn body_start(&self) -> usize {
        let value = self.anatomy.results.first().filter(|_| self.definition.kind == Kind::Value);
        value.or(self.anatomy.statements.first()).map_or(self.span.start, |first| first.start)
    }

    /// Whether a statement is the first of its function, which may be a nested one.
    pub fn is_entry(&self, statement: &Span) -> bool {
        let first_of = |body: &Span| self.anatomy.statements.iter().find(|other| other.start >= body.start);
        self.anatomy.functions.iter().any(|function| first_of(&function.body) == Some(statement))
    }

    /// The indentation of the line that holds `offset`.
    pub fn indent_at(&self, offset: usize) -> &str {
        indentation(&self.text()[line_start(self.text(), offset)..])
    }

    /// Whether nothing but indentation comes before `offset` on its line.
    pub fn opens_line(&self, offset: usize) -> bool {
        line_start(self.text(), offset) + self.indent_at(offset).len() == offset
    }

    /// One step of indentation, as the site has it.
    pub fn indent_step(&self) -> &str {
        let deeper = self.indent_at(self.body_start()).strip_prefix(self.indent_at(self.span.start));
        deeper.filter(|step| !step.is_empty()).unwrap_or("    ")
    }

    /// A template of the site's language, filled in and indented to stand at `offset`.
    pub fn write(&self, offset: usize, template: &str, values: &[(&str, &str)]) -> String {
        fill(template, self.indent_step(), values).replace('\n', &format!("\n{}", self.indent_at(offset)))
    }

    /// A statement without the indentation of its first line, so that it can be put elsewhere.
    pub fn unindented(&self, statement: &Span) -> String {
        self.code(statement).replace(&format!("\n{}", self.indent_at(statement.start)), "\n")
    }

    /// What ends a statement in this file. JavaScript's authors may do without.
    pub fn terminator(&self) -> &str {
        let terminator = &self.templates().terminator;
        let is_optional = self.source.language.family() == Family::JavaScript;
        if !is_optional || self.text().contains(";\n") { terminator } else { "" }
    }

    /// A model ends statements with semicolons also where the author does without.
    pub fn in_its_style(&self, edit: Edit) -> Edit {
        if self.terminator() == self.templates().terminator {
            return edit;
        }
        let ends_line = self.text().get(edit.span.end..).is_some_and(|rest| rest.starts_with('\n'));
        let text = edit.text.replace(";\n", "\n");
        Edit::new(edit.span, text.strip_suffix(';').filter(|_| ends_line).unwrap_or(&text))
    }

    /// Whether `other` is this site's definition, perhaps at another stage of the search.
    pub fn is_definition(&self, source: &Source, other: &Definition) -> bool {
        self.definition.name == other.name && self.source.identity(&self.definition) == source.identity(other)
    }

    /// Grows whenever something is learned that changes [`Self::suspicion`].
    pub fn revision(&self) -> usize {
        self.scores.len() + self.findings.len()
    }

    /// How much likelier than elsewhere the fault is at `span`. It is 0 where the failing tests do not go.
    pub fn suspicion(&self, span: &Span) -> f32 {
        let line = line_start(self.text(), span.start);
        let statement = self.anatomy.statement_at(line + self.indent_at(line).len());
        let is_found = |finding: &Finding| statement == self.anatomy.statement_at(finding.span.start);
        let factors = [
            (self.marked.iter().any(|marked| marked.contains(&line)), MARKED_BOOST),
            (self.findings.iter().any(is_found), FINDING_BOOST),
            (self.is_explained(line), EXPLAINED),
        ];
        let signs: f32 = factors.iter().filter(|(holds, _)| *holds).map(|(_, factor)| factor).product();
        self.coverage_weight(line, statement) * signs * (self.surprise(span) / 3.0).exp()
    }

    /// Not every line of a statement is reported, so a line may go by its statement.
    fn coverage_weight(&self, line: usize, statement: Option<&Span>) -> f32 {
        let Some((lines, statement)) = self.peculiarity.as_ref().zip(statement) else { return 1.0 };
        let by_statement = || lines.range(line_start(self.text(), statement.start)..statement.end).next();
        match lines.get(&line).or_else(|| by_statement().map(|(_, peculiarity)| peculiarity)) {
            Some(peculiarity) => COMMON_LINE + peculiarity,
            None if self.is_coverage_exact => 0.0,
            None => PERHAPS_RUN,
        }
    }

    fn is_explained(&self, line: usize) -> bool {
        let above = line_start(self.text(), line.saturating_sub(1));
        self.text()[above..line].trim_start().starts_with(['#', '/'])
    }

    /// In nats: the model's greatest surprise at any token of `span`.
    fn surprise(&self, span: &Span) -> f32 {
        let tokens = self.scores.iter().filter(|token| token.span.start < span.end && span.start < token.span.end);
        tokens.map(|token| -token.logprob).fold(0.0, f32::max).min(MOST_SURPRISE)
    }

    /// The statements that open a line and that the failing tests may reach, most suspect first.
    pub fn suspect_statements(&self) -> Vec<(Span, f32)> {
        let own_lines = self.anatomy.statements.iter().filter(|statement| self.opens_line(statement.start));
        let weighed =
            own_lines.map(|statement| (statement.clone(), self.suspicion(&(statement.start..statement.start + 1))));
        let mut statements: Vec<_> = weighed.filter(|(_, suspicion)| *suspicion > 0.0).collect();
        statements.sort_by(|a, b| b.1.total_cmp(&a.1));
        statements
    }

    /// The site for the first definition of a file.
    #[cfg(test)]
    pub fn of_first_definition(file: &str, text: &str) -> Self {
        let path = kinglet_workspace::ProjectPath::new(file).expect("the name is plain");
        let source = Rc::new(Source::new(path, text.to_owned()));
        let suspect = Suspect { definition: source.definitions[0].clone(), source: source.clone(), chance: 1.0 };
        Self::new(&suspect, &source.syntax())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_brings_no_semicolon_to_a_file_that_has_none() {
        for (text, expected) in [("a()\nb()\n", "c()"), ("a()\nb();\n", "c();")] {
            assert_eq!(Site::of_first_definition("a.js", text).in_its_style(Edit::new(0..3, "c();")).text, expected);
        }
    }
}
