//! Finishes a line from many forks at once.
//!
//! Branches share the passage's cells and decode as one batch, which costs a CPU far less than decoding them in turn.

use kinglet_base::Cancel;
use kinglet_model::{Branch, Fork, Lane, ModelError, ScoringInput};
use llama_cpp_2::token::LlamaToken;

use super::cache::{BRANCHES, BatchToken, KvCache, NO_LOGITS, Sequence};
use super::distribution::Distribution;
use super::errors::needs_another_model;
use super::prompt::Prompter;
use super::score::TokenisedPassage;
use super::vocabulary::Vocabulary;

/// A branch whose line has not ended after this many tokens is given up.
const MAX_BRANCH_TOKENS: usize = 32;
/// When no more than this many branches are left of many, they are stragglers.
const MAX_STRAGGLERS: usize = 3;
/// Each step costs nearly as much for a few branches as for many, so stragglers get only this many tokens.
const MAX_STRAGGLER_TOKENS: usize = 14;

/// Returns the likeliest end of the line for each fork, or `None` where the line did not end soon enough.
pub fn branch(
    cache: &mut KvCache,
    prompter: &Prompter,
    passage: &ScoringInput,
    forks: &[Fork],
    cancel: &Cancel,
) -> Result<Vec<Option<Branch>>, ModelError> {
    let tokenised = TokenisedPassage::new(prompter, passage)?;
    let is_valid =
        |fork: &Fork| fork.position < tokenised.spans.len() && prompter.vocabulary.has(LlamaToken(fork.token));
    if !cache.can_rewind || !forks.iter().all(is_valid) {
        return Err(needs_another_model("this model cannot branch at these places"));
    }
    let tokens = &tokenised.tokens;
    let lane = cache.open(Lane::Side, tokens, tokens.len());
    cache.read(lane, tokens, NO_LOGITS, cancel, |_, _| {})?;
    let batch_width = ((cache.window - tokens.len()) / MAX_BRANCH_TOKENS).clamp(1, BRANCHES);
    cache.make_room(lane, batch_width * MAX_BRANCH_TOKENS)?;

    let batch = BranchBatch {
        vocabulary: &prompter.vocabulary,
        forks,
        passage_lane: lane,
        text_start: tokenised.text_start(),
        started_forks: 0,
        free_sequences: Sequence::branches().take(batch_width).collect(),
        active: Vec::new(),
        results: vec![None; forks.len()],
    };
    let results = batch.run(cache, cancel);
    cache.clear_branches();
    results
}

/// The branches of one request. A branch that ends gives its sequence to the next fork, which keeps the batch full.
struct BranchBatch<'a> {
    vocabulary: &'a Vocabulary<'a>,
    forks: &'a [Fork],
    passage_lane: Sequence,
    /// The position of the first token of the passage's text, from which forks count theirs.
    text_start: usize,
    /// Counts the forks that have been given a branch, which happens in their order.
    started_forks: usize,
    free_sequences: Vec<Sequence>,
    active: Vec<PartialBranch>,
    /// Holds the finished branch of each fork.
    results: Vec<Option<Branch>>,
}

