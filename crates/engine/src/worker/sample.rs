//! Writes many replies to one prompt as one batch, which costs a CPU far less than writing them in turn.
//!
//! Samples that have been the same so far share one row of the batch, and one sequence of the cache.

use kinglet_base::Cancel;
use kinglet_model::{ChatRequest, Lane, ModelError, Sample, Sampling, Thinking, block_end, statement_end};
use llama_cpp_2::token::LlamaToken;
use std::time::Instant;

use super::cache::{BRANCHES, BatchToken, KvCache, Sequence};
use super::distribution::Distribution;
use super::errors::needs_another_model;
use super::healing::Tail;
use super::prompt::{Prompt, Prompter};
use super::sampler::Sampler;
use super::vocabulary::Vocabulary;

/// Cuts the last samples short, since the longest are seldom the best.
struct StragglerLimit {
    /// The limit applies once no more than this share of the samples is still being written.
    active_share: f32,
    /// Those samples may then grow to this multiple of their length.
    growth: f32,
}

const STRAGGLER_LIMITS: [StragglerLimit; 2] =
    [StragglerLimit { active_share: 0.5, growth: 1.5 }, StragglerLimit { active_share: 0.25, growth: 1.2 }];

/// Returns those of the samples that end within the limits on length, time and room in the cache.
pub fn sample(
    cache: &mut KvCache,
    prompter: &Prompter,
    sampling: &Sampling,
    cancel: &Cancel,
) -> Result<Vec<Sample>, ModelError> {
    let request = &sampling.request;
    let vocabulary = &prompter.vocabulary;
    let Prompt { tokens: prompt, tail, .. } =
        prompter.prompt(&ChatRequest { thinking: Thinking::Off, ..request.clone() })?;
    if !cache.can_rewind {
        return Err(needs_another_model("this model cannot branch"));
    }
    // The last token is always read, since its logits are needed.
    let last_position = prompt.len() - 1;
    let lane = cache.open(Lane::Side, &prompt, last_position);
    let mut logits_row = 0;
    cache.read(lane, &prompt, last_position, cancel, |_, batch| logits_row = batch.len() - 1)?;
    let room = (cache.window - prompt.len()).min(sampling.count * request.max_tokens);
    cache.make_room(lane, room)?;

    let count = sampling.count.min(BRANCHES);
    let mut active = Vec::new();
    for index in 0..count {
        let sampler = Sampler::for_answer(vocabulary, &request_for_sample(request, index))?;
        active.push(PartialSample {
            index,
            sequence: lane,
            sampler,
            tail: tail.clone(),
            logits_row,
            bytes: Vec::new(),
            logprob: 0.0,
        });
    }
    let batch = SampleBatch {
        vocabulary,
        sampling,
        prompt_tokens: prompt.len(),
        room,
        count,
        length: 0,
        max_length: request.max_tokens,
        active,
        finished: Vec::new(),
    };
    let samples = batch.run(cache, cancel);
    cache.clear_branches();
    samples
}

/// Returns whether the sample with this index takes the likeliest token at every step.
fn is_greedy(request: &ChatRequest, index: usize) -> bool {
    index == 0 && request.seed == 0
}

/// Gives the sample with this index a seed of its own, and its temperature.
fn request_for_sample(request: &ChatRequest, index: usize) -> ChatRequest {
    let temperature = if is_greedy(request, index) { 0.0 } else { request.temperature };
    let seed = request.seed.wrapping_mul(BRANCHES as u32).wrapping_add(index as u32);
    ChatRequest { temperature, seed, ..request.clone() }
}

/// A sample that is still being written.
struct PartialSample {
    index: usize,
    sequence: Sequence,
    sampler: Sampler,
    tail: Tail,
    /// The row of the last batch that has the logits for this sample's next token.
    logits_row: usize,
    bytes: Vec<u8>,
    /// The sum of the log probabilities of the tokens so far.
    logprob: f32,
}

impl PartialSample {
    /// Chooses the next token, appends it and returns it. A token that ends the reply is written as a line break.
    fn push_next(
        &mut self,
        cache: &KvCache,
        vocabulary: &Vocabulary,
        banned: &[LlamaToken],
    ) -> Result<LlamaToken, ModelError> {
        let mut logits = cache.logits(self.logits_row).to_vec();
        for token in banned {
            logits[token.0 as usize] = f32::NEG_INFINITY;
        }
        self.tail.restrict(vocabulary, &mut logits);
        let token = self.sampler.sample(&logits)?;
        self.logprob += Distribution::new(&logits).logprob(token);
        if vocabulary.ends_reply(token) {
            self.bytes.push(b'\n');
        } else {
            self.bytes.extend(self.tail.advance(vocabulary.bytes(token)));
        }
        Ok(token)
    }

    /// Returns the sample's text once it has come to any of the ends that `sampling` gives, or the reply has ended.
    fn finished_text(&self, sampling: &Sampling, has_reply_ended: bool) -> Option<String> {
        let text = String::from_utf8_lossy(&self.bytes);
        let at_stop = sampling.request.stop.iter().filter_map(|stop| text.find(stop)).min();
        let at_block_end = sampling.depth.and_then(|depth| block_end(&text, depth));
        let at_last_words = statement_end(&text, &sampling.last_words);
        let at_reply_end = has_reply_ended.then_some(text.len());
        let end = [at_stop, at_block_end, at_last_words, at_reply_end].into_iter().flatten().min()?;
        Some(text[..end].trim_end().to_owned())
    }
}

