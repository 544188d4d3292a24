//! The model's cache, shared by the conversation, side work and branches.
//!
//! Invariant: a lane's `tokens` are exactly what llama.cpp holds for its sequence, also after a
//! cancelled or failed request. Lanes share the cells of a common prefix.

use kinglet_model::{Cancel, Lane, ModelError, ModelInfo};
use llama_cpp_2::context::LlamaContext;
use llama_cpp_2::llama_batch::LlamaBatch;
use llama_cpp_2::token::LlamaToken;
use std::path::Path;

/// A batch cannot be interrupted, so this also bounds the work wasted by a cancellation.
pub const BATCH_TOKENS: usize = 64;
pub const BRANCHES: usize = 16;
/// The conversation's, and four for side work.
pub const LANES: usize = 5;
pub const SEQUENCES: usize = LANES + BRANCHES + 1;
/// On x86, ggml multiplies this many tokens at once, for less than it takes over ten to fifteen.
const TILE: usize = 16;
pub const MOST_PADDING: usize = if cfg!(target_arch = "x86_64") { 6 } else { 0 };

/// One of llama.cpp's sequences: a lane, or above those a branch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sequence(usize);

const CONVERSATION: Sequence = Sequence(0);
const PADDING: Sequence = Sequence(LANES + BRANCHES);

impl Sequence {
    pub fn branches() -> impl Iterator<Item = Self> {
        (LANES..LANES + BRANCHES).map(Self)
    }
}

/// A token to decode, and whether to keep the distribution that follows it.
pub struct Step {
    pub sequence: Sequence,
    pub position: usize,
    pub token: LlamaToken,
    pub keep_logits: bool,
}

#[derive(Default)]
struct Held {
    tokens: Vec<LlamaToken>,
    last_used: u64,
}

pub struct Cache<'model> {
    context: LlamaContext<'model>,
    lanes: [Held; LANES],
    clock: u64,
    pub window: usize,
    pub can_rewind: bool,
}

impl<'model> Cache<'model> {
    pub fn new(context: LlamaContext<'model>, info: &ModelInfo) -> Self {
        let lanes = Default::default();
        Self { context, lanes, clock: 0, window: info.window, can_rewind: info.can_branch }
    }

    pub fn tokens(&self, lane: Sequence) -> &[LlamaToken] {
        &self.lanes[lane.0].tokens
    }

    pub fn holds(&self, tokens: &[LlamaToken]) -> bool {
        self.lanes.iter().any(|lane| lane.tokens.starts_with(tokens))
    }

    pub fn save(&self, lane: Sequence, file: &Path) -> bool {
        self.context.state_seq_save_file(file, lane.0 as i32, self.tokens(lane)).is_ok()
    }

    /// False, with the lane empty, if `file` is not the cache of `tokens`.
    pub fn load(&mut self, lane: Sequence, file: &Path, tokens: &[LlamaToken]) -> Result<bool, ModelError> {
        self.rewind(lane, 0);
        self.make_room(lane, tokens.len())?;
        let is_loaded = self
            .context
            .state_seq_load_file(file, lane.0 as i32, tokens.len())
            .is_ok_and(|(loaded, _)| loaded == tokens);
        if is_loaded {
            self.lanes[lane.0].tokens = tokens.to_vec()
        } else {
            self.forget(lane, 0)
        }
        Ok(is_loaded)
    }

    /// Picks a sequence for `tokens`, holding as much of their first `reusable` as any lane has.
    pub fn open(&mut self, lane: Lane, tokens: &[LlamaToken], reusable: usize) -> Sequence {
        let side = || (1..LANES).map(Sequence);
        let chosen = match lane {
            Lane::Conversation => CONVERSATION,
            Lane::Side => side()
                .filter(|&s| !self.tokens(s).is_empty() && tokens.starts_with(self.tokens(s)))
                .max_by_key(|&s| self.tokens(s).len())
                .or_else(|| side().min_by_key(|s| self.lanes[s.0].last_used))
                .unwrap_or(CONVERSATION),
        };
        let shared = |s: Sequence| self.tokens(s).iter().zip(&tokens[..reusable]).take_while(|(a, b)| a == b).count();
        let own = shared(chosen);
        match (0..LANES).map(|s| (shared(Sequence(s)), Sequence(s))).max_by_key(|best| best.0) {
            Some((length, donor)) if length > own && self.can_rewind => {
                self.share(donor, chosen, length);
                self.lanes[chosen.0].tokens = tokens[..length].to_vec();
            }
            _ => self.rewind(chosen, own),
        }
        self.clock += 1;
        self.lanes[chosen.0].last_used = self.clock;
        chosen
    }

