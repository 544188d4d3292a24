//! A change to existing code: gathers candidates for the likeliest places, ranks them, and verifies the best.

use kinglet_index::{WordKind, indentation, words};
use std::collections::HashSet;

use super::places::Place;
use super::request::{numbers_in, word_starts};
use super::rewrite::{Draft, Rewriting};
use super::{Guide, Guided, Offer};
use crate::patch::{Edit, Patch, changed_words, hunks};

const MOST_ROUNDS: u32 = 5;
const MOST_PLACES: usize = 3;
/// Of the best place's weight.
const RIVAL_WEIGHT: f32 = 0.7;
const LEAST_WEIGHT: f32 = 0.4;
/// How many of a place's candidates the model judges.
const SHORTLIST: usize = 5;
const MOST_VERIFIED: usize = 3;
/// In nats.
const PRIOR: f32 = 0.5;
const PLACE: f32 = 4.0;
/// By how much a candidate must make the request likelier than no change does.
const LEAST_GAIN: f32 = 1.0;
/// A candidate that is this much worse than one that failed the tests does something else.
const FALLBACK: f32 = 6.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Any,
    /// Exactly one line is replaced, and keeps its indentation.
    OneLine,
}

#[derive(Clone)]
pub struct Ranked {
    pub place: Place,
    pub code: String,
    /// The whole file, with its imports.
    pub text: String,
    pub merit: f32,
}

impl Guide<'_, '_> {
    pub fn change(&mut self, places: &[Place], extent: Extent) -> Guided<Offer> {
        let is_eligible =
            |place: &&Place| place.weight >= LEAST_WEIGHT && place.region.is_test == places[0].region.is_test;
        let mut works =
            Vec::from_iter(places.iter().filter(is_eligible).take(MOST_PLACES).map(|place| self.rewriting(place)));
        let (mut seen, mut best_merit) = (HashSet::new(), f32::MIN);
        let offer = self.rounds(MOST_ROUNDS, |guide, round| {
            let is_due = |work: &&mut Rewriting| {
                round > 0 || (work.place.weight >= RIVAL_WEIGHT && (work.place.is_named || !places[0].is_named))
            };
            let mut ranked = Vec::new();
            for work in works.iter_mut().filter(is_due).take(if round == 0 { 2 } else { MOST_PLACES }) {
                if round == 0 {
                    guide.decided(format!("Looking at {}", work.place.region));
                }
                ranked.extend(guide.ranked(work, extent, &mut seen)?);
            }
            ranked.sort_by(|a, b| b.merit.total_cmp(&a.merit));
            for candidate in ranked.iter().take(MOST_VERIFIED) {
                best_merit = best_merit.max(candidate.merit);
                if candidate.merit >= best_merit - FALLBACK
                    && let Some(offer) = guide.tried(candidate, places, extent)?
                {
                    return Ok(Some(offer));
                }
            }
            Ok(None)
        })?;
        offer.map_or_else(
            || self.gave_up(Vec::from_iter(works.iter().map(|it| it.place.region.to_string())).join(" or ")),
            Ok,
        )
    }

    /// One more round of candidates for a place, best first. `seen` holds those of earlier rounds.
    pub(super) fn ranked(
        &mut self,
        work: &mut Rewriting,
        extent: Extent,
        seen: &mut HashSet<String>,
    ) -> Guided<Vec<Ranked>> {
        let (drafts, place) = (self.drafts(work)?, &work.place);
        let (old, mut merged) = (place.code(), Vec::<Draft>::new());
        for Draft { code, prior } in drafts {
            let code = if extent == Extent::OneLine { one_line(old, &code) } else { Some(with_commas(place, code)) };
            let Some(code) = code.filter(|code| !code.split_whitespace().eq(old.split_whitespace())) else { continue };
            match merged.iter_mut().find(|known| known.code == code) {
                Some(known) => known.prior = (known.prior.exp() + prior.exp()).ln(),
                None => merged.push(Draft { code, prior }),
            }
        }
        let rough = |draft: &Draft| self.request.fit(place.source.language, old, &draft.code) + draft.prior * PRIOR;
        let mut drafts = Vec::from_iter(merged.into_iter().map(|draft| (rough(&draft), draft.code, draft.prior)));
        drafts.sort_by(|a, b| b.0.total_cmp(&a.0));

        self.doing("Ranking the candidates");
        let (unchanged, mut ranked, mut judged) = (self.likelihood(place, old)?, Vec::new(), 0);
        for (rough, code, prior) in drafts {
            let text = Edit::new(place.span.clone(), &code).apply(&place.source.text).unwrap_or_default();
            if judged == SHORTLIST || !seen.insert(text.clone()) {
                continue;
            } else if is_pointless(old, &code) {
                self.means.trials.reject::<()>("repeated a line or could never run");
                continue;
            }
            let Some(text) = self.sound(&place.region.path, text)? else { continue };
            judged += 1;
            let likelihood = self.likelihood(place, &code)?;
            let merit = rough + likelihood.unwrap_or(0.0) + place.weight.ln() * PLACE;
            eprintln!(
                "DBG {merit:.1} rough {rough:.1} prior {prior:.1} gain {:.1} {:?}",
                likelihood.unwrap_or(0.0) - unchanged.unwrap_or(0.0),
                hunks(old, &code).iter().map(|h| (&old[h.span.clone()], h.text.clone())).collect::<Vec<_>>()
            );
            match likelihood.zip(unchanged) {
                Some((with, without)) if with - without < LEAST_GAIN && extent == Extent::Any => {
                    self.means.trials.reject::<()>("did not bear on the request");
                }
                _ => ranked.push(Ranked { place: place.clone(), code, text, merit }),
            }
        }
        ranked.sort_by(|a, b| b.merit.total_cmp(&a.merit));
        Ok(ranked)
    }

