//! Chooses each token of a reply from the model's logits, by the request's sampling parameters and a grammar.

use kinglet_model::{ChatRequest, ModelError};
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::sampling::LlamaSampler;
use llama_cpp_2::token::LlamaToken;
use llama_cpp_2::token::data::LlamaTokenData;
use llama_cpp_2::token::data_array::LlamaTokenDataArray;

use super::grammar::{self, unusable_schema};
use super::vocabulary::Vocabulary;

/// The penalties for repetition look this many tokens back.
const PENALTY_TOKENS: i32 = 64;
/// Logits are divided by the repeat penalty, so it is kept away from zero.
const MIN_REPEAT_PENALTY: f32 = 0.1;
const DEFAULT_TOP_K: f32 = 40.0;
const DEFAULT_MIN_P: f32 = 0.02;
/// Top-p and min-p sampling always leave at least this many tokens to choose from.
const MIN_CANDIDATES: usize = 1;

/// Chooses the tokens of one reply, and remembers those chosen so far.
pub struct Sampler {
    chain: LlamaSampler,
    /// Rules out the tokens that would break a schema, or a tool call.
    grammar: Option<LlamaSampler>,
}

impl Sampler {
    /// Makes a sampler that is free to write anything.
    pub fn new(vocabulary: &Vocabulary, request: &ChatRequest) -> Self {
        Self { chain: sampler_chain(vocabulary.model, request), grammar: None }
    }

    /// Makes a sampler that goes on from the request's prefill, and follows its schema.
    pub fn for_answer(vocabulary: &Vocabulary, request: &ChatRequest) -> Result<Self, ModelError> {
        let mut sampler = Self::new(vocabulary, request);
        if let Some(schema) = &request.schema {
            sampler = sampler.held_to(grammar::for_schema(vocabulary.model, schema)?);
        }
        sampler.accept_text(vocabulary, &request.prefill)?;
        Ok(sampler)
    }

    pub fn held_to(self, grammar: LlamaSampler) -> Self {
        Self { grammar: Some(grammar), ..self }
    }

    /// Goes on as if the sampler had chosen `text` itself. It fails if the grammar forbids that.
    pub fn accept_text(&mut self, vocabulary: &Vocabulary, text: &str) -> Result<(), ModelError> {
        vocabulary.text_tokens(text).into_iter().try_for_each(|token| self.accept(token))
    }

    /// Chooses the next token.
    ///
    /// Running a grammar over the whole vocabulary is slow, so that is done only when the model's own choice breaks it.
    pub fn sample(&mut self, logits: &[f32]) -> Result<LlamaToken, ModelError> {
        let mut token = choose(&mut self.chain, all_candidates(logits))?;
        if let Some(grammar) = &mut self.grammar
            && !is_allowed(grammar, token, logits)
        {
            let allowed = all_candidates(logits).with_sampler(grammar);
            token = choose(&mut self.chain, allowed)?;
        }
        self.accept(token)?;
        Ok(token)
    }

    fn accept(&mut self, token: LlamaToken) -> Result<(), ModelError> {
        self.chain.accept(token);
        match &mut self.grammar {
            Some(grammar) => grammar.try_accept(token).map_err(unusable_schema),
            None => Ok(()),
        }
    }
}

/// Builds llama.cpp's chain of samplers from the request's temperature, seed and parameters.
fn sampler_chain(model: &LlamaModel, request: &ChatRequest) -> LlamaSampler {
    let param = |name: &str| request.params.get(name).and_then(|value| value.as_f64()).map(|value| value as f32);
    let top_k = param("top_k").unwrap_or(DEFAULT_TOP_K) as i32;
    let repeat_penalty = param("repeat_penalty").unwrap_or(1.0).max(MIN_REPEAT_PENALTY);
    let frequency_penalty = param("frequency_penalty").unwrap_or(0.0);
    let presence_penalty = param("presence_penalty").unwrap_or(0.0);
    let mut samplers = vec![
        LlamaSampler::top_k(top_k),
        LlamaSampler::penalties(model.n_vocab(), PENALTY_TOKENS, repeat_penalty, frequency_penalty, presence_penalty),
    ];
    if request.temperature > 0.0 {
        samplers.extend([
            LlamaSampler::top_p(param("top_p").unwrap_or(1.0), MIN_CANDIDATES),
            LlamaSampler::min_p(param("min_p").unwrap_or(DEFAULT_MIN_P), MIN_CANDIDATES),
            LlamaSampler::temp(request.temperature),
            LlamaSampler::dist(request.seed),
        ]);
    } else {
        samplers.push(LlamaSampler::greedy());
    }
    LlamaSampler::chain_simple(samplers)
}

fn candidate(id: usize, logits: &[f32]) -> LlamaTokenData {
    LlamaTokenData::new(LlamaToken(id as i32), logits[id], 0.0)
}

fn all_candidates(logits: &[f32]) -> LlamaTokenDataArray {
    let candidates = (0..logits.len()).map(|id| candidate(id, logits)).collect();
    LlamaTokenDataArray::new(candidates, false)
}

fn choose(chain: &mut LlamaSampler, candidates: LlamaTokenDataArray) -> Result<LlamaToken, ModelError> {
    let chosen = candidates.with_sampler(chain).selected_token();
    chosen.ok_or_else(|| ModelError::crashed("the model gave no usable token"))
}

/// Asks the grammar about `token` alone. A grammar forbids a token by making its logit infinitely low.
fn is_allowed(grammar: &mut LlamaSampler, token: LlamaToken, logits: &[f32]) -> bool {
    let alone = LlamaTokenDataArray::new(vec![candidate(token.0 as usize, logits)], false);
    let judged = alone.with_sampler(grammar);
    judged.data.iter().all(|data| data.logit().is_finite())
}
