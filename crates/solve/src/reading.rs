//! Scores existing code with the model, token by token, and turns the model's disagreements into edits.
//!
//! A fork is a position at which the model would have written a different token. A branch is the text that the model
//! generates when it continues from that token.

use kinglet_base::{Cancel, indentation};
use kinglet_lang::{Span, line_end, line_start};
use kinglet_model::{Branch, Fork, ModelError, ScoredToken, Scorer, ScoringInput};
use std::rc::Rc;

use crate::edit::{Edit, first_difference};
use crate::project::SourceFile;

/// The weight of a branch falls by a factor of `e` for every this many nats (natural-log units) of its negative
/// log-probability.
const FLUENCY_SCALE: f32 = 12.0;

/// Weighs the edit in which a fork's token replaces the rest of the word as well as the written token.
const WHOLE_WORD_WEIGHT: f32 = 0.3;
/// Weighs the edit in which a branch's first line replaces the old line.
const REPLACED_LINE_WEIGHT: f32 = 1.0;
/// Weighs the edit that takes only the first run of changed words from a branch.
const FIRST_DIFFERENCE_WEIGHT: f32 = 0.5;
/// Weighs the edit that inserts a branch and keeps the old line.
const INSERTED_LINE_WEIGHT: f32 = 0.6;
/// Weighs the edit in which a branch that enters a block replaces two old lines.
const REPLACED_BLOCK_WEIGHT: f32 = 0.3;

/// These tokens may be missing in front of the written token, rather than meant in its place.
const PREFIX_OPERATORS: [&str; 4] = ["not", "!", "-", "await"];

/// A stretch of a file, small enough for a model to read in some seconds.
pub struct Reading {
    /// The file that the stretch is part of.
    pub source: Rc<SourceFile>,
    /// Where the stretch lies in the source's text.
    pub span: Span,
    /// The stretch as the model is shown it, with its prompt.
    pub passage: ScoringInput,
    /// The model's score for each token, with spans in the source's text. It is empty until [`Self::score`] is called.
    pub scores: Vec<ScoredToken>,
}

/// A fork, with an estimate of how likely it is to lead to a fix.
pub struct RankedFork {
    /// The position and the token from which the model can write a branch.
    pub fork: Fork,
    /// Where the written token is in the source's text.
    pub span: Span,
    /// The text of the token that the model would have written instead.
    pub text: String,
    /// How promising the fork is. It multiplies the weight of each edit that is made from it.
    pub share: f32,
}

impl Reading {
    /// Prepares a reading that is not scored yet. The text of `passage` must be that of `span`.
    pub fn new(source: Rc<SourceFile>, span: Span, passage: ScoringInput) -> Self {
        Self { source, span, passage, scores: Vec::new() }
    }

    /// Has the model read the passage, and keeps its scores.
    pub fn score(&mut self, scorer: &mut dyn Scorer, cancel: &Cancel) -> Result<(), ModelError> {
        self.scores = scorer.score(&self.passage, cancel)?;
        self.scores.retain(|token| token.span.start <= token.span.end && token.span.end <= self.span.len());
        for token in &mut self.scores {
            token.span = self.span.start + token.span.start..self.span.start + token.span.end;
        }
        Ok(())
    }

    /// Returns the passage's text as it is after `edit` is made to the source.
    pub fn edited(&self, edit: &Edit) -> String {
        let text = edit.apply(&self.source.text).unwrap_or_default();
        let end = (self.span.end + text.len()).saturating_sub(self.source.text.len());
        text.get(self.span.start..end).unwrap_or_default().to_owned()
    }

    /// Returns the weighted edits that use only the fork's token, and so need no further call to the model.
    pub fn swaps(&self, fork: &RankedFork) -> Vec<(f32, Edit)> {
        let text = &self.source.text;
        let Span { start, end } = fork.span;
        let ends_line_early = fork.text.starts_with('\n') && !text[start..].starts_with('\n');
        if ends_line_early {
            return vec![(fork.share, Edit::new(start..line_end(text, start), ""))];
        }
        let mut edits = vec![(fork.share, Edit::new(start..end, &fork.text))];
        let rest_of_word = text[end..].find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(0);
        if rest_of_word > 0 {
            edits.push((fork.share * WHOLE_WORD_WEIGHT, Edit::new(start..end + rest_of_word, &fork.text)));
        }
        if PREFIX_OPERATORS.contains(&fork.text.trim()) {
            edits.push((fork.share, Edit::insert(start, &fork.text)));
        }
        edits
    }

    /// Returns the edits that use the line which the model wrote from a fork, each with its weight. The line goes
    /// either in place of the old one or before it.
    pub fn branch_edits(&self, fork: &RankedFork, branch: &Branch) -> Vec<(f32, Edit)> {
        let fluency = (branch.logprob / FLUENCY_SCALE).exp();
        let placements = self.placements(fork, branch.text.trim_end());
        placements.into_iter().map(|(weight, edit)| (fork.share * weight * fluency, edit)).collect()
    }

    /// Lists the edits that could place `new` at a fork, each with the weight for that kind of placement.
    fn placements(&self, fork: &RankedFork, new: &str) -> Vec<(f32, Edit)> {
        let text = &self.source.text;
        let start = fork.span.start;
        let code_start = text.len() - text[start..].trim_start().len();
        let first_line = &new[..line_end(new, new.len() - new.trim_start().len())];
        let old_breaks_line = text[start..code_start].contains('\n');
        let new_breaks_line = new.trim_start_matches(' ').starts_with('\n');
        let in_replaced_line = if old_breaks_line && !new_breaks_line { start } else { code_start };
        let end = line_end(text, in_replaced_line).min(self.span.end);

        let mut edits = vec![(REPLACED_LINE_WEIGHT, Edit::new(start..end, first_line))];
        if let Some(difference) = first_difference(&text[start..end], first_line) {
            edits.push((FIRST_DIFFERENCE_WEIGHT, difference.shifted(start)));
        }
        if fork.fork.enter_block && !old_breaks_line {
            edits.push((INSERTED_LINE_WEIGHT, insert_above(text, start, new, first_line.ends_with('{'))));
            if new != first_line {
                let next_line_end = line_end(text, (end + 1).min(self.span.end));
                edits.push((REPLACED_BLOCK_WEIGHT, Edit::new(start..next_line_end, new)));
            }
        } else if old_breaks_line && new_breaks_line {
            edits.push((INSERTED_LINE_WEIGHT, Edit::insert(start, new)));
        }
        edits
    }
}

/// Inserts a line above the one at `offset`, made of that line's text up to `offset` followed by `new`. If
/// `opens_brace` is set, a line with a closing brace is added too.
fn insert_above(text: &str, offset: usize, new: &str, opens_brace: bool) -> Edit {
    let line = line_start(text, offset);
    let closing = if opens_brace { format!("\n{}}}", indentation(&text[line..])) } else { String::new() };
    Edit::insert(line, format!("{}{new}{closing}\n", &text[line..offset]))
}