    fn tried(&mut self, candidate: &Ranked, places: &[Place], extent: Extent) -> Guided<Option<Offer>> {
        let mut patch = Patch::from([(candidate.place.region.path.clone(), candidate.text.clone())]);
        let caveats = if extent == Extent::Any { self.spread(candidate, places, &mut patch)? } else { Vec::new() };
        let offer = match self.replaced_value(candidate) {
            Some([old, new]) => {
                let expects_old =
                    |output: &str| [&old, &new].iter().all(|value| word_starts(output, value).next().is_some());
                self.confirmed(&patch, expects_old)?
            }
            None => self.verified(&patch)?,
        };
        Ok(offer.map(|offer| Offer { caveats, ..offer }))
    }

    /// The old value and the new, if all that a candidate does is put in one that the request gives.
    pub(super) fn replaced_value(&self, candidate: &Ranked) -> Option<[String; 2]> {
        let (old, new) = (candidate.place.code(), candidate.code.as_str());
        let numbers = numbers_in(old).zip(numbers_in(new)).find(|(a, b)| old[a.clone()] != new[b.clone()]);
        if let Some((a, b)) = numbers.filter(|(a, b)| old[..a.start] == new[..b.start] && old[a.end..] == new[b.end..])
        {
            return self.request.has_word(&new[b.clone()]).then(|| [old[a].to_owned(), new[b].to_owned()]);
        }
        let (removed, added) = changed_words(old, new);
        let ([old], [new]) = (&removed[..], &added[..]) else { return None };
        let values = [old, new].map(|text| text.trim_matches(['"', '\'']).to_owned());
        (words(new).all(|word| word.kind == WordKind::Quoted) && self.request.has_word(&values[1])).then_some(values)
    }
}

/// `new`, if it replaces just one line of `old`, with that line's own indentation.
fn one_line(old: &str, new: &str) -> Option<String> {
    let [hunk] = &hunks(&format!("{old}\n"), &format!("{new}\n"))[..] else { return None };
    let span = hunk.span.start..hunk.span.end.checked_sub(1)?;
    let (line, written) = (old.get(span.clone())?, hunk.text.trim());
    let is_one = !line.contains('\n') && !written.contains('\n') && !written.is_empty();
    Edit::new(span, format!("{}{written}", indentation(line))).apply(old).filter(|_| is_one)
}

/// JSON wants a comma between items and none after the last, which a new line seldom gets right.
fn with_commas(place: &Place, code: String) -> String {
    if place.region.path.extension() != "json" {
        return code;
    }
    let lines = Vec::from_iter(code.lines());
    let mended = lines.iter().enumerate().map(|(index, line)| {
        let bare = line.trim_end().trim_end_matches(',');
        let has_comma = match lines.get(index + 1) {
            Some(next) => {
                !next.trim_start().starts_with(['}', ']']) && !bare.ends_with(['{', '[', ':']) && !bare.is_empty()
            }
            None => place.code().ends_with(','),
        };
        format!("{bare}{}", if has_comma { "," } else { "" })
    });
    Vec::from_iter(mended).join("\n")
}

/// Whether `new` only adds what `old` has, or puts code straight after a return.
fn is_pointless(old: &str, new: &str) -> bool {
    let dead_lines = |code: &str| {
        let lines = Vec::from_iter(code.lines().filter(|line| !line.trim().is_empty()));
        let leaves = |line: &str| ["return ", "raise ", "throw "].iter().any(|it| line.trim_start().starts_with(it));
        let is_dead = |pair: &&[&str]| {
            leaves(pair[0])
                && indentation(pair[0]) == indentation(pair[1])
                && !pair[1].trim_start().starts_with(['}', ')', ']'])
        };
        lines.windows(2).filter(is_dead).count()
    };
    let is_repeat = |hunk: &Edit| {
        hunk.span.is_empty() && hunk.text.lines().all(|line| old.lines().any(|it| it.trim() == line.trim()))
    };
    dead_lines(new) > dead_lines(old) || hunks(&format!("{old}\n"), &format!("{new}\n")).iter().all(is_repeat)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_one_line_fix_keeps_its_indentation_and_touches_no_other_line() {
        let old = "if a:\n    b = 1\n    c = 2";
        assert_eq!(one_line(old, "if a:\nb = 3\n    c = 2").unwrap(), "if a:\n    b = 3\n    c = 2");
        for new in ["if a:\n    b = 3\n    c = 4", "if a:\n    c = 2", "if a:\n    b = 1\n    d()\n    c = 2"] {
            assert_eq!(one_line(old, new), None, "{new}");
        }
    }
}
