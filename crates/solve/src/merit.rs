//! Chooses among patches that pass: the smallest and likeliest.

use kinglet_lang::line_start;
use kinglet_model::{Cancel, ModelError, Passage, Scorer};

use crate::patch::{Edit, changed_words};
use crate::site::Site;

/// In nats. Removing a word costs more than adding one, since shorter code is always likelier
/// and what goes may be behaviour that no test covers.
const REMOVED_WORD: f32 = 0.9;
const ADDED_WORD: f32 = 0.3;

pub fn size(site: &Site, edit: &Edit) -> f32 {
    let new = site.edited(edit);
    let (removed, added) = changed_words(&site.passage.text, &new);
    removed.len() as f32 * REMOVED_WORD + added.len() as f32 * ADDED_WORD
}

/// How much likelier the model finds a scored site after `edit`, in nats.
pub fn gain(scorer: &mut dyn Scorer, site: &Site, edit: &Edit, cancel: &Cancel) -> Result<f32, ModelError> {
    // What comes before the edited line is the same on both sides, and is in the cache.
    let same = site.text()[..line_start(site.text(), edit.span.start)].trim_end().len().max(site.span.start);
    let new = site.edited(edit);
    let (before, after) = new.split_at_checked(same - site.span.start).unwrap_or(("", &new));
    let prefill = format!("{}{before}", site.passage.prefill);
    let passage = Passage { messages: site.passage.messages.clone(), prefill, text: after.to_owned() };
    let now: f32 = scorer.score(&passage, cancel)?.iter().map(|token| token.logprob).sum();
    let was: f32 = site.scores.iter().filter(|token| token.span.end > same).map(|token| token.logprob).sum();
    Ok(now - was)
}
