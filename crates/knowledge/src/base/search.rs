//! Finds passages by their words and by their meaning, and finds none for an unrelated query.
//!
//! A chunk's *relevance* decides whether it is found at all. The most relevant are then ranked by a score that also
//! counts BM25, which is too slow to compute for every chunk.

use kinglet_base::Cancel;
use std::collections::HashMap;

use super::words::query_terms;
use super::{ChunkId, EmbeddingModel, KnowledgeBase, KnowledgeSource, Passage};
use crate::KnowledgeResult;

/// This many of the most relevant chunks go on to be ranked in full.
const SHORTLIST_LENGTH: usize = 100;
/// Relevance is scaled so that a chunk with just enough evidence has this much, with or without an embedding model.
const MIN_RELEVANCE: f32 = 0.5;
/// Without an embedding model, a chunk needs this much coverage.
const MIN_COVERAGE: f32 = 0.4;
/// With an embedding model, a chunk needs this much of coverage and weighted closeness together.
const MIN_COMBINED_EVIDENCE: f32 = 0.85;
/// Multiplies closeness in a chunk's relevance.
const CLOSENESS_RELEVANCE_WEIGHT: f32 = 2.0;
/// Multiplies closeness in the score by which the shortlist is ranked.
const CLOSENESS_RANK_WEIGHT: f32 = 3.0;

