//! Writes many replies to one prompt as one batch, which costs a CPU far less than writing them in turn.

use kinglet_model::{Cancel, ChatRequest, Lane, ModelError, Sample, Sampling, block_end};
use llama_cpp_2::token::LlamaToken;

use super::cache::{BRANCHES, Cache, Sequence, Step};
use super::generate::Sampler;
use super::prompt::Prompter;
use super::score::Distribution;

/// Once only this share of the replies goes on, as a divisor, they get half as long again: the longest are seldom the best.
const STRAGGLERS: usize = 4;

struct Growing {
    index: usize,
    sequence: Sequence,
    sampler: Sampler,
    /// Where its logits are in the last batch.
    row: usize,
    bytes: Vec<u8>,
    logprob: f32,
}

pub fn sample(
    cache: &mut Cache,
    prompter: &Prompter,
    sampling: &Sampling,
    cancel: &Cancel,
) -> Result<Vec<Sample>, ModelError> {
    let (request, tokens) = (&sampling.request, prompter.request(&sampling.request)?);
    if !cache.can_rewind {
        return Err(ModelError::unsupported("this model cannot branch", "choose another model with --model"));
    }
    let (lane, mut row) = (cache.open(Lane::Side, &tokens, tokens.len() - 1), 0);
    cache.read(lane, &tokens, tokens.len() - 1, cancel, |_, batch| row = batch.len() - 1)?;
    let room = (cache.window - tokens.len()).min(sampling.count * request.max_tokens);
    cache.make_room(lane, room)?;
    let growing = Sequence::branches().take(sampling.count.min(BRANCHES)).enumerate().map(|(index, sequence)| {
        let temperature = if index == 0 && request.seed == 0 { 0.0 } else { request.temperature };
        let own = ChatRequest {
            temperature,
            seed: request.seed.wrapping_mul(BRANCHES as u32).wrapping_add(index as u32),
            ..request.clone()
        };
        Ok(Growing { index, sequence, sampler: Sampler::new(prompter, &own)?, row, bytes: Vec::new(), logprob: 0.0 })
    });
    let growing = growing.collect::<Result<Vec<_>, ModelError>>()?;
    growing.iter().for_each(|reply| cache.share(lane, reply.sequence, tokens.len()));
    let grown = grow(cache, prompter, sampling, (tokens.len(), room), growing, cancel);
    Sequence::branches().for_each(|sequence| cache.forget(sequence, 0));
    grown
}

fn grow(
    cache: &mut Cache,
    prompter: &Prompter,
    Sampling { request, depth, .. }: &Sampling,
    (start, room): (usize, usize),
    mut growing: Vec<Growing>,
    cancel: &Cancel,
) -> Result<Vec<Sample>, ModelError> {
    let (count, mut longest, mut finished, mut length) = (growing.len(), request.max_tokens, Vec::new(), 0);
    while !growing.is_empty() && length < longest {
        ModelError::check(cancel)?;
        length += 1;
        let mut steps: Vec<(Sequence, LlamaToken)> = Vec::new();
        for mut reply in std::mem::take(&mut growing) {
            let logits = cache.logits(reply.row);
            let token = reply.sampler.sample(logits)?;
            reply.logprob += Distribution::new(logits).logprob(token);
            reply.bytes.extend(if prompter.ends_reply(token) { b"\n".to_vec() } else { prompter.piece(token) });
            let text = String::from_utf8_lossy(&reply.bytes);
            let stops = request
                .stop
                .iter()
                .filter_map(|stop| text.find(stop))
                .chain(prompter.ends_reply(token).then_some(text.len()));
            if let Some(end) = stops.chain(depth.and_then(|depth| block_end(&text, depth))).min() {
                finished.push((
                    reply.index,
                    Sample { text: text[..end].trim_end().to_owned(), logprob: reply.logprob / length as f32 },
                ));
                cache.forget(reply.sequence, 0);
            } else if (steps.len() + 1) * length > room {
                cache.forget(reply.sequence, 0);
            } else {
                steps.push((reply.sequence, token));
                growing.push(Growing { row: steps.len() - 1, ..reply });
            }
        }
        if growing.len() * STRAGGLERS <= count && growing.iter().all(|reply| reply.index > 0) {
            longest = longest.min(length + length / 2);
        }
        if !steps.is_empty() {
            cache.decode(steps.into_iter().map(|(sequence, token)| Step {
                sequence,
                position: start + length - 1,
                token,
                keep_logits: true,
            }))?;
        }
    }
    finished.sort_by_key(|(index, _)| *index);
    Ok(finished.into_iter().map(|(_, sample)| sample).collect())
}
