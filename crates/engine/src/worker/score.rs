//! Finds how likely each token of a text is, and what else the model would have written there, in one pass.

use kinglet_base::Cancel;
use kinglet_model::{Alternative, Lane, ModelError, ScoredToken, ScoringInput};
use llama_cpp_2::token::LlamaToken;
use std::ops::Range;

use super::cache::KvCache;
use super::distribution::Distribution;
use super::errors::needs_another_model;
use super::prompt::Prompter;
use super::vocabulary::Vocabulary;

/// The alternatives to a token are taken from this many of the likeliest.
const MAX_ALTERNATIVES: usize = 10;

/// A passage as tokens.
pub struct TokenisedPassage {
    /// The tokens of the messages, the prefill and the text.
    pub tokens: Vec<LlamaToken>,
    /// The bytes of the text that each of the last `spans.len()` tokens covers.
    pub spans: Vec<Range<usize>>,
}

impl TokenisedPassage {
    /// Tokenises the prefill and the text together, as the model would have written them. The text's first token may
    /// therefore begin in the prefill.
    pub fn new(prompter: &Prompter, passage: &ScoringInput) -> Result<Self, ModelError> {
        let reply = format!("{}{}", passage.prefill, passage.text);
        let tokens = prompter.tokens_with_reply(&passage.messages, &reply)?;
        let spans = text_spans(&prompter.vocabulary, &tokens, &passage.text)
            .ok_or_else(|| needs_another_model("the model's tokens do not spell this text exactly"))?;
        Ok(Self { tokens, spans })
    }

    /// Returns the position of the text's first token.
    pub fn text_start(&self) -> usize {
        self.tokens.len() - self.spans.len()
    }
}

/// Matches the last of `tokens` against `text`, from the end backwards. Returns `None` if they do not spell it.
fn text_spans(vocabulary: &Vocabulary, tokens: &[LlamaToken], text: &str) -> Option<Vec<Range<usize>>> {
    let mut spans = Vec::new();
    let mut unmatched = text.as_bytes();
    // The very first token cannot be scored, since nothing comes before it.
    let mut backwards = tokens.iter().skip(1).rev();
    while !unmatched.is_empty() {
        let bytes = vocabulary.bytes(*backwards.next()?);
        let start = if unmatched.ends_with(&bytes) {
            unmatched.len() - bytes.len()
        } else if bytes.ends_with(unmatched) {
            // This token begins in the prefill.
            0
        } else {
            return None;
        };
        spans.push(start..unmatched.len());
        unmatched = &unmatched[..start];
    }
    spans.reverse();
    Some(spans)
}

/// Scores each token of the passage's text.
pub fn score(
    cache: &mut KvCache,
    prompter: &Prompter,
    passage: &ScoringInput,
    cancel: &Cancel,
) -> Result<Vec<ScoredToken>, ModelError> {
    let tokenised = TokenisedPassage::new(prompter, passage)?;
    let tokens = &tokenised.tokens;
    // A token is scored by the logits of the position before it.
    let first = tokenised.text_start() - 1;
    let end = tokens.len() - 1;
    let lane = cache.open(Lane::Side, tokens, first);
    let mut scored = Vec::new();
    cache.read(lane, tokens, first, cancel, |cache, batch| {
        for position in batch.start.max(first)..batch.end.min(end) {
            let distribution = Distribution::new(cache.logits(position - batch.start));
            let span = tokenised.spans[position - first].clone();
            scored.push(scored_token(&prompter.vocabulary, &distribution, tokens[position + 1], span));
        }
    })?;
    Ok(scored)
}

/// Describes the token that is `written` at `span`, where the model expected `distribution`.
pub fn scored_token(
    vocabulary: &Vocabulary,
    distribution: &Distribution,
    written: LlamaToken,
    span: Range<usize>,
) -> ScoredToken {
    let alternatives = alternatives(vocabulary, distribution, written);
    ScoredToken { span, logprob: distribution.logprob(written), alternatives }
}

/// Lists the likeliest tokens other than `written`, leaving out those that are not text by themselves.
fn alternatives(vocabulary: &Vocabulary, distribution: &Distribution, written: LlamaToken) -> Vec<Alternative> {
    let mut alternatives = Vec::new();
    for token in distribution.likeliest(MAX_ALTERNATIVES) {
        if token != written
            && let Ok(text) = String::from_utf8(vocabulary.bytes(token))
            && !text.is_empty()
        {
            alternatives.push(Alternative { token: token.0, text, logprob: distribution.logprob(token) });
        }
    }
    alternatives
}
