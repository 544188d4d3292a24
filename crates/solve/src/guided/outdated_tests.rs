//! Updates the tests that expect the old value, when the user asks to change a value.
//!
//! Invariant: a failing test is updated only if replacing the old value with the new one makes it pass. Any other
//! failure rejects the change.

use kinglet_base::ProjectPath;
use kinglet_lang::{Span, line_span, words};
use kinglet_runner::Frame;
use std::collections::{BTreeMap, BTreeSet};

use super::values::{ValueChange, unquoted};
use super::{Guide, GuideResult, ProposedChange};
use crate::edit::Patch;
use crate::project::SourceFile;

/// How much of a failing test gets the new value.
#[derive(Clone, Copy)]
enum UpdateScope {
    FailingLine,
    WholeTest,
}

impl Guide<'_, '_> {
    /// Verifies `patch`, which makes `change` and does nothing else, and updates the tests that expect the old value.
    pub(super) fn verify_updating_tests(
        &mut self,
        patch: &Patch,
        change: &ValueChange,
    ) -> GuideResult<Option<ProposedChange>> {
        let Some(with_old_tests) = self.judge(patch)? else { return Ok(None) };
        let regressions = &with_old_tests.verdict.regressions;
        let frames: Vec<_> = regressions.iter().flat_map(|regression| &regression.frames).collect();
        let mut last_tried = patch.clone();
        for scope in [UpdateScope::FailingLine, UpdateScope::WholeTest] {
            let updated = self.with_tests_updated(patch, &frames, scope, change)?;
            if updated != last_tried
                && let Some(offer) = self.judge(&updated)?
                && offer.verdict.regressions.is_empty()
            {
                self.report_decided(format!("Tests expected {}, and now expect {}", change.old, change.new));
                return Ok(Some(offer));
            }
            last_tried = updated;
        }
        Ok(self.reject_if_regressed(with_old_tests))
    }

    /// Returns `patch`, with `change` also made in the tests that `frames` point into.
    fn with_tests_updated(
        &self,
        patch: &Patch,
        frames: &[&Frame],
        scope: UpdateScope,
        change: &ValueChange,
    ) -> GuideResult<Patch> {
        let mut lines_by_file: BTreeMap<&ProjectPath, BTreeSet<usize>> = BTreeMap::new();
        for frame in frames {
            lines_by_file.entry(&frame.path).or_default().insert(frame.line);
        }
        let mut updated = patch.clone();
        for (path, lines) in lines_by_file {
            let on_disk = self.files.source(path)?;
            let source = SourceFile::new(path.clone(), patch.get(path).unwrap_or(&on_disk.text).clone());
            let spans: Vec<_> = lines.into_iter().filter_map(|line| span_to_update(&source, line, scope)).collect();
            let text = replace_literals(&source.text, &spans, change);
            if text != source.text {
                updated.insert(path.clone(), text);
            }
        }
        Ok(updated)
    }
}

/// Returns the part of the test around `line` that `scope` covers, or `None` if the line is in no test.
fn span_to_update(source: &SourceFile, line: usize, scope: UpdateScope) -> Option<Span> {
    let line = line_span(&source.text, &(line..=line));
    let mut definitions = source.definitions.iter();
    let test = definitions.rfind(|definition| definition.span.contains(&line.start) && source.is_test(definition))?;
    Some(match scope {
        UpdateScope::FailingLine => line,
        UpdateScope::WholeTest => source.syntax().with_decorators(&test.span),
    })
}

/// Replaces the numbers and the whole strings in `spans` that are the old value.
fn replace_literals(text: &str, spans: &[Span], change: &ValueChange) -> String {
    let is_in_spans = |start: usize| spans.iter().any(|span| span.contains(&start));
    let literals: Vec<_> =
        words(text).filter(|word| unquoted(word.text) == change.old && is_in_spans(word.span.start)).collect();
    let mut text = text.to_owned();
    for literal in literals.into_iter().rev() {
        text.replace_range(literal.span, &literal.text.replacen(change.old.as_str(), &change.new, 1));
    }
    text
}
