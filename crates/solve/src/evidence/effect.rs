//! Compares two failures of one test, to tell what an edit has done to a test that still fails.

use kinglet_runner::{Failure, Frame};
use lazy_regex::regex;

use super::output::{compared, exception};
use crate::edit::changed_words;

/// What an edit has done to a test that still fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// It fails just as before.
    None,
    /// It fails the same check with different values, so the edited code influences those values.
    OtherValues,
    /// It fails somewhere else or in another way, which is the usual result of a wrong edit.
    OtherFailure,
}

/// Says how `after` differs from `before`, times and addresses aside.
pub fn effect(before: &Failure, after: &Failure) -> Effect {
    if exception(&before.detail).class != exception(&after.detail).class || is_further(after, before) {
        Effect::OtherFailure
    } else if message_and_values(before) == message_and_values(after) {
        Effect::None
    } else {
        Effect::OtherValues
    }
}

/// Returns what a failure says, without the memory addresses that differ between runs.
fn message_and_values(failure: &Failure) -> String {
    let message = exception(&failure.detail).message;
    let values = compared(&failure.detail).unwrap_or_default().concat();
    regex!(r"0x[0-9a-f]+").replace_all(&format!("{message}{values}"), "").into_owned()
}

/// Whether the test got past the line at which it failed before.
pub fn is_further(before: &Failure, after: &Failure) -> bool {
    let first_difference = test_frames(before).zip(test_frames(after)).find(|(old, new)| old != new);
    first_difference.is_some_and(|(old, new)| old.path == new.path && old.line < new.line)
}

/// Iterates over the frames in test files, outermost first.
fn test_frames(failure: &Failure) -> impl Iterator<Item = &Frame> {
    failure.frames.iter().rev().filter(|frame| frame.path.is_test())
}

/// Whether a test that fails at the same line is nearer to passing: the compared values are more alike or, if it
/// compared none before, its error has changed.
pub fn is_nearer(before: &Failure, after: &Failure) -> bool {
    match (compared(&before.detail), compared(&after.detail)) {
        (Some(before), Some(after)) => distance(&after) < distance(&before),
        (Some(_), None) => false,
        (None, _) => effect(before, after) != Effect::None,
    }
}

/// Counts the bytes of the words in which two compared values differ.
fn distance(values: &[String; 2]) -> usize {
    let (removed, added) = changed_words(&values[0], &values[1]);
    removed.concat().len() + added.concat().len()
}
