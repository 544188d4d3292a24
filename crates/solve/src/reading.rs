//! Scores existing code with the model, token by token, and turns the model's disagreements into edits.
//!
//! A fork is a position at which the model would have written a different token. A branch is the text that the model
//! generates when it continues from that token.
//!
//! Vocabularies differ in where a line break goes: with the punctuation before it, with the indentation after it, or
//! alone. So a token is always taken as the code before its line break, and whether it has one.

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

/// The text of a token, taken apart at its line breaks.
struct TokenText<'t> {
    /// What comes before the first line break.
    code: &'t str,
    /// What comes after the last line break, if there is one.
    next_line: Option<&'t str>,
}

impl<'t> TokenText<'t> {
    fn of(token: &'t str) -> Self {
        let code = token.split_once('\n').map_or(token, |(code, _)| code);
        Self { code, next_line: token.rsplit_once('\n').map(|(_, next_line)| next_line) }
    }

    /// Returns how far a token of white space indents the line that it begins, if it begins one.
    fn indentation(&self, opens_line: bool) -> Option<usize> {
        self.next_line.or(opens_line.then_some(self.code)).map(str::len)
    }
}

impl Reading {
    /// Prepares a reading that is not scored yet. The text of `passage` must be that of `span`.
    pub fn new(source: Rc<SourceFile>, span: Span, passage: ScoringInput) -> Self {
        Self { source, span, passage, scores: Vec::new() }
    }

    /// Has the model read the passage, and keeps its scores.
    pub fn score(&mut self, scorer: &mut dyn Scorer, cancel: &Cancel) -> Result<(), ModelError> {
        self.scores = scorer.score(&self.whole_lines(), cancel)?;
        self.scores.retain(|token| token.span.start <= token.span.end && token.span.start < self.span.len());
        for token in &mut self.scores {
            let end = (self.span.start + token.span.end).min(self.source.text.len());
            token.span = self.span.start + token.span.start..end;
        }
        Ok(())
    }

    /// Has the model finish the line after each of `forks`, and returns the edits that use those lines, with weights.
    pub fn branch(
        &self,
        scorer: &mut dyn Scorer,
        forks: &[RankedFork],
        cancel: &Cancel,
    ) -> Result<Vec<(f32, Edit)>, ModelError> {
        let places: Vec<_> = forks.iter().map(|ranked| ranked.fork).collect();
        let branches = scorer.branch(&self.whole_lines(), &places, cancel)?;
        let finished = forks.iter().zip(branches).filter_map(|(fork, branch)| Some((fork, branch?)));
        Ok(finished.flat_map(|(fork, branch)| self.branch_edits(fork, &branch)).collect())
    }

    /// Returns the passage with its last line break, without which its last token might be only the start of one.
    fn whole_lines(&self) -> ScoringInput {
        ScoringInput { text: format!("{}\n", self.passage.text), ..self.passage.clone() }
    }

    /// Whether putting `other` in place of the token at `span` would change the code, and not only its layout.
    pub fn changes_code(&self, span: &Span, other: &str) -> bool {
        let text = &self.source.text;
        let written = TokenText::of(&text[span.clone()]);
        let other = TokenText::of(other);
        if written.code.trim() != other.code.trim() {
            return true;
        }
        if !written.code.trim().is_empty() {
            // One of them may end the line where the other goes on.
            return written.next_line.is_some() != other.next_line.is_some();
        }
        let opens_line = span.start == line_start(text, span.start);
        let indentations = written.indentation(opens_line).zip(other.indentation(opens_line));
        self.source.language.is_python() && indentations.is_some_and(|(old, new)| old != new && new > 0)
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
        let start = fork.span.start;
        let written = TokenText::of(&text[fork.span.clone()]);
        let other = TokenText::of(&fork.text);
        if other.next_line.is_some() {
            let only_indents = written.code.is_empty() && other.code.is_empty();
            let edit = if only_indents {
                Edit::new(fork.span.clone(), &fork.text)
            } else {
                Edit::new(start..line_end(text, start), other.code)
            };
            return vec![(fork.share, edit)];
        }
        let end = start + written.code.len();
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
    fn branch_edits(&self, fork: &RankedFork, branch: &Branch) -> Vec<(f32, Edit)> {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::site::Site;

    /// Reads code in which `«` and `»` mark one token, and returns it with `other` swapped in, unless that is layout.
    fn swapped(marked: &str, other: &str) -> Option<String> {
        let text = format!("def f(x):\n    if x:\n        {}", marked.replace(['«', '»'], ""));
        let offset = text.len() + "«»".len() - marked.len();
        let span = offset + marked.find('«').unwrap()..offset + marked.find('»').unwrap() - '«'.len_utf8();
        let passage = ScoringInput { messages: Vec::new(), prefill: String::new(), text: text.clone() };
        let reading = Reading::new(Site::of_first_definition("a.py", &text).source, 0..text.len(), passage);
        let fork = Fork { position: 1, token: 0, enter_block: false };
        let (_, edit) = &reading.swaps(&RankedFork { fork, span: span.clone(), text: other.to_owned(), share: 1.0 })[0];
        reading.changes_code(&span, other).then(|| edit.apply(&text).unwrap()[offset..].to_owned())
    }

    #[test]
    fn a_fork_keeps_the_lines_apart_wherever_the_vocabulary_puts_their_breaks() {
        for (marked, other, expected) in [
            ("g(x«)\n»    y\n", ")\n\n", None),
            ("g[x«)\n»    y\n", "]\n", Some("g[x]\n    y\n")),
            ("g[x«)\n\n»    y\n", "]", Some("g[x]\n\n    y\n")),
            ("g(x«)» + 1\n    y\n", ")\n", Some("g(x)\n    y\n")),
            ("g(x«,» 1)\n    y\n", ")\n\n", Some("g(x)\n    y\n")),
            ("g(x)« +» 1\n    y\n", "\n   ", Some("g(x)\n    y\n")),
            ("x«\n   » y\n", ",", Some("x,\n    y\n")),
            ("x«\n   » y\n", "\n       ", Some("x\n        y\n")),
            ("x\n«   » y\n", "       ", Some("x\n        y\n")),
            ("x«\n   » y\n", "\n\n   ", None),
        ] {
            assert_eq!(swapped(marked, other).as_deref(), expected, "{marked:?} with {other:?}");
        }
    }
}
