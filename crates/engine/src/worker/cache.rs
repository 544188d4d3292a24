//! The model's KV cache, which the conversation, side work and branches share.
//!
//! llama.cpp tells the users of one cache apart by *sequence*. A *lane* is a sequence that outlives a request, so that
//! the next request reads only what no lane holds. A *branch* is a sequence that lasts for one request.
//!
//! Invariant: a lane's `tokens` are exactly what llama.cpp holds for its sequence, also after a cancelled or failed
//! request. Lanes share the cells of a common prefix.
//!
//! In a model with a sliding window, llama.cpp overwrites a cell that has left the window, although a lane may be rewound
//! to it. It does not do so if a second sequence has the cell, so each lane has a *pin*, which holds the same cells.

use kinglet_base::Cancel;
use kinglet_model::{Lane, ModelError, ModelInfo};
use llama_cpp_2::context::LlamaContext;
use llama_cpp_2::llama_batch::LlamaBatch;
use llama_cpp_2::token::LlamaToken;
use std::ops::Range;
use std::path::Path;

/// The most tokens in one batch. A batch cannot be interrupted, so this bounds the work that a cancellation wastes.
pub const BATCH_TOKENS: usize = 128;
/// There is one lane for the conversation, and there are four for side work.
pub const LANES: usize = 5;
/// This many branches can be decoded side by side.
pub const BRANCHES: usize = 16;
/// The sequences are numbered in this order: the lanes, the branches, the lanes' pins, and one for padding.
pub const SEQUENCES: usize = LANES + BRANCHES + LANES + 1;
/// On x86, ggml multiplies this many tokens at once, in less time than it takes for ten to fifteen.
const TILE_TOKENS: usize = 16;
/// A batch that lacks at most this many tokens of a whole tile is padded to one.
pub const MAX_PADDING: usize = if cfg!(target_arch = "x86_64") { 6 } else { 0 };
/// Tells [`KvCache::read`] to keep the logits of no position.
pub const NO_LOGITS: usize = usize::MAX;

/// One of llama.cpp's sequences, which is a lane, a branch, a pin or the padding.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sequence(usize);

impl Sequence {
    const CONVERSATION: Self = Self(0);
    const PADDING: Self = Self(SEQUENCES - 1);

    fn lanes() -> impl Iterator<Item = Self> {
        (0..LANES).map(Self)
    }

    fn side_lanes() -> impl Iterator<Item = Self> {
        (1..LANES).map(Self)
    }

    pub fn branches() -> impl Iterator<Item = Self> {
        (LANES..LANES + BRANCHES).map(Self)
    }

    pub fn is_branch(self) -> bool {
        (LANES..LANES + BRANCHES).contains(&self.0)
    }

    fn pin(self) -> Self {
        Self(LANES + BRANCHES + self.0)
    }

    fn id(self) -> i32 {
        self.0 as i32
    }
}

/// A token to decode at a position of a sequence.
pub struct BatchToken {
    pub sequence: Sequence,
    pub position: usize,
    pub token: LlamaToken,
    /// Whether the logits for the token after this one are wanted.
    pub keep_logits: bool,
}

#[derive(Default)]
struct LaneState {
    tokens: Vec<LlamaToken>,
    /// The cache's `clock` when the lane was last opened.
    last_used: u64,
}

/// A llama.cpp context, with a record of what each lane holds in it.
pub struct KvCache<'model> {
    context: LlamaContext<'model>,
    lanes: [LaneState; LANES],
    /// Counts how often a lane has been opened, in order to tell which was used least recently.
    clock: u64,
    /// The cache has room for this many tokens in all.
    pub window: usize,
    /// Whether a sequence can go back to an earlier token, which in a recurrent model it cannot.
    pub can_rewind: bool,
}

impl<'model> KvCache<'model> {
    pub fn new(context: LlamaContext<'model>, info: &ModelInfo) -> Self {
        Self { context, lanes: Default::default(), clock: 0, window: info.window, can_rewind: info.can_branch }
    }

    /// Returns the tokens that `lane` holds.
    pub fn tokens(&self, lane: Sequence) -> &[LlamaToken] {
        &self.lanes[lane.0].tokens
    }

