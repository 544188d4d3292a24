//! A small model is poor at explaining a fault and good at being surprised by one.
//!
//! It reads the site once, which gives its distribution at every token. Another token that it would have
//! written is swapped in, and the likeliest such forks are then written on to the end of their lines.

use kinglet_lang::{Span, WordKind, line_end, line_start, words};
use kinglet_model::{Alternative, Cancel, Fork, ModelError, Passage, Scorer};

use super::prompt::{SECONDS_PER_BYTE_READ, as_if_written};
use super::{Candidate, Context, Estimate, Interruption, Proposer, Purpose};
use crate::edit::Edit;
use crate::evidence::{Evidence, Symptom};
use crate::reading::{RankedFork, Reading};
use crate::site::Site;

/// The shares of faults that each use of a fork is taken to mend.
const SWAP: f32 = 0.2;
const BRANCH: f32 = 0.3;
/// A longer site is read in several windows.
const LONGEST_WINDOW: usize = 2400;
/// Roughly what the request and the lines above a window add to it.
const PROMPT_BYTES: usize = 600;
const FORKS_AT_ONCE: usize = 16;
const SECONDS_PER_FORK: f32 = 0.15;
const RUNS_AFTER_SCORING: f32 = 24.0;
/// Flattens the model's probabilities, because a small model is surer than it is right.
const MODESTY: f32 = 0.75;
/// How much of the code after an edit has a say in how likely the edit is.
const AFTERMATH_BYTES: usize = 240;
/// About what a word of sound code costs a small model. Without an allowance for it, shorter code would always win.
const NATS_A_WORD: f32 = 1.2;
/// Tokens that open a comment or end the code.
const NOT_CODE: [&str; 5] = ["#", "//", "/*", "\"\"\"", "```"];

/// Reads the site window by window, and branches in between.
#[derive(Default)]
pub struct Forks {
    /// With their shares of the site's suspicion, best last; `None` before the first is read.
    unread: Option<Vec<(Span, f32)>>,
    /// Each window that has been read, with the forks that are not yet branched, best last.
    read: Vec<(Reading, Vec<RankedFork>)>,
}

impl Forks {
    fn scoring(&self, site: &Site) -> Option<Estimate> {
        let (length, share) = match &self.unread {
            Some(unread) => unread.last().map(|(window, share)| (window.len(), *share))?,
            None => {
                (site.span.len().min(LONGEST_WINDOW), (LONGEST_WINDOW as f32 / site.span.len() as f32).min(1.0).sqrt())
            }
        };
        let model_seconds = (length + PROMPT_BYTES) as f32 * SECONDS_PER_BYTE_READ;
        Some(Estimate { chance: share * BRANCH, model_seconds, runs: RUNS_AFTER_SCORING })
    }

    /// The window whose next forks promise most.
    fn branching(&self) -> Option<(usize, Estimate)> {
        let promise = |forks: &[RankedFork]| forks.iter().rev().take(FORKS_AT_ONCE).map(|fork| fork.share).sum::<f32>();
        let windows = self.read.iter().enumerate().filter(|(_, (_, forks))| !forks.is_empty());
        let (index, share) =
            windows.map(|(index, (_, forks))| (index, promise(forks))).max_by(|a, b| a.1.total_cmp(&b.1))?;
        let runs = FORKS_AT_ONCE as f32;
        Some((index, Estimate { chance: share * BRANCH, model_seconds: runs * SECONDS_PER_FORK, runs }))
    }

    /// The window to branch in, if that is worth more than reading another.
    fn branches_next(&self, site: &Site) -> Option<(usize, Estimate)> {
        let worth = |estimate: &Estimate| estimate.chance / estimate.model_seconds;
        self.branching()
            .filter(|(_, branching)| self.scoring(site).is_none_or(|scoring| worth(&scoring) < worth(branching)))
    }

    fn score(&mut self, site: &mut Site, context: &mut Context) -> Result<Vec<Candidate>, ModelError> {
        let Context { evidence, cancel, .. } = *context;
        let window = self.unread.get_or_insert_with(|| weighed_windows(site)).pop();
        let Some(((span, share), scorer)) = window.zip(context.scorer()) else {
            self.unread = Some(Vec::new());
            return Ok(Vec::new());
        };
        let mut reading =
            Reading::new(site.source.clone(), span.clone(), as_if_written(site, &span, evidence.symptom()));
        reading.score(scorer, cancel)?;
        site.scores.extend_from_slice(&reading.scores);
        let forks = rank(site, &reading, share);
        let swaps = candidates(SWAP, forks.iter().flat_map(|fork| reading.swaps(fork)));
        if context.model.as_ref().is_some_and(|model| model.info().can_branch) {
            self.read.push((reading, forks));
        }
        Ok(swaps)
    }

    fn branch(&mut self, window: usize, context: &mut Context) -> Result<Vec<Candidate>, ModelError> {
        let cancel = context.cancel;
        let (reading, forks) = &mut self.read[window];
        let batch = forks.split_off(forks.len().saturating_sub(FORKS_AT_ONCE));
        let Some(scorer) = context.scorer() else { return Ok(Vec::new()) };
        let places: Vec<_> = batch.iter().map(|ranked| ranked.fork).collect();
        let branches = batch.iter().zip(scorer.branch(&reading.passage, &places, cancel)?);
        let edits = branches.filter_map(|(fork, branch)| Some(reading.branch_edits(fork, &branch?)));
        Ok(candidates(BRANCH, edits.flatten()))
    }
}