impl BranchBatch<'_> {
    fn run(mut self, cache: &mut KvCache, cancel: &Cancel) -> Result<Vec<Option<Branch>>, ModelError> {
        loop {
            self.start_waiting_forks(cache);
            if self.active.is_empty() || self.only_stragglers_remain() {
                return Ok(self.results);
            }
            ModelError::check(cancel)?;
            cache.decode(self.active.iter().map(PartialBranch::batch_token))?;
            self.extend_branches(cache);
        }
    }

    /// Gives each free sequence to a fork that has had none, with the passage up to that fork.
    fn start_waiting_forks(&mut self, cache: &mut KvCache) {
        for sequence in std::mem::take(&mut self.free_sequences) {
            let fork_index = self.started_forks;
            let Some(fork) = self.forks.get(fork_index) else { return };
            let start = self.text_start + fork.position;
            let token = LlamaToken(fork.token);
            cache.share(self.passage_lane, sequence, start);
            self.active.push(PartialBranch {
                fork_index,
                sequence,
                start,
                length: 0,
                last_token: token,
                bytes: self.vocabulary.bytes(token),
                logprob: 0.0,
            });
            self.started_forks += 1;
        }
    }

    fn only_stragglers_remain(&self) -> bool {
        self.forks.len() > MAX_STRAGGLERS * 2
            && self.active.len() <= MAX_STRAGGLERS
            && self.active.iter().all(|branch| branch.length >= MAX_STRAGGLER_TOKENS)
    }

    /// Adds a token to each branch from the batch just decoded, and retires those that have ended or are too long.
    fn extend_branches(&mut self, cache: &KvCache) {
        for (row, mut branch) in std::mem::take(&mut self.active).into_iter().enumerate() {
            branch.push_likeliest(self.vocabulary, cache.logits(row));
            let finished = branch.finished(self.forks[branch.fork_index].enter_block);
            if finished.is_some() || branch.length == MAX_BRANCH_TOKENS {
                self.results[branch.fork_index] = finished;
                self.free_sequences.push(branch.sequence);
            } else {
                self.active.push(branch);
            }
        }
    }
}

/// A branch that is still being written.
struct PartialBranch {
    fork_index: usize,
    sequence: Sequence,
    /// The position of the fork's own token.
    start: usize,
    /// Counts the tokens after the fork's own.
    length: usize,
    /// The token that the next batch decodes.
    last_token: LlamaToken,
    bytes: Vec<u8>,
    /// The sum of the log probabilities of the tokens after the fork's own.
    logprob: f32,
}

impl PartialBranch {
    fn batch_token(&self) -> BatchToken {
        BatchToken {
            sequence: self.sequence,
            position: self.start + self.length,
            token: self.last_token,
            keep_logits: true,
        }
    }

    /// Appends the likeliest token, or a line break if the model would end its reply here.
    fn push_likeliest(&mut self, vocabulary: &Vocabulary, logits: &[f32]) {
        let distribution = Distribution::new(logits);
        match distribution.likeliest(1).pop() {
            Some(token) if !vocabulary.ends_reply(token) => {
                self.logprob += distribution.logprob(token);
                self.bytes.extend(vocabulary.bytes(token));
                self.last_token = token;
            }
            _ => self.bytes.push(b'\n'),
        }
        self.length += 1;
    }

    /// Returns the finished branch, if its line has ended.
    fn finished(&self, enter_block: bool) -> Option<Branch> {
        let written = String::from_utf8_lossy(&self.bytes);
        let text = finished_part(&written, enter_block)?.to_owned();
        Some(Branch { text, logprob: self.logprob })
    }
}

/// Returns `text` up to the end of its first line that is not blank, once that line has ended. With `enter_block`, a
/// line that opens a block is passed over once.
fn finished_part(text: &str, mut enter_block: bool) -> Option<&str> {
    let mut end = 0;
    for line in text.split_inclusive('\n') {
        end += line.len();
        let code = line.strip_suffix('\n')?.trim();
        if enter_block && code.ends_with([':', '{']) {
            enter_block = false;
        } else if !code.is_empty() {
            return Some(&text[..end - 1]);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_branch_ends_with_its_first_line_of_code() {
        for (text, enter_block, expected) in [
            (" + 1", false, None),
            (" + 1\n    ", false, Some(" + 1")),
            ("\n    ", false, None),
            ("\n    x = 1\n", false, Some("\n    x = 1")),
            (" if x:\n  ", false, Some(" if x:")),
            (" if x:\n  ", true, None),
            (" if x:\n  if y:\n", true, Some(" if x:\n  if y:")),
        ] {
            assert_eq!(finished_part(text, enter_block), expected, "{text:?}");
        }
    }
}
