//! Ranks regions for a request, a traceback or a failure: by its words, then by the names, files
//! and lines that it gives exactly, then by what the best regions refer to.

mod full_text;
mod mentions;
mod ranking;

pub use ranking::Hit;

use kinglet_base::ProjectPath;
use kinglet_lang::{DefinitionKind, NameUsage};
use kinglet_runner::Frame;

use super::{Map, MapError};
use crate::{Region, search_terms};
use mentions::{Certainty, names_in};
use ranking::{Ranking, RegionWeights};

/// Only this much of a request's text is read.
const MAX_TEXT_BYTES: usize = 20_000;
/// A name in the text boosts at most this many of its definitions.
const MAX_DEFINITIONS_PER_NAME: usize = 20;
/// Only this many frames of a traceback count, from the innermost.
const MAX_FRAMES: usize = 12;
/// Only this many of the files that the text names get a bonus.
const MAX_NAMED_FILES: usize = 8;

/// A definition that the text names gains this multiple of the best score that words alone give.
const NAMED_BONUS: f32 = 0.8;
/// The innermost region of a traceback gains this multiple of the best score that words alone give.
const TRACEBACK_BONUS: f32 = 1.2;
/// Each region of a file that the text names gains this multiple of the best score that words alone give.
const NAMED_FILE_BONUS: f32 = 0.3;

/// The links of this many of the best regions are followed.
const FOLLOWED_REGIONS: usize = 5;
/// A followed region passes on up to this share of its score to what it refers to.
const PASSED_ON_SHARE: f32 = 0.3;
/// In choosing the regions to follow, a test weighs at least this much, since it leads to the code that it tests.
const FOLLOWED_TEST_WEIGHT: f32 = 0.7;
/// Each target of a followed region has a claim of the best score divided by this, on top of its own score.
const BASE_CLAIM_DIVISOR: f32 = 10.0;
/// The whole share is passed on only if the targets' claims add up to the best score divided by this.
const FULL_CLAIM_DIVISOR: f32 = 2.0;

/// What is known about the code that [`Map::locate`] should find.
#[derive(Debug, Clone, Copy, Default)]
pub struct LocateQuery<'c> {
    /// A request, a traceback or the output of a failing test.
    pub text: &'c str,
    /// Other words that the code may use for the same things. They count for less than the words of `text`.
    pub suggestions: &'c str,
}

impl Map {
    /// Finds up to `limit` regions that fit the `clues`, best first.
    pub fn locate(&self, clues: LocateQuery, limit: usize) -> Result<Vec<Hit>, MapError> {
        let text = &clues.text[..clues.text.floor_char_boundary(MAX_TEXT_BYTES)];
        let frames = self.frames(text);
        // The paths in a traceback are not files that the user has pointed to.
        let named_files = if frames.is_empty() { self.files_in_text(text) } else { Vec::new() };
        let terms = self.terms_outside_paths(text);

        let mut ranking = self.rank_by_terms(&terms, &search_terms(clues.suggestions))?;
        let best_score = ranking.best_score();
        self.boost_named_symbols(&mut ranking, text, best_score)?;
        self.boost_traceback(&mut ranking, &frames, best_score)?;
        self.boost_named_files(&mut ranking, &named_files, best_score)?;

        let weights = RegionWeights::new(&terms, &named_files);
        for hit in hits_to_follow(&ranking, &weights) {
            self.boost_link_targets(&mut ranking, &hit, best_score)?;
        }
        Ok(ranking.best_hits(limit, |region| weights.of(region)))
    }

    /// Returns the search terms of `text`, leaving out paths. A path says where, and its words would only match other
    /// things.
    fn terms_outside_paths(&self, text: &str) -> Vec<String> {
        let is_path = |word: &str| word.contains('.') && !self.files_in_text(word).is_empty();
        let words: Vec<&str> = text.split_whitespace().filter(|word| !is_path(word)).collect();
        search_terms(&words.join(" "))
    }

    /// Boosts the definitions of each name in `text`. The more a name has, the less each gains.
    fn boost_named_symbols(&self, ranking: &mut Ranking, text: &str, best_score: f32) -> Result<(), MapError> {
        for (name, certainty) in names_in(text) {
            let mut symbols = self.symbols(name)?;
            symbols.retain(|symbol| symbol.name == name && symbol.kind != DefinitionKind::Entry);
            let bonus = best_score * NAMED_BONUS * certainty.weight() / (symbols.len() as f32).sqrt();
            for symbol in symbols.iter().take(MAX_DEFINITIONS_PER_NAME) {
                ranking.add(symbol, bonus);
                if certainty == Certainty::Sure {
                    ranking.mark_named(symbol);
                }
            }
        }
        Ok(())
    }

    /// Boosts the regions that a traceback passes through, the innermost most.
    fn boost_traceback(&self, ranking: &mut Ranking, frames: &[Frame], best_score: f32) -> Result<(), MapError> {
        for (depth, frame) in frames.iter().enumerate().take(MAX_FRAMES) {
            let regions = self.regions_in(&frame.path)?;
            for region in regions.iter().filter(|region| region.lines.contains(&frame.line)) {
                ranking.add(region, best_score * TRACEBACK_BONUS / (1 + depth) as f32);
                ranking.mark_named(region);
            }
        }
        Ok(())
    }

    fn boost_named_files(
        &self,
        ranking: &mut Ranking,
        files: &[&ProjectPath],
        best_score: f32,
    ) -> Result<(), MapError> {
        for path in files.iter().take(MAX_NAMED_FILES) {
            for region in self.regions_in(path)? {
                ranking.add(&region, best_score * NAMED_FILE_BONUS);
            }
        }
        Ok(())
    }

    /// Shares part of the score of `hit` among what it refers to. Most goes to those that the words point to as well.
    fn boost_link_targets(&self, ranking: &mut Ranking, hit: &Hit, best_score: f32) -> Result<(), MapError> {
        let links = self.links_from(&hit.region)?;
        let mut targets: Vec<Region> =
            links.into_iter().filter(|link| link.usage != NameUsage::Import).map(|link| link.to).collect();
        targets.dedup();
        let claims: Vec<f32> =
            targets.iter().map(|target| ranking.score_of(target) + best_score / BASE_CLAIM_DIVISOR).collect();
        let total = claims.iter().sum::<f32>().max(best_score / FULL_CLAIM_DIVISOR);
        for (target, claim) in targets.iter().zip(claims) {
            ranking.add(target, hit.score * PASSED_ON_SHARE * claim / total);
        }
        Ok(())
    }
}

fn hits_to_follow(ranking: &Ranking, weights: &RegionWeights) -> Vec<Hit> {
    ranking.best_hits(FOLLOWED_REGIONS, |region| {
        let weight = weights.of(region);
        if region.is_test { weight.max(FOLLOWED_TEST_WEIGHT) } else { weight }
    })
}
