//! Finds the code of the test behind a failure.

use kinglet_lang::{Definition, Span, line_end, line_offset};
use kinglet_runner::{Failure, Frame, TestId};
use std::rc::Rc;

use crate::project::SourceFile;

/// The definition of a failing test.
pub struct FailingTest<'s> {
    pub source: &'s Rc<SourceFile>,
    pub definition: &'s Definition,
    /// The start of the line at which it failed, if the traceback says.
    pub failed_at: Option<usize>,
}

impl FailingTest<'_> {
    /// Returns the statements that hold the failing line, outermost first.
    pub fn statements_around_failure(&self) -> Vec<Span> {
        let Some(line) = self.failed_at else { return Vec::new() };
        let code_start = self.source.text.len() - self.source.text[line..].trim_start().len();
        let mut statements = self.source.syntax().anatomy(&self.definition.span).statements;
        statements.retain(|statement| statement.contains(&code_start));
        if statements.is_empty() {
            statements.push(code_start..line_end(&self.source.text, code_start));
        }
        statements
    }
}

/// Finds the test that has the failure's name, or else the first test that its traceback passes through.
pub fn failing_test<'s>(failure: &Failure, sources: &'s [Rc<SourceFile>]) -> Option<FailingTest<'s>> {
    let mut traced: Vec<_> = failure.frames.iter().filter_map(|frame| test_at(frame, sources)).collect();
    let has_name = |test: &FailingTest| is_named(test.definition, &failure.id);
    // Node gives the test's first line as its outermost frame.
    let is_in_body = |test: &FailingTest| test.failed_at > Some(test.definition.span.start);
    let outermost_in_body = traced.iter().rposition(|test| has_name(test) && is_in_body(test));
    if let Some(index) = outermost_in_body.or(traced.iter().position(has_name)) {
        return Some(traced.swap_remove(index));
    }
    test_by_name(&failure.id, sources).or(traced.into_iter().next())
}

/// Finds a test that has the name in `id`, preferring one in the file that `id` gives.
fn test_by_name<'s>(id: &TestId, sources: &'s [Rc<SourceFile>]) -> Option<FailingTest<'s>> {
    let namesakes = sources.iter().flat_map(|source| {
        let tests =
            source.definitions.iter().filter(|definition| is_named(definition, id) && source.is_test(definition));
        tests.map(move |definition| FailingTest { source, definition, failed_at: None })
    });
    let is_in_other_file =
        |test: &FailingTest| id.file().is_some_and(|file| !test.source.path.as_path().ends_with(file));
    namesakes.min_by_key(is_in_other_file)
}

/// Whether a definition has the name in `id`, with or without its class.
fn is_named(definition: &Definition, id: &TestId) -> bool {
    let full_name = id.name().unwrap_or_default();
    let short_name = full_name.rsplit('.').next().unwrap_or(full_name);
    !definition.name.is_empty() && (definition.name == full_name || definition.name == short_name)
}

fn test_at<'s>(frame: &Frame, sources: &'s [Rc<SourceFile>]) -> Option<FailingTest<'s>> {
    let source = sources.iter().find(|source| source.path == frame.path)?;
    let offset = line_offset(&source.text, frame.line);
    let definition = source.definitions.iter().find(|definition| definition.span.contains(&offset))?;
    source.is_test(definition).then_some(FailingTest { source, definition, failed_at: Some(offset) })
}
