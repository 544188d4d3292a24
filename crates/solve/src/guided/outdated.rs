//! Brings the tests up to date with a value that the user has asked for.
//!
//! A failing test is outdated only if it passes once the new value stands for the old. Any other failure stops the change.

use kinglet_lang::{Span, line_span, words};
use kinglet_runner::Frame;
use kinglet_workspace::ProjectPath;
use std::collections::{BTreeMap, BTreeSet};

use super::{Guide, Guided, Offer};
use crate::edit::Patch;
use crate::project::Source;

/// How much of a failing test gets the new value.
#[derive(Clone, Copy)]
enum Extent {
    FailingLine,
    WholeTest,
}

impl Guide<'_, '_> {
    /// `patch` puts `new` in place of `old`, and does nothing else.
    pub(super) fn with_tests_updated(&mut self, patch: &Patch, old: &str, new: &str) -> Guided<Option<Offer>> {
        let Some(first) = self.judged(patch)? else { return Ok(None) };
        let frames: Vec<_> = first.verdict.regressions.iter().flat_map(|regression| &regression.frames).collect();
        let mut tried = patch.clone();
        for extent in [Extent::FailingLine, Extent::WholeTest] {
            let updated = self.updated(patch, &frames, extent, [old, new])?;
            if updated != tried
                && let Some(offer) = self.judged(&updated)?.filter(|offer| offer.verdict.regressions.is_empty())
            {
                self.decided(format!("Tests expected {old}, and now expect {new}"));
                return Ok(Some(offer));
            }
            tried = updated;
        }
        Ok(self.unless_failing(first))
    }

    fn updated(&self, patch: &Patch, frames: &[&Frame], extent: Extent, [old, new]: [&str; 2]) -> Guided<Patch> {
        let mut lines: BTreeMap<&ProjectPath, BTreeSet<usize>> = BTreeMap::new();
        for frame in frames {
            lines.entry(&frame.path).or_default().insert(frame.line);
        }
        let mut updated = patch.clone();
        for (path, lines) in lines {
            let on_disk = self.files.source(path)?;
            let source = Source::new(path.clone(), patch.get(path).unwrap_or(&on_disk.text).clone());
            let spans: Vec<_> = lines.into_iter().filter_map(|line| test_around(&source, line, extent)).collect();
            let text = replaced(&source.text, &spans, old, new);
            if text != source.text {
                updated.insert(path.clone(), text);
            }
        }
        Ok(updated)
    }
}

/// `None` if the line is in no test.
fn test_around(source: &Source, line: usize, extent: Extent) -> Option<Span> {
    let line = line_span(&source.text, &(line..=line));
    let test = source.definitions.iter().rfind(|it| it.span.contains(&line.start) && source.is_test(it))?;
    Some(match extent {
        Extent::FailingLine => line,
        Extent::WholeTest => source.syntax().with_decorators(&test.span),
    })
}

/// Replaces the numbers and the whole strings in `spans` that are `old`.
fn replaced(text: &str, spans: &[Span], old: &str, new: &str) -> String {
    let is_meant = |start: usize| spans.iter().any(|span| span.contains(&start));
    let values: Vec<_> =
        words(text).filter(|word| word.text.trim_matches(['"', '\'']) == old && is_meant(word.span.start)).collect();
    let mut text = text.to_owned();
    for value in values.into_iter().rev() {
        text.replace_range(value.span, &value.text.replacen(old, new, 1));
    }
    text
}
