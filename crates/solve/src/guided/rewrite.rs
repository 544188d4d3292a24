//! Drafts changes to one place, from four sources: parts of the model's rewrite, branches, inserted statements, and
//! direct substitution of the request's values.
//!
//! A *fork* is a token of the old code at which the model might have written a different token. A *branch* is the
//! model's continuation from that different token.

use kinglet_base::Finish;
use kinglet_lang::{DefinitionKind, line_start};
use kinglet_model::{ChatRequest, Fork, ModelInfo, ScoredToken, ScoringInput};
use kinglet_workspace::elision;

use super::draft::CodeDraft;
use super::partial_rewrites::drafts_from_rewrite;
use super::place::Place;
use super::prompting::{few_shot_messages, side_request};
use super::request::Request;
use super::{Guide, GuideResult};
use crate::listing::{FENCE, code_in};
use crate::reading::{RankedFork, Reading};

/// The model writes branches from this many forks in one round.
const FORKS_AT_ONCE: usize = 12;
/// Multiplies the probability of a token that the request has.
const REQUESTED_TOKEN_BOOST: f32 = 4.0;
/// Added, in nats, to the prior of a draft that is made from a branch.
const BRANCH_PRIOR: f32 = -1.05;
/// Added, in nats, to the prior of a small model's later rewrites. If its first rewrite is wrong, random sampling
/// seldom finds the right one.
const RESAMPLED_PRIOR: f32 = -2.5;
/// The first rewrite uses greedy decoding. Later ones are sampled at this temperature.
const RESAMPLING_TEMPERATURE: f32 = 0.8;
/// A rewrite gets a token for every this many bytes of the old code.
const BYTES_PER_TOKEN: usize = 2;
/// A prefilled rewrite gets this many more tokens, for the code that it adds.
const SPARE_TOKENS_WITH_PREFILL: usize = 120;
/// A rewrite that cannot be prefilled gets this many more tokens, since the model also talks around the code.
const SPARE_TOKENS_WITHOUT_PREFILL: usize = 400;

/// The work on one place, which each round takes further.
pub struct RewriteState {
    /// The place that is being rewritten.
    pub place: Place,
    /// The old code, presented as if it were the model's reply to the request.
    reading: Reading,
    /// The forks from which no branch has been written yet, best last.
    forks: Vec<RankedFork>,
    /// How many rounds of drafting the place has had.
    pub rounds: u32,
    /// The drafts of all rounds so far.
    pub drafts: Vec<CodeDraft>,
}

impl RewriteState {
    /// Builds the prompt that asks for `request` to be carried out in `place`. The model is not asked yet.
    pub fn new(place: Place, request: &Request) -> Self {
        let language = place.language_name();
        let earlier = match &request.earlier {
            Some(earlier) => format!("Done already: {}\n", earlier.text),
            None => String::new(),
        };
        let question = format!("{FENCE}{language}\n{}\n{FENCE}\n{earlier}Change: {}", place.code(), request.brief);
        let messages = few_shot_messages(include_str!("../../prompts/edit.txt"), question);
        let passage = ScoringInput { messages, prefill: format!("{FENCE}{language}\n"), text: place.code().to_owned() };
        let reading = Reading::new(place.source.clone(), place.span.clone(), passage);
        Self { place, reading, forks: Vec::new(), rounds: 0, drafts: Vec::new() }
    }
}

impl Guide<'_, '_> {
    /// Adds one round of drafts. The first round is quick, and enough for most changes. After it, a model that can
    /// branch or continue a prefill alternates between those and new rewrites.
    pub(super) fn draft_more(&mut self, state: &mut RewriteState) -> GuideResult<()> {
        let mut round = state.rounds;
        state.rounds += 1;
        self.report_doing(format!("Rewriting {}", state.place.region));
        let ModelInfo { can_branch, can_prefill, .. } = *self.resources.model.info();

        // A new flag or route is usually one statement, so try insertions before the slower scoring and rewriting of
        // the whole function.
        let inserts_first = can_prefill
            && state.place.region.kind == DefinitionKind::Function
            && self.request.new_flag_or_route().is_some();
        if inserts_first {
            if round == 0 {
                state.drafts = self.draft_insertions(&state.place, 0)?;
                return Ok(());
            }
            round -= 1;
        }

        if round == 0 {
            state.drafts.extend(self.request.substitutions(state.place.code()));
            if can_branch {
                self.find_forks(state)?;
            }
        } else if (can_branch || can_prefill) && round % 2 == 1 {
            self.draft_branches(state)?;
            // This branch is first reached when `state.rounds` is 2, so subtracting 2 starts the seeds at 0.
            let seed = state.rounds - 2;
            state.drafts.extend(self.draft_insertions(&state.place, seed)?);
            return Ok(());
        }
        self.draft_rewrite(state, round)
    }

