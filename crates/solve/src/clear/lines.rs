//! Follows lines through edits that replace whole lines.

use kinglet_lang::line_number;
use std::ops::Range;

use crate::edit::Edit;

/// Where a batch of edits puts the lines of one file. Lines count from 1.
#[derive(Default)]
pub struct LineMoves {
    /// Each edit with the lines that it replaces and those that it writes, in the order of the file.
    edits: Vec<(Edit, Range<usize>, Range<usize>)>,
}

impl LineMoves {
    /// `edits` must be in order, and not overlap.
    pub fn new(text: &str, edits: &[Edit]) -> Self {
        let mut moves = Self::default();
        for edit in edits {
            let first = line_number(text, edit.span.start);
            let old = first..first + text[edit.span.clone()].lines().count();
            let moved = moves.edits.last().map_or(first, |(_, old, new)| new.end + first.saturating_sub(old.end));
            moves.edits.push((edit.clone(), old, moved..moved + edit.text.lines().count()));
        }
        moves
    }

    /// The line that `line` has become, or that has taken its place.
    pub fn follow(&self, line: usize) -> usize {
        match self.edits.iter().rfind(|(_, old, _)| old.start <= line) {
            Some((_, old, new)) if old.contains(&line) => {
                new.start + (line - old.start).min(new.len().saturating_sub(1))
            }
            Some((_, old, new)) => new.end + (line - old.end),
            None => line,
        }
    }

    /// Whether one of `edits` has written `line`.
    pub fn is_written_by(&self, line: usize, edits: &[Edit]) -> bool {
        self.edits.iter().any(|(edit, _, new)| new.contains(&line) && edits.contains(edit))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::edit::hunks;

    #[test]
    fn lines_are_followed_through_insertions_replacements_and_removals() {
        let old = "a\nb\nc\nd\ne\nf\n";
        let edits = hunks(old, "new\na\nB\nB\nc\ne\nf\n");
        let moves = LineMoves::new(old, &edits);
        assert_eq!([1, 2, 3, 4, 5, 6].map(|line| moves.follow(line)), [2, 3, 5, 6, 6, 7]);
        assert_eq!([2, 3, 4, 5].map(|line| moves.is_written_by(line, &edits[1..])), [false, true, true, false]);
    }
}
