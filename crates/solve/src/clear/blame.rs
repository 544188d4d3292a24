//! Tells which attempt of a batch has brought up each new finding, so that one run of a checker can judge them all.

use kinglet_lang::line_number;
use kinglet_runner::Diagnostic;
use std::ops::RangeInclusive;

use super::ledger::{Attempt, Trial};
use crate::edit::names::contains_word;

/// The definition that an attempt has edited, as it is in the trial.
struct EditedDefinition {
    name: String,
    lines: RangeInclusive<usize>,
}

/// Returns the index in `batch` of the likely cause of each new finding of `trial`, if one stands out.
///
/// `may_uncover` says that errors which stop the build may have hidden others. Only a finding on an edited line is then
/// known to be new.
pub fn causes(batch: &[Attempt], trial: &Trial, may_uncover: bool) -> Vec<Option<usize>> {
    let definitions: Vec<_> = batch.iter().map(|attempt| edited_definition(attempt, trial)).collect();
    let only = |is_suspect: &dyn Fn(&Attempt, &EditedDefinition) -> bool| {
        let suspects = batch.iter().zip(&definitions).enumerate();
        let mut suspects =
            suspects.filter(|(_, (attempt, edited))| edited.as_ref().is_some_and(|edited| is_suspect(attempt, edited)));
        suspects.next().filter(|_| suspects.next().is_none()).map(|(index, _)| index)
    };
    let cause = |new: &Diagnostic| {
        let on_its_lines = batch.iter().position(|attempt| trial.is_on_lines_of(new, attempt));
        if on_its_lines.is_some() || may_uncover {
            return on_its_lines;
        }
        only(&|_, edited| !edited.name.is_empty() && contains_word(&new.message, &edited.name))
            .or_else(|| only(&|attempt, edited| attempt.path == new.path && edited.lines.contains(&new.start.line)))
            .or((batch.len() == 1).then_some(0))
    };
    trial.new.iter().map(cause).collect()
}

fn edited_definition(attempt: &Attempt, trial: &Trial) -> Option<EditedDefinition> {
    let source = trial.draft.source(&attempt.path).ok()?;
    let offset = kinglet_lang::line_offset(&source.text, trial.line_after(&attempt.path, attempt.line));
    let definition = source.definitions.iter().rfind(|definition| definition.span.contains(&offset))?;
    let [first, last] = [definition.span.start, definition.span.end].map(|offset| line_number(&source.text, offset));
    Some(EditedDefinition { name: definition.name.clone(), lines: first..=last })
}
