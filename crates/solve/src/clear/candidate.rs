//! A finding in its file, and an edit that is meant to clear it.

use kinglet_base::{ProjectPath, indentation};
use kinglet_lang::{Anatomy, Family, Function, Span, line_end, line_offset, line_start};
use kinglet_runner::{Diagnostic, Position};
use std::collections::BTreeMap;
use std::rc::Rc;

use super::unfinished::UnfinishedChange;
use crate::draft::Draft;
use crate::edit::Edit;
use crate::edit::names::contains_word;
use crate::project::SourceFile;

/// The model is shown at most this many lines, since reading is most of its time.
pub const MAX_SHOWN_LINES: usize = 16;

/// What it takes to trust an edit that satisfies the checkers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// Nothing more: by its kind it keeps what the code does, or finishes what the user began in the only way.
    Exact,
    /// It may change what the code does, so passing tests must run it.
    Tested,
    /// It makes up a value, so passing tests must run it and no test may fail.
    Assumed,
    /// Only a person can tell whether it is right.
    Guess,
}

/// Who wrote an edit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// The checker would have made it by itself.
    SafeFix,
    /// The checker offered it, without vouching for it.
    Suggestion,
    /// One of Kinglet's own templates.
    Template,
    /// The model.
    Model,
}

/// A value that an edit makes up for a parameter or a field.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Assumption {
    pub name: String,
    pub value: String,
}

/// Edits to the file of one finding.
#[derive(Debug, Clone)]
pub struct Candidate {
    pub edits: Vec<Edit>,
    /// An import that goes with them, besides those that their names call for.
    pub import: Option<String>,
    pub basis: Basis,
    pub origin: Origin,
    pub assumptions: Vec<Assumption>,
}

impl Candidate {
    /// Makes a template's candidate.
    pub fn new(basis: Basis, edits: impl IntoIterator<Item = Edit>) -> Self {
        Self { edits: Vec::from_iter(edits), import: None, basis, origin: Origin::Template, assumptions: Vec::new() }
    }

    pub fn exact(edit: Edit) -> Self {
        Self::new(Basis::Exact, [edit])
    }

    pub fn tested(edit: Edit) -> Self {
        Self::new(Basis::Tested, [edit])
    }

    pub fn by(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }
}

/// The parts of the files of one draft, each read once.
#[derive(Default)]
pub struct Anatomies(BTreeMap<ProjectPath, Anatomy>);

impl Anatomies {
    pub fn of(&mut self, source: &SourceFile) -> &Anatomy {
        self.0.entry(source.path.clone()).or_insert_with(|| source.syntax().anatomy(&(0..source.text.len())))
    }
}

/// A finding, with what a proposer may look at.
pub struct Spot<'s, 'd> {
    pub finding: &'s Diagnostic,
    pub source: Rc<SourceFile>,
    /// Where the finding starts. Without a column, that is where the code of its line does.
    pub offset: usize,
    /// The parts of the whole file.
    pub anatomy: &'s Anatomy,
    pub draft: &'s Draft<'d>,
    pub unfinished: &'s UnfinishedChange,
}

impl<'s, 'd> Spot<'s, 'd> {
    /// `anatomy` is that of `source`, which is the finding's file in `draft`.
    pub fn new(
        finding: &'s Diagnostic,
        source: Rc<SourceFile>,
        anatomy: &'s Anatomy,
        draft: &'s Draft<'d>,
        unfinished: &'s UnfinishedChange,
    ) -> Self {
        Self { offset: offset_of(&source.text, finding.start), finding, source, anatomy, draft, unfinished }
    }

    pub fn text(&self) -> &str {
        &self.source.text
    }

    pub fn code(&self, span: &Span) -> &str {
        &self.text()[span.clone()]
    }

    pub fn family(&self) -> Family {
        self.source.language.family()
    }

    pub fn has_code(&self, codes: &[&str]) -> bool {
        codes.contains(&self.finding.code.as_str())
    }

    /// The finding's message, followed by its notes.
    pub fn explanation(&self) -> String {
        format!("{}\n{}", self.finding.message, self.finding.notes.join("\n"))
    }

    /// The finding's line, without its line break.
    pub fn line(&self) -> Span {
        line_start(self.text(), self.offset)..line_end(self.text(), self.offset)
    }

    /// What the finding covers, if the checker says where it ends.
    pub fn extent(&self) -> Option<Span> {
        Some(self.offset..offset_of(self.text(), self.finding.end?)).filter(|span| !span.is_empty())
    }

    pub fn indentation_at(&self, offset: usize) -> &str {
        indentation(&self.text()[line_start(self.text(), offset)..])
    }

    pub fn statement(&self) -> Option<Span> {
        self.anatomy.statement_at(self.offset).cloned()
    }

    /// The innermost function around the finding.
    pub fn function(&self) -> Option<&Function> {
        self.anatomy.functions.iter().rfind(|function| function.span.contains(&self.offset))
    }

    /// The innermost definition around the finding, or else its line.
    pub fn definition(&self) -> Span {
        let definition = self.source.definitions.iter().rfind(|definition| definition.span.contains(&self.offset));
        definition.map_or(self.line(), |definition| definition.span.clone())
    }

    /// The name of the innermost definition around the finding, or else that of its file.
    pub fn definition_name(&self) -> String {
        let named =
            self.source.definitions.iter().rfind(|found| found.span.contains(&self.offset) && !found.name.is_empty());
        named.map_or(self.source.path.file_name(), |definition| &definition.name).to_owned()
    }

    /// The lines of `span` for the model to read, of which the finding's own is at most the last.
    pub fn lines_of(&self, span: &Span) -> String {
        let start = line_start(self.text(), span.start);
        let own_line = self.text().get(start..self.offset).map_or(0, |above| above.matches('\n').count());
        let lines = self.text()[start..span.end].lines().skip(own_line.saturating_sub(MAX_SHOWN_LINES - 1));
        lines.collect::<Vec<_>>().join("\n")
    }

    /// The first of `names` that the definition around the finding does not have.
    pub fn unused_name<'n>(&self, names: &[&'n str]) -> Option<&'n str> {
        names.iter().copied().find(|name| !contains_word(self.code(&self.definition()), name))
    }

    /// What ends a statement of JavaScript in this file.
    pub fn terminator(&self) -> &'static str {
        if self.family() == Family::JavaScript && self.text().contains(";\n") { ";" } else { "" }
    }

    pub fn is_in_string(&self) -> bool {
        self.anatomy.strings.iter().any(|string| string.start < self.offset && self.offset < string.end)
    }

    pub fn is_in_test(&self) -> bool {
        self.source.path.is_test() || self.source.is_in_test(self.offset)
    }
}

/// Finds `position` in `text`. A column past the end of its line means that end.
pub fn offset_of(text: &str, position: Position) -> usize {
    let start = line_offset(text, position.line);
    let line = &text[start..line_end(text, start)];
    match position.column.checked_sub(1) {
        Some(index) => start + line.char_indices().nth(index).map_or(line.len(), |(offset, _)| offset),
        None => start + indentation(line).len(),
    }
}