    /// Scores the old code as if it were the model's reply, and records the alternative tokens as forks.
    fn find_forks(&mut self, state: &mut RewriteState) -> GuideResult<()> {
        if let Some(scorer) = self.resources.model.scorer() {
            state.reading.score(scorer, self.resources.cancel)?;
            state.forks = rank_forks(&state.reading, &self.request);
        }
        Ok(())
    }

    /// Has the model write on from the best of the remaining forks.
    fn draft_branches(&mut self, state: &mut RewriteState) -> GuideResult<()> {
        let batch = state.forks.split_off(state.forks.len().saturating_sub(FORKS_AT_ONCE));
        if batch.is_empty() {
            return Ok(());
        }
        let Some(scorer) = self.resources.model.scorer() else { return Ok(()) };
        for (chance, edit) in state.reading.branch(scorer, &batch, self.resources.cancel)? {
            state.drafts.push(CodeDraft { code: state.reading.edited(&edit), prior: chance.ln() + BRANCH_PRIOR });
        }
        Ok(())
    }

    /// Has the model rewrite the place, and makes drafts of the parts of that.
    fn draft_rewrite(&mut self, state: &mut RewriteState, round: u32) -> GuideResult<()> {
        let Some(code) = self.ask_for_rewrite(&state.reading, round)? else { return Ok(()) };
        let doubt = if round > 0 && self.resources.model.info().is_small() { RESAMPLED_PRIOR } else { 0.0 };
        for draft in drafts_from_rewrite(&self.request, state.place.code(), &code) {
            state.drafts.push(CodeDraft { prior: draft.prior + doubt, ..draft });
        }
        Ok(())
    }

    /// Returns the model's rewrite of the whole place, or `None` if it hit the token limit or replaced code with a
    /// placeholder.
    fn ask_for_rewrite(&mut self, reading: &Reading, round: u32) -> GuideResult<Option<String>> {
        let old = &reading.passage.text;
        let can_prefill = self.resources.model.info().can_prefill;
        let copied = if round == 0 { copied_bytes(reading) } else { 0 };
        let spare_tokens = if can_prefill { SPARE_TOKENS_WITH_PREFILL } else { SPARE_TOKENS_WITHOUT_PREFILL };
        let max_tokens = (old.len() - copied) / BYTES_PER_TOKEN + spare_tokens;
        let mut request = ChatRequest {
            temperature: if round == 0 { 0.0 } else { RESAMPLING_TEMPERATURE },
            seed: round,
            draft_from: Some(old.clone()),
            ..side_request(reading.passage.messages.clone(), max_tokens)
        };
        if can_prefill {
            request.prefill = format!("{}{}", reading.passage.prefill, &old[..copied]);
            request.stop = vec![format!("\n{FENCE}")];
        }

        let reply = self.ask_model(&request)?;
        let code =
            if can_prefill { format!("{}{}", &old[..copied], reply.text) } else { code_in(&reply.text).to_owned() };
        if reply.finish == Finish::Length || elision::placeholder(old, &code).is_some() {
            self.resources.trials.reject("ran on or left code out");
            return Ok(None);
        }
        Ok(Some(code.trim_end().to_owned()))
    }
}

/// Returns how many bytes of the old code, in whole lines, greedy decoding is known to copy unchanged. Those can be
/// prefilled rather than generated.
fn copied_bytes(reading: &Reading) -> usize {
    if reading.scores.is_empty() {
        return 0;
    }
    let old = &reading.passage.text;
    match reading.scores.iter().find(|token| has_likelier_alternative(token)) {
        Some(token) => line_start(old, token.span.start - reading.span.start).saturating_sub(1),
        None => old.len(),
    }
}

fn has_likelier_alternative(token: &ScoredToken) -> bool {
    token.alternatives.first().is_some_and(|alternative| alternative.logprob > token.logprob)
}

/// Lists every other token that the model might have written in the old code, best last.
fn rank_forks(reading: &Reading, request: &Request) -> Vec<RankedFork> {
    let text = &reading.source.text;
    let code_tokens = request.code_tokens();
    let is_requested =
        |word: &str| word.contains(char::is_alphanumeric) && code_tokens.iter().any(|token| token.starts_with(word));
    let mut forks = Vec::new();
    for (position, token) in reading.scores.iter().enumerate().skip(1) {
        let Some(written) = text.get(token.span.clone()) else { continue };
        let word_start = token.span.start + written.len() - written.trim_start_matches(' ').len();
        let begins_line = text[line_start(text, word_start)..word_start].trim().is_empty();
        for alternative in &token.alternatives {
            let word = alternative.text.trim();
            if !reading.changes_code(&token.span, &alternative.text) || word.contains('`') {
                continue;
            }
            let boost = if is_requested(word) { REQUESTED_TOKEN_BOOST } else { 1.0 };
            forks.push(RankedFork {
                fork: Fork { position, token: alternative.token, enter_block: begins_line },
                span: token.span.clone(),
                text: alternative.text.clone(),
                share: alternative.logprob.exp() * boost,
            });
        }
    }
    forks.sort_by(|a, b| a.share.total_cmp(&b.share));
    forks
}
