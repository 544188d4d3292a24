//! Proposes the model's rewrites of a place, and the parts of them that the request asks for.
//!
//! A small model often copies the code unchanged. A *fork* is a token of the old code at which it might have written a
//! different one, and a *branch* is its continuation from there. Branches are tried after the first rewrite.

use kinglet_base::{Finish, indentation};
use kinglet_lang::line_start;
use kinglet_model::reading::{EditKind, text_edits};
use kinglet_model::{ChatRequest, Fork, ScoredToken, ScoringInput};
use kinglet_workspace::edit::{self, Replacement};
use kinglet_workspace::elision;
use lazy_regex::{regex_captures, regex_find};
use std::rc::Rc;

use super::Proposer;
use crate::draft::Draft;
use crate::edit::names::word_starts;
use crate::edit::{Patch, changed_words};
use crate::error::RequestResult;
use crate::guided::excerpt::{Excerpt, LineChange};
use crate::guided::place::Place;
use crate::guided::task::Assignment;
use crate::guided::tools::Tools;
use crate::listing::{FENCE, code_in, indented};
use crate::project::SourceFile;
use crate::prompting::{few_shot_messages, side_request};
use crate::reading::{RankedFork, Reading};
use crate::request::shared_terms;

/// The model is shown at most this many lines of a function.
const MAX_LINES: usize = 28;
/// The model writes branches from this many forks, and as many of the edits made from them are tried.
const MAX_FORKS: usize = 8;
/// Multiplies the probability of a fork whose token the request has.
const REQUESTED_TOKEN_BOOST: f32 = 4.0;
/// The first rewrite uses greedy decoding. Later ones are sampled at this temperature.
const RESAMPLING_TEMPERATURE: f32 = 0.8;
/// A small model gets this many turns, since sampling seldom mends its first rewrite.
const SMALL_MODEL_TURNS: u32 = 2;
const LARGE_MODEL_TURNS: u32 = 4;
/// A rewrite gets a token for every this many bytes of the old code.
const BYTES_PER_TOKEN: usize = 3;
/// A prefilled rewrite gets this many more tokens, for the code that it adds.
const SPARE_TOKENS_WITH_PREFILL: usize = 120;
/// A rewrite that cannot be prefilled gets this many more tokens, since the model also talks around the code.
const SPARE_TOKENS_WITHOUT_PREFILL: usize = 400;

/// How much of a place a change may touch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// Any lines may change.
    Any,
    /// Exactly one line is replaced, and keeps its indentation.
    OneLine,
}

pub struct Rewrites {
    place: Place,
    excerpt: Excerpt,
    extent: Extent,
    terms: Vec<String>,
    /// The excerpt, presented as if it were the model's reply to the request.
    reading: Reading,
    turn: u32,
}

impl Rewrites {
    /// Rewrites the code of `place`, and leaves its comments alone.
    pub fn of_code(place: &Place, assignment: &Assignment) -> Self {
        Self::new(place, Excerpt::of_code(place, &assignment.request.terms, MAX_LINES), assignment, Extent::Any)
    }

    /// Rewrites all of `place`.
    pub fn of_whole(place: &Place, assignment: &Assignment, extent: Extent) -> Self {
        Self::new(place, Excerpt::whole(place), assignment, extent)
    }

    fn new(place: &Place, excerpt: Excerpt, assignment: &Assignment, extent: Extent) -> Self {
        let language = place.language_name();
        let text = excerpt.text();
        let question = format!("{FENCE}{language}\n{text}\n{FENCE}\nChange: {}", assignment.wording());
        let messages = few_shot_messages(include_str!("../../../prompts/edit.txt"), question);
        let source = Rc::new(SourceFile::new(place.region.path.clone(), format!("{text}\n")));
        let reading = Reading::new(
            source,
            0..text.len(),
            ScoringInput { messages, prefill: format!("{FENCE}{language}\n"), text },
        );
        Self { place: place.clone(), excerpt, extent, terms: assignment.request.terms.clone(), reading, turn: 0 }
    }

