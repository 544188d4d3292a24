//! A change to existing code: gathers candidates for the likeliest places, ranks them, and verifies the best.

use kinglet_lang::{Kind, Syntax, WordKind, words};
use kinglet_workspace::edit::indentation;
use std::collections::HashSet;

use super::places::Place;
use super::remarks::keeping_line_ends;
use super::request::numbers_in;
use super::rewrite::{Draft, Rewriting};
use super::{Guide, Guided, Offer};
use crate::edit::{Edit, Patch, changed_words, hunks};

const MOST_PLACES: usize = 3;
/// Of the best place's weight.
const LEAST_WEIGHT: f32 = 0.5;
const MOST_VERIFIED: usize = 3;
/// In nats.
const PLACE: f32 = 3.0;
/// A candidate that is this much worse than one that failed the tests does something else.
const FALLBACK: f32 = 1.5;
/// No change is better than one with less merit than this.
const LEAST_MERIT: f32 = -0.8;
/// Which place gets another round, and the merit that then ends the search.
const SCHEDULE: [(usize, f32); 7] =
    [(0, 0.5), (0, 0.2), (1, 0.0), (1, -0.4), (2, -0.4), (0, LEAST_MERIT), (0, LEAST_MERIT)];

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
        let is_eligible = |place: &&Place| {
            let first = &places[0];
            place.weight >= LEAST_WEIGHT
                && place.region.is_test == first.region.is_test
                && (place.is_named || !first.is_named)
        };
        let mut works =
            Vec::from_iter(places.iter().filter(is_eligible).take(MOST_PLACES).map(|place| self.rewriting(place)));
        let (mut dropped, mut failed) = (HashSet::new(), f32::MIN);
        let mut try_best = |guide: &mut Self, works: &[Rewriting], bar: f32| {
            let mut ranked = Vec::new();
            for work in works {
                ranked.extend(guide.ranked(work, extent, &mut dropped)?);
            }
            ranked.sort_by(|a, b| b.merit.total_cmp(&a.merit));
            for candidate in ranked.iter().take(MOST_VERIFIED) {
                if candidate.merit >= bar.max(failed - FALLBACK) {
                    if let Some(offer) = guide.tried(candidate, places, extent)? {
                        return Ok(Some(offer));
                    }
                    failed = failed.max(candidate.merit);
                    dropped.insert(candidate.code.clone());
                }
            }
            Ok(None)
        };
        let mut offer = self.rounds(SCHEDULE.len() as u32, |guide, round| {
            let (index, bar) = SCHEDULE[round as usize];
            if let Some(work) = works.get_mut(index) {
                if work.rounds == 0 {
                    guide.decided(format!("Looking at {}", work.place.region));
                }
                guide.draft_more(work)?;
                if let Some(new) = guide.new_name(work).filter(|_| extent == Extent::Any) {
                    return guide.rename(&work.place.region.name, &new, places).map(Some);
                }
            }
            try_best(guide, &works, bar)
        })?;
        if offer.is_none() {
            // Where the user gave the lines, the model's best guess is what was asked for.
            offer = try_best(self, &works, if extent == Extent::OneLine { f32::MIN } else { LEAST_MERIT })?;
        }
        offer.map_or_else(
            || self.gave_up(Vec::from_iter(works.iter().map(|it| it.place.region.to_string())).join(" or ")),
            Ok,
        )
    }

    /// A place's best candidates, best first. `dropped` holds those that are known to be no good.
    pub(super) fn ranked(
        &mut self,
        work: &Rewriting,
        extent: Extent,
        dropped: &mut HashSet<String>,
    ) -> Guided<Vec<Ranked>> {
        let (place, old, mut merged) = (&work.place, work.place.code(), Vec::<Draft>::new());
        for &Draft { ref code, prior } in &work.drafts {
            let code =
                if extent == Extent::OneLine { one_line(old, code) } else { Some(with_commas(place, code.clone())) };
            let code = match code {
                Some(code) if !self.request.is_about_remarks() => {
                    Some(keeping_line_ends(place.source.language, old, &code))
                }
                code => code,
            };
            let Some(code) = code.filter(|code| !code.split_whitespace().eq(old.split_whitespace())) else { continue };
            match merged.iter_mut().find(|known| known.code == code) {
                Some(known) => known.prior = (known.prior.exp() + prior.exp()).ln(),
                None => merged.push(Draft { code, prior }),
            }
        }
        let merit = |draft: &Draft| draft.prior + self.request.fit(place, &draft.code) + place.weight.ln() * PLACE;
        let mut drafts = Vec::from_iter(merged.into_iter().map(|draft| (merit(&draft), draft.code)));
        drafts.sort_by(|a, b| b.0.total_cmp(&a.0));

        let definitions = |text: &str| {
            let outline = Syntax::parse(place.source.language, text).outline().into_iter();
            Vec::from_iter(outline.filter(|it| matches!(it.kind, Kind::Function | Kind::Type)).map(|it| it.name))
        };
        let defined = definitions(&place.source.text);
        // Where the user gave the lines, anything in them may change.
        let may_define = place.region.name.is_empty() || !place.source.language.has_grammar();
        let mut ranked = Vec::new();
        for (merit, code) in drafts {
            if ranked.len() == MOST_VERIFIED || dropped.contains(&code) {
                continue;
            }
            let text = Edit::new(place.span.clone(), &code).apply(&place.source.text).unwrap_or_default();
            let sound = match () {
                () if is_pointless(old, &code) => self.means.trials.reject("repeated a line or could never run"),
                () if merit < LEAST_MERIT && extent == Extent::Any => {
                    self.means.trials.reject("did not bear on the request")
                }
                () if !may_define && definitions(&text) != defined => {
                    self.means.trials.reject("added or renamed a definition")
                }
                () => self.sound(&place.region.path, text)?,
            };
            match sound {
                Some(text) => ranked.push(Ranked { place: place.clone(), code, text, merit }),
                None => drop(dropped.insert(code)),
            }
        }
        Ok(ranked)
    }

    fn tried(&mut self, candidate: &Ranked, places: &[Place], extent: Extent) -> Guided<Option<Offer>> {
        let mut patch = Patch::from([(candidate.place.region.path.clone(), candidate.text.clone())]);
        let caveats = if extent == Extent::Any { self.spread(candidate, places, &mut patch)? } else { Vec::new() };
        let offer = match self.replaced_value(candidate) {
            Some([old, new]) => self.with_tests_updated(&patch, &old, &new)?,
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
