//! Proposes edits at the tokens that surprise the model. A small model is poor at explaining a fault, but often gives
//! the faulty token a low probability.
//!
//! The model scores the site once, which gives its distribution at every token. Each fork, where it would have written
//! another token, yields an edit that swaps that token in. The model then continues from the likeliest forks to the end
//! of the line, which is called branching.

use kinglet_base::Cancel;
use kinglet_lang::{Span, WordKind, line_end, line_start, words};
use kinglet_model::{Fork, ModelError, Scorer, ScoringInput};

use super::prompt::{SECONDS_PER_BYTE_READ, as_if_written};
use super::{Candidate, Estimate, Proposer, ProposerContext, ProposerError};
use crate::edit::Edit;
use crate::evidence::{FaultEvidence, Symptom};
use crate::reading::{RankedFork, Reading};
use crate::site::Site;

/// The share of faults that swapping in a fork's token is taken to fix.
const SWAP_SHARE: f32 = 0.2;
/// The assumed share of faults that are fixed by having the model continue from a fork.
const BRANCH_SHARE: f32 = 0.3;
/// A site with more bytes than this is read in several windows.
const MAX_WINDOW_BYTES: usize = 2400;
/// Roughly what the request and the lines above a window add to it.
const PROMPT_BYTES: usize = 600;
/// How many forks the model continues from in one parallel batch.
const FORKS_AT_ONCE: usize = 16;
const SECONDS_PER_FORK: f32 = 0.15;
/// About how many swaps are tested after a window has been read.
const RUNS_AFTER_SCORING: f32 = 24.0;
/// The model's probabilities are raised to this power to even them out, because a small model is overconfident.
const FLATTENING: f32 = 0.75;
/// Multiplies the weight of a fork in a signature or a new variable's name.
const NAMING_FACTOR: f32 = 0.03;
/// Multiplies the weight of a fork inside a string.
const STRING_FACTOR: f32 = 0.2;
/// How many bytes after an edit are included when the model scores it.
const FOLLOWING_BYTES: usize = 240;
/// The typical negative log-probability of a word of correct code under a small model. It is credited for each added
/// word, or shorter code would always score better.
const NATS_PER_WORD: f32 = 1.2;
/// Tokens that open a comment or end the code.
const NOT_CODE: [&str; 5] = ["#", "//", "/*", "\"\"\"", "```"];

/// Scores the site one window (a run of whole lines) at a time, and branches from the forks found so far.
#[derive(Default)]
pub struct Forks {
    /// The windows that are left to read, best last; `None` before the first is read.
    unread: Option<Vec<UnreadWindow>>,
    read: Vec<ReadWindow>,
}

struct UnreadWindow {
    span: Span,
    /// Its share of the suspicion on the whole site.
    share: f32,
}

struct ReadWindow {
    reading: Reading,
    /// The forks that the model has not yet continued from, best last.
    forks: Vec<RankedFork>,
}

impl ReadWindow {
    /// Returns the share of the site's suspicion that the next batch of forks has.
    fn next_share(&self) -> f32 {
        self.forks.iter().rev().take(FORKS_AT_ONCE).map(|fork| fork.share).sum()
    }
}

impl Forks {
    /// Estimates the reading of the next window, if there is one.
    fn scoring_estimate(&self, site: &Site) -> Option<Estimate> {
        let estimate = |length: usize, share: f32| Estimate {
            chance: share * BRANCH_SHARE,
            model_seconds: (length + PROMPT_BYTES) as f32 * SECONDS_PER_BYTE_READ,
            runs: RUNS_AFTER_SCORING,
        };
        let Some(unread) = &self.unread else {
            // The windows are not weighed yet. The square root assumes that the best one has more than its share by
            // length.
            let share = (MAX_WINDOW_BYTES as f32 / site.span.len() as f32).min(1.0).sqrt();
            return Some(estimate(site.span.len().min(MAX_WINDOW_BYTES), share));
        };
        unread.last().map(|window| estimate(window.span.len(), window.share))
    }