    /// Returns whether any lane starts with `tokens`.
    pub fn holds(&self, tokens: &[LlamaToken]) -> bool {
        self.lanes.iter().any(|lane| lane.tokens.starts_with(tokens))
    }

    /// Writes what `lane` holds to `file`, and returns whether that succeeded.
    pub fn save(&self, lane: Sequence, file: &Path) -> bool {
        self.context.state_seq_save_file(file, lane.id(), self.tokens(lane)).is_ok()
    }

    /// Fills `lane` from `file`. Returns false, and leaves the lane empty, if the file is not the cache of `tokens`.
    pub fn load(&mut self, lane: Sequence, file: &Path, tokens: &[LlamaToken]) -> Result<bool, ModelError> {
        self.rewind(lane, 0);
        self.make_room(lane, tokens.len())?;
        let result = self.context.state_seq_load_file(file, lane.id(), tokens.len());
        // Of a model with a sliding window, only the cells in that window are saved.
        let is_whole = self.context.kv_cache_seq_pos_min(lane.id()) == 0;
        let is_loaded = is_whole && result.is_ok_and(|(loaded, _)| loaded == tokens);
        if is_loaded {
            self.record(lane, 0, tokens);
        } else {
            self.clear(lane);
        }
        Ok(is_loaded)
    }

    /// Picks a lane for `tokens`, and makes it hold as many of the first `reusable` of them as any lane has.
    pub fn open(&mut self, kind: Lane, tokens: &[LlamaToken], reusable: usize) -> Sequence {
        let lane = match kind {
            Lane::Conversation => Sequence::CONVERSATION,
            Lane::Side => self.choose_side_lane(tokens),
        };
        self.reuse_prefix(lane, &tokens[..reusable]);
        self.clock += 1;
        self.lanes[lane.0].last_used = self.clock;
        lane
    }

    /// Prefers the longest side lane that `tokens` continue, and otherwise takes the one least recently used.
    fn choose_side_lane(&self, tokens: &[LlamaToken]) -> Sequence {
        let continued = Sequence::side_lanes()
            .filter(|&lane| !self.tokens(lane).is_empty() && tokens.starts_with(self.tokens(lane)))
            .max_by_key(|&lane| self.tokens(lane).len());
        let least_recent = Sequence::side_lanes().min_by_key(|lane| self.lanes[lane.0].last_used);
        continued.or(least_recent).unwrap_or(Sequence::CONVERSATION)
    }

    /// Makes `lane` hold only a prefix of `tokens`, which it takes from another lane if that has a longer one.
    fn reuse_prefix(&mut self, lane: Sequence, tokens: &[LlamaToken]) {
        let own_length = self.common_prefix_length(lane, tokens);
        let donor = Sequence::lanes().max_by_key(|&other| self.common_prefix_length(other, tokens)).unwrap_or(lane);
        let donor_length = self.common_prefix_length(donor, tokens);
        if donor_length > own_length && self.can_rewind {
            self.share(donor, lane, donor_length);
            self.record(lane, 0, &tokens[..donor_length]);
        } else {
            self.rewind(lane, own_length);
        }
    }

    fn common_prefix_length(&self, lane: Sequence, tokens: &[LlamaToken]) -> usize {
        self.tokens(lane).iter().zip(tokens).take_while(|(held, wanted)| held == wanted).count()
    }

    /// Keeps a lane's first `length` tokens, or none if the model cannot go back.
    pub fn rewind(&mut self, lane: Sequence, length: usize) {
        if length < self.tokens(lane).len() {
            let length = if self.can_rewind { length } else { 0 };
            self.remove_cells_from(lane, length);
            self.record(lane, length, &[]);
        }
    }

    /// Notes that a lane now holds `tokens` from the position `start` on, and makes its pin hold the same.
    fn record(&mut self, lane: Sequence, start: usize, tokens: &[LlamaToken]) {
        let held = &mut self.lanes[lane.0].tokens;
        held.truncate(start);
        held.extend(tokens);
        if self.can_rewind {
            self.remove_cells_from(lane.pin(), start);
            let _ = self.context.kv_cache_seq_cp(lane.id(), lane.pin().id(), Some(start as u32), None);
        }
    }

