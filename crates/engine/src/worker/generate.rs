//! Writing a reply: sampling, schemas and drafting.

use kinglet_model::{Cancel, ChatEvent, ChatRequest, Finish, ModelError, Reply, Usage};
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::sampling::LlamaSampler;
use llama_cpp_2::token::LlamaToken;
use llama_cpp_2::token::data::LlamaTokenData;
use llama_cpp_2::token::data_array::LlamaTokenDataArray;
use std::collections::VecDeque;
use std::time::Instant;

use super::cache::Cache;
use super::draft;
use super::prompt::Prompter;
use super::stream::TextStream;

/// How many tokens back a penalty looks.
const PENALTY_TOKENS: i32 = 64;

pub fn reply(
    cache: &mut Cache,
    prompter: &Prompter,
    request: &ChatRequest,
    cancel: &Cancel,
    on_event: &mut dyn FnMut(ChatEvent),
) -> Result<Reply, ModelError> {
    let mut sampler = Sampler::new(prompter, request)?;
    let mut tokens = prompter.request(request)?;
    let total = tokens.len();
    if total >= cache.window {
        return Err(ModelError::Overflow { tokens: total + 1, window: cache.window });
    }
    let started = Instant::now();
    let lane = cache.open(request.lane, &tokens, total - 1);
    let cached_tokens = cache.tokens(lane).len();
    // Where the next token's logits are in the last batch.
    let mut index = 0;
    cache.read(lane, &tokens, total - 1, cancel, |_, batch| {
        index = batch.len() - 1;
        on_event(ChatEvent::Reading { done: batch.end, total });
    })?;
    let reading = started.elapsed();

    let hint = request.draft_from.as_ref().filter(|_| cache.can_rewind).map(|t| prompter.plain(t));
    let limit = cache.window.min(total.saturating_add(request.max_tokens));
    let mut stream = TextStream::new(&request.stop);
    let mut text = String::new();
    let mut emit = |piece: String| {
        if !piece.is_empty() {
            text += &piece;
            on_event(ChatEvent::Text(piece));
        }
    };
    let mut guessed = VecDeque::new();
    let mut drafted_tokens = 0;
    let finish = loop {
        ModelError::check(cancel)?;
        if tokens.len() >= limit {
            break Finish::Length;
        }
        let token = sampler.sample(cache.logits(index))?;
        if prompter.ends_reply(token) {
            break Finish::Stop;
        }
        tokens.push(token);
        emit(stream.push(&prompter.piece(token)));
        if stream.stopped {
            break Finish::Stop;
        }
        if guessed.pop_front() == Some(token) {
            drafted_tokens += 1;
            index += 1;
        } else if tokens.len() < limit {
            cache.rewind(lane, tokens.len() - 1);
            let guess = hint.as_ref().map_or(&[][..], |hint| draft::guess(&tokens, hint));
            guessed = guess.iter().copied().take(limit - tokens.len()).collect();
            let batch: Vec<_> = [token].into_iter().chain(guessed.iter().copied()).collect();
            cache.make_room(lane, batch.len())?;
            cache.append(lane, &batch, 0)?;
            index = 0;
        }
    };
    emit(stream.flush());
    let usage = Usage {
        prompt_tokens: total,
        cached_tokens,
        reply_tokens: tokens.len() - total,
        thinking_tokens: 0,
        drafted_tokens,
        reading_seconds: reading.as_secs_f64(),
        writing_seconds: (started.elapsed() - reading).as_secs_f64(),
    };
    Ok(Reply { text, finish, usage, ..Reply::default() })
}

pub struct Sampler {
    chooser: LlamaSampler,
    grammar: Option<LlamaSampler>,
}

impl Sampler {
    pub fn new(prompter: &Prompter, request: &ChatRequest) -> Result<Self, ModelError> {
        let param = |name: &str, default: f32| {
            request.params.get(name).and_then(|it| it.as_f64()).map_or(default, |it| it as f32)
        };
        let mut steps = vec![LlamaSampler::top_k(param("top_k", 40.0) as i32)];
        steps.push(LlamaSampler::penalties(
            prompter.model.n_vocab(),
            PENALTY_TOKENS,
            param("repeat_penalty", 1.0).max(0.1),
            param("frequency_penalty", 0.0),
            param("presence_penalty", 0.0),
        ));
        if request.temperature > 0.0 {
            steps.extend([
                LlamaSampler::top_p(param("top_p", 1.0), 1),
                LlamaSampler::min_p(param("min_p", 0.02), 1),
                LlamaSampler::temp(request.temperature),
                LlamaSampler::dist(request.seed),
            ]);
        } else {
            steps.push(LlamaSampler::greedy());
        }
        let chooser = LlamaSampler::chain_simple(steps);
        let grammar = request.schema.as_ref().map(|schema| grammar(prompter.model, schema));
        let mut sampler = Self { chooser, grammar: grammar.transpose()? };
        prompter.plain(&request.prefill).into_iter().try_for_each(|token| sampler.accept(token))?;
        Ok(sampler)
    }

    /// Running a grammar over the whole vocabulary is slow, so that is done only when the
    /// model's own choice breaks it.
    pub fn sample(&mut self, logits: &[f32]) -> Result<LlamaToken, ModelError> {
        let candidate = |index: usize| LlamaTokenData::new(LlamaToken(index as i32), logits[index], 0.0);
        let all = || LlamaTokenDataArray::from_iter((0..logits.len()).map(candidate), false);
        let mut choose = |candidates: LlamaTokenDataArray| {
            let chosen = candidates.with_sampler(&mut self.chooser).selected_token();
            chosen.ok_or_else(|| ModelError::crashed("the model gave no usable token"))
        };
        let mut token = choose(all())?;
        if let Some(grammar) = &mut self.grammar {
            let alone = LlamaTokenDataArray::new(vec![candidate(token.0 as usize)], false);
            if alone.with_sampler(grammar).data.iter().any(|data| !data.logit().is_finite()) {
                token = choose(all().with_sampler(grammar))?;
            }
        }
        self.accept(token)?;
        Ok(token)
    }

    fn accept(&mut self, token: LlamaToken) -> Result<(), ModelError> {
        self.chooser.accept(token);
        self.grammar.as_mut().map_or(Ok(()), |grammar| grammar.try_accept(token).map_err(unusable_schema))
    }
}

fn grammar(model: &LlamaModel, schema: &serde_json::Value) -> Result<LlamaSampler, ModelError> {
    let rules = llama_cpp_2::json_schema_to_grammar(&schema.to_string()).map_err(unusable_schema)?;
    LlamaSampler::grammar(model, &rules, "root").map_err(unusable_schema)
}

fn unusable_schema(cause: impl std::fmt::Display) -> ModelError {
    ModelError::unsupported(format!("the JSON schema cannot be followed ({cause})"), "simplify it")
}
