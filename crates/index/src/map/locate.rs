//! Ranks regions for a request, a traceback or a failure: by its words, then by the names, files
//! and lines that it gives exactly, then by what the best regions refer to.

use kinglet_runner::{Frame, Locator};
use kinglet_workspace::ProjectPath;
use std::collections::HashMap;

use super::store::RegionId;
use super::{Map, MapError};
use crate::{Region, looks_like_code, name_parts, search_terms};
use kinglet_lang::{Kind, Usage, WordKind, words};

const LONGEST_TEXT: usize = 20_000;
const MOST_TERMS: usize = 32;
/// For a term in more regions than this, presence alone counts, which is much quicker to find.
const MOST_WEIGHED: usize = 1200;
const SHORTLIST: usize = 120;
const FOLLOWED: usize = 5;

/// Of a term's rarity, where it is found.
const IN_NAME: f32 = 1.1;
const IN_PLACE: f32 = 0.7;
const ABBREVIATED: f32 = 0.5;
const SUGGESTED: f32 = 0.5;
/// Of the best score that words alone give.
const NAMED: f32 = 0.8;
const TRACED: f32 = 1.2;
const IN_NAMED_FILE: f32 = 0.3;
/// Of a region's score, for what it refers to.
const FLOW: f32 = 0.3;

#[derive(Debug, Clone, Copy, Default)]
pub struct Clues<'c> {
    pub text: &'c str,
    /// Other words that the code may use for the same things.
    pub suggestions: &'c str,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Hit {
    pub region: Region,
    pub score: f32,
    /// The text gives its name, or a line in it.
    pub is_named: bool,
}

/// For one region.
#[derive(Default, Clone, Copy)]
struct Evidence {
    score: f32,
    name_score: f32,
    name_terms: usize,
}

#[derive(Default)]
struct Ranking(HashMap<Region, (f32, bool)>);

impl Ranking {
    fn add(&mut self, region: &Region, score: f32, is_named: bool) {
        let entry = self.0.entry(region.clone()).or_default();
        *entry = (entry.0 + score, entry.1 || is_named);
    }

    fn sorted(&self, weight: impl Fn(&Region) -> f32) -> Vec<Hit> {
        let hits = self.0.iter().map(|(region, &(score, is_named))| Hit {
            score: score * weight(region),
            region: region.clone(),
            is_named,
        });
        let mut hits = Vec::from_iter(hits);
        hits.sort_by(|a, b| {
            b.score
                .total_cmp(&a.score)
                .then_with(|| (&a.region.path, a.region.heading).cmp(&(&b.region.path, b.region.heading)))
        });
        hits
    }
}

impl Map {
    /// Best first.
    pub fn locate(&self, clues: Clues, most: usize) -> Result<Vec<Hit>, MapError> {
        let text = &clues.text[..clues.text.floor_char_boundary(LONGEST_TEXT)];
        let (frames, files) = (self.frames(text), self.files_in_text(text));
        // A path says where, and its words would only match other things.
        let worded = text.split_whitespace().filter(|word| !word.contains('.') || self.files_in_text(word).is_empty());
        let terms = search_terms(&Vec::from_iter(worded).join(" "));
        let mut ranking = self.by_words(&terms, &search_terms(clues.suggestions))?;
        let best = ranking.0.values().map(|(score, _)| *score).fold(1.0, f32::max);

        for (name, certainty) in names_in(text) {
            let symbols =
                Vec::from_iter(self.symbols(name)?.into_iter().filter(|it| it.name == name && it.kind != Kind::Entry));
            let share = best * NAMED * certainty / (symbols.len() as f32).sqrt();
            symbols.iter().take(20).for_each(|symbol| ranking.add(symbol, share, certainty == 1.0));
        }
        for (depth, frame) in frames.iter().enumerate().take(12) {
            let regions = self.regions_in(&frame.path)?;
            regions
                .iter()
                .filter(|it| it.lines.contains(&frame.line))
                .for_each(|it| ranking.add(it, best * TRACED / (1 + depth) as f32, true));
        }
        let files = if frames.is_empty() { files } else { Vec::new() };
        for path in files.iter().take(8) {
            self.regions_in(path)?.iter().for_each(|region| ranking.add(region, best * IN_NAMED_FILE, false));
        }

        let is_about = |words: &[&str]| terms.iter().any(|term| words.iter().any(|word| term.starts_with(word)));
        let (about_tests, about_docs) =
            (is_about(&["test", "spec"]), is_about(&["readme", "docs", "documentation", "changelog"]));
        let weight = |region: &Region| match region.kind {
            Kind::Other if region.name.is_empty() && files.contains(&&region.path) => 0.8,
            _ if files.contains(&&region.path) => 1.0,
            _ if !files.is_empty() => 0.35,
            _ if region.is_test && about_tests => 0.6,
            _ if region.is_test => 0.35,
            Kind::Prose if !about_docs => 0.4,
            Kind::Other if region.name.is_empty() => 0.6,
            _ => 1.0,
        };
        for hit in ranking
            .sorted(|region| f32::max(weight(region), if region.is_test { 0.7 } else { 0.0 }))
            .iter()
            .take(FOLLOWED)
        {
            let mut targets = Vec::from_iter(
                self.links_from(&hit.region)?.into_iter().filter(|it| it.usage != Usage::Import).map(|it| it.to),
            );
            targets.dedup();
            // Most goes to those that the words point to as well.
            let own = |region: &Region| ranking.0.get(region).map_or(0.0, |it| it.0) + best / 10.0;
            let shares = Vec::from_iter(targets.iter().map(own));
            let total = shares.iter().sum::<f32>().max(best / 2.0);
            targets
                .iter()
                .zip(shares)
                .for_each(|(target, share)| ranking.add(target, hit.score * FLOW * share / total, false));
        }
        Ok(ranking.sorted(weight).into_iter().take(most).collect())
    }

