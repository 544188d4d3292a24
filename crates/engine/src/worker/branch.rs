//! Finishes a line from many forks at once. Branches share the passage's cells and decode as one
//! batch, which costs a CPU far less than decoding them in turn.

use kinglet_model::{Branch, Cancel, Fork, Lane, ModelError, Passage};
use llama_cpp_2::token::LlamaToken;

use super::cache::{BRANCHES, Cache, Sequence, Step};
use super::prompt::Prompter;
use super::score::{Distribution, Tokenised};

const MOST_TOKENS: usize = 32;
/// Each step costs nearly as much for a few branches as for many, so the last few get only this far.
const STRAGGLERS: usize = 3;
const STRAGGLER_TOKENS: usize = 14;

struct Growing {
    fork: usize,
    sequence: Sequence,
    start: usize,
    length: usize,
    next: LlamaToken,
    bytes: Vec<u8>,
    logprob: f32,
}

pub fn branch(
    cache: &mut Cache,
    prompter: &Prompter,
    passage: &Passage,
    forks: &[Fork],
    cancel: &Cancel,
) -> Result<Vec<Option<Branch>>, ModelError> {
    let tokenised = Tokenised::new(prompter, passage)?;
    let fits =
        |fork: &Fork| fork.position < tokenised.spans.len() && (0..prompter.model.n_vocab()).contains(&fork.token);
    if !cache.can_rewind || !forks.iter().all(fits) {
        let what = "this model cannot branch at these places";
        return Err(ModelError::unsupported(what, "choose another model with --model"));
    }
    let tokens = &tokenised.tokens;
    let lane = cache.open(Lane::Side, tokens, tokens.len());
    cache.read(lane, tokens, usize::MAX, cancel, |_, _| {})?;
    let width = ((cache.window - tokens.len()) / MOST_TOKENS).clamp(1, BRANCHES);
    cache.make_room(lane, width * MOST_TOKENS)?;

    let free = Sequence::branches().take(width).collect();
    let grown = grow(cache, prompter, (lane, tokenised.text_start()), forks, free, cancel);
    Sequence::branches().for_each(|sequence| cache.forget(sequence, 0));
    grown
}

/// Keeps the batch full: a finished branch gives its sequence to the next fork.
fn grow(
    cache: &mut Cache,
    prompter: &Prompter,
    (lane, text_start): (Sequence, usize),
    forks: &[Fork],
    mut free: Vec<Sequence>,
    cancel: &Cancel,
) -> Result<Vec<Option<Branch>>, ModelError> {
    let mut branches = vec![None; forks.len()];
    let mut waiting = forks.iter().enumerate();
    let mut growing: Vec<Growing> = Vec::new();
    loop {
        for (sequence, (index, fork)) in free.drain(..).zip(&mut waiting) {
            let (start, next) = (text_start + fork.position, LlamaToken(fork.token));
            cache.share(lane, sequence, start);
            let bytes = prompter.piece(next);
            growing.push(Growing { fork: index, sequence, start, length: 0, next, bytes, logprob: 0.0 });
        }
        if growing.is_empty()
            || (forks.len() > STRAGGLERS * 2
                && growing.len() <= STRAGGLERS
                && growing.iter().all(|it| it.length >= STRAGGLER_TOKENS))
        {
            return Ok(branches);
        }
        ModelError::check(cancel)?;
        cache.decode(growing.iter().map(|branch| Step {
            sequence: branch.sequence,
            position: branch.start + branch.length,
            token: branch.next,
            keep_logits: true,
        }))?;
        for (index, mut branch) in std::mem::take(&mut growing).into_iter().enumerate() {
            let distribution = Distribution::new(cache.logits(index));
            match distribution.likeliest(1).pop() {
                Some(token) if !prompter.ends_reply(token) => {
                    branch.logprob += distribution.logprob(token);
                    branch.bytes.extend(prompter.piece(token));
                    branch.next = token;
                }
                _ => branch.bytes.push(b'\n'),
            }
            branch.length += 1;
            let text = String::from_utf8_lossy(&branch.bytes);
            let finished = finished_part(&text, forks[branch.fork].enter_block);
            if finished.is_some() || branch.length == MOST_TOKENS {
                branches[branch.fork] = finished.map(|text| Branch { text: text.to_owned(), logprob: branch.logprob });
                free.push(branch.sequence);
            } else {
                growing.push(branch);
            }
        }
    }
}

/// `text` up to the end of its first line that is not blank, once that line has ended.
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
