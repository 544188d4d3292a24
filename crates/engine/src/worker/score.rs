//! The model's distribution at each token of a text, from one pass over it.

use kinglet_model::{Alternative, Cancel, Lane, ModelError, Passage, ScoredToken};
use llama_cpp_2::token::LlamaToken;
use std::ops::Range;

use super::cache::Cache;
use super::prompt::Prompter;

const ALTERNATIVES: usize = 10;
/// Tokens this far below the likeliest add nothing that an `f32` sum could keep.
const NEGLIGIBLE: f32 = 18.0;

/// A passage's tokens, of which the last `spans.len()` cover its text.
pub struct Tokenised {
    pub tokens: Vec<LlamaToken>,
    pub spans: Vec<Range<usize>>,
}

impl Tokenised {
    /// Prefill and text are tokenised together, as the model would have written them, so the
    /// text's first token may begin in the prefill.
    pub fn new(prompter: &Prompter, passage: &Passage) -> Result<Self, ModelError> {
        let reply = format!("{}{}", passage.prefill, passage.text);
        let tokens = prompter.prompt(&passage.messages, &reply, false)?;
        let mut spans = Vec::new();
        let mut rest = passage.text.as_bytes();
        for &token in tokens.iter().skip(1).rev() {
            let piece = prompter.piece(token);
            let before = match rest.strip_suffix(piece.as_slice()) {
                _ if rest.is_empty() => break,
                Some(before) => before,
                None if piece.ends_with(rest) => &[],
                None => break,
            };
            spans.push(before.len()..rest.len());
            rest = before;
        }
        if !rest.is_empty() {
            let what = "the model's tokens do not spell this text exactly";
            return Err(ModelError::unsupported(what, "choose another model with --model"));
        }
        spans.reverse();
        Ok(Self { tokens, spans })
    }

    pub fn text_start(&self) -> usize {
        self.tokens.len() - self.spans.len()
    }
}

pub fn score(
    cache: &mut Cache,
    prompter: &Prompter,
    passage: &Passage,
    cancel: &Cancel,
) -> Result<Vec<ScoredToken>, ModelError> {
    let tokenised = Tokenised::new(prompter, passage)?;
    let Tokenised { tokens, spans } = &tokenised;
    let first = tokenised.text_start() - 1;
    let lane = cache.open(Lane::Side, tokens, first);
    let mut scored = Vec::new();
    cache.read(lane, tokens, first, cancel, |cache, batch| {
        for position in batch.start.max(first)..batch.end.min(tokens.len() - 1) {
            let logits = cache.logits(position - batch.start);
            let written = tokens[position + 1];
            let distribution = Distribution::new(logits);
            let alternatives = distribution
                .likeliest(ALTERNATIVES)
                .into_iter()
                .filter(|&token| token != written)
                .filter_map(|token| {
                    let text = String::from_utf8(prompter.piece(token)).ok()?;
                    let logprob = distribution.logprob(token);
                    (!text.is_empty()).then_some(Alternative { token: token.0, text, logprob })
                })
                .collect();
            let span = spans[position - first].clone();
            scored.push(ScoredToken { span, logprob: distribution.logprob(written), alternatives });
        }
    })?;
    Ok(scored)
}

pub struct Distribution<'a> {
    logits: &'a [f32],
    plausible: Vec<usize>,
    normaliser: f32,
}

impl<'a> Distribution<'a> {
    pub fn new(logits: &'a [f32]) -> Self {
        let top = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        let plausible: Vec<_> = (0..logits.len()).filter(|&i| logits[i] > top - NEGLIGIBLE).collect();
        let normaliser = top + plausible.iter().map(|&i| (logits[i] - top).exp()).sum::<f32>().ln();
        Self { logits, plausible, normaliser }
    }

    /// Always finite, whatever damaged weights give, since JSON has no other numbers.
    pub fn logprob(&self, token: LlamaToken) -> f32 {
        let logprob = self.logits[token.0 as usize] - self.normaliser;
        if logprob.is_finite() { logprob } else { -100.0 }
    }

    pub fn likeliest(&self, count: usize) -> Vec<LlamaToken> {
        let mut ranked = self.plausible.clone();
        let by_logit = |a: &usize, b: &usize| self.logits[*b].total_cmp(&self.logits[*a]);
        if ranked.len() > count {
            ranked.select_nth_unstable_by(count, by_logit);
            ranked.truncate(count);
        }
        ranked.sort_by(by_logit);
        ranked.into_iter().map(|index| LlamaToken(index as i32)).collect()
    }
}
