//! A site is one suspect definition, together with everything that the search has learned about its lines and tokens.

use kinglet_base::indentation;
use kinglet_lang::{
    Anatomy, Definition, DefinitionKind, Family, Span, Syntax, Templates, fill, line_end, line_number, line_offset,
    line_start,
};
use kinglet_model::ScoredToken;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::rc::Rc;

use crate::edit::Edit;
use crate::evidence::{Clues, FaultEvidence};
use crate::locate::{Suspect, lines_run};
use crate::project::SourceFile;

/// The cap on a token's surprise, which is its negative log-probability under the model, in nats (natural-log units). A
/// higher surprise is no stronger evidence of a fault.
const MAX_SURPRISE: f32 = 8.0;
/// A surprise of this many nats makes a token `e` times as suspect.
const SURPRISE_SCALE: f32 = 3.0;
/// The base weight of a line that a failing test runs. The line's Ochiai score, from 0 to 1, is added to it.
const COMMON_LINE_WEIGHT: f32 = 0.3;
/// The weight of a line that did not run before an earlier edit, but may now.
const PERHAPS_RUN_WEIGHT: f32 = 0.3;
/// Multiplies the suspicion on a line of a traceback, or one changed since the last commit.
const MARKED_BOOST: f32 = 3.0;
/// Multiplies the suspicion on a statement where an experiment made the test pass.
const FINDING_BOOST: f32 = 4.0;
/// Multiplies the suspicion on a line under a comment. Such a line is more likely to be deliberate.
const COMMENTED_FACTOR: f32 = 0.5;
/// One level of indentation, used when it cannot be inferred from the site's code.
const DEFAULT_INDENT: &str = "    ";

/// A definition in which candidates are tried.
pub struct Site {
    pub source: Rc<SourceFile>,
    pub definition: Definition,
    /// The definition's lines, with its decorators.
    pub span: Span,
    /// The chance that the fault is here, before any candidate was tried.
    pub chance: f32,
    pub anatomy: Anatomy,
    /// The start of each line that the first failure's traceback passes through, innermost first.
    pub traceback: Vec<usize>,
    /// The site's position in the first failure's traceback, where 0 is the project's innermost frame. `None` if the
    /// site is not in that traceback.
    pub depth: Option<usize>,
    /// The model's score for each token that it has read. The spans are in the source's text.
    pub scores: Vec<ScoredToken>,
    /// The changes here that made a failing test pass without being a fix.
    pub findings: Vec<SiteFinding>,
    /// The values that were in scope as the failing test last reached each statement.
    pub snapshots: Vec<ValueSnapshot>,
    /// How many uses of variables are on lines that the failing tests may run. In a long function, this can be far
    /// fewer than the total.
    pub names_run: usize,
    /// Lines in any traceback, and lines changed since the last commit.
    marked: Vec<Span>,
    /// The Ochiai score (see [`crate::evidence::LineScore`]) of each line that ran, keyed by the offset of the line's
    /// start. `None` if coverage is unknown.
    ochiai: Option<BTreeMap<usize, f32>>,
    /// False once an earlier edit may have led the tests into lines that were not seen to run.
    is_coverage_exact: bool,
}

/// A change that makes the failing test pass but is not a fix. It is evidence of where the fault is.
#[derive(Debug, Clone)]
pub struct SiteFinding {
    pub span: Span,
    /// What was done, worded to follow "the test passes if".
    pub description: String,
}

/// Variables and their values just before one statement.
#[derive(Debug, Clone)]
pub struct ValueSnapshot {
    pub statement: Span,
    pub values: Vec<(String, String)>,
}

