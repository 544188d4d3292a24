//! Has the model write a whole definition again, which is how a better model gives better results.
//!
//! It is shown the evidence and asked for the corrected code. A model that can continue a prefill also
//! writes the code afresh from some statement on, since a small one tends to copy a fault that it is shown.

use kinglet_lang::{Syntax, line_start};
use kinglet_model::{Cancel, ChatEvent, ChatRequest, Finish, Lane, Model, ModelError, block_end, estimate_tokens};
use kinglet_workspace::edit::indentation;

use super::prompt::{SECONDS_PER_BYTE_READ, SECONDS_PER_BYTE_WRITTEN, as_if_written, correction};
use super::{Candidate, Context, Estimate, Interruption, Proposer, Purpose};
use crate::edit::{Edit, hunks};
use crate::evidence::{Evidence, Symptom};
use crate::listing::{FENCE, code_in, indented};
use crate::site::Site;

/// The chance that a small model's first attempt holds the fix.
const SHARE: f32 = 0.2;
/// Multiplies that for a larger model.
const LARGE_MODEL_BOOST: f32 = 4.0;
const MOST_ATTEMPTS: u32 = 200;
/// For what a fix adds, and what a model says around the code.
const SPARE_TOKENS: usize = 300;
/// Roughly what the evidence adds to the code.
const PROMPT_BYTES: usize = 700;

/// Each attempt after the first is sampled.
#[derive(Default)]
pub struct Rewrites {
    attempts: u32,
}

impl Rewrites {
    fn chance(&self) -> f32 {
        SHARE / (1 + self.attempts) as f32
    }
}

impl Proposer for Rewrites {
    fn name(&self) -> &'static str {
        "rewrites"
    }

    fn estimate(&self, site: &Site, _: &Evidence) -> Option<Estimate> {
        let unread = if self.attempts < 2 { site.span.len() + PROMPT_BYTES } else { 0 };
        // Most of the reply is a copy, which is drafted at twice the speed.
        let writing = site.span.len() as f32 * SECONDS_PER_BYTE_WRITTEN / 2.0;
        let model_seconds = 1.0 + unread as f32 * SECONDS_PER_BYTE_READ + writing;
        (self.attempts < MOST_ATTEMPTS).then(|| Estimate { chance: self.chance(), model_seconds, runs: 2.0 })
    }

    fn propose(&mut self, site: &mut Site, context: &mut Context) -> Result<Vec<Candidate>, Interruption> {
        let Context { evidence, cancel, .. } = *context;
        let chance = self.chance();
        let attempt = self.attempts;
        self.attempts += 1;
        let has_room = |model: &&mut dyn Model| {
            // A model that is still loading has not told its window.
            model.info().window == 0 || 2 * estimate_tokens(site.own_code()) + SPARE_TOKENS < model.info().window
        };
        let Some(model) = context.model.as_deref_mut().map(|model| model as &mut dyn Model).filter(has_room) else {
            self.attempts = MOST_ATTEMPTS;
            return Ok(Vec::new());
        };
        let request = ChatRequest {
            max_tokens: site.span.len() / 2 + SPARE_TOKENS,
            temperature: if attempt == 0 { 0.0 } else { 0.8 },
            seed: attempt,
            draft_from: Some(site.own_code().to_owned()),
            lane: Lane::Side,
            ..ChatRequest::new(Vec::new())
        };
        let writer = Writer { model, site, symptom: evidence.symptom(), cancel };
        let chance = if writer.model.info().is_small() { chance } else { chance * LARGE_MODEL_BOOST };
        let continues = writer.model.info().can_prefill && attempt % 2 == 1;
        let code =
            if continues { writer.continued(request, attempt as usize / 2)? } else { writer.corrected(request)? };
        Ok(code.map_or(Vec::new(), |code| whole_and_parts(site, &code, chance)))
    }
}

struct Writer<'w> {
    model: &'w mut dyn Model,
    site: &'w Site,
    symptom: &'w Symptom,
    cancel: &'w Cancel,
}

impl Writer<'_> {
    /// The model's correction of the site; `None` if it ran on or left code out.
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

    /// The site as the model writes it from one of its statements on, without having seen the rest.
    fn continued(self, mut request: ChatRequest, round: usize) -> Result<Option<String>, ModelError> {
        let site = self.site;
        let statements = site.suspect_statements();
        let from = match round % 2 {
            0 => site.body_start(),
            _ => statements.get(round / 2 % statements.len().max(1)).map_or(site.body_start(), |(it, _)| it.start),
        };
        let kept = site.code(&(site.span.start..line_start(site.text(), from).saturating_sub(1).max(site.span.start)));
        let passage = as_if_written(site, &site.span, self.symptom);
        request.messages = passage.messages;
        request.prefill = format!("{}{kept}", passage.prefill);
        request.stop = vec![FENCE.to_owned()];

        let depth = indentation(site.own_code()).len();
        let enough = self.cancel.child_token();
        let mut written = String::new();
        let result = self.model.chat(&request, &enough, &mut |event| {
            if let ChatEvent::Text(more) = event {
                written += &more;
                if block_end(&written, depth).is_some() {
                    enough.cancel();
                }
            }
        });
        match result {
            Ok(reply) => written = reply.text,
            Err(ModelError::Cancelled) if !self.cancel.is_cancelled() => {}
            Err(error) => return Err(error),
        }
        written.push('\n');
        Ok(Some(format!("{kept}{}", written[..block_end(&written, depth).unwrap_or(written.len())].trim_end())))
    }
}

/// The site's definition in a reply's code, which may have its class, imports or examples around it.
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

/// A model changes more than it must, so each hunk is also tried alone.
fn whole_and_parts(site: &Site, code: &str, chance: f32) -> Vec<Candidate> {
    let old = format!("{}\n", site.own_code());
    let parts = hunks(&old, &format!("{code}\n"));
    let part_chance = chance / (2 * parts.len().max(1)) as f32;
    let whole = (Edit::new(site.span.clone(), code), chance / 2.0);
    let parts = parts.into_iter().map(|part| (part.shifted(site.span.start), part_chance));
    let edits = [whole].into_iter().chain(parts).filter(|(edit, _)| edit.span.end <= site.text().len());
    edits.map(|(edit, chance)| Candidate { edit, chance, purpose: Purpose::Guess }).collect()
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
