//! Chooses each token of a reply from the model's logits, by the request's sampling parameters and JSON schema.

use kinglet_model::{ChatRequest, ModelError};
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::sampling::LlamaSampler;
use llama_cpp_2::token::LlamaToken;
use llama_cpp_2::token::data::LlamaTokenData;
use llama_cpp_2::token::data_array::LlamaTokenDataArray;

use super::prompt::Prompter;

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
    /// Rules out the tokens that would break the request's schema, if it has one.
    grammar: Option<LlamaSampler>,
}

impl Sampler {
    /// Makes a sampler that goes on from the request's prefill.
    pub fn new(prompter: &Prompter, request: &ChatRequest) -> Result<Self, ModelError> {
        let chain = sampler_chain(prompter.model, request);
        let grammar = match &request.schema {
            Some(schema) => Some(schema_grammar(prompter.model, schema)?),
            None => None,
        };
        let mut sampler = Self { chain, grammar };
        for token in prompter.text_tokens(&request.prefill) {
            sampler.accept(token)?;
        }
        Ok(sampler)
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

fn schema_grammar(model: &LlamaModel, schema: &serde_json::Value) -> Result<LlamaSampler, ModelError> {
    let rules = llama_cpp_2::json_schema_to_grammar(&schema.to_string()).map_err(unusable_schema)?;
    LlamaSampler::grammar(model, &rules, "root").map_err(unusable_schema)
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

fn unusable_schema(cause: impl std::fmt::Display) -> ModelError {
    ModelError::unsupported(format!("the JSON schema cannot be followed ({cause})"), "simplify it")
}