impl Proposer for Forks {
    fn name(&self) -> &'static str {
        "forks"
    }

    fn estimate(&self, site: &Site, _: &Evidence) -> Option<Estimate> {
        self.branches_next(site).map(|(_, estimate)| estimate).or_else(|| self.scoring(site))
    }

    fn propose(&mut self, site: &mut Site, context: &mut Context) -> Result<Vec<Candidate>, Interruption> {
        Ok(match self.branches_next(site) {
            Some((window, _)) => self.branch(window, context)?,
            None => self.score(site, context)?,
        })
    }
}

fn candidates(share: f32, edits: impl Iterator<Item = (f32, Edit)>) -> Vec<Candidate> {
    edits.map(|(weight, edit)| Candidate { edit, chance: share * weight, purpose: Purpose::Guess }).collect()
}

/// The site in whole lines, in pieces of about equal length.
fn windows(site: &Site) -> Vec<Span> {
    let length = site.span.len().div_ceil(site.span.len().div_ceil(LONGEST_WINDOW).max(1));
    let mut windows = Vec::new();
    let mut start = site.span.start;
    while start < site.span.end {
        let end = line_end(site.text(), (start + length).min(site.span.end));
        windows.push(start..end);
        start = end + 1;
    }
    windows
}

/// Those that the failing tests reach, each with its share of the suspicion, best last.
fn weighed_windows(site: &Site) -> Vec<(Span, f32)> {
    let statements = site.suspect_statements();
    let mass = |window: &Span| {
        let inside = statements.iter().filter(|(statement, _)| window.contains(&statement.start));
        inside.map(|(_, suspicion)| suspicion).sum::<f32>() + f32::from(statements.is_empty())
    };
    let windows = windows(site);
    let total: f32 = windows.iter().map(mass).sum();
    let mut weighed: Vec<_> = windows.into_iter().map(|window| (window.clone(), mass(&window) / total)).collect();
    weighed.retain(|(_, share)| *share > 0.0);
    weighed.sort_by(|a, b| a.1.total_cmp(&b.1));
    weighed
}

/// Likely tokens where the written one was a surprise, best last. Together they have `share`.
fn rank(site: &Site, reading: &Reading, share: f32) -> Vec<RankedFork> {
    let mut forks = Vec::new();
    for (position, token) in reading.scores.iter().enumerate().skip(1) {
        let Some(written) = site.text().get(token.span.clone()) else { continue };
        let offset = token.span.end - written.trim_start_matches(' ').len();
        let weight = freedom(site, offset) * site.suspicion(&token.span);
        let alternatives = token.alternatives.iter().filter(|other| weight > 0.0 && is_a_change(site, written, other));
        forks.extend(alternatives.map(|other| RankedFork {
            fork: Fork { position, token: other.token, enter_block: site.opens_line(offset) },
            span: token.span.clone(),
            text: other.text.clone(),
            share: weight * (other.logprob * MODESTY).exp(),
        }));
    }
    let total: f32 = forks.iter().map(|fork| fork.share).sum();
    for fork in &mut forks {
        fork.share *= share / total;
    }
    forks.sort_by(|a, b| a.share.total_cmp(&b.share));
    forks
}

/// Names and messages are the author's choice: always a surprise, and seldom the fault.
fn freedom(site: &Site, offset: usize) -> f32 {
    let line = line_start(site.text(), offset);
    let mut strings =
        words(&site.text()[line..line_end(site.text(), offset)]).filter(|word| word.kind == WordKind::Quoted);
    let heading_end = site.text()[..site.body_start()].trim_end().len();
    if site.anatomy.is_prose(offset) {
        0.0
    } else if offset < heading_end || (coins_a_name(site, offset) && !site.opens_line(offset)) {
        0.03
    } else if strings.any(|string| string.span.contains(&(offset - line))) {
        0.2
    } else {
        1.0
    }
}

/// Whether `offset` is in the first use of a variable that is used again.
fn coins_a_name(site: &Site, offset: usize) -> bool {
    let variables = &site.anatomy.variables;
    variables.iter().find(|span| span.contains(&offset)).is_some_and(|span| {
        let mut uses = variables.iter().filter(|other| site.code(other) == site.code(span));
        uses.next() == Some(span) && uses.next().is_some() && !site.text()[span.end..].starts_with(['(', '.', '['])
    })
}

/// Whether another token would change the code, and not only its layout or its comments.
fn is_a_change(site: &Site, written: &str, other: &Alternative) -> bool {
    let depth = |token: &str| token.rsplit_once('\n').map(|(_, indent)| indent.len());
    let changes_depth = depth(written).zip(depth(&other.text)).is_some_and(|(old, new)| old != new && new > 0);
    let is_layout = other.text.trim() == written.trim() && !(changes_depth && site.source.language.is_python());
    !is_layout && !NOT_CODE.iter().any(|mark| other.text.trim().starts_with(mark))
}

/// How much likelier the model finds the site's code after `edit`, in nats, allowing for its length.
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
    let same = text[..line_start(text, edit.span.start)].trim_end().len().max(window.start);
    let end = line_end(text, (edit.span.end + AFTERMATH_BYTES).min(site.span.end)).max(edit.span.end);
    let prefill = format!("{}{}", whole.prefill, &text[window.start..same]);
    let mut likelihood = |text: String| -> Result<f32, ModelError> {
        let passage = Passage { messages: whole.messages.clone(), prefill: prefill.clone(), text };
        Ok(scorer.score(&passage, cancel)?.iter().map(|token| token.logprob).sum())
    };
    let edited = [&text[same..edit.span.start], &edit.text, &text[edit.span.end..end]].concat();
    let longer = words(&edited).count() as f32 - words(&text[same..end]).count() as f32;
    Ok(likelihood(edited)? - likelihood(text[same..end].to_owned())? + longer * NATS_A_WORD)
}