/// Which sources a search looks in, and how relevant a passage has to be.
#[derive(Clone, Copy)]
pub enum SearchScope<'s> {
    /// Looks in all that the project sees, and finds only passages that are relevant enough.
    Everything,
    /// Looks in these sources. The user has said where to look, so the best that they have will do.
    Within(&'s [KnowledgeSource]),
    /// Looks in these sources, and finds only passages that are relevant enough.
    Among(&'s [KnowledgeSource]),
}

/// A chunk, and the evidence that it fits a query.
struct ChunkMatch {
    id: ChunkId,
    /// The share of the query's terms that the chunk has, with rare ones counting for more.
    coverage: f32,
    /// How close the chunk is to the query in meaning, from 0 to 1.
    closeness: f32,
}

impl ChunkMatch {
    fn relevance(&self, has_embeddings: bool) -> f32 {
        if has_embeddings {
            (self.coverage + self.closeness * CLOSENESS_RELEVANCE_WEIGHT) / MIN_COMBINED_EVIDENCE * MIN_RELEVANCE
        } else {
            self.coverage / MIN_COVERAGE * MIN_RELEVANCE
        }
    }

    fn rank_score(&self, bm25_shares: &HashMap<ChunkId, f32>) -> f32 {
        let bm25_share = bm25_shares.get(&self.id).copied().unwrap_or(0.0);
        self.coverage + bm25_share + self.closeness * CLOSENESS_RANK_WEIGHT
    }
}

impl KnowledgeBase {
    /// Lists the sources that `scope` covers, once each and oldest first.
    pub fn sources_in(&self, scope: SearchScope) -> KnowledgeResult<Vec<KnowledgeSource>> {
        let mut sources = match scope {
            SearchScope::Everything => self.sources()?,
            SearchScope::Within(sources) | SearchScope::Among(sources) => sources.to_vec(),
        };
        sources.sort_by_key(|source| source.first_chunk);
        sources.dedup();
        Ok(sources)
    }

    /// Finds at most `count` passages that fit `query`, best first and no two with the same text. With an embedding
    /// model, their meaning counts as well as their words.
    pub fn search(
        &self,
        query: &str,
        scope: SearchScope,
        meaning: Option<&mut EmbeddingModel>,
        count: usize,
        cancel: &Cancel,
    ) -> KnowledgeResult<Vec<Passage>> {
        let sources = self.sources_in(scope)?;
        let terms = query_terms(query);
        let has_embeddings = meaning.is_some();
        let mut matches = self.measure_coverage(&terms, &sources)?;
        if let Some(meaning) = meaning {
            self.measure_closeness(&mut matches, query, &sources, meaning, cancel)?;
        }
        shortlist(&mut matches, scope, has_embeddings);
        let bm25_shares = self.bm25_shares(&terms, &matches)?;
        matches.sort_by(|left, right| {
            right.rank_score(&bm25_shares).total_cmp(&left.rank_score(&bm25_shares)).then(left.id.cmp(&right.id))
        });

        let mut passages: Vec<Passage> = Vec::new();
        for chunk in matches {
            let passage = self.passage(source_of(chunk.id, &sources), chunk.id, chunk.relevance(has_embeddings))?;
            if passages.iter().all(|earlier| earlier.text != passage.text) {
                passages.push(passage);
            }
            if passages.len() >= count {
                break;
            }
        }
        Ok(passages)
    }

    /// Returns every chunk of `sources` in order, with its coverage of `terms`. Rarity is judged among them alone.
    fn measure_coverage(&self, terms: &[String], sources: &[KnowledgeSource]) -> KnowledgeResult<Vec<ChunkMatch>> {
        let ids = sources.iter().flat_map(|source| source.first_chunk..=source.last_chunk);
        let mut matches: Vec<ChunkMatch> = ids.map(|id| ChunkMatch { id, coverage: 0.0, closeness: 0.0 }).collect();
        let mut total_rarity: f32 = 0.0;
        let mut select = self.connection.prepare_cached("SELECT rowid FROM words(?)")?;
        for term in terms {
            let ids = select.query_map([quoted(term)], |row| row.get(0))?.collect::<Result<Vec<ChunkId>, _>>()?;
            let indices: Vec<usize> =
                ids.iter().filter_map(|id| matches.binary_search_by_key(id, |chunk| chunk.id).ok()).collect();
            // A word that is nowhere counts as the rarest that is.
            let rarity = (1.0 + (matches.len() as f32 + 1.0) / indices.len().max(1) as f32).ln();
            for index in indices {
                matches[index].coverage += rarity;
            }
            total_rarity += rarity;
        }
        for chunk in &mut matches {
            chunk.coverage /= total_rarity.max(f32::MIN_POSITIVE);
        }
        Ok(matches)
    }

    /// Sets the closeness to `query` of the `matches` that have vectors. They must be all of the chunks of `sources`,
    /// in order.
    fn measure_closeness(
        &self,
        matches: &mut [ChunkMatch],
        query: &str,
        sources: &[KnowledgeSource],
        meaning: &mut EmbeddingModel,
        cancel: &Cancel,
    ) -> KnowledgeResult<()> {
        if sources.is_empty() || query.trim().is_empty() {
            return Ok(());
        }
        let query = meaning.embed_query(query, cancel)?;
        let mut source_start = 0;
        for source in sources {
            self.for_each_closeness(source, meaning, &query, |id, closeness| {
                matches[source_start + (id - source.first_chunk) as usize].closeness = closeness;
            })?;
            source_start += source.passages();
        }
        Ok(())
    }

    /// Computes the BM25 score of each of `matches` that has any of the `terms`, as a share of the best.
    fn bm25_shares(&self, terms: &[String], matches: &[ChunkMatch]) -> KnowledgeResult<HashMap<ChunkId, f32>> {
        if terms.is_empty() || matches.len() < 2 {
            return Ok(HashMap::new());
        }
        let any_term = terms.iter().map(|term| quoted(term)).collect::<Vec<_>>().join(" OR ");
        let ids: serde_json::Value = matches.iter().map(|chunk| chunk.id).collect();
        let sql = "SELECT rowid, -bm25(words, 2, 1) FROM words(?) WHERE +rowid IN (SELECT value FROM json_each(?))";
        let mut select = self.connection.prepare_cached(sql)?;
        let rows = select.query_map([any_term, ids.to_string()], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let scores = rows.collect::<Result<Vec<(ChunkId, f32)>, _>>()?;
        let best = scores.iter().fold(f32::MIN_POSITIVE, |best, (_, score)| best.max(*score));
        Ok(scores.into_iter().map(|(id, score)| (id, score / best)).collect())
    }
}

/// Keeps the most relevant of the `matches` that are relevant enough for `scope`, in no particular order.
fn shortlist(matches: &mut Vec<ChunkMatch>, scope: SearchScope, has_embeddings: bool) {
    let min_relevance = if matches!(scope, SearchScope::Within(_)) { f32::MIN_POSITIVE } else { MIN_RELEVANCE };
    matches.retain(|chunk| chunk.relevance(has_embeddings) >= min_relevance);
    if matches.len() > SHORTLIST_LENGTH {
        matches.select_nth_unstable_by(SHORTLIST_LENGTH, |left, right| {
            right.relevance(has_embeddings).total_cmp(&left.relevance(has_embeddings))
        });
        matches.truncate(SHORTLIST_LENGTH);
    }
}

/// Finds the source that holds the chunk `id`, among `sources` that are in order.
fn source_of(id: ChunkId, sources: &[KnowledgeSource]) -> &KnowledgeSource {
    &sources[sources.partition_point(|source| source.first_chunk <= id) - 1]
}

/// Writes `term` as a phrase of a full-text query.
fn quoted(term: &str) -> String {
    format!("\"{term}\"")
}
