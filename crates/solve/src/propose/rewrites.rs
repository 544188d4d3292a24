//! Has the model rewrite a whole definition. This is the proposer that gains most from a stronger model.
//!
//! The model is shown the failure and asked for the corrected code. If it can continue a prefilled reply, every other
//! attempt instead has it write the code afresh from some statement on, since a small model tends to copy a fault that
//! it is shown.

use kinglet_base::{Cancel, Finish, estimate_tokens, indentation};
use kinglet_lang::{Syntax, line_start};
use kinglet_model::{ChatRequest, Lane, Model, ModelError, Sampling, sample_by_chat};

use super::prompt::{EVIDENCE_BYTES, SECONDS_PER_BYTE_READ, SECONDS_PER_BYTE_WRITTEN, as_if_written, correction};
use super::{Candidate, Estimate, Proposer, ProposerContext, ProposerError};
use crate::edit::{Edit, hunks};
use crate::evidence::{FaultEvidence, Symptom};
use crate::listing::{FENCE, code_in, indented};
use crate::site::Site;

/// The chance that a small model's first attempt holds the fix.
const SHARE: f32 = 0.2;
/// Multiplies the chance of a larger model's attempts.
const LARGE_MODEL_BOOST: f32 = 4.0;
const MAX_ATTEMPTS: u32 = 200;
/// The attempts alternate between this many prompts. After one use each, the prompts are in the model's cache.
const PROMPTS: u32 = 2;
/// The temperature of every attempt but the first.
const SAMPLING_TEMPERATURE: f32 = 0.8;
/// A reply may have a token for each this many bytes of the site.
const BYTES_PER_TOKEN: usize = 2;
/// A reply may have this many more tokens, for what a fix adds and what a model says around the code.
const SPARE_TOKENS: usize = 300;
/// Most of a reply copies the old code, so speculative decoding from that code is about this many times as fast.
const DRAFTING_SPEEDUP: f32 = 2.0;
/// What a request costs besides reading and writing.
const OVERHEAD_SECONDS: f32 = 1.0;
/// About how many of an attempt's candidates are tested.
const RUNS_PER_ATTEMPT: f32 = 2.0;

/// Asks for one rewrite in each step. The first is greedy, and the rest are sampled.
#[derive(Default)]
pub struct Rewrites {
    attempts: u32,
}

impl Rewrites {
    /// Returns the chance that a small model's next attempt holds the fix.
    fn chance(&self) -> f32 {
        SHARE / (1 + self.attempts) as f32
    }
}

impl Proposer for Rewrites {
    fn name(&self) -> &'static str {
        "rewrites"
    }

    fn estimate(&self, site: &Site, _: &FaultEvidence) -> Option<Estimate> {
        if self.attempts >= MAX_ATTEMPTS {
            return None;
        }
        let unread = if self.attempts < PROMPTS { site.span.len() + EVIDENCE_BYTES } else { 0 };
        let reading = unread as f32 * SECONDS_PER_BYTE_READ;
        let writing = site.span.len() as f32 * SECONDS_PER_BYTE_WRITTEN / DRAFTING_SPEEDUP;
        let model_seconds = OVERHEAD_SECONDS + reading + writing;
        Some(Estimate { chance: self.chance(), model_seconds, runs: RUNS_PER_ATTEMPT })
    }

    fn propose(&mut self, site: &mut Site, context: &mut ProposerContext) -> Result<Vec<Candidate>, ProposerError> {
        let ProposerContext { evidence, cancel, .. } = *context;
        let chance = self.chance();
        let attempt = self.attempts;
        self.attempts += 1;
        let model = context.model.as_deref_mut().map(|model| model as &mut dyn Model);
        let Some(model) = model.filter(|model| fits_in_window(site, model.info().window)) else {
            self.attempts = MAX_ATTEMPTS;
            return Ok(Vec::new());
        };
        let chance = if model.info().is_small() { chance } else { chance * LARGE_MODEL_BOOST };
        let continues = model.info().can_prefill && attempt % PROMPTS == 1;

        let request = request_for(site, attempt);
        let rewriter = Rewriter { model, site, symptom: evidence.symptom(), cancel };
        let code = if continues {
            rewriter.continued(request, (attempt / PROMPTS) as usize)?
        } else {
            rewriter.corrected(request)?
        };
        Ok(code.map_or(Vec::new(), |code| whole_and_parts(site, &code, chance)))
    }
}

/// Whether the site and its rewrite fit in a context window. A model that is still loading reports a window of 0.
fn fits_in_window(site: &Site, window: usize) -> bool {
    window == 0 || 2 * estimate_tokens(site.own_code()) + SPARE_TOKENS < window
}