    /// Returns the model's rewrite, or `None` if it hit the token limit or replaced code with a placeholder.
    fn rewrite(&self, tools: &mut Tools) -> RequestResult<Option<String>> {
        let passage = &self.reading.passage;
        let old = &passage.text;
        let can_prefill = tools.resources.model.info().can_prefill;
        let copied = if self.turn == 0 { copied_bytes(&self.reading) } else { 0 };
        let copied = copied.max(self.opening_bytes());
        let spare_tokens = if can_prefill { SPARE_TOKENS_WITH_PREFILL } else { SPARE_TOKENS_WITHOUT_PREFILL };
        let mut request = ChatRequest {
            temperature: if self.turn == 0 { 0.0 } else { RESAMPLING_TEMPERATURE },
            seed: self.turn,
            draft_from: Some(old.clone()),
            ..side_request(passage.messages.clone(), (old.len() - copied) / BYTES_PER_TOKEN + spare_tokens)
        };
        if can_prefill {
            request.prefill = format!("{}{}", passage.prefill, &old[..copied]);
            request.stop = vec![format!("\n{FENCE}")];
        }
        let reply = tools.ask(&request)?;
        if let Some(edited) = self.edited_as_told(&reply.text) {
            return Ok(Some(edited));
        }
        let code =
            if can_prefill { format!("{}{}", &old[..copied], reply.text) } else { code_in(&reply.text).to_owned() };
        tracing::debug!(old, code, "rewrote");
        let is_whole = reply.finish != Finish::Length && elision::placeholder(old, &code).is_none();
        Ok(is_whole.then(|| indented(&without_new_imports(old, &code), indentation(old))))
    }

    /// Returns the excerpt with the edit that `reply` spells out, as `LINE N: code` or in SEARCH/REPLACE blocks. Some
    /// models are tuned to answer so, whatever they are asked for.
    fn edited_as_told(&self, reply: &str) -> Option<String> {
        let old = &self.reading.passage.text;
        if let Some((_, number, code)) = regex_captures!(r"^\W*LINE (\d+): ?(.*)", reply) {
            let index = self.excerpt.numbered().position(|(line, _)| number.parse() == Ok(line))?;
            let mut lines: Vec<_> = old.lines().collect();
            let corrected = format!("{}{}", indentation(lines.get(index)?), code.trim());
            lines[index] = &corrected;
            return Some(lines.join("\n"));
        }
        let blocks = text_edits(reply).ok()?.into_iter().filter(|block| block.kind == EditKind::Replace);
        let replacements: Vec<_> =
            blocks.map(|block| Replacement { old: block.old, new: block.new, line: None, everywhere: false }).collect();
        let edited = edit::apply(&format!("{old}\n"), &replacements).ok().filter(|_| !replacements.is_empty())?;
        Some(edited.trim_end().to_owned())
    }

    /// Returns the length of the keyword that opens a definition. Prefilling it keeps the model from writing a preamble.
    fn opening_bytes(&self) -> usize {
        regex_find!(r"^ *(?:def|function|fn|pub|func)\b", &self.reading.passage.text).map_or(0, str::len)
    }

    /// Has the model write on from the likeliest forks, and returns the versions of the excerpt that result.
    fn branches(&self, tools: &mut Tools) -> RequestResult<Vec<String>> {
        let forks = self.likeliest_forks();
        let Some(scorer) = tools.resources.model.scorer() else { return Ok(Vec::new()) };
        let mut edits = self.reading.branch(scorer, &forks, &tools.deadline.cancel)?;
        edits.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        Ok(edits.iter().take(MAX_FORKS).map(|(_, edit)| self.reading.edited(edit)).collect())
    }

    fn likeliest_forks(&self) -> Vec<RankedFork> {
        let text = &self.reading.source.text;
        let mut forks = Vec::new();
        for (position, token) in self.reading.scores.iter().enumerate().skip(1) {
            let Some(written) = text.get(token.span.clone()) else { continue };
            let word_start = token.span.start + written.len() - written.trim_start_matches(' ').len();
            let begins_line = text[line_start(text, word_start)..word_start].trim().is_empty();
            let alternatives = token.alternatives.iter().filter(|other| !other.text.contains('`'));
            for other in alternatives.filter(|other| self.reading.changes_code(&token.span, &other.text)) {
                let boost = if shared_terms(&self.terms, &other.text).is_empty() { 1.0 } else { REQUESTED_TOKEN_BOOST };
                forks.push(RankedFork {
                    fork: Fork { position, token: other.token, enter_block: begins_line },
                    span: token.span.clone(),
                    text: other.text.clone(),
                    share: other.logprob.exp() * boost,
                });
            }
        }
        forks.sort_by(|a, b| b.share.total_cmp(&a.share));
        forks.truncate(MAX_FORKS);
        forks
    }