    /// Picks the window whose next forks promise most, if branching there is worth more than reading another.
    fn window_to_branch(&self, site: &Site) -> Option<(usize, Estimate)> {
        let with_forks = self.read.iter().enumerate().filter(|(_, window)| !window.forks.is_empty());
        let (index, window) = with_forks.max_by(|(_, a), (_, b)| a.next_share().total_cmp(&b.next_share()))?;
        let runs = FORKS_AT_ONCE as f32;
        let branching =
            Estimate { chance: window.next_share() * BRANCH_SHARE, model_seconds: runs * SECONDS_PER_FORK, runs };

        let worth = |estimate: Estimate| estimate.chance / estimate.model_seconds;
        let is_better = self.scoring_estimate(site).is_none_or(|scoring| worth(scoring) < worth(branching));
        is_better.then_some((index, branching))
    }

    /// Has the model read the next window, and returns the edits that swap in its other tokens.
    fn score(&mut self, site: &mut Site, context: &mut ProposerContext) -> Result<Vec<Candidate>, ModelError> {
        let ProposerContext { evidence, cancel, .. } = *context;
        let next = self.unread.get_or_insert_with(|| weighed_windows(site)).pop();
        let Some((window, scorer)) = next.zip(context.scorer()) else {
            self.unread = Some(Vec::new());
            return Ok(Vec::new());
        };
        let passage = as_if_written(site, &window.span, evidence.symptom());
        let mut reading = Reading::new(site.source.clone(), window.span, passage);
        reading.score(scorer, cancel)?;
        site.scores.extend_from_slice(&reading.scores);

        let forks = rank_forks(site, &reading, window.share);
        let swaps = candidates(SWAP_SHARE, forks.iter().flat_map(|fork| reading.swaps(fork)));
        if context.model.as_ref().is_some_and(|model| model.info().can_branch) {
            self.read.push(ReadWindow { reading, forks });
        }
        Ok(swaps)
    }

    /// Has the model continue from a window's next forks, and returns the edits that use the generated lines.
    fn branch(&mut self, window: usize, context: &mut ProposerContext) -> Result<Vec<Candidate>, ModelError> {
        let cancel = context.cancel;
        let ReadWindow { reading, forks } = &mut self.read[window];
        let batch = forks.split_off(forks.len().saturating_sub(FORKS_AT_ONCE));
        let Some(scorer) = context.scorer() else { return Ok(Vec::new()) };
        Ok(candidates(BRANCH_SHARE, reading.branch(scorer, &batch, cancel)?.into_iter()))
    }
}

impl Proposer for Forks {
    fn name(&self) -> &'static str {
        "forks"
    }

    fn estimate(&self, site: &Site, _: &FaultEvidence) -> Option<Estimate> {
        match self.window_to_branch(site) {
            Some((_, estimate)) => Some(estimate),
            None => self.scoring_estimate(site),
        }
    }

    fn propose(&mut self, site: &mut Site, context: &mut ProposerContext) -> Result<Vec<Candidate>, ProposerError> {
        Ok(match self.window_to_branch(site) {
            Some((window, _)) => self.branch(window, context)?,
            None => self.score(site, context)?,
        })
    }
}

fn candidates(share: f32, edits: impl Iterator<Item = (f32, Edit)>) -> Vec<Candidate> {
    edits.map(|(weight, edit)| Candidate::guess(edit, share * weight)).collect()
}

/// Cuts the site into windows of whole lines and about equal length.
fn windows(site: &Site) -> Vec<Span> {
    let count = site.span.len().div_ceil(MAX_WINDOW_BYTES).max(1);
    let length = site.span.len().div_ceil(count);
    let mut windows = Vec::new();
    let mut start = site.span.start;
    while start < site.span.end {
        let end = line_end(site.text(), (start + length).min(site.span.end));
        windows.push(start..end);
        start = end + 1;
    }
    windows
}

/// Returns the windows that the failing tests reach, best last.
fn weighed_windows(site: &Site) -> Vec<UnreadWindow> {
    let statements = site.suspect_statements();
    let suspicion_in = |window: &Span| -> f32 {
        if statements.is_empty() {
            return 1.0;
        }
        let inside = statements.iter().filter(|(statement, _)| window.contains(&statement.start));
        inside.map(|(_, suspicion)| suspicion).sum()
    };
    let windows = windows(site);
    let total: f32 = windows.iter().map(suspicion_in).sum();
    let mut weighed: Vec<_> =
        windows.into_iter().map(|span| UnreadWindow { share: suspicion_in(&span) / total, span }).collect();
    weighed.retain(|window| window.share > 0.0);
    weighed.sort_by(|a, b| a.share.total_cmp(&b.share));
    weighed
}