impl Site {
    /// Makes a site for each suspect, in the same order.
    pub fn all(suspects: &[Suspect], evidence: &FaultEvidence, clues: &Clues) -> Vec<Self> {
        let mut parsed = BTreeMap::new();
        let sites = suspects.iter().map(|suspect| {
            let syntax = parsed.entry(&suspect.source.path).or_insert_with(|| suspect.source.syntax());
            let mut site = Self::new(suspect, syntax);
            site.mark_tracebacks(evidence);
            site.mark_recent_changes(clues);
            site.read_coverage(evidence);
            site
        });
        sites.collect()
    }

    /// Makes a site about which nothing is known but its code.
    pub fn new(suspect: &Suspect, syntax: &Syntax) -> Self {
        let Suspect { source, definition, chance } = suspect;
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
            ochiai: None,
            is_coverage_exact: false,
        }
    }

    /// Marks the lines that any traceback passes through, and notes where the first one does.
    fn mark_tracebacks(&mut self, evidence: &FaultEvidence) {
        let SourceFile { path, text, .. } = &*self.source;
        for (index, symptom) in evidence.symptoms.iter().enumerate() {
            for (depth, frame) in symptom.failure.frames.iter().enumerate().filter(|(_, frame)| frame.path == *path) {
                let start = line_offset(text, frame.line);
                if !self.span.contains(&start) {
                    continue;
                }
                self.marked.push(start..line_end(text, start));
                if index == 0 {
                    self.traceback.push(start);
                    self.depth.get_or_insert(depth);
                }
            }
        }
    }

    fn mark_recent_changes(&mut self, clues: &Clues) {
        for change in clues.recent.iter().filter(|change| change.path == self.source.path) {
            let span = change.span(&self.source.text);
            // A removal has an empty span, and marks the line that follows it.
            self.marked.push(span.start..span.end.max(span.start + 1));
        }
    }

    fn read_coverage(&mut self, evidence: &FaultEvidence) {
        self.is_coverage_exact = evidence.spectrum.is_exact;
        let lines = lines_run(evidence, &self.source, &self.definition).unwrap_or_default();
        if lines.is_empty() {
            return;
        }
        let text = &self.source.text;
        let ochiai: BTreeMap<_, _> =
            lines.iter().map(|(line, score)| (line_offset(text, *line), score.ochiai)).collect();
        let variables = self.anatomy.variables.iter();
        self.names_run = variables.filter(|span| ochiai.contains_key(&line_start(text, span.start))).count();
        self.ochiai = Some(ochiai);
    }

    /// Returns the text of the whole file.
    pub fn text(&self) -> &str {
        &self.source.text
    }

    /// Returns the part of the file at `span`.
    pub fn code(&self, span: &Span) -> &str {
        &self.source.text[span.clone()]
    }

    /// Returns the site's own code.
    pub fn own_code(&self) -> &str {
        self.code(&self.span)
    }

    /// Returns all of the file that follows `span`.
    pub fn text_after(&self, span: &Span) -> &str {
        &self.source.text[span.end..]
    }

    /// Whether the name at `span` is followed by a list of arguments.
    pub fn is_called(&self, span: &Span) -> bool {
        self.text_after(span).starts_with('(')
    }

    /// Returns the site's code after `edit`.
    pub fn edited(&self, edit: &Edit) -> String {
        let before = self.text().get(self.span.start..edit.span.start).unwrap_or_default();
        let after = self.text().get(edit.span.end..self.span.end).unwrap_or_default();
        [before, &edit.text, after].concat()
    }

    /// Names the site for the user, as `file:line name`.
    pub fn name(&self) -> String {
        let line = line_number(self.text(), self.definition.span.start);
        format!("{}:{line} {}", self.source.path, self.definition.name).trim_end().to_owned()
    }

    /// Returns the numbers of the site's lines, counting from 1.
    pub fn lines(&self) -> RangeInclusive<usize> {
        line_number(self.text(), self.span.start)..=line_number(self.text(), self.span.end)
    }

    /// Returns how the site's language writes the usual fixes.
    pub fn templates(&self) -> &'static Templates {
        self.source.language.templates()
    }

    /// Returns the start of the value that the site defines, or else of its first statement, or else of the site.
    pub fn body_start(&self) -> usize {
        let value = self.anatomy.results.first().filter(|_| self.definition.kind == DefinitionKind::Value);
        value.or(self.anatomy.statements.first()).map_or(self.span.start, |first| first.start)
    }

    /// Whether a statement is the first of its function, which may be a nested one.
    pub fn is_entry(&self, statement: &Span) -> bool {
        let first_of = |body: &Span| self.anatomy.statements.iter().find(|other| other.start >= body.start);
        self.anatomy.functions.iter().any(|function| first_of(&function.body) == Some(statement))
    }

    /// Whether `offset` is in the body of a loop.
    pub fn is_in_loop(&self, offset: usize) -> bool {
        self.anatomy.loops.iter().any(|body| body.contains(&offset))
    }

    /// Returns the names of the parameters of the site's outermost function.
    pub fn parameters(&self) -> Vec<&str> {
        let Some(function) = self.anatomy.functions.first() else { return Vec::new() };
        function.parameter_names.iter().map(|name| self.code(name)).collect()
    }

    /// Iterates over the statements that have nothing before them on their line.
    pub fn line_statements(&self) -> impl Iterator<Item = &Span> {
        self.anatomy.statements.iter().filter(|statement| self.opens_line(statement.start))
    }

    /// Extends a statement to the end of its last line, so that it takes in a trailing comment.
    pub fn with_rest_of_line(&self, statement: &Span) -> Span {
        statement.start..line_end(self.text(), statement.end)
    }

    /// Returns the code of [`Self::with_rest_of_line`], followed by `added` on a new line with the same indentation.
    pub fn followed_by(&self, statement: &Span, added: &str) -> String {
        format!("{}\n{}{added}", self.code(&self.with_rest_of_line(statement)), self.indent_at(statement.start))
    }

    /// Returns the indentation of the line that holds `offset`.
    pub fn indent_at(&self, offset: usize) -> &str {
        indentation(&self.text()[line_start(self.text(), offset)..])
    }

    /// Whether nothing but indentation comes before `offset` on its line.
    pub fn opens_line(&self, offset: usize) -> bool {
        line_start(self.text(), offset) + self.indent_at(offset).len() == offset
    }

    /// Returns one step of indentation, as the site has it.
    pub fn indent_step(&self) -> &str {
        let deeper = self.indent_at(self.body_start()).strip_prefix(self.indent_at(self.span.start));
        deeper.filter(|step| !step.is_empty()).unwrap_or(DEFAULT_INDENT)
    }

    /// Fills in a template of the site's language, and indents it to stand at `offset`.
    pub fn write(&self, offset: usize, template: &str, values: &[(&str, &str)]) -> String {
        fill(template, self.indent_step(), values).replace('\n', &format!("\n{}", self.indent_at(offset)))
    }

    /// Returns a statement without the indentation of its first line, so that it can be put elsewhere.
    pub fn unindented(&self, statement: &Span) -> String {
        self.code(statement).replace(&format!("\n{}", self.indent_at(statement.start)), "\n")
    }

    /// Returns what ends a statement in this file, which is nothing in JavaScript written without semicolons.
    pub fn terminator(&self) -> &str {
        let terminator = &self.templates().terminator;
        let is_optional = self.source.language.family() == Family::JavaScript;
        if !is_optional || self.text().contains(";\n") { terminator } else { "" }
    }

    /// Removes line-ending semicolons from an edit if the file is written without them. Models add them regardless.
    pub fn match_semicolon_style(&self, edit: Edit) -> Edit {
        if self.terminator() == self.templates().terminator {
            return edit;
        }
        let ends_line = self.text().get(edit.span.end..).is_some_and(|rest| rest.starts_with('\n'));
        let text = edit.text.replace(";\n", "\n");
        Edit::new(edit.span, text.strip_suffix(';').filter(|_| ends_line).unwrap_or(&text))
    }

    /// Whether `other` is this site's definition, perhaps at another stage of the search.
    pub fn is_definition(&self, source: &SourceFile, other: &Definition) -> bool {
        self.definition.name == other.name && self.source.id_of(&self.definition) == source.id_of(other)
    }

    /// Returns a number that grows whenever something is learned that changes [`Self::suspicion`].
    pub fn revision(&self) -> usize {
        self.scores.len() + self.findings.len()
    }

    /// Returns how much likelier than elsewhere the fault is at `span`. It is 0 where the failing tests do not go.
    pub fn suspicion(&self, span: &Span) -> f32 {
        let line = line_start(self.text(), span.start);
        let statement = self.anatomy.statement_at(line + self.indent_at(line).len());
        let mut factor = 1.0;
        if self.marked.iter().any(|marked| marked.contains(&line)) {
            factor *= MARKED_BOOST;
        }
        if self.has_finding_in(statement) {
            factor *= FINDING_BOOST;
        }
        if self.is_under_comment(line) {
            factor *= COMMENTED_FACTOR;
        }
        self.coverage_weight(line, statement) * factor * (self.surprise(span) / SURPRISE_SCALE).exp()
    }

    /// Whether a finding lies in `statement` or, for `None`, outside every statement.
    pub fn has_finding_in(&self, statement: Option<&Span>) -> bool {
        self.findings.iter().any(|finding| self.anatomy.statement_at(finding.span.start) == statement)
    }

    /// Weighs the line that starts at offset `line` by which tests run it.
    fn coverage_weight(&self, line: usize, statement: Option<&Span>) -> f32 {
        let Some(scores) = &self.ochiai else { return 1.0 };
        let Some(statement) = statement else { return 1.0 };
        // Coverage does not report every line of a multi-line statement, so an unreported line takes the score of the
        // statement's first reported line.
        let by_statement = || scores.range(line_start(self.text(), statement.start)..statement.end).next();
        match scores.get(&line).or_else(|| by_statement().map(|(_, ochiai)| ochiai)) {
            Some(ochiai) => COMMON_LINE_WEIGHT + ochiai,
            None if self.is_coverage_exact => 0.0,
            None => PERHAPS_RUN_WEIGHT,
        }
    }

    fn is_under_comment(&self, line: usize) -> bool {
        let above = line_start(self.text(), line.saturating_sub(1));
        self.text()[above..line].trim_start().starts_with(['#', '/'])
    }

    /// Returns the model's greatest surprise at any token of `span`, in nats.
    fn surprise(&self, span: &Span) -> f32 {
        let tokens = self.scores.iter().filter(|token| token.span.start < span.end && span.start < token.span.end);
        tokens.map(|token| -token.logprob).fold(0.0, f32::max).min(MAX_SURPRISE)
    }

    /// Returns the statements that open a line and that the failing tests may reach, each with its suspicion,
    /// most suspect first.
    pub fn suspect_statements(&self) -> Vec<(Span, f32)> {
        let mut statements = Vec::new();
        for statement in self.line_statements() {
            let suspicion = self.suspicion(&(statement.start..statement.start + 1));
            if suspicion > 0.0 {
                statements.push((statement.clone(), suspicion));
            }
        }
        statements.sort_by(|a, b| b.1.total_cmp(&a.1));
        statements
    }

    /// Makes the site for the first definition of a file.
    #[cfg(test)]
    pub fn of_first_definition(file: &str, text: &str) -> Self {
        let path = kinglet_base::ProjectPath::new(file).expect("the name is plain");
        let source = Rc::new(SourceFile::new(path, text.to_owned()));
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
            assert_eq!(
                Site::of_first_definition("a.js", text).match_semicolon_style(Edit::new(0..3, "c();")).text,
                expected
            );
        }
    }
}