    /// Returns the patches that can be made from `code`: with all of its changes but the deletions that nobody asked
    /// for, and with only those that bear on the request.
    fn patches(&self, code: &str) -> Vec<Patch> {
        let mut changes = self.excerpt.changes_to(code);
        changes.iter_mut().for_each(|change| self.drop_unasked_constants(change));
        if self.extent == Extent::OneLine {
            changes = changes.into_iter().filter_map(|change| self.as_one_line(change)).take(1).collect();
        }
        let is_relevant = |change: &&LineChange| {
            let old = self.excerpt.replaced_by(change);
            let new = change.new.join("\n");
            let (removed, added) = changed_words(&old, &new);
            !shared_terms(&self.terms, &[removed, added].concat().join(" ")).is_empty()
        };
        let harmless: Vec<_> = changes.iter().filter(|change| !change.new.is_empty() || is_relevant(change)).collect();
        let relevant: Vec<_> = changes.iter().filter(is_relevant).collect();
        let mut subsets = vec![harmless, relevant];
        subsets.dedup();
        let texts = subsets.iter().filter(|subset| !subset.is_empty()).map(|subset| self.excerpt.file_with(subset));
        texts.map(|text| Patch::from([(self.place.region.path.clone(), text)])).collect()
    }

    /// Drops the constants that `change` adds, and that neither the request nor its other lines mention. Asked for one
    /// more, a model goes on to add all that it can think of.
    fn drop_unasked_constants(&self, change: &mut LineChange) {
        let code = format!("{}\n{}", self.place.source.text, change.new.join("\n"));
        change.new.retain(|line| {
            let name = regex_captures!(r"^\s*([A-Z][A-Z0-9_]+) *= .*[^,(\[{\\]$", line).map(|(_, name)| name);
            name.is_none_or(|name| word_starts(&code, name).count() > 1 || !shared_terms(&self.terms, name).is_empty())
        });
    }

    /// Returns `change` if it replaces just one line, and gives that line its old indentation.
    fn as_one_line(&self, change: LineChange) -> Option<LineChange> {
        let [new] = &change.new[..] else { return None };
        let old = self.reading.passage.text.lines().nth(change.old.start).filter(|_| change.old.len() == 1)?;
        (old.trim() != new.trim())
            .then(|| LineChange { new: vec![format!("{}{}", indentation(old), new.trim())], old: change.old.clone() })
    }
}

impl Proposer for Rewrites {
    fn propose(&mut self, _: &Draft, tools: &mut Tools) -> RequestResult<Option<Vec<Patch>>> {
        if self.turn == if tools.resources.model.info().is_small() { SMALL_MODEL_TURNS } else { LARGE_MODEL_TURNS } {
            return Ok(None);
        }
        tools.doing(format!("Rewriting {}", self.place.region));
        // Asking for the scorer waits until the model has loaded, and only then is it known whether it can branch.
        let can_branch = tools.resources.model.scorer().is_some() && tools.resources.model.info().can_branch;
        if self.turn == 0
            && can_branch
            && let Some(scorer) = tools.resources.model.scorer()
        {
            self.reading.score(scorer, &tools.deadline.cancel)?;
        }
        let versions = if self.turn == 1 && can_branch {
            self.branches(tools)?
        } else {
            self.rewrite(tools)?.into_iter().collect()
        };
        self.turn += 1;
        Ok(Some(versions.iter().flat_map(|code| self.patches(code)).collect()))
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
        Some(token) => line_start(old, token.span.start).saturating_sub(1),
        None => old.len(),
    }
}

fn has_likelier_alternative(token: &ScoredToken) -> bool {
    token.alternatives.first().is_some_and(|alternative| alternative.logprob > token.logprob)
}

/// Drops the imports that open `new`, unless `old` has imports too. What the code needs is imported later, at the top
/// of its file.
fn without_new_imports(old: &str, new: &str) -> String {
    let is_import = |line: &str| ["import ", "from ", "use "].iter().any(|keyword| line.starts_with(keyword));
    let had_imports = old.lines().any(is_import);
    let kept = new.trim_end().lines().skip_while(|line| !had_imports && (line.is_empty() || is_import(line)));
    kept.collect::<Vec<_>>().join("\n")
}
