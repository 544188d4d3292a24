//! Has the model fill one blank, `if ▢: ▢`, before a suspect statement. It has seen the evidence and the
//! code on both sides, and writes many short answers side by side.

use kinglet_lang::{Kind, Span, line_end, line_start};
use kinglet_model::{ChatRequest, Lane, Sample, Sampling};
use lazy_regex::regex_captures;

use super::prompt::{SECONDS_PER_BYTE_READ, correction};
use super::{Candidate, Context, Estimate, Interruption, Proposer, Purpose};
use crate::edit::Edit;
use crate::evidence::Evidence;
use crate::listing::FENCE;
use crate::site::Site;

/// The share of faults that the first round is taken to mend. Each later one brings less.
const SHARE: f32 = 0.15;
const MOST_ROUNDS: usize = 4;
const SAMPLES: usize = 8;
/// About five short lines.
const MOST_TOKENS: usize = 56;
const WRITING_SECONDS: f32 = 3.0;
/// Roughly what the evidence adds to the code.
const PROMPT_BYTES: usize = 700;
/// How much of a long function is shown on each side of the blank.
const SIDE_BYTES: usize = 900;

/// Each round takes the next statement.
#[derive(Default)]
pub struct Blanks {
    filled: Vec<usize>,
    is_spent: bool,
}

impl Proposer for Blanks {
    fn name(&self) -> &'static str {
        "blanks"
    }

    fn estimate(&self, site: &Site, _: &Evidence) -> Option<Estimate> {
        let applies = site.definition.kind == Kind::Function && !self.is_spent && self.filled.len() < MOST_ROUNDS;
        let unread = if self.filled.is_empty() { PROMPT_BYTES + site.span.len().min(2 * SIDE_BYTES) } else { 0 };
        applies.then(|| Estimate {
            chance: SHARE / (1 + self.filled.len()) as f32,
            model_seconds: WRITING_SECONDS + unread as f32 * SECONDS_PER_BYTE_READ,
            runs: SAMPLES as f32,
        })
    }

    fn propose(&mut self, site: &mut Site, context: &mut Context) -> Result<Vec<Candidate>, Interruption> {
        let Context { evidence, cancel, .. } = *context;
        let statement = site.suspect_statements().into_iter().find(|(it, _)| !self.filled.contains(&it.start));
        let Some(((statement, _), scorer)) = statement.zip(context.scorer()) else {
            self.is_spent = true;
            return Ok(Vec::new());
        };
        self.filled.push(statement.start);
        let [before, after] = surroundings(site, statement.start);
        let request = ChatRequest {
            prefill: format!("{FENCE}{}\n{before}if", site.source.language.name),
            max_tokens: MOST_TOKENS,
            temperature: 0.8,
            stop: vec![FENCE.to_owned()],
            lane: Lane::Side,
            ..ChatRequest::new(correction(site, &format!("{before}{after}"), evidence.symptom()))
        };
        let depth = Some(site.indent_at(statement.start).len());
        let samples =
            scorer.sample(&Sampling { request, count: SAMPLES, depth, time: None, banned: Vec::new() }, cancel)?;
        let chance = SHARE / (self.filled.len() * SAMPLES) as f32;
        let edits = samples.iter().flat_map(|sample| uses_of(site, &statement, sample));
        Ok(edits.map(|edit| Candidate { edit, chance, purpose: Purpose::Guess }).collect())
    }
}

/// The site's code before and after `offset`, without docstrings and without what is far away.
fn surroundings(site: &Site, offset: usize) -> [String; 2] {
    let text = site.text();
    let docstring =
        site.anatomy.prose.first().filter(|prose| prose.end < site.body_start() && site.opens_line(prose.start));
    let heading_end =
        line_start(text, docstring.map_or(site.body_start(), |docstring| docstring.start)).max(site.span.start);
    let near = line_start(text, offset.saturating_sub(SIDE_BYTES).max(site.body_start())).max(heading_end).min(offset);
    let end = line_end(text, (offset + SIDE_BYTES).min(site.span.end));
    [format!("{}{}", &text[site.span.start..heading_end], &text[near..offset]), text[offset..end].to_owned()]
}

/// The new `if` before the statement or in its place, and its condition in place of the statement's own.
fn uses_of(site: &Site, statement: &Span, sample: &Sample) -> Vec<Edit> {
    let written = format!("if{}", sample.text);
    let mut edits = vec![
        Edit::insert(statement.start, format!("{written}\n{}", site.indent_at(statement.start))),
        Edit::new(statement.clone(), &written),
    ];
    if let Some((_, old)) = regex_captures!(r"^(if\b[^\n]*[:{])\n", site.code(statement)) {
        edits.push(Edit::new(statement.start..statement.start + old.len(), written.lines().next().unwrap_or_default()));
    }
    edits
}
