//! Code that the model has read as if it were writing it, and the forks in it: places where the model
//! would have written another token.

use kinglet_lang::{Span, line_end, line_start};
use kinglet_model::{Branch, Cancel, Fork, ModelError, Passage, ScoredToken, Scorer};
use kinglet_workspace::edit::indentation;
use std::rc::Rc;

use crate::edit::{Edit, first_difference};
use crate::project::Source;

/// In nats. A line that costs the model this much more is taken to be `e` times less likely to be right.
const FLUENCY_SCALE: f32 = 12.0;

/// A stretch of a file, small enough for a model to read in some seconds.
pub struct Reading {
    pub source: Rc<Source>,
    pub span: Span,
    pub passage: Passage,
    /// Empty until it has been scored. The spans are in the source's text.
    pub scores: Vec<ScoredToken>,
}

/// A fork, with how much is expected of it.
pub struct RankedFork {
    pub fork: Fork,
    /// Where the written token is.
    pub span: Span,
    /// The other token.
    pub text: String,
    pub share: f32,
}

impl Reading {
    /// The text of `passage` must be that of `span`.
    pub fn new(source: Rc<Source>, span: Span, passage: Passage) -> Self {
        Self { source, span, passage, scores: Vec::new() }
    }

    /// Has the model read the passage.
    pub fn score(&mut self, scorer: &mut dyn Scorer, cancel: &Cancel) -> Result<(), ModelError> {
        self.scores = scorer.score(&self.passage, cancel)?;
        self.scores.retain(|token| token.span.start <= token.span.end && token.span.end <= self.span.len());
        for token in &mut self.scores {
            token.span = self.span.start + token.span.start..self.span.start + token.span.end;
        }
        Ok(())
    }

    /// The passage's text after `edit`.
    pub fn edited(&self, edit: &Edit) -> String {
        let text = edit.apply(&self.source.text).unwrap_or_default();
        let end = (self.span.end + text.len()).saturating_sub(self.source.text.len());
        text.get(self.span.start..end).unwrap_or_default().to_owned()
    }

    /// Weighed edits that put the fork's token in, and need no more of the model.
    pub fn swaps(&self, fork: &RankedFork) -> Vec<(f32, Edit)> {
        let text = &self.source.text;
        let Span { start, end } = fork.span;
        if fork.text.starts_with('\n') && !text[start..].starts_with('\n') {
            return vec![(fork.share, Edit::new(start..line_end(text, start), ""))];
        }
        let mut edits = vec![(fork.share, Edit::new(start..end, &fork.text))];
        let rest_of_word = text[end..].find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(0);
        if rest_of_word > 0 {
            edits.push((fork.share * 0.3, Edit::new(start..end + rest_of_word, &fork.text)));
        }
        if ["not", "!", "-", "await"].contains(&fork.text.trim()) {
            edits.push((fork.share, Edit::insert(start, &fork.text)));
        }
        edits
    }

    /// Weighed edits that use the line which the model wrote from a fork: instead of the old one, or before it.
    pub fn branch_edits(&self, fork: &RankedFork, branch: &Branch) -> Vec<(f32, Edit)> {
        let text = &self.source.text;
        let start = fork.span.start;
        let code_start = text.len() - text[start..].trim_start().len();
        let new = branch.text.trim_end();
        let first_line = &new[..line_end(new, new.len() - new.trim_start().len())];
        let old_breaks = text[start..code_start].contains('\n');
        let new_breaks = new.trim_start_matches(' ').starts_with('\n');
        let end = line_end(text, if old_breaks && !new_breaks { start } else { code_start }).min(self.span.end);

        let mut edits = vec![(1.0, Edit::new(start..end, first_line))];
        edits.extend(first_difference(&text[start..end], first_line).map(|first| (0.5, first.shifted(start))));
        if fork.fork.enter_block && !old_breaks {
            let line = line_start(text, start);
            let opens_brace = first_line.ends_with('{');
            let closing = if opens_brace { format!("\n{}}}", indentation(&text[line..])) } else { String::new() };
            edits.push((0.6, Edit::insert(line, format!("{}{new}{closing}\n", &text[line..start]))));
            if new != first_line {
                edits.push((0.3, Edit::new(start..line_end(text, (end + 1).min(self.span.end)), new)));
            }
        } else if old_breaks && new_breaks {
            edits.push((0.6, Edit::insert(start, new)));
        }
        let fluency = (branch.logprob / FLUENCY_SCALE).exp();
        edits.into_iter().map(|(weight, edit)| (fork.share * weight * fluency, edit)).collect()
    }
}