    /// Frees all the cells of a sequence. This leaves a lane's record as it is, so a lane takes [`Self::rewind`].
    pub fn clear(&mut self, sequence: Sequence) {
        self.remove_cells_from(sequence, 0);
    }

    pub fn clear_branches(&mut self) {
        for branch in Sequence::branches() {
            self.clear(branch);
        }
    }

    fn remove_cells_from(&mut self, sequence: Sequence, position: usize) {
        // This fails only for a partial range of a recurrent model, which `rewind` never asks for.
        let _ = self.context.kv_cache_seq_rm(sequence.id(), Some(position as u32), None);
    }

    /// Makes `target` hold the first `length` tokens of `source`, in the same cells.
    pub fn share(&mut self, source: Sequence, target: Sequence, length: usize) {
        self.clear(target);
        let _ = self.context.kv_cache_seq_cp(source.id(), target.id(), None, Some(length as u32));
    }

    /// Returns an upper bound on the cells in use, which counts a shared cell once for each lane.
    fn used_cells(&self) -> usize {
        self.lanes.iter().map(|lane| lane.tokens.len()).sum()
    }

    /// Evicts the lanes other than `lane`, the conversation last, until `extra` more tokens fit.
    pub fn make_room(&mut self, lane: Sequence, extra: usize) -> Result<(), ModelError> {
        let tokens = self.tokens(lane).len() + extra;
        if tokens > self.window {
            return Err(ModelError::Overflow { tokens, window: self.window });
        }
        let mut others: Vec<_> = Sequence::lanes().filter(|&other| other != lane).collect();
        others.sort_by_key(|&other| (other == Sequence::CONVERSATION, self.lanes[other.0].last_used));
        for other in others {
            if self.used_cells() + extra > self.window {
                self.rewind(other, 0);
            }
        }
        Ok(())
    }

    /// Reads the rest of `tokens` into a lane that holds a prefix of them.
    ///
    /// After each batch, `on_batch` gets the positions just read. Those from `logits_from` on have [`Self::logits`].
    pub fn read(
        &mut self,
        lane: Sequence,
        tokens: &[LlamaToken],
        logits_from: usize,
        cancel: &Cancel,
        mut on_batch: impl FnMut(&Self, Range<usize>),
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

    /// Adds one batch to a lane that has room for it, and keeps the logits of the positions from `logits_from` on.
    pub fn append(&mut self, lane: Sequence, tokens: &[LlamaToken], logits_from: usize) -> Result<(), ModelError> {
        let start = self.tokens(lane).len();
        let batch = (start..).zip(tokens).map(|(position, &token)| BatchToken {
            sequence: lane,
            position,
            token,
            keep_logits: position >= logits_from,
        });
        self.decode(batch)?;
        self.record(lane, start, tokens);
        Ok(())
    }

    /// Runs the model on one batch. A failure empties the whole cache, since what it holds is then unknown.
    pub fn decode(&mut self, tokens: impl Iterator<Item = BatchToken>) -> Result<(), ModelError> {
        let mut batch = LlamaBatch::new(BATCH_TOKENS, 1);
        for BatchToken { sequence, position, token, keep_logits } in tokens {
            batch.add(token, position as i32, &[sequence.id()], keep_logits).map_err(ModelError::crashed)?;
        }
        for position in 0..self.padding_for(batch.n_tokens() as usize) {
            batch.add(LlamaToken(0), position as i32, &[Sequence::PADDING.id()], false).map_err(ModelError::crashed)?;
        }
        let result = self.context.decode(&mut batch);
        if self.can_rewind {
            self.clear(Sequence::PADDING);
        }
        if let Err(error) = result {
            self.context.clear_kv_cache();
            self.lanes = Default::default();
            return Err(ModelError::crashed(error));
        }
        Ok(())
    }

    /// Returns how many dummy tokens make a batch of this length quicker to decode.
    fn padding_for(&self, batch_length: usize) -> usize {
        let missing = batch_length.next_multiple_of(TILE_TOKENS) - batch_length;
        // A model that cannot rewind has no sequence for padding.
        if missing <= MAX_PADDING && self.can_rewind { missing } else { 0 }
    }

    /// Returns the logits for the token that follows the one in this row of the last batch.
    pub fn logits(&self, row: usize) -> &[f32] {
        self.context.get_logits_ith(row as i32)
    }
}