    /// Keeps a lane's first `length` tokens, or none if the model cannot go back.
    pub fn rewind(&mut self, lane: Sequence, length: usize) {
        if length < self.tokens(lane).len() {
            let length = if self.can_rewind { length } else { 0 };
            self.forget(lane, length);
            self.lanes[lane.0].tokens.truncate(length);
        }
    }

    pub fn forget(&mut self, sequence: Sequence, from: usize) {
        // Fails only for a partial range of a recurrent model, which `rewind` never asks for.
        let _ = self.context.kv_cache_seq_rm(sequence.0 as i32, Some(from as u32), None);
    }

    /// Makes `to` hold the first `length` tokens of `from`, in the same cells.
    pub fn share(&mut self, from: Sequence, to: Sequence, length: usize) {
        self.forget(to, 0);
        let _ = self.context.kv_cache_seq_cp(from.0 as i32, to.0 as i32, None, Some(length as u32));
    }

    /// At most this many are in use.
    fn cells(&self) -> usize {
        self.lanes.iter().map(|held| held.tokens.len()).sum()
    }

    /// Evicts other lanes, the conversation last, until `extra` more tokens fit.
    pub fn make_room(&mut self, lane: Sequence, extra: usize) -> Result<(), ModelError> {
        let tokens = self.tokens(lane).len() + extra;
        if tokens > self.window {
            return Err(ModelError::Overflow { tokens, window: self.window });
        }
        let mut others: Vec<_> = (0..LANES).map(Sequence).filter(|&s| s != lane).collect();
        others.sort_by_key(|&s| (s == CONVERSATION, self.lanes[s.0].last_used));
        for other in others {
            if self.cells() + extra > self.window {
                self.rewind(other, 0);
            }
        }
        Ok(())
    }

    /// Brings a lane up to `tokens`. After each batch, `on_batch` gets the positions just read,
    /// of which those from `logits_from` on have [`Self::logits`].
    pub fn read(
        &mut self,
        lane: Sequence,
        tokens: &[LlamaToken],
        logits_from: usize,
        cancel: &Cancel,
        mut on_batch: impl FnMut(&Self, std::ops::Range<usize>),
    ) -> Result<(), ModelError> {
        let unread = &tokens[self.tokens(lane).len()..];
        self.make_room(lane, unread.len())?;
        for batch in unread.chunks(BATCH_TOKENS) {
            ModelError::check(cancel)?;
            let start = self.tokens(lane).len();
            self.append(lane, batch, logits_from)?;
            on_batch(self, start..start + batch.len());
        }
        Ok(())
    }

    /// Adds one batch to a lane that has room for it.
    pub fn append(&mut self, lane: Sequence, tokens: &[LlamaToken], logits_from: usize) -> Result<(), ModelError> {
        let steps = (self.tokens(lane).len()..).zip(tokens).map(|(position, &token)| Step {
            sequence: lane,
            position,
            token,
            keep_logits: position >= logits_from,
        });
        self.decode(steps)?;
        self.lanes[lane.0].tokens.extend(tokens);
        Ok(())
    }

    pub fn decode(&mut self, steps: impl Iterator<Item = Step>) -> Result<(), ModelError> {
        let mut batch = LlamaBatch::new(BATCH_TOKENS, 1);
        for Step { sequence, position, token, keep_logits } in steps {
            batch.add(token, position as i32, &[sequence.0 as i32], keep_logits).map_err(ModelError::crashed)?;
        }
        let padding = (TILE - batch.n_tokens() as usize % TILE) % TILE;
        for position in (0..padding).filter(|_| padding <= MOST_PADDING && self.can_rewind) {
            batch.add(LlamaToken(0), position as i32, &[PADDING.0 as i32], false).map_err(ModelError::crashed)?;
        }
        let decoded = self.context.decode(&mut batch);
        if self.can_rewind {
            self.forget(PADDING, 0);
        }
        decoded.map_err(|error| {
            self.context.clear_kv_cache();
            self.lanes = Default::default();
            ModelError::crashed(error)
        })
    }

    /// The logits after the last batch's token number `index`.
    pub fn logits(&self, index: usize) -> &[f32] {
        self.context.get_logits_ith(index as i32)
    }
}
