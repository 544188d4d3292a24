//! Has the model fill in a blank `if ▢: ▢` before a suspect statement. The model is shown the failure and the code on
//! both sides, and several short answers are sampled in parallel.

use kinglet_lang::{DefinitionKind, Span, line_end, line_start};
use kinglet_model::{ChatRequest, Lane, Sample, Sampling};
use lazy_regex::regex_captures;

use super::prompt::{EVIDENCE_BYTES, SECONDS_PER_BYTE_READ, correction};
use super::{Candidate, Estimate, Proposer, ProposerContext, ProposerError};
use crate::edit::Edit;
use crate::evidence::{FaultEvidence, Symptom};
use crate::listing::FENCE;
use crate::site::Site;

/// The assumed share of faults that the first round fixes. Round `n` gets `SHARE / n`.
const SHARE: f32 = 0.15;
const MAX_ROUNDS: usize = 4;
/// How many answers the model writes for one blank.
const SAMPLES: usize = 8;
const TEMPERATURE: f32 = 0.8;
/// An answer may have this many tokens, which is about five short lines.
const MAX_TOKENS: usize = 56;
/// About how long a small CPU takes to write all the answers of one round.
const WRITING_SECONDS: f32 = 3.0;
/// How much of a long function is shown on each side of the blank.
const SIDE_BYTES: usize = 900;

/// Puts a blank before one more statement in each round, most suspect first.
#[derive(Default)]
pub struct Blanks {
    /// The start of each statement that has had its round.
    filled: Vec<usize>,
    /// Whether there is no statement left, or no model that can continue a prefill.
    is_exhausted: bool,
}

impl Proposer for Blanks {
    fn name(&self) -> &'static str {
        "blanks"
    }

    fn estimate(&self, site: &Site, _: &FaultEvidence) -> Option<Estimate> {
        if site.definition.kind != DefinitionKind::Function || self.is_exhausted || self.filled.len() >= MAX_ROUNDS {
            return None;
        }
        // After the first round the prompt is in the model's cache.
        let unread = if self.filled.is_empty() { EVIDENCE_BYTES + site.span.len().min(2 * SIDE_BYTES) } else { 0 };
        Some(Estimate {
            chance: SHARE / (1 + self.filled.len()) as f32,
            model_seconds: WRITING_SECONDS + unread as f32 * SECONDS_PER_BYTE_READ,
            runs: SAMPLES as f32,
        })
    }

    fn propose(&mut self, site: &mut Site, context: &mut ProposerContext) -> Result<Vec<Candidate>, ProposerError> {
        let ProposerContext { evidence, cancel, .. } = *context;
        let mut statements = site.suspect_statements().into_iter().map(|(statement, _)| statement);
        let next = statements.find(|statement| !self.filled.contains(&statement.start));
        let model = context.model.as_mut().filter(|model| model.info().can_prefill);
        let Some((statement, model)) = next.zip(model) else {
            self.is_exhausted = true;
            return Ok(Vec::new());
        };
        self.filled.push(statement.start);
        let samples = model.sample(&blank_at(site, statement.start, evidence.symptom()), cancel)?;
        let chance = SHARE / (self.filled.len() * SAMPLES) as f32;
        let edits = samples.iter().flat_map(|sample| edits_from(site, &statement, sample));
        Ok(edits.map(|edit| Candidate::guess(edit, chance)).collect())
    }
}

/// Asks for the corrected code, and starts the reply with the old code up to `offset` and then `if`.
fn blank_at(site: &Site, offset: usize, symptom: &Symptom) -> Sampling {
    let before = code_before(site, offset);
    let after = &site.text()[offset..line_end(site.text(), (offset + SIDE_BYTES).min(site.span.end))];
    let request = ChatRequest {
        prefill: format!("{FENCE}{}\n{before}if", site.source.language.name),
        max_tokens: MAX_TOKENS,
        temperature: TEMPERATURE,
        stop: vec![FENCE.to_owned()],
        lane: Lane::Side,
        ..ChatRequest::new(correction(site, &format!("{before}{after}"), symptom))
    };
    Sampling { depth: Some(site.indent_at(offset).len()), ..Sampling::new(request, SAMPLES) }
}

/// Returns the site's signature and the code that leads up to `offset`, without a docstring or what is far away.
fn code_before(site: &Site, offset: usize) -> String {
    let text = site.text();
    let docstring =
        site.anatomy.prose.first().filter(|prose| prose.end < site.body_start() && site.opens_line(prose.start));
    let after_signature = docstring.map_or(site.body_start(), |docstring| docstring.start);
    let signature_end = line_start(text, after_signature).max(site.span.start);
    let earliest = offset.saturating_sub(SIDE_BYTES).max(site.body_start());
    let shown_from = line_start(text, earliest).max(signature_end).min(offset);
    format!("{}{}", &text[site.span.start..signature_end], &text[shown_from..offset])
}

/// Makes up to three edits from a sampled `if`: inserted before the statement, replacing the statement, and replacing
/// only the statement's first line if that is an `if` too.
fn edits_from(site: &Site, statement: &Span, sample: &Sample) -> Vec<Edit> {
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
