//! Adds up the scores of regions, and weighs them by what kind of region a request is likely to mean.

use kinglet_base::ProjectPath;
use kinglet_lang::DefinitionKind;
use std::collections::HashMap;

use crate::Region;

/// Multiplies the score of a nameless region, such as the imports, in a file that the request names.
const NAMELESS_IN_NAMED_FILE_WEIGHT: f32 = 0.8;
/// Multiplies the score of any region outside the files that the request names, if it names some.
const OUTSIDE_NAMED_FILES_WEIGHT: f32 = 0.35;
/// Multiplies the score of a test if the request speaks of tests.
const WANTED_TEST_WEIGHT: f32 = 0.6;
/// Multiplies the score of a test if the request does not speak of tests.
const UNWANTED_TEST_WEIGHT: f32 = 0.35;
/// Multiplies the score of prose if the request does not speak of documentation.
const UNWANTED_PROSE_WEIGHT: f32 = 0.4;
/// Multiplies the score of a nameless region if the request names no file.
const NAMELESS_WEIGHT: f32 = 0.6;

/// A request speaks of tests if one of its terms begins with one of these.
const TEST_WORDS: [&str; 2] = ["test", "spec"];
/// A request speaks of documentation if one of its terms begins with one of these.
const DOCUMENTATION_WORDS: [&str; 4] = ["readme", "docs", "documentation", "changelog"];

/// A region that a search has found.
#[derive(Debug, Clone, PartialEq)]
pub struct Hit {
    /// The region that fits the clues.
    pub region: Region,
    /// How well it fits. Higher is better, and scores compare only within one search.
    pub score: f32,
    /// Whether the text gives the region's name, or a line in it.
    pub is_named: bool,
}

/// The regions that one search has found so far.
#[derive(Default)]
pub struct Ranking(HashMap<Region, RegionScore>);

#[derive(Default)]
struct RegionScore {
    score: f32,
    is_named: bool,
}

impl Ranking {
    pub fn add(&mut self, region: &Region, score: f32) {
        self.0.entry(region.clone()).or_default().score += score;
    }

    /// Records that the text gives the name of `region`, or a line in it.
    pub fn mark_named(&mut self, region: &Region) {
        self.0.entry(region.clone()).or_default().is_named = true;
    }

    pub fn score_of(&self, region: &Region) -> f32 {
        self.0.get(region).map_or(0.0, |tally| tally.score)
    }

    /// Returns the highest score, but at least 1, so that bonuses scaled by it count even if no word matched.
    pub fn best_score(&self) -> f32 {
        self.0.values().map(|tally| tally.score).fold(1.0, f32::max)
    }

    /// Multiplies each score by its region's `weight`, and returns the best `limit`. Ties go by path and line.
    pub fn best_hits(&self, limit: usize, weight: impl Fn(&Region) -> f32) -> Vec<Hit> {
        let mut hits = Vec::new();
        for (region, tally) in &self.0 {
            hits.push(Hit { region: region.clone(), score: tally.score * weight(region), is_named: tally.is_named });
        }
        hits.sort_by(|left, right| {
            right
                .score
                .total_cmp(&left.score)
                .then_with(|| left.region.path.cmp(&right.region.path))
                .then(left.region.heading.cmp(&right.region.heading))
        });
        hits.truncate(limit);
        hits
    }
}

/// Says how likely one request is to mean each kind of region.
pub struct RegionWeights<'f> {
    named_files: &'f [&'f ProjectPath],
    is_about_tests: bool,
    is_about_documentation: bool,
}

impl<'f> RegionWeights<'f> {
    pub fn new(terms: &[String], named_files: &'f [&'f ProjectPath]) -> Self {
        let is_about = |words: &[&str]| terms.iter().any(|term| words.iter().any(|word| term.starts_with(word)));
        Self {
            named_files,
            is_about_tests: is_about(&TEST_WORDS),
            is_about_documentation: is_about(&DOCUMENTATION_WORDS),
        }
    }

    /// Returns the factor, of at most 1, by which the score of `region` is multiplied.
    pub fn of(&self, region: &Region) -> f32 {
        let is_nameless = region.kind == DefinitionKind::Other && region.name.is_empty();
        if self.named_files.contains(&&region.path) {
            if is_nameless { NAMELESS_IN_NAMED_FILE_WEIGHT } else { 1.0 }
        } else if !self.named_files.is_empty() {
            OUTSIDE_NAMED_FILES_WEIGHT
        } else if region.is_test {
            if self.is_about_tests { WANTED_TEST_WEIGHT } else { UNWANTED_TEST_WEIGHT }
        } else if region.kind == DefinitionKind::Prose && !self.is_about_documentation {
            UNWANTED_PROSE_WEIGHT
        } else if is_nameless {
            NAMELESS_WEIGHT
        } else {
            1.0
        }
    }
}
