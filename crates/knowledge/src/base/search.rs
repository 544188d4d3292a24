//! Finds passages by their words and by their meaning, and finds none for an unrelated query.

use kinglet_model::Cancel;
use std::collections::HashMap;

use super::{Base, Meaning, Passage, Source, words};
use crate::Known;

/// This many go on to be weighed in full.
const SHORTLIST: usize = 100;
/// A passage needs this share of the query's words, with rare ones counting for more.
const LEAST_COVERAGE: f32 = 0.4;
/// Or, with an embedding model, this much of coverage and twice its closeness together.
const LEAST_EVIDENCE: f32 = 0.85;
const CLOSENESS_WEIGHT: f32 = 3.0;

#[derive(Clone, Copy)]
pub enum Scope<'s> {
    Everything,
    /// The user has said where to look, so the best there is will do.
    Within(&'s [Source]),
    /// The same, with the usual cut-off.
    Among(&'s [Source]),
}

#[derive(Clone, Copy, Default)]
struct Evidence {
    coverage: f32,
    closeness: f32,
}

impl Base {
    /// Oldest first.
    pub fn sources_in(&self, scope: Scope) -> Known<Vec<Source>> {
        let mut sources = match scope {
            Scope::Everything => self.sources()?,
            Scope::Within(sources) | Scope::Among(sources) => sources.to_vec(),
        };
        sources.sort_by_key(|source| source.first);
        sources.dedup();
        Ok(sources)
    }

    /// At most `count`, best first.
    pub fn search(
        &self,
        query: &str,
        scope: Scope,
        meaning: Option<&mut Meaning>,
        count: usize,
        cancel: &Cancel,
    ) -> Known<Vec<Passage>> {
        let (sources, terms, has_meaning) = (self.sources_in(scope)?, words::terms(query), meaning.is_some());
        let mut found = self.coverage(&terms, &sources)?;
        if let Some(meaning) = meaning.filter(|_| !sources.is_empty() && !query.trim().is_empty()) {
            let query = meaning.query(query, cancel)?;
            let mut index = 0;
            for source in &sources {
                self.closeness(source, meaning, &query, |id, closeness| {
                    found[index + (id - source.first) as usize].1.closeness = closeness;
                })?;
                index += source.passages();
            }
        }
        let relevance = |it: &Evidence| match has_meaning {
            true => (it.coverage + it.closeness * 2.0) / LEAST_EVIDENCE / 2.0,
            false => it.coverage / LEAST_COVERAGE / 2.0,
        };
        let least = if matches!(scope, Scope::Within(_)) { f32::MIN_POSITIVE } else { 0.5 };
        found.retain(|(_, evidence)| relevance(evidence) >= least);
        if found.len() > SHORTLIST {
            found.select_nth_unstable_by(SHORTLIST, |a, b| relevance(&b.1).total_cmp(&relevance(&a.1)));
            found.truncate(SHORTLIST);
        }
        let weights = self.weights(&terms, &found)?;
        let merit = |(id, it): &(i64, Evidence)| {
            it.coverage + weights.get(id).unwrap_or(&0.0) + it.closeness * CLOSENESS_WEIGHT
        };
        found.sort_by(|a, b| merit(b).total_cmp(&merit(a)).then(a.0.cmp(&b.0)));
        let mut passages: Vec<Passage> = Vec::new();
        for (id, evidence) in found {
            let source = &sources[sources.partition_point(|source| source.first <= id) - 1];
            let passage = self.passage(source, id, relevance(&evidence))?;
            passages.extend(passages.iter().all(|known| known.text != passage.text).then_some(passage));
            if passages.len() >= count {
                break;
            }
        }
        Ok(passages)
    }

    /// Every chunk of `sources`, in order. Rarity is judged among them alone.
    fn coverage(&self, terms: &[String], sources: &[Source]) -> Known<Vec<(i64, Evidence)>> {
        let ids = sources.iter().flat_map(|source| source.first..=source.last);
        let (mut found, mut whole) = (Vec::from_iter(ids.map(|id| (id, Evidence::default()))), 0.0);
        let mut select = self.connection.prepare_cached("SELECT rowid FROM words(?)")?;
        for term in terms {
            let ids = select.query_map([format!("\"{term}\"")], |row| row.get(0))?.collect::<Result<Vec<i64>, _>>()?;
            let having = Vec::from_iter(ids.iter().filter_map(|id| found.binary_search_by_key(id, |it| it.0).ok()));
            // A word that is nowhere counts as the rarest that is.
            let rarity = (1.0 + (found.len() as f32 + 1.0) / having.len().max(1) as f32).ln();
            having.into_iter().for_each(|index| found[index].1.coverage += rarity);
            whole += rarity;
        }
        found.iter_mut().for_each(|(_, evidence)| evidence.coverage /= f32::max(whole, f32::MIN_POSITIVE));
        Ok(found)
    }

    /// BM25, as a share of the best.
    fn weights(&self, terms: &[String], found: &[(i64, Evidence)]) -> Known<HashMap<i64, f32>> {
        if terms.is_empty() || found.len() < 2 {
            return Ok(HashMap::new());
        }
        let any = Vec::from_iter(terms.iter().map(|term| format!("\"{term}\""))).join(" OR ");
        let ids = serde_json::Value::from_iter(found.iter().map(|(id, _)| *id)).to_string();
        let sql = "SELECT rowid, -bm25(words, 2, 1) FROM words(?) WHERE +rowid IN (SELECT value FROM json_each(?))";
        let mut select = self.connection.prepare_cached(sql)?;
        let rows = select.query_map([any, ids], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let weights = rows.collect::<Result<Vec<(i64, f32)>, _>>()?;
        let best = weights.iter().fold(f32::MIN_POSITIVE, |best, (_, weight)| best.max(*weight));
        Ok(weights.into_iter().map(|(id, weight)| (id, weight / best)).collect())
    }
}
