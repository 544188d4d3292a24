//! Writes many replies to one prompt as one batch, which costs a CPU far less than writing them in turn.
//! Replies that have been the same so far share one row of it.

use kinglet_model::{Cancel, ChatRequest, Lane, ModelError, Sample, Sampling, block_end};
use llama_cpp_2::token::LlamaToken;
use std::time::Instant;

use super::cache::{BRANCHES, Cache, Sequence, Step};
use super::generate::Sampler;
use super::prompt::Prompter;
use super::score::Distribution;

/// Once only this share of the replies goes on, they get this much longer: the longest are seldom the best.
const STRAGGLERS: [(f32, f32); 2] = [(0.5, 1.5), (0.25, 1.2)];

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
    let growing = (0..sampling.count.min(BRANCHES)).map(|index| {
        let temperature = if index == 0 && request.seed == 0 { 0.0 } else { request.temperature };
        let own = ChatRequest {
            temperature,
            seed: request.seed.wrapping_mul(BRANCHES as u32).wrapping_add(index as u32),
            ..request.clone()
        };
        Ok(Growing {
            index,
            sequence: lane,
            sampler: Sampler::new(prompter, &own)?,
            row,
            bytes: Vec::new(),
            logprob: 0.0,
        })
    });
    let growing = growing.collect::<Result<Vec<_>, ModelError>>()?;
    let grown = grow(cache, prompter, sampling, (tokens.len(), room), growing, cancel);
    Sequence::branches().for_each(|sequence| cache.forget(sequence, 0));
    grown
}

fn grow(
    cache: &mut Cache,
    prompter: &Prompter,
    Sampling { request, depth, time, banned, .. }: &Sampling,
    (start, room): (usize, usize),
    mut growing: Vec<Growing>,
    cancel: &Cancel,
) -> Result<Vec<Sample>, ModelError> {
    let (count, mut longest, mut finished, mut length) = (growing.len(), request.max_tokens, Vec::new(), 0);
    let started = Instant::now();
    let banned =
        Vec::from_iter(banned.iter().map(|text| prompter.plain(text)).filter(|tokens| tokens.len() == 1).flatten());
    while !growing.is_empty() && length < longest && time.is_none_or(|time| started.elapsed() < time) {
        ModelError::check(cancel)?;
        length += 1;
        let mut steps: Vec<(Sequence, LlamaToken)> = Vec::new();
        for mut reply in std::mem::take(&mut growing) {
            let mut logits = cache.logits(reply.row).to_vec();
            banned.iter().for_each(|token| logits[token.0 as usize] = f32::NEG_INFINITY);
            let token = reply.sampler.sample(&logits)?;
            reply.logprob += Distribution::new(&logits).logprob(token);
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
            } else if let Some(row) = steps.iter().position(|step| *step == (reply.sequence, token)) {
                growing.push(Growing { row, ..reply });
            } else if (steps.len() + 1) * length <= room {
                steps.push((reply.sequence, token));
                growing.push(Growing { row: steps.len() - 1, ..reply });
            }
        }
        part_ways(cache, &mut steps, start + length - 1);
        growing.iter_mut().for_each(|reply| reply.sequence = steps[reply.row].0);
        for (share, longer) in STRAGGLERS {
            if growing.len() as f32 <= count as f32 * share
                && growing.iter().all(|reply| reply.index > 0 || request.seed > 0)
            {
                longest = longest.min((length as f32 * longer) as usize);
            }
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

/// Gives each step a branch of its own, holding the `length` tokens before it, and frees the other branches.
fn part_ways(cache: &mut Cache, steps: &mut [(Sequence, LlamaToken)], length: usize) {
    let mut free = Vec::from_iter(Sequence::branches().filter(|branch| steps.iter().all(|step| step.0 != *branch)));
    free.iter().for_each(|&branch| cache.forget(branch, 0));
    for index in 0..steps.len() {
        let parent = steps[index].0;
        let is_taken =
            !Sequence::branches().any(|it| it == parent) || steps[..index].iter().any(|step| step.0 == parent);
        if is_taken && let Some(own) = free.pop() {
            cache.share(parent, own, length);
            steps[index].0 = own;
        }
    }
}