    /// The project's lines that a traceback in `text` passes through, innermost first.
    pub fn frames(&self, text: &str) -> Vec<Frame> {
        if !text.contains([':', '"']) {
            return Vec::new();
        }
        let is_mentioned = |path: &&ProjectPath| text.contains(path.file_name());
        Locator::new(&self.root, &ProjectPath::default(), self.files.iter().filter(is_mentioned).cloned().collect())
            .frames(text)
    }

    pub fn files_in_text(&self, text: &str) -> Vec<&ProjectPath> {
        let words = text
            .split(|c: char| c.is_whitespace() || "`'\",;:()?!@#".contains(c))
            .map(|word| word.trim_end_matches('.'));
        let words = words.filter(|word| word.contains(['.', '/']) || word.ends_with("file") && word.len() > 4).take(40);
        let mut files = Vec::from_iter(words.flat_map(|word| self.files_named(word)));
        files.dedup();
        files
    }

    fn by_words(&self, terms: &[String], suggestions: &[String]) -> Result<Ranking, MapError> {
        let (total, mut found) = (self.store.count_regions()? as f32, HashMap::<RegionId, Evidence>::new());
        let rarity = |count: usize| (1.0 + (total - count as f32 + 0.5) / (count as f32 + 0.5)).ln();
        let suggested = suggestions.iter().filter(|term| !terms.contains(term)).take(8).map(|term| (term, SUGGESTED));
        for (term, weight) in terms.iter().take(MOST_TERMS).map(|term| (term, 1.0)).chain(suggested) {
            let (mut query, mut weight) = (format!("\"{term}\""), weight);
            let mut matches = self.store.matching(&query)?;
            let shorter = [6, 5, 4, 3]
                .into_iter()
                .filter(|length| length + 3 <= term.len())
                .filter_map(|length| term.get(..length));
            let longer = (term.len() > 3).then(|| format!("\"{term}\"*"));
            for other in longer.into_iter().chain(shorter.map(|start| format!("\"{start}\""))) {
                if matches.is_empty() {
                    (matches, query, weight) = (self.store.matching(&other)?, other, weight.min(ABBREVIATED));
                }
            }
            let rare = rarity(matches.len()) * weight;
            if matches.len() > MOST_WEIGHED {
                matches.iter().for_each(|id| found.entry(*id).or_default().score += rare * 0.7);
            } else {
                self.store
                    .weighed(&query)?
                    .into_iter()
                    .for_each(|(id, bm25)| found.entry(id).or_default().score += bm25 * weight);
            }
            for id in self.store.matching(&format!("place:{query}"))? {
                found.entry(id).or_default().score += rare * IN_PLACE;
            }
            for id in self.store.matching(&format!("name:{query}"))? {
                let evidence = found.entry(id).or_default();
                (evidence.name_score, evidence.name_terms) =
                    (evidence.name_score + rare * IN_NAME, evidence.name_terms + 1);
            }
        }
        let mut found = Vec::from_iter(found);
        let by_score = |a: &(RegionId, Evidence), b: &(RegionId, Evidence)| {
            (b.1.score + b.1.name_score).total_cmp(&(a.1.score + a.1.name_score)).then(a.0.cmp(&b.0))
        };
        if found.len() > SHORTLIST {
            found.select_nth_unstable_by(SHORTLIST, by_score);
        }
        let mut ranking = Ranking::default();
        for (id, Evidence { score, name_score, name_terms }) in found.into_iter().take(SHORTLIST) {
            let region = self.store.region(id)?;
            let covered = (name_terms as f32 / name_parts(&region.name).len().max(1) as f32).min(1.0);
            ranking.add(&region, score + name_score * covered.sqrt(), false);
        }
        Ok(ranking)
    }
}

/// The words of `text` that may be names, each with how sure that is.
fn names_in(text: &str) -> Vec<(&str, f32)> {
    let mut names = Vec::new();
    for word in words(text).flat_map(|word| match word.kind {
        // An apostrophe opens no string in prose.
        WordKind::Quoted => {
            Vec::from_iter(words(&word.text[1..]).map(|inner| (inner.text, word.span.start + 1 + inner.span.start)))
        }
        _ => vec![(word.text, word.span.start)],
    }) {
        let (name, start) = word;
        let (before, after) = (&text[..start], &text[start + name.len()..]);
        let is_marked = after.starts_with(['(', '`']) || before.ends_with("::");
        let is_capitalised = name.starts_with(char::is_uppercase) && before.trim_end().ends_with(char::is_alphanumeric);
        let certainty = if looks_like_code(name) || is_marked {
            1.0
        } else if is_capitalised {
            0.5
        } else {
            0.0
        };
        if certainty > 0.0
            && name.len() > 1
            && names.iter().all(|(known, _)| *known != name)
            && names.len() < MOST_TERMS
        {
            names.push((name, certainty));
        }
    }
    names
}