/// A token that one or more samples have chosen to follow what a sequence holds.
#[derive(PartialEq)]
struct BatchRow {
    sequence: Sequence,
    token: LlamaToken,
}

/// The samples of one request, which all grow by one token with each batch.
struct SampleBatch<'a> {
    vocabulary: &'a Vocabulary<'a>,
    sampling: &'a Sampling,
    prompt_tokens: usize,
    /// The cache has this many cells for all the samples together.
    room: usize,
    /// This many samples were started.
    count: usize,
    /// Each active sample has this many tokens.
    length: usize,
    /// The samples that have not ended at this many tokens are dropped.
    max_length: usize,
    active: Vec<PartialSample>,
    /// Holds the samples that have ended, each with its index.
    finished: Vec<(usize, Sample)>,
}

impl SampleBatch<'_> {
    fn run(mut self, cache: &mut KvCache, cancel: &Cancel) -> Result<Vec<Sample>, ModelError> {
        let started = Instant::now();
        let time_limit = self.sampling.time;
        let has_time = || time_limit.is_none_or(|limit| started.elapsed() < limit);
        let banned = self.banned_tokens();
        while !self.active.is_empty() && self.length < self.max_length && has_time() {
            ModelError::check(cancel)?;
            self.length += 1;
            let rows = self.extend_samples(cache, &banned)?;
            self.limit_stragglers();
            self.decode(cache, rows)?;
        }
        self.finished.sort_by_key(|(index, _)| *index);
        Ok(self.finished.into_iter().map(|(_, sample)| sample).collect())
    }

    /// Returns the tokens of those banned texts that are a single token.
    fn banned_tokens(&self) -> Vec<LlamaToken> {
        let tokenised = self.sampling.banned.iter().map(|text| self.vocabulary.text_tokens(text));
        tokenised.filter(|tokens| tokens.len() == 1).flatten().collect()
    }

    /// Adds a token to each sample, retires those that have ended, and returns the rows of the next batch. A sample
    /// that needs a row of its own is dropped if the cache has no room for another.
    fn extend_samples(&mut self, cache: &KvCache, banned: &[LlamaToken]) -> Result<Vec<BatchRow>, ModelError> {
        let mut rows: Vec<BatchRow> = Vec::new();
        for mut sample in std::mem::take(&mut self.active) {
            let token = sample.push_next(cache, self.vocabulary, banned)?;
            if let Some(text) = sample.finished_text(self.sampling, self.vocabulary.ends_reply(token)) {
                let logprob = sample.logprob / self.length as f32;
                self.finished.push((sample.index, Sample { text, logprob }));
                continue;
            }
            let row = BatchRow { sequence: sample.sequence, token };
            if let Some(shared_row) = rows.iter().position(|other| *other == row) {
                sample.logits_row = shared_row;
                self.active.push(sample);
            } else if (rows.len() + 1) * self.length <= self.room {
                sample.logits_row = rows.len();
                rows.push(row);
                self.active.push(sample);
            }
        }
        Ok(rows)
    }

    /// Lowers the greatest length once most samples have ended, unless the greedy one is still being written.
    fn limit_stragglers(&mut self) {
        if self.active.iter().any(|sample| is_greedy(&self.sampling.request, sample.index)) {
            return;
        }
        for limit in STRAGGLER_LIMITS {
            if self.active.len() as f32 <= self.count as f32 * limit.active_share {
                self.max_length = self.max_length.min((self.length as f32 * limit.growth) as usize);
            }
        }
    }

    /// Decodes the samples' newest tokens, each row in a sequence of its own.
    fn decode(&mut self, cache: &mut KvCache, mut rows: Vec<BatchRow>) -> Result<(), ModelError> {
        let position = self.prompt_tokens + self.length - 1;
        assign_branches(cache, &mut rows, position);
        for sample in &mut self.active {
            sample.sequence = rows[sample.logits_row].sequence;
        }
        if rows.is_empty() {
            return Ok(());
        }
        let tokens = rows.into_iter().map(|BatchRow { sequence, token }| BatchToken {
            sequence,
            position,
            token,
            keep_logits: true,
        });
        cache.decode(tokens)
    }
}

/// Gives each row a branch of its own, which holds the `length` tokens before it, and clears the other branches.
fn assign_branches(cache: &mut KvCache, rows: &mut [BatchRow], length: usize) {
    let mut free: Vec<_> =
        Sequence::branches().filter(|&branch| rows.iter().all(|row| row.sequence != branch)).collect();
    for &branch in &free {
        cache.clear(branch);
    }
    let mut claimed = Vec::new();
    for row in rows {
        let needs_new_branch = !row.sequence.is_branch() || claimed.contains(&row.sequence);
        if needs_new_branch && let Some(branch) = free.pop() {
            cache.share(row.sequence, branch, length);
            row.sequence = branch;
        }
        claimed.push(row.sequence);
    }
}