/// Lists the likely tokens where the written one was a surprise, best last. Their shares add up to `share`.
fn rank_forks(site: &Site, reading: &Reading, share: f32) -> Vec<RankedFork> {
    let mut forks = Vec::new();
    for (position, token) in reading.scores.iter().enumerate().skip(1) {
        let Some(written) = site.text().get(token.span.clone()) else { continue };
        let offset = token.span.end - written.trim_start_matches(' ').len();
        let weight = significance(site, offset) * site.suspicion(&token.span);
        let is_a_change = |other: &str| reading.changes_code(&token.span, other) && is_code(other);
        let alternatives = token.alternatives.iter().filter(|other| weight > 0.0 && is_a_change(&other.text));
        forks.extend(alternatives.map(|other| RankedFork {
            fork: Fork { position, token: other.token, enter_block: site.opens_line(offset) },
            span: token.span.clone(),
            text: other.text.clone(),
            share: weight * (other.logprob * FLATTENING).exp(),
        }));
    }
    let total: f32 = forks.iter().map(|fork| fork.share).sum();
    for fork in &mut forks {
        fork.share *= share / total;
    }
    forks.sort_by(|a, b| a.share.total_cmp(&b.share));
    forks
}

/// Returns how much a surprise at `offset` says about a fault, from 0 to 1. Comments, new names and strings are free
/// choices of the author, so they often surprise the model but are seldom wrong.
fn significance(site: &Site, offset: usize) -> f32 {
    let signature_end = site.text()[..site.body_start()].trim_end().len();
    if site.anatomy.is_prose(offset) {
        0.0
    } else if offset < signature_end || (introduces_a_name(site, offset) && !site.opens_line(offset)) {
        NAMING_FACTOR
    } else if is_in_string(site.text(), offset) {
        STRING_FACTOR
    } else {
        1.0
    }
}

fn is_in_string(text: &str, offset: usize) -> bool {
    let start = line_start(text, offset);
    let line = &text[start..line_end(text, offset)];
    words(line).any(|word| word.kind == WordKind::Quoted && word.span.contains(&(offset - start)))
}

/// Whether `offset` is in the first use of a variable that is used again.
fn introduces_a_name(site: &Site, offset: usize) -> bool {
    let variables = &site.anatomy.variables;
    let Some(span) = variables.iter().find(|span| span.contains(&offset)) else { return false };
    let mut uses = variables.iter().filter(|other| site.code(other) == site.code(span));
    uses.next() == Some(span) && uses.next().is_some() && !site.text_after(span).starts_with(['(', '.', '['])
}

fn is_code(token: &str) -> bool {
    !NOT_CODE.iter().any(|prefix| token.trim().starts_with(prefix))
}

/// Returns how much likelier the model finds the site's code after `edit`, in nats, allowing for its length.
pub fn gain(
    scorer: &mut dyn Scorer,
    site: &Site,
    edit: &Edit,
    symptom: &Symptom,
    cancel: &Cancel,
) -> Result<f32, ModelError> {
    let text = site.text();
    let window = windows(site).into_iter().rfind(|window| window.start <= edit.span.start).unwrap_or(site.span.clone());
    let whole = as_if_written(site, &window, symptom);
    // What comes before the edited line is the same on both sides, and is read only once.
    let start = text[..line_start(text, edit.span.start)].trim_end().len().max(window.start);
    let end = line_end(text, (edit.span.end + FOLLOWING_BYTES).min(site.span.end)).max(edit.span.end);
    let prefill = format!("{}{}", whole.prefill, &text[window.start..start]);
    let mut log_likelihood = |code: &str| -> Result<f32, ModelError> {
        let passage =
            ScoringInput { messages: whole.messages.clone(), prefill: prefill.clone(), text: format!("{code}\n") };
        Ok(scorer.score(&passage, cancel)?.iter().map(|token| token.logprob).sum())
    };

    let old = &text[start..end];
    let new = [&text[start..edit.span.start], &edit.text, &text[edit.span.end..end]].concat();
    let added_words = words(&new).count() as f32 - words(old).count() as f32;
    Ok(log_likelihood(&new)? - log_likelihood(old)? + added_words * NATS_PER_WORD)
}