/// Returns the settings for one attempt, as a request that has no messages yet.
fn request_for(site: &Site, attempt: u32) -> ChatRequest {
    ChatRequest {
        max_tokens: site.span.len() / BYTES_PER_TOKEN + SPARE_TOKENS,
        temperature: if attempt == 0 { 0.0 } else { SAMPLING_TEMPERATURE },
        seed: attempt,
        draft_from: Some(site.own_code().to_owned()),
        lane: Lane::Side,
        ..ChatRequest::new(Vec::new())
    }
}

/// Gets one rewrite of a site from the model.
struct Rewriter<'r> {
    model: &'r mut dyn Model,
    site: &'r Site,
    symptom: &'r Symptom,
    cancel: &'r Cancel,
}

impl Rewriter<'_> {
    /// Returns the model's correction of the site, or `None` if the reply hit the token limit or elided code.
    fn corrected(self, mut request: ChatRequest) -> Result<Option<String>, ModelError> {
        let old = self.site.own_code();
        request.messages = correction(self.site, old, self.symptom);
        if self.model.info().can_prefill {
            request.prefill = format!("{FENCE}{}\n", self.site.source.language.name);
            request.stop = vec![format!("\n{FENCE}")];
        }
        let reply = self.model.chat(&request, self.cancel, &mut |_| {})?;
        let code = definition_in(self.site, code_in(&format!("{}{}", request.prefill, reply.text)));
        let is_whole = reply.finish != Finish::Length && kinglet_workspace::elision::placeholder(old, &code).is_none();
        Ok(is_whole.then_some(code))
    }

    /// Returns the site as the model writes it from one of its statements on, without having seen the rest.
    fn continued(self, mut request: ChatRequest, round: usize) -> Result<Option<String>, ModelError> {
        let site = self.site;
        let kept = kept_code(site, round);
        let passage = as_if_written(site, &site.span, self.symptom);
        request.messages = passage.messages;
        request.prefill = format!("{}{kept}", passage.prefill);
        request.stop = vec![FENCE.to_owned()];
        let depth = Some(indentation(site.own_code()).len());
        let sampling = Sampling { depth, ..Sampling::new(request, 1) };
        let rest = sample_by_chat(self.model, &sampling, self.cancel)?.pop();
        Ok(rest.map(|rest| format!("{kept}{}", rest.text)))
    }
}

/// Returns the lines of the site that the model continues from. Even rounds keep only the signature, and odd ones
/// keep all that comes before the next most suspect statement.
fn kept_code(site: &Site, round: usize) -> &str {
    let statements = site.suspect_statements();
    let from = if round.is_multiple_of(2) || statements.is_empty() {
        site.body_start()
    } else {
        let (statement, _) = &statements[round / 2 % statements.len()];
        statement.start
    };
    let end = line_start(site.text(), from).saturating_sub(1).max(site.span.start);
    site.code(&(site.span.start..end))
}

/// Finds the site's definition in a reply's code, which may have its class, imports or examples around it, and
/// gives it the site's indentation and decorators.
fn definition_in(site: &Site, code: &str) -> String {
    let code = indented(code, "");
    let syntax = Syntax::parse(site.source.language, &code);
    let mut namesakes = syntax.definitions();
    namesakes.retain(|definition| !definition.name.is_empty() && definition.name == site.definition.name);
    let own = match &namesakes[..] {
        [only] => &code[syntax.with_decorators(&only.span)],
        _ => &code,
    };
    let own = indented(own, indentation(site.own_code()));
    let decorators = site.code(&(site.span.start..site.definition.span.start));
    if own.trim_start().starts_with('@') { own } else { format!("{decorators}{own}") }
}

/// Gives half of `chance` to the whole rewrite, and divides the rest among its single hunks. The hunks are tried alone
/// because models tend to change more than is needed.
fn whole_and_parts(site: &Site, code: &str, chance: f32) -> Vec<Candidate> {
    let parts = hunks(&format!("{}\n", site.own_code()), &format!("{code}\n"));
    let part_chance = chance / (2 * parts.len().max(1)) as f32;
    let mut candidates = vec![Candidate::guess(Edit::new(site.span.clone(), code), chance / 2.0)];
    candidates.extend(parts.into_iter().map(|part| Candidate::guess(part.shifted(site.span.start), part_chance)));
    // The line break that was added for the diff is not there if the site ends its file.
    candidates.retain(|candidate| candidate.edit.span.end <= site.text().len());
    candidates
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_definition_is_found_in_a_reply_and_keeps_its_place_and_decorators() {
        let site = Site::of_first_definition("a.py", "class A:\n    @cached\n    def f(self):\n        return 1\n");
        for reply in [
            "def f(self):\n    return 2",
            "    @cached\n    def f(self):\n        return 2",
            "import os\nclass A:\n    def f(self):\n        return 2\n\nprint(A().f())",
        ] {
            assert_eq!(definition_in(&site, reply), "    @cached\n    def f(self):\n        return 2", "{reply}");
        }
    }
}
