//! Scores regions by the search terms in their text, their name and their place, which is their path and owner.

use std::collections::HashMap;

use super::ranking::Ranking;
use crate::map::store::RegionId;
use crate::map::{Map, MapError};
use crate::name_parts;

const MAX_TERMS: usize = 32;
const MAX_SUGGESTIONS: usize = 8;
/// For a term in more regions than this, presence alone counts, which is much quicker to find than BM25.
const MAX_BM25_MATCHES: usize = 1200;
/// This many of the best regions are read from the store and ranked.
const SHORTLIST_LENGTH: usize = 120;

/// Multiplies a term's rarity for a region that has the term in its name.
const NAME_WEIGHT: f32 = 1.1;
/// Multiplies a term's rarity for a region that has the term in its path or its owner.
const PLACE_WEIGHT: f32 = 0.7;
/// Multiplies the rarity of a term that is too common for BM25, for a region that has the term anywhere.
const PRESENCE_WEIGHT: f32 = 0.7;
/// A term that is found only as part of a longer word, or abbreviated, weighs at most this much.
const INEXACT_WEIGHT: f32 = 0.5;
/// A suggested term weighs this much, where one from the text weighs 1.
const SUGGESTION_WEIGHT: f32 = 0.5;

/// A term of at least this length may also match the start of a longer word.
const MIN_PREFIX_LENGTH: usize = 4;
/// A term is cut to these lengths in turn to find its abbreviation, such as `config` for "configuration".
const ABBREVIATION_LENGTHS: [usize; 4] = [6, 5, 4, 3];
/// An abbreviation is at least this much shorter than its term.
const MIN_ABBREVIATION_SAVING: usize = 3;

/// What the terms have earned for one region.
#[derive(Default)]
struct TermScores {
    /// The score for terms in the region's text and place.
    text_score: f32,
    name_score: f32,
    terms_in_name: usize,
}

impl TermScores {
    /// Returns the score that the region gets if the terms cover its whole name.
    fn upper_bound(&self) -> f32 {
        self.text_score + self.name_score
    }

    /// Returns the score of a region with this `name`, which counts for less the more of its parts no term matched.
    fn total(&self, name: &str) -> f32 {
        let coverage = (self.terms_in_name as f32 / name_parts(name).len().max(1) as f32).min(1.0);
        self.text_score + self.name_score * coverage.sqrt()
    }
}

/// The regions that hold a term, and the spelling of it that found them.
struct TermMatches {
    query: String,
    weight: f32,
    regions: Vec<RegionId>,
}

impl Map {
    /// Ranks the regions that best match `terms` and, with less weight, `suggestions`.
    pub(super) fn rank_by_terms(&self, terms: &[String], suggestions: &[String]) -> Result<Ranking, MapError> {
        let region_count = self.store.count_regions()?;
        let mut scores = HashMap::new();
        for term in terms.iter().take(MAX_TERMS) {
            self.add_scores(&mut scores, &self.match_term(term, 1.0)?, region_count)?;
        }
        for term in suggestions.iter().filter(|term| !terms.contains(term)).take(MAX_SUGGESTIONS) {
            self.add_scores(&mut scores, &self.match_term(term, SUGGESTION_WEIGHT)?, region_count)?;
        }
        let mut ranking = Ranking::default();
        for (id, region_scores) in shortlist(scores) {
            let region = self.store.region(id)?;
            ranking.add(&region, region_scores.total(&region.name));
        }
        Ok(ranking)
    }

    /// Looks for `term` as it is, and failing that in each of its inexact spellings in turn.
    fn match_term(&self, term: &str, weight: f32) -> Result<TermMatches, MapError> {
        let query = format!("\"{term}\"");
        let mut matches = TermMatches { regions: self.store.matching(&query)?, query, weight };
        for query in inexact_queries(term) {
            if !matches.regions.is_empty() {
                break;
            }
            matches = TermMatches { regions: self.store.matching(&query)?, query, weight: weight.min(INEXACT_WEIGHT) };
        }
        Ok(matches)
    }

    /// Credits one term to the regions that have it in their text, their place or their name.
    fn add_scores(
        &self,
        scores: &mut HashMap<RegionId, TermScores>,
        matches: &TermMatches,
        region_count: u32,
    ) -> Result<(), MapError> {
        let query = &matches.query;
        let rarity = inverse_frequency(matches.regions.len(), region_count) * matches.weight;
        if matches.regions.len() > MAX_BM25_MATCHES {
            for &id in &matches.regions {
                scores.entry(id).or_default().text_score += rarity * PRESENCE_WEIGHT;
            }
        } else {
            for (id, bm25) in self.store.matching_with_bm25(query)? {
                scores.entry(id).or_default().text_score += bm25 * matches.weight;
            }
        }
        for id in self.store.matching(&format!("place:{query}"))? {
            scores.entry(id).or_default().text_score += rarity * PLACE_WEIGHT;
        }
        for id in self.store.matching(&format!("name:{query}"))? {
            let region_scores = scores.entry(id).or_default();
            region_scores.name_score += rarity * NAME_WEIGHT;
            region_scores.terms_in_name += 1;
        }
        Ok(())
    }
}

/// Returns full-text queries for longer words that begin with `term`, and then for ever shorter abbreviations of it.
fn inexact_queries(term: &str) -> Vec<String> {
    let mut queries = Vec::new();
    if term.len() >= MIN_PREFIX_LENGTH {
        queries.push(format!("\"{term}\"*"));
    }
    for length in ABBREVIATION_LENGTHS {
        if length + MIN_ABBREVIATION_SAVING <= term.len()
            && let Some(abbreviation) = term.get(..length)
        {
            queries.push(format!("\"{abbreviation}\""));
        }
    }
    queries
}

/// Computes BM25's inverse document frequency for a term that is in `matching` of `total` regions.
fn inverse_frequency(matching: usize, total: u32) -> f32 {
    (1.0 + (total as f32 - matching as f32 + 0.5) / (matching as f32 + 0.5)).ln()
}

/// Keeps the regions that could score highest, in no particular order.
fn shortlist(scores: HashMap<RegionId, TermScores>) -> Vec<(RegionId, TermScores)> {
    let mut scores: Vec<(RegionId, TermScores)> = scores.into_iter().collect();
    if scores.len() > SHORTLIST_LENGTH {
        scores.select_nth_unstable_by(SHORTLIST_LENGTH, |(left_id, left), (right_id, right)| {
            right.upper_bound().total_cmp(&left.upper_bound()).then(left_id.cmp(right_id))
        });
        scores.truncate(SHORTLIST_LENGTH);
    }
    scores
}
