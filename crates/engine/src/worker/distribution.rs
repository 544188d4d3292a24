//! Turns the model's logits into the probabilities of the next token.

use llama_cpp_2::token::LlamaToken;

/// A token whose logit is this far below the highest adds nothing that an `f32` sum could keep.
const NEGLIGIBLE_LOGIT_GAP: f32 = 18.0;
/// Stands in for a log probability that is infinite or not a number.
const FALLBACK_LOGPROB: f32 = -100.0;

/// The softmax of one position's logits.
pub struct Distribution<'a> {
    logits: &'a [f32],
    /// The ids of the tokens whose probability is not negligible.
    plausible: Vec<usize>,
    log_sum_exp: f32,
}

impl<'a> Distribution<'a> {
    pub fn new(logits: &'a [f32]) -> Self {
        let highest = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        let plausible: Vec<_> = (0..logits.len()).filter(|&id| logits[id] > highest - NEGLIGIBLE_LOGIT_GAP).collect();
        let sum: f32 = plausible.iter().map(|&id| (logits[id] - highest).exp()).sum();
        Self { logits, plausible, log_sum_exp: highest + sum.ln() }
    }

    /// Returns a token's log probability. It is finite whatever damaged weights give, since JSON has no other numbers.
    pub fn logprob(&self, token: LlamaToken) -> f32 {
        let logprob = self.logits[token.0 as usize] - self.log_sum_exp;
        if logprob.is_finite() { logprob } else { FALLBACK_LOGPROB }
    }

    /// Returns up to `count` tokens, with the likeliest first.
    pub fn likeliest(&self, count: usize) -> Vec<LlamaToken> {
        let mut ranked = self.plausible.clone();
        let highest_first = |left: &usize, right: &usize| self.logits[*right].total_cmp(&self.logits[*left]);
        if ranked.len() > count {
            ranked.select_nth_unstable_by(count, highest_first);
            ranked.truncate(count);
        }
        ranked.sort_by(highest_first);
        ranked.into_iter().map(|id| LlamaToken(id as i32)).collect()
    }
}
