//! Gives a draft the project's checks and tests, and updates the tests that expect a value which the user has replaced.
//!
//! Invariant: a failing test is updated only if replacing the old value with the new one makes it pass. Any other
//! failure rejects the change.

use kinglet_base::{ChangeSet, ProjectPath};
use kinglet_lang::{Span, WordKind, line_span, words};
use kinglet_runner::Frame;
use std::collections::{BTreeMap, BTreeSet};

use super::tools::Tools;
use crate::draft::Draft;
use crate::error::RequestResult;
use crate::operation::ValueChange;
use crate::project::SourceFile;
use crate::request::Request;
use crate::verify::Verdict;

/// A draft with which no check or test newly fails.
pub struct Verified<'d> {
    pub draft: Draft<'d>,
    pub changes: ChangeSet,
    pub verdict: Verdict,
}

/// How much of a failing test gets the new value.
#[derive(Clone, Copy)]
enum UpdateScope {
    FailingLine,
    WholeTest,
    /// The test's file, whose tables may hold its cases. A number there may mean anything, so this is only for strings.
    WholeFile,
}

/// Runs the checks and tests on `draft`, which has `replaced` some values. An `Err` inside says what it breaks, in
/// words that follow "it".
pub fn verify<'d>(
    draft: Draft<'d>,
    replaced: &[ValueChange],
    request: &Request,
    tools: &mut Tools,
) -> RequestResult<Result<Verified<'d>, String>> {
    let (changes, verdict) = tools.trials().judge(&draft, &request.brief)?;
    let Some(regression) = verdict.regressions.first() else { return Ok(Ok(Verified { draft, changes, verdict })) };

    let frames: Vec<_> = verdict.regressions.iter().flat_map(|regression| &regression.frames).collect();
    let mut last_tried = draft.patch();
    for scope in [UpdateScope::FailingLine, UpdateScope::WholeTest, UpdateScope::WholeFile] {
        let updated = with_tests_updated(&draft, &frames, scope, replaced)?;
        if std::mem::replace(&mut last_tried, updated.patch()) == last_tried {
            continue;
        }
        let (changes, verdict) = tools.trials().judge(&updated, &request.brief)?;
        if verdict.regressions.is_empty() {
            for ValueChange { old, new } in replaced {
                tools.decided(format!("Tests expected {old}, and now expect {new}"));
            }
            return Ok(Ok(Verified { draft: updated, changes, verdict }));
        }
    }
    Ok(Err(format!("failed {}", regression.subject)))
}

/// Returns `draft`, with the values also replaced in the tests that `frames` point into.
fn with_tests_updated<'d>(
    draft: &Draft<'d>,
    frames: &[&Frame],
    scope: UpdateScope,
    replaced: &[ValueChange],
) -> RequestResult<Draft<'d>> {
    let mut lines_by_file: BTreeMap<&ProjectPath, BTreeSet<usize>> = BTreeMap::new();
    for frame in frames {
        lines_by_file.entry(&frame.path).or_default().insert(frame.line);
    }
    let mut updated = draft.clone();
    for (path, lines) in lines_by_file {
        let source = draft.source(path)?;
        let spans: Vec<_> = lines.into_iter().filter_map(|line| span_to_update(&source, line, scope)).collect();
        let text = replace_literals(&source.text, &spans, scope, replaced);
        if text != source.text {
            updated.write(path.clone(), text);
        }
    }
    Ok(updated)
}

/// Returns the part of the test around `line` that `scope` covers, or `None` if the line is in no test.
fn span_to_update(source: &SourceFile, line: usize, scope: UpdateScope) -> Option<Span> {
    let line = line_span(&source.text, &(line..=line));
    let mut definitions = source.definitions.iter();
    let test = definitions.rfind(|definition| definition.span.contains(&line.start) && source.is_test(definition))?;
    match scope {
        UpdateScope::FailingLine => Some(line),
        UpdateScope::WholeTest => Some(source.syntax().with_decorators(&test.span)),
        UpdateScope::WholeFile => source.path.is_test().then_some(0..source.text.len()),
    }
}

/// Replaces the numbers and the whole strings in `spans` that are one of the old values.
fn replace_literals(text: &str, spans: &[Span], scope: UpdateScope, replaced: &[ValueChange]) -> String {
    let mut updated = text.to_owned();
    let literals: Vec<_> =
        words(text).filter(|word| spans.iter().any(|span| span.contains(&word.span.start))).collect();
    for literal in literals.into_iter().rev() {
        let may_change = literal.kind == WordKind::Quoted || !matches!(scope, UpdateScope::WholeFile);
        let change = replaced.iter().find(|change| literal.text.trim_matches(['"', '\'']) == change.old);
        if let Some(ValueChange { old, new }) = change.filter(|_| may_change) {
            updated.replace_range(literal.span, &literal.text.replacen(old.as_str(), new, 1));
        }
    }
    updated
}
